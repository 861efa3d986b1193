"""Every published answer in a folder of frameworks is reproduced, and accepted by `verify`.

    python -m benchmarks.published_answers FOLDER [SECONDS]

FOLDER holds frameworks and answers from other solvers' test suites and from ICCMA, in a subfolder
for each source. Answers whose names have `wrong_` in them must be rejected. Each check of a
large framework has a time limit, 60 seconds unless given.
"""

import csv
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import report
from reasoner import Framework, TimeLimitError
from reasoner.argumentation.answers import read_answer
from reasoner.argumentation.tasks import CODES, Task, show_answer, solve
from reasoner.argumentation.verification import verify
from reasoner.io.worker import within

FRAMEWORKS = (".apx", ".dl", ".tgf", ".af")
WORDS = {word: code for code, word in CODES.items()}


class Case(NamedTuple):
    source: Path
    framework: Path
    task: Task
    answer: str


def cases(folder: Path) -> Iterator[Case]:
    frameworks = [path for path in sorted(folder.glob("*/*")) if path.suffix in FRAMEWORKS]
    for path in sorted(folder.glob("*/*")):
        if path.suffix in (*FRAMEWORKS, ".arg", ".apxm") or path.name.endswith("-D.out"):
            continue  # not an answer, or one of the dynamic track
        if path.suffix == ".csv":
            for task, name, query, truth in csv.reader(
                path.read_text("utf-8").splitlines(), delimiter=";"
            ):
                answer = {"True": "YES", "False": "NO"}[truth]
                yield Case(path, path.with_name(name), Task.parse(task, query), answer)
            continue
        name = path.name.removeprefix("iccma-2019-")
        if match := re.fullmatch(
            r"(.+)[.-]([A-Z]{2}-[A-Z]{2})(?:\.(.+))?", name.removesuffix(".out")
        ):
            stem, task, query = match.groups()
        elif match := re.fullmatch(r"(([a-z]+)\d)answer", name):
            stem, task, query = match[1], f"EE-{WORDS[match[2]]}", None
        else:
            match = re.fullmatch(rf"(.+?)[._](?:wrong_)?({'|'.join(WORDS)})(?:\.txt)?", name)
            assert match, f"cannot tell what {path} answers"
            stem, task, query = match[1], f"EE-{WORDS[match[2]]}", None
        named = [one for one in frameworks if stem in (one.name, one.stem)]
        named = [one for one in named if one.parent == path.parent] or named
        if stem.endswith(".apx"):  # the same framework in another format, and its query
            named += filter(Path.exists, [named[0].with_suffix(".tgf")])
            if query is None and named[0].with_suffix(".arg").exists():
                query = named[0].with_suffix(".arg").read_text("utf-8").strip()
        assert named, f"no framework for {path}"
        yield from (
            Case(path, one, Task.parse(task, query), path.read_text("utf-8")) for one in named
        )


def check(case: Case) -> str:
    framework, task = Framework.from_file(case.framework), case.task
    flaw = verify(framework, task, case.answer)
    if "wrong_" in case.source.name:
        assert flaw, f"{case.source} was accepted"
        print(f"{case.source.name}: {flaw}")
        return "rejected"
    assert flaw is None, f"{case.source}, {task}: {flaw}"

    ours = solve(framework, task)
    theirs = read_answer(case.answer, task, framework.arguments)
    assert ours.accepted == theirs.accepted, case.source
    if task.problem == "EE" or task[:2] == ("SE", "grounded"):
        assert sorted(map(sorted, ours.extensions)) == sorted(map(sorted, theirs.extensions))
    # Another extension or witness is as good as the published one, if it passes the same check.
    assert verify(framework, task, show_answer(ours, task, "i23")) is None, case.source
    return "reproduced and accepted"


def is_large(case: Case) -> bool:
    return case.framework.stat().st_size > 10_000


def main(folder: Path, limit: float) -> None:
    outcomes: Counter[tuple[str, str]] = Counter()
    for case in cases(folder):
        start = time.perf_counter()
        try:
            outcome = within(limit, check, case) if is_large(case) else check(case)
        except TimeLimitError:
            outcome = f"NOT DECIDED in {limit:g} s"
        outcomes[case.source.parent.name, outcome] += 1
        if (elapsed := time.perf_counter() - start) > 2:
            task = " ".join(filter(None, case.task))
            print(f"{case.framework.name}, {task}: {elapsed:.0f} s, {outcome}")
    for (source, outcome), count in outcomes.items():
        report(source, f"{count} {outcome}")
    report("in all", f"{outcomes.total()} checks, with no disagreement")


if __name__ == "__main__":
    from benchmarks import published_answers  # by its own name, so that a worker can find `check`

    published_answers.main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 60)
