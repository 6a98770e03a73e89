"""The small edits of IR that mend a fault: an `other`, a barrier, and a count of bytes."""

from __future__ import annotations

import math
import struct

from warplens_grammar.types import TensorType, Type

from ..ir import ops
from ..ir.model import Op
from ..ir.traits import Trait
from .editor import CannotEditError, Editor

# Releases spell a barrier for global and shared memory in one of these ways, the newest first.
BARRIERS = ("ttg.barrier all", "gpu.barrier")
# MLIR writes an infinity by its bits. These give a type's `struct` code and its length in bytes.
_PACKING = {"f16": ("e", 2), "bf16": ("f", 2), "f32": ("f", 4), "f64": ("d", 8)}
_AFTER_MASK = {
    "ttg.async_copy_global_to_local": " other {}",
    "amdg.buffer_load_to_local": " other = {}",
}


def fill_masked_lanes(editor: Editor, load: Op, value: int | float) -> None:
    mask, buffer = load.optional_operand("mask"), load.optional_operand("buffer")
    if mask is None or load.statement is None:
        raise CannotEditError("a block pointer can only be padded, with zero or NaN")
    if load.statement.shape.generic:
        raise CannotEditError("the load is written in generic form")
    if load.has(Trait.ASYNC_LOAD) and value:
        raise CannotEditError("an asynchronous copy can only fill with zero")
    type_ = buffer.type if buffer else load.result.type
    literal = literal_of(value, type_.element)
    if type_.is_shaped:
        type_ = TensorType.of(type_.shape, type_.element, mask.type.encoding)
        literal = f"dense<{literal}>"
    name = editor.fresh("%other")
    written = editor.spelled(type_.text, load)
    editor.insert(f"{name} = arith.constant {literal} : {written}{editor.location_of(load)}", load)
    editor.append_operand(load, mask, _AFTER_MASK.get(load.kind.name, ", {}").format(name))
    if load.has(Trait.ASYNC_LOAD) and ops.is_amds(load.name):
        editor.replace_text(load, r"\]()\s*->", f" {written}")


def literal_of(value: int | float, type_: Type) -> str:
    if math.isinf(value):
        code, size = _PACKING[type_.text]
        return f"0x{struct.pack(f'>{code}', value)[:size].hex().upper()}"
    return str(float(value) if type_.is_float else value)


def barrier_places(after: Op, before: Op) -> list[Op]:
    """A barrier could go above any of these. The outermost runs least often, and comes first."""
    around = [before, *(each for each in before.ancestors() if each.function)]
    outermost = next((each for each in around if after.ancestor_in(each.block)), before)
    # Where the second op comes first in the text, the race is from one iteration to the next.
    is_between = after.order < outermost.order
    return list(dict.fromkeys([outermost, before] if is_between else [before]))


def add_barrier(editor: Editor, above: Op, barrier: str) -> None:
    editor.insert(f"{barrier}{editor.location_of(above)}", above)


def set_byte_count(editor: Editor, expect: Op, count: int) -> None:
    if expect.statement and expect.statement.shape.generic:
        editor.set_integer(expect, "size", count)
    else:
        editor.replace_text(expect, r"%[^,]*,\s*(\d+)", str(count))
