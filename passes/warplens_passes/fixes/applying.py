"""Applies fixes one at a time, each proved and priced against the text that the last one left."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from warplens_grammar.edits import Edit, apply_edits
from warplens_grammar.tree import Span

from ..base.findings import Rewritten, Severity, Standing
from ..base.settings import Settings
from ..base.source_file import SourceFile
from ..compiler.compilers import Compilers
from ..compiler.reading import Reading
from ..ir.unit import Unit
from ..rewrite.rewrite import Advice, Rewrite
from . import offers
from .actions import Acted, ActionDraft, actions_in, rules_with_actions, vet_action
from .repairing import REPAIRED_RULES, RepairDraft, Repaired, drafts_in, vet_repair
from .tidying import cleaning


@dataclass(frozen=True)
class Selection:
    # If it is empty, every rule counts.
    rules: Collection[str] = ()
    # Counts from 0. With it, one fix is applied: the line is gone or changed after that.
    line: int | None = None
    force: bool = False
    # Whether to price the fixes that can't be taken too, so as to say what they need.
    lists_all: bool = False
    # Whether to apply repairs too. Naming a rule that has one asks for it as well.
    repairs: bool = False

    def repaired_rules(self, settings: Settings) -> list[str]:
        """These are the selected rules that have repairs, whether or not those may be applied."""
        return [e for e in REPAIRED_RULES if (e in self.rules if self.rules else settings.wants(e))]

    @property
    def wants_hints(self) -> bool:
        return self.lists_all or self.takes(Standing.OPTIONAL)

    def takes(self, standing: Standing) -> bool:
        named = bool(self.rules) or self.line is not None
        if standing is Standing.REPAIR:
            return self.repairs or any(each in REPAIRED_RULES for each in self.rules)
        if standing in (Standing.NAMED, Standing.PREFERRED):
            return bool(self.rules)
        if standing is Standing.OPTIONAL:
            return named or self.force
        return standing is Standing.RECOMMENDED or (standing is Standing.DOUBTFUL and self.force)


@dataclass(frozen=True)
class Considered:
    code: str
    title: str
    standing: Standing
    # Counts from 0, with the earlier fixes of its module applied.
    line: int


@dataclass
class FixOutcome:
    text: str = ""
    applied: list[Considered] = field(default_factory=list)
    # What is left, and the selection didn't take.
    withheld: list[Considered] = field(default_factory=list)
    # Each is a finding that has no safe edit, with the reason as its title.
    refused: list[Considered] = field(default_factory=list)
    has_errors: bool = False
    # Fixes aren't made on a translation.
    needs_upgrade: bool = False
    # An applied fix changes this other file.
    beside: Rewritten | None = None


async def fix_all(
    file: SourceFile,
    units: Sequence[Unit],
    settings: Settings,
    compilers: Compilers,
    selection: Selection,
) -> FixOutcome:
    """Raises UnavailableError when there is no Triton: no fix is applied unchecked."""
    if units and not selection.rules and (fix := cleaning(units[0])):
        done = Considered(fix.code, fix.title, fix.standing, 0)
        return FixOutcome(apply_edits(file.text, fix.edits), [done])
    fixers = [_Fixer(unit, settings, selection) for unit in units]
    await asyncio.gather(*(fixer.run(compilers) for fixer in fixers))
    edits = [
        Edit(unit.extent, fixer.result.text)
        for unit, fixer in zip(units, fixers, strict=True)
        if fixer.result.applied
    ]
    return FixOutcome(
        apply_edits(file.text, edits),
        [each for fixer in fixers for each in fixer.result.applied],
        [each for fixer in fixers for each in fixer.result.withheld],
        [each for fixer in fixers for each in fixer.result.refused],
        has_errors=any(fixer.result.has_errors for fixer in fixers),
        needs_upgrade=any(fixer.result.needs_upgrade for fixer in fixers),
    )


def _urgency(group: list[Rewrite]) -> tuple[bool, bool]:
    return group[0].advice is not Advice.ALWAYS, not group[0].is_urged


class _Fixer:
    """It fixes one module."""

    def __init__(self, unit: Unit, settings: Settings, selection: Selection) -> None:
        self._unit = unit
        self._settings = settings
        self._selection = selection
        self._first_line = unit.file.lines.line_of(unit.extent.start)
        self._seen = {unit.tree.text}
        # This says why an action failed, so that it isn't compiled again after each other one.
        self._failed: dict[object, str] = {}
        self.result = FixOutcome()

    async def run(self, compilers: Compilers) -> None:
        reading: Reading | None = await compilers.verify(self._unit, self._settings)
        assert reading is not None
        self.result.has_errors = any(each.severity is Severity.ERROR for each in reading.findings)
        self.result.needs_upgrade = reading.accepted and reading.translation.is_upgrade
        first, mends = reading, self._selection.takes(Standing.REPAIR)
        if mends:
            reading = await self._repair(reading)
        while reading is not None:
            self.result.text = reading.unit.tree.text
            if self.result.applied and self._selection.line is not None:
                return
            reading = await self._apply_one(reading) or await self._act(reading)
        if self._selection.lists_all and not (mends or self.result.applied):
            drafts = (each for each in await self._repair_drafts(first) if each.variants)
            self.result.withheld += [self._of_repair(each, each.fix().title) for each in drafts]

    async def _act(self, reading: Reading) -> Reading | None:
        """It applies one action of a rule that was named. The others' are only listed."""
        selection, result = self._selection, self.result
        refused = []
        for draft in await self._action_drafts(reading):
            if draft.code not in selection.rules:
                if draft.severity is not Severity.HINT or selection.line is not None:
                    result.withheld.append(self._of_action(draft, draft.title, Standing.NAMED))
                continue
            text = reading.unit.tree.text_of(draft.spans[0].shifted(-reading.unit.start))
            key = draft.action.title, draft.build.plan.kernel.symbol, text
            made = self._failed.get(key) or await vet_action(draft, self._settings)
            if not isinstance(made, Acted):
                self._failed[key] = made
                refused.append(self._of_action(draft, made, Standing.NAMED))
            elif not selection.takes(made.standing):
                result.withheld.append(self._of_action(draft, made.title, made.standing))
            elif (after := made.after.plan.reading).unit.tree.text not in self._seen:
                self._seen.add(after.unit.tree.text)
                result.applied.append(self._of_action(draft, made.title, made.standing))
                result.withheld = []
                return after
        result.refused += refused
        return None

    async def _action_drafts(self, reading: Reading) -> list[ActionDraft]:
        selection, settings = self._selection, self._settings
        is_listing = selection.lists_all and not (selection.rules or self.result.applied)
        every = rules_with_actions()
        codes = [e for e in every if e in selection.rules or (is_listing and settings.wants(e))]
        if not (codes and settings.compile and reading.unit.policy.compiles_unasked):
            return []
        return [
            draft
            for draft in await actions_in(reading, settings, codes)
            if selection.line in (None, *(self._line(reading, each) for each in draft.spans))
        ]

    def _of_action(self, draft: ActionDraft, title: str, standing: Standing) -> Considered:
        line = self._line(draft.build.plan.reading, draft.spans[0])
        return Considered(draft.code, title, standing, line)

    def _line(self, reading: Reading, span: Span) -> int:
        unit = reading.unit
        return self._first_line + unit.tree.lines.line_of(unit.to_module(span.start))

    async def _repair(self, reading: Reading) -> Reading:
        """Each repair is confirmed on the text that the last one left."""
        failed: dict[object, str] = {}
        while not (self.result.applied and self._selection.line is not None):
            self.result.refused = []
            for draft in await self._repair_drafts(reading):
                span = draft.fix().span.shifted(-reading.unit.start)
                key = (
                    draft.finding.code,
                    draft.build.plan.kernel.symbol,
                    reading.unit.tree.text_of(span),
                )
                made = failed.get(key) or await vet_repair(draft, self._settings)
                if isinstance(made, Repaired):
                    self.result.applied.append(self._of_repair(draft, made.fix.title))
                    reading = made.after
                    break
                failed[key] = made
                self.result.refused.append(self._of_repair(draft, made))
            else:
                break
        return reading

    async def _repair_drafts(self, reading: Reading) -> list[RepairDraft]:
        codes, line = self._selection.repaired_rules(self._settings), self._selection.line
        if not (codes and self._settings.compile and reading.unit.policy.compiles_unasked):
            return []
        drafts = await drafts_in(reading, self._settings, codes)
        return [each for each in drafts if line in (None, self._of_repair(each, "").line)]

    def _of_repair(self, draft: RepairDraft, title: str) -> Considered:
        line = self._line(draft.build.plan.reading, draft.finding.span)
        return Considered(draft.finding.code, title, Standing.REPAIR, line)

    async def _apply_one(self, reading: Reading) -> Reading | None:
        """Recommended fixes go first, so that --force adds to fix-all and doesn't displace it."""
        self.result.withheld = []
        fallback = None
        groups = [
            g for g in offers.proposals(reading, self._settings) if self._is_selected(reading, g[0])
        ]
        for group in sorted(groups, key=_urgency):
            if not (group[0].is_urged or self._selection.wants_hints):
                continue
            offer = await offers.vet(reading, group, self._settings)
            offer = offer and await offers.price(offer, self._settings)
            if not offer or reading.unit.is_silenced(offer.finding()):
                continue
            if offer.best.after.unit.tree.text in self._seen:
                continue
            if offer.standing is Standing.RECOMMENDED:
                return self._take(offer)
            if self._selection.takes(offer.standing):
                fallback = fallback or offer
            else:
                self.result.withheld.append(self._considered(offer))
        return self._take(fallback) if fallback else None

    def _take(self, offer: offers.Offer) -> Reading:
        self.result.applied.append(self._considered(offer))
        self.result.withheld = []
        self._seen.add(offer.best.after.unit.tree.text)
        return offer.best.after

    def _considered(self, offer: offers.Offer) -> Considered:
        rewrite, unit = offer.rewrite, offer.before.unit
        line = unit.tree.lines.line_of(unit.to_module(offer.before.span_of(rewrite.op).start))
        return Considered(rewrite.code, offer.title, offer.standing, self._first_line + line)

    def _is_selected(self, reading: Reading, rewrite: Rewrite) -> bool:
        rules, line = self._selection.rules, self._selection.line
        line_of = reading.unit.tree.lines.line_of
        spans = (op.statement.span for op in (rewrite.op, *rewrite.also) if op.statement)
        on_line = line is None or any(
            line_of(span.start) <= line - self._first_line <= line_of(span.end) for span in spans
        )
        return on_line and (rewrite.code in rules if rules else self._settings.wants(rewrite.code))
