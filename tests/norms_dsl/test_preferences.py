"""`prefer` lines with a `when`. Random programs hold their meaning to the oracle."""

import pytest

from reasoner import Judge, ProgramError
from tests.conftest import EXAMPLES

RIVALS = """
input x, y
input age: number
input area: city | rural
stakeholder a {
  argument p
}
stakeholder b {
  argument q
}
stakeholder c {}
p attacks q
q attacks p
"""


@pytest.mark.parametrize(
    "lines",
    [
        "prefer a > b when x\nprefer b > a when not x",
        "prefer a > b when age < 18\nprefer b > a when age >= 18",
        "prefer a > b when area == city\nprefer b > c > a when area == rural",
        "prefer a > b when x\nprefer b > a when y\nassume not (x and y)",
        "prefer a > b when once(x)\nprefer b > a when not once(x)",
        "prefer a > b when x\nprefer b > c when y\nprefer c > a when not x or not y",
    ],
)
def test_a_cycle_of_lines_that_cannot_hold_together_is_sound(lines):
    assert Judge.from_text(RIVALS + lines).program.warnings == []


@pytest.mark.parametrize(
    ("lines", "cycle"),
    [
        ("prefer a > b when x\nprefer b > a when y", "`b` -> `a` -> `b`"),
        ("prefer a > b when age <= 18\nprefer b > a when age >= 18", "`b` -> `a` -> `b`"),
        (
            "prefer a > b > c\nprefer c > a when x\nprefer b > a when x and not x",
            "`c` -> `a` -> `b` -> `c`",
        ),
        ("prefer a > a when x", "`a` -> `a`"),
    ],
)
def test_a_cycle_of_lines_that_can_is_refused(lines, cycle):
    with pytest.raises(ProgramError) as raised:
        Judge.from_text(RIVALS + lines)
    assert raised.value.message.endswith(f"in lines that may hold together: {cycle}")


def test_a_line_cannot_depend_on_the_tie_that_it_settles():
    with pytest.raises(ProgramError, match="depends on itself"):
        Judge.from_text(RIVALS + "prefer a > b when accepted(p)")


def test_an_explanation_says_why_a_stakeholder_prevails_here():
    judge = Judge.from_file(EXAMPLES / "smart_home.norm")
    why = judge.explain("report", {"smoke": True, "minor": True, "action": "tell_parents"})
    assert "as family is preferred to law here: minor" in str(why)
    assert why.to_dot().count("outranked") == 2
