from itertools import product

import numpy as np
import pandas as pd
import pytest

from learners.aria.data.columns import choose_columns
from learners.aria.data.conditions import conditions_on
from learners.aria.data.examples import Examples
from learners.aria.search.exact import better_trees
from learners.aria.search.graph import Edge, layers_of, nodes_of
from learners.aria.search.scoring import Moves, accepted_rows, score
from tests.conftest import seeds
from tests.learners.aria import bitsets

VERBS = ("attacks", "supports")


def random_table(rng, rows=50):
    """Conditions on a flag, a choice and a number, each with gaps; and random decisions."""
    frame = pd.DataFrame(
        {
            "flag": rng.choice([True, True, False, None], rows),
            "colour": rng.choice(["red", "red", "blue", None], rows),
            "size": rng.choice([1, 2, 3, np.nan], rows),
        }
    )
    wanted = rng.random(rows) < 0.5
    columns, _ = choose_columns(frame, wanted.astype(int), None)
    masks = [
        condition.holds(*column)
        for column in columns.values()
        for condition in conditions_on(*column, wanted, np.ones(rows, int), 2, negations=True)
    ]
    return Examples.of(masks, wanted, np.ones(rows, int)), wanted


def random_graph(rng, nodes, moves):
    graph = frozenset()
    for _ in range(rng.integers(20)):
        inside = nodes_of(graph)
        source = int(rng.choice(inside) if rng.random() < 0.4 else rng.integers(1, nodes))
        edge = Edge(source, str(rng.choice(moves.verbs)), int(rng.choice(inside[-3:])))
        if is_allowed(edge, graph, moves):
            graph |= {edge}
    return graph


def is_allowed(edge, graph, moves):
    source, _, target = edge
    if source in (0, target) or any({a, b} == {source, target} for a, _, b in graph):
        return False
    return (source > 1 or edge == (1, "attacks", 0)) and bool(
        moves.cycles or layers_of(graph | {edge})
    )


@pytest.mark.parametrize(
    "moves",
    [Moves(), Moves(VERBS), Moves(cycles=True), Moves(VERBS, True)],
    ids=str,
)
def test_clingo_scores_every_neighbour_as_the_oracle_does(moves, capfd):
    cyclic = 0
    for seed in seeds(20):
        rng = np.random.default_rng(seed)
        examples, wanted = random_table(rng)
        presence, goal = list(map(bitsets.bits, examples.presence)), bitsets.bits(wanted)
        graph = random_graph(rng, len(presence), moves)
        cyclic += layers_of(graph) is None
        now = bitsets.accepted(graph, presence)
        expected = {}
        for edge in map(Edge._make, product(range(len(presence)), moves.verbs, nodes_of(graph))):
            if is_allowed(edge, graph, moves) and bitsets.accepted(graph | {edge}, presence) != now:
                expected[edge] = bitsets.errors(graph | {edge}, presence, goal)

        scores = score(graph, examples.merged(range(len(presence)))[0], moves)
        assert (scores.errors, scores.neighbours) == ((now ^ goal).bit_count(), expected), seed
        assert bitsets.bits(accepted_rows(graph, examples)) == now
    assert (cyclic >= 3) == moves.cycles
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("seed", seeds(4))
def test_the_exact_tree_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    wanted = rng.random(40) < 0.5
    examples = Examples.of(rng.random((4, 40)) < 0.5, wanted, np.ones(40, int))
    presence, goal = list(map(bitsets.bits, examples.presence)), bitsets.bits(wanted)

    def outcome(nodes, targets):
        graph = [(slot, "attacks", target) for slot, target in enumerate(targets, 1)]
        return bitsets.errors(graph, [presence[n] for n in (0, *nodes)], goal), len(nodes)

    best = min(
        outcome(nodes, targets)
        for size in range(4)
        for nodes in product(range(1, 6), repeat=size)
        for targets in product(*(range(slot + 1) for slot in range(size)))
        if 1 not in nodes[1:]
    )
    *_, tree = (tree for _, tree in better_trees(examples, 3, *outcome((), ())) if tree)
    errors = (bitsets.accepted_by_tree(tree.target, presence) ^ goal).bit_count()
    assert (errors, tree.target.edges) == (tree.errors, tree.target.edges) == best
