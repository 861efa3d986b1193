"""What the language accepts, and how it reads it."""

import random
import unicodedata

import pytest

from norms_dsl import ProgramError, load_file, load_text
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.syntax.printer import show
from reasoner import Judge
from tests.conftest import TAXI
from tests.random_programs import random_model, to_text


def conduct(text, inputs="input a, b, c\ninput x, y: number"):
    return show(load_text(f"{inputs}\nnorm n: forbid {text}").norms["n"].conduct)


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("((a) and (b and c))", "a and b and c"),
        ("(a or b) and c", "(a or b) and c"),
        ("a implies (b implies c)", "a implies b implies c"),
        ("(a implies b) implies c", "(a implies b) implies c"),
        ("not (x>1.0)", "not x > 1"),
        ("(x - y) - 1 < x - (y - 1)", "x - y - 1 < x - (y - 1)"),
        ("-(x*2) <= 1_000 < 1e4", "-(x * 2) <= 1000 < 10000"),
        ("(a  # why\n  or b\n)", "a or b"),
    ],
)
def test_canonical_form(written, canonical):
    assert conduct(written) == canonical


@pytest.mark.parametrize("seed", range(20))
def test_the_canonical_form_reads_back_as_itself(seed):
    text = to_text(random_model(seed))
    for name, norm in load_text(text).norms.items():
        again = load_text(f"{text}\nnorm again: forbid {show(norm.conduct)}").norms["again"]
        assert show(again.conduct) == show(norm.conduct), name


@pytest.mark.parametrize(
    "name",
    ["weight", "value", "priority", "by", "forbid", "number", "abs", "unknown", "given", "pro"],
)
def test_a_keyword_that_is_not_reserved_can_be_a_name(name):
    judge = Judge.from_text(
        f"input {name}: number\nnorm {name}: forbid {name} > 1 by {name} weight 2 protected"
    )
    assert judge({name: 3}).cost == 6


@pytest.mark.parametrize("name", ["orb", "notable", "inside", "größe", "गति", "速度", "_x1"])
def test_names(name):
    assert conduct(name, f"input {name}") == name


def test_backticks_take_any_text():
    program = load_text("input `Hx Smoking`, `in`, `a``b`, `# 1`\n`Hx Smoking` counts as `test`")
    assert list(program.inputs) == ["Hx Smoking", "in", "a`b", "# 1"]


def test_the_two_namespaces():
    judge = Judge.from_text("input late\nargument late when late\ninput late")
    assert judge({"late"}).arguments == {"late": "in"}


def test_a_choice_can_list_numbers_and_stand_on_either_side():
    judge = Judge.from_text(
        'input n: -1 | 2 | "5more"\nnorm a: forbid 2.0 == n\nnorm b: forbid n == -1'
    )
    assert [judge({"n": n}).violations for n in (2, "2", -1.0, "5more")] == [
        ("a",),
        ("a",),
        ("b",),
        (),
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("  ", "\t").replace(" when", "\u00a0when"),
        lambda text: text.replace(", ", ",  # and\n\n").replace(" {", "\n{").rstrip(),
        lambda text: text.replace(' "', " “").replace('"', "”"),
    ],
)
def test_files_as_people_save_and_type_them(save, write):
    clean = load_file(TAXI)
    program = load_file(
        write("taxi.norm", save(TAXI.read_text("utf-8").replace("speed, or", "or")))
    )
    assert [edge[:3] for edge in program.edges] == [edge[:3] for edge in clean.edges]
    assert list(map(program.text, program.arguments)) == list(map(clean.text, clean.arguments))


def test_accents_match_however_they_are_stored():
    apart = unicodedata.normalize("NFD", "café")
    judge = Judge.from_text(f"input {apart}\nnorm n: forbid café")
    assert judge({"café"}).cost == judge({apart}).cost == 1


def test_each_include_is_read_once_and_relative_to_its_file(write):
    write("lib/base.norm", 'include "../main.norm"\ninput a\nnorm n: forbid a')
    write("lib/more.norm", 'include "base.norm"\nargument r\nr attacks n')
    main = write("main.norm", 'include "lib/base.norm"\ninclude "lib\\more.norm"')
    assert Judge.from_file(main)({"a"})["n"].status == "defeated"


def test_unread_rules_are_fine_in_a_vocabulary(write):
    load_file(write("words.norm", "input a\na counts as spare"))
    assert load_file(write("main.norm", 'include "words.norm"\nnorm n: forbid a')).norms
    with pytest.raises(ProgramError, match="nothing reads `extra`"):
        load_file(write("top.norm", 'include "main.norm"\na counts as extra'))


def test_only_a_files_own_tests_belong_to_it(write):
    write("base.norm", 'input a\nnorm n: forbid a\ntest "theirs" { expect n complied }')
    main = write("main.norm", 'include "base.norm"\ntest "ours" { expect n complied }')
    assert [scenario.text for scenario in load_file(main).scenarios] == ["ours"]


@pytest.mark.parametrize(
    ("norm", "permitted", "lifted"),
    [
        ("forbid a and (b and c)", "(a and b) and c", True),
        ("oblige not a", "a", True),
        ("oblige ~a", "a", True),
        ("oblige a or b", "not (a or b)", True),
        ("oblige a", "~a", True),
        ("oblige a", "a", False),
        ("forbid not a", "a", False),
        ("forbid a and b", "a", False),
    ],
)
def test_which_norms_a_permission_attacks(norm, permitted, lifted):
    text = f"input a, b, c\nnorm n: {norm}\nnorm p: permit {permitted}\nargument r\np attacks r"
    assert any(edge.implied for edge in load_text(text).edges) == lifted


@pytest.mark.parametrize("seed", range(30))
def test_strong_components_against_mutual_reachability(seed):
    rng = random.Random(seed)
    graph = {a: rng.sample(range(12), rng.randint(0, 2)) for a in range(12)}
    reach = {a: set(reachable([a], graph.get)) for a in graph}
    placed = set()
    for component in strong_components(graph, graph.get):
        assert set(component) == {b for b in reach[component[0]] if component[0] in reach[b]}
        placed.update(component)
        assert reach[component[0]] <= placed
    assert placed == set(graph)
