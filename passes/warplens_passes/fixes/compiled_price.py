"""Prices a change by compiling the kernel before and after it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..base.wording import change, size
from ..compiler.build import Build
from ..cost.ranking import Ranking, ranking_of
from ..cost.work import NOTABLE_SHARE, Effort, Work, compiled_work
from ..ir.traits import access_noun, is_global_access
from ..targets.instructions import GLOBAL_KINDS
from ..targets.limits import limits_for
from .price import (
    Harm,
    HarmKind,
    Price,
    conflict_harms,
    gain_of,
    work_harms,
)
from .resource_price import resource_price

# What moves data between threads. A change is cheaper only if it lessens that or frees a resource.
_TRAFFIC = {Effort.BARRIER: 16, Effort.SHARED: 4, Effort.SHUFFLE: 2}
_LOOP_FACTOR = 8
# PTX has a special function for each division, though ptxas shares one reciprocal among them.
_BESIDE_MACHINE_CODE = [each for each in Effort if each not in (Effort.SIMPLE, Effort.SPECIAL)]


def compiled_price(
    before: Build,
    after: Build,
    skips_work: bool = False,
    counted: str = "",
    efforts: Iterable[Effort] = Effort,
) -> Price:
    """Both must have compiled. With `skips_work`, more instructions are no harm.

    `counted` leads the changes, and the counts of these efforts follow it.
    """
    assert before.resources is not None and after.resources is not None
    old, new = before.resources, after.resources
    was, now = compiled_work(before, after)
    changes = [*filter(None, [counted]), *_instruction_changes(was, now, list(efforts))]
    traffic = sum(
        (now.counts[effort, looped] - was.counts[effort, looped])
        * weight
        * (_LOOP_FACTOR if looped else 1)
        for effort, weight in _TRAFFIC.items()
        for looped in (True, False)
    )
    held = resource_price(old, new)
    changes += held.changes
    widths = list(_width_changes(before, after))
    changes += [f"{noun} widen from {a} to {b} bits" for noun, a, b in widths if b > a]
    if not changes and (more := now.counts.total() - was.counts.total()):
        changes.append(change(more, "instruction"))
    harms = [each for each in held.harms if each.kind is HarmKind.SPILLS]
    harms += [Harm(HarmKind.NARROWER, a, b, noun) for noun, a, b in widths if b < a]
    harms += conflict_harms(was, now)
    # Each of those harms adds instructions, which needn't be said again.
    if not harms and not skips_work:
        harms += work_harms(was, now)
    limits = limits_for(after.target)
    if limits and new.shared_bytes > max(limits.shared_per_block, old.shared_bytes):
        harms.append(Harm(HarmKind.SHARED_LIMIT, limits.shared_per_block, new.shared_bytes))
    else:
        harms += [each for each in held.harms if each.kind is HarmKind.OCCUPANCY]
    widening = sum(b - a for _, a, b in widths)
    gain = gain_of(was, now)
    frees = traffic == 0 and (held.cheaper or widening > 0 or new.shared_bytes < old.shared_bytes)
    untangles = now.conflicts.total() < was.conflicts.total() and gain > 0
    costlier = any(harm.kind is HarmKind.WORK for harm in harms)
    cheaper = (traffic < 0 or frees or untangles) and not costlier
    rank = (-widening, traffic, new.usage.registers - old.usage.registers)
    return Price(
        tuple(changes),
        tuple(harms),
        cheaper,
        False,
        rank,
        gain,
        was.hides(was.total - now.total),
    )


def machine_price(before: Build, after: Build) -> Price:
    """It leads with the count of machine instructions, as PTX hides what arithmetic costs."""
    if before.is_trap:
        return Price(
            (f"it launches, with {size(after.data.shared_bytes)} shared",), (), True, False
        )
    if not (before.machine and after.machine):
        return compiled_price(before, after)
    old, new = before.machine.instructions, after.machine.instructions
    whole = f"{len(old):,} to {len(new):,} instructions"
    first, second = ranking_of(before), ranking_of(after)
    if len(first.loops) == len(second.loops) and _copies(first) != _copies(second):
        # An iteration is another amount of work now, so the counts in loops can't be compared.
        is_faster = second.clocks <= first.clocks
        return compiled_price(before, after, is_faster, f"{whole}, unrolled differently", ())
    was, now = (sum(each.loop_depth > 0 for each in code) for code in (old, new))
    if was == now and len(old) == len(new):
        return compiled_price(before, after)
    count = whole if was == now else f"{was:,} to {now:,} instructions in loops"
    return compiled_price(before, after, counted=count, efforts=_BESIDE_MACHINE_CODE)


def _copies(ranking: Ranking) -> list[int]:
    return [each.unrolled for each in sorted(ranking.loops, key=lambda each: each.op.order)]


def _instruction_changes(was: Work, now: Work, efforts: list[Effort]) -> list[str]:
    """Traffic is always listed, and any other class where it changes the cost notably."""
    for looped in (True, False):
        changes = []
        for effort in efforts:
            place = effort, looped
            more = now.counts[place] - was.counts[place]
            notable = abs(now.costs[place] - was.costs[place]) >= NOTABLE_SHARE * was.total
            if more and (effort in _TRAFFIC or effort is Effort.CONFLICT or notable):
                where = " per iteration" if looped else ""
                changes.append(change(more, effort.noun, effort.plural) + where)
        # Beside a change in the loop, one outside it isn't worth the room in a title.
        if changes:
            return changes
    return []


def access_widths(build: Build) -> list[tuple[str, int]]:
    """It gives what each access to global memory does, and the bits of its widest part."""
    listing, module = build.listing, build.plan.reading.module
    assert module is not None
    found = []
    for op in filter(is_global_access, module.ops):
        own = [each.bits for each in listing.own(op.statement) if each.kind in GLOBAL_KINDS]
        found.append((f"{access_noun(op)}s", max(own, default=0)))
    return found


def _width_changes(before: Build, after: Build) -> Iterator[tuple[str, int, int]]:
    old, new = access_widths(before), access_widths(after)
    if [noun for noun, _ in old] != [noun for noun, _ in new]:
        # Accesses came, went or moved, so only the narrowest of each kind can be compared.
        nouns = sorted({noun for noun, _ in old} & {noun for noun, _ in new})
        old, new = ([min(p for p in each if p[0] == noun) for noun in nouns] for each in (old, new))
    pairs = ((noun, a, b) for (noun, a), (_, b) in zip(old, new, strict=True) if a and b and a != b)
    yield from dict.fromkeys(pairs)
