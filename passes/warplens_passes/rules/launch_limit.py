"""A kernel that needs more tensor memory, threads or registers than a block can have.

**Finds** each of these as an error, on the op that contributes most:

| Too many | The error stands on |
|---|---|
| Columns of tensor memory | The widest buffer that is alive at the peak |
| Threads | The `ttg.warp_specialize` that adds warps, or else the kernel |
| Registers for the block | That op, or else the one at which live registers peak |
| Registers for the partitions | The `ttg.warp_specialize` |

It is a warning if partitions ask for more registers than the block has, and Triton therefore drops
their request, as it does without a word.

**Harm.** The kernel compiles, and fails at launch with `OutOfResources`. A partition that waits
for registers that the block doesn't have hangs. With too much tensor memory the code is only a
trap, so Warplens shows no registers, spills or instructions for it.

**Remedy.** Use a smaller accumulator, fewer stages of it, or a left operand that stays in shared
memory; fewer warps; or a lower `maxnreg` and fewer registers for each partition. Warplens
[tries the neighbouring configs](fixes.md#other-configs), and names one that launches. In TTGIR,
an action moves a left operand to shared memory.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..base.findings import Finding, Severity
from ..base.options import Options
from ..base.wording import count, listed
from ..compiler.build import Build
from ..cost.partitions import partition_usage
from ..cost.registers import pressure
from ..cost.shared_memory import Buffer, at_peak
from ..cost.tensor_memory import columns_in_use, tensor_memory_map
from ..ir.model import Op
from ..ir.naming import described
from ..ir.partitions import Partition, partitions_of
from ..rewrite.left_operand import is_left_operand, move_to_shared
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from ..targets.hardware import Limits
from ..targets.limits import MAX_THREADS_PER_BLOCK, allocated_registers, limits_for, most_registers
from .framework.context import BuildContext
from .framework.rule import Example, Rule
from .framework.tunable import Tunable, Way, fewer_stages, fewer_warps, fitting_cap

CODE = "launch-limit"
_REFUSED = "the kernel can't launch: "


def _limits(context: BuildContext) -> Iterator[Finding]:
    build, limits = context.build, limits_for(context.target)
    most_columns = limits.tensor_memory_columns if limits else None
    if most_columns and build.data.tensor_memory_columns > most_columns:
        yield _tensor_memory(context, most_columns)
    elif build.is_trap:
        yield context.finding(CODE, build.plan.kernel, build.trap_cause, severity=Severity.ERROR)
    # Too many threads also take too many registers, which needn't be said.
    if build.data.num_warps * build.target.warp_size > MAX_THREADS_PER_BLOCK:
        yield _threads(context)
    elif limits and build.resources:
        fits = build.resources.occupancy
        if fits and not fits.blocks and "registers" in fits.limited_by:
            yield _registers(context, limits, build.resources.usage.registers)
        elif build.target.backend == "cuda":
            pool = allocated_registers(limits, build.resources.usage.registers)
            for op in _specialisations(build):
                yield from _overdrawn(context, op, pool) or _dropped_request(context, op, limits)


def _specialisations(build: Build) -> list[Op]:
    """The one with the most warps comes first."""
    found = filter(partitions_of, build.lowered.ops if build.lowered else ())
    return sorted(found, key=lambda op: -sum(each.warps for each in partitions_of(op)))


def _tensor_memory(context: BuildContext, most: int) -> Finding:
    build = context.build
    alive = at_peak(tensor_memory_map(build.lowered)) if build.lowered else []
    used, allocated = columns_in_use(build), build.data.tensor_memory_columns
    rounded = f", which Triton rounds up to {allocated}" if used < allocated else ""
    message = (
        f"{_REFUSED}it needs {used} columns of tensor memory{rounded}, and the limit is {most}"
    )
    message += f". At the peak, {_share(alive[0])}" if alive else ""
    related = [(each.op, f"at the peak, {_share(each)}") for each in alive[1:]]
    op = alive[0].op if alive else build.plan.kernel
    return context.finding(CODE, op, message, related, Severity.ERROR)


def _share(buffer: Buffer) -> str:
    columns = count(buffer.size, "column")
    return f"{described(buffer.op.result)} takes {columns} from column {buffer.offset}"


def _threads(context: BuildContext) -> Finding:
    build = context.build
    warps, op = build.data.num_warps, next(iter(_specialisations(build)), build.plan.kernel)
    message = (
        f"{_REFUSED}its {warps} warps are {warps * build.target.warp_size} threads, "
        f"and the limit is {MAX_THREADS_PER_BLOCK}"
    )
    if partitions := partitions_of(op):
        shares = [f"{each.warps} in {each.name}" for each in partitions]
        spare = warps - sum(each.warps for each in partitions)
        shares += [f"{spare} to fill a group of four"] if spare else []
        message += f". It has {listed(shares)}"
    return context.finding(CODE, op, message, severity=Severity.ERROR, rests_on=["num_warps"])


def _registers(context: BuildContext, limits: Limits, registers: int) -> Finding:
    build, warps = context.build, context.build.data.num_warps
    message = (
        f"{_REFUSED}it has {registers} registers per thread, and a block of {warps} warps "
        f"can have {most_registers(limits, warps)}"
    )
    if cap := build.options.get("maxnreg"):
        message += f". `maxnreg` is {cap}"
    peak = pressure(build)
    op = next(iter(_specialisations(build)), peak.peak if peak else build.plan.kernel)
    return context.finding(CODE, op, message, severity=Severity.ERROR)


def _caps(build: Build, op: Op) -> dict[Partition, int]:
    own = (each for each in partition_usage(build) if each.partition.owner is op)
    return {each.partition: each.cap for each in own if each.cap}


def _overdrawn(context: BuildContext, op: Op, pool: int) -> list[Finding]:
    """`pool` is what each thread starts with. Partitions can only trade that among themselves."""
    build, caps = context.build, _caps(context.build, op)
    held = pool * build.data.num_warps * build.target.warp_size
    taken = sum(cap * each.warps for each, cap in caps.items()) * build.target.warp_size
    if taken <= held:
        return []
    shares = listed([f"{each.name} takes {cap}" for each, cap in caps.items()])
    message = (
        f"the kernel hangs: its partitions wait for {taken} registers, and the block has {held}. "
        f"Per thread, {shares}"
    )
    return [context.finding(CODE, op, message, severity=Severity.ERROR)]


def _dropped_request(context: BuildContext, op: Op, limits: Limits) -> list[Finding]:
    build, partitions = context.build, partitions_of(op)
    even = int(build.options.get("maxnreg", 0)) or most_registers(limits, build.data.num_warps)
    trades = any(each.register_cap for each in build.listing.instructions)
    given = _caps(build, op) if trades else dict.fromkeys(partitions, even)
    asked = {each: each.requested_registers or 0 for each in partitions}
    short = [
        f"{each.name} gets {cap} and not {asked[each]}"
        for each, cap in given.items()
        if cap < min(asked[each], limits.max_registers)
    ]
    if not short:
        return []
    lanes = build.target.warp_size
    wanted = sum(n * each.warps for each, n in asked.items()) * lanes
    message = (
        f"the partitions ask for {wanted} registers of the block's "
        f"{even * build.data.num_warps * lanes}, which leaves too few for the default one, so "
        f"Triton drops the request. Per thread, {listed(short)}"
    )
    return [context.finding(CODE, op, message)]


def _actions(context: BuildContext) -> Iterator[Action]:
    build = context.build
    if not (build.is_trap and build.lowered and build.plan.reading.unit.stage == "ttgir"):
        return
    alive = [each.op for each in at_peak(tensor_memory_map(build.lowered))]
    for alloc in filter(is_left_operand, alive):
        yield Action(
            op=alive[0],
            also=(alloc,),
            title=f"Keep the left operand {described(alloc.result)} in shared memory",
            warrant=Warrant.OPTIONS,
            caveat="the dot reads the same tile from another memory",
            change=partial(move_to_shared, alloc=alloc),
            idle=lambda _, after: (
                "" if after.occupancy and after.occupancy.blocks else "it still can't launch"
            ),
        )


def _errors(context: BuildContext) -> int:
    return sum(1 for _ in _limits(context))


def _outcome(context: BuildContext) -> str:
    return "it launches" if not _errors(context) else "Triton still drops the request"


def _ways(context: BuildContext, options: Options) -> list[Way]:
    """Stages bear only on tensor memory, and a cap only on registers."""
    if context.build.is_trap:
        return [fewer_stages(options), fewer_warps(options)[:1]]
    cap = fitting_cap(context, options) if "maxnreg" in options else []
    most = MAX_THREADS_PER_BLOCK // context.target.warp_size
    return [cap, [each for each in fewer_warps(options) if each["num_warps"] <= most]]


_EXAMPLE = """
#rows = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
-!ring = !ttg.memdesc<9x128x64xf32, #tmem, #ttng.tensor_memory, mutable>
+!ring = !ttg.memdesc<8x128x64xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:100"} {
  tt.func public @k(%stage: i32) {
    %accumulators = ttng.tmem_alloc : () -> !ring
    %slot = ttg.memdesc_index %accumulators[%stage] : !ring -> !tile
    %zeros = arith.constant dense<0.0> : tensor<128x64xf32, #rows>
    %true = arith.constant true
    ttng.tmem_store %zeros, %slot, %true : tensor<128x64xf32, #rows> -> !tile
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    limits=_limits,
    actions=_actions,
    tunable=Tunable(amount=_errors, outcome=_outcome, ways=_ways),
)
