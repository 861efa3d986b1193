"""An editor's side of the protocol: pygls's client, talking to `norm lsp` over its pipes."""

import asyncio
import sys
from contextlib import asynccontextmanager

from lsprotocol import types
from pygls.lsp.client import LanguageClient


class Editor:
    def __init__(self, path):
        self.client, self.published = LanguageClient("tests", "1"), asyncio.Queue()
        self.document, self.version = types.TextDocumentIdentifier(path.as_uri()), 0

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def keep(params):
            self.published.put_nowait(params)

    async def open(self, text):
        item = types.TextDocumentItem(self.document.uri, "norm", 0, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.diagnostics()

    async def type(self, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.document.uri)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))
        return await self.diagnostics()

    async def diagnostics(self):
        while (params := await asyncio.wait_for(self.published.get(), 60)).version != self.version:
            pass
        return list(params.diagnostics)

    async def ask(self, request, line, character):
        params = getattr(types, f"{request.title()}Params")
        send = getattr(self.client, f"text_document_{request}_async")
        return await send(params(self.document, types.Position(line, character)))


@asynccontextmanager
async def editing(path):
    editor = Editor(path)
    client = editor.client
    await client.start_io(sys.executable, "-m", "norms_cli", "lsp")
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        client.initialized(types.InitializedParams())
        yield editor
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()
