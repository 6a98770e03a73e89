"""A convert that would move less data if it stood earlier.

**Finds** a `convert_layout` or `local_load` in a loop that gives the same value on every
iteration; a convert after a widening cast or a broadcast; and a convert of something cheap enough
to compute again in the new layout.

**Harm.** A convert across warps goes through shared memory between barriers, and in a loop it does
so on every iteration. A buffer that is read in a loop also stays allocated for the whole loop.

**Fix.** Moves the op, with the invariant ops that feed it, to just after its source, and lets equal
ops (a peeled iteration's, say) share the result. Or converts the narrower value instead, or
recomputes the producer. A hoisted value stays in registers for the whole loop, so the price
matters: with spills, hoisting loses, and is then an action with no diagnostic. A convert goes after
the wait of any asynchronous access, and a `local_load` whose index may be out of range stays in a
loop that may not run.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ..base.wording import count, size
from ..compiler.reading import Reading
from ..ir import ops
from ..ir.converts import converts, movement_of
from ..ir.model import Module, Op
from ..rewrite.editor import CannotEditError
from ..rewrite.folding import Fold, fold
from ..rewrite.invariants import hoist, hoists
from ..rewrite.rewrite import Advice, Rewrite
from .framework.context import ModuleContext
from .framework.rule import Example, Rule

CODE = "hoist-convert"


def _rewrites(context: ModuleContext) -> Iterator[Rewrite]:
    reading, module = context.reading, context.module
    costly = [op for op in converts(module) if (m := movement_of(module, op)) and not m.is_free]
    reads = [op for op in module.ops if op.kind is ops.SHARED_LOAD]
    for op in sorted([*costly, *reads], key=lambda op: op.order):
        with suppress(CannotEditError):
            found = fold(module, op) if op.kind is ops.CONVERT else None
            if op.result.uses and (hoisted := _out_of_loop(reading, module, op)):
                yield hoisted
            elif found is not None and found.kind in ("recompute", "smaller"):
                yield _upwards(reading, found)


def _variants(context: ModuleContext) -> Iterator[Rewrite]:
    """Tuning also tries a move only as far as the head of each loop around the op."""
    reading, module = context.reading, context.module
    for op in (each for each in module.ops if each.kind in (ops.CONVERT, ops.SHARED_LOAD)):
        for found in hoists(module, op, to_source=False) if op.result.uses else ():
            depth = op.loops.index(found.loop) + 1
            with suppress(CannotEditError):
                edits = found.edits(reading)[0]
                title = f"Hoist `{op.name}` just out of {count(depth, 'loop')}"
                yield Rewrite(CODE, op, title, "", edits, advice=Advice.USERS_CALL)


def _out_of_loop(reading: Reading, module: Module, op: Op) -> Rewrite | None:
    found = hoist(module, op)
    if found is None:
        return None
    edits, twins = found.edits(reading)
    noun, verb = ("convert", "moves") if op.kind is ops.CONVERT else ("local_load", "reads")
    message = f"this {noun} {verb} the same {size(op.result.type.bytes)} on every iteration"
    title, cause = f"Hoist {noun} out of loop", frozenset((op, *twins)) if twins else None
    return Rewrite(CODE, op, title, message, edits, tuple(twins), cause=cause)


def _upwards(reading: Reading, found: Fold) -> Rewrite:
    op, moved = found.convert, size(found.convert.result.type.bytes)
    left = sum(step.value.type.bytes for step in found.remaining)
    if found.kind == "recompute":
        title = "Recompute in the new layout and drop convert"
        message = f"this convert moves {moved} that can be produced in the new layout instead"
    else:
        passed = {step.op.kind for step in found.plan.of_kind("rebuild")}
        above = "broadcast" if ops.BROADCAST in passed else "widening cast"
        title = f"Hoist convert above {above}"
        message = f"this convert moves {moved}; above the {above} it would move {size(left)}"
    part = max(1 - left / op.result.type.bytes, 0.0)
    return Rewrite(CODE, op, title, message, found.edits(reading), part_spared=part)


_EXAMPLE = """
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#four = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f(%x: tensor<512xf32, #four>, %p: tensor<512x!tt.ptr<f32>, #one>, %zero: i32, %n: i32, %step: i32) {
+   %y = ttg.convert_layout %x : tensor<512xf32, #four> -> tensor<512xf32, #one>
    scf.for %k = %zero to %n step %step : i32 {
-     %y = ttg.convert_layout %x : tensor<512xf32, #four> -> tensor<512xf32, #one>
      tt.store %p, %y : tensor<512x!tt.ptr<f32>, #one>
    }
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), rewrites=_rewrites, variants=_variants
)
