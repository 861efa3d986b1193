"""What greedy episodes say of why a policy violates."""

import numpy as np
import pytest

from learners.deep.progress import GreedyRecord
from reasoner import Judge
from reasoner.gym.multipliers import Multipliers
from reasoner.gym.ranks import Ranks


@pytest.mark.parametrize(
    ("return_", "violating", "is_improving", "is_harmed"),
    [
        (10, 80, False, False),
        (10, 10, True, False),
        (5, 10, True, False),
        (5, 80, False, True),
        (5, 0, False, False),
    ],
)
def test_after_a_check_with_a_return_of_10_and_80_violating(
    return_, violating, is_improving, is_harmed
):
    multipliers = Multipliers(Ranks.of(Judge.from_text("input a\nnorm n: forbid a")))
    multipliers.experience.add(np.array([[[1.0, 0.0]], [[1.0, 1.0]]]), np.ones((2, 1), bool))
    record, episodes = GreedyRecord(multipliers), np.arange(100)[:, None]
    record.diagnose([10] * 100, (episodes < 80) * 1.0)
    found = record.diagnose([return_] * 100, (episodes < violating) * 1.0)
    assert (found.is_improving[0], found.is_harmed[0]) == (is_improving, is_harmed)
