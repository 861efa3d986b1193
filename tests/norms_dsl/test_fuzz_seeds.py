"""The fuzzer's seed programs must keep up with the language."""

import re

from norms_dsl import load_file
from norms_dsl.syntax.expressions import HISTORY_TERMS, NAMED_KINDS
from tests.conftest import ROOT

SEEDS = sorted(ROOT.glob("fuzz/seeds/*.norm"))


def test_each_seed_is_a_program():
    assert all(load_file(path).norms for path in SEEDS)


def test_the_seeds_use_every_keyword_kind_and_term():
    grammar = (ROOT / "norms_dsl/syntax/grammar.lark").read_text("utf-8")
    keywords = set(re.findall(r'"([a-z]+)"', grammar)) - {"include"}  # which the fuzzer skips
    used = {word for path in SEEDS for word in re.findall(r"\w+", path.read_text("utf-8"))}
    assert not {*keywords, *NAMED_KINDS, *HISTORY_TERMS} - used
