"""The language server's requests."""

import asyncio
from functools import lru_cache
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import TextDocument

from norms_cli.editor.completions import completions, split_line
from norms_cli.editor.hovers import hover_text
from norms_cli.editor.places import location_of, offset_of, range_of, source_of
from norms_cli.editor.problems import examine, to_protocol
from norms_dsl import Diagnostic, NormError, Program
from norms_dsl.source import Source, Span
from norms_dsl.symbols import Symbols
from norms_dsl.syntax.formatter import format_source

_SECONDS_TO_ANALYSE = 5

server = LanguageServer(
    "normkit", version("normkit"), text_document_sync_kind=types.TextDocumentSyncKind.Full
)
_symbols = lru_cache(4)(Symbols)


def _publish(document: TextDocument, diagnostics: list[Diagnostic]) -> None:
    shown = to_protocol(diagnostics, document)
    params = types.PublishDiagnosticsParams(document.uri, shown, document.version)
    server.text_document_publish_diagnostics(params)


def _open_documents() -> dict[str, TextDocument]:
    return {document.uri: document for document in server.workspace.text_documents.values()}


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def changed(params: types.DidChangeTextDocumentParams) -> None:
    """Check a document after an edit. When quick typing queues edits, only the last is checked."""
    await asyncio.sleep(0.01)
    document = _open_documents().get(params.text_document.uri)
    if document and document.version == params.text_document.version:
        _publish(document, examine(document)[1])


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
async def opened(params: types.DidOpenTextDocumentParams) -> None:
    """Analyse a document that has been opened."""
    await _analyse(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
async def saved(params: types.DidSaveTextDocumentParams) -> None:
    """Analyse the saved document, and then every other open one, since those may include it."""
    _symbols.cache_clear()
    for uri in dict.fromkeys([params.text_document.uri, *_open_documents()]):
        await _analyse(uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    """Clear the diagnostics of a document that has been closed."""
    uri = params.text_document.uri
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


async def _analyse(uri: str) -> None:
    """Publish a document's errors and warnings at once, and the solver's when they are ready.

    The solver's warnings are dropped if the text has changed in the meantime.
    """
    if (document := _open_documents().get(uri)) is None:
        return
    text = document.source
    program, diagnostics = examine(document)
    _publish(document, diagnostics)
    found = await asyncio.to_thread(_solvers_findings, program) if program else []
    if found and (document := _open_documents().get(uri)) and document.source == text:
        _publish(document, diagnostics + found)


def _solvers_findings(program: Program) -> list[Diagnostic]:
    from reasoner import Judge
    from reasoner.analysis import review

    return review(Judge(program), _SECONDS_TO_ANALYSE).warnings


def _cursor(
    params: types.DefinitionParams | types.HoverParams | types.CompletionParams,
) -> tuple[TextDocument, Source, int]:
    """Return the document of a request, its source, and the cursor's offset in that."""
    document = server.workspace.get_text_document(params.text_document.uri)
    source = source_of(document)
    return document, source, offset_of(params.position, source, document.position_codec)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> list[types.Location] | None:
    """Return the places where the name at the cursor is declared."""
    document, source, offset = _cursor(params)
    found = _symbols(source).at(offset)
    if found is None:
        return None
    _, _, declarations = found
    return [location_of(declaration.span, document) for declaration in declarations]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    """Describe the name at the cursor."""
    document, source, offset = _cursor(params)
    if (found := _symbols(source).at(offset)) is None:
        return None
    span, key, declarations = found
    text = hover_text(_symbols(source), key, declarations)
    content = types.MarkupContent(types.MarkupKind.PlainText, text)
    return types.Hover(content, range_of(span, document.position_codec))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["("]))
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    """Return what may be typed at the cursor."""
    document, source, offset = _cursor(params)
    parts = split_line(source.text[source.text.rfind("\n", 0, offset) + 1 : offset])
    if parts is None:
        return []
    before, unfinished = parts
    typed = range_of(Span(source, offset - len(unfinished), offset), document.position_codec)
    return completions(_symbols(source), before, typed)


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    """Return an edit that formats the whole document, or None if it does not parse."""
    document = server.workspace.get_text_document(params.text_document.uri)
    try:
        source = source_of(document)
        text = format_source(source)
    except NormError:  # it is shown already
        return None
    whole = types.Range(types.Position(0, 0), types.Position(len(source.lines), 0))
    newline = "\r\n" if "\r\n" in document.source else "\n"
    return [] if text == source.text else [types.TextEdit(whole, text.replace("\n", newline))]
