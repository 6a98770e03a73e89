"""A convert that changes nothing, or that undoes or repeats another.

**Finds** a `convert_layout` between two spellings of one linear layout; one that ends a round
trip, with or without elementwise ops on the way; and one that ends a chain which a single convert
can replace. A free convert that a dot's type needs is not reported.

**Harm.** An identity convert costs nothing at run time but hides which layouts really differ. Each
leg of a round trip or chain may go through shared memory, with its barriers. One that costs
nothing is only a hint.

**Fix.** Drops the converts, and retypes the ops in between where they need it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace

from ..base.wording import count
from ..compiler.reading import Reading
from ..ir.converts import converts, feeds_dot, movement_of
from ..ir.layouts.movement import Movement
from ..ir.model import Module, Op
from ..rewrite.editor import CannotEditError, Editor
from ..rewrite.folding import fold
from ..rewrite.respelling import respell
from ..rewrite.rewrite import Advice, Rewrite
from .framework.context import ModuleContext
from .framework.rule import Example, Rule

CODE = "noop-convert"
_IDENTITY = "this convert changes nothing: both sides are the same layout"


def _rewrites(context: ModuleContext) -> Iterator[Rewrite]:
    reading, module = context.reading, context.module
    # From the bottom up, so that a chain is reported once, at its end.
    covered: dict[Op, Rewrite] = {}
    for op in reversed(converts(module)):
        identical = movement_of(module, op) is Movement.IDENTICAL
        if op in covered:
            if identical:
                yield replace(covered[op], op=op, message=_IDENTITY, also=(), spared=())
            continue
        with suppress(CannotEditError):
            rewrite = _folded(reading, module, op) or (_dropped(reading, op) if identical else None)
            if rewrite is not None:
                rewrite = replace(rewrite, cause=_cause(module, rewrite))
                covered.update(dict.fromkeys(rewrite.also, rewrite))
                yield rewrite


def _cause(module: Module, rewrite: Rewrite) -> Hashable:
    """Two spellings of one layout are one cause, however many converts go between them."""
    for op in (rewrite.op, *rewrite.also):
        if movement_of(module, op) is Movement.IDENTICAL:
            return frozenset(each.type.encoding for each in (op.operands[0], op.result))
    return None


def _folded(reading: Reading, module: Module, op: Op) -> Rewrite | None:
    found = fold(module, op)
    if found is None or found.kind not in ("round trip", "chain"):
        return None
    others = tuple(found.plan.removed_converts)
    advice = Advice.ALWAYS
    if found.kind == "chain":
        advice = Advice.IF_CHEAPER if found.saves_movement else Advice.USERS_CALL
        title = "Merge chained converts"
        message = f"this ends a chain of {count(len(others) + 1, 'convert')}, and fewer will do"
    else:
        title = "Drop no-op round trip of converts" if others else "Drop no-op convert"
        message = "this converts back to a layout that the value already had: a round trip"
    spared = (op, *others)
    part = max(1 - len(found.remaining) / len(spared), 0.0)
    edits = found.edits(reading)
    return Rewrite(CODE, op, title, message, edits, others, advice, spared=spared, part_spared=part)


def _dropped(reading: Reading, op: Op) -> Rewrite | None:
    if op.operands[0].type == op.result.type:
        editor = Editor(reading)
        editor.replace(op.result, op.operands[0])
        editor.erase(op)
        return Rewrite(
            CODE, op, "Drop no-op convert", _IDENTITY, editor.edits(), advice=Advice.ALWAYS
        )
    edits = None if feeds_dot(op) else respell(reading, op)
    if edits is None:
        return None
    return Rewrite(CODE, op, "Drop no-op convert", _IDENTITY, edits, advice=Advice.ALWAYS)


_EXAMPLE = """
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#four = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f(%x: tensor<512xf32, #four>) -> tensor<512xf32, #four> {
-   %there = ttg.convert_layout %x : tensor<512xf32, #four> -> tensor<512xf32, #one>
-   %back = ttg.convert_layout %there : tensor<512xf32, #one> -> tensor<512xf32, #four>
-   tt.return %back : tensor<512xf32, #four>
+   tt.return %x : tensor<512xf32, #four>
  }
}
"""

RULE = Rule(code=CODE, page=__doc__, example=Example(_EXAMPLE), rewrites=_rewrites)
