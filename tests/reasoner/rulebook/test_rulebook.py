import math
import random
from itertools import pairwise, permutations, product

import numpy as np
import pandas as pd
import pytest

from reasoner import Judge, NormError
from reasoner.rulebook import Rulebook, RulebookError, rank
from tests.conftest import EXAMPLES, seeds

RULES = list("abcde")
GRAPH = "#header\nroads\n#rules\n1 \n2\n3\n4\n#same-level\n2 3\n#priorities\n1 2\n3 4\n2 3\n"


def random_order(rng):
    """Strict pairs and ties, and the strict relation that they imply, by Warshall's closure."""
    height = {rule: rng.randrange(4) for rule in RULES}
    pairs = [pair for pair in permutations(RULES, 2) if rng.random() < 0.4]
    above = [(a, b) for a, b in pairs if height[a] > height[b]]
    equal = [(a, b) for a, b in pairs if height[a] == height[b]]
    weak = {*above, *equal, *((b, a) for a, b in equal)}
    for via, a, b in product(RULES, repeat=3):
        weak |= {(a, b)} if {(a, via), (via, b)} <= weak else set()
    return above, equal, {(a, b) for a, b in weak if (b, a) not in weak and a != b}


def random_scores(rng, count):
    return [{rule: rng.choice([0, 0, 1, 2.5]) for rule in [*RULES, "new"]} for _ in range(count)]


def at_least_as_good(x, y, strict):
    return all(
        any(x[high] < y[high] for high in RULES if (high, rule) in strict)
        for rule in RULES
        if x[rule] > y[rule]
    )


def preferences(book, scores):
    pairs = permutations(range(len(scores)), 2)
    return {(i, j) for i, j in pairs if book.compare(scores[i], scores[j]).verdict == "better"}


@pytest.mark.parametrize("seed", seeds(25))
def test_comparison_and_fronts_follow_the_definition(seed):
    rng = random.Random(seed)
    above, equal, strict = random_order(rng)
    book, scores = Rulebook(RULES, above, equal), random_scores(rng, 18)
    names = {(1, 1): "equivalent", (1, 0): "better", (0, 1): "worse", (0, 0): "incomparable"}
    for x, y in product(scores, repeat=2):
        expected = names[at_least_as_good(x, y, strict), at_least_as_good(y, x, strict)]
        assert book.compare(x, y).verdict == expected

    better = preferences(book, scores)
    assert all((i, k) in better for i, j in better for h, k in better if h == j)
    left, fronts = list(range(len(scores))), []
    while left:
        fronts.append([j for j in left if not any((i, j) in better for i in left)])
        left = [j for j in left if j not in fronts[-1]]
    assert book.fronts(scores) == book.fronts(pd.DataFrame(scores), 99) == fronts
    assert (book.best(scores), book.fronts(scores, 2)) == (fronts[0], fronts[:2])


def test_a_chain_is_lexicographic():
    scores = np.random.default_rng(0).integers(0, 4, (300, 5))
    fronts = Rulebook(RULES, [RULES]).fronts(scores)
    assert [{tuple(scores[n]) for n in front} for front in fronts] == [
        {one} for one in sorted(set(map(tuple, scores)))
    ]


@pytest.mark.parametrize("seed", seeds(25))
def test_each_operation_keeps_strict_preferences(seed):
    rng = random.Random(seed)
    above, equal, strict = random_order(rng)
    book, scores = Rulebook(RULES, above, equal), random_scores(rng, 9)
    high, low = rng.choice([pair for pair in permutations(RULES, 2) if pair[::-1] not in strict])
    changed = [book.augment("new"), book.refine([(high, low)])]
    assert changed[1].priorities.outranks(high, low)
    if not {(high, low), (low, high)} & strict:
        changed.append(book.refine(equal=[(high, low)]))
    for pair in equal[:1]:
        changed.append(book.aggregate(pair, "sum", weights=[0.3, 2]))
        changed.append(book.aggregate(pair, "norm", function=lambda x, y: x + y * y))
    before = preferences(book, scores)
    assert all(before <= preferences(new, scores) for new in changed)


