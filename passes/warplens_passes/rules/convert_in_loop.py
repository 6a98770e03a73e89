"""A convert that goes through shared memory on every iteration.

**Finds** a `convert_layout` in a loop's body to which the compiler gave scratch space. The converts
between the same two layouts are one finding. It is at most a note where Triton chose the layouts,
unless both are a dot's, and where a loop can hardly do without the convert: around an inner loop,
as in a persistent kernel's epilogue, or where it serves to coalesce a store.

**Harm.** Every iteration writes the tensor to shared memory, waits at barriers and reads it back.

**Remedy.** Give both sides layouts that agree on which warp holds what. Between two dots that
means the same `warpsPerCTA`, which follows from `num_warps` and the tile sizes. Check the registers
afterwards: such a change can trade a convert for spills. A convert that a fix would move or drop
gets that fix's finding instead.
"""

from __future__ import annotations

from collections.abc import Iterator

from warplens_grammar.attributes import DialectAttribute

from ..base.findings import Finding
from ..base.wording import count, size
from ..cost.transfers import moves_data, transfers
from ..ir.layouts.names import MATRIX
from ..ir.model import Op
from ..ir.ops import CONVERT, kind_of
from ..ir.traits import Trait, is_elementwise
from ..rewrite.invariants import hoist
from ..targets.rates import Pipe
from . import epilogue_convert, hoist_convert, noop_convert
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "convert-in-loop"
_MOVING = (Pipe.SHARED, Pipe.BARRIER)


def _findings(context: BuildContext) -> Iterator[Finding]:
    build, lowered = context.build, context.lowered
    costs = transfers(build)
    for op, scratch in lowered.allocations.items():
        loop = op.parent
        if op.kind is not CONVERT or loop is None or not loop.is_loop or op.statement not in costs:
            continue
        written = kind_of(op.statement.name) is CONVERT
        if not op.result.uses or (
            written and not build.plan.reading.translation.steps and hoist(lowered.module, op)
        ):
            continue
        barriers = costs[op.statement].barriers
        waits = f", {count(barriers, 'barrier')}{'' if written else ' in the whole op'}"
        subject = "this convert" if written else "a convert that Triton adds for this op"
        message = (
            f"{subject} goes through shared memory on every iteration: "
            f"{size(scratch.size)}{waits if barriers else ''}"
        )
        layouts = frozenset(_root(each.type.encoding) for each in (op.operands[0], op.result))
        is_between_dots = all(each and each.name in MATRIX for each in layouts)
        is_needed = any(e.is_loop for e in loop.walk() if e is not loop) or _is_for_a_store(op)
        yield context.slowdown(
            CODE,
            [op],
            message,
            saved=None if written else _moving_share(context, op),
            has_remedy=(context.has_own_layouts or is_between_dots) and not is_needed,
            cause=layouts,
        )


def _root(layout: DialectAttribute | None) -> DialectAttribute | None:
    """A slice or a dot's operand follows the layout that it is derived from."""
    return _root(layout.parent) if layout and layout.parent else layout


def _moving_share(context: BuildContext, convert: Op) -> float:
    """In TTIR it shares a statement with the op that it serves, whose own work would stay."""
    moved = sum(context.ranking.share(convert, pipe=each) for each in _MOVING)
    sharing = (op for op in context.lowered.ops if op.statement is convert.statement)
    return moved / max(sum(map(moves_data, sharing)), 1)


def _is_for_a_store(convert: Op) -> bool:
    users = convert.result.users
    for user in users:
        if is_elementwise(user):
            users += [each for each in user.result.users if each not in users]
    return all(is_elementwise(op) or op.has(Trait.GLOBAL_STORE, Trait.ATOMIC) for op in users)


_EXAMPLE = """
#four = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
-#sum = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
+#sum = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %zero: i32, %n: i32, %step: i32) {
    %i = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32, #four>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #four>
    %p = tt.addptr %base, %i : tensor<512x!tt.ptr<f32>, #four>, tensor<512xi32, #four>
    %first = arith.constant dense<0.0> : tensor<512xf32, #sum>
    %total = scf.for %k = %zero to %n step %step iter_args(%sum = %first) -> tensor<512xf32, #sum> : i32 {
      %tile = tt.load %p {isVolatile = true} : tensor<512x!tt.ptr<f32>, #four>
      %moved = ttg.convert_layout %tile : tensor<512xf32, #four> -> tensor<512xf32, #sum>
      %next = arith.addf %sum, %moved : tensor<512xf32, #sum>
      scf.yield %next : tensor<512xf32, #sum>
    }
    %back = ttg.convert_layout %total : tensor<512xf32, #sum> -> tensor<512xf32, #four>
    tt.store %p, %back : tensor<512x!tt.ptr<f32>, #four>
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    joins_targets=True,
    yields_to=(noop_convert.CODE, hoist_convert.CODE, epilogue_convert.CODE),
    findings=_findings,
)
