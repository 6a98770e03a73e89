"""Makes a repair in IR, compiles the result, and confirms that the fault is gone.

A repair changes a wrong result on purpose, so there is nothing to prove.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from warplens_grammar.edits import Edit

from ..base.findings import Finding, Fix, Severity, Standing
from ..base.settings import Settings
from ..base.tasks import all_of
from ..compiler.build import Build
from ..compiler.reading import Reading
from ..rewrite import mending
from ..rewrite.editor import CannotEditError, Editor
from ..rewrite.widening import widen
from ..rules import async_race, barrier_deadlock, global_race, offset_overflow, undefined_lanes
from ..rules.framework.examining import Examined, examine
from ..rules.framework.rule import Repairable
from ..safety.repairs import AddBarrier, FillMaskedLanes, Repair, SetByteCount, WidenIndex
from .compiled_price import compiled_price
from .rebuilding import chosen_builds, rebuilt, require_editable, reread

REPAIRED_RULES = tuple(
    each.CODE
    for each in (async_race, barrier_deadlock, global_race, offset_overflow, undefined_lanes)
)
UNVETTED = "compiled and priced on request"
CONFIRMED = "the finding is gone"


def repair_title(repair: Repair) -> str:
    match repair:
        case WidenIndex():
            return "Repair: compute the offset in 64 bits"
        case FillMaskedLanes(value=value):
            return f"Repair: load the masked lanes as {value}"
        case AddBarrier():
            return "Repair: add a barrier"
        case SetByteCount(count=count):
            return f"Repair: expect {count} B"


@dataclass(frozen=True, eq=False)
class RepairDraft:
    """A repair that nothing has checked yet."""

    build: Build
    finding: Finding
    title: str
    # The first of these that works is offered. Their offsets count from the start of the module.
    variants: tuple[tuple[Edit, ...], ...]
    # If there are none, this says why, in words that fit after "no fix, as".
    refusal: str = ""

    def fix(self, remarks: Sequence[str] = (UNVETTED,), edits: Sequence[Edit] = ()) -> Fix:
        unit = self.build.plan.reading.unit
        statement = unit.tree.statement_at(unit.to_module(self.finding.span.start))
        span = unit.to_file(unit.tree.header(statement)) if statement else self.finding.span
        standing = Standing.REPAIR if edits else Standing.UNVETTED
        title = f"{self.title} ({'; '.join(remarks)})"
        return Fix(self.finding.code, title, span, tuple(map(unit.to_file, edits)), standing)


@dataclass(frozen=True, eq=False)
class Repaired:
    fix: Fix
    after: Reading


def draft_repair(build: Build, repairable: Repairable) -> RepairDraft:
    reading, (finding, repair) = build.plan.reading, repairable
    try:
        variants = tuple(_edits(reading, change) for change in _changes(reading, repair))
    except CannotEditError as error:
        return RepairDraft(build, finding, repair_title(repair), (), str(error))
    return RepairDraft(build, finding, repair_title(repair), variants)


def _edits(reading: Reading, change: Callable[[Editor], None]) -> tuple[Edit, ...]:
    editor = Editor(reading)
    change(editor)
    return editor.edits()


def _changes(reading: Reading, repair: Repair) -> list[Callable[[Editor], None]]:
    require_editable(reading)
    written = Editor(reading).written
    match repair:
        case WidenIndex(op):
            return [partial(widen, first=written(op))]
        case FillMaskedLanes(load, value):
            return [partial(mending.fill_masked_lanes, load=written(load), value=value)]
        case SetByteCount(expect, count):
            return [partial(mending.set_byte_count, expect=written(expect), count=count)]
        case AddBarrier(after, before):
            return [
                partial(mending.add_barrier, above=place, barrier=barrier)
                for place in mending.barrier_places(written(after), written(before))
                for barrier in mending.BARRIERS
            ]


async def vet_repair(draft: RepairDraft, settings: Settings) -> Repaired | str:
    """It gives the reason where no variant works."""
    reasons = []
    for edits in draft.variants:
        unit = draft.build.plan.reading.unit
        after = await reread(draft.build.plan.reading, edits, settings)
        if after.module is None:
            continue
        build = await rebuilt(draft.build, after, settings)
        if build is None:
            reasons.append("the kernel doesn't compile with the edit")
            continue
        place = moved(draft.finding.span.start, [unit.to_file(each) for each in edits])
        old = await examine(draft.build, settings, kindred(draft.finding.code))
        new = await examine(build, settings, kindred(draft.finding.code))
        is_there = any(each.span.start == place for each in new.findings)
        if why := unconfirmed(old, new, is_there):
            reasons.append(why)
            continue
        # A repair isn't meant to save work, so more instructions are its price and no harm.
        remarks = [*compiled_price(draft.build, build, skips_work=True).remarks, CONFIRMED]
        return Repaired(draft.fix(remarks, edits), after)
    return next(iter(reasons), draft.refusal or "Triton doesn't accept the edit")


async def drafts_in(
    reading: Reading, settings: Settings, codes: Sequence[str]
) -> list[RepairDraft]:
    """It compiles each kernel for the chosen targets, and gives the repairs of these rules."""

    async def drafts_for(build: Build) -> list[RepairDraft]:
        found = await examine(build, settings, codes.__contains__)
        return [draft_repair(build, each) for each in found.repairable]

    found = await all_of(map(drafts_for, await chosen_builds(reading, settings)))
    return distinct([each for own in found for each in own])


def distinct(drafts: Sequence[RepairDraft]) -> list[RepairDraft]:
    """Targets mostly ask for the same edit. The gravest come first, and the silenced go."""
    kept: dict[object, RepairDraft] = {}
    for each in drafts:
        if not each.build.plan.reading.unit.is_silenced(each.finding):
            kept.setdefault((each.finding.code, each.finding.span, each.variants), each)
    return sorted(kept.values(), key=lambda each: list(Severity).index(each.finding.severity))


def moved(offset: int, edits: Sequence[Edit]) -> int:
    """It gives the place of the same character once the edits are made."""
    earlier = (each for each in edits if each.span.end <= offset)
    return offset + sum(len(each.text) - (each.span.end - each.span.start) for each in earlier)


def kindred(code: str) -> Callable[[str], bool]:
    """Too few bytes race and too many hang, so an edit could turn the one fault into the other."""
    pair = (async_race.CODE, barrier_deadlock.CODE)
    return (pair if code in pair else (code,)).__contains__


def unconfirmed(old: Examined, new: Examined, is_there: bool) -> str:
    """It says why a repair isn't known to work. A check that has gone blind confirms nothing."""
    if is_there:
        return "the finding stays after the edit"
    gaps = [each for each in new.coverage if not each.is_checked]
    if gaps and all(each.is_checked for each in old.coverage):
        return f"the edited kernel can't be checked: {gaps[0].detail}"
    return ""
