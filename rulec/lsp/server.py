"""The language server: it keeps each open file checked, and answers the editor's requests.

Nothing slow runs on the event loop, so the server answers whatever a file is like.
"""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from threading import Event

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rulec.language.formatter import format_text, with_line_ends_of
from rulec.lsp.checking import QUICK_STEPS, Verdict, examine, examine_fully
from rulec.lsp.colours import LEGEND, semantic_tokens
from rulec.lsp.completion import complete
from rulec.lsp.document import Document
from rulec.lsp.findings import diagnostic, quick_fixes
from rulec.lsp.hover import hover
from rulec.spec.diagnostics import SpecError
from rulec.spec.findings import Finding
from rulec.spec.model import Spec
from rulec.support.errors import RulecError

_MOST_DIAGNOSTICS = 500
_PAUSE = 0.3  # seconds without typing before a full check is worth a process

# Whole texts are sent: pygls applies partial changes by lines that it also splits at form feeds.
server = LanguageServer("rulec", version("rulec"), types.TextDocumentSyncKind.Full)


class OpenFile:
    """Checks the latest text of a file, skipping versions that are overtaken before their turn."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.verdict = Verdict(None, ())
        self.known: Spec | None = None  # the last version that could be read
        self._quick = asyncio.create_task(self._check_quickly())
        self._full: asyncio.Task[None] | None = None

    def change(self, document: Document) -> None:
        self.document = document
        if self._full:
            self._full.cancel()
        if self._quick.done():
            self._quick = asyncio.create_task(self._check_quickly())

    def close(self) -> None:
        for task in filter(None, (self._quick, self._full)):
            task.cancel()

    async def checked(self) -> tuple[Document, Verdict]:
        """The latest text, and the verdict on just that text."""
        while not self._quick.done():
            await asyncio.wait([self._quick])
        return self.document, self.verdict

    async def _check_quickly(self) -> None:
        document = None
        while document is not self.document:
            document = self.document
            self.verdict = Verdict(None, ())
            try:
                self.verdict = await asyncio.to_thread(examine, document.text, QUICK_STEPS)
            except RulecError as error:
                server.window_show_message(
                    types.ShowMessageParams(types.MessageType.Error, str(error))
                )
            self.known = self.verdict.spec or self.known
        self._publish([_provisional(finding) for finding in self.verdict.findings])
        if self.verdict.is_partial:
            self._full = asyncio.create_task(self._check_fully())

    async def _check_fully(self) -> None:
        await asyncio.sleep(_PAUSE)
        if (findings := await examine_fully(self.document.text)) is not None:
            self.verdict = self.verdict._replace(findings=findings)
        self._publish(self.verdict.findings)

    def _publish(self, findings: Sequence[Finding]) -> None:
        errors_first = sorted(findings, key=lambda finding: finding.severity != "error")
        shown = [diagnostic(self.document, each) for each in errors_first[:_MOST_DIAGNOSTICS]]
        server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(self.document.uri, shown, self.document.version)
        )


def _provisional(finding: Finding) -> Finding:
    if finding.kind != "undecided":
        return finding
    return replace(finding, severity="warning", message="still checking…", notes=(), help=())


files: dict[str, OpenFile] = {}
_shut_down = Event()


def serve() -> bool:
    """Talk over standard input and output; true if the client asked to shut down before it left."""
    # pygls closes the stream that it is given, and Python still needs its own as it exits.
    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    return _shut_down.is_set()


@server.feature(types.SHUTDOWN)
def _shutdown(params: None) -> None:
    _shut_down.set()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    uri, workspace = params.text_document.uri, server.workspace
    text = workspace.get_text_document(uri).source
    document = Document(uri, text, params.text_document.version, workspace.position_codec)
    if uri in files:
        files[uri].change(document)
    else:
        files[uri] = OpenFile(document)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    with suppress(KeyError):
        files.pop(uri).close()
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(params: types.HoverParams) -> types.Hover | None:
    document, (spec, _) = await files[params.text_document.uri].checked()
    return await asyncio.to_thread(hover, document, spec, params.position) if spec else None


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix])
)
async def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    document, verdict = await files[params.text_document.uri].checked()
    return list(quick_fixes(document, verdict, params.range))


@server.feature(
    types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["{", '"', "`"])
)
async def _completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    file = files[params.text_document.uri]
    return await asyncio.to_thread(complete, file.document, file.known, params.position)


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
async def _formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = files[params.text_document.uri].document
    try:
        formatted = await asyncio.to_thread(format_text, document.text)
    except SpecError:
        return []  # the diagnostics say why
    formatted = with_line_ends_of(document.text, formatted)
    return [] if formatted == document.text else [document.edit(document.whole, formatted)]


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, LEGEND)
async def _semantic_tokens(params: types.SemanticTokensParams) -> types.SemanticTokens:
    return await asyncio.to_thread(semantic_tokens, files[params.text_document.uri].document)
