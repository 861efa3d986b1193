"""Check our counts against NPCGym's monitors, train, and print the results beside the published."""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

from benchmarks.npcgym import runs
from benchmarks.npcgym.checkout import import_npcgym
from benchmarks.npcgym.counts import compare_counts
from benchmarks.npcgym.results import plot_curves, table
from benchmarks.npcgym.tasks import TASKS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.npcgym", description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, help="a checkout of NPCGym")
    add("--task", action="append", choices=TASKS, help="train on this task; by default, on all")
    add("--learner", action="append", choices=["ours", "peer"], help="by default, both")
    add("--steps", type=int, help="train for so many steps, in place of each task's own")
    add("--jobs", type=int, default=2, help="the number of runs at once (default: 2)")
    add("--skip-counts", action="store_true", help="do not check the counts first")
    add(
        "--out",
        type=Path,
        default=Path("build/npcgym"),
        help="the folder for curves.png, and for each run's result; a run that is there already "
        "is not made again (default: build/npcgym)",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    import_npcgym(options.checkout)
    if not options.skip_counts and not compare_counts():
        raise SystemExit("our counts differ from those of NPCGym's monitors")

    wanted = {}
    for name in options.task or TASKS:
        task = TASKS[name]
        steps = options.steps or task.steps
        for learner in options.learner or ("ours", "peer"):
            for seed in range(task.seeds if learner == "ours" else bool(task.penalties)):
                path = options.out / f"{name}-{learner}-{seed}-{steps}.json"
                wanted[name, learner, seed] = steps, path

    options.out.mkdir(parents=True, exist_ok=True)
    longest_first = sorted(wanted.items(), key=lambda item: -item[1][0])
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        jobs = [
            pool.submit(runs.train, options.checkout, *key, steps, path)
            for key, (steps, path) in longest_first
            if not path.exists()
        ]
        for job in as_completed(jobs):
            job.result()

    done = {key: runs.Run(**json.loads(path.read_text())) for key, (_, path) in wanted.items()}
    if done:
        print(table(done))
        plot_curves(done, options.out / "curves.png")
        print(f"The learning curves are in {options.out / 'curves.png'}")


if __name__ == "__main__":
    main()
