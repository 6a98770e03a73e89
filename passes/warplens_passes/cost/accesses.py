"""Global loads and stores: how wide each could be, what keeps it narrower, and where lanes land."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from warplens_grammar.types import Type

from ..base.wording import listed
from ..compiler.build import Build
from ..ir import ops
from ..ir.layouts.linear import LinearLayout
from ..ir.model import Op, Value, module_integer
from ..ir.traits import access_noun, is_global_access
from ..targets.instructions import GLOBAL_KINDS
from .addresses import Addresses, Affine, axis_bits, is_argument
from .polynomials import Monomial, Polynomial, TooComplexError

WIDEST_BITS = 128
_CARRYING_MASKS = (ops.CONVERT, ops.BROADCAST, *ops.BITWISE)


@dataclass(frozen=True)
class Blocker:
    """A value that isn't known to be a multiple of the vector's length."""

    value: Value | None
    # It is "address" or "mask".
    part: str


@dataclass(frozen=True, eq=False)
class Access:
    op: Op
    address: Affine
    layout: LinearLayout
    # This is the type of its pointers, or of its offsets.
    type: Type
    element_bits: int
    # This is the width of its widest instruction, or 0 if it has none.
    bits: int
    addresses: Addresses

    @property
    def noun(self) -> str:
        return access_noun(self.op)

    @property
    def contiguous(self) -> tuple[int, int]:
        """The axis along which addresses are consecutive, and for how many elements."""
        runs = []
        for axis in range(len(self.layout.shape)):
            steps = [self.address.steps[bit].constant for bit in axis_bits(self.layout.shape, axis)]
            wrong = (power for power, step in enumerate(steps) if step != 1 << power)
            runs.append((axis, 1 << next(wrong, len(steps))))
        return max(runs, key=lambda run: run[1])

    @property
    def possible(self) -> int:
        """The elements that one instruction could move, with every thread still at work."""
        warps = module_integer(self.op, "ttg.num-warps") or 1
        threads = max(warps, 1 << len(self.layout.warp)) << len(
            self.layout.lane + self.layout.block
        )
        share = max(math.prod(self.layout.shape) // threads, 1)
        return min(self.contiguous[1], WIDEST_BITS // self.element_bits, share)

    @property
    def possible_bits(self) -> int:
        return self.possible * self.element_bits

    @property
    def layout_allows(self) -> int:
        return self.layout.run_along(self.contiguous[0])

    def blockers(self) -> list[Blocker]:
        length, shape = self.possible, self.layout.shape
        inner = axis_bits(shape, self.contiguous[0])[: length.bit_length() - 1]
        parts = [("address", self.address)]
        if mask := self.op.optional_operand("mask"):
            parts += [("mask", each) for each in self._comparisons(mask, self.contiguous[0])]
        terms = []
        for part, affine in parts:
            outer = [step for bit, step in enumerate(affine.steps) if bit not in inner]
            for each in (affine.base, *(outer if part == "address" else ())):
                terms += [(term, part) for term in each.not_multiples_of(length)]
        found: list[Blocker] = []
        for term, part in sorted(terms, key=lambda each: len(each[0])):
            found.append(Blocker(_culprit(term, {each.value for each in found}), part))
        return sorted(
            dict.fromkeys(found), key=lambda b: (b.part, b.value.index if b.value else -1)
        )

    def _comparisons(self, mask: Value, axis: int) -> Iterator[Affine]:
        """The difference of the two sides of each comparison that changes along the axis."""
        op = mask.op
        if op is None or mask.type.shape[axis : axis + 1] in ((), (1,)):
            return
        if op.kind in _CARRYING_MASKS:
            for operand in op.operands:
                yield from self._comparisons(operand, axis)
        elif op.kind is ops.EXPAND_DIMS:
            yield from self._comparisons(op.operands[0], axis - (axis > (op.integer("axis") or 0)))
        elif op.kind is ops.COMPARE:
            with suppress(TooComplexError):
                left, right = map(self.addresses.of, op.operands)
                if (left - right).steps[axis_bits(mask.type.shape, axis)[0]]:
                    yield left - right

    def lane_distances(self) -> list[Polynomial]:
        """For each bit of the lane that picks other elements, how far on those are."""
        steps = self.address.steps
        return [
            sum((step for bit, step in enumerate(steps) if basis >> bit & 1), Polynomial())
            for basis in filter(None, self.layout.lane)
        ]


def _culprit(term: Monomial, blamed: set[Value | None]) -> Value | None:
    """It picks the factor of a product that a promise could best be made about."""
    values = (each.value for each in term if each.value)
    return min(values, key=lambda v: (v not in blamed, not is_argument(v), v.index), default=None)


def why_narrow(access: Access) -> str:
    """The answer is empty if nothing in the address or the mask explains it."""
    parts: dict[Value | None, list[str]] = {}
    for blocker in access.blockers():
        parts.setdefault(blocker.value, []).append(blocker.part)
    reasons, length = [], access.possible
    for value, found_in in parts.items():
        name = "a constant" if value is None else f"`{value.name}`" if value.name else "a value"
        lack = f"isn't {'known to be ' if value else ''}a multiple of {length}"
        lack = "has no `tt.divisibility`" if is_argument(value) else lack
        reasons.append(f"{name} in the {listed(found_in)} {lack}")
    return listed(list(dict.fromkeys(reasons)))


def accesses(build: Build) -> Iterator[Access]:
    assert build.lowered is not None
    addresses = Addresses()
    for op in filter(is_global_access, build.lowered.ops):
        pointer = op.operand("pointer")
        tensor = op.optional_operand("offsets") or pointer
        layout = build.lowered.module.layout(tensor.type)
        if layout is None or op.statement is None:
            continue
        with suppress(TooComplexError):
            address = addresses.of(tensor)
            address = address if tensor is pointer else address + addresses.of(pointer)
            own = (
                each.bits for each in build.listing.own(op.statement) if each.kind in GLOBAL_KINDS
            )
            element = pointer.type.pointee_bits
            widest = max(own, default=0)
            yield Access(op, address, layout, tensor.type, element, widest, addresses)
