"""Moves the findings of a launch from its IR to the Python expressions behind them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from warplens_grammar.tree import Span

from ...base.causes import as_one
from ...base.faults import FAULTS
from ...base.findings import Finding, Related, Severity
from ...base.source_file import SourceFile
from ...gpu.emitting import SourceFault, SourceFrame
from ...inputs.python_file import PythonFile
from ...inputs.python_origins import PythonPlace
from ...rules import bank_conflict, epilogue_convert, hoist_convert, noop_convert, options_ignored
from .instance import Instance

_ABOUT_CONVERTS = (epilogue_convert.CODE, hoist_convert.CODE, noop_convert.CODE)
# Only Gluon lets its user place converts and choose swizzles.
_MENDED_IN_GLUON = (*_ABOUT_CONVERTS, bank_conflict.CODE)


def findings_of(instance: Instance) -> Iterator[Finding]:
    """Each names its file, even if that is the one that was analysed."""
    if instance.fault:
        yield _fault(instance, instance.fault)
    for note in instance.emitted.notes if instance.emitted and instance.is_chosen else ():
        severity = Severity.WARNING if instance.emitted and instance.emitted.is_stale else None
        place = instance.anchor
        yield Finding(
            options_ignored.CODE, severity or Severity.INFO, place.span, note, (), place.file
        )
    for finding in instance.snapshot.results.findings() if instance.snapshot else ():
        framed = ((each, frames_at(instance, each.span)) for each in finding.places)
        if places := [_moved(instance, *each) for each in framed if _is_shown(*each)]:
            yield as_one(places)


def _is_shown(finding: Finding, frames: tuple[PythonPlace, ...]) -> bool:
    if finding.code in _ABOUT_CONVERTS and _asserts_trivial(frames[0]):
        return False
    return not any(PythonFile.of(each.file).silences(finding.code, each.span) for each in frames)


def _asserts_trivial(place: PythonPlace) -> bool:
    """Such a convert is there to state something, and costs nothing."""
    keywords = place.node.keywords if isinstance(place.node, ast.Call) else ()
    stated = (each.value for each in keywords if each.arg == "assert_trivial")
    return any(isinstance(each, ast.Constant) and each.value for each in stated)


def frames_at(instance: Instance, span: Span) -> tuple[PythonPlace, ...]:
    reading = instance.reading
    statement = reading.unit.tree.statement_at(span.start) if reading else None
    op = reading.op_of(statement) if reading and statement else None
    return instance.frames_of(op) if op else (instance.anchor,)


def _moved(instance: Instance, finding: Finding, frames: tuple[PythonPlace, ...]) -> Finding:
    place, *callers = frames
    related = [Related(each.span, "called from here", each.file) for each in callers]
    for other in finding.related:
        there = frames_at(instance, other.span)[0]
        if there != place:
            message = instance.in_users_words(other.message, there.file)
            related.append(Related(there.span, message, there.file))
    if finding.code in _MENDED_IN_GLUON and not instance.is_gluon:
        finding = finding.without_remedy()
    if not instance.is_chosen:
        finding = finding.at_most(Severity.INFO)
    message = instance.in_users_words(finding.message, place.file)
    if finding.code not in FAULTS and str(instance.target) not in message:
        message += f" ({instance.target})"
    unique = tuple(dict.fromkeys(related))
    return replace(finding, span=place.span, message=message, related=unique, file=place.file)


def _fault(instance: Instance, fault: SourceFault) -> Finding:
    placed = [
        (_span(file, each), file)
        for each in fault.frames
        if (file := instance.sources.at(each.path))
    ]
    (span, file), *callers = placed or [(instance.anchor.span, instance.anchor.file)]
    related = tuple(Related(own, "called from here", where) for own, where in callers)
    if instance.is_chosen:
        return Finding(fault.code, Severity.ERROR, span, fault.message, related, file)
    message = f"not compiled for {instance.target}: {fault.message}"
    return Finding(fault.code, Severity.INFO, span, message, related, file)


def _span(file: SourceFile, frame: SourceFrame) -> Span:
    lines = file.lines
    whole = PythonPlace.of(PythonFile.of(file), None, min(max(frame.line, 1), len(lines))).span
    start = lines.offset(frame.line - 1, frame.column - 1) if frame.column else whole.start
    end = lines.offset(frame.end_line - 1, frame.end_column - 1) if frame.end_column else whole.end
    return Span(start, end) if start < end else whole
