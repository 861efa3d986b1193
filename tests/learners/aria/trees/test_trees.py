import numpy as np
import pandas as pd
import pytest

from benchmarks.aria_tasks import CONCEPTS
from learners.aria import AriaClassifier
from learners.aria.data.columns import choose_columns
from learners.aria.search.graph import TARGET, argument
from learners.aria.trees.candidates import Candidates
from learners.aria.trees.climbing import Climber
from learners.aria.trees.prices import Prices
from learners.aria.trees.proposals import Proposer
from learners.aria.trees.scoring import errors_of
from learners.aria.trees.tree import edited
from tests.conftest import seeds
from tests.learners.aria import bitsets


def random_candidates(rng, bins=None):
    rows = rng.integers(20, 200)
    frame = pd.DataFrame(
        {
            "flag": rng.choice([True, True, False, None], rows),
            "colour": rng.choice(["red", "green", "blue", None], rows),
            "size": rng.choice([1, 2, 3, 5, np.nan], rows),
            "depth": rng.normal(size=rows),
        }
    )
    wanted, weights = rng.random(rows) < 0.5, rng.integers(1, 10 ** rng.integers(1, 6), rows)
    return Candidates(choose_columns(frame, wanted.astype(int), None)[0], wanted, weights, bins)


def random_tree(rng, candidates, node=TARGET, depth=3):
    nodes = rng.choice(candidates.counted, rng.integers(2 * depth) if depth else 0).tolist()
    return argument(node, [random_tree(rng, candidates, one, depth - 1) for one in nodes])


def accepted(tree, candidates):
    presence = {node: bitsets.bits(candidates.presence(node)) for node in (TARGET, *tree.nodes())}
    found = bitsets.accepted_by_tree(tree, presence)
    return np.array([found >> row & 1 for row in range(len(candidates.wanted))], bool)


@pytest.mark.parametrize("seed", seeds(20))
def test_clingo_counts_the_weighted_errors_as_the_oracle_does(seed):
    candidates = random_candidates(rng := np.random.default_rng(seed))
    trees = [random_tree(rng, candidates) for _ in range(4)]
    wrong = [accepted(tree, candidates) != candidates.wanted for tree in trees]
    assert errors_of(trees, candidates) == [candidates.weights @ one for one in wrong]


@pytest.mark.parametrize("seed", seeds(10))
def test_histograms_count_what_each_condition_holds_of(seed):
    candidates = random_candidates(np.random.default_rng(seed), bins=[None, 3][seed % 2])
    for node, counts in zip(candidates.counted, candidates.whole_counts().T, strict=True):
        present = candidates.presence(node)
        assert (counts == np.bincount(candidates.wanted, candidates.weights * present)).all()
        assert (candidates.presence(candidates.opposite(node)) == ~present).all()


@pytest.mark.parametrize("seed", seeds(10))
def test_a_move_turns_just_the_rows_that_it_says(seed):
    candidates = random_candidates(rng := np.random.default_rng(seed))
    tree = argument(TARGET, [random_tree(rng, candidates, int(candidates.counted[0]))])
    proposer = Proposer(candidates, Prices(candidates, 1, 1))
    places, before = proposer.places(tree), accepted(tree, candidates)
    moves = [*proposer.prunings(places), *proposer.growths(places, 0.01, 5)]
    assert len(moves) > len(places)
    for move in moves:
        after = accepted(edited(tree, {move.path: move.new}), candidates)
        assert ((after != before) == move.rows).all()


@pytest.mark.parametrize("seed", seeds(5))
def test_errors_that_are_counted_on_contested_rows_stay_exact(seed):
    candidates = random_candidates(rng := np.random.default_rng(seed))
    climber = Climber(candidates, Prices(candidates, 1, 0.01), 10, 100)
    steps = list(climber.climb(random_tree(rng, candidates, depth=2)))
    assert len(steps) > 1
    for step in steps:
        wrong = accepted(step.tree, candidates) != candidates.wanted
        assert step.errors == candidates.weights @ wrong


@pytest.mark.parametrize("concept", CONCEPTS)
def test_a_concept_without_noise_is_learned_exactly(concept):
    table, wanted = CONCEPTS[concept](np.random.default_rng(7))
    assert AriaClassifier().fit(table[:2000], wanted[:2000]).score(table, wanted) == 1
