"""Counting the errors of a graph and of all its neighbours, with clingo.

A neighbour is the graph with one more edge. A newcomer is a node that is not yet in the graph. A
row is pivotal for a verb and a node if an accepted newcomer that attacks (or supports) that node
would flip the decision on the row.

Python first merges the rows that the graph cannot tell apart, so clingo's work depends on the graph
and not on the size of the table.

The target is the node whose acceptance is the decision, and the default node is present on every
row. A verb is `attacks` or `supports`. `Examples` has the `presence` of each node on each row, and
each row's `positive` weight (in the class) and `negative` one. A node's layer is the length of the
longest path into it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from clingo import Control, Number

from learners.aria.data.examples import Examples, Mask
from learners.aria.search.graph import DEFAULT, TARGET, Edge, Graph, layers_of, new_edges, nodes_of
from reasoner.core.batch import distinct_rows
from reasoner.io.asp import ground, read_encodings

_NEWCOMER = -1  # stands for any newcomer; it is present on every row
_MOVE = re.compile(r"move\((\d+),(\w+),(\d+),(\d+)\)")
_PIVOTAL = re.compile(r"pivotal\((\w+),(\d+),(\d+)\)")
_ACCEPTED = re.compile(r"accepted\((\d+)\)")
_ERRORS = re.compile(r"errors\((\d+)\)")
_TRIED = re.compile(r"tried\((-?\d+),(\w+),(\d+)\)")


@dataclass(frozen=True)
class Moves:
    """Which edges a step may add: their verbs, and whether they may close a cycle."""

    verbs: tuple[str, ...] = ("attacks",)
    cycles: bool = False


@dataclass
class Scores:
    """The errors of a graph and of its neighbours. Rows here are merged rows.

    Attributes:
        errors: The graph's own errors.
        neighbours: The errors after each edge is added. Edges that change no row are left out.
        accepted: The rows on which the graph accepts its target.
        pivotal: The pivotal rows for each verb and node.
        facts: The number of facts given to clingo, as a measure of the work.
    """

    errors: int
    neighbours: dict[Edge, int]
    accepted: list[int]
    pivotal: dict[tuple[str, int], list[int]] = field(default_factory=dict)
    facts: int = 0


def score(graph: Graph, examples: Examples, moves: Moves) -> Scores:
    """Count the errors of the graph, and of each neighbour that `moves` allows.

    An acyclic graph is scored in one pass. With a cycle, each edge needs a trial of its own.
    """
    nodes = nodes_of(graph)
    merged, groups = examples.merged(nodes)
    facts = merged.to_asp(nodes) + _edge_facts("edge", graph)
    plain, closing = new_edges(graph, moves.verbs)
    if layers := layers_of(graph):
        asked = _edge_facts("addable", plain)
        asked += "".join(f"verb({verb})." for verb in moves.verbs)
        scores = _parse_scores(_knock_out(facts + asked, layers))
        if moves.cycles and closing:
            scores.neighbours |= _try_each(facts, closing).neighbours
    else:
        arrivals = [Edge(_NEWCOMER, verb, node) for verb in moves.verbs for node in nodes]
        scores = _try_each(facts, [*plain, *closing, *arrivals])
    scores.facts = merged.presence.size
    _add_newcomers(scores, nodes, examples, groups)
    return scores


def accepted_rows(graph: Graph, examples: Examples) -> Mask:
    """Return whether the graph accepts its target on each example."""
    nodes = nodes_of(graph)
    merged, groups = examples.merged(nodes)
    return np.isin(
        groups, _try_each(merged.to_asp(nodes) + _edge_facts("edge", graph), []).accepted
    )


def _edge_facts(predicate: str, edges: Iterable[Edge]) -> str:
    """Write a fact `predicate(Source,Verb,Target)` for each edge."""
    return "".join(
        f"{predicate}({source},{verb},{target})." for source, verb, target in sorted(edges)
    )


def grounded(name: str, facts: str, *options: str) -> Control:
    """Ground the encoding `name`.lp from this folder with these facts and clingo options."""
    return ground(facts, read_encodings(Path(__file__).parent, name), options=options)


def _only_answer(control: Control) -> str:
    """Solve, and return the one answer as text, which is much quicker to parse than symbols."""
    with control.solve(yield_=True) as handle:
        return str(handle.model())


def _knock_out(facts: str, layers: dict[int, int]) -> str:
    """Return the answer of knock_out.lp on an acyclic graph, grounding it from the leaves up."""
    facts += "".join(f"layer({layer},{node})." for node, layer in layers.items())
    control = grounded("knock_out", facts)
    for layer in range(layers[TARGET] + 1):
        for part in ("hear", "label"):
            control.ground([(part, [Number(layer)])])
    control.ground([("score", [])])
    return _only_answer(control)


def _parse_scores(answer: str) -> Scores:
    """Read the answer of knock_out.lp."""
    pivotal = defaultdict(list)
    for verb, node, row in _PIVOTAL.findall(answer):
        pivotal[verb, int(node)].append(int(row))
    (errors,) = _ERRORS.findall(answer)
    return Scores(
        int(errors), _parse_moves(answer), list(map(int, _ACCEPTED.findall(answer))), pivotal
    )


def _parse_moves(answer: str) -> dict[Edge, int]:
    """Read an answer's `move` atoms: each edge that could be added, with the errors after it."""
    return {
        Edge(int(source), verb, int(target)): int(errors)
        for source, verb, target, errors in _MOVE.findall(answer)
    }


