"""Coverage-guided fuzzing of the readers of users' files. Any exception but `NormError` is a fault.

python fuzz/run.py norm|framework|answer|snapshot CORPUS_FOLDER [libFuzzer's options]

Given a file in place of the folder, it runs that one input, such as a crash that it saved.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["norms_dsl", "reasoner"]):
    import readers
    import snapshots

    # The judge imports these only on first use, which would leave them without instrumentation.
    import reasoner.explain.explanation
    import reasoner.history.monitor.resuming  # noqa: F401
    from norms_dsl import NormError
    from reasoner.argumentation.formats import reading

# Each target, with the function that makes its first inputs.
TARGETS = {
    "norm": (readers.norm, lambda: readers.seeds_of(readers.norm_texts())),
    "framework": (readers.framework, lambda: readers.seeds_of(readers.FRAMEWORK_TEXTS)),
    "answer": (readers.answer, lambda: readers.seeds_of(readers.ANSWER_TEXTS)),
    "snapshot": (snapshots.snapshot, snapshots.seeds),
}


def run(target: Callable[[bytes], None], content: bytes) -> None:
    try:
        target(content)
    except NormError as error:
        str(error)  # showing it must not fail either


def main(program: str, name: str, corpus: str, *options: str) -> None:
    target, make_seeds = TARGETS[name]
    folder = Path(corpus)
    if not folder.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make_seeds()):
            (folder / f"seed-{number}").write_bytes(seed)
        if name == "norm":
            dictionary = folder.with_name(f"{folder.name}.dict")
            dictionary.write_text("".join(f'"{word}"\n' for word in readers.norm_words()))
            options = (f"-dict={dictionary}", *options)
    reading.MAX_ARGUMENTS = 5000  # a header may rightly ask for millions, which is only slow
    warnings.simplefilter("ignore")
    atheris.Setup([program, corpus, *options], partial(run, target))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv)
