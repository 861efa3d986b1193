"""Claims, differences and fixes that rest on the calendar."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from reasoner import Judge
from reasoner.analysis import diff, find_fixes, prove_claims
from tests.conftest import EXAMPLES, norm
from tests.reasoner.history.tickets import CHRISTMAS, HEAD


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ("a + 5 days < b implies b - a > 4 days", "proved"),
        ("working(at) or not working(at)", "proved"),
        ("working(at)", "refuted"),
        ("not working(at)", "refuted"),
        ("a <= b", "refuted"),
        ("at > a implies at > a + 1 day", "refuted"),
        ("a + 1 month <= a + 30 days", "refuted"),
        ("a + 1 month > a", "not decided"),
        ("working(a) implies weekday(a) < 6", "not decided"),
    ],
)
def test_claims(claim, outcome):
    text = f"input a, b: date\ninput at: time\n{CHRISTMAS}"
    (proof,) = prove_claims(Judge.from_text(f'{text}claim "c": {claim}'))
    assert proof.outcome == outcome
    if proof.facts:
        assert Judge.from_text(f"{text}norm n: oblige {claim}")(proof.facts).violations


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("support", "17:00\n", "16:00\n"),
        ("support", "2026-04-06, ", ""),
        ("support", " paused while waiting", " paused while not waiting"),
        ("access_requests", "1 month rounded up to a working day", "1 month rounded up to a day"),
        ("access_requests", "1 month rounded", "30 days rounded"),
        ("bank_errors", "clock day", "clock day\nworking days mon, tue, wed, thu, fri, sat"),
        ("lease", "America/New_York", "America/Chicago"),
    ],
)
def test_no_change_of_the_calendar_is_proved_harmless(name, old, new, write):
    shutil.copy(EXAMPLES / "time" / f"{name}.norm", path := write("old.norm", ""))
    text = Path(path).read_text("utf-8")
    assert old in text
    assert norm("diff", path, path).exit_code == 0
    changed = write("new.norm", text.replace(old, new))
    assert norm("diff", path, changed, "--time-limit=1").exit_code in (1, 3)


def test_a_window_in_days_depends_on_the_zone():
    text = f'{HEAD}norm n: forbid once(event == "a" within 1 day)\n'
    found = diff(Judge.from_text(text), Judge.from_text(text + 'timezone "Europe/Rome"'), 1)
    assert found.differences or "n" in found.undecided


def test_a_fix_moves_a_date_by_whole_days():
    judge = Judge.from_text("input paid, due: date\nnorm n: forbid paid >= due + 5 days")
    (fix,) = find_fixes(judge, "n", {"paid": "2026-03-20", "due": "2026-03-01"}, ["paid"])
    assert (fix.text, fix.changes) == ("paid under 2026-03-06", {"paid": date(2026, 3, 5)})


def test_a_fix_counts_months_from_a_date_that_is_held():
    judge = Judge.from_text("input paid, due: date\nnorm n: forbid paid > due + 1 month")
    facts = {"paid": "2026-05-01", "due": "2026-01-31"}
    assert [fix.text for fix in find_fixes(judge, "n", facts, ["paid"])] == [
        "paid at most 2026-02-28"
    ]


def test_a_month_is_shown_to_differ_from_30_days():
    text = "input paid, due: date\nnorm n: forbid paid > due + {}"
    found = diff(*(Judge.from_text(text.format(span)) for span in ("1 month", "30 days")))
    assert [difference.norm for difference in found.differences] == ["n"]
