import pickle
from pathlib import Path

import pandas as pd

from reasoner import Judge


def test_a_classifier_that_release_0_2_0_pickled_still_decides():
    """It learned `a > 0.5 and b != x`."""
    model = pickle.loads(Path(__file__).with_name("classifier_0_2_0.pickle").read_bytes())
    rows = pd.DataFrame({"a": [0.9, 0.9, 0.1], "b": list("yxy"), "c": True})
    assert model.predict(rows).tolist() == [True, False, False]
    assert model.predict_proba(rows)[:, 1].round().tolist() == [1, 0, 0]
    assert {"a", "b"} <= Judge.from_text(model.to_norm()).program.inputs.keys()
