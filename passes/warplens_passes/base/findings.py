"""What Warplens tells the user about a file. Spans are offsets in the whole file's text."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .source_file import SourceFile


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    HINT = "hint"


@dataclass(frozen=True)
class Related:
    span: Span
    message: str
    # None for the file that was analysed.
    file: SourceFile | None = None


class Standing(StrEnum):
    # Preferred in the editor, and part of fix-all.
    RECOMMENDED = "recommended"
    # Applied when asked for by its rule or its line.
    OPTIONAL = "optional"
    # Priced worse, or proved only up to rounding: applied with --force.
    DOUBTFUL = "doubtful"
    # It changes rounding, or is a promise, so it is applied only by its rule's name.
    NAMED = "named"
    # Only ever applied by hand in the editor.
    MANUAL = "manual"
    # It mends a wrong result, so it is applied only with --repair, or by its rule's name.
    REPAIR = "repair"
    # It has no edits yet: it is proved and priced when the user asks for it.
    UNVETTED = "unvetted"


@dataclass(frozen=True)
class Fix:
    code: str
    title: str
    # Where the cursor must be for it to be offered.
    span: Span
    edits: tuple[Edit, ...]
    standing: Standing
    refactoring: bool = False

    @property
    def recommended(self) -> bool:
        return self.standing is Standing.RECOMMENDED

    def answers(self, finding: Finding) -> bool:
        inside = finding.file is None and self.span.start <= finding.span.start < self.span.end
        return inside and finding.code == self.code


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    span: Span
    message: str
    related: tuple[Related, ...] = ()
    # The file that the span is in. None for the file that was analysed.
    file: SourceFile | None = None
