"""Reads a dot's operand as if the caller had stored it with K consecutive."""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import ops
from ..ir.buffers import is_parameter
from ..ir.control import ForLoop
from ..ir.model import Op, Value
from ..ir.traits import Trait
from ..ir.trips import constant_of
from .editor import CannotEditError, Editor


@dataclass(frozen=True)
class Matrix:
    """A load's addresses are `base + depth * stride + across`, and the loop runs over `extent`."""

    base: Value
    # It multiplies the index along K by the stride.
    product: Op
    depth: Value
    # It adds the index along the other axis, as its second operand.
    addition: Op
    extent: Value


def matrix_of(load: Op) -> Matrix:
    """Any other term might belong to either axis, so only this plainest form is taken."""
    additions, pointer = [], _unspread(load.operand("pointer"))
    while pointer.op and pointer.op.kind is ops.ADD_POINTER:
        additions.append(pointer.op)
        pointer = _unspread(pointer.op.operands[0])
    if len(additions) == 1 and (inner := _unspread(additions[0].operands[1]).op):
        terms = [(inner, place) for place in (0, 1)] if inner.kind is ops.ADD else []
    else:
        terms = [(each, 1) for each in additions]
    loop = ForLoop.of(load.loops[0])
    moving = [(op, at) for op, at in terms if _unspread(op.operands[at]).is_inside(load.loops[0])]
    if loop and len(terms) == 2 and len(moving) == 1 and is_parameter(pointer):
        ((op, at),), ((addition, _),) = moving, set(terms) - set(moving)
        product = _unspread(op.operands[at]).op
        if product and product.kind is ops.MULTIPLY and addition.operands[1].type.is_tensor:
            stride, depth = sorted(product.operands, key=lambda e: _unspread(e).is_inside(loop.op))
            stride = _unspread(stride)
            across = next(
                each.operands[place] for each, place in terms if (each, place) != (op, at)
            )
            if is_parameter(stride) and across is addition.operands[1] and _is_index(across):
                return Matrix(pointer, product, depth, addition, _extent(loop))
    raise CannotEditError("its addresses aren't plainly `base + k * stride + n`")


def _is_index(value: Value) -> bool:
    """Whether it counts up by one, and so has no stride of its own."""
    op = value.op
    if op and (op.has(Trait.RENAMES) or op.kind in (*ops.INTEGER_CASTS, *ops.REMAINDERS)):
        return _is_index(op.operands[0])
    if op and op.kind is ops.ADD:
        tensors = [each for each in op.operands if _unspread(each).type.is_tensor]
        return len(tensors) == 1 and _is_index(tensors[0])
    return op is not None and op.kind is ops.MAKE_RANGE


def _extent(loop: ForLoop) -> Value:
    bound = loop.upper_bound
    if constant_of(loop.step) == 1:
        # The loop counts tiles, as with `K // BLOCK` or `cdiv(K, BLOCK)`.
        for kinds in (ops.QUOTIENTS, (ops.ADD,)):
            if bound.op and bound.op.kind in kinds and constant_of(bound.op.operands[1]):
                bound = bound.op.operands[0]
    is_counted = constant_of(loop.step) == 1 and bound is loop.upper_bound
    if constant_of(loop.lower_bound) != 0 or is_counted or not is_parameter(bound):
        raise CannotEditError("the loop doesn't plainly run over all of K")
    return bound


def _unspread(value: Value) -> Value:
    while value.op and value.op.kind in (ops.BROADCAST, ops.SPLAT):
        value = value.op.operands[0]
    return value


def read_k_major(editor: Editor, load: Op) -> None:
    matrix = matrix_of(editor.written(load))
    addition, across = matrix.addition, matrix.addition.operands[1]
    if across.type.element != matrix.extent.type:
        raise CannotEditError("the index and the extent differ in width")
    if len(matrix.product.result.uses) > 1 or len(addition.result.uses) > 1:
        raise CannotEditError("another access shares its addresses")
    editor.replace(matrix.product.result, matrix.depth)
    pitch, scaled = editor.fresh("%pitch"), editor.fresh("%scaled")
    type_, location = editor.spelled(across.type.text, addition), editor.location_of(addition)
    extent = f"{editor.name_of(matrix.extent)} : {matrix.extent.type.text}"
    editor.insert(f"{pitch} = tt.splat {extent} -> {type_}{location}", addition)
    product = f"arith.muli {editor.name_of(across)}, {pitch} : {type_}{location}"
    editor.insert(f"{scaled} = {product}", addition)
    editor.use_at(addition, 1, scaled)
