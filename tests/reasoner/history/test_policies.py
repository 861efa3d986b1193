"""Policies with keys, against the answers of VeriMon, a verified monitor.

`violations` are rows from 0. For a deadline, each is the row that opened a duty which is missed by
the time that the log is closed.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

from reasoner import Judge

POLICIES = json.loads(Path(__file__).with_name("verimon_policies.json").read_text("utf-8"))

pytestmark = pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy["name"])


def logs_of(policy):
    for log, violations in zip(policy["logs"], policy["violations"], strict=True):
        yield [{**row, "at": datetime.fromtimestamp(row["at"], UTC)} for row in log], violations


@pytest.mark.filterwarnings("ignore:.*(same time|equal times)")
def test_an_audit(policy, tmp_path):
    judge = Judge.from_text(policy["rules"])
    for rows, violations in logs_of(policy):
        log = pd.DataFrame(rows, columns=list(judge.program.inputs))
        if policy["has_deadline"]:
            judge.summarise(log, closed=True, duties=tmp_path / "duties.csv")
            missed = pd.read_csv(tmp_path / "duties.csv").query("status == 'violated'")
            assert sorted(missed["origin_row"] - 1) == violations
        else:
            assert judge.audit(log).query("total_cost > 0").index.tolist() == violations


def test_a_monitor(policy):
    judge = Judge.from_text(policy["rules"])
    for rows, violations in logs_of(policy):
        monitor, missed = judge.monitor(), []
        if policy["has_deadline"]:
            for row in rows:
                missed += monitor.advance(row["at"])
                monitor(row)
            opened = sorted(duty.opened for duty in missed + monitor.close())
            assert opened == [rows[number]["at"] for number in violations]
        else:
            assert [n for n, row in enumerate(rows) if monitor(row).violations] == violations