def test_one_win_need_not_outrank_every_loss():
    book = Rulebook(RULES, [("a", "c"), ("b", "d"), ("e", "c"), ("e", "d")])
    found = book.compare((0, 0, 1, 1, 0), (1, 1, 0, 0, 0))
    assert (found.verdict, found.wins, found.loses) == ("better", ("a", "b"), ("c", "d"))
    assert found.reason == (
        "A wins on `a`, which outranks `c`, where it loses; "
        "and on `b`, which outranks `d`, where it loses"
    )


def test_rules_of_equal_rank_do_not_trade_off():
    found = Rulebook(["a", "b"], equal=[("a", "b")]).compare((0, 2), (1, 0))
    assert found.verdict == "incomparable"
    assert found.reason == "A wins on `a` and B on `b`, which are of equal rank"


def test_the_paths_round_a_blockage():
    paths = [
        rows
        for rows in ((0, *middle, 0) for middle in product(range(5), repeat=5))
        if all(abs(a - b) <= 1 for a, b in pairwise(rows))
    ]

    def charge(applies):
        return lambda rows: sum(applies(c + end, rows[c + end]) for c in range(6) for end in (0, 1))

    book = Rulebook(
        {
            "blockage": charge(lambda column, row: row == 0 and 2 <= column <= 4),
            "lane": charge(lambda column, row: row >= 2),
            "clearance": charge(lambda column, row: row <= 1 and 2 <= column <= 4),
            "length": lambda rows: sum(2 * math.hypot(1, step) for step in np.diff(rows)),
        },
        above=[("blockage", "lane", "length"), ("blockage", "clearance", "length")],
    )
    books = book, book.refine([("lane", "clearance")]), book.refine([("clearance", "lane")])
    assert (len(paths), [len(one.best(paths)) for one in books]) == (51, [17, 4, 1])


def test_a_norm_file_scores_by_cost_and_a_defeated_norm_scores_nothing():
    book = Rulebook.from_file(EXAMPLES / "courier.norm")
    late = {"speed": 50, "limit": 50, "minutes_late": 9}
    fast = {"speed": 58, "limit": 50, "minutes_late": 0}
    realisations = [late, fast, fast | {"emergency": True}, [late, late], pd.DataFrame([fast] * 2)]
    realisations[-1] = realisations[-1].assign(on_pavement=False, emergency=False)
    expected = [[0, 0, 9], [0, 8, 0], [0, 0, 0], [0, 0, 18], [0, 16, 0]]
    assert book.scores(realisations).to_numpy().tolist() == expected
    assert book.fronts(realisations) == [[2], [0], [3], [1], [4]]


def test_a_permission_passes_priority_on_and_is_no_rule():
    text = "input x, y\nnorm a: forbid x\nnorm p: permit x when y\nnorm b: forbid y\n"
    book = Rulebook.from_judge(Judge.from_text(text + "priority b > p > a"))
    assert book.rules == ("b", "a")
    assert book.compare({"x"}, {"y"}).verdict == "better"
    assert book.to_dot().count("->") == 1


def test_a_scenic_graph_averages_the_rules_of_a_level(write):
    book = Rulebook.from_graph(write("r.graph", "\ufeff" + GRAPH.replace("\n", "\r\n")))
    assert book.scores([(0, 1, 3, 9)]).to_dict("records") == [{"1": 0, "2+3": 2, "4": 9}]
    assert book.fronts([(0, 4, 0, 0), (0, 1, 2, 5), (1, 0, 0, 0)]) == [[1], [0], [2]]
    functions = {id: lambda x, id=id: x % (id + 1) for id in range(1, 5)}
    assert Rulebook.from_graph("r.graph", functions).best([5, 12, 24]) == [1]


def plateau(x, y):
    return x + (20 if 20 < y < 30 else y)


