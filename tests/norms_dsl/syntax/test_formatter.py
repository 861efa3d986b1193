import random
import re
from pathlib import Path

import pytest

from norms_dsl.loader import text_source
from norms_dsl.syntax.formatter import format_source
from norms_dsl.syntax.parser import parse
from reasoner import Judge
from tests.conftest import EXAMPLES, ROOT, norm, seeds
from tests.random_programs import random_facts, random_model, to_text

UNTIDY = """

#top
input  a,b ,   # first
   # own
   c
input u:p|"q # r"|-3
stakeholder s "S"   # head
{

  argument z when ~ a and not(b or - x< - 3 - -y)


  z attacks n }
norm n:forbid(a   # why
 or b) when u in{p,-3}and abs (x)>1 by x-1 weight 2
"""
TIDY = """#top
input a, b,  # first
  # own
  c
input u: p | "q # r" | -3
stakeholder s "S" {  # head
  argument z when ~a and not (b or -x < -3 - -y)

  z attacks n
}
norm n: forbid (
  a  # why
  or b
) when u in {p, -3} and abs(x) > 1 by x - 1 weight 2
"""


def formatted(text):
    return format_source(text_source(text, "t.norm"))


def scrambled(text, rng, comments):
    """The same tokens, with spaces and line breaks wherever the language allows them."""
    parse(text_source(text, "t.norm"), tokens := [])
    parts, depth = [], 0
    for place, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        may_break = depth or token in (",", "{", "\n")
        if token == "\n" or (may_break and rng.random() < 0.2):
            remark = f' # {place} {{ ( "' if comments and rng.random() < 0.5 else ""
            parts += [token.strip(), remark, "\n" if token == "\n" or depth or token == "," else ""]
            parts += ["\n"] * bool(remark and token == "{" and not depth)
        else:
            parts += [token, rng.choice([" ", "  ", "\t"])]
    return "".join(parts)


def test_a_layout_worked_by_hand():
    assert formatted(UNTIDY) == formatted(TIDY) == TIDY


def test_long_lines_break_where_they_may():
    names = [f"reading_{n}" for n in range(30)]
    text = formatted(f"input {','.join(names)}\nnorm n: forbid ({' or '.join(names)})")
    assert max(map(len, text.splitlines())) <= 100
    assert "\n  or reading_29\n)\n" in text


@pytest.mark.parametrize("seed", seeds(10))
def test_one_layout_that_keeps_comments_and_meaning(seed):
    rng, model = random.Random(seed), random_model(seed)
    text = to_text(model, seed)
    assert formatted(scrambled(text, rng, comments=False)) == formatted(text)

    remarked = scrambled(text, rng, comments=True)
    tidy = formatted(remarked)
    assert re.findall("#.*", tidy) == re.findall("#.*", remarked) != []
    assert formatted(tidy) == tidy
    before, after = Judge.from_text(text), Judge.from_text(tidy)
    assert all(before(facts) == after(facts) for facts in (random_facts(model, rng) for _ in "abc"))


def test_the_command(write):
    paths = write("a.norm", UNTIDY.replace("\n", "\r\n")), write("b.norm", TIDY)
    assert norm("fmt", "--check", *paths).exit_code == 1
    assert Path("a.norm").read_text("utf-8") == UNTIDY
    result = norm("fmt", write("broken.norm", "input  (\n"), *paths)
    assert (result.exit_code, result.stdout) == (2, "changed: a.norm\n1 file unchanged\n")
    assert Path("a.norm").read_bytes() == TIDY.replace("\n", "\r\n").encode()
    assert Path("broken.norm").read_text("utf-8") == "input  (\n"
    shipped = *EXAMPLES.glob("**/*.norm"), *ROOT.glob("envs/*.norm")
    assert norm("fmt", "--check", *paths, *shipped).exit_code == 0
