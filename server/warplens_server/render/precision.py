"""Says when a dot cuts its f32 inputs short. No rule does, as that may have been a choice."""

from __future__ import annotations

import re
from collections.abc import Sequence

from warplens_passes.base.target import Target
from warplens_passes.ir import ops
from warplens_passes.ir.model import Op, Value
from warplens_passes.ir.traits import Trait
from warplens_passes.targets.instructions import Instruction, InstructionKind

from .markdown import Page

_SHORT_FORMAT = re.compile(r"[tx]f32")
_TF32 = 0
_KEEPING = {"cuda": '"tf32x3" or "ieee"', "hip": '"ieee"'}


def describe_precision(
    page: Page, target: Target, instructions: Sequence[Instruction], made_by: Sequence[Op]
) -> None:
    """The instructions are the PTX or the AMDGCN of those ops."""
    matrix = (each.opcode for each in instructions if each.kind is InstructionKind.MATRIX)
    short = next(filter(None, map(_SHORT_FORMAT.search, matrix)), None)
    dots = [op for op in made_by if op.has(Trait.DOT)]
    if short and not all(map(_makes_up_for_it, dots)):
        page.line(
            f"the f32 inputs are cut to {short[0]}, which has 10 of their 23 bits of mantissa. "
            f"To keep them, set input_precision to {_KEEPING[target.backend]}.",
            bold=f"Precision on {target}:",
        )


def _makes_up_for_it(dot: Op) -> bool:
    """In TTGIR, `tf32x3` has become three dots of the inputs' rounded parts and their rests."""
    if dot.integer("inputPrecision") not in (_TF32, None):
        return True
    return all(map(_is_split, dot.operands_as("a", "b")))


def _is_split(value: Value) -> bool:
    while (op := value.op) and op.operands:
        if op.kind is ops.ASSEMBLY:
            return "tf32" in (op.string("asm_string") or "")
        if op.has(Trait.GLOBAL_LOAD, Trait.DOT):
            break
        value = op.operands[-1 if op.name == "arith.subf" else 0]
    return False
