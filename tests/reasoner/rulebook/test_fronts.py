from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from reasoner import Judge
from reasoner.rulebook import Rulebook, fronts, rank
from tests.conftest import seeds


@pytest.mark.parametrize("seed", seeds(40))
def test_all_fronts_at_once_are_those_that_peeling_finds(seed, monkeypatch):
    monkeypatch.setattr(fronts, "_BLOCK", [7, 70][seed % 2])
    monkeypatch.setattr(fronts, "_SLICE", 50)
    rng = np.random.default_rng(seed)
    rules = [f"r{n}" for n in range(rng.integers(2, 6))]
    book = Rulebook(rules, [pair for pair in combinations(rules, 2) if rng.random() < 0.4])
    scores = rng.integers(rng.choice([2, 5, 99], len(rules)), size=(300, len(rules)))
    assert book.fronts(scores)[:2] == book.fronts(scores, limit=2)
    monkeypatch.setattr(fronts, "_PEELING", np.inf)
    assert book.fronts(scores) == book.fronts(scores, limit=300)


@pytest.mark.parametrize("seed", seeds(10))
@pytest.mark.parametrize("distinct", [(2, 2, 2), (4, 4, 4), (3, 99, 99), (99, 5, 99), (999,) * 3])
def test_the_sweep_of_three_unrelated_rules_against_brute_force(seed, distinct):
    scores = np.random.default_rng(seed).integers(distinct, size=(300, 3))
    if seed % 2:  # two rules that trade off make long staircases
        scores[:, 2] += 3 * (distinct[1] - scores[:, 1])
    beats = (scores[:, None] <= scores).all(axis=2) & (scores[:, None] < scores).any(axis=2)
    expected = []
    is_left = np.ones(len(scores), bool)
    while is_left.any():
        front = np.flatnonzero(is_left & ~beats[is_left].any(axis=0))
        expected.append(front.tolist())
        is_left[front] = False
    book = Rulebook(["a", "b", "c"])
    assert book.fronts(scores) == expected
    assert book.fronts(scores, limit=2) == expected[:2]


def test_a_score_in_doubt_is_never_silent():
    judge = Judge.from_text("optional input gap: number\nnorm collide: forbid gap < 2 by 2 - gap")
    book = Rulebook.from_judge(judge).augment("other", lambda _: 0)
    logged, dead = pd.DataFrame({"gap": [5, 1.8]}), pd.DataFrame({"gap": [np.nan] * 2})
    assert not book.compare(logged, logged).in_doubt
    for flight in (dead, [{"gap": 3}, {}], {"gap": None}):
        found = book.compare(logged, flight)
        assert (found.in_doubt, "as is the score of B on `collide`" in str(found)) == (True, True)
    for call in (book.best, book.fronts, book.scores):
        with pytest.warns(UserWarning, match="`collide` is in doubt .* first at index 1"):
            call([logged, dead])
    ranking = rank(judge, pd.concat([logged, dead]))
    assert [ranking.compare(1, other).in_doubt for other in (2, 3)] == [False, True]
