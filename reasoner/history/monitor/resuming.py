"""Makes a monitor that goes on from a saved one, under the same rules or edited ones.

A monitor's `network` is its state, and its *plan* is its compiled rules. The `late_terms` of an
upgrade are the expressions that look back and start afresh under the new rules. They have not seen
the earlier steps, and are in doubt while they reach back to them.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from norms_dsl import NormError, Program, ProgramError
from norms_dsl.diagnostics import reason
from reasoner.history.monitor import snapshot_file
from reasoner.history.monitor.monitor import Monitor
from reasoner.history.monitor.upgrade import is_same, upgraded
from reasoner.history.monitor.wiring import Wiring
from reasoner.history.operators.window import Saved
from reasoner.history.settings import Groups
from reasoner.io.files import StrPath, require_path


def resume_file(path: StrPath, program: Program, groups: Groups, drop: Collection[str]) -> Monitor:
    """Load the monitor saved at `path`, to go on under `program`. See `under_rules`."""
    require_path("resume", path)
    with blaming_damage_on(path):
        old = restored(snapshot_file.read(path))
        return under_rules(old, program, groups, drop)


def restored(saved: Saved) -> Monitor:
    """Rebuild the monitor that `snapshot_file.with_rules` saved, under the rules that it had."""
    monitor = Monitor(Wiring(snapshot_file.plan_of(saved)))
    monitor.__setstate__(saved["state"])
    return monitor


def under_rules(
    old: Monitor, program: Program, groups: Groups, drop: Collection[str], is_lossy: bool = False
) -> Monitor:
    """Return a monitor that goes on from `old` under `program`; `old` itself if nothing changed.

    Args:
        old: The monitor as it was saved.
        program: The rules from now on.
        groups: How texts that differ only in letter case are treated when they name cases. The
            default mode, `"strict"`, keeps whichever mode `old` had.
        drop: The norms whose open duties are to be given up, if the rules have changed. So it does
            no harm if it is left in a command that is run at each restart.
        is_lossy: Whether the monitor may lose steps, as a stream can, which puts duties in doubt.
    """
    plan = old.network.plan
    if groups == "strict":
        groups = plan.groups
    if is_same(plan, program) and groups == plan.groups:
        return old
    wiring, state, upgrade = upgraded(old.network, program, groups, drop, is_lossy)
    monitor = Monitor(wiring)
    monitor.__setstate__(state)
    monitor.network.note_unseen_steps(upgrade.late_terms)
    monitor.upgrade = upgrade
    return monitor


@contextmanager
def blaming_damage_on(path: StrPath) -> Iterator[None]:
    """Turn an error in the block into a `NormError` which says that this file is damaged.

    A `NormError` passes through as it is, unless it is about the text of the stored rules.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, NormError) and not isinstance(error, ProgramError):
            raise
        message = f"`{path}` is damaged: {reason(error)}"
        raise NormError(message, "put back a copy, or start anew from the log") from error
