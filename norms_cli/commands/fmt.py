"""`norm fmt`: formatting `.norm` files in the standard layout."""

from pathlib import Path

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import BAD_INPUT, FINDING, FINE, complain, say, say_json
from norms_dsl import NormError
from norms_dsl.diagnostics import count
from norms_dsl.loader import MAX_BYTES, read_source
from norms_dsl.source import Source
from norms_dsl.syntax.formatter import format_source
from norms_dsl.text_files import read_stream
from reasoner.io.files import standard_input, write_text


@click.command("fmt")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@option("--check", "Change nothing, and exit 1 if a file would change.")
@common.json
def command(files: tuple[str, ...], check: bool, as_json: bool) -> None:
    """Lay .norm files out in one way, in place. Comments and meaning stay.

    With - alone, it reads standard input and writes standard output.
    """
    if files == ("-",):
        source = Source("<stdin>", read_stream(standard_input(), "standard input", MAX_BYTES))
        text = format_source(source)
        if not check:
            click.echo(text.encode(), nl=False)
        raise SystemExit(FINDING if check and text != source.text else FINE)

    paths = dict.fromkeys(files)
    changed, failed = [], []
    for path in paths:
        try:
            source = read_source(path)
            text = format_source(source)
            if text != source.text:
                if not check:
                    _rewrite(path, text)
                changed.append(path)
        except NormError as error:
            complain(error)
            failed.append(path)
    if as_json:
        say_json({"changed": changed, "failed": failed})
    elif changed or not failed:
        for path in changed:
            say(f"{'would change' if check else 'changed'}: {path}")
        if unchanged := len(paths) - len(changed) - len(failed):
            say(f"{count(unchanged, 'file')} unchanged")
    if failed:
        raise SystemExit(BAD_INPUT)
    raise SystemExit(FINDING if check and changed else FINE)


def _rewrite(path: str, text: str) -> None:
    """Write new text to a file, and keep the kind of line ends that it had."""
    newline = "\r\n" if b"\r" in Path(path).read_bytes() else "\n"
    write_text(path, text, newline)
