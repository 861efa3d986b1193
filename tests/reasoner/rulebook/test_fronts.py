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
