"""Putting a monitor to work on random steps, for any program."""

import random
from contextlib import suppress
from datetime import datetime, timedelta

from norms_dsl import NormError
from reasoner import Monitor

STEPS = 6
START, BETWEEN_STEPS = datetime(2026, 3, 20), timedelta(days=2)  # the clocks change on 29 March


def random_facts(monitor: Monitor, rng: random.Random, step: int) -> dict[str, object]:
    """Pick a value for each input. Times and durations grow with the number of the step."""
    elapsed = step * BETWEEN_STEPS + timedelta(hours=rng.randrange(24))
    values_by_kind = {
        "flag": [True, False],
        "number": [0, 1, -2.5, 100],
        "text": ["a", "b"],
        "id": ["A-1", "A-2"],
        "time": [START + elapsed],
        "date": [(START + elapsed).date()],
        "duration": [elapsed],
    }
    facts = {}
    for name, input in monitor.program.inputs.items():
        values = list(input.choices or values_by_kind[input.kind])
        if input.optional:
            values.append(None)
        facts[name] = rng.choice(values)
    return facts


def take_steps(monitor: Monitor, rng: random.Random, first: int = 0) -> None:
    """Take a few steps, numbered from `first`. Some may be refused, as by an `assume` line."""
    for step in range(first, first + STEPS):
        with suppress(NormError):
            monitor(random_facts(monitor, rng, step))


def drive(monitor: Monitor, rng: random.Random, first: int = 0) -> None:
    """Take a few steps, explain the last, let time pass, and close every case."""
    take_steps(monitor, rng, first)
    for name in monitor.program.norms:
        str(monitor.explain(name))
    str(monitor.duties)
    if monitor.program.timeline.clock_kind in ("time", "date"):
        monitor.advance((START + (first + STEPS + 10) * BETWEEN_STEPS).date())
    monitor.close()
