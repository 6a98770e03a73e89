"""A kernel that needs more shared memory than a block can have.

**Finds** a peak above the target's limit. The error stands on the largest buffer that is alive at
the peak, with the others as related information. Buffers reuse space, so one that isn't alive then
adds nothing. A target whose limits aren't known gets a note that says so.

**Harm.** The kernel compiles, and fails at launch with `OutOfResources`.

**Remedy.** Use fewer stages or smaller tiles: a pipelined operand takes a tile for each stage.
Warplens [tries the neighbouring configs](fixes.md#other-configs), and names one that fits.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..base.findings import Finding, Severity
from ..base.options import Options
from ..cost.shared_memory import Buffer, at_peak, buffer_map
from ..targets.limits import limits_for
from .framework.context import BuildContext
from .framework.examples import ring_of_tiles
from .framework.rule import Rule
from .framework.tunable import Tunable, Way, fewer_stages, fewer_warps, more_warps

CODE = "shared-memory-limit"


def _limits(context: BuildContext) -> Iterator[Finding]:
    build, kernel = context.build, context.build.plan.kernel
    limits = limits_for(build.target)
    used = build.data.shared_bytes
    if limits is None:
        message = (
            f"Warplens doesn't know the limits of this target, so it wasn't checked whether a "
            f"kernel with {used} B of shared memory can launch"
        )
        yield context.finding(CODE, kernel, message, severity=Severity.INFO, rests_on=())
        return
    if used <= limits.shared_per_block:
        return
    alive = at_peak(buffer_map(build.lowered)) if build.lowered else []
    message = (
        f"the kernel can't launch: it needs {used} B of shared memory, "
        f"and the limit is {limits.shared_per_block} B"
    )
    message += f". At the peak, {_share(alive[0])}" if alive else ""
    related = [(each.op, f"at the peak, {_share(each)}") for each in alive[1:]]
    op = alive[0].op if alive else kernel
    yield context.finding(CODE, op, message, related, Severity.ERROR)


def _share(buffer: Buffer) -> str:
    noun = "this op's scratch space" if buffer.is_scratch else "this buffer"
    return f"{noun} takes {buffer.size} B at offset {buffer.offset}"


def _excess(context: BuildContext) -> int:
    limits = limits_for(context.target)
    return max(context.build.data.shared_bytes - limits.shared_per_block, 0) if limits else 0


def _ways(context: BuildContext, options: Options) -> list[Way]:
    """The warps decide the layouts, and with them the scratch space of converts and reduces."""
    return [fewer_stages(options), fewer_warps(options)[:1], more_warps(context, options)[:1]]


RULE = Rule(
    code=CODE,
    page=__doc__,
    example=ring_of_tiles(bad=128, good=64),
    limits=_limits,
    tunable=Tunable(
        amount=_excess,
        outcome=lambda context: f"it fits in {context.build.data.shared_bytes} B",
        ways=_ways,
    ),
)
