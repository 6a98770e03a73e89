"""Makes the findings on one kernel or module into one for each cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping

from warplens_grammar.locations import SourceLocation, places_of
from warplens_grammar.tree import Span

from ..base.causes import as_one, linked, speaking_for
from ..base.faults import FAULTS
from ..base.findings import Finding
from ..compiler.build import Build
from ..inputs.python_source import is_library
from ..ir.unit import Unit
from ..rules.framework.registry import all_rules


def merged(unit: Unit, findings: Iterable[Finding]) -> list[Finding]:
    """A place that the user has silenced is left out first, with its share."""
    kept = ([e for e in each.places if not unit.is_silenced(e)] for each in dict.fromkeys(findings))
    seen = Counter[Hashable]()

    def keys_of(places: list[Finding]) -> Iterator[Hashable]:
        for each in places:
            if each.cause is not None:
                yield each.code, each.cause
            elif origin := _origin(unit, each):
                # Two findings on one op aren't copies of each other.
                seen[each.code, each.span] += 1
                yield each.code, origin, seen[each.code, each.span]

    groups = linked(filter(None, kept), keys_of)
    return [as_one([place for each in group for place in each]) for group in groups]


def without_remedy_at(finding: Finding, places: Collection[tuple[str, Span]]) -> Finding:
    """At these places, each given with a code, the only fix would do harm."""
    is_there = any((each.code, each.span) in places for each in finding.places)
    return finding.without_remedy() if is_there else finding


def across_targets(found: Mapping[Build, list[Finding]]) -> list[Finding]:
    """TTIR has a build for each target. Where a rule asks, the worst speaks for the rest."""

    def keys_of(item: tuple[Build, Finding]) -> Iterable[Hashable]:
        build, finding = item
        rule = all_rules().get(finding.code)
        places = finding.places if rule and rule.joins_targets else ()
        return [(finding.code, build.plan.kernel, each.span) for each in places]

    joined = []
    for group in linked(((b, each) for b, own in found.items() for each in own), keys_of):
        first, *rest = sorted((each for _, each in group), key=lambda each: each.rank)
        joined.append(speaking_for(first, rest, rest) if rest else first)
    return joined


def best_explained(findings: list[Finding]) -> list[Finding]:
    """A finding gives up each place at which a rule that it yields to says as much."""
    gravest: dict[tuple[str, Span], int] = {}
    for each in sorted(findings, key=lambda each: each.rank):
        for span in (each.span, *(other.span for other in each.related)):
            gravest.setdefault((each.code, span), each.severity.rank)
    kept = []
    for finding in findings:
        rule, rank = all_rules().get(finding.code), finding.severity.rank
        codes = rule.yields_to if rule else ()
        left = [
            each
            for each in finding.places
            if all(gravest.get((code, each.span), rank + 1) > rank for code in codes)
        ]
        if left:
            kept.append(finding if len(left) == len(finding.places) else as_one(left))
    return kept


def _origin(unit: Unit, finding: Finding) -> SourceLocation | None:
    """The copies that unrolling, pipelining and inlining make of an op all have this."""
    if finding.code in FAULTS or finding.file:
        return None
    statement = unit.tree.statement_at(unit.to_module(finding.span.start))
    places = places_of(unit.tree, statement) if statement else ()
    return next((each for each in places if each.line and not is_library(each.file)), None)
