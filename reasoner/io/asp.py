"""The one place that starts clingo, and reads the `.lp` files that it is given."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from clingo import Control


@cache
def read_encodings(folder: Path, *names: str) -> str:
    """The text of the `.lp` files in `folder` that have these names, one after another."""
    return "\n".join((folder / f"{name}.lp").read_text(encoding="utf-8") for name in names)


def ground(*texts: str, options: Sequence[str] = ()) -> Control:
    """A solver with these parts of one ASP program grounded, to be solved any number of times.

    `options` are those of clingo's command line.
    """
    # clingo's remarks are about our encodings, so they would mean nothing to a user.
    control = Control(options, logger=lambda code, message: None)
    control.enable_cleanup = False  # it would renumber the literals that callers hold
    for text in texts:
        control.add(text)
    control.ground([("base", [])])
    return control
