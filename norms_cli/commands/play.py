"""`norm play`: a page on which you change the facts and watch the verdict change."""

import webbrowser
from threading import Thread

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import note, progress_bar, say
from norms_dsl import NormError, ProgramError
from reasoner.errors import import_extra
from reasoner.history.settings import LogSettings


@click.command("play")
@click.argument("file")
@click.argument("table", nargs=-1)
@option(
    "--port N", "Listen on this port; by default, on any that is free.", click.IntRange(0, 65535)
)
@option("--no-browser", "Only print the page's address.")
@common.reading
@common.log
@common.semantics
def command(
    file: str,
    table: tuple[str, ...],
    port: int | None,
    no_browser: bool,
    reading: common.Reading,
    log: LogSettings,
    semantics: str | None,
) -> None:
    """Change the facts in a browser, and watch the verdict change.

    With a TABLE, step through its cases. The page follows the files as you save them, and only this
    machine can reach it. Ctrl-C stops it.
    """
    for module in ("starlette", "uvicorn", "pygraphviz"):
        import_extra(module, "play", "the explorer")
    from norms_cli.explorer.files import Files
    from norms_cli.explorer.server import serve

    source = reading.table(table) if table else None
    if not source and log != LogSettings():
        raise NormError("the options for an event log go only with a table")
    if source and source.is_piped:
        raise NormError("the explorer reads its table again at each save", "give it a file")
    with progress_bar("reading"):
        files = Files(file, semantics, source, log)
    # An error in the rules is shown on the page, where it clears when the file is mended.
    if isinstance(files.contents, NormError) and not isinstance(files.contents, ProgramError):
        raise files.contents

    def announce(address: str) -> None:
        say(address)
        note("Press Ctrl-C to stop.")
        if not no_browser:  # a browser that runs in the terminal would not return
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(files, port or 0, announce)
