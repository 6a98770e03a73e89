"""A global access whose lanes each land in a cache line of their own.

**Finds** a load, store or atomic in which no two lanes of a warp are closer than 128 bytes, as
worked out from the addresses and the layout. If the distance is a stride that is known only at
launch, and the lanes run across rows of 128 bytes or more, it is at most a note. So is an
access that is too small to fill the threads. The accesses that one layout spreads out are one
finding.

**Harm.** One instruction becomes a memory transaction for each lane, however wide it is.

**Remedy.** Let the lanes run along the axis whose addresses are consecutive: change `order` and
`threadsPerWarp`, or run Triton's coalesce pass. If no axis is consecutive, only another arrangement
of the data helps.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from ..base.findings import Finding, Severity
from ..cost.accesses import Access, accesses
from ..targets.rates import Pipe
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "uncoalesced-access"
_LINE_BYTES = 128
_SECTOR_BYTES = 32
_FEWEST_LANE_BITS = 3


def _findings(context: BuildContext) -> Iterator[Finding]:
    build = context.build
    for access in accesses(build):
        steps, width = access.lane_distances(), access.element_bits // 8
        moving = list(filter(None, steps))
        if len(moving) < _FEWEST_LANE_BITS or not access.bits or not access.address.is_exact:
            continue
        axis, run = access.contiguous
        remedy = f". Addresses are consecutive along axis {axis}" if run > 1 else ""
        known = [abs(each.constant) * width for each in moving if each.constant]
        if len(known) == len(moving) and (gap := _least_gap(known)) >= _LINE_BYTES:
            message = (
                f"the lanes of this {access.noun} are {gap} B apart, so one instruction touches "
                f"{1 << len(known)} separate {_SECTOR_BYTES} B sectors and uses "
                f"{access.bits // 8} B of each{remedy}"
            )
            # Too small to fill the threads, it is a few values at the edge of the real work.
            is_sure = run > 1 or all((*access.layout.lane, *access.layout.warp))
        elif not known and run * width >= _LINE_BYTES:
            message = (
                f"each lane of this {access.noun} is on another row, and so in another cache "
                f"line unless the rows overlap{remedy}"
            )
            is_sure = False
        else:
            continue
        finding = context.slowdown(
            CODE,
            [access.op],
            message,
            saved=_saved(context, access),
            cause=access.type.encoding if run > 1 else None,
        )
        yield finding if is_sure else finding.at_most(Severity.INFO)


def _saved(context: BuildContext, access: Access) -> float:
    """A profile has the time of the wasted sectors. An estimate counts only the useful bytes."""
    ranking, used = context.ranking, min(access.bits / 8 / _SECTOR_BYTES, 1 / 2)
    if ranking.profile:
        return ranking.share(access.op) * (1 - used)
    wasted = ranking.share(access.op, pipe=Pipe.GLOBAL) * (1 / used - 1)
    return wasted / (1 + wasted)


def _least_gap(steps: list[int]) -> int:
    places = [0]
    for step in steps:
        places += [each + step for each in places]
    places.sort()
    return min(b - a for a, b in pairwise(places))


_EXAMPLE = """
-#lanes = #ttg.blocked<{sizePerThread = [32], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
+#lanes = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
    %i = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32, #lanes>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<4096x!tt.ptr<f32>, #lanes>
    %p = tt.addptr %base, %i : tensor<4096x!tt.ptr<f32>, #lanes>, tensor<4096xi32, #lanes>
    %zeros = arith.constant dense<0.0> : tensor<4096xf32, #lanes>
    tt.store %p, %zeros : tensor<4096x!tt.ptr<f32>, #lanes>
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), joins_targets=True, findings=_findings
)
