"""Atomics that pay for an ordering which their own result can't need."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from ..compiler.build import Build
from ..ir import ops
from ..ir.model import Op, Value
from ..ir.pointers import bases_of
from ..ir.traits import Trait, is_global_access

_ACQUIRE_RELEASE = 4
_EXCHANGE = 10
# AMD's fences are instructions that write back or invalidate a cache.
_AMD_FENCE = re.compile(r"(?:buffer|global)_(?:wb|inv|gl\d_inv)")
# ptxas puts a `MEMBAR` before each of these, and invalidates the L1 cache after it.
_PTX_FENCE = re.compile(r"(?:atom|red|fence)(?=.*\.acq_rel)(?=.*\.(?:gpu|sys))")
_WRITING = (Trait.GLOBAL_STORE, Trait.TILE_STORE, Trait.ATOMIC, Trait.CALL)


@dataclass(frozen=True)
class Fenced:
    op: Op
    # These are the opcodes of its fences.
    fences: tuple[str, ...]
    # This op may rely on the ordering, as it waits for other programs or uses the same memory.
    signal: Op | None


def fenced_atomics(build: Build) -> Iterator[Fenced]:
    assert build.lowered is not None
    every = build.lowered.ops
    writes = [op for op in every if op.has(*_WRITING)]
    signals = [op for op in every if _signals(op, writes)]
    pattern = _AMD_FENCE if build.target.backend == "hip" else _PTX_FENCE
    for op in every:
        is_default = op.has(Trait.ATOMIC) and op.integer("sem") == _ACQUIRE_RELEASE
        if not is_default or op.statement is None or op.result.uses or op in signals:
            continue
        opcodes = dict.fromkeys(each.opcode for each in build.listing.own(op.statement))
        if fences := tuple(filter(pattern.match, opcodes)):
            counts = [op] if _is_integer(op) and _follows_a_write(op, writes) else []
            yield Fenced(op, fences, next(chain(counts, signals, _sharing(op, every)), None))


def _sharing(atomic: Op, every: list[Op]) -> Iterator[Op]:
    """The barriers around the atomic also order this program's loads and stores of its memory."""
    own = bases_of(atomic) or set()
    plain = (op for op in every if is_global_access(op) and not op.has(Trait.ATOMIC))
    return (op for op in plain if own & (bases_of(op) or set()))


def _signals(op: Op, writes: list[Op]) -> bool:
    """Whether it takes or frees a lock, polls, or tells other programs of what came before it."""
    if op.name.endswith("atomic_cas") or op.flag("isVolatile"):
        return True
    if not op.has(Trait.ATOMIC):
        return False
    if op.integer("atomic_rmw_op") == _EXCHANGE:
        return True
    if op.result.uses:
        return _is_integer(op) or any(each.kind is ops.WHILE for each in op.loops)
    traits = _is_constant(op.operand("value")), op.result.type.size == 1, _is_integer(op)
    # With any two of these it is a flag or a counter.
    return sum(traits) > 1 and _follows_a_write(op, writes)


def _is_integer(atomic: Op) -> bool:
    return not atomic.result.type.element.is_float


def _is_constant(value: Value) -> bool:
    return value.op is not None and value.op.kind is ops.CONSTANT


def _follows_a_write(atomic: Op, writes: list[Op]) -> bool:
    """A write that comes later in a loop is earlier for the next iteration."""
    return any(
        write.function is not atomic.function
        or write.order < atomic.order
        or not set(write.loops).isdisjoint(atomic.loops)
        for write in writes
        if write.statement is not atomic.statement
    )
