"""Warps that all compute the same tile.

**Finds** a dot, a reduction or floating-point math on a tensor that is smaller than its layout, so
that several warps hold the same elements and each computes them. It is reported only where the
repeats take a tenth of the kernel's time. Addresses and masks don't count, nor does a row or a
column that is broadcast.

**Harm.** The warps take turns at the same units, and read the same operands from shared memory.

**Remedy.** Use fewer warps or a larger tile. Warplens [tries](fixes.md#other-configs) fewer warps.
It is a warning only if the whole kernel is sure to gain, as the spare warps also hide latency.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..base.findings import REAL_SHARE, Finding
from ..base.options import Options
from ..cost.unlisted import warp_copies
from ..ir import ops
from ..ir.layouts.names import SLICE
from ..ir.model import Op, Value
from ..ir.partitions import warps_running
from ..ir.staging import operand_loads
from ..ir.traits import Trait, is_elementwise
from ..targets.rates import Pipe
from .framework.context import BuildContext
from .framework.rule import Example, Rule
from .framework.tunable import Tunable, Way, fewer_warps

CODE = "replicated-work"


def _tile(op: Op) -> Value | None:
    """It is the tensor whose layout shares out the op's work, if the op is one that counts."""
    if op.has(Trait.DOT):
        return op.operand("accumulator")
    if op.kind in (ops.REDUCE, ops.SCAN):
        tile = op.operands[0]
    elif is_elementwise(op) and op.results and op.result.type.element.is_float:
        tile = op.result
    else:
        return None
    is_edge = tile.type.has_encoding(SLICE) or 1 in tile.type.shape
    return tile if tile.type.is_tensor and not is_edge else None


def _repeated(context: BuildContext) -> dict[Op, tuple[Value, int]]:
    """It gives each such op's tile, and how many warps hold each element of that."""
    lowered = context.lowered
    tiles = {op: tile for op in lowered.ops if op.statement and (tile := _tile(op))}
    held = {op: (tile, warp_copies(lowered.module, tile)) for op, tile in tiles.items()}
    return {op: each for op, each in held.items() if each[1] > 1}


def _wasted(context: BuildContext, repeated: dict[Op, tuple[Value, int]]) -> dict[Op, float]:
    """Each warp that repeats a dot reads its operands again too."""
    wasted, counted = {}, set[object]()
    # The spare warps also wait, and hold places that could be another block's.
    busy = 1 - context.ranking.spent_on(Pipe.LATENCY)
    for op, (_, copies) in repeated.items():
        own = [each for each in (op, *operand_loads(op)) if each.statement not in counted]
        counted |= {each.statement for each in own}
        wasted[op] = context.ranking.work(*own) / busy * (1 - 1 / copies)
    return wasted


def _findings(context: BuildContext) -> Iterator[Finding]:
    repeated = _repeated(context)
    wasted = _wasted(context, repeated)
    if sum(wasted.values()) < REAL_SHARE:
        return

    def message(op: Op) -> str:
        (tile, copies), warps = repeated[op], warps_running(op)
        shape = "x".join(map(str, tile.type.shape))
        what = "dot" if op.has(Trait.DOT) else "`" + op.name + "`"
        if copies == warps:
            every = "both" if warps == 2 else f"all {warps}"
            return f"{every} warps compute the same {what}: its tile of {shape} is one warp's work"
        return (
            f"each part of this {what} is computed by {copies} warps: its tile of {shape} is "
            f"the work of {warps // copies}, and there are {warps}"
        )

    costly = [op for op in repeated if wasted[op]]
    yield context.slowdown(
        CODE, costly, message, saved=wasted.__getitem__, has_remedy=False, cause=CODE
    )


def _most_copies(context: BuildContext) -> int:
    """It goes by the costliest op, and is 1 where the repeats are no real share."""
    repeated = _repeated(context)
    wasted = _wasted(context, repeated)
    if sum(wasted.values()) < REAL_SHARE:
        return 1
    return repeated[max(wasted, key=wasted.__getitem__)][1]


def _outcome(context: BuildContext) -> str:
    if (copies := _most_copies(context)) > 1:
        return f"{copies} warps still do the same work"
    return "little work is repeated" if _repeated(context) else "no work is repeated"


def _ways(context: BuildContext, options: Options) -> list[Way]:
    return [fewer_warps(options, max(_most_copies(context), 2))]


_EXAMPLE = """
-#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [8], order = [0]}>
+#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
-module attributes {"ttg.num-warps" = 8 : i32, ttg.target = "cuda:90"} {
+module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32>) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #row>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<32x!tt.ptr<f32>, #row>
    %p = tt.addptr %base, %i : tensor<32x!tt.ptr<f32>, #row>, tensor<32xi32, #row>
    %v = tt.load %p : tensor<32x!tt.ptr<f32>, #row>
    %power = math.exp %v : tensor<32xf32, #row>
    %root = math.sqrt %power : tensor<32xf32, #row>
    tt.store %p, %root : tensor<32x!tt.ptr<f32>, #row>
    tt.return
  }
}
"""

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    findings=_findings,
    tunable=Tunable(
        amount=lambda context: _most_copies(context) - 1,
        outcome=_outcome,
        ways=_ways,
        edits_layouts=True,
    ),
)
