"""Claims, diffs and warnings over 100 norms and 200 inputs; and an editor's diagnostics.

python -m benchmarks.proofs
"""

import asyncio
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.measure import report, run_norm
from tests.editor_client import editing


def program(norms, seed=0, reworded=False):
    """Each norm has an exception and an exception to that. Most comparisons are of two inputs."""
    rng = random.Random(seed)

    def comparison():
        (a, b), bound = rng.sample(range(100), 2), rng.randint(-20, 20)
        if rng.random() < 0.3:
            return f"{bound} < x{a}" if reworded else f"x{a} > {bound}"
        return f"not x{a} < x{b} + {bound}" if reworded else f"x{a} - x{b} >= {bound}"

    def condition(connective):
        parts = [f"f{rng.randrange(100)}", comparison()]
        return f" {connective} ".join(parts[::-1] if reworded else parts)

    lines = [f"input f{n}\ninput x{n}: number" for n in range(100)]
    for n in range(norms):
        lines += [
            f"norm n{n}: forbid {condition('and')}",
            f"argument e{n} when {condition('or')}",
            f"argument c{n} when {condition('and')}",
            f"e{n} attacks n{n}, n{rng.randrange(norms)}",
            f"c{n} attacks e{n}",
        ]
    return "\n".join(lines) + "\n"


def proofs(folder):
    def run(title, command, *texts):
        paths = [folder / f"{n}.norm" for n in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        done = run_norm(command, *paths, "--json")
        target = "" if command == "check" else "5 s"
        report(title, f"{done.seconds:.1f} s", target, done.seconds < 5)
        return json.loads(done.output)

    base = program(100)
    excused = " and ".join(f"(accepted(e{n}) implies not violated(n{n}))" for n in range(100))
    assert run("A true claim about every norm", "test", f'{base}claim "c": {excused}')["passed"]
    lawful = " or ".join(f"violated(n{n})" for n in range(100))
    assert run("A false claim about every norm", "test", f'{base}claim "c": not ({lawful})')[
        "failed"
    ]
    edited = base.replace("c7 attacks e7\n", "")
    assert run("A diff of one edit", "diff", base, edited)["differences"]
    assert run("A diff with every condition reworded", "diff", base, program(100, reworded=True))[
        "same"
    ]
    assert (
        len(run("A diff in which every norm differs", "diff", base, program(100, 1))["differences"])
        > 90
    )
    (checked,) = run("norm check", "check", base)["files"].values()
    assert not checked["not_analysed"]


async def diagnostics(folder):
    """From sending a change to getting its diagnostics, over the pipes."""
    text, times = program(160), []
    async with editing(folder / "typed.norm") as editor:
        await editor.open("")
        for n in range(20):
            start = time.perf_counter()
            found = await editor.type(
                text.replace(f"c{n} attacks", f"cc{n} attacks") if n % 2 else text
            )
            times.append(1000 * (time.perf_counter() - start))
            assert len(found) == n % 2
    line = f"median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms"
    report(f"Diagnostics for {text.count(chr(10)):,} lines", line, "200 ms", max(times) < 200)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        proofs(Path(scratch))
        asyncio.run(diagnostics(Path(scratch)))
