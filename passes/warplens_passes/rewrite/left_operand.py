"""Moves the left operand of `tcgen05.mma` from tensor memory to shared memory."""

from __future__ import annotations

import re

from warplens_grammar.attributes import DialectAttribute
from warplens_grammar.values import parse_attribute

from ..ir import ops
from ..ir.model import Op, Value, module_integer
from .editor import CannotEditError, Editor

# The matrix units read shared memory through another proxy than the one that threads write by.
_FENCE = "ttng.fence_async_shared {bCluster = false}"
_NARROWEST, _WIDEST = 32, 128
_ROLES = {ops.TENSOR_CORE_DOT: "a", ops.TENSOR_MEMORY_STORE: "buffer", ops.WAIT_BARRIER: "buffers"}


def is_left_operand(alloc: Op) -> bool:
    """Whether this tensor memory is one tile that is only filled, multiplied and waited for."""
    tile = alloc.result
    if len(alloc.results) > 1 or len(tile.type.shape) != 2 or _swizzle(tile) < _NARROWEST:
        return False
    if (module_integer(alloc, "ttg.num-ctas") or 1) > 1:
        return False
    if any(op.kind is ops.TENSOR_MEMORY_STORE and op.results for op in tile.users):
        return False
    is_multiplied = any(op.kind is ops.TENSOR_CORE_DOT for op in tile.users)
    return is_multiplied and all(_ROLES.get(op.kind) == op.roles[at] for op, at in tile.uses)


def _swizzle(tile: Value) -> int:
    return min(tile.type.shape[-1] * tile.type.element_bits // 8, _WIDEST)


def move_to_shared(editor: Editor, alloc: Op) -> None:
    alloc = editor.written(alloc)
    if alloc.kind is not ops.TENSOR_MEMORY_ALLOC or not is_left_operand(alloc):
        raise CannotEditError("the compiler puts the operand into tensor memory itself")
    tile, source = alloc.result, alloc.optional_operand("value")
    layout = _shared_layout(tile)
    editor.alias(layout, "#shared", alloc)
    shape = "x".join(map(str, (*tile.type.shape, tile.type.element.text)))
    shared = f"!ttg.memdesc<{shape}, {layout.text}, #ttg.shared_memory, mutable>"
    name, shared = editor.name_of(tile), editor.spelled(shared, alloc)
    editor.replace_text(alloc, r"(ttng\.tmem_alloc)", ops.SHARED_ALLOC.name)
    editor.set_signature(alloc, f"({source.type.text if source else ''}) -> {shared}")
    if source:
        editor.insert(_FENCE, alloc, after=True)
    for user in tile.users:
        if user.kind is ops.TENSOR_MEMORY_STORE:
            editor.insert(_store(editor, user, name, shared), user)
            editor.erase(user)
        else:
            old = re.escape(editor.spelled(tile.type.text, user))
            alike = sum(
                each.type == tile.type for each in user.operands[: user.operands.index(tile)]
            )
            editor.replace_text(user, rf"(?:.*?{old}){{{alike}}}.*?({old})", shared)
    # Shared memory is reused after its last use in the text, while a dot may still be reading it.
    later = (op for op in alloc.block.ops[:-1] if op.order > alloc.order)
    waits = [op for op in later if any(e.kind in _ROLES for e in op.walk())]
    editor.insert(f"ttg.local_dealloc {name} : {shared}", waits[-1], after=True)


def _shared_layout(tile: Value) -> DialectAttribute:
    layout = parse_attribute(
        f"#ttg.nvmma_shared<{{swizzlingByteWidth = {_swizzle(tile)}, transposed = false, "
        f"elementBitWidth = {tile.type.element_bits}}}>"
    )
    assert isinstance(layout, DialectAttribute)
    return layout


def _store(editor: Editor, store: Op, name: str, shared: str) -> str:
    """A store to shared memory has no predicate, so a branch takes its place."""
    value, predicate = store.operand("value"), store.operand("predicate")
    types = f"{editor.spelled(value.type.text, store)} -> {shared}"
    text = f"ttg.local_store {editor.name_of(value)}, {name} : {types}{editor.location_of(store)}"
    if not (predicate.op and predicate.op.kind is ops.CONSTANT and predicate.op.flag("value")):
        text = f"scf.if {editor.name_of(predicate)} {{\n  {text}\n}}"
    return f"{text}\n{_FENCE}"
