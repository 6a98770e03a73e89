"""Prices a change from layouts alone, for a function that hasn't been or can't be compiled."""

from __future__ import annotations

from collections import Counter

from ..base.target import Target
from ..base.wording import change
from ..cost.work import Effort, estimated_work
from ..ir import ops
from ..ir.converts import cost_of, cost_of_moving, movement_of
from ..ir.layouts.linear import LinearLayout
from ..ir.layouts.movement import Movement
from ..ir.model import Module, Op
from ..ir.traits import is_global_access
from .price import Harm, HarmKind, Price, conflict_harms, gain_of, work_harms

_WIDEST_BITS = 128


def estimated_price(
    before: Module, after: Module, changed: Op, target: Target, skips_work: bool = False
) -> Price:
    """Shares are of the function around `changed`, an op of `before`."""
    place = before.functions.index(changed.function or changed)
    given, left = (estimated_work(each, each.functions[place], target) for each in (before, after))
    (old, old_cost), (new, new_cost) = _traffic(before), _traffic(after)
    changes = [
        f"{change(new[key] - old[key], key[1])}{key[2]}{' per iteration' if key[0] else ''}"
        for key in sorted(old | new, key=lambda key: (not key[0], key))
        if new[key] != old[key]
    ]
    for looped in (True, False):
        key = Effort.CONFLICT, looped
        if more := left.counts[key] - given.counts[key]:
            where = " per iteration" if looped else ""
            changes.append(change(more, Effort.CONFLICT.noun, Effort.CONFLICT.plural) + where)
    harms, widening = [], 0
    accesses = ([op for op in each.ops if is_global_access(op)] for each in (before, after))
    for was, now in zip(*accesses, strict=False):
        first, second = _layout(before, was), _layout(after, now)
        if first is None or second is None or first == second:
            continue
        # A layout with one element to a thread says nothing of how memory is ordered.
        known = first.fastest_axis is not None and first.run_along(first.fastest_axis) > 1
        axis = (first if known else second).fastest_axis or 0
        a, b = (min(each.run_along(axis) * _bits(was), _WIDEST_BITS) for each in (first, second))
        widening += b - a
        if b < a:
            harms.append(Harm(HarmKind.NARROWER, a, b, "an access"))
    harms += conflict_harms(given, left)
    costlier = [] if harms or skips_work else work_harms(given, left)
    gain = gain_of(given, left)
    untangles = left.conflicts.total() < given.conflicts.total() and gain > 0
    cheaper = (new_cost < old_cost - 1 or untangles) and not costlier
    found = tuple(dict.fromkeys(harms + costlier))
    return Price(
        tuple(changes[:3]),
        found,
        cheaper,
        True,
        (-widening, new_cost),
        gain,
        given.hides(given.total - left.total),
    )


def _traffic(module: Module) -> tuple[Counter[tuple[bool, str, str]], int]:
    counts: Counter[tuple[bool, str, str]] = Counter()
    cost = 0
    for op in module.ops:
        if op.kind is ops.CONVERT:
            movement = movement_of(module, op)
            where = Movement.WARPS if movement is None else movement
            noun, words = ("free convert", "") if where.is_free else ("convert", f" {where.words}")
            counts[bool(op.loops), noun, words] += 1
            cost += cost_of(module, op)
        elif op.kind is ops.SHARED_LOAD:
            counts[bool(op.loops), "local_load", ""] += 1
            cost += cost_of_moving(op.result, Movement.LANES)
    return counts, cost


def _layout(module: Module, access: Op) -> LinearLayout | None:
    return next((module.layout(v.type) for v in access.operands if v.type.is_tensor), None)


def _bits(access: Op) -> int:
    return access.operand("pointer").type.pointee_bits
