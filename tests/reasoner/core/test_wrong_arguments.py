"""An argument of the wrong kind gets a `NormError`, and not a raw Python error."""

import numpy as np
import pytest

from reasoner import FactError, Judge, NormError
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.core.priorities.order import Priorities

JUDGE = Judge.from_text("input smoking\nnorm no_smoking: forbid smoking")


@pytest.mark.parametrize("name", [["no_smoking"], {"no_smoking"}, slice(1), 0, None])
def test_a_verdict_takes_only_the_name_of_a_norm(name):
    with pytest.raises(NormError, match="no norm is named") as caught:
        JUDGE({"smoking"})[name]
    assert isinstance(caught.value, KeyError)
    assert "as a string" in caught.value.help


@pytest.mark.parametrize("setting", [np.array(["on", "off"]), ["on"], True])
def test_an_override_must_be_a_word(setting):
    with pytest.raises(FactError, match="is not an override of `no_smoking`"):
        JUDGE({"smoking"}, {"no_smoking": setting})


def test_priorities_take_only_the_names_of_rules():
    priorities = Priorities.of(["a", "b"], above=[("a", "b")], equal=[])
    with pytest.raises(NormError, match="no rule is named"):
        priorities.outranks(["a"], "b")


@pytest.mark.parametrize("formats", [5, [5], b"%H:%M", ["%H:%M", None]])
def test_a_time_format_must_be_a_string(formats):
    with pytest.raises(NormError, match="a time format must be a string"):
        TimeFormats(formats)
