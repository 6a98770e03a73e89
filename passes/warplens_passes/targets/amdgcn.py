"""Reads AMDGCN as LLVM prints it, in CDNA and RDNA spellings."""

import re
from functools import lru_cache

from .flow import FlowBuilder
from .instructions import MEMORY_KINDS, Instruction, InstructionKind, KindTable

_OPCODE = re.compile(r"(?:[sv]|ds|buffer|tbuffer|global|flat|scratch|tensor|cluster)_\w+(?= |$)")
_LABEL = re.compile(r"([\w.$]+):")
_LOC = re.compile(r"\.loc ([0-9]{1,12}) ([0-9]{1,12})")
_PRIMARY_FILE = re.compile(r'\.file 1 (?:"[^"]*" )?"([^"]*)"')
# The comment on a `.loc` is its inlining chain: `inner.py:3:4 @[ outer.py:10:2 ]`.
_CALLER = re.compile(r"@\[ (.+?):([0-9]{1,12})(?::[0-9]+)?(?= )")
_SPILL = re.compile(r"-byte (?:Folded )?(Spill|Reload)")
_LONG_JUMP = re.compile(r"\((\.LBB\w+)-\.Lpost_")
_DPP = re.compile(r"\b(?:quad_perm|row_\w+|wave_(?:sh|ro)[lr]|dpp8)\b")
_VECTOR_REGISTER = re.compile(r"\b([va])(?:([0-9]{1,4})\b|\[([0-9]{1,4}):([0-9]{1,4})\])")
# An operand holds only the low eight bits of a register's number. On gfx1250, which has more
# registers than that, a comment gives the whole number: `v72 /*v328*/`.
_HIGH_REGISTER = re.compile(r"\bv[0-9\[][0-9:\].lh]* /\*(v[^*]+)\*/")
_NO_RESULT = re.compile(r"_store|^ds_write|_atomic_|^v_cmpx")
_ACCUMULATES = re.compile(r"mac|_dot\w+c_|_swap|_writelane")

_MEMORY = r"(?:t?buffer|global|flat|cluster)"
_KINDS = KindTable(
    {
        InstructionKind.ASYNC_COPY: (
            rf"{_MEMORY}_(?:load|store)_(?:lds|async)|tensor_(?:load|store)"
        ),
        InstructionKind.GLOBAL_LOAD: rf"{_MEMORY}_load",
        InstructionKind.GLOBAL_STORE: rf"{_MEMORY}_store",
        InstructionKind.ATOMIC: rf"{_MEMORY}_atomic",
        InstructionKind.LOCAL_LOAD: r"scratch_load",
        InstructionKind.LOCAL_STORE: r"scratch_store",
        InstructionKind.CONSTANT_LOAD: r"s_(?:buffer_)?load",
        InstructionKind.SHUFFLE: r"ds_(?:b?permute|swizzle)|v_permlane|v_readlane|v_\w+_dpp",
        InstructionKind.SHARED_LOAD: r"ds_(?:read|load)",
        InstructionKind.SHARED_STORE: r"ds_(?!nop)",
        InstructionKind.MATRIX: r"v_(?:mfma|smfmac|s?wmma)",
        # From gfx12 a barrier is a signal and a wait; the pair counts once.
        InstructionKind.BARRIER: r"s_barrier(?:_wait)?$",
        InstructionKind.WAIT: r"s_(?:wait|barrier|sleep)",
        InstructionKind.BRANCH: r"s_(?:c?branch|endpgm|set_?pc|swap_?pc|call)",
        InstructionKind.OTHER: (
            r"s_(?:nop|delay|clause|sendmsg|set|get|trap|sched|inst|code_end|[di]cache)"
            r"|v_nop"
        ),
        InstructionKind.SPECIAL: r"v_(?:s_)?(?:exp|log|rcp|rsq|sqrt|sin|cos|tanh)_",
        InstructionKind.CONVERT: r"[sv]_cvt",
        InstructionKind.MOVE: r"[sv]_(?:dual_|pk_)?(?:c?mov|cndmask|cselect|accvgpr|perm_|pack|swap"
        r"|readfirstlane|writelane)",
        InstructionKind.DOUBLE: r"v_\w+_f64",
        InstructionKind.FLOAT: r"[sv]_\w+_b?f(?:16|32)",
        InstructionKind.INTEGER: r"[sv]_",
    }
)
_WIDTH = re.compile(r"_(?:dword(?:x([0-9]{1,2}))?|(?:[buif]|bf)([0-9]{1,3})|[us]?(byte|short))")


