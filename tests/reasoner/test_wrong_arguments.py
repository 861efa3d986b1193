"""A public call that is given the wrong kind of thing raises a `NormError` that names it."""

import zlib
from pathlib import Path

import msgpack
import pandas as pd
import pytest

from norms_dsl import format_text, load_file, load_text
from reasoner import Judge, NormError, time_limit
from reasoner.io.packing import unpack

JUDGE = Judge.from_text("input a, b \n norm n: oblige a when b")
TIMED = Judge.from_text("input a, b \n norm n: oblige a within 2 steps when b")
TABLE = pd.DataFrame({"a": [True], "b": [False]})


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("path", lambda: load_file(None)),
        ("path", lambda: Judge.from_file(0)),  # `open` would read standard input, and close it
        ("name", lambda: load_text("", name=3)),
        ("text", lambda: format_text(None)),
        ("text", lambda: Judge.from_text(Path("rules.norm"))),
        ("program", lambda: Judge("rules.norm")),
        ("cache_size", lambda: Judge(JUDGE.program, "many")),
        ("choose", lambda: JUDGE.advise({}, 3)),
        ("overrides", lambda: JUDGE.advise({}, ["a"], overrides="on")),
        ("name", lambda: JUDGE.explain({"a": True}, "n")),
        ("path", lambda: JUDGE.explain("n", {}).draw(3)),
        ("exact_groups", lambda: TIMED.monitor("saved")),
        ("resume", lambda: TIMED.monitor(resume=TIMED.monitor())),
        ("path", lambda: TIMED.monitor().save(3)),
        ("state", lambda: TIMED.stream(TIMED)),
        ("time_format", lambda: TIMED.stream(time_format=3)),
        ("row", lambda: TIMED.replay(TABLE, "1")),
        ("changes", lambda: TIMED.replay(TABLE, 1, 3)),
        ("keep", lambda: JUDGE.audit(TABLE, keep=[3])),
        ("progress", lambda: JUDGE.audit(TABLE, progress=True)),
        ("report", lambda: JUDGE.summarise(TABLE, report=True)),
        ("jobs", lambda: JUDGE.summarise(TABLE, jobs="2")),
        ("time_limit", lambda: time_limit("3").__enter__()),
    ],
)
def test_the_error_names_the_argument(argument, call):
    with pytest.raises(NormError, match=f"^`{argument}` must be "):
        call()


def test_a_path_with_a_null_character():
    with pytest.raises(NormError, match="null character"):
        Judge.from_file("a\0b")


@pytest.mark.parametrize("data", [msgpack.packb(msgpack.ExtType(1, b"1/0")), b"\x81\x80\x00"])
def test_bad_data_under_a_right_checksum_is_damage(data):
    with pytest.raises(ValueError, match=r"Fraction|unhashable"):
        unpack(zlib.crc32(data).to_bytes(4) + data)
