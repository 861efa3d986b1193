"""The file that `Monitor.save` writes.

It starts with a line that gives its format. The rest is packed data: the text of the rules, and
the monitor's state under them.

A *plan* is the compiled rules. Its `groups` says how names of cases that differ only in letter case
are treated. Its engine's `doubted` names the terms and norms that may be in doubt whatever the
facts are, as after the rules were edited.
"""

import re
from pathlib import Path

from norms_dsl import NormError, stored
from norms_dsl.diagnostics import reason
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.history.operators.window import Saved
from reasoner.history.plan import Plan
from reasoner.io.files import StrPath, whole_file
from reasoner.io.packing import pack, unpack

FORMAT = 1

_FIRST_LINE = b"normkit monitor, format %d\n"
_ANY_FIRST_LINE = re.compile(rb"normkit monitor, format (\d{1,9})\n")


def with_rules(plan: Plan, state: Saved) -> Saved:
    """Bundle a monitor's saved `state` with all that is needed to compile its rules again."""
    program = plan.engine.program
    return {
        "rules": (stored.stored_sources(program), program.semantics, stored.FORMAT),
        "groups": plan.groups,
        "doubted": sorted(plan.engine.doubted),
        "state": state,
    }


def plan_of(saved: Saved) -> Plan:
    """Compile the rules in a bundle that `with_rules` made."""
    program = stored.load_stored(*saved["rules"])
    return Plan(Engine(program, CACHE_SIZE, frozenset(saved["doubted"])), saved["groups"])


def write(path: StrPath, saved: Saved) -> None:
    """Write a bundle that `with_rules` made, whole or not at all, and wait for the disk."""
    with whole_file(path, is_durable=True) as draft:
        draft.write_bytes(_FIRST_LINE % FORMAT + pack(saved))


def read(path: StrPath) -> Saved:
    """Read the bundle that `write` wrote.

    Raises:
        NormError: If the file cannot be read, is not such a file, or has another format.
        ValueError: If its data is damaged.
    """
    try:
        with Path(path).open("rb") as file:
            first = _ANY_FIRST_LINE.fullmatch(file.readline(100))
            if not first:
                raise NormError(f"`{path}` is not a file that `monitor.save` wrote")
            if int(first[1]) != FORMAT:
                raise later_format(path, int(first[1]))
            return unpack(file.read())
    except OSError as error:
        raise NormError(f"cannot read `{path}`: {reason(error)}") from None


def later_format(path: StrPath, format: int) -> NormError:
    """Return the error for a file that a later release wrote."""
    return NormError(f"`{path}` has format {format}, from a later normkit", "upgrade normkit")
