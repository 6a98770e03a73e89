"""Follows an access's addresses back to the arguments that they come from."""

from __future__ import annotations

from . import ops
from .buffers import is_parameter, sources_of
from .model import Op, Value
from .traits import Trait, is_global_access


def bases_of(access: Op) -> set[Value] | None:
    """Gives the function's arguments that its addresses come from, or None if that isn't known."""
    pending = access.operands_as("pointer" if is_global_access(access) else "descriptor")
    seen, found = set(pending), set()
    while pending:
        value = pending.pop()
        op = value.op
        if is_parameter(value):
            found.add(value)
            continue
        passes = op is not None and (
            op.kind in (ops.ADD_POINTER, ops.SPLAT, ops.CONVERT, ops.RESHAPE, ops.TRANSPOSE)
            or op.has(Trait.RENAMES)
        )
        sources = op.operands[:1] if op and passes else sources_of(value)
        if op is not None and sources is None and op.kind is ops.MAKE_DESCRIPTOR:
            sources = [op.operand("pointer")]
        if sources is None:
            return None
        pending += [each for each in sources if each not in seen]
        seen.update(sources)
    return found or None
