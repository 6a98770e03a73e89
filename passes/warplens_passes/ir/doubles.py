"""Finds fp64 work that nobody asked for: an fp64 scalar widens every tensor that it meets."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from . import ops
from .model import Op, Value
from .repeats import float_constant, seed_of, spreading
from .traits import Trait, is_elementwise, is_pure

WIDENING = ("arith.extf", "arith.sitofp", "arith.uitofp")
SMALLEST_SINGLE, LARGEST_SINGLE = 2.0**-126, (2 - 2.0**-23) * 2.0**127
# Whoever writes these has chosen the type.
_DELIBERATE = ("tt.bitcast", "arith.bitcast", ops.ASSEMBLY.name)
_FOLDS = (ops.REDUCE, ops.SCAN)

# It gives where in the source an op came from, and something false if that isn't known.
SourceOf = Callable[[Op], Hashable]


class Widener(Enum):
    """The kind of fp64 scalar that is to blame."""

    ARGUMENT = auto()
    # Triton makes fp64 of a number that fp32 can't hold.
    CONSTANT = auto()
    CAST = auto()


@dataclass(frozen=True, eq=False)
class Promotion:
    """One connected stretch of fp64 work on tensors that were narrower."""

    culprit: Widener
    # This is the argument, the constant, or the result of the cast.
    value: Value
    # These widen the tensors, in the order of the text.
    widenings: tuple[Op, ...]
    # These are all the ops that make or take the widened values.
    ops: tuple[Op, ...]
    # Each is an op and the place of an fp64 operand that it takes from outside.
    inlets: tuple[tuple[Op, int], ...]


def is_double(value: Value) -> bool:
    return value.type.element.text == "f64"


def fits_single(number: float) -> bool:
    is_special = number == 0 or not math.isfinite(number)
    return is_special or SMALLEST_SINGLE <= abs(number) <= LARGEST_SINGLE


def has_double_data(kernel: Op) -> bool:
    """Whether it reads or writes fp64 through a pointer or a descriptor."""
    types = (v.type for op in kernel.walk() for v in (*op.results, *op.arguments))
    holders = {each for each in types if not each.element.is_number}
    return any(part.text == "f64" for each in holders for part in each.walk())


def promotions(own: Sequence[Op], source_of: SourceOf) -> Iterator[Promotion]:
    """A stretch is left out if any of it shows that fp64 was meant."""
    widenings = [op for op in own if _widens_tensor(op)]
    stretches: list[set[Op]] = []
    for first in widenings:
        reached = _reached(first)
        touching = [each for each in stretches if each & reached]
        stretches = [each for each in stretches if each not in touching]
        stretches.append(reached.union(*touching))
    for stretch in stretches:
        ordered = tuple(sorted(stretch, key=lambda op: op.order))
        starts = tuple(op for op in ordered if op in widenings)
        if all(map(_is_plain, ordered)) and all(_is_implied(op, source_of) for op in starts):
            yield from _blamed(starts, ordered, source_of)


def _is_uniform(value: Value) -> bool:
    return seed_of(value).type.size == 1 or float_constant(value) is not None


def _widens_tensor(op: Op) -> bool:
    return op.name in WIDENING and is_double(op.result) and not _is_uniform(op.operands[0])


def _reached(first: Op) -> set[Op]:
    found, pending = set[Op](), [first]
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            pending += op.walk() if op.kind in _FOLDS else ()
            pending += (user for each in op.results if is_double(each) for user in each.users)
    return found


def _is_plain(op: Op) -> bool:
    """A loop can't widen what it carries, so an fp64 accumulator was declared as one."""
    is_in_fold = any(each.kind in _FOLDS for each in (op, op.parent) if each)
    return op.name not in _DELIBERATE and (is_pure(op) or is_in_fold)


def _takers(value: Value) -> Iterator[tuple[Op, Value]]:
    """These compute with the value, perhaps after a change of its shape or layout."""
    for user in value.users:
        if user.has(Trait.RENAMES, Trait.KEEPS_VALUES):
            yield from _takers(user.result)
        else:
            yield user, value


def _is_implied(widening: Op, source_of: SourceOf) -> bool:
    """Triton widens an operand only to match another, and gives that the place of their op."""
    takers = list(_takers(widening.result))
    for op, value in takers:
        others = [each for each in op.operands if each is not value and is_double(each)]
        if not is_elementwise(op) or all(_is_only_widened(each) for each in others):
            return False
    places = {source_of(op) for op, _ in takers}
    return not (source_of(widening) and all(places)) or source_of(widening) in places


def _is_only_widened(value: Value) -> bool:
    op = seed_of(value).op
    return op is not None and _widens_tensor(op)


def _blamed(
    widenings: tuple[Op, ...], stretch: tuple[Op, ...], source_of: SourceOf
) -> Iterator[Promotion]:
    made = {value for op in stretch for value in (*op.results, *op.arguments)}
    inlets = tuple(
        (op, place)
        for op in stretch
        for place, value in enumerate(op.operands)
        if is_double(value) and value not in made
    )
    # The first op that takes a widened value is where it began.
    first = min((op for each in widenings for op, _ in _takers(each.result)), key=lambda o: o.order)
    given = (op.operands[place] for op, place in inlets if op is first)
    found = [each for value in given for each in _culprits(value, first, source_of, set())]
    if found:
        culprit, value = min(found, key=lambda each: each[0].value)
        yield Promotion(culprit, value, widenings, stretch, inlets)


def _culprits(
    value: Value, taker: Op, source_of: SourceOf, seen: set[Value]
) -> Iterator[tuple[Widener, Value]]:
    op, owner = value.op, value.block.owner
    if value in seen or not is_double(value):
        return
    seen.add(value)
    if op is None:
        if owner is not None and owner.kind is ops.FUNCTION and not value.type.is_shaped:
            yield Widener.ARGUMENT, value
    elif (number := float_constant(value)) is not None and not spreading(value):
        if not fits_single(number):
            yield Widener.CONSTANT, value
    elif op.name in WIDENING:
        # One in the same place as the arithmetic only follows a tensor that was widened by hand.
        places = source_of(op), source_of(taker)
        is_own = taker not in (each for each, _ in _spread_to(value))
        if is_own or (all(places) and places[0] != places[1]):
            yield Widener.CAST, value
    elif is_pure(op):
        for each in op.operands:
            yield from _culprits(each, taker, source_of, seen)


def _spread_to(scalar: Value) -> Iterator[tuple[Op, Value]]:
    for op, value in _takers(scalar):
        yield from _takers(op.result) if op.kind is ops.SPLAT else [(op, value)]
