"""Does a stretch of fp64 work in fp32. Arithmetic on scalars alone stays as it was."""

from __future__ import annotations

import math

from warplens_grammar.types import F32, TensorType, Type

from ..ir import ops
from ..ir.doubles import Promotion, fits_single, is_double
from ..ir.model import Op, Value
from ..ir.repeats import float_constant
from ..targets.libdevice import in_single_precision
from .arithmetic import NewOps
from .editor import CannotEditError, Editor
from .mending import literal_of

_F64 = r"(?:(?<=\dx)|(?<![\w%$.#\"-]))f64\b"


def narrow(editor: Editor, promotion: Promotion) -> None:
    """The promotion must be of the user's own module."""
    for op, value in dict.fromkeys((op, op.operands[place]) for op, place in promotion.inlets):
        editor.use(op, value, _narrowed(editor, value, op))
    same = {op.result: op.operands[0] for op in promotion.ops if _becomes_no_cast(op)}
    for old, new in same.items():
        while new in same:
            new = same[new]
        editor.replace(old, new)
    for op in promotion.ops:
        if op.kind is ops.LIBRARY_CALL:
            if not (symbol := in_single_precision(op.string("symbol") or "")):
                raise CannotEditError(f"`{op.string('symbol')}` has no form in fp32")
            editor.replace_text(op, r'symbol = "([^"]*)"', symbol)
        if _becomes_no_cast(op):
            editor.erase(op)
        elif op.parent not in promotion.ops:
            editor.replace_everywhere(op, _F64, "f32")


def _becomes_no_cast(op: Op) -> bool:
    if op.name not in ("arith.extf", "arith.truncf"):
        return False
    return {each.type.element.text for each in (op.operands[0], op.result)} == {"f32", "f64"}


def _single(type_: Type) -> Type:
    return TensorType.of(type_.shape, F32, type_.encoding) if type_.is_tensor else F32


def _narrowed(editor: Editor, value: Value, user: Op) -> str:
    assert is_double(value)
    made, type_, number = NewOps(editor, user), _single(value.type), float_constant(value)
    if number is not None:
        if not fits_single(number) or math.isnan(number):
            raise CannotEditError(f"fp32 can't hold {number:g}")
        literal = f"{number:.8e}" if math.isfinite(number) else literal_of(number, F32)
        name = made.constant("%cst_f32", literal, type_)
    elif value.op and value.op.kind is ops.SPLAT:
        given = editor.name_of(value.op.operands[0])
        scalar = made.add(given, "_f32", f"arith.truncf {given}", "f64 to f32")
        name = made.add(given, "_f32", f"tt.splat {scalar}", f"f32 -> {type_.text}")
    else:
        given = editor.name_of(value)
        name = made.add(
            given, "_f32", f"arith.truncf {given}", f"{value.type.text} to {type_.text}"
        )
    # Nothing is put inside a reduction's region, whose text changes as a whole.
    is_inside = user.parent is not None and user.parent.kind in (ops.REDUCE, ops.SCAN)
    made.insert_above(user.parent if is_inside and user.parent else user)
    return name
