"""The ops that move a whole tensor between registers and shared memory."""

from __future__ import annotations

from dataclasses import dataclass

from .layouts.linear import LinearLayout
from .model import Module, Op, Value
from .traits import Trait


@dataclass(frozen=True)
class SharedAccess:
    op: Op
    buffer: Value
    tensor: Value
    threads: LinearLayout

    @property
    def is_read(self) -> bool:
        return self.op.has(Trait.READS_SHARED)


def shared_access(module: Module, op: Op) -> SharedAccess | None:
    if not op.has(Trait.STAGES):
        return None
    values = (*op.operands, *op.results)
    buffer = next(each for each in values if each.type.is_buffer)
    tensor = next((each for each in values if each.type.is_tensor), None)
    threads = module.layout(tensor.type) if tensor else None
    return SharedAccess(op, buffer, tensor, threads) if tensor and threads else None


def operand_loads(op: Op) -> list[Op]:
    """These bring a dot's two factors into registers, from shared memory or another layout."""
    makers = (each.op for each in op.operands_as("a", "b") if each.type.is_tensor and each.op)
    return (
        [e for e in makers if e.has(Trait.STAGES, Trait.KEEPS_VALUES)] if op.has(Trait.DOT) else []
    )
