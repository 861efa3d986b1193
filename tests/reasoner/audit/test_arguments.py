"""A call that is given the wrong kind of thing says so, in a `NormError`."""

import pandas as pd
import pytest

from reasoner import Judge, NormError, Table, TableError

JUDGE = Judge.from_text("input smoking \n norm no_smoking: forbid smoking")
FRAME = pd.DataFrame({"smoking": [True, False]})


@pytest.mark.parametrize("call", [JUDGE.audit, JUDGE.summarise])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"progress": True}, "`progress` must be a function, not `bool`"),
        ({"keep": 5}, "`keep` must be a string or a list of strings, not `int`"),
        ({"keep": ["smoking", 0]}, "`keep` must be a string or a list of strings, not `int`"),
    ],
)
def test_the_settings_of_an_audit(call, settings, message):
    with pytest.raises(NormError, match=message):
        call(FRAME, **settings)


@pytest.mark.parametrize("setting", ["output", "report", "duties", "scratch"])
def test_a_flag_in_place_of_a_path(setting):
    with pytest.raises(NormError, match="path, not `bool`"):
        JUDGE.summarise(FRAME, **{setting: True})


@pytest.mark.parametrize("settings", [{"encoding": None}, {"time_format": 5}, {"time_format": [5]}])
def test_the_settings_of_a_table(settings):
    with pytest.raises(TableError, match="is not a"):
        Table("log.csv", **settings)


def test_the_outcomes_of_a_misspelt_norm():
    with pytest.raises(KeyError, match="no norm is named `no_smokin`") as caught:
        JUDGE.summarise(FRAME).outcomes("no_smokin")
    assert "no_smoking" in caught.value.help
