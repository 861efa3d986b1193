"""Writes a stream's snapshot, and goes on from its state after a restart.

The state has a *snapshot* of the stream, a *journal* of the lines since, and an *outbox* of
findings that may not have been delivered. An *intake* is a monitor with the lines that it holds
back.

The monitor's `network` is its state, and its `plan` is its compiled rules, whose `groups` say how
names of cases that differ only in letter case are treated. `is_lossy` says that a stream may lose
steps, which puts duties in doubt.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reasoner.history.monitor import snapshot, snapshot_file
from reasoner.history.monitor.resuming import blaming_damage_on, restored, under_rules
from reasoner.history.operators.window import Saved
from reasoner.history.stream.findings import Finding
from reasoner.history.stream.intake import Intake, Options
from reasoner.history.stream.store import Store
from reasoner.io.files import StrPath


class Recovered(NamedTuple):
    """Where an earlier run left off.

    Attributes:
        intake: Its monitor and the lines that it held back, now under the new rules and options.
        unfinished: The start of a line, if its input ended in the middle of one.
        undelivered: Its findings that may not have arrived.
        needs_snapshot: Whether the state's snapshot is out of date.
    """

    intake: Intake
    unfinished: str
    undelivered: list[Finding]
    needs_snapshot: bool


def write_snapshot(store: Store, intake: Intake, unfinished: str) -> None:
    """Replace the state's snapshot and its journal with all that the stream knows now."""
    network = intake.monitor.network
    monitor = snapshot_file.with_rules(network.plan, snapshot.save(network, None))
    stream = {"options": intake.options, "unfinished": unfinished, "intake": intake.save()}
    store.set_snapshot(monitor | stream)


def recover(store: Store, path: StrPath, fresh: Intake, drop: Sequence[str]) -> Recovered:
    """Rebuild a stream from its state, and move it to the new rules and options.

    The snapshot is loaded and the journal is replayed, both under the rules and options that they
    had.

    Args:
        store: The state, which may be new.
        path: Its file, for messages.
        fresh: An intake that has had no line, with the new rules and options.
        drop: The norms whose open duties may be given up.
    """
    with blaming_damage_on(path):
        if (saved := store.snapshot()) is None:
            return Recovered(fresh, "", [], needs_snapshot=True)
        old = Intake(restored(saved), Options(*saved["options"]))
        old.load(saved["intake"])
        unfinished = saved["unfinished"]
        has_journal = False
        for first, now, lines in store.entries("journal"):
            old.monitor.network.machine_clock = now.__float__  # which returns the recorded time
            old.take(lines, first)
            old.findings.clear()
            has_journal = True
        undelivered = [_with_lists(found) for batch in store.entries("outbox") for found in batch]
    groups = fresh.monitor.network.plan.groups
    monitor = under_rules(old.monitor, fresh.monitor.program, groups, drop, is_lossy=True)
    intake = Intake(monitor, fresh.options)
    intake.ids = fresh.ids
    intake.load(old.save())
    has_changed = monitor is not old.monitor or fresh.options != old.options
    return Recovered(intake, unfinished, undelivered, has_journal or has_changed)


def _with_lists(finding: Saved) -> Finding:
    """Turn the tuples of an unpacked finding back into the lists that they were."""
    return {key: list(value) if type(value) is tuple else value for key, value in finding.items()}
