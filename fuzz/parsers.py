"""Coverage-guided fuzzing of the readers of users' text. Any exception but `NormError` is a fault.

python fuzz/parsers.py norm|framework|answer CORPUS_FOLDER [libFuzzer's options]
"""

import random
import sys
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["norms_dsl", "reasoner"]):
    from norms_dsl import NormError, load_text
    from norms_dsl.loader import text_source
    from norms_dsl.symbols import Symbols
    from norms_dsl.syntax.formatter import format_source
    from norms_dsl.syntax.parser import parse
    from norms_dsl.text_files import tidy_text
    from reasoner import Framework, Judge
    from reasoner.analysis import run_tests
    from reasoner.argumentation.formats import reading
    from reasoner.argumentation.tasks import Task
    from reasoner.argumentation.verification import verify

reading.MAX_ARGUMENTS = 5000  # a header may rightly ask for millions, which is slow but no fault

ROOT = Path(__file__).parent.parent
NAMES = ["f", "f.apx", "f.tgf", "f.i23"]
TASKS = [
    *(Task.parse(name, None) for name in ("SE-PR", "EE-CO", "CE-ST")),
    *(Task.parse(name, "a") for name in ("DC-CO", "DS-PR")),
]
FRAMEWORK = Framework(["a", "b", "1", "c d"], [("a", "b"), ("b", "a"), ("b", "1")])


def norm(mode, text):
    """The formatter, too, must keep the tokens and be at rest after one run."""
    if "include" in text:  # it would read this machine's files
        return
    source, before, after = text_source(text, "fuzzed"), [], []
    Symbols(source)
    parse(source, before)
    formatted = format_source(source)
    try:
        parse(again := text_source(formatted, "formatted"), after)
    except NormError as error:
        raise AssertionError(formatted) from error
    assert [t for t in before if t != "\n"] == [t for t in after if t != "\n"]
    assert format_source(again) == formatted
    program = load_text(text)
    if len(text) < 600 and program.semantics == "grounded":
        run_tests(judge := Judge(program))
        steps(judge, random.Random(mode))


def steps(judge, rng):
    """A monitor takes a few random steps, explains them, and closes its cases."""
    monitor = judge.monitor()
    for step in range(4):
        values = {
            "flag": [True, False],
            "number": [0, 1, -2.5, 100],
            "text": ["a", "b"],
            "time": [datetime(2026, 1, 1 + 9 * step, rng.randrange(24))],
            "duration": [timedelta(hours=step), timedelta(days=40)],
        }
        monitor(
            {
                name: rng.choice([*(one.choices or values[one.kind]), *[None] * one.optional])
                for name, one in judge.program.inputs.items()
            }
        )
        for name in judge.program.norms:
            str(monitor.explain(name))
    monitor.close()


def framework(mode, text):
    Framework.from_parsed(reading.parse(text, NAMES[mode % len(NAMES)]))


def answer(mode, text):
    verify(FRAMEWORK, TASKS[mode % len(TASKS)], text)


SEEDS = {
    norm: [
        part
        for path in (*ROOT.glob("examples/**/*.norm"), *ROOT.glob("envs/*.norm"))
        for part in (path.read_text(), *path.read_text().split("\n\n"))
    ],
    framework: ['arg(a). arg("b c").\natt(a,"b c"). % x', "1 a\n2 b\n#\n1 2", "p af 3\n# c\n1 2\n"],
    answer: [
        *(
            "[[a,1],[b]]",
            "w a 1",
            "YES\nw a",
            "NO",
            "3",
            "{a, b}\n---\n",
            '{"extensions": [["a"]]}',
        ),
        'Answer: 1\nin(a) in("c d")\nSATISFIABLE',
    ],
}


def run(target, content):
    with suppress(UnicodeDecodeError, NormError):
        try:
            target(content[0] if content else 0, tidy_text(content[1:].decode()))
        except NormError as error:
            str(error)


if __name__ == "__main__":
    target, corpus = {one.__name__: one for one in SEEDS}[sys.argv[1]], Path(sys.argv[2])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(bytes([number % 256]) + text.encode())
    atheris.Setup([sys.argv[0], *sys.argv[2:]], lambda content: run(target, content))
    atheris.Fuzz()
