"""Machine instructions, described the same way for every vendor."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class InstructionKind(StrEnum):
    """What an instruction does. Each value is the name shown to the user."""

    GLOBAL_LOAD = "global load"
    GLOBAL_STORE = "global store"
    ATOMIC = "atomic"  # On global memory; an atomic on shared memory is a SHARED_STORE.
    ASYNC_COPY = "async copy"  # Between global and shared memory, past the registers.
    SHARED_LOAD = "shared load"
    SHARED_STORE = "shared store"
    TENSOR_MEMORY = "tensor memory"
    MATRIX = "matrix"
    SHUFFLE = "shuffle"  # Across lanes, with no shared memory allocated.
    VOTE = "vote"
    BARRIER = "barrier"  # Block-wide; any other synchronisation is a WAIT.
    WAIT = "wait"
    BRANCH = "branch"
    # Only AMDGCN marks its spills. On NVIDIA they are among the local stores and loads.
    SPILL_STORE = "spill store"
    SPILL_LOAD = "spill load"
    LOCAL_STORE = "local store"
    LOCAL_LOAD = "local load"
    CONSTANT_LOAD = "constant load"
    SPECIAL = "special function"
    DOUBLE = "fp64"
    FLOAT = "float"
    INTEGER = "integer"
    CONVERT = "convert"
    MOVE = "move"
    OTHER = "other"


GLOBAL_KINDS = (
    InstructionKind.GLOBAL_LOAD,
    InstructionKind.GLOBAL_STORE,
    InstructionKind.ATOMIC,
    InstructionKind.ASYNC_COPY,
)
MEMORY_KINDS = frozenset(
    {
        *GLOBAL_KINDS,
        InstructionKind.SHARED_LOAD,
        InstructionKind.SHARED_STORE,
        InstructionKind.SPILL_STORE,
        InstructionKind.SPILL_LOAD,
        InstructionKind.LOCAL_STORE,
        InstructionKind.LOCAL_LOAD,
        InstructionKind.CONSTANT_LOAD,
    }
)


@dataclass(frozen=True, slots=True)
class Instruction:
    """One instruction of a listing."""

    text: str
    """With its predicate, and without address, semicolon or comment."""
    opcode: str
    """The mnemonic with its modifiers, as in `LDG.E.128`."""
    kind: InstructionKind
    line: int
    """The line of the primary source file that the line info names, or 0."""
    row: int
    """The 0-based line of the listing."""
    bits: int
    """Bits that one thread moves to or from memory. 0 for other instructions and bulk copies."""
    loop_depth: int
    """The number of loops around the instruction, not counting spin waits."""
    live: int | None
    """Live general registers, where the listing gives them."""
    register_cap: int | None = None
    """What the last `setmaxnreg` on the way here holds the warp to, if there is one."""
    stretch: int | None = None
    """The row of the last barrier on the way here at which all partitions meet, if there is one."""
    loops: tuple[int, ...] = ()
    """For each loop that `loop_depth` counts, outermost first, the row at which it is entered."""
    jump: int | None = None
    """The row that it branches to."""
    in_routine: bool = False
    """Whether it is in one of the assembler's own routines, which take a division's rare cases."""


class KindTable:
    """Classifies opcodes by the first pattern that matches at their start."""

    def __init__(self, patterns: Mapping[InstructionKind, str]) -> None:
        self._pattern = re.compile(
            "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in patterns.items())
        )

    def __getitem__(self, opcode: str) -> InstructionKind:
        match = self._pattern.match(opcode)
        return (
            InstructionKind[match.lastgroup] if match and match.lastgroup else InstructionKind.OTHER
        )
