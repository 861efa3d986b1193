"""Weights of classes and rows, and the chances that a model gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

from learners.aria import AriaClassifier
from reasoner import NormError


def risky(seed, rows=6000):
    """Each row has its chance of being positive: 0.9, 0.3, 0.1 or 0.01."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 4)) < [0.2, 0.3, 0.5, 0.5], columns=list("abcd"))
    chances = np.where(frame["a"], np.where(frame["b"], 0.9, 0.3), 0.01)
    return frame, rng.random(rows) < chances, chances


def test_chances_are_those_of_the_rows_that_are_decided_alike():
    frame, wanted, chances = risky(0)
    model = AriaClassifier().fit(frame, wanted)
    found = model.predict_proba(frame)[:, 1]
    assert abs(found - chances).max() < 0.04
    assert ((found > 0.5) == model.predict(frame)).all()


def test_chances_follow_the_order_of_the_classes():
    frame, wanted, _ = risky(0, 600)
    labels = np.where(wanted, "bad", np.where(frame["c"], "fair", "good"))
    for model, y in ((AriaClassifier(), labels), (AriaClassifier(positive=False), wanted)):
        chances = model.fit(frame, y).predict_proba(frame)
        assert (model.classes_[chances.argmax(axis=1)] == model.predict(frame)).all()


@pytest.mark.parametrize("preset", ["default", "n-aria"])
def test_a_heavier_class_is_recalled_more(preset):
    frame, wanted, _ = risky(1)

    def recall(class_weight=None, sample_weight=None):
        model = AriaClassifier(preset, class_weight=class_weight, iterations=10)
        model.fit(frame, wanted, sample_weight=sample_weight)
        return recall_score(wanted, model.predict(frame))

    assert recall() < 0.6 < 0.9 < recall("balanced")
    assert recall({True: 5}) == recall(None, np.where(wanted, 0.5, 0.1)) == recall("balanced")


def test_sample_weights_that_go_by_class_are_class_weights():
    frame, wanted, _ = risky(3, 600)
    by_row = AriaClassifier().fit(frame, wanted, sample_weight=np.where(wanted, 50, 1))
    assert by_row.to_norm() == AriaClassifier(class_weight={True: 50}).fit(frame, wanted).to_norm()


def test_only_the_ratios_of_survey_weights_matter():
    frame, wanted, _ = risky(2, 600)
    weights = np.random.default_rng(0).integers(10_000, 50_000, 600)
    scaled = (weights, weights / weights.sum(), weights * 1e200)
    assert (
        len({AriaClassifier().fit(frame, wanted, sample_weight=x).to_norm() for x in scaled}) == 1
    )


@pytest.mark.parametrize("class_weight", [{True: -1}, {True: 0, False: 0}, {True: np.nan}])
def test_bad_class_weights(class_weight):
    with pytest.raises(NormError, match="class weights must be"):
        AriaClassifier(class_weight=class_weight).fit(*risky(0, 50)[:2])
