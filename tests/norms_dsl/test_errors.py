"""Each error's message, help and position. In these texts, `»` marks where it must point."""

import pickle

import pytest

from norms_dsl import NormError, ProgramError, load_file, load_text
from norms_dsl.loader import MAX_BYTES

HEAD = "input a, b\ninput x: number\ninput area: city | rural\nnorm n: forbid a\n"

NAMES = [
    ("norm m: forbid »aera == city or b", "`aera` is not declared", "did you mean `area`?"),
    ("norm m: forbid »flying", "`flying` is not declared", "declare it with `input`"),
    ("assume area == city or »rural", "`rural` is a choice of `area`, not a fact", "`area in"),
    ("norm m: forbid »A", "`A` is not declared", "did you mean `a`?"),
    ("norm m: forbid »n", "`n` is a norm, not a fact", "`violated(n)`"),
    ("»b attacks n", "`b` is a fact, not a norm or an argument", "`argument b when b`"),
    ("argument late\n»lat attacks n", "no norm or argument is named `lat`", "`late`"),
    ("argument r\nr supports n, »q", "no norm or argument is named `q`", None),
    ("argument r\nnorm m: forbid violated(»r)", "`r` is an argument, not a norm", None),
    ("norm m: forbid »violatd(n)", "`violatd` is not a function", "`violated`"),
    ("norm m: forbid »violated(a or b)", "`violated` takes the name of a norm", None),
    (
        "stakeholder s {\n b counts as own\n argument r when own\n}\nnorm m: forbid »own",
        "`own` is not visible here",
        "only `s` can see it",
    ),
    (
        "stakeholder s { b counts as own\n argument r when own }\n"
        "stakeholder t { argument q when »own }",
        "`own` is not visible here",
        "only `s` can see it",
    ),
    ("stakeholder law {}\nprefer law > »lwa", "no stakeholder is named `lwa`", "`law`"),
    ("norm m: forbid area == »citty", "`citty` is not a choice of `area`", "`city`"),
    ('norm m: forbid area in {city, »"sea"}', "`sea` is not a choice of `area`", "`city` and"),
]
TYPES = [
    ("norm m: forbid »x", "`x` is a number, but a condition is needed here", "`x > 0`"),
    (
        "norm m: forbid a and »x + 1",
        "`x + 1` is a number, but a condition is needed here",
        "compare",
    ),
    ("norm m: forbid »a > 1", "`a` is true or false, but a number is needed here", "`: number`"),
    ("norm m: forbid »a == true", "`a` is true or false, but a number is needed here", "alone"),
    ("norm m: forbid not »area", "`area` is a choice, but a condition is needed here", "`==`"),
    ("norm m: forbid »area < 3", "`area` is a choice, but a number is needed here", "`in`"),
    ("norm m: forbid »x in {one, two}", "`x` is a number, but a choice is needed here", None),
    ('norm m: forbid »"a b"', '`"a b"` is text, but a condition is needed here', "backticks"),
    ("norm m: forbid a by »b", "`b` is true or false, but a number is needed here", "flag"),
    ("a counts as »x\nassume x > 0", "a rule cannot conclude `x`, which is a number", "true or"),
    (
        "input y: int\nnorm m: forbid »y > 1",
        "`y` is a choice, but a number is needed here",
        "declared with `: number`",
    ),
]
DECLARATIONS = [
    ("norm »n: oblige b", "norm `n` is declared twice", "<text>:4:6"),
    ("argument »n", "`n` names both a norm and an argument", "<text>:4:6"),
    ("input »a: number", "input `a` is declared again in another way", "<text>:1:7"),
    ("optional input »b", "input `b` is declared again in another way", "<text>:1:10"),
    ("input »area: city | sea", "input `area` is declared again in another way", "<text>:3:7"),
    ("input c: »u | v | u", "`u` is listed twice for `c`", None),
    ("norm m: forbid b weight »0", "the weight of `m` must be a positive, finite number", "free"),
    ("norm m: forbid b weight »-1", "the weight of `m` must be a positive, finite number", "free"),
    ("norm p: permit a by »x", "a permission takes no `by`", "no cost"),
    ("norm p: permit a weight »2", "a permission takes no `weight`", "no cost"),
    (
        "stakeholder s { norm »m: forbid b }",
        "a stakeholder holds only rules, arguments, attacks and supports",
        "out of `s`",
    ),
    (
        "semantics grounded\nsemantics »preferred",
        "`preferred` contradicts the semantics chosen at <text>:5:11",
        "one semantics",
    ),
    (
        "semantics preferred\nargument r\nr »supports n",
        "`supports` has no meaning under preferred semantics",
        "use grounded",
    ),
    ("semantics »stable", "`stable` is not a semantics of the judge", "`grounded`"),
    ("value v {}\nvalue »v {}", "value `v` is declared twice", "<text>:5:7"),
]
SLIPS = [
    ("argument »b", "argument `b` has no `when`, but is named like a fact", "add `when b`"),
    (
        "b counts as late\nassume late\nargument »late",
        "argument `late` has no `when`, but is named like a fact",
        "add `when late`",
    ),
    (
        "x > 50 counts as speeding\nb counts as »speding\nnorm m: forbid speeding",
        "nothing reads `speding`, so this rule has no effect",
        "did you mean `speeding`?",
    ),
    (
        "stakeholder s { b counts as »a }",
        "nothing in `s` reads `a`, so this rule has no effect",
        "norms and other stakeholders see only",
    ),
    ("norm »p: permit b", "permission `p` matches no norm and attacks nothing", "`p attacks NORM`"),
    (
        "norm m: forbid a and b\nnorm »p: permit b and a",
        "permission `p` matches no norm and attacks nothing",
        "very formula",
    ),
    ("value v { pro »n }", "`n` is a norm, but `pro` and `con` take arguments only", "violated(n)"),
    ("value v { con »n }", "`n` is a norm, but `pro` and `con` take arguments only", "violated(n)"),
    (
        "stakeholder s {}\nstakeholder t {}\nprefer »s > t\nprefer t > s",
        "`prefer` goes round in a cycle: `s` -> `t` -> `s`",
        "above itself",
    ),
    (
        "norm m: forbid b\npriority »n > m\npriority m = n",
        "`priority` goes round in a cycle: `n` -> `m` -> `n`",
        "above itself",
    ),
    ("norm »m: forbid b\npriority n", "norm `m` is in no `priority` line", "`priority m`"),
]
CYCLES = [
    ("»not f counts as f", "`f` depends on itself through `not`: `f` -> `f`"),
    ("»~g counts as f\nf counts as g", "`f` depends on itself through `~`: `f` -> `g` -> `f`"),
    ("»unknown(f) counts as f", "`f` depends on itself through `unknown`: `f` -> `f`"),
    ("»f implies a counts as f", "`f` depends on itself through `implies`: `f` -> `f`"),
    ("norm m: forbid b when »active(m)", "`m` depends on itself through `active`: `m` -> `m`"),
    ("norm m: forbid »complied(m)", "`m` depends on itself through `complied`: `m` -> `m`"),
    (
        "argument r when »violated(n)\nargument q\nr supports q\nq attacks n",
        "`r` depends on itself through `violated`: `r` -> `n` -> `q` -> `r`",
    ),
    (
        "»not b counts as f\nstakeholder s { f counts as b }",
        "`f` depends on itself through `not`: `f` -> `b` -> `f`",
    ),
]
TESTS = [
    ("given »c", "`c` is not declared", "declare it"),
    ("given »x", "`x` is a number", "`x = 0`"),
    ("given a = »3", "`a` is a flag", "`a = true`"),
    ("given area = »sea", "`sea` is not a choice of `area`", "its choices"),
    ("given x = »unknown", "`x` is not optional, so it cannot be unknown", "optional input"),
    ("given x = 1, »x = 2", "`x` is given twice in this test", None),
    ("expect n »violatd", "`violatd` is not an outcome", "`violated`"),
    ("expect »m violated", "no norm or argument is named `m`", None),
    ("expect r »violated", "`r` is an argument, so it is never violated", "`in`"),
    ("expect »x true", "`x` is a number, not true or false", None),
    ("expect »cots = 1", "`cots` is neither `cost` nor a value", "`cost`"),
]
SYNTAX = [
    ("norm m: forbid a »orb", "unexpected `orb`", "did you mean `or`?"),
    ("norm m »forbid a", "unexpected `forbid`", "expected `:`"),
    ("norm m: »forbids a", "unexpected `forbids`", "did you mean `forbid`?"),
    ("norm m: forbid a and»\nnorm k: forbid b", "unexpected end of line", "parentheses"),
    ("norm m: forbid a and»", "unexpected end of file", "a condition"),
    ("norm m: forbid a\n  »or b", "unexpected `or`", "parentheses"),
    ("norm m: forbid »(a or b\nnorm k: forbid b", "this `(` is not closed", "<text>:6:1"),
    ("norm m: forbid area »= city", "unexpected `=`", "`==`"),
    ("norm m: forbid a »&& b", "unexpected character `&`", "write `and`"),
    ("norm m: forbid x »≥ 1", "unexpected character `≥` (greater-than or equal to)", "`>=`"),
    ("norm m: forbid x»≥1", "unexpected character `≥` (greater-than or equal to)", "`>=`"),
    ("norm m: forbid x > 1»,5", "unexpected `,`", "decimal point"),
    ("norm m: forbid x > »50km", "`50km` is neither a number nor a name", "no unit"),
    ("norm m: forbid b weight 2 »when a", "unexpected `when`", "in this order"),
    ('norm m »"open: forbid a', "this text is not closed", "same line"),
    ("nrom »m: forbid a", "unexpected `m`", "did you mean `norm`?"),
    ("norm m: forbid a\n  »when b", "unexpected `when`", "only inside parentheses"),
    ("norm m: forbid a »unless b", "unexpected `unless`", "`when not`"),
    ("norm no»-stop: forbid a", "unexpected `-`", "no hyphens"),
    ('test "t" { given »not a }', "unexpected `not`", "left out is false"),
    ("forbid »a", "unexpected `a`", "a norm needs a name"),
    ("input c,\nnorm »m: forbid a", "unexpected `m`", "line 5 goes on"),
    ("input c: u», v", "unexpected `,`", "separated by `|`"),
    ("input »when", "`when` is a reserved word", "`` `when` ``"),
    ("input door: »in | out", "`in` is a reserved word", "`` `in` ``"),
    ("stakeholder s {\n argument r»\n", "a block is not closed at the end of the file", "`}`"),
    (
        "»value > 3 counts as high",
        "`value` opens a statement, so as a name it needs backticks at the start of a line",
        "`` `value` ``",
    ),
    (
        "»priority attacks n",
        "`priority` opens a statement, so as a name it needs backticks at the start of a line",
        "`` `priority` ``",
    ),
    (f"assume {'(' * 100}»(a{')' * 101}", "this expression is nested more than 100 deep", "name"),
    (f"assume {'not ' * 100}»not a", "this expression is nested more than 100 deep", "name"),
]


