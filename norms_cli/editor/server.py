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
    """Quick typing queues changes up, and only the last of those is examined."""
    await asyncio.sleep(0.01)
    document = _open_documents().get(params.text_document.uri)
    if document and document.version == params.text_document.version:
        _publish(document, examine(document)[1])


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
async def opened(params: types.DidOpenTextDocumentParams) -> None:
    await _analyse(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
async def saved(params: types.DidSaveTextDocumentParams) -> None:
    """Other open files may include this one."""
    _symbols.cache_clear()
    for uri in dict.fromkeys([params.text_document.uri, *_open_documents()]):
        await _analyse(uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


async def _analyse(uri: str) -> None:
    """The checks' findings at once, and the solver's when they come, unless the text moved on."""
    if (document := _open_documents().get(uri)) is None:
        return
    text, (program, diagnostics) = document.source, examine(document)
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
    document = server.workspace.get_text_document(params.text_document.uri)
    source = source_of(document)
    return document, source, offset_of(params.position, source, document.position_codec)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> list[types.Location] | None:
    document, source, offset = _cursor(params)
    found = _symbols(source).at(offset)
    return found and [location_of(one.span, document) for one in found[2]]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    document, source, offset = _cursor(params)
    if (found := _symbols(source).at(offset)) is None:
        return None
    text = types.MarkupContent(types.MarkupKind.PlainText, hover_text(_symbols(source), *found[1:]))
    return types.Hover(text, range_of(found[0], document.position_codec))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["("]))
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    document, source, offset = _cursor(params)
    parts = split_line(source.text[source.text.rfind("\n", 0, offset) + 1 : offset])
    if parts is None:
        return []
    typed = range_of(Span(source, offset - len(parts[1]), offset), document.position_codec)
    return completions(_symbols(source), parts[0], typed)


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    document = server.workspace.get_text_document(params.text_document.uri)
    try:
        text = format_source(source := source_of(document))
    except NormError:  # it is shown already
        return None
    whole = types.Range(types.Position(0, 0), types.Position(len(source.lines), 0))
    newline = "\r\n" if "\r\n" in document.source else "\n"
    return [] if text == source.text else [types.TextEdit(whole, text.replace("\n", newline))]
