"""How much faster a kernel may be with other options. docs/fixes.md has the method."""

from __future__ import annotations

from dataclasses import dataclass

from ..compiler.build import Build
from ..targets.rates import Pipe, rates_for
from .ranking import rank
from .unlisted import STREAMED_CLOCKS
from .waiting import resident_warps

# With this many warps resident, a unit is idle for half of the time. Kernels vary over this range.
_HALF_IDLE_WARPS = (0, 4, 16)
# Spills beyond this many bytes for a unit don't stay in its first cache.
_CACHE_BYTES = 256 << 10
# Instructions don't show how much waiting a stage hides, so losing one may cost this factor.
_LOST_STAGE = 1.3


@dataclass(frozen=True)
class Speedup:
    likely: float
    # This is under the least favourable guess at what isn't known.
    least: float


def speedup(before: Build, after: Build, has_fewer_stages: bool = False) -> Speedup | None:
    """Both must have their machine code, and do the same work in each block."""
    old, new = block_times(before), block_times(after)
    if not (old and new):
        return None
    ratios = [was / now for was, now in zip(old, new, strict=True)]
    return Speedup(ratios[1], min(ratios) / (_LOST_STAGE if has_fewer_stages else 1))


def block_times(build: Build) -> list[float]:
    """These are the clocks that one block holds a unit for, under each guess. It may be empty."""
    resources = build.resources
    if not (resources and resources.occupancy and resources.occupancy.blocks and build.machine):
        return []
    ranking, warps = rank(build, build.machine, "", estimates=True), resident_warps(build)
    spilled = resources.usage.stack_bytes * warps * build.target.warp_size
    missed = ranking.part_of_work(Pipe.SPILL) * max(1 - _CACHE_BYTES / max(spilled, 1), 0)
    slowing = STREAMED_CLOCKS * build.target.warp_size / 32 / rates_for(build.target).access
    clocks = ranking.clocks * (1 + missed * slowing)
    return [clocks * (1 + half / warps) for half in _HALF_IDLE_WARPS] if clocks else []