def errors_of(text):
    with pytest.raises(ProgramError) as raised:
        load_text(text)
    return raised.value.diagnostics


@pytest.mark.parametrize(
    ("marked", "message", "help"),
    [
        *(NAMES + TYPES + DECLARATIONS + SLIPS + SYNTAX),
        *((text, message, "only through `and`, `or`") for text, message in CYCLES),
        *((f'argument r\ntest "t" {{\n {line}\n}}', *rest) for line, *rest in TESTS),
    ],
)
def test_message_help_and_position(marked, message, help):
    before = (HEAD + marked).partition("»")[0].split("\n")
    (error,) = errors_of(HEAD + marked.replace("»", ""))
    assert error.message == message
    assert (error.span.line, error.span.column) == (len(before), len(before[-1]) + 1)
    assert help is None or help in error.help


def test_an_error_shows_its_line():
    (error,) = errors_of("input 速度, speeding\n\nnorm n: forbid 速度 and\tspeding")
    assert str(error).splitlines() == [
        "<text>:3:23: error: `speding` is not declared",
        "  3 | norm n: forbid 速度 and speding",
        "    |                         ^^^^^^^",
        "  help: did you mean `speeding`?",
    ]


def test_all_errors_come_at_once_and_in_order():
    text = "norm m: forbid zz\nq attacks n\nnot f counts as f\nargument b\nnorm n: oblige b"
    assert [error.span.line for error in errors_of(HEAD + text)] == [5, 6, 7, 8, 9]


