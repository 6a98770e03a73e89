"""Asks the Python fixes about each finding on the IR of a file's launches. It runs nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from warplens_grammar.tree import Span

from ...base.findings import Finding, Severity
from ...base.source_file import SourceFile
from ...fixes.actions import unvetted_title
from ...fixes.python.framework import (
    HostLaunch,
    Occasion,
    PythonDraft,
    PythonFix,
    Warrant,
    python_fixes_by_code,
)
from ...fixes.repairing import UNVETTED
from ...inputs.python_file import PythonFile
from ...inputs.python_origins import PythonPlace
from ...ir.model import Op
from ...rewrite.python.flow import NameFlow
from ...rewrite.python.script import Script, UnsafeEditError
from ...rewrite.rewrite import Advice
from ...safety.repairs import Repair
from .instance import Instance
from .launches import LaunchChoice
from .results import PythonResults


@dataclass(frozen=True, eq=False)
class PythonProposal:
    """A fix that nothing has checked yet."""

    fix: PythonFix
    file: SourceFile
    # These are the span and the expression of its finding.
    span: Span
    node: ast.AST
    drafts: tuple[PythonDraft, ...]
    # The finding is of this launch, whose price the title gives.
    choice: LaunchChoice
    # These name the functions that it edits.
    functions: frozenset[str]
    # This is the severity of its finding.
    severity: Severity

    @property
    def code(self) -> str:
        return self.fix.code

    @property
    def title(self) -> str:
        if self.is_repair:
            return f"{self.drafts[-1].title} ({UNVETTED})"
        return unvetted_title(self.drafts[0].title, self.fix.warrant, self.drafts[0].caveat)

    @property
    def is_repair(self) -> bool:
        return self.fix.warrant is Warrant.REPAIR

    @property
    def is_named(self) -> bool:
        """Whether `warplens fix` applies it only by its rule's name."""
        return self.fix.is_named

    @property
    def is_urged(self) -> bool:
        """Whether it can ever be part of fix-all."""
        is_wanted = self.drafts[0].advice in (Advice.ALWAYS, Advice.IF_CHEAPER)
        return is_wanted and self.fix.warrant is Warrant.PROVED and not self.is_named

    @property
    def key(self) -> object:
        """It is equal for proposals that make the same edits."""
        return self.fix, *(each.edits for each in self.drafts)

    @property
    def is_preferred(self) -> bool:
        """Whether it is recommended, though it is no part of fix-all."""
        return any(each.remedy and each.remedy.is_recommended for each in self.drafts)


@dataclass
class Survey:
    proposals: list[PythonProposal] = field(default_factory=list)
    # This says why a finding has no proposal, by its code and span.
    refusals: dict[tuple[str, Span], str] = field(default_factory=dict)


_SURVEYS: WeakKeyDictionary[PythonResults, Survey] = WeakKeyDictionary()


def survey(results: PythonResults) -> Survey:
    if results not in _SURVEYS:
        _SURVEYS[results] = _survey(results)
    return _SURVEYS[results]


def _survey(results: PythonResults) -> Survey:
    python = PythonFile.of(results.file)
    flow_of = cache(partial(NameFlow, Script(python)))
    found, seen = Survey(), set[object]()
    chosen = (each for each in results.instances if each.is_chosen)
    every = [each for instance in chosen for each in _answerable(instance, results.file)]
    # A labelled fix is priced for the launch on which its finding is worst.
    for asked in sorted(every, key=lambda each: each.finding.rank if each.fix.is_named else ()):
        instance, fix, place = asked.instance, asked.fix, asked.place
        function = _function_at(python, place.span.start)
        module = instance.reading.module if instance.reading else None
        if (fix, place.span) in seen or not (function and place.node and module):
            continue
        anchor = instance.anchor
        kernel = _function_at(python, anchor.span.start) if anchor.file is place.file else None
        occasion = Occasion(
            asked.op,
            module,
            instance.build,
            place.node,
            flow_of(function),
            flow_of(kernel) if kernel else None,
            partial(_nodes_of, instance, results.file),
            instance.is_gluon,
            asked.repair,
            asked.related,
            instance.remedy_for(asked.finding),
            _host_launch(instance),
        )
        try:
            drafts = tuple(fix.drafts(occasion))
        except UnsafeEditError as error:
            found.refusals[fix.code, place.span] = str(error)
            continue
        if not drafts:
            continue
        seen.add((fix, place.span))
        edited = (_function_at(python, e.span.start) for each in drafts for e in each.edits)
        names = frozenset(each.name for each in (function, *edited) if each)
        severity = asked.finding.severity
        proposal = PythonProposal(
            fix, results.file, place.span, place.node, drafts, instance.choice, names, severity
        )
        found.proposals.append(proposal)
    found.proposals.sort(key=lambda each: each.span)
    return found


class _Asked(NamedTuple):
    """One fix, for one place of a finding."""

    instance: Instance
    fix: PythonFix
    finding: Finding
    op: Op
    place: PythonPlace
    repair: Repair | None
    related: tuple[Op, ...]


def _answerable(instance: Instance, file: SourceFile) -> Iterator[_Asked]:
    """A helper in another file may have other callers, which only that file's snapshot knows."""
    reading, origins = instance.reading, instance.origins
    if not (instance.snapshot and reading and origins):
        return
    results = instance.snapshot.results
    every = (each for own in results.examined.values() for each in own.repairable)
    repairs = {(finding.code, finding.span): repair for finding, repair in every}

    def shown_op(code: str, span: Span) -> Op | None:
        op = _op_at(instance, span)
        frames = origins.frames_of(op) if op else ()
        return None if any(PythonFile.of(e.file).silences(code, e.span) for e in frames) else op

    for finding in (*results.findings(), *results.unreported()):
        fixes = python_fixes_by_code().get(finding.code, [])
        fixes = [each for each in fixes if instance.is_gluon or not each.needs_gluon]
        spans = [finding.span, *(each.span for each in finding.related)] if fixes else []
        shown = list(filter(None, (shown_op(finding.code, each) for each in spans)))
        for fix, own in product(fixes, finding.places):
            op = shown_op(fix.code, own.span)
            frames = origins.frames_of(op) if op else ()
            if op and frames and frames[0].file is file:
                related = tuple(each for each in shown if each is not op)
                repair = repairs.get((fix.code, own.span))
                yield _Asked(instance, fix, finding, op, frames[0], repair, related)


def _host_launch(instance: Instance) -> HostLaunch:
    """A copy of the kernel's file has the launches of the original too."""
    record, site, sources = instance.recipe.data, instance.recipe.data["site"], instance.sources
    path = instance.path if site["file"] == record["kernel"]["file"] else Path(site["file"])
    return HostLaunch.of(record, sources.at(path) is sources.own)


def _op_at(instance: Instance, span: Span) -> Op | None:
    reading = instance.reading
    statement = reading.unit.tree.statement_at(span.start) if reading else None
    return reading.op_of(statement) if reading and statement else None


def _nodes_of(instance: Instance, file: SourceFile, op: Op) -> list[ast.AST]:
    """The op may be of the lowered module, which shares its statements with the written one."""
    reading, origins = instance.reading, instance.origins
    own = reading.op_of(op.statement) if reading and op.statement else None
    frames = origins.frames_of(own) if origins and own else ()
    return [each.node for each in frames if each.file is file and each.node]


def _function_at(python: PythonFile, offset: int) -> ast.FunctionDef | None:
    spans = ((each, python.span(each)) for each in reversed(python.functions))
    return next((each for each, span in spans if span.start < offset <= span.end), None)
