"""Makes the findings on one kernel or module into one for each cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from warplens_grammar.locations import SourceLocation, places_of

from ..base.causes import as_one, linked
from ..base.faults import FAULTS
from ..base.findings import Finding
from ..inputs.python_source import is_library
from ..ir.unit import Unit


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


def _origin(unit: Unit, finding: Finding) -> SourceLocation | None:
    """The copies that unrolling, pipelining and inlining make of an op all have this."""
    if finding.code in FAULTS or finding.file:
        return None
    statement = unit.tree.statement_at(unit.to_module(finding.span.start))
    places = places_of(unit.tree, statement) if statement else ()
    return next((each for each in places if each.line and not is_library(each.file)), None)
