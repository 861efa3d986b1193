"""The command group, and the one place where errors become messages and exit statuses."""

import _thread
import io
import os
import sys
from importlib import import_module
from threading import Timer
from typing import Any

import click

from norms_cli.terminal import BAD_INPUT, INTERRUPTED, NO_ANSWER, complain
from norms_dsl import NormError
from reasoner import LimitError

COMMANDS = (
    *("check", "status", "explain", "audit", "test", "diff", "rank", "compile"),
    *("solve", "verify", "learn", "train", "evaluate", "simulate", "fmt", "lsp"),
)


def _keep_interrupts(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and solvers' bindings have many."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"norms_cli.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Arrow's own allocator is no faster here, and holds on to 20 MB more.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        sys.unraisablehook = _keep_interrupts
        try:
            return super().invoke(ctx)
        except NormError as error:
            complain(error)
            ctx.exit(NO_ANSWER if isinstance(error, LimitError) else BAD_INPUT)
        except KeyboardInterrupt:  # click's own status for this is 1, which means a finding
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="normkit", message="normkit %(version)s")
def main() -> None:
    """Judge situations against the norms in a .norm file, learn arguments from data, train
    agents that keep norms, and solve argumentation frameworks.

    Exit status: 0 all is well; 1 a finding, such as a violation or a failed test; 2 bad input;
    3 no answer within a limit.
    """
