"""The command group, and the one place where errors become messages and exit statuses."""

import atexit
import errno
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from norms_cli.stopping import Terminated, handling_signals
from norms_cli.terminal import BAD_INPUT, CLOSED_PIPE, INTERRUPTED, NO_ANSWER, complain
from norms_dsl import NormError
from norms_dsl.diagnostics import reason
from reasoner import LimitError

COMMANDS = (
    *("check", "status", "explain", "play", "advise", "audit", "monitor", "test", "diff", "rank"),
    *("compile", "solve", "verify", "learn", "train", "evaluate", "simulate", "reproduce"),
    *("fmt", "lsp"),
)


class _Commands(click.Group):
    """A click group that imports each subcommand's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"norms_cli.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        """Run the subcommand, and turn errors and signals into messages and exit statuses."""
        _prepare_process()
        try:
            with handling_signals():
                return super().invoke(ctx)
        except NormError as error:
            complain(error)
            ctx.exit(NO_ANSWER if isinstance(error, LimitError) else BAD_INPUT)
        except MemoryError:
            complain(NormError("there is not enough memory"))
            ctx.exit(NO_ANSWER)
        except Terminated:  # all is cleaned up, so the signal can now have its usual effect
            atexit.register(signal.raise_signal, signal.SIGTERM)
            ctx.exit(128 + signal.SIGTERM)
        except KeyboardInterrupt:  # click's own status for this is 1, which means a finding
            ctx.exit(INTERRUPTED)
        except OSError as error:  # files have their own messages, so this is most often the output
            with suppress(OSError, ValueError):  # or Python would try to write it again at exit
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno == errno.EPIPE or (error.errno, os.name) == (errno.EINVAL, "nt"):
                ctx.exit(CLOSED_PIPE)
            with suppress(OSError):
                target = error.filename or "standard output"
                complain(NormError(f"cannot use `{target}`: {reason(error)}"))
            ctx.exit(BAD_INPUT)


def _prepare_process() -> None:
    """Set the output's encoding, and the defaults that Arrow and NumPy read as they load."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would give a file its code page
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Arrow's own allocator is no faster here, and holds on to 20 MB more.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # NumPy's idle threads would each spin for 0.1 s as it loads. This is 2**18 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="normkit", message="normkit %(version)s")
def main() -> None:
    """Judge situations against the norms in a .norm file.

    Also learn arguments from data, train agents that keep norms, and solve argumentation
    frameworks.

    Exit status: 0 all is well; 1 a finding, such as a violation or a failed test; 2 bad input;
    3 in doubt, or no answer within a limit.
    """
