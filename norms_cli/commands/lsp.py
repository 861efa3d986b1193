"""`norm lsp`: the language server."""

import gc

import click

from reasoner.errors import import_extra


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, help="Some clients insist on passing this.")
def command(stdio: bool) -> None:
    """Serve an editor, over standard input and output."""
    import_extra("pygls", "lsp", "the language server")
    from norms_cli.editor.server import server

    # A parse makes many small objects and no garbage cycles to speak of, so collect seldom.
    gc.freeze()
    gc.set_threshold(50_000)
    server.start_io()
