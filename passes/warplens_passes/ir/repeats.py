"""Which elements of a tensor are known to repeat others, because it was spread from fewer."""

from __future__ import annotations

from warplens_grammar.attributes import DenseAttribute, FloatAttribute

from . import ops
from .model import Module, Op, Value
from .traits import is_elementwise

_SPREADING = (ops.SPLAT, ops.BROADCAST, ops.EXPAND_DIMS, ops.CONVERT)
_DEPTH = 8


def spreading(value: Value) -> list[Op]:
    """These ops make the value from the same numbers in a smaller shape. The earliest is first."""
    found: list[Op] = []
    while value.op and value.op.kind in _SPREADING:
        found.insert(0, value.op)
        value = value.op.operands[0]
    # Only a splat or a broadcast adds elements.
    while found and found[0].kind not in (ops.SPLAT, ops.BROADCAST):
        found.pop(0)
    return found


def seed_of(value: Value) -> Value:
    """It is the value itself if that wasn't spread."""
    return next((op.operands[0] for op in spreading(value)), value)


def float_constant(value: Value) -> float | None:
    """Gives the number that every element is."""
    op = seed_of(value).op
    found = op.attributes.get("value") if op and op.kind is ops.CONSTANT else None
    number = found.splat if isinstance(found, DenseAttribute) else found
    return number.value if isinstance(number, FloatAttribute) else None


def distinct_per_thread(module: Module, value: Value, depth: int = _DEPTH) -> int:
    """Gives about how many different numbers a thread holds. LLVM works on each only once."""
    layout, op = module.layout(value.type), value.op
    held = layout.elements_per_thread if layout else 1
    if op is None or held == 1 or not depth:
        return held
    if op.kind is ops.SPLAT or _is_splat_constant(op):
        return 1
    if op.kind in (ops.BROADCAST, ops.EXPAND_DIMS):
        return min(distinct_per_thread(module, op.operands[0], depth - 1), held)
    if op.kind is ops.CONVERT and seed_of(value).type.size == 1:
        return 1
    if is_elementwise(op):
        counts = {distinct_per_thread(module, each, depth - 1) for each in op.operands} - {1}
        # Two operands may repeat along different axes.
        varying = sum(seed_of(each).type.size > 1 for each in op.operands)
        return 1 if not counts else held if varying > 1 else min(max(counts), held)
    return held


def _is_splat_constant(op: Op) -> bool:
    return op.kind is ops.CONSTANT and getattr(op.attributes.get("value"), "is_splat", False)


def loops_left(value: Value, user: Op) -> list[Op]:
    """The value is the same on every iteration of these loops around its user, innermost first."""
    return [loop for loop in user.loops if not seed_of(value).is_inside(loop)]
