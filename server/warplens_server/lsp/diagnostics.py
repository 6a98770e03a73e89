"""Findings as LSP diagnostics."""

from __future__ import annotations

from functools import cache
from typing import Protocol
from urllib.parse import unquote

from lsprotocol import types

from warplens_grammar.tree import Span
from warplens_passes.base.files import write_atomically
from warplens_passes.base.findings import Finding, Severity
from warplens_passes.base.source_file import SourceFile
from warplens_passes.compiler.cache import cache_folder
from warplens_passes.rules.framework.manual import page

from ..render.stakes import share_in_words
from .abilities import Abilities

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFO: types.DiagnosticSeverity.Information,
    Severity.HINT: types.DiagnosticSeverity.Hint,
}


class Locator(Protocol):
    """An open file, of IR or of Python."""

    abilities: Abilities

    def location(self, span: Span, other: SourceFile | None = None) -> types.Location:
        """The span is in this file, unless another is given."""


@cache
def _description(code: str) -> types.CodeDescription | None:
    """It links to the rule's page. There is no site, so the page is written into the cache."""
    path = cache_folder() / "rules" / f"{code}.md"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, page(code).encode(), durable=False)
    except OSError:
        return None
    return types.CodeDescription(path.as_uri())


def _as_a_line(related: types.DiagnosticRelatedInformation) -> str:
    name = unquote(related.location.uri.rpartition("/")[2])
    return f"{name}:{related.location.range.start.line + 1}: {related.message}"


def to_diagnostic(file: Locator, finding: Finding) -> types.Diagnostic:
    related = [
        types.DiagnosticRelatedInformation(file.location(each.span, each.file), each.message)
        for each in finding.related
    ]
    message = finding.message
    if finding.share:
        message += f"\n{share_in_words(finding.share).capitalize()}"
    if not file.abilities.related_information:
        message = "\n".join([message, *map(_as_a_line, related)])
    return types.Diagnostic(
        range=file.location(finding.span, finding.file).range,
        message=message,
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        code_description=_description(finding.code),
        source="warplens",
        related_information=related or None,
    )
