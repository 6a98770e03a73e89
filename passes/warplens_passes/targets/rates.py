"""How long each instruction holds the unit that runs it. docs/performance.md has the method.

Every time is in clocks of one of the four partitions of an SM or a compute unit, for one warp.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from ..base.target import Target
from .instructions import GLOBAL_KINDS, InstructionKind


class Pipe(StrEnum):
    """What the time is spent on. Each value is the name shown to the user."""

    MATRIX = "matrix"
    GLOBAL = "global memory"
    SHARED = "shared memory"
    # These are the passes through the banks that an access with no conflict wouldn't need.
    CONFLICT = "bank conflicts"
    # A warp holds no unit in this time, but waits for a result or for other warps.
    LATENCY = "latency"
    SPILL = "spills"
    SHUFFLE = "shuffles"
    BARRIER = "barriers"
    SPECIAL = "special functions"
    DOUBLE = "fp64"
    CONVERT = "conversions"
    FLOAT = "float"
    INTEGER = "integer"
    # Moves, branches and waits take only their turn to be issued.
    ISSUE = "moves and control"


@dataclass(frozen=True)
class Rates:
    issue: int = 1
    single: int = 1
    integer: int = 2
    double: int = 64
    special: int = 8
    convert: int = 8
    shuffle: int = 4
    barrier: int = 16
    # This is for each 32 bits of a lane, in shared memory or the first cache.
    access: int = 4
    # The matrix unit does this many multiply-adds of 16-bit numbers in a clock.
    products: int = 128
    # It does this many of fp64 numbers, where it can, and as many of fp32 ones on CDNA.
    wide_products: int = 32


_AMPERE = Rates(single=2, double=4, products=256, wide_products=16)
_HOPPER = Rates(double=2, convert=2, products=512)
# A wave of 64 lanes takes four clocks on a SIMD of 16.
_CDNA = Rates(
    single=4, integer=4, double=8, special=16, convert=4, shuffle=8, barrier=32, access=8
)  # fmt: skip
_RDNA = Rates(integer=1, double=32, special=4, convert=1, products=64)
_ROWS = {
    "70": replace(_AMPERE, products=128),
    "75": Rates(single=2),
    "80": _AMPERE,
    "90": _HOPPER,
    "100": replace(_HOPPER, products=1024, wide_products=16),
    "103|107|110": replace(_HOPPER, double=64, products=1024),
    "gfx90[68]": _CDNA,
    "gfx90a": replace(_CDNA, double=4),
    "gfx94.": replace(_CDNA, double=4, products=256),
    "gfx95.": replace(_CDNA, double=4, products=512),
    "gfx120.": replace(_RDNA, products=128),
    "gfx125.": replace(_RDNA, products=1024),
    "gfx.*": _RDNA,
}

_SPILLS = (
    InstructionKind.SPILL_LOAD,
    InstructionKind.SPILL_STORE,
    InstructionKind.LOCAL_LOAD,
    InstructionKind.LOCAL_STORE,
)
_SHARED = InstructionKind.SHARED_LOAD, InstructionKind.SHARED_STORE, InstructionKind.TENSOR_MEMORY
# These run beside the vector units, once for the whole warp.
_SCALAR = re.compile(r"s_|U[A-Z]")
_QUARTER_RATE = re.compile(r"v_mul_(?:lo|hi)_[ui]32|v_mad_(?:co_)?[ui]64")
_WIDE = re.compile(r"[._][FfSsUu]64")
# These conversions run on the ordinary units.
_PLAIN_CONVERT = re.compile(
    r"[FI]2[FI]P|cvt(?:\.r[nz])?(?:\.\w+)?\.b?f(?:16(?:x2)?\.f32|32\.b?f16)|cvt(?:\.[su]\d+){2}"
)
# ptxas makes several instructions of each of these: so many plain ones, and so many special.
_EXPANSIONS = {
    re.compile(pattern): counts
    for pattern, counts in {
        r"(?:div|rem)\.[su]64": (26, 3),
        r"(?:div|rem)\.[su]": (14, 1),
        r"(?:div|rcp|sqrt)\.r\w.*f64": (12, 1),
        r"(?:div|rcp|sqrt)\.r\w": (8, 1),
        r"div\.full": (4, 1),
        r"div\.": (1, 1),
        r"(?:ex2|lg2|r?sqrt|rcp)\.approx\.f32": (3, 1),
        r"(?:add|sub|mul\.lo|mad\.lo|setp\.\w+|shl|shr)\.[sub]64": (2, 0),
    }.items()
}
# These start from a special function's guess, and most of their work is to refine it in fp64.
_REFINED_DOUBLE = re.compile(r"(?:rcp|sqrt)\.r\w.*f64")
# ptxas folds most of these into the instructions that use them.
_FOLDED = re.compile(r"mov\.|cvta|ld\.param|neg\.f32|abs\.f32")


@lru_cache(maxsize=64)
def rates_for(target: Target) -> Rates:
    """A target with no row of its own is taken for a consumer card."""
    rows = (row for pattern, row in _ROWS.items() if re.fullmatch(pattern, target.arch))
    return next(rows, Rates())


@lru_cache(maxsize=8192)
def clocks_of(rates: Rates, kind: InstructionKind, opcode: str, bits: int) -> tuple[Pipe, int]:
    """A matrix instruction and a global access take longer than this, by the size of their op."""
    pipe, clocks = _plain_clocks(rates, kind, opcode, max(bits // 32, 1))
    if _FOLDED.match(opcode):
        return pipe, 0
    if _REFINED_DOUBLE.match(opcode):
        pipe, clocks = Pipe.DOUBLE, rates.double
    for pattern, (plain, special) in _EXPANSIONS.items():
        if pattern.match(opcode):
            each = rates.single if pipe is Pipe.SPECIAL else clocks
            return pipe, plain * each + special * rates.special
    return pipe, clocks


def _plain_clocks(rates: Rates, kind: InstructionKind, opcode: str, words: int) -> tuple[Pipe, int]:
    if kind in GLOBAL_KINDS:
        return Pipe.GLOBAL, rates.access * words
    if kind in _SHARED:
        return Pipe.SHARED, rates.access * words
    if kind in _SPILLS:
        return Pipe.SPILL, rates.access * words
    if kind is InstructionKind.BARRIER:
        return Pipe.BARRIER, rates.barrier
    if kind is InstructionKind.MATRIX:
        return Pipe.MATRIX, rates.issue
    if _SCALAR.match(opcode):
        return Pipe.INTEGER if kind is InstructionKind.INTEGER else Pipe.ISSUE, rates.issue
    if kind is InstructionKind.CONVERT:
        if _PLAIN_CONVERT.match(opcode):
            return Pipe.CONVERT, rates.single
        if "f64" in opcode.lower():
            return Pipe.DOUBLE, max(rates.double, min(rates.special, 8))
        return Pipe.CONVERT, rates.special if _WIDE.search(opcode) else rates.convert
    is_vector = opcode.startswith("v_")
    return {
        InstructionKind.SHUFFLE: (Pipe.SHUFFLE, rates.integer if is_vector else rates.shuffle),
        InstructionKind.SPECIAL: (Pipe.SPECIAL, rates.special),
        InstructionKind.DOUBLE: (Pipe.DOUBLE, rates.double),
        InstructionKind.FLOAT: (Pipe.FLOAT, rates.single),
        InstructionKind.INTEGER: (
            Pipe.INTEGER,
            rates.special if _QUARTER_RATE.match(opcode) else rates.integer,
        ),
    }.get(kind, (Pipe.ISSUE, rates.integer if is_vector else rates.issue))
