"""The only layouts worked out here: for candidates, which are too many to ask Triton about,
and for Triton 3.6, which can't give a shared layout. Tests hold them against Triton's own."""

from __future__ import annotations

from dataclasses import replace

from warplens_grammar.attributes import DialectAttribute
from warplens_grammar.types import MemDescType, Type

from .linear import LinearLayout
from .names import NVMMA_SHARED, SWIZZLED

SWIZZLE_KEYS = ("vec", "perPhase", "maxPhase")

_NVMMA_KEYS = {"swizzlingByteWidth", "transposed", "elementBitWidth"}
# A tile with more rows than one TMA copy takes is cut up in another order.
_MOST_ROWS = 256

Numbers = tuple[int, int, int]


def swizzled(shape: tuple[int, ...], order: tuple[int, int], numbers: Numbers) -> LinearLayout:
    (vec, per_phase, max_phase), (column, row) = numbers, order
    empty = LinearLayout(shape)
    across, down = empty.stride(column), empty.stride(row)
    columns, rows = (_bits(shape[axis]) for axis in order)
    shifts = [vec * (each // per_phase % max_phase) % shape[column] for each in rows]
    bases = [each * across for each in columns]
    bases += [each * down + shift * across for each, shift in zip(rows, shifts, strict=True)]
    return replace(empty, offset=tuple(bases))


def swizzle_of(type_: Type) -> tuple[tuple[int, int], Numbers] | None:
    """The two fastest axes and the three numbers of a swizzled buffer's layout."""
    encoding = type_.encoding
    if encoding is None or encoding.name != SWIZZLED:
        return None
    match encoding.integers("order"), [encoding.integer(key) for key in SWIZZLE_KEYS]:
        case (column, row, *_), [int(vec), int(per_phase), int(max_phase)]:
            return (column, row), (vec, per_phase, max_phase)
    return None


def swizzled_tile(type_: Type) -> LinearLayout | None:
    """It is None unless this is a whole row or tile of one block, with sound numbers."""
    encoding, shape = type_.encoding, type_.shape
    if encoding is None or not isinstance(type_, MemDescType) or not _are_powers(shape):
        return None
    if type_.allocation_shape and type_.allocation_shape[-len(shape) :] != shape:
        return None
    # Any further parameter pads the tile, or spreads it over the blocks of a cluster.
    keys = encoding.parameters.keys()
    if encoding.name == NVMMA_SHARED and len(shape) == 2 and keys == _NVMMA_KEYS:
        return _in_strips(shape, encoding)
    if encoding.name != SWIZZLED or keys - {*SWIZZLE_KEYS, "order"}:
        return None
    if len(shape) == 1:
        return LinearLayout(shape, offset=_bits(shape[0]))
    found = swizzle_of(type_)
    return swizzled(shape, *found) if found and len(shape) == 2 and _are_powers(found[1]) else None


def _in_strips(shape: tuple[int, ...], encoding: DialectAttribute) -> LinearLayout | None:
    """Strips as wide as the swizzle lie one after another. Each moves pieces of 16 bytes."""
    span, bits = (encoding.integer(key) or 0 for key in ("swizzlingByteWidth", "elementBitWidth"))
    column, row = (0, 1) if encoding.parameters["transposed"].text == "true" else (1, 0)
    if not _are_powers((span, bits)):
        return None
    width = span * 8 // bits
    if shape[column] < width or not 8 <= shape[row] <= _MOST_ROWS:
        return None
    whole = swizzled(shape, (column, row), (128 // bits, 128 // span, span // 16))
    inner, columns = len(_bits(width)), len(_bits(shape[column]))
    bases = whole.offset
    return replace(whole, offset=(*bases[:inner], *bases[columns:], *bases[inner:columns]))


def _bits(size: int) -> tuple[int, ...]:
    return tuple(1 << n for n in range(size.bit_length() - 1))


def _are_powers(numbers: tuple[int, ...]) -> bool:
    return all(n > 0 and not n & (n - 1) for n in numbers)
