"""What the server tells the client unasked: diagnostics, status, refreshes and messages."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from warplens_passes.base.findings import Finding
from warplens_passes.inputs.python_source import on_python_lines

from . import status
from .abilities import Abilities
from .diagnostics import to_diagnostic
from .elsewhere import OtherFiles, PlacedDiagnostic
from .extensions import HEAT_CHANGED, STATUS, StatusParams
from .files import OpenFile

_TEXT_CODES = frozenset({"syntax", "undefined-name", "limit"})
_ERROR_CODES = _TEXT_CODES | {"verifier", "compiler-crash"}


@dataclass
class _Sent:
    """What the client last got about one file, so that it isn't sent again."""

    diagnostics: tuple[int, list[Finding]] | None = None
    codes: frozenset[str] = frozenset()
    status: StatusParams | None = None
    hinted: object = None


class Publisher:
    def __init__(self, server: LanguageServer, abilities: Abilities) -> None:
        self._server, self._abilities = server, abilities
        self.elsewhere = OtherFiles(server)
        self._sent: WeakKeyDictionary[OpenFile, _Sent] = WeakKeyDictionary()
        self._said: set[str] = set()

    def publish(self, file: OpenFile) -> None:
        results, sent = file.results, self._sent.setdefault(file, _Sent())
        if results.unavailable:
            self.say(f"only syntax and names are checked: {results.unavailable}")
        findings = results.findings()
        codes = frozenset(finding.code for finding in findings)
        # Between tiers, only news of errors is sent; otherwise warnings would blink at each key.
        urgent = _ERROR_CODES if results.is_verified else _TEXT_CODES
        is_first = sent.diagnostics is None
        due = is_first or results.is_checked or (codes | sent.codes) & urgent
        if due and sent.diagnostics != (file.version, findings):
            sent.diagnostics, sent.codes = (file.version, findings), codes
            diagnostics = [to_diagnostic(file, finding) for finding in findings if not finding.file]
            params = types.PublishDiagnosticsParams(file.uri, diagnostics, file.version)
            self._server.text_document_publish_diagnostics(params)
            self._show_elsewhere(file, findings)
        self.send_status(file, findings)
        self._refresh_hints(file)

    def publish_elsewhere(self, file: OpenFile) -> None:
        """It places the findings again in the other files, which may have changed."""
        if file.results.is_checked:
            self._show_elsewhere(file, file.results.findings())

    def _show_elsewhere(self, file: OpenFile, findings: list[Finding]) -> None:
        named = [finding for finding in findings if finding.file]
        own = (finding for finding in findings if not finding.file)
        every = [*named, *on_python_lines(file.source, own)]
        placed = (PlacedDiagnostic(to_diagnostic(file, e), e.file) for e in every if e.file)
        self.elsewhere.show(file.uri, placed)

    def forget(self, file: OpenFile) -> None:
        self.elsewhere.show(file.uri, [])
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(file.uri, []))

    def _refresh_hints(self, file: OpenFile) -> None:
        results = file.results
        ports = [port.whole for own in results.ports.values() for port in own]
        known = (file.source, [build.lowered for build in results.finished_builds()], ports)
        if known != self._sent[file].hinted and results.is_verified:
            self._sent[file].hinted = known
            self.refresh()

    def refresh(self) -> None:
        if self._abilities.refreshes_hints:
            self._server.workspace_inlay_hint_refresh(None)
        if self._abilities.refreshes_lenses:
            self._server.workspace_code_lens_refresh(None)
        if self._abilities.draws_heat:
            self._server.protocol.notify(HEAT_CHANGED, {})

    def send_status(self, file: OpenFile, findings: list[Finding]) -> None:
        found = status.status_of(file, findings)
        params = StatusParams(
            file.uri, file.version, found.state, found.text, found.detail, found.proof
        )
        if params != self._sent[file].status:
            self._sent[file].status = params
            self._server.protocol.notify(STATUS, params)

    def say(self, message: str) -> None:
        """It shows a warning, unless the same one has been shown before."""
        if message not in self._said:
            self._said.add(message)
            self.show(message, types.MessageType.Warning)

    def show(self, message: str, kind: types.MessageType) -> None:
        self._server.window_show_message(types.ShowMessageParams(kind, inert(message)))


def inert(message: str) -> str:
    """Editors turn `[text](target)` in a message into a link, so that is broken up."""
    return "Warplens: " + message.replace("](", "] (")
