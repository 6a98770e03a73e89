"""The accesses on AMD that have an address for each lane, where a buffer op has an offset."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..base.launch import TensorArgument
from ..compiler.build import Build
from ..ir.model import Op, Value
from ..ir.pointers import bases_of
from ..ir.traits import Trait
from ..targets.instructions import InstructionKind
from .accesses import Access, accesses
from .addresses import is_argument
from .polynomials import Polynomial

PROMISE = "tt.pointer_range"
# A buffer op reaches this many bytes.
REACH = 1 << 31
# A limit on a stride should hold for configs whose tiles are this much larger.
_HEADROOM = 4


@dataclass(frozen=True)
class PointerAccess:
    access: Access
    # This argument lacks the promise.
    base: Value
    # Whether it has a mask, which became branches.
    has_branches: bool

    @property
    def op(self) -> Op:
        return self.access.op


def plain_accesses(build: Build) -> Iterator[PointerAccess]:
    """Atomics are left out, as many have no buffer form."""
    for access in accesses(build) if build.target.backend == "hip" else ():
        op = access.op
        if op.optional_operand("offsets") or op.has(Trait.ATOMIC) or access.type.size == 1:
            continue
        base, *others = bases_of(op) or [None]
        is_kernels = base and build.lowered and base.block.owner is build.lowered.kernel
        if base and is_kernels and not others and PROMISE not in base.attributes:
            own = build.listing.own(op.statement)
            jumps = any(each.kind is InstructionKind.BRANCH for each in own)
            yield PointerAccess(access, base, jumps and op.optional_operand("mask") is not None)


def launched_bytes(build: Build, base: Value) -> int | None:
    """Triton goes by the size of the whole storage, even for a small view of it."""
    launch = build.plan.launch
    given = launch.arguments[base.index] if launch else None
    return (
        launch.storages[given.storage].bytes
        if launch and isinstance(given, TensorArgument)
        else None
    )


def stride_limits(access: Access) -> dict[Value, int] | None:
    """Within a power of two for each stride, one tile is in a buffer op's reach.

    It is None unless the distances between lanes follow from arguments alone.
    """
    span = sum(access.address.steps, Polynomial.of(1))
    strides = [each.value for each in span.unknowns]
    if not access.address.is_exact or not all(map(is_argument, strides)):
        return None
    if any(factor < 0 for step in access.address.steps for _, factor in step.terms):
        return None
    for limit in (1 << power for power in range(30, 0, -1)):
        elements = sum(factor * limit ** len(term) for term, factor in span.terms)
        if elements * access.element_bits // 8 * _HEADROOM < REACH:
            return dict.fromkeys(sorted(filter(None, strides), key=lambda e: e.index), limit)
    return None
