"""Reads NVIDIA PTX."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .flow import FlowBuilder
from .instructions import MEMORY_KINDS, Instruction, InstructionKind, KindTable

_NUMBER = r"([0-9]{1,12})"
_POSITION = rf"{_NUMBER}\s+{_NUMBER}\s+{_NUMBER}"
_LOC = re.compile(rf"\.loc\s+{_POSITION}(?:.*inlined_at\s+{_POSITION})?")
_FUNCTION = re.compile(r"(?:\.\w+\s+)*\.(?:entry|func)\b")
_UNTERMINATED = re.compile(r"\.(?:file|loc|version|target|address_size)\b")
# What may stand before a statement: a scope's brace or a label.
_PREFIX = re.compile(r"\s*(?:(?P<brace>[{}])|(?P<label>[\w$]+)\s*:(?!:))")
_PARTS = re.compile(r"(?P<predicate>@!?[%\w$]+ )?(?P<opcode>[a-z][\w.:]*) ?(?P<operands>.*)")
_MEETING = re.compile(r"bar(?:rier)?(?:\.cta)?\.sync(?:\.aligned)? 1")
_CAP = re.compile(r"setmaxnreg\S* ([0-9]{1,4})")
_POLL = re.compile(r"mbarrier\.(?:try|test)_wait|nanosleep")

_ARITHMETIC = r"(?:add|sub|mul|fma|mad|div|abs|neg|min|max|setp?|testp|copysign)"
_KINDS = KindTable(
    {
        InstructionKind.WAIT: (
            r"cp\.async\.(?:bulk\.)?(?:commit|wait|mbarrier)|mbarrier|fence|membar"
            r"|(?:wgmma|tcgen05)\.(?:fence|commit|wait)|bar\.warp|barrier\.cluster|nanosleep"
            r"|griddepcontrol"
        ),
        InstructionKind.BARRIER: r"bar(?:rier)?\b",
        InstructionKind.ASYNC_COPY: r"cp\.(?:reduce\.)?async(?!.*\.prefetch)",
        InstructionKind.MATRIX: r"(?:mma|wgmma\.mma_async|wmma\.mma|tcgen05\.mma)\b",
        InstructionKind.TENSOR_MEMORY: r"tcgen05\.",
        InstructionKind.SHARED_LOAD: r"ldmatrix|ld\b.*\.shared",
        InstructionKind.SHARED_STORE: r"stmatrix|(?:st|atom|red)\b.*\.shared",
        InstructionKind.LOCAL_LOAD: r"ld\b.*\.local",
        InstructionKind.LOCAL_STORE: r"st\b.*\.local",
        InstructionKind.CONSTANT_LOAD: r"ld\b.*\.(?:param|const)",
        InstructionKind.MOVE: r"(?:mov|prmt|selp|slct|cvta|st\.param)\b",
        InstructionKind.GLOBAL_LOAD: r"ldu?\b",
        InstructionKind.GLOBAL_STORE: r"st\b",
        InstructionKind.ATOMIC: r"(?:atom|red)\b",
        InstructionKind.SHUFFLE: r"(?:shfl|redux|movmatrix)\b",
        InstructionKind.VOTE: r"(?:vote|match|elect|activemask)\b",
        InstructionKind.BRANCH: r"(?:bra|brx|call|ret|exit)\b",
        InstructionKind.SPECIAL: r"(?:ex2|lg2|sin|cos|tanh|rcp|r?sqrt)\b",
        InstructionKind.CONVERT: r"cvt\b",
        InstructionKind.DOUBLE: _ARITHMETIC + r"\b.*\.f64",
        InstructionKind.FLOAT: _ARITHMETIC + r"\b.*\.b?f(?:16|32)",
        InstructionKind.INTEGER: _ARITHMETIC
        + r"(?:c|24)?\b|(?:rem|sad|and|or|xor|c?not|lop3|sh[flr]|bf[ei]"
        r"|bfind|brev|bmsk|popc|clz|szext|dp[24]a)\b",
    }
)
_TYPE = re.compile(r"\.(?:[busf]|bf)(8|16|32|64|128)(x2)?(?=\.|$)")
_VECTOR = re.compile(r"\.[vx]([1248])(?=\.|$)")
_COPY_SIZE = re.compile(r"\]\s*,\s*(?:0x)?(4|8|10|16)\b")


def read_ptx(text: str) -> tuple[Instruction, ...]:
    """The instructions of every function in a PTX module."""
    reader = _Reader()
    for row, raw in enumerate(text.split("\n")):
        if raw.lstrip().startswith(".section"):  # Only debug data follows.
            break
        reader.read(row, raw)
    return reader.finish()


def is_trap(instructions: Sequence[Instruction], tensor_memory_columns: int) -> bool:
    """Triton traps in place of allocating too much tensor memory, and LLVM drops the rest."""
    opcodes = {each.opcode for each in instructions}
    allocates = any(each.startswith("tcgen05.alloc") for each in opcodes)
    is_unallocated = tensor_memory_columns > 0 and not allocates
    return "trap" in opcodes and (is_unallocated or opcodes <= {"trap", "exit", "ret"})


class _Reader:
    def __init__(self) -> None:
        self._line = 0
        self._lines: dict[tuple[str, ...], int] = {}
        self._in_asm = False
        self._in_header = False
        self._statement = ""
        self._statement_row = 0
        # Inline assembly repeats its labels, each time in a scope of its own. A scope is named by
        # the path of the braces that enclose it.
        self._scope: tuple[int, ...] = ()
        self._scopes_opened = 0
        self._labels: set[tuple[tuple[int, ...], str]] = set()
        self._items: list[tuple[tuple[int, ...], str | Instruction]] = []

    def read(self, row: int, raw: str) -> None:
        code, _, comment = (part.strip() for part in raw.partition("//"))
        if comment in ("begin inline asm", "end inline asm"):
            self._in_asm = comment.startswith("begin")
        if _UNTERMINATED.match(code):
            # Inside inline assembly the line advances with each line of the assembly text.
            if not self._in_asm and (loc := _LOC.match(code)):
                self._locate(loc.groups())
            return
        if _FUNCTION.match(code):
            self._in_header = True
            self._line = 0
        if self._in_header:
            self._in_header = not code.endswith(("{", ";"))
            code = "{" if code.endswith("{") else ""
        *complete, rest = code.split(";")
        for piece in complete:
            self._extend(row, piece)
            self._end_statement()
        self._extend(row, rest)

    def finish(self) -> tuple[Instruction, ...]:
        listing = FlowBuilder()
        for scope, item in self._items:
            if isinstance(item, str):
                listing.label(f"{scope}{item}")
                continue
            name = item.opcode.partition(".")[0]
            cap = _CAP.fullmatch(item.text)
            leaves = name in ("bra", "brx", "ret", "exit", "trap")
            listing.add(
                item,
                target=self._resolve(scope, item.text.split()[-1]) if name == "bra" else None,
                falls_through=not leaves or item.text.startswith("@"),
                polls=bool(_POLL.match(item.opcode)),
                meets_partitions=bool(_MEETING.fullmatch(item.text)),
                is_indirect=name == "brx",
                register_cap=int(cap[1]) if cap else None,
            )
        return listing.finish()

    def _locate(self, fields: tuple[str, ...]) -> None:
        position, caller = fields[:3], fields[3:]
        self._line = int(position[1]) if position[0] == "1" else self._line_of(caller)
        self._lines[position] = self._line

    def _line_of(self, caller: tuple[str, ...]) -> int:
        return int(caller[1]) if caller[0] == "1" else self._lines.get(caller, 0)

    def _extend(self, row: int, piece: str) -> None:
        if not self._statement:
            piece = self._strip_prefixes(piece)
            self._statement_row = row
        if piece.strip():
            self._statement += " " + piece

    def _strip_prefixes(self, piece: str) -> str:
        while prefix := _PREFIX.match(piece):
            piece = piece[prefix.end() :]
            if prefix["label"]:
                self._labels.add((self._scope, prefix["label"]))
                self._items.append((self._scope, prefix["label"]))
            elif prefix["brace"] == "{":
                self._scopes_opened += 1
                self._scope += (self._scopes_opened,)
            else:
                self._scope = self._scope[:-1]
        return piece

    def _end_statement(self) -> None:
        code = " ".join(self._statement.split())
        self._statement = ""
        if parts := _PARTS.fullmatch(code):
            opcode = parts["opcode"]
            kind = _KINDS[opcode]
            bits = _bits(opcode, parts["operands"]) if kind in MEMORY_KINDS else 0
            row = self._statement_row
            self._items.append(
                (self._scope, Instruction(code, opcode, kind, self._line, row, bits, 0, None))
            )

    def _resolve(self, scope: tuple[int, ...], label: str) -> str:
        while scope and (scope, label) not in self._labels:
            scope = scope[:-1]
        return f"{scope}{label}"


def _bits(opcode: str, operands: str) -> int:
    if not opcode.startswith("cp."):
        return _typed_bits(opcode)
    size = None if ".bulk" in opcode else _COPY_SIZE.search(operands)
    return {"4": 32, "8": 64}.get(size[1], 128) if size else 0


@lru_cache(maxsize=1024)
def _typed_bits(opcode: str) -> int:
    vector = _VECTOR.search(opcode)
    count = int(vector[1]) if vector else 1
    if opcode.startswith(("ldmatrix", "stmatrix")):
        return count * (64 if ".m16n16" in opcode else 32)
    element = _TYPE.search(opcode)
    return count * int(element[1]) * (2 if element[2] else 1) if element else 0
