"""The counts behind the report's charts, against the same counts made by hand."""

import random
import re
from collections import Counter
from datetime import datetime, timedelta

import pandas as pd
import pytest

from reasoner import Judge
from reasoner.audit.patterns import Share
from reasoner.audit.report import charts, page
from tests.conftest import seeds
from tests.reasoner.audit.test_split import splitting, write_folder  # noqa: F401

RULES = Judge.from_text("""
input order, event: text
input at: time
input amount: number
case order
clock at
norm deliver: oblige event == "delivered" within 3 days when event == "signed"
norm small: forbid amount > 60 when event == "signed"
""")
BANDS = {
    2: "1 hour to 4 hours",
    48: "1 day to 3 days",
    72: "1 day to 3 days",
    None: "not done at all",
}


def random_orders(seed):
    """Each is signed, and is delivered so many hours after its deadline, or never."""
    rng = random.Random(seed)
    return pd.DataFrame(
        {
            "order": f"o{number}",
            "signed": datetime(2026, 1, 1) + timedelta(hours=rng.randrange(24 * 300)),
            "amount": rng.choice([15, 30, 70]),
            "region": rng.choice(["north", "south"]),
            "hours_late": rng.choice([-5, 0, *BANDS]),
        }
        for number in range(80)
    )


def log_of(orders, seed):
    signed = orders.assign(at=orders["signed"], event="signed")
    done = orders.dropna().assign(event="delivered", region="elsewhere", amount=1)
    done["at"] = done["signed"] + pd.to_timedelta(72 + done["hours_late"], "h")
    log = pd.concat([signed, done])[["order", "event", "at", "amount", "region"]]
    return log.sample(frac=1, random_state=seed)


@pytest.mark.parametrize("seed", seeds(3))
def test_lateness_trend_and_kinds(seed, tmp_path, monkeypatch):
    orders, found = random_orders(seed), {}
    monkeypatch.setattr(
        page, "charts_of", lambda all_, norm: found.setdefault(norm, charts.charts_of(all_, norm))
    )
    settings = {"keep": ["region"], "now": datetime(2027, 1, 1)}
    RULES.summarise(log_of(orders, seed), report=tmp_path / "report.html", **settings)

    missed = ~(orders["hours_late"] <= 0)
    lateness = Counter(BANDS[None if pd.isna(x) else x] for x in orders["hours_late"][missed])
    assert +Counter({x.label: x.share.violating for x in found["deliver"].lateness}) == lateness

    for norm, violates in ("deliver", missed), ("small", orders["amount"] > 60):

        def shares(groups, violates=violates):
            return {name: Share(own.sum(), len(own)) for name, own in violates.groupby(groups)}

        assert dict(found[norm].trend.bars) == shares(orders["signed"].dt.strftime("%Y-%m"))
        amounts = {15: "10 to under 20", 30: "20 to under 50", 70: "50 to under 100"}
        kinds = shares("amount: " + orders["amount"].map(amounts))
        kinds |= shares("region: " + orders["region"])
        worse = {kind: share for kind, share in kinds.items() if share.rate > violates.mean()}
        assert dict(found[norm].kinds) == worse


@pytest.mark.usefixtures("splitting")
def test_a_split_audit_draws_the_same(tmp_path):
    folder, path = write_folder(tmp_path / "log", log_of(random_orders(0), 0)), tmp_path / "r.html"
    pages = []
    for jobs in (1, 2):
        RULES.summarise(folder, report=path, keep=["region"], jobs=jobs)
        pages.append(re.sub("Made on .*", "", path.read_text("utf-8")).splitlines())
    assert "<h3>The trend</h3>" in pages[0]
    assert pages[0] == pages[1]
