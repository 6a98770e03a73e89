"""Another split of a warp-specialised kernel's registers, in favour of a partition that spills."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..ir.partitions import Partition
from .partitions import PartitionUsage

# `setmaxnreg` takes a multiple of the step within these bounds, for a group of four warps.
_STEP, _LEAST, _MOST, _GROUP = 8, 24, 256, 4
# A partition that gives registers away keeps this many times those that are live in it.
_HEADROOM = 1.25


def split_for(needy: Partition, usages: Sequence[PartitionUsage]) -> tuple[int, ...] | None:
    """It gives what each worker should ask for, or None if no partition has registers to spare.

    The default partition gets what the workers leave, so it is a party to every trade.
    """
    default, *workers = (each for each in usages if each.partition.owner is needy.owner)
    asked = list(needy.owner.integers("requestedRegisters"))
    if len(asked) != len(workers) or not all(each.cap for each in (default, *workers)):
        return None
    if needy.index is None:
        split = [min(old, _needed(each)) for old, each in zip(asked, workers, strict=True)]
        return tuple(split) if split != asked else None
    spare = ((default.cap or 0) - _needed(default)) * default.partition.warps
    cap, warps = workers[needy.index].cap or 0, max(needy.warps, _GROUP)
    asked[needy.index] = min(cap + spare // warps // _STEP * _STEP, _MOST)
    return tuple(asked) if asked[needy.index] > cap else None


def _needed(usage: PartitionUsage) -> int:
    """One that spills, or whose live registers aren't known, needs all that it has."""
    assert usage.cap is not None
    if usage.live is None or (usage.spills and usage.spills.stored):
        return usage.cap
    return min(max(math.ceil(usage.live * _HEADROOM / _STEP) * _STEP, _LEAST), usage.cap)
