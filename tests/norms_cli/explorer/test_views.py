"""What the explorer shows, against the tests that it writes and against audits."""

import random
import re
from html import unescape

import pandas as pd
import pytest

from norms_cli.explorer import page
from norms_cli.explorer.controls import texts_of
from norms_cli.explorer.files import Files
from norms_cli.explorer.scene import scene_of
from norms_cli.explorer.state import State
from reasoner import Judge, Table
from reasoner.analysis import run_tests
from reasoner.history.settings import LogSettings
from tests import random_histories, random_programs
from tests.conftest import EXAMPLES, seeds


def opened(path, table=None):
    return Files(str(path), None, table and Table(table), LogSettings())


def check_its_test(files, state):
    """The test that it gives must pass, and must expect what the page shows."""
    results = page.view(files, state, "", "").results
    test = unescape(re.search('<pre id="test">(.*?)</pre>', results, re.DOTALL)[1])
    rules = files.contents.judge.program.sources[-1].text
    result = run_tests(Judge.from_text(f"{rules}\n{test}"))[-1]
    assert not result.unmet
    assert test.count(" violated") == results.count('class="status violated')
    return result


@pytest.mark.parametrize("seed", seeds(5))
def test_a_situation_as_a_test(seed, write):
    model = random_programs.random_model(seed)
    files = opened(write("r.norm", random_programs.to_text(model)))
    judge, facts = files.contents.judge, random_programs.random_facts(model, random.Random(seed))
    result = check_its_test(files, State([texts_of(judge.program, facts)]))
    assert judge(result.facts) == judge(facts)


@pytest.mark.parametrize("seed", seeds(8))
def test_a_history_as_a_test(seed, write):
    model = random_histories.random_timed_model(seed)
    files = opened(write("r.norm", random_histories.to_text(model)))
    rows = random_histories.random_log(model, seed, size=12, gaps=0)
    for row in rows:
        row["c"] = row["c"].strip().upper()
    program = files.contents.judge.program
    steps = [texts_of(program, random_histories.as_facts(row)) for row in rows]
    check_its_test(files, State(steps, place=11 - seed % 3, is_ended=bool(seed % 2)))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("time/*.norm")), ids=lambda path: path.stem)
def test_each_example_loads_its_tests_and_its_rows_as_an_audit_has_them(path):
    files = opened(path, path.with_suffix(".csv"))
    judge, state = files.contents.judge, State()
    audit = judge.audit(path.with_suffix(".csv"))
    for row, cost in enumerate(audit["total_cost"][:12], 1):
        assert "error" not in page.view(files, state, "go-to-row", str(row)).results[:20]
        assert scene_of(state, files.contents).trace.verdict.cost == pytest.approx(cost)
    for place in range(len(judge.program.scenarios)):
        page.view(files, state, "load-test", str(place))
        check_its_test(files, state)
    page.view(files, state, "add-step", "")
    check_its_test(files, state)


def test_the_rows_of_a_plain_table(write):
    files, state = opened(EXAMPLES / "taxi.norm", EXAMPLES / "taxi_log.csv"), State()
    costs = files.contents.judge.audit(pd.read_csv(EXAMPLES / "taxi_log.csv"))["total_cost"]
    seen, row = [], 0
    while (row := files.contents.cases.next_violation(row)) not in seen:
        seen.append(row)
    assert seen == [place + 1 for place, cost in enumerate(costs) if cost]
    page.view(files, state, "go-to-case", "0")
    assert state.row == 12
    assert "there is no row 13" in page.view(files, state, "go-to-row", "13").controls


def test_awkward_values_in_a_test(write):
    rules = """
    input who: text
    input span: duration
    input size: number
    input kind: unknown | "two words" | 3
    optional input lit
    norm `not`: forbid size > 1 and not lit
    """
    files = opened(write("r.norm", rules))
    texts = {"who": 'NA "\\', "span": "1 hour 30 minutes", "size": "1e30", "lit": "false"}
    for kind in ("unknown", "two words", "3"):
        facts = check_its_test(files, State([texts | {"kind": kind}])).facts
        assert (facts["who"], facts["span"], facts["kind"]) == ('NA "\\', "90 minute", kind)
    assert "cannot be written" in page.view(files, State([{"size": "1/3"}]), "", "").results


def test_it_keeps_the_facts_through_any_save_and_waits_for_a_missing_file(write):
    rules = "input speed: number\nnorm slow: forbid previous(speed) > 50"
    files, state = opened(write("r.norm", rules)), State([{"speed": "77"}, {"speed": "1"}], place=1)
    for text in ("", 'include "later.norm"'):
        write("r.norm", text)
        files.refresh()
        page.view(files, state, "", "")
    version = files.version
    files.refresh()
    assert files.version == version
    write("later.norm", rules)
    files.refresh()
    assert "1 norm violated" in page.view(files, state, "", "").results


def test_it_starts_in_a_year_whose_holidays_are_known_and_shows_a_pause(write):
    rules = """
    input at: time
    input solved, waiting
    clock at
    holidays 2020-12-25
    working hours 09:00 to 17:00
    norm solve: oblige solved within 4 working hours when true paused while waiting
    """
    files, state = opened(write("r.norm", rules)), State()
    assert "open, due" in page.view(files, state, "", "").results
    state.texts["waiting"] = "true"
    assert "paused since 2020-01-15 09:00" in page.view(files, state, "", "").results