def test_errors_are_value_errors_and_survive_pickling():
    with pytest.raises(ValueError, match="not declared") as raised:
        load_text("norm n: forbid a")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_an_error_in_an_included_file_names_that_file(write):
    write("lib/base.norm", "input a\nnorm n: forbid b")
    with pytest.raises(ProgramError, match=r"^lib.base\.norm:2:16: error"):
        load_file(write("main.norm", 'include "lib/base.norm"'))


def test_a_misspelt_conclusion_in_an_included_file_is_a_warning(write):
    write("base.norm", "input a\na counts as overdue\na counts as overdeu\na counts as spare")
    (warning,) = load_file(
        write("main.norm", 'include "base.norm"\nnorm n: forbid overdue')
    ).warnings
    assert (str(warning.span), warning.help) == ("base.norm:3:13", "did you mean `overdue`?")


def test_a_missing_include_points_at_its_line(write):
    with pytest.raises(
        ProgramError, match=r"main.norm:2:9: error: cannot read `gone.norm`: no such"
    ):
        load_file(write("main.norm", '\ninclude "gone.norm"'))


def test_a_file_past_the_limit_is_refused(write):
    assert not load_file(write("fits.norm", "#" * MAX_BYTES)).norms
    with pytest.raises(NormError, match="larger than the limit of 10 MB"):
        load_file(write("big.norm", "#" * (MAX_BYTES + 1)))


def test_another_encoding_is_named_as_the_cause(write):
    with pytest.raises(NormError, match="not UTF-8 text, at line 2"):
        load_file(write("old.norm", "input a\n# café".encode("cp1252")))


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("r attacks q\nq attacks r\nprefer s > t", []),
        ("r attacks q\nq attacks r\nprefer s > u\nprefer u > t", []),
        (
            "input urgent\nargument Urgent",
            ["argument `Urgent` has no `when`, so it is always present"],
        ),
        ("argument r when b", ["argument `r` has no `when`, so it is always present"]),
        ("input y: float", ["`float` is not a type, so `y` is a choice"]),
        ("r attacks q\nprefer s > t", ["this `prefer` drops no attack"]),
        ("r attacks q\nq attacks r\nprefer s > t\nprefer t > u", ["this `prefer` drops no attack"]),
        ('test "t" { expect n complied }', ["this test does not give `x` and `area`"]),
        ('test "t" { given x = 1, area = city }', ["this test expects nothing"]),
        ("norm p: permit a\nassume violated(p)", ["`p` is a permission, which is never violated"]),
    ],
)
def test_warnings(text, messages):
    parties = "stakeholder s { argument r }\nstakeholder t { argument q }\nstakeholder u {}\n"
    assert [one.message for one in load_text(HEAD + parties + text).warnings] == messages
