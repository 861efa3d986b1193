from itertools import islice, pairwise
from pathlib import Path

import networkx
import pytest

from reasoner import Framework, FrameworkError, LimitError, NormError, TimeLimitError
from reasoner.argumentation import Task, decomposition, solve, verify
from reasoner.argumentation.decomposition import SEMANTICS
from tests.conftest import pigeonhole

NIXON = Framework("abc", [("a", "b"), ("b", "a"), ("b", "c")])


def dilemmas(count):
    return [pair for i in range(count) for pair in ((f"a{i}", f"b{i}"), (f"b{i}", f"a{i}"))]


def of(attacks):
    return Framework([x for attack in attacks for x in attack], attacks)


def test_the_shortcuts_that_look_right_and_are_wrong():
    assert set(of(["ab", "ba"]).extensions("preferred")) == {frozenset("a"), frozenset("b")}
    assert of(["ab", "ba", "bb"]).sceptical("a", "preferred")
    assert of(["ab", "ba"]).extension("grounded") == frozenset()
    assert set(of(["ab", "bc", "cc"]).extensions("stage")) == {frozenset("a"), frozenset("b")}
    assert not of(["ab", "cc"]).credulous("a", "stable")


def test_extensions_come_lazily_and_counts_multiply():
    framework = of(dilemmas(200))
    assert len(set(islice(framework.extensions("preferred"), 100))) == 100
    assert framework.count("preferred") == 2**200
    assert framework.count("complete") == 3**200


@pytest.mark.parametrize("semantics", ["preferred", "stable", "semi-stable", "stage"])
def test_queries_do_not_go_through_the_extensions(semantics):
    """In one connected part with 2**60 extensions, each defends `q` in another way."""
    floating = [pair for i in range(60) for pair in ((f"a{i}", f"c{i}"), (f"b{i}", f"c{i}"))]
    attacks = dilemmas(60) + floating + [(f"c{i}", "q") for i in range(60)]
    if semantics in ("preferred", "semi-stable"):  # and with no stable one
        attacks += [("odd", "odd"), ("odd", "c0")]
    framework = of(attacks)
    assert framework.sceptical("q", semantics)
    assert not framework.credulous("c7", semantics)
    assert len(list(islice(framework.extensions(semantics), 3))) == 3


@pytest.mark.parametrize("semantics", SEMANTICS)
def test_a_long_chain(semantics):
    chain = Framework(range(20_000), ((i, i + 1) for i in range(19_999)))
    assert list(chain.extensions(semantics)) == [frozenset(range(0, 20_000, 2))]


def test_a_time_limit_gives_the_answer_or_an_error():
    assert set(NIXON.extensions("stable", time_limit=60)) == set(NIXON.extensions("stable"))
    with pytest.raises(TimeLimitError, match=r"time limit of 0\.5 s"):
        Framework(*pigeonhole(14)).extension("stable", time_limit=0.5)
    with pytest.raises(NormError, match="positive number of seconds"):
        NIXON.count("stable", time_limit=float("nan"))


