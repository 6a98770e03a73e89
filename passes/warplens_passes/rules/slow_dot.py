"""A dot that doesn't use the best matrix instruction that its target has.

**Finds** a `tt.dot` that became plain multiply-adds; `mma.sync` on sm_90 or sm_100, which have
`wgmma` and `tcgen05.mma`; and on gfx950, a 16-bit or 8-bit MFMA of half the depth that it has. It
gives the reason.

**Harm.** Multiply-adds are many times slower than the matrix units, and an older instruction can't
reach their peak. For a small tile in a memory-bound kernel, that may not matter.

**Remedy.** Follows from the reason: a larger tile, a multiple of four warps, or for f32 inputs an
`input_precision` of `tf32` or `tf32x3` if the accuracy allows. Where only the warps stand in the
way, Warplens [tries four](fixes.md#other-configs). The finding is a warning only if the whole
kernel is sure to gain: autotuners often find two warps and `mma.sync` the fastest.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from warplens_grammar.types import F32

from ..base.findings import Finding
from ..base.options import Options
from ..base.target import Target
from ..base.wording import count
from ..ir import ops
from ..ir.layouts.names import BLOCKED
from ..ir.model import Op, module_integer
from ..ir.staging import operand_loads
from ..ir.traits import Trait
from ..targets.hardware import Matrices
from ..targets.instructions import InstructionKind
from ..targets.table import TARGETS, matrices_for
from .framework.context import BuildContext
from .framework.rule import Example, Rule
from .framework.tunable import Tunable, Way

CODE = "slow-dot"
_TF32 = 0
_WARPS = "the warps"
_BY_LAYOUT = "its layout is that of `mma.sync` (`versionMajor = 2`)"


class _Slow(NamedTuple):
    op: Op
    became: str
    why: str
    # The best instruction would save about this share of the dot's time.
    saving: float = 0.5


def _slow_dots(context: BuildContext) -> Iterator[_Slow]:
    build, best = context.build, matrices_for(context.target)
    for op in context.lowered.ops:
        own = build.listing.own(op.statement) if op.kind is ops.DOT and op.statement else []
        matrix = [each.opcode for each in own if each.kind is InstructionKind.MATRIX]
        if own and op.result.type.has_encoding(BLOCKED):
            why = _why_scalar(op, context.target)
            yield _Slow(op, "multiply-adds, not matrix instructions", why, saving=0.9)
        elif matrix and best and best.fallback and best.takes(op.operand("a").type.element.text):
            name = re.sub(r"\.aligned|\.row.*", "", matrix[0])
            became = f"{len(matrix)} `{name}`, not `{best.instruction}`"
            yield _Slow(op, became, _why_older(op) or _wrong_warps(op, best) or _BY_LAYOUT)
        elif matrix and best and best.is_half_depth(matrix[0]):
            became = f"{len(matrix)} `{matrix[0]}`, though this target has one of twice the depth"
            yield _Slow(op, became, _why_shallow(op, matrix[0]))


def _wants_other_warps(context: BuildContext, slow: _Slow) -> bool:
    best = matrices_for(context.target)
    return best is not None and slow.why == _wrong_warps(slow.op, best)


def _findings(context: BuildContext) -> Iterator[Finding]:
    """The dots that are slow for one reason make one finding."""
    groups: dict[str, dict[Op, _Slow]] = {}
    for each in _slow_dots(context):
        cause = _WARPS if _wants_other_warps(context, each) else each.why
        groups.setdefault(cause, {})[each.op] = each
    for cause, group in groups.items():
        yield _finding(context, cause, group)


def _finding(context: BuildContext, cause: str, dots: dict[Op, _Slow]) -> Finding:
    """The newer instructions read shared memory themselves, so the operands' loads count too."""
    return context.slowdown(
        CODE,
        dots,
        lambda op: f"this dot became {dots[op].became}: {dots[op].why}",
        saved=lambda op: context.ranking.share(op, *operand_loads(op)) * dots[op].saving,
        has_remedy=False,
        cause=cause,
    )


