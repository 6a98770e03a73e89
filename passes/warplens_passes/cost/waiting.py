"""The time that warps spend waiting for results, beside the time for which they hold a unit.

docs/performance.md has the method, and how well it agrees with measurements.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from warplens_grammar.tree import Statement

from ..compiler.build import Build
from ..compiler.listing import Listing
from ..ir.model import Block, Op, Value
from ..ir.partitions import warps_running
from ..ir.traits import Trait
from ..targets.instructions import InstructionKind
from .frequencies import Frequencies

# These are the clocks until a result comes from a busy global memory, and from shared memory or
# another lane.
_FAR, _NEAR = 1000, 30
# Warps get their data at different times, so the next barrier waits this part of the wait again.
_SKEW = 0.4
# Large GPUs have about this many units, over which a small grid is spread.
_UNITS = 128
_PARTITIONS = 4
# This is the number of `relaxed` among an atomic's orderings. Any other has a fence.
_RELAXED = 1
# A reduce or a scan needs each shuffle's result for the next, once for each bit of the lane.
_SHUFFLES_IN_TURN = 5


def resident_warps(build: Build) -> int:
    """So many warps share a unit. A target whose limits are unknown gets one block."""
    resources, launch = build.resources, build.plan.launch
    assert resources is not None
    blocks = resources.occupancy.blocks if resources.occupancy else 1
    spread = math.ceil(math.prod(launch.grid) / _UNITS) if launch else blocks
    return max(min(blocks, spread), 1) * resources.num_warps


def waiting_clocks(
    build: Build,
    listing: Listing,
    ops: list[Op],
    often: Frequencies,
    busy: Mapping[Statement | None, float],
) -> list[tuple[Op, float]]:
    """`busy` has the clocks for which a block's warps hold a unit. The result is on that scale."""
    runs: dict[Statement | None, float] = defaultdict(float)
    for op in ops:
        runs[op.statement] += often.of(op) * warps_running(op)
    warp = _Warp(listing, often, {key: busy.get(key, 0.0) / n for key, n in runs.items() if n})
    waits = [
        (op, clocks * often.of(op) * warps_running(op))
        for block in dict.fromkeys(op.block for op in ops if not op.is_function)
        if not (block.owner and block.owner.has(Trait.CROSSES_THREADS))
        for op, clocks in warp.waits(block)
    ]
    work, idle = sum(busy.values()), sum(clocks for _, clocks in waits)
    slowing = _slowing(work, idle, math.ceil(resident_warps(build) / _PARTITIONS))
    return [(op, clocks / slowing) for op, clocks in waits]


def _slowing(work: float, idle: float, warps: int) -> float:
    """Work takes this many times as long for queueing behind other warps (mean value analysis)."""
    slowing = 1.0
    for others in range(1, warps if work else 0):
        slowing = 1 + others * work * slowing / (work * slowing + idle)
    return slowing


def _is_load(op: Op) -> bool:
    return op.has(Trait.GLOBAL_LOAD, Trait.TILE_LOAD) and not op.has(Trait.ASYNC)


@dataclass(frozen=True)
class _Arrival:
    time: float
    load: Op


@dataclass(frozen=True)
class _Warp:
    listing: Listing
    often: Frequencies
    # One warp is busy for so long each time that it runs an op.
    clocks: Mapping[Statement | None, float]

    def waits(self, block: Block) -> Iterator[tuple[Op, float]]:
        """It runs a block's ops in order, and charges each wait to the op that is waited for.

        Compilers start a load as early as its address and the last store or barrier allow, so
        that neighbouring loads share one wait.
        """
        now = earliest = skew = 0.0
        coming: dict[Value, _Arrival] = {}
        for op in block.ops:
            inside = list(op.walk())
            code = [
                each.kind for e in inside if e.statement for each in self.listing.own(e.statement)
            ]
            used = [coming[each] for e in inside for each in e.operands if each in coming]
            last = max(used, key=lambda each: each.time, default=None)
            # What a block hands on isn't waited for here, and a mere new name waits for nothing.
            if last and last.time > now and code and (op.regions or not op.has(Trait.STRUCTURE)):
                yield last.load, last.time - now
                now, skew = last.time, _SKEW * (last.time - now)
            if _is_load(op):
                start = max(earliest, last.time if last else 0.0)
                last = _Arrival(start + _FAR, op) if code else None
            elif op.has(Trait.ATOMIC):
                last = _Arrival(now + _FAR, op)
            coming.update((each, last) for each in op.results if last)
            own, meets = self._own_wait(op), InstructionKind.BARRIER in code
            if meets and not op.has(Trait.STRUCTURE):
                own, skew = own + (skew if warps_running(op) > 1 else 0.0), 0.0
            if own:
                yield op, own
            # The time that a load's bytes take comes on top of the wait for the first of them.
            now += own + (0.0 if _is_load(op) else self._busy(op, inside))
            if meets or op.has(Trait.STRUCTURE, Trait.GLOBAL_STORE, Trait.ATOMIC):
                earliest = now

    def _busy(self, op: Op, inside: list[Op]) -> float:
        total = sum(self.clocks.get(each.statement, 0.0) * self.often.of(each) for each in inside)
        return total / self.often.of(op) if total else 0.0

    def _own_wait(self, op: Op) -> float:
        if op.has(Trait.ATOMIC) and op.integer("sem") not in (None, _RELAXED):
            return _FAR
        if op.has(Trait.STRUCTURE) or op.statement is None:
            return 0
        kinds = [each.kind for each in self.listing.own(op.statement)]
        steps = (InstructionKind.BARRIER in kinds) + (InstructionKind.SHARED_LOAD in kinds)
        in_turn = _SHUFFLES_IN_TURN if op.has(Trait.CROSSES_THREADS) else 1
        return (steps + min(kinds.count(InstructionKind.SHUFFLE), in_turn)) * _NEAR
