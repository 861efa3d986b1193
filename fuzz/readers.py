"""The fuzz targets that read text: `.norm` files, frameworks, and solvers' answers.

The first byte of an input picks a variant, such as a file format. The rest is the text.
"""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from driving import drive

from norms_dsl import NormError, load_text
from norms_dsl.checks.scope import FUNCTIONS
from norms_dsl.loader import text_source
from norms_dsl.symbols import Symbols
from norms_dsl.syntax.expressions import NAMED_KINDS
from norms_dsl.syntax.formatter import format_source
from norms_dsl.syntax.parser import parse
from norms_dsl.text_files import tidy_text
from norms_dsl.times import CALENDAR_UNITS, UNITS, WEEKDAYS
from reasoner import Framework, Judge
from reasoner.analysis import run_tests
from reasoner.argumentation.formats import reading
from reasoner.argumentation.tasks import Task
from reasoner.argumentation.verification import verify

ROOT = Path(__file__).parent.parent
LONGEST_JUDGED = 1200  # characters; a longer program is only checked, to keep the fuzzer quick

FILE_NAMES = ["f", "f.apx", "f.tgf", "f.i23"]
FRAMEWORK_TEXTS = [
    'arg(a). arg("b c").\natt(a,"b c"). % x',
    "1 a\n2 b\n#\n1 2",
    "p af 3\n# c\n1 2\n",
]

FRAMEWORK = Framework(["a", "b", "1", "c d"], [("a", "b"), ("b", "a"), ("b", "1")])
TASKS = [
    *(Task.parse(name, None) for name in ("SE-PR", "EE-CO", "CE-ST")),
    *(Task.parse(name, "a") for name in ("DC-CO", "DS-PR")),
]
ANSWER_TEXTS = [
    "[[a,1],[b]]",
    "w a 1",
    "YES\nw a",
    "NO",
    "3",
    "{a, b}\n---\n",
    '{"extensions": [["a"]]}',
    'Answer: 1\nin(a) in("c d")\nSATISFIABLE',
]


def norm(content: bytes) -> None:
    """Index, format and check a program. If it is short, also run its tests and a monitor."""
    variant, text = split(content)
    if "include" in text:  # it would read any file that the fuzzer happened to name
        return
    Symbols(text_source(text, "fuzzed"))
    check_formatter(text)
    program = load_text(text)
    if len(text) <= LONGEST_JUDGED and program.semantics == "grounded":
        judge = Judge(program)
        run_tests(judge)
        drive(judge.monitor(), random.Random(variant))


def check_formatter(text: str) -> None:
    """Formatting must keep the tokens, and formatting again must change nothing."""
    source = text_source(text, "fuzzed")
    before, after = [], []
    parse(source, before)
    formatted = text_source(format_source(source), "formatted")
    try:
        parse(formatted, after)
    except NormError as error:
        raise AssertionError(formatted.text) from error
    assert [token for token in before if token != "\n"] == [
        token for token in after if token != "\n"
    ]
    assert format_source(formatted) == formatted.text


def framework(content: bytes) -> None:
    variant, text = split(content)
    Framework.from_parsed(reading.parse(text, FILE_NAMES[variant % len(FILE_NAMES)]))


def answer(content: bytes) -> None:
    variant, text = split(content)
    verify(FRAMEWORK, TASKS[variant % len(TASKS)], text)


def split(content: bytes) -> tuple[int, str]:
    """Split an input into its variant and its text. Bytes that are not UTF-8 are left out."""
    variant = content[0] if content else 0
    return variant, tidy_text(content[1:].decode(errors="ignore"))


def seeds_of(texts: Iterable[str]) -> list[bytes]:
    return [bytes([number % 256]) + text.encode() for number, text in enumerate(texts)]


def norm_texts() -> Iterator[str]:
    """Yield each seed program and example, whole and then a paragraph at a time."""
    for pattern in ("fuzz/seeds/*.norm", "examples/**/*.norm", "envs/*.norm"):
        for path in sorted(ROOT.glob(pattern)):
            text = path.read_text(encoding="utf-8")
            yield text
            yield from text.split("\n\n")


def norm_words() -> list[str]:
    """List the pieces for the fuzzer to insert. Those of the grammar are read from it."""
    grammar = (ROOT / "norms_dsl/syntax/grammar.lark").read_text(encoding="utf-8")
    rules = re.sub(r"(?m)^//.*|^.*: /.*|^%.*", "", grammar)  # without comments and patterns
    keywords = re.findall(r'"([^"]+)"', rules)
    units = [f"2 {unit}s" for unit in (*UNITS, *CALENDAR_UNITS, "step")]
    calls = [f"{function}(" for function in FUNCTIONS]
    phrases = ["counts as", "across cases", "paused while", "rounded up to a working day"]
    literals = ["2026-03-29", "2026-03-29T02:30", "9999-12-31", "0001-01-01", "24:00", "1e999"]
    words = {*keywords, *units, *calls, *phrases, *literals, *NAMED_KINDS, *WEEKDAYS}
    return [f" {word} " for word in sorted(words)]
