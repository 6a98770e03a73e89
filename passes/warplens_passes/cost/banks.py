"""Bank conflicts of a shared-memory access, from its two layouts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import xor

from ..base.target import Target
from ..ir.layouts.linear import LinearLayout, reduced
from ..ir.staging import SharedAccess
from ..targets.table import hardware_for

# A conflict of fewer ways adds to a cost, but isn't reported.
NOTABLE_WAYS = 4
_WIDEST_BYTES = 16


@dataclass(frozen=True)
class Banking:
    # How many words of one bank the lanes that are served together want.
    ways: int
    # Passes through the banks that a warp needs for the whole tensor.
    passes: int


def bank_count(target: Target) -> int:
    """The banks to draw in a picture. A target that isn't in the table gets the usual 32."""
    hardware = hardware_for(target)
    return hardware.banks.count if hardware else 32


def banking(access: SharedAccess, shared: LinearLayout, target: Target) -> Banking | None:
    """The best that the compiler can do with these layouts, or None if that isn't modelled."""
    hardware = hardware_for(target)
    if hardware is None:
        return None
    banks = hardware.banks
    phases = banks.reads if access.is_read else banks.writes
    width, threads = access.tensor.type.element_bits // 8, access.threads
    if phases is None or not width or len(threads.lane) != target.warp_size.bit_length() - 1:
        return None
    if any(threads.block) or len(reduced(shared.offset)) != len(shared.offset):
        return None
    place = shared.offset_of
    registers = [place(each) * width for each in threads.register if each]
    lanes, warps = ([place(b) * width for b in each] for each in (threads.lane, threads.warp))
    vector = width
    while vector < _WIDEST_BYTES and vector in registers:
        others = [each for each in (*registers, *lanes, *warps) if each != vector]
        if any(each & vector for each in others):
            break
        vector *= 2
    total = width << len(registers)
    together = [_distance(lanes, mask) for mask in phases.groups[max(vector, 4)]]
    ways = _ways([*together, *(word for word in (4, 8) if word < vector)], phases.banks)
    plain = Banking(ways, total // vector * ways << len(lanes) - len(together))
    if banks.reads_matrices if access.is_read else banks.writes_matrices:
        # The compiler takes ldmatrix or stmatrix wherever they fit, whatever their conflicts.
        matrices = _as_matrices(registers, lanes, width, total)
        return min(matrices, key=lambda each: each.passes, default=plain)
    if banks.transposes and access.is_read and width <= 2 and vector < 8:
        return None  # It may become a transposing read, whose lanes are served in another order.
    return plain


def _distance(lanes: list[int], mask: int) -> int:
    """The XOR of the addresses of any two lanes whose numbers differ by this mask."""
    return reduce(xor, (address for bit, address in enumerate(lanes) if mask >> bit & 1))


def _as_matrices(registers: list[int], lanes: list[int], width: int, total: int) -> list[Banking]:
    """With ldmatrix or stmatrix, a pass serves eight rows of 16 bytes, plain or transposed."""
    packed = [each for each in (1, 2) if each >= width]
    shapes = [lanes[2:]] if lanes[:2] == [4, 8] and set(packed) <= set(registers) else []
    if width == 2 and lanes[2:] == [2, 4, 8]:
        shapes += [[first, *lanes[:2]] for first in registers]
    ways = [_ways([*rows, 4, 8], 32) for rows in shapes if width <= 4]
    return [Banking(each, max(total // 4, 1) * each) for each in ways]


def _ways(addresses: list[int], banks: int) -> int:
    words = [each // 4 for each in addresses]
    return 1 << len(reduced(words)) - len(reduced(word % banks for word in words))
