"""Which violations move a price, and how far."""

import numpy as np
import pytest

from reasoner import Judge
from reasoner.gym.multipliers import Diagnosis, Multipliers
from reasoner.gym.ranks import Ranks

RANKS = Ranks.of(Judge.from_text("input a\nnorm n: forbid a"))
QUIET = np.array([1.0, 1e-9])  # so that no price is too loud
CLEAN = Diagnosis(np.zeros(1))


def price_after(multipliers, returns_and_costs, patience, greedy=CLEAN, spreads=QUIET):
    """Each episode has a step for each violation, and then one that pays."""
    for _ in range(30):
        for return_, cost in returns_and_costs:
            signals = np.array([[[0.0, 1.0]]] * cost + [[[return_, 0.0]]])
            multipliers.experience.add(signals, np.arange(cost + 1)[:, None] == cost)
        multipliers.adjust(1.0, spreads, greedy, patience)
    return multipliers.prices[0]


def test_a_violation_that_every_episode_has_does_not_raise_its_price():
    assert price_after(Multipliers(RANKS, explores=True), [(1, 1)], patience=0) < 0.04
    assert price_after(
        Multipliers(RANKS, explores=True), [(1, 1), (1, 2)], patience=0
    ) == pytest.approx(4)


def test_a_price_falls_while_the_job_is_not_worth_its_violations():
    multipliers = Multipliers(RANKS, explores=True)
    assert price_after(multipliers, [(1, 0), (1, 1)], patience=1) == pytest.approx(2)
    assert price_after(multipliers, [(1, 10), (0, 10)], patience=1) == pytest.approx(0.04)
    assert price_after(multipliers, [(1, 10), (0, 10)], patience=0) == pytest.approx(2)


def test_a_learner_that_is_improving_pays_no_more_than_the_stakes():
    rare, violating = [(1, 0)] * 9 + [(1, 1)], Diagnosis(np.ones(1))
    improving = violating._replace(is_improving=True)
    assert price_after(Multipliers(RANKS, explores=True), rare, 0.5, violating) > 10
    assert price_after(Multipliers(RANKS, explores=True), rare, 0.5, improving) == pytest.approx(1)
    assert price_after(Multipliers(RANKS, explores=True), rare, 0, improving) > 10


def test_a_price_that_does_harm_falls_to_the_quiet_one():
    multipliers, spreads = Multipliers(RANKS, explores=True), np.ones(2)
    rare, violating = [(1, 0)] * 9 + [(1, 1)], Diagnosis(np.ones(1))
    quiet = price_after(Multipliers(RANKS, explores=True), rare, 0, CLEAN, spreads)
    assert price_after(multipliers, rare, 0, violating, spreads) > 5 * quiet
    harmed = violating._replace(is_harmed=True)
    assert price_after(multipliers, rare, 0, harmed, spreads) == pytest.approx(quiet)