def _try_each(facts: str, edges: Sequence[Edge]) -> Scores:
    """Score the graph in `facts`, which may have cycles, alone and with each of these edges.

    trials.lp has one answer for each. An edge from `_NEWCOMER` gives pivotal rows, not errors.
    """
    facts += _edge_facts("addable", edges) + f"present({_NEWCOMER},R) :- rows(R,_,_)."
    control = grounded("trials", facts, f"--opt-mode=enum,{2**31 - 1}", "--models=0")
    outcomes: dict[Edge | None, tuple[int, set[int]]] = {}
    with control.solve(yield_=True) as models:
        for model in models:
            answer = str(model)
            tried = _TRIED.search(answer)
            edge = Edge(int(tried[1]), tried[2], int(tried[3])) if tried else None
            outcomes[edge] = model.cost[0], set(map(int, _ACCEPTED.findall(answer)))
    errors, accepted = outcomes[None]
    scores = Scores(errors, {}, list(accepted))
    for edge, (errors, accepted_after) in outcomes.items():
        if edge and accepted_after != accepted:
            if edge.source == _NEWCOMER:
                scores.pivotal[edge.verb, edge.target] = list(accepted_after ^ accepted)
            else:
                scores.neighbours[edge] = errors
    return scores


def _add_newcomers(
    scores: Scores, nodes: list[int], examples: Examples, groups: np.ndarray
) -> None:
    """Add to `scores.neighbours` each edge from a newcomer to one of the graph's `nodes`.

    `groups` maps each example to its merged row. Merged rows are of one kind if they agree on being
    accepted and on where they are pivotal. For each newcomer and kind, this tallies the positive
    less the negative rows that have the newcomer, and newcomers.lp does the rest.
    """
    marks = np.zeros((1 + len(scores.pivotal), groups.max() + 1), bool)
    for mark, rows in zip(marks, (scores.accepted, *scores.pivotal.values()), strict=True):
        mark[rows] = True
    kinds, firsts = distinct_rows(marks, marks.shape[1])
    facts = [f"errors({scores.errors})."]
    openings = ("accepted(", *(f"pivotal({verb},{node}," for verb, node in scores.pivotal))
    for opening, mark in zip(openings, marks[:, firsts], strict=True):
        facts += (f"{opening}{kind})." for kind in np.flatnonzero(mark).tolist())

    # In order of their kinds, rows can be tallied in one sweep.
    order = np.flatnonzero(marks[1:].sum(axis=0)[groups])
    order = order[np.argsort(kinds[groups[order]], kind="stable")]
    present_kinds, starts = np.unique(kinds[groups[order]], return_index=True)
    balance = (examples.positive - examples.negative)[order].astype(np.int32)
    newcomers = np.setdiff1d(np.arange(len(examples.presence)), nodes)
    for batch in np.array_split(newcomers, 1 + len(newcomers) * len(order) // 2**22):
        presence = examples.presence[batch].take(order, axis=1)
        tallies = np.add.reduceat(presence * balance, starts, axis=1)
        lines, columns = np.nonzero(np.logical_or.reduceat(presence, starts, axis=1))
        cells = (batch[lines], present_kinds[columns], tallies[lines, columns])
        facts += map("tally({},{},{}).".format, *(cell.tolist() for cell in cells))

    scores.facts += len(facts)
    answer = _only_answer(grounded("newcomers", "".join(facts)))
    for edge, errors in _parse_moves(answer).items():
        # The default node's only use is to attack the target.
        if edge.source != DEFAULT or (edge.verb, edge.target) == ("attacks", TARGET):
            scores.neighbours[edge] = errors