def test_a_list_too_long_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(decomposition, "MOST_LISTED", 1000)
    with pytest.raises(LimitError, match="passes the limit of 1,000 names"):
        decomposition.every_extension(of(dilemmas(40)).graph, "preferred")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Framework("a", [("a", "b")]), "`b` is not declared"),
        (lambda: Framework("a", [("a",)]), "is not an ordered pair"),
        (lambda: Framework("ab", [{"a", "b"}]), "is not an ordered pair"),
        (lambda: NIXON.flaw("ac", "stable"), "not a string"),
        (lambda: NIXON.extensions("prefered"), "did you mean `preferred`"),
        (lambda: NIXON.credulous("d", "stable"), "no argument is named `d`"),
        (lambda: NIXON.to_text("xml"), "`xml` is not a format"),
        (lambda: Framework([1, "1"]).to_text("apx"), "the same name as text"),
        (lambda: Framework.from_networkx(networkx.path_graph(2)), "this graph has none"),
        (lambda: Framework(Path("f.apx")), "a list of hashable names"),
        (lambda: Framework([["a"]]), "a list of hashable names"),
        (lambda: Framework("a", None), "expected a list of attacks, but got `NoneType`"),
        (lambda: Framework.from_file(NIXON), "must be a path, not `Framework`"),
        (lambda: Framework.from_text(Path("f.apx")), "expected a string"),
        (lambda: Framework.from_networkx([("a", "b")]), "expected a NetworkX graph"),
        (lambda: NIXON.credulous(["a"], "stable"), "no argument is named"),
        (lambda: NIXON.flaw(None, "stable"), "expected a set of arguments"),
        (lambda: NIXON.to_text(None), "expected the name of a format"),
        (lambda: NIXON.save(None), "must be a path"),
        (lambda: NIXON.draw({"a"}), "must be a path"),
        (lambda: Task.parse(None), "expected the name of a task"),
        (lambda: Task.parse("DC-PR", 1), "expected the name of an argument"),
        (lambda: solve("f.apx", Task.parse("SE-PR")), "expected a `Framework`, but got `str`"),
        (lambda: solve(NIXON, "SE-PR"), "expected a `Task`"),
        (lambda: verify(NIXON, Task.parse("SE-PR"), ["b"]), "expected the text of an answer"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(NormError, match=message):
        call()


def test_networkx():
    graph = networkx.MultiDiGraph([((0, 0), 1), ((0, 0), 1), (1, "x")])
    graph.add_node("alone")
    framework = Framework.from_networkx(graph)
    assert framework.extension("grounded") == {(0, 0), "x", "alone"}
    assert networkx.utils.graphs_equal(framework.to_networkx(), networkx.DiGraph(graph))


def test_a_picture_shows_the_labels(tmp_path):
    NIXON.draw(tmp_path / "nixon.svg", {"b"})
    picture = (tmp_path / "nixon.svg").read_text("utf-8")
    assert (picture.count(">in<"), picture.count(">out<")) == (1, 2)


ABC = Framework("abc", [("a", "b")])


@pytest.mark.parametrize(
    "text",
    [
        "arg(a).\narg(b).\narg(c).\natt(a,b).\n",
        "\ufeffarg(a).\r\narg(b).\r\narg(c).\r\natt(a, b).",
        "att( a , b ) . arg(a).arg(b). arg (c).att(a,b).",
        "arg(a). arg(b). arg(c). % att(b,a).\n%att(b,c).\natt(a,\n b).",
        "%* att(b,a).\n%* in *% att(b,c). *% arg(a). arg(b). %***% % * arg(d).\narg(c). att(a,b).",
        'arg("a"). arg(b). arg("c"). att(a,"b").',
        "a\nb\nc\n#\na b\na b",
        'a first one\r\n\r\n"b"\tsecond\r\nc\r\n # \r\na\t"b" c is a label\r\n',
    ],
)
def test_dialects(text):
    assert Framework.from_text(text) == ABC


def test_iccma_2023_dialects(write):
    path = write("misnamed.apx", "# about\r\np af 3\r\n# 2 1\r\n\r\n 1  2 # why\r\n01 2")
    assert Framework.from_file(path) == Framework("123", [("1", "2")])
    assert Framework.from_text("p af 0") == Framework([])


def test_names_that_clingo_would_mangle():
    framework = Framework.from_text(
        'arg(A). arg(a). arg(a-b). arg(1). arg(4294967297). arg("x, %y\\"). "). att(4294967297,A).'
    )
    assert framework.extension("stable") == {"a", "a-b", "1", "4294967297", 'x, %y"). '}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.apx", "arg(a).\n\natt(a,b).", "f.apx:3: argument `b` is not declared"),
        ("f.apx", "arg(a).\n  arg(b)\narg(c).", r"f.apx:2: cannot read `arg\(b\)`"),
        ("f.apx", "arg(a).\nsupport(a,a).", "f.apx:2: cannot read `support"),
        ("f.apx", "arg(a).\n%** attacks\natt(a,a). %* a *%", "f.apx:2: this comment is not closed"),
        ("f.apx", "arg(1..3).", "f.apx:1: cannot read"),
        ("f.apx", "arg(a;b).", "f.apx:1: cannot read"),
        ("f.apx", 'arg(a).\narg("a").', "f.apx:2: `a` is declared both with and without quotes"),
        ("f.tgf", "a\nb\n#\na c", "f.tgf:4: argument `c` is not declared"),
        ("f.tgf", "a\nb\na b\n", "f.tgf:3: the file ends with no `#` line"),
        ("f.tgf", "a\n#\na", "f.tgf:3: `a` is not an attack"),
        ("f.tgf", "# note\na\n#", "f.tgf:1: cannot read `# note`"),
        ("f.af", "p af 2\n1 3", "f.af:2: argument `3` is not declared"),
        ("f.af", "p af 2\n0 1", "f.af:2: argument `0` is not declared"),
        ("f.af", "p af 2\n1 2 0", "f.af:2: `1 2 0` is not an attack"),
        ("f.af", "1 2\np af 2", "f.af:1: the first line must be `p af N`"),
        ("f.af", "p af -1", "f.af:1: the first line must be `p af N`"),
        (
            "f.af",
            "p af 99999999999",
            "f.af:1: there are more arguments than the limit of 5,000,000",
        ),
        ("f.af", " \n", "`f.af` is empty"),
        ("f.txt", "a b", "cannot tell the format of `f.txt`"),
    ],
)
def test_malformed_files(name, text, message, write):
    with pytest.raises(FrameworkError, match=message):
        Framework.from_file(write(name, text))


ODD = ["A", "a-b", "not", "007", 'x "y"\\\nz', "#", "é"]


@pytest.mark.parametrize("format", ["apx", "tgf", "i23"])
@pytest.mark.parametrize("names", [[], list("abc"), ODD])
def test_what_is_written_reads_back(format, names, tmp_path):
    framework = Framework(names, pairwise(names))
    framework.save(tmp_path / f"f.{format}")
    again = Framework.from_file(tmp_path / f"f.{format}")
    assert again.graph == framework.graph
    if format == "apx" or (format == "tgf" and names is not ODD):
        assert again == framework
