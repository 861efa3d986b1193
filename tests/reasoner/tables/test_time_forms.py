"""Times are read by stated forms: ours, or the user's."""

import json
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from click.testing import CliRunner

from norms_cli.main import main
from reasoner import Judge, NormError, Table
from reasoner.core.inputs.kinds import typed
from reasoner.tables.cells import read_facts
from tests.conftest import norm, refused

INPUTS = Judge.from_text("input t: time\ninput length: duration").program.inputs
AFTERNOON = datetime(2026, 1, 13, 15, 5, tzinfo=UTC)


def read_both_ways(text):
    """A time as a table's cell, and as a fact."""
    reader = typed(INPUTS["t"])
    (facts,) = read_facts(pd.DataFrame({"t": [text]}), [INPUTS["t"]])
    assert facts["t"] == reader.to_python(reader.from_python(text))
    return facts["t"].replace(tzinfo=None).isoformat()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-01-13 15.05", "2026-01-13T15:05:00"),
        ("2026-01-13 9.05.30", "2026-01-13T09:05:30"),
        ("2026-01-13 15.05+01:00", "2026-01-13T14:05:00"),
        ("2026-01-13 1505", "2026-01-13T15:05:00"),
        ("2026-01-13T15Z", "2026-01-13T15:00:00"),
        ("2026-01-13T08:30.5", "2026-01-13T08:30:30"),
        ("2026-01-13T08,5", "2026-01-13T08:30:00"),
        ("2026-01-13T08:30:00,25", "2026-01-13T08:30:00.250000"),
        ("2026-01-13T24:00:00", "2026-01-14T00:00:00"),
        ("2016-12-31T23:59:60Z", "2017-01-01T00:00:00"),
        ("2026-W42-1T08:00", "2026-10-12T08:00:00"),
    ],
)
def test_forms_of_a_time(text, meant):
    assert read_both_ways(text) == meant


@pytest.mark.parametrize(
    "clock", ["T08.30", " 08:30.5", " 15.5", " 15,05", "T24:01", " 08:30:60", " 08:30+01:75"]
)
def test_what_could_mean_two_things_or_none_is_refused(clock):
    with pytest.raises(NormError, match=r"not a time|no such time"):
        read_both_ways("2026-01-13" + clock)


def test_week_dates_agree_with_the_standard_library():
    days = [date(year, 1, 1) + timedelta(n) for year in range(1999, 2030) for n in range(-5, 6)]
    texts = ["{}-W{:02}-{}".format(*day.isocalendar()) for day in days]
    assert [x["t"].date() for x in read_facts(pd.DataFrame({"t": texts}), [INPUTS["t"]])] == days
    with pytest.raises(NormError, match="no such time"):
        read_both_ways("2025-W53-1")


RULES = "input t: time\nnorm n: forbid t == 2026-01-13T15:00"


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("20260113150000", "%Y%m%d%H%M%S"),
        ("13/Jan/2026:16:00:00 +0100", "%d/%b/%Y:%H:%M:%S %z"),
        ("Tue Jan 13 15:00:00 2026", "%a %b %d %H:%M:%S %Y"),
        ("1/13/2026 3 PM", "%m/%d/%Y %I %p"),
        ("13-JAN-26 03.00.00 PM", "%d-%b-%y %I.%M.%S %p"),
    ],
)
def test_any_one_form_can_be_stated_to_every_command(write, text, format):
    rules, log, stated = (
        write("r.norm", RULES),
        write("t.csv", f"t\n{text}"),
        f"--time-format={format}",
    )
    line = json.dumps({"t": int(text) if text.isdigit() else text})
    for command in (["audit", rules, log], ["status", rules, f"t={text}"], ["monitor", rules]):
        without = CliRunner().invoke(main, command, line)
        assert (without.exit_code, "`--time-format`" in without.stderr) == (2, True)
        assert CliRunner().invoke(main, [*command, stated], line).exit_code == 1
    assert f"'{stated}'" in (hint := norm("audit", rules, log, stated).stdout) or stated in hint


def test_a_stated_form_is_never_overruled(write):
    def read(*cells, **settings):
        table = Table(write("t.csv", "\n".join(["t,length", *cells])), **settings)
        return [tuple(facts.values()) for facts in read_facts(table, INPUTS.values())]

    both = ["%d/%m/%Y %H:%M", "%H:%M"]
    expected = [(AFTERNOON, timedelta(hours=25, minutes=5)), (AFTERNOON, timedelta(seconds=0.25))]
    assert read("13/01/2026 15:05,25:05", "2026-01-13T15:05,250 ms", time_format=both) == expected
    assert read("2026-13-01 15:05,90:05", time_format=["%Y-%d-%m %H:%M", "%M:%S"]) == [
        (AFTERNOON, timedelta(minutes=90, seconds=5))
    ]
    with pytest.raises(NormError, match="is not a time in the form `%d/%m/%Y %H:%M`"):
        read("01/13/2026 15:05,1:00", time_format=both)
    with pytest.raises(NormError, match=r"`15:05` is not a duration(.|\n)*--time-format"):
        read("2026-01-13,15:05")


@pytest.mark.parametrize(
    "format",
    [
        "%b %d %H:%M",
        "%Y-%m-%d %I:%M",
        "%Y-%m-%d %H %p",
        "%Y-%m-%d %Z",
        "%s",
        "%Y-%m-%d %H:%m",
        "yyyy",
        "%",
    ],
)
def test_a_form_that_would_be_misread_is_refused(write, format):
    table = write("t.csv", "t\n2026-01-01")
    assert "cannot use the time format" in refused(
        "audit", write("r.norm", RULES), table, "--time-format", format
    )


def test_dates_is_an_option_wherever_a_message_names_it(write):
    rules = write("r.norm", "input t: time\nclock t\nnorm n: forbid t == 2026-02-03")
    lines = '{"t": "02/03/2026"}\n{"@advance": "03/04/2026"}'
    table = write("t.csv", "t\n2026-02-03")
    for command in (
        ["monitor", rules],
        ["status", rules, "t=02/03/2026"],
        ["audit", rules, table, "--now=03/04/2026"],
    ):
        assert "--dates month-first" in CliRunner().invoke(main, command, lines).stderr
        assert CliRunner().invoke(main, [*command, "--dates=month-first"], lines).exit_code == 1


def test_milliseconds_are_a_unit():
    rules = "input at: time\ninput ask, reply\nclock at\n"
    judge = Judge.from_text(rules + "norm n: oblige reply within 250 milliseconds when ask")
    for delay, status in (("250", "complied"), ("250001", "violated")):
        monitor = judge.monitor()
        monitor({"at": "2026-01-01T00:00:00", "ask": True})
        assert monitor({"at": f"2026-01-01T00:00:00.{delay}", "reply": True})["n"].status == status
