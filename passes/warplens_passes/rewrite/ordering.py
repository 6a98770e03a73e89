"""Whether accesses to global memory can move to other threads.

One thread's accesses stay in order. Two threads' accesses do so only across a barrier, so a new
layout can turn a read of the thread's own store into a race.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..ir import ops
from ..ir.model import Op
from ..ir.pointers import bases_of
from ..ir.traits import Trait, is_elementwise

# The bits of `ttg.barrier`'s address spaces for global reads and writes.
_GLOBAL = 0b110


def can_change_threads(accesses: Collection[Op]) -> bool:
    """It takes the accesses of one function that all get new layouts."""
    function = next(iter(accesses)).function
    others = [op for op in function.walk() if _reads(op) or _writes(op)] if function else []
    return not any(
        _may_race(*sorted((access, other), key=lambda op: op.order))
        for access in accesses
        for other in others
        if other is not access
    )


def _reads(op: Op) -> bool:
    if op.has(Trait.ATOMIC):
        return bool(op.result.uses)
    loads = op.has(Trait.GLOBAL_LOAD, Trait.ASYNC_LOAD, Trait.TILE_LOAD, Trait.CALL)
    return loads or op.kind is ops.COMPARE_AND_SWAP or _is_opaque(op)


def _writes(op: Op) -> bool:
    stores = op.has(Trait.GLOBAL_STORE, Trait.ATOMIC, Trait.TILE_STORE, Trait.ON_STORE_QUEUE)
    return stores or op.has(Trait.CALL) or op.kind is ops.COMPARE_AND_SWAP or _is_opaque(op)


def _is_opaque(op: Op) -> bool:
    return op.has(Trait.FOREIGN) and not op.flag("pure")


def _may_race(first: Op, second: Op) -> bool:
    """A read after a write counts through any pointer. Other pairs count through one argument."""
    if not (_writes(first) or _writes(second)):
        return False
    # Different groups of warps share no thread, whatever the layouts.
    around = next(op for op in first.ancestors() if second.is_inside(op))
    if around.has(Trait.SPECIALISES) and not any(
        first.ancestor_in(block) and second.ancestor_in(block)
        for each in around.regions
        for block in each
    ):
        return False
    if not (_writes(first) and _reads(second)):
        ours, theirs = bases_of(first), bases_of(second)
        if ours is not None and theirs is not None and not ours & theirs:
            return False
    forwards, backwards = _barriers_between(first, second)
    in_one_loop = any(second.is_inside(loop) for loop in first.loops)
    return not (forwards or _updates_in_place(first, second)) or (in_one_loop and not backwards)


def _barriers_between(first: Op, second: Op) -> tuple[bool, bool]:
    """Whether one is sure to run from the first to the second, and from there around a loop."""
    barriers = [op for op in _beside(first, second) if _is_global_barrier(op)]
    loop = next((each for each in first.loops if second.is_inside(each)), None)
    return (
        any(first.order < op.order < second.order for op in barriers),
        any(op.parent is loop and not first.order < op.order < second.order for op in barriers),
    )


def _beside(*accesses: Op) -> Iterator[Op]:
    """Yields the ops of the blocks around these, which run whenever the path leads past them."""
    for block in {each.block for access in accesses for each in (access, *access.ancestors())}:
        yield from block.ops


def _is_global_barrier(op: Op) -> bool:
    spaces = op.integer("addrSpace") or 0
    return op.kind is ops.GPU_BARRIER or (op.kind is ops.BARRIER and spaces & _GLOBAL == _GLOBAL)


def _updates_in_place(load: Op, store: Op) -> bool:
    """Whether each element is stored where it was loaded from, and has to wait for that load."""
    if not (load.has(Trait.GLOBAL_LOAD) and store.has(Trait.GLOBAL_STORE)):
        return False
    if load.operands_as("pointer", "offsets") != store.operands_as("pointer", "offsets"):
        return False
    reached = [load.result]
    for value in reached:
        passing = (op for op in value.users if is_elementwise(op) or op.kind is ops.CONVERT)
        reached += [op.result for op in passing if op.result not in reached]
    return store.operand("value") in reached