def read_amdgcn(text: str) -> tuple[Instruction, ...]:
    """The instructions of every function in an assembly listing."""
    listing = FlowBuilder()
    primary = ""
    line = 0
    long_jump: str | None = None
    # Scalar registers spill into lanes of a vector register; reading them back is no shuffle.
    lane_stores: set[str] = set()
    for row, raw in enumerate(text.split("\n")):
        code, _, comment = raw.partition(";")
        code = _HIGH_REGISTER.sub(r"\1", " ".join(code.split()))
        if code == ".amdgpu_metadata":
            break
        if loc := _LOC.match(code):
            line = int(loc[2]) if loc[1] == "1" else _caller_line(comment, primary)
        elif file := _PRIMARY_FILE.match(code):
            primary = _base_name(file[1])
        elif label := _LABEL.match(code):
            listing.label(label[1])
            if label[1].startswith(".Lfunc_begin"):
                line = 0
        elif "SGPR spill to VGPR lane" in comment and not code:
            lane_stores.update(f"v{number}" for number in re.findall(r"\$vgpr(\d+)", comment))
        elif found := _OPCODE.match(code):
            opcode = found[0]
            kind = _kind(code, opcode, comment, lane_stores)
            bits = _bits(opcode) if kind in MEMORY_KINDS else 0
            target = None
            if opcode.startswith(("s_branch", "s_cbranch")):
                target = code.split()[-1]
            elif address := _LONG_JUMP.search(code):
                long_jump = address[1]
            elif opcode.startswith(("s_setpc", "s_set_pc")):
                target, long_jump = long_jump, None
            listing.add(
                Instruction(code, opcode, kind, line, row, bits, 0, None),
                target=target,
                falls_through=not opcode.startswith(
                    ("s_branch", "s_endpgm", "s_setpc", "s_set_pc")
                ),
                polls=opcode == "s_sleep",
            )
    return listing.finish(_registers)


def _registers(instruction: Instruction) -> tuple[int, int]:
    """The vector and accumulator registers written and read. A result is the first operand."""
    written = read = 0
    for half in instruction.text.split(" :: "):
        opcode, _, operands = half.partition(" ")
        first, _, rest = operands.partition(",")
        if _NO_RESULT.search(opcode) or instruction.kind is InstructionKind.ASYNC_COPY:
            read |= _register_bits(operands)
        else:
            written |= _register_bits(first)
            read |= _register_bits(operands if _ACCUMULATES.search(opcode) else rest)
    return written, read


@lru_cache(maxsize=8192)
def _register_bits(operands: str) -> int:
    bits = 0
    for file, single, first, last in _VECTOR_REGISTER.findall(operands):
        low, high = int(single or first), int(single or last)
        bits |= ((1 << max(high - low + 1, 0)) - 1) << (low + (1024 if file == "a" else 0))
    return bits


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _caller_line(comment: str, primary: str) -> int:
    callers = _CALLER.findall(comment)
    return next((int(line) for file, line in callers if _base_name(file) == primary), 0)


def _kind(code: str, opcode: str, comment: str, lane_stores: set[str]) -> InstructionKind:
    kind = _KINDS[opcode]
    if kind in MEMORY_KINDS and (spill := _SPILL.search(comment)):
        return InstructionKind.SPILL_STORE if spill[1] == "Spill" else InstructionKind.SPILL_LOAD
    words = code.replace(",", " ").split()
    if kind is InstructionKind.GLOBAL_LOAD and "lds" in words:
        return InstructionKind.ASYNC_COPY
    if opcode.startswith("v_readlane") and not lane_stores.isdisjoint(words):
        return InstructionKind.MOVE
    return InstructionKind.SHUFFLE if _DPP.search(code) else kind


@lru_cache(maxsize=1024)
def _bits(opcode: str) -> int:
    if opcode.startswith("tensor_"):
        return 0
    width = _WIDTH.search(opcode)
    if width is None:
        return 64 if opcode.endswith("_x2") else 32
    dwords, bits, name = width.groups()
    element = int(bits) if bits else {"byte": 8, "short": 16}.get(name, 32 * int(dwords or 1))
    paired = re.match(r"ds_(?:read2|write2|\w+_2addr)|\w+_pk_", opcode)
    return element * 2 if paired else element
