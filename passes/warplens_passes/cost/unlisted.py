"""The time that instructions don't show: of the matrix units, the memory and bank conflicts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..base.target import Target
from ..compiler.build import Build
from ..ir.layouts.ownership import copies
from ..ir.model import Module, Op, Value
from ..ir.partitions import warps_running
from ..ir.staging import shared_access
from ..ir.traits import Trait, is_global_access
from ..targets.instructions import InstructionKind
from ..targets.rates import Pipe, rates_for
from .banks import banking
from .frequencies import Frequencies

# These are the clocks for fetching a word for each of 32 lanes, beyond the access itself. Blocks
# share a dot's operands through the cache, and a kernel with no dot runs at the memory's speed.
CACHED_CLOCKS, STREAMED_CLOCKS = 12, 28
_WARP_WORD_BYTES = 128
_WIDE_MATRIX = re.compile(r"f64|^DMMA|^v_mfma.*[\db]_?f32$")


def unlisted_clocks(
    build: Build, module: Module, ops: list[Op], often: Frequencies
) -> Iterator[tuple[Op, Pipe, float]]:
    """Each is for all the warps of a block. The module is the lowered one, if there is one."""
    rates = rates_for(build.target)
    has_dots = any(op.has(Trait.DOT) for op in ops)
    per_byte = (CACHED_CLOCKS if has_dots else STREAMED_CLOCKS) / _WARP_WORD_BYTES
    for op in ops:
        if found := conflict_of(module, op, build.target):
            clocks = found[1] * rates.access * 32 / build.target.warp_size
            yield op, Pipe.CONFLICT, clocks * warps_running(op) * often.of(op)
        elif op.has(Trait.DOT) and (opcode := _matrix_opcode(build, op)):
            rate = rates.products * 16 / op.operand("a").type.element_bits
            rate = rates.wide_products if _WIDE_MATRIX.search(opcode) else rate
            products = products_of(op) * warp_copies(module, op.operand("accumulator"))
            yield op, Pipe.MATRIX, products / rate * often.of(op)
        elif moved := global_bytes(op):
            yield op, Pipe.GLOBAL, moved * per_byte * often.of(op)


def conflict_of(module: Module, op: Op, target: Target) -> tuple[int, int] | None:
    """Gives the ways of an op's bank conflict, and the passes that it adds for one warp."""
    access = shared_access(module, op)
    layout = module.layout(access.buffer.type) if access else None
    found = banking(access, layout, target) if access and layout else None
    if found is None or found.ways == 1:
        return None
    return found.ways, found.passes - found.passes // found.ways


def products_of(dot: Op) -> int:
    return dot.operand("accumulator").type.size * dot.operand("a").type.shape[-1]


def warp_copies(module: Module, value: Value) -> int:
    """So many warps hold each of a tensor's elements, and each of them computes it."""
    layout = module.layout(value.type) if value.type.is_tensor else None
    return copies(layout)[1] if layout else 1


def global_bytes(op: Op) -> int:
    """An element that several threads access counts once, as they share it through the cache."""
    shaped = [each.type for each in (*op.operands, *op.results) if each.type.is_shaped]
    if shaped and is_global_access(op):
        return shaped[0].size * op.operand("pointer").type.pointee_bits // 8
    if shaped and op.has(Trait.TILE_LOAD, Trait.TILE_STORE):
        return max(each.bytes for each in shaped)
    return 0


def _matrix_opcode(build: Build, dot: Op) -> str:
    own = build.listing.own(dot.statement)
    return next((each.opcode for each in own if each.kind is InstructionKind.MATRIX), "")
