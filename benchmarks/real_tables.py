"""Audits of two public tables, against counts worked out with pandas alone.

    python -m benchmarks.real_tables FOLDER

FOLDER holds `hdc.csv` (UCI Heart Disease, Cleveland) and `car.csv` (UCI Car Evaluation),
each with a header of the column names that `heart.norm` and `cars.norm` use.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measure import report, run_norm


def tally(active: Any, defeated: Any, kept: Any) -> dict[str, int]:
    inactive = np.logical_not(active)
    statuses = np.select(
        [inactive, defeated, kept], ["inactive", "defeated", "complied"], "violated"
    )
    return pd.Series(statuses).value_counts().to_dict()


def heart(path: Path) -> dict[str, Any]:
    t = pd.read_csv(path, na_values="?")
    at_risk = (t.trestbps >= 140) | ((t.chol > 240) & (t.age >= 50))
    excused = (t.thalach >= 0.9 * (220 - t.age)) & (t.exang == 0)
    defect = t.thal.isin([6, 7])
    norms = {
        "low_risk": tally(True, excused, ~at_risk),
        "clear_vessels": tally(t.cp == 4, False, t.ca == 0),
        "no_defect": tally(True, t.num == 0, ~defect),
    }
    graded = 2 * t.oldpeak[defect & (t.num != 0)].replace(0, 1e-9).sum()
    return {
        "norms": norms,
        "unknown": {
            "clear_vessels": (t.ca.isna() & (t.cp == 4)).sum(),
            "no_defect": (t.thal.isna() & (t.num != 0)).sum(),
        },
        "cost": norms["low_risk"]["violated"] + norms["clear_vessels"]["violated"] + graded,
    }


def cars(path: Path) -> dict[str, Any]:
    t = pd.read_csv(path, dtype=str)
    dear, safe, pit = t.buying.isin(["vhigh", "high"]), t.safety == "high", t.maint == "vhigh"
    allowed = safe & ~pit
    norms = {
        "thrift": tally(True, allowed, ~dear),
        "safe_first": {
            "inactive": sum(~safe),
            "defeated": sum(safe & pit),
            "granted": sum(allowed),
        },
        "make_up": tally(dear & ~allowed, False, t.maint == "low"),
        "access": tally(t.persons != "2", False, t.doors.isin(["4", "5more"])),
    }
    return {
        "norms": norms,
        "unknown": {},
        "cost": sum(n.get("violated", 0) for n in norms.values()),
    }


def main(folder: Path) -> None:
    for rules, table, count in (("heart.norm", "hdc.csv", heart), ("cars.norm", "car.csv", cars)):
        run = run_norm("audit", Path(__file__).with_name(rules), folder / table, "--json")
        found, expected = json.loads(run.output), count(folder / table)
        assert found["norms"] == expected["norms"], (found, expected)
        assert found["unknown"] == expected["unknown"], (found, expected)
        assert math.isclose(found["cost"], expected["cost"], rel_tol=1e-12), (found, expected)
        violations = sum(counts.get("violated", 0) for counts in found["norms"].values())
        figures = f"{found['rows']} rows, {violations} violations, {sum(found['unknown'].values())}"
        report(table, f"{figures} unknown: every count and the cost match")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