def _outcome(context: BuildContext) -> str:
    best, left = matrices_for(context.target), {each.op.statement for each in _slow_dots(context)}
    dots = {op.statement for op in context.lowered.ops if op.has(Trait.DOT)}
    if best is None or left == dots:
        return "the dots are as before"
    return f"`{best.instruction}`" + (f" for all but {count(len(left), 'dot')}" if left else "")


def _held_back(context: BuildContext) -> int:
    slow = list(_slow_dots(context))
    return sum(_wants_other_warps(context, each) or each.why == _BY_LAYOUT for each in slow)


def _ways(context: BuildContext, options: Options) -> list[Way]:
    best = matrices_for(context.target)
    most = best.max_warps if best else None
    return [[{"num_warps": most if most and options["num_warps"] > most else 4}]]


def _sizes(dot: Op) -> tuple[int, int, int]:
    *_, m, n = dot.result.type.shape
    return m, n, dot.operand("a").type.shape[-1]


def _why_scalar(dot: Op, target: Target) -> str:
    element, (m, n, k) = dot.operand("a").type.element, _sizes(dot)
    best = matrices_for(target)
    if best is None and target.backend == "cuda" and target in TARGETS:
        return "Triton uses the matrix units from sm_80 on"
    if best is None:
        return "Triton isn't known to use matrix units on this target"
    if target.backend == "cuda" and element == F32 and dot.integer("inputPrecision") != _TF32:
        return "its inputs are f32 with IEEE precision, and the matrix units take only tf32"
    if not best.fallback and not best.takes(element.text):
        return f"this target has no matrix instruction for {element}"
    if min(m, n, k) < 16:
        return f"{m}x{n}x{k} is smaller than a matrix instruction"
    return f"its result has a blocked layout, not a matrix layout for {element} inputs"


def _why_older(dot: Op) -> str:
    """It is empty if the shape allows the best instruction."""
    (m, n, k), operand = _sizes(dot), dot.operand("a").type
    if len(operand.shape) > 2:
        return "it is batched, and that takes 2-D tiles only"
    if m % 64:
        return f"M is {m}, and must be a multiple of 64"
    if n % 16:
        return f"N is {n}, and must be a multiple of 16"
    if k * operand.element_bits < 256:
        return f"K is {k}, and must be at least {256 // operand.element_bits}"
    return ""


def _wrong_warps(dot: Op, best: Matrices) -> str:
    warps, most = module_integer(dot, "ttg.num-warps") or 4, best.max_warps
    needed = f"4 or {most}" if most else "a multiple of 4"
    is_wrong = warps % 4 or (most and warps > most)
    return f"it has {count(warps, 'warp')}, and needs {needed}" if is_wrong else ""


def _why_shallow(dot: Op, opcode: str) -> str:
    depth = int(re.findall(r"\d+x\d+x(\d+)", opcode)[0])
    k = _sizes(dot)[2]
    return f"K is {k}, under {2 * depth}" if k < 2 * depth else "its layout's `instrShape` says so"


_EXAMPLE = """
tt.func public @k(%x: !tt.ptr<f32>) {
  %p = tt.splat %x : !tt.ptr<f32> -> tensor<64x64x!tt.ptr<f32>>
  %a = tt.load %p : tensor<64x64x!tt.ptr<f32>>
- %d = tt.dot %a, %a, %a, inputPrecision = ieee : tensor<64x64xf32> * tensor<64x64xf32> -> tensor<64x64xf32>
+ %d = tt.dot %a, %a, %a, inputPrecision = tf32 : tensor<64x64xf32> * tensor<64x64xf32> -> tensor<64x64xf32>
  tt.store %p, %d : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
"""  # noqa: E501

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    findings=_findings,
    tunable=Tunable(
        amount=_held_back,
        outcome=_outcome,
        ways=_ways,
        answers=lambda finding: finding.cause == _WARPS,
    ),
)