BOOK = Rulebook(RULES, [("a", "b"), ("c", "d")], [("d", "e")])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: BOOK.refine([("b", "a")]), "refine: `a` outranks `b`, and that must stay strict"),
        (lambda: BOOK.refine(equal=[("c", "e")]), "refine: `c` outranks `e`"),
        (lambda: BOOK.refine([("b", "c"), ("d", "a")]), "refine: .* cycle"),
        (lambda: BOOK.refine([("a", "f")]), "no rule is named `f`"),
        (lambda: BOOK.aggregate("ab", "x"), "aggregate: `a` and `b` are not of equal rank"),
        (lambda: BOOK.aggregate("ac", "x"), "not of equal rank"),
        (lambda: BOOK.aggregate("de", "a"), "already a rule `a`"),
        (lambda: BOOK.aggregate("de", "x", weights=[1, 0]), "positive, finite weight"),
        (lambda: BOOK.aggregate("de", "x", function=max), "must strictly increase"),
        (
            lambda: BOOK.aggregate("de", "x", function=plateau).best(
                [[0] * 4 + [e] for e in (21, 22)]
            ),
            r"gives 20 at \(0, 21\) and 20 at \(0, 22\)",
        ),
        (
            lambda: BOOK.aggregate("de", "x").best([[0, 0, 0, math.inf, e] for e in (4, 5)]),
            "infinite",
        ),
        (lambda: BOOK.augment("x", below=["b"]), "strictly below all the others, and `c` is not"),
        (lambda: BOOK.best([(0, 0, 0, 0, 0), (0, -1, 0, 0, 0)]), "`b` scores -1 on .* index 1"),
        (lambda: BOOK.best(np.full((2, 5), np.nan)), "`a` scores NaN"),
        (lambda: BOOK.best([(0, 0, "1", 0, 0)]), "`c` scores `1`, a str"),
        (lambda: BOOK.best([(0, 0)]), "is 5 scores"),
        (lambda: BOOK.best([{"a": 1}]), "no score for `b`"),
        (lambda: BOOK.best([]), "nothing to rank"),
        (
            lambda: Rulebook(RULES, [("a", "b", "c")], [("c", "a")]),
            "cycle: `a` -> `b` -> `c` -> `a`",
        ),
        (lambda: Rulebook(RULES, ("a", "b")), "a list of tuples"),
        (lambda: Rulebook(RULES, None), "a list of tuples"),
        (lambda: Rulebook(EXAMPLES / "courier.norm"), "expected a list or a mapping of rules"),
        (lambda: Rulebook({"a": 1}), "rule `a` needs a function, but got `int`"),
        (lambda: Rulebook.from_judge("x.norm"), "expected a `Judge`, but got `str`"),
        (lambda: Rulebook.from_file(BOOK), "must be a path"),
        (lambda: Rulebook.from_graph("r.graph", [abs]), "expected a mapping"),
        (lambda: BOOK.best(None), "expected several realisations"),
        (lambda: BOOK.fronts([(0,) * 5], 1.5), "the limit must be a whole number"),
        (lambda: BOOK.aggregate("de", "x", weights=2), "positive, finite weight"),
        (lambda: BOOK.aggregate("de", "x", function="sum"), "expected a function"),
        (lambda: BOOK.augment(abs), "expected the new rule's name"),
        (lambda: rank(None, "t.csv"), "expected a `Judge` or a path"),
        (lambda: rank("x.norm", "t.csv", ["route"]), "expected the name of a column"),
    ],
)
def test_each_broken_condition_is_refused_by_name(action, message):
    with pytest.raises(NormError, match=message):
        action()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRAPH + "4 1", "cycle"),
        (GRAPH + "4 7", "r.graph:14: rule `7` is not listed"),
        (GRAPH + "1 2 4", "a priority is two ids"),
        (GRAPH.replace("#priorities", "#priority"), "`#priority` is not a section"),
        ("", "lists no rule"),
    ],
)
def test_a_faulty_scenic_graph(text, message, write):
    with pytest.raises(RulebookError, match=message):
        Rulebook.from_graph(write("r.graph", text))


def test_a_sum_that_would_lose_a_small_part_is_refused():
    book = Rulebook(["a", "b"], equal=[("a", "b")]).aggregate(["a", "b"], "both")
    assert book.best([(0.1 + 0.2, 5), (0.3, 5), (5, 0.3), (6, 0)]) == [0, 1, 2]
    with pytest.raises(RulebookError, match="too close for `both`"):
        book.best([(1e13, 1), (7, 7), (1e13, 0)])
