"""Findings with lines and columns as the command line gives them: in characters, from 1."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from warplens_grammar.tree import Span
from warplens_passes.base.findings import Finding, Fix, Severity, Share, Tried
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_source import python_place
from warplens_passes.inputs.source import Source
from warplens_passes.session.python.results import PythonResults
from warplens_passes.session.results import Results

from .coverage import coverage_json
from .stakes import share_json

_OF_THE_TEXT = ("syntax", "undefined-name", "verifier", "toolchain-mismatch")


class Weight(Enum):
    # The command couldn't use an input, or the Triton that was named.
    UNUSABLE = auto()
    # Work that was asked for wasn't done.
    UNFINISHED = auto()
    # Triton isn't installed, and none was named, so the text alone was checked.
    NO_TRITON = auto()
    # No installed Triton reads or compiles this IR, which may have nothing wrong with it.
    BEYOND_TRITON = auto()
    # A Python file has kernels that the dump has no launch of, beside some that it has.
    NOT_LAUNCHED = auto()


@dataclass(frozen=True)
class Gap:
    """Something that a command couldn't check."""

    weight: Weight
    # This is a whole line, which names the file if there is one.
    message: str
    path: str = ""


@dataclass(frozen=True)
class LineRange:
    line: int
    column: int
    end_line: int
    end_column: int
    # It is empty for the file that was checked.
    path: str = ""

    @classmethod
    def of(cls, span: Span, source: Source | SourceFile, other: SourceFile | None) -> LineRange:
        (line, column), (end_line, end_column) = map((other or source).lines.position, span)
        return cls(
            line + 1, column + 1, end_line + 1, end_column + 1, str(other.path) if other else ""
        )

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value}


@dataclass(frozen=True)
class Diagnostic:
    code: str
    severity: Severity
    place: LineRange
    message: str
    source_line: str
    related: tuple[tuple[LineRange, str], ...] = ()
    fixes: tuple[tuple[str, bool], ...] = ()
    # For a finding in IR, these are the path and line of the Python behind it.
    python: tuple[str, int] | None = None
    share: Share | None = None
    tried: tuple[Tried, ...] = ()

    @classmethod
    def of(
        cls, finding: Finding, source: Source | SourceFile, fixes: tuple[tuple[str, bool], ...] = ()
    ) -> Diagnostic:
        place = LineRange.of(finding.span, source, finding.file)
        related = tuple(
            (LineRange.of(each.span, source, each.file), each.message) for each in finding.related
        )
        line = (finding.file or source).lines.line_text(place.line - 1)
        python = _python_behind(finding, source) if isinstance(source, Source) else None
        head = finding.code, finding.severity, place, finding.message
        return cls(*head, line, related, fixes, python, finding.share, finding.tried)

    def as_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "severity": self.severity,
            **self.place.as_json(),
            "message": self.message,
            "related": [{**place.as_json(), "message": text} for place, text in self.related],
            "fixes": [{"title": title, "recommended": good} for title, good in self.fixes],
            **({"python": {"path": self.python[0], "line": self.python[1]}} if self.python else {}),
            **({"share": share_json(self.share)} if self.share else {}),
            **({"tried": list(map(_tried_json, self.tried))} if self.tried else {}),
        }


def _tried_json(tried: Tried) -> dict[str, Any]:
    return {**vars(tried), "options": dict(tried.options)}


def _python_behind(finding: Finding, source: Source) -> tuple[str, int] | None:
    """A fault in the IR's own text isn't the Python's."""
    unit = source.unit_at(finding.span.start)
    if unit is None or finding.file or finding.code in _OF_THE_TEXT:
        return None
    statement = unit.tree.statement_at(unit.to_module(finding.span.start))
    return python_place(unit, statement) if statement else None


@dataclass(frozen=True)
class FileReport:
    """Holds no tree, so that a folder's reports fit in memory together."""

    path: str
    checked_with: str | None
    upgraded: bool
    diagnostics: tuple[Diagnostic, ...]
    # Each entry says how far one check of safety got for one kernel and target.
    safety: tuple[dict[str, Any], ...] = ()

    @classmethod
    def of(cls, path: Path, results: Results) -> FileReport:
        fixes = results.fixes()
        diagnostics = []
        for finding in results.findings():
            own = {(f.title, f.recommended): None for f in fixes if f.answers(finding)}
            diagnostics.append(Diagnostic.of(finding, results.source, tuple(own)))
        safety = tuple(coverage_json(results))
        return cls(str(path), results.checked_with, results.is_upgraded, tuple(diagnostics), safety)

    @classmethod
    def of_python(cls, path: Path, results: PythonResults, fixes: list[Fix]) -> FileReport:
        diagnostics = []
        for finding in results.findings():
            own = {(f.title, f.recommended): None for f in fixes if f.answers(finding)}
            diagnostics.append(Diagnostic.of(finding, results.file, tuple(own)))
        releases = {
            e.snapshot.results.checked_with if e.snapshot else None for e in results.instances
        }
        release = releases.pop() if len(releases) == 1 else None
        parts = (
            coverage_json(e.snapshot.results, e.in_users_words)
            for e in results.instances
            if e.snapshot
        )
        safety = tuple(entry for part in parts for entry in part)
        return cls(str(path), release, False, tuple(diagnostics), safety)

    @classmethod
    def joined(cls, parts: list[FileReport]) -> FileReport:
        """Makes one report of those on the excerpts of a file."""
        releases = {each.checked_with for each in parts}
        return cls(
            parts[0].path,
            releases.pop() if len(releases) == 1 else None,
            any(each.upgraded for each in parts),
            tuple(diagnostic for each in parts for diagnostic in each.diagnostics),
            tuple(entry for each in parts for entry in each.safety),
        )

    def on_line(self, line: int, name: str) -> FileReport:
        """Moves a report on a trace's kernel to the one line of the trace that holds its IR."""
        whole = LineRange(line, 1, line, 1)

        def moved(place: LineRange, text: str) -> tuple[LineRange, str]:
            if place.path:
                return place, text
            return whole, f"{name}:{place.line}:{place.column}: {text}"

        diagnostics = []
        for each in self.diagnostics:
            place, message = moved(each.place, each.message)
            related = tuple(moved(*other) for other in each.related)
            # `fix` can't write a trace back, so no fix is listed.
            diagnostics.append(
                replace(each, place=place, message=message, related=related, fixes=())
            )
        return replace(self, diagnostics=tuple(diagnostics))

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "diagnostics": [each.as_json() for each in self.diagnostics]}
