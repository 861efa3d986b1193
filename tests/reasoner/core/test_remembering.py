"""What a judge remembers changes no answer, and lets no bad fact through."""

from collections import defaultdict
from enum import Enum

import numpy as np
import pandas as pd
import pytest

from reasoner import FactError, Judge

RULES = "input on\ninput x: number\nnorm n: forbid on and x > 0 by x"


def seasoned(facts):
    judge = Judge.from_text(RULES)
    assert {judge(dict(facts)).cost for _ in range(5)} == {facts["x"] * facts.get("on", 0)}
    return judge


@pytest.mark.parametrize(
    "facts",
    [{"on": 1, "x": 1}, {"on": True, "x": True}, {"no": True, "x": 1}, (True, 1), {"on": True}],
)
def test_facts_that_only_equal_good_ones_are_still_refused(facts):
    with pytest.raises(FactError):
        seasoned({"on": True, "x": 1})(facts)


def test_like_facts_get_their_own_verdicts():
    judge = seasoned({"on": True, "x": 1})
    for x in (2, 1.5, np.int64(1), np.int64(1).view(np.float64), 1) * 3:
        assert judge({"x": x, "on": True}).cost == x
    assert judge({"on": True, "x": 1}, {"n": "off"}).cost == 0
    assert judge(defaultdict(bool, x=1)).cost == 0


def test_a_full_memory_is_dropped():
    judge = Judge(Judge.from_text(RULES).program, cache_size=5)
    assert [judge({"on": True, "x": x}).cost for x in range(20)] == list(range(20))
    assert not judge._verdicts


def test_an_enum_member_counts_as_its_value():
    area = Enum("Area", {"CITY": "city", "RURAL": "rural"}, type=str)
    gear = Enum("Gear", {"LOW": 1, "HIGH": 2}, type=int)
    judge = Judge.from_text("""
        input area: city | rural
        input gear: 1 | 2
        input place: text
        input speed: number
        norm n: forbid area == city and gear == 2 and place == "city" and speed > 1
    """)
    for _ in range(3):
        for where, cost in ((area.CITY, 1), (area.RURAL, 0)):
            facts = {"area": where, "gear": gear.HIGH, "place": area.CITY, "speed": gear.HIGH}
            assert judge(facts).cost == judge.monitor()(facts).cost == cost
            assert judge.audit(pd.DataFrame([facts]))["cost.n"].item() == cost
