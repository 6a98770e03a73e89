"""Reads NVIDIA SASS as nvdisasm prints it.

nvdisasm drops line info when asked for live registers, so having both takes two runs:
`nvdisasm -gi -c -ndf` (or `-g -c`) for the listing, and `nvdisasm -c -lrm count` for the counts.
The second run fails on a binary from an older toolkit than nvdisasm's own, which in Triton 3.9
means every target below sm_90.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from .flow import FlowBuilder
from .instructions import MEMORY_KINDS, Instruction, InstructionKind, KindTable

_INSTRUCTION = re.compile(r"\s*/\*(?P<address>[0-9a-f]{4,})\*/(?P<text>[^;]*);(?P<rest>.*)")
_PARTS = re.compile(r"(?P<predicate>@!?\w+ )?(?P<opcode>[A-Z][\w.]*) ?(?P<operands>.*)")
_LABEL = re.compile(r"([\w.$]+):")
_LOCAL_TARGET = re.compile(r"`\((\.L\w+)\)")
_POSITION = re.compile(r'"([^"]*)", line ([0-9]{1,12})')
_LIVE = re.compile(r"// \|\s*([0-9]{0,4})")
_LIBRARY_ROUTINE = re.compile(r"(?:^|\$)__(?:internal|cuda)_")
_ANNOTATION = re.compile(r'\(\*"[^"]*"\*\)')
_POLL = re.compile(r"SYNCS\.PHASECHK|NANOSLEEP|UTCATOMSWS|USETMAXREG\.TRY")
_MEETING = re.compile(r"BAR\.SYNC\S* 0x1")
_CAP = re.compile(r"USETMAXREG\S* (?:UP\w+, )?0x([0-9a-f]{1,4})")
# ptxas emits these for their timing alone: their predicate is never true.
_FILLER = re.compile(r"@!U?PT ")
_HALF_MOVE = re.compile(r"HFMA2\S* R\d+, -RZ, RZ,")

_KINDS = KindTable(
    {
        InstructionKind.GLOBAL_LOAD: r"LDG?\b",
        InstructionKind.GLOBAL_STORE: r"STG?\b",
        InstructionKind.ATOMIC: r"(?:ATOM|RED)G?\b",
        InstructionKind.ASYNC_COPY: r"(?:LDGSTS|UTMA(?:LDG|STG|REDG)|UBLK(?:CP|RED))\b",
        InstructionKind.SHARED_LOAD: r"LDSM?\b",
        InstructionKind.SHARED_STORE: r"(?:STSM?|STAS|ATOMS|REDAS)\b",
        InstructionKind.TENSOR_MEMORY: r"(?:LDTM?|STTM?|UTCCP|UTCSHIFT|UTCATOMSWS)\b",
        InstructionKind.MATRIX: r"[A-Z]+MMA\b",
        InstructionKind.SHUFFLE: r"(?:SHFL|C?REDUX|MOVM)\b",
        InstructionKind.VOTE: r"(?:VOTEU?|MATCH|ELECT)\b",
        InstructionKind.BARRIER: r"BAR\b",
        InstructionKind.WAIT: (
            r"(?:\w+BAR|UCGABAR_\w+|SYNCS|ARRIVES|WARPSYNC|WARPGROUP|FENCE|NANOSLEEP"
            r"|UTMACMDFLUSH|ACQBULK)\b"
        ),
        InstructionKind.BRANCH: r"(?:BRA|BRXU?|JMP|JMXU?|CALL|RET|EXIT|BSSY|BSYNC|BREAK)\b",
        InstructionKind.LOCAL_STORE: r"STL\b",
        InstructionKind.LOCAL_LOAD: r"LDL\b",
        InstructionKind.CONSTANT_LOAD: r"(?:U?LDC|LDCU)\b",
        InstructionKind.SPECIAL: r"MUFU\b",
        InstructionKind.CONVERT: r"U?(?:[FI]2[FI]P?|FRND)\b",
        InstructionKind.MOVE: (
            r"(?:[UB]?MOV(?:32I)?|IMAD\.MOV|U?PRMT|U?F?SEL|C?S2U?R|R2UR|U?P2U?R|U?R2U?P)\b"
        ),
        InstructionKind.DOUBLE: r"D(?:ADD|MUL|FMA|MNMX|SET)",
        InstructionKind.FLOAT: r"U?(?:FH|[FH])(?:ADD|MUL|FMA|MA|MNMX|SET|CHK|SWZADD)",
        InstructionKind.INTEGER: (
            r"U?(?:V?I(?:ADD|MAD|MUL|MNMX|SETP|ABS|DP|SCADD)|LEA|P?LOP|SH[FLR]|SGXT"
            r"|BMSK|BREV|FLO|POPC|PSETP|VABSDIFF)"
        ),
    }
)
_WIDTH = re.compile(r"\.(?:[USF]|BF)?(8|16|32|64|128|256)(?:[xX]([248]))?(?=\.|$)")


def read_sass(text: str, live_ranges: str = "") -> tuple[Instruction, ...]:
    """The instructions of a listing, without the padding that ends each section.

    Live registers come from `live_ranges`, a second listing of the same binary made with
    `-lrm count` or `-plr`, or else from `text` itself.
    """
    rows = text.split("\n")
    counts = dict(_live_counts((live_ranges or text).split("\n")))
    listing = FlowBuilder()
    lines = _LineInfo()
    section = label = ""
    padding = False
    for row, raw in enumerate(rows):
        found = _INSTRUCTION.match(raw)
        if found is None:
            if raw.lstrip().startswith("//## File"):
                lines.read(raw)
            elif named := _LABEL.match(raw):
                label = named[1]
                listing.label(label)
                if label.startswith(".text."):
                    section = label
                elif not label.startswith(".L"):
                    lines.enter_function(label)
                    padding = False
            continue
        code = " ".join(_ANNOTATION.sub("", found["text"]).split())
        padding = padding or code == f"BRA `({label})"
        label = ""
        parts = _PARTS.fullmatch(code)
        if padding or parts is None:
            continue
        opcode = parts["opcode"]
        kind = _kind(code, opcode)
        bits = _bits(opcode) if kind in MEMORY_KINDS else 0
        live = counts.get((section, found["address"]))
        cap = _CAP.fullmatch(code)
        listing.add(
            Instruction(
                code, opcode, kind, lines.take(), row, bits, 0, live, in_routine=lines.in_library
            ),
            target=_target(parts),
            falls_through=_falls_through(parts),
            polls=bool(_POLL.match(opcode)),
            meets_partitions=bool(_MEETING.fullmatch(code)),
            is_indirect=opcode.startswith(("BRX", "JMX")),
            register_cap=int(cap[1], 16) if cap else None,
        )
    return listing.finish()


class _LineInfo:
    """Follows the `//## File` comments. A run of them is an inlining chain, innermost first."""

    def __init__(self) -> None:
        self._primary: str | None = None
        self._chain: list[tuple[str, str]] = []
        self._line = 0
        self.in_library = False

    def read(self, comment: str) -> None:
        self._chain += _POSITION.findall(comment)

    def enter_function(self, name: str) -> None:
        self._line = 0
        self.in_library = bool(_LIBRARY_ROUTINE.search(name))

    def take(self) -> int:
        """The line of the instruction that follows the comments read so far."""
        if self._chain:
            if self._primary is None:
                self._primary = self._chain[-1][0]
            self._line = next((int(n) for file, n in self._chain if file == self._primary), 0)
            self._chain = []
        return 0 if self.in_library else self._line


def _live_counts(rows: list[str]) -> Iterator[tuple[tuple[str, str], int]]:
    """Live general registers by section and address: the first column of the life-range table."""
    section = ""
    for raw in rows:
        if raw.startswith(".text."):
            section = raw.partition(":")[0]
        elif (live := _LIVE.search(raw)) and (found := _INSTRUCTION.match(raw)):
            yield (section, found["address"]), int(live[1] or 0)


def _kind(code: str, opcode: str) -> InstructionKind:
    if _FILLER.match(code):
        return InstructionKind.OTHER
    return InstructionKind.MOVE if _HALF_MOVE.search(code) else _KINDS[opcode]


@lru_cache(maxsize=1024)
def _bits(opcode: str) -> int:
    if opcode.startswith(("UTMA", "UBLK")):
        return 0
    if opcode.startswith(("LDSM", "STSM")):
        return {".2": 64, ".4": 128}.get(opcode[-2:], 32)
    width = _WIDTH.search(opcode)
    return int(width[1]) * int(width[2] or 1) if width else 32


def _target(parts: re.Match[str]) -> str | None:
    # ptxas also leaves long loops by a CALL to a local label, which never returns.
    if not parts["opcode"].startswith(("BRA", "CALL")):
        return None
    target = _LOCAL_TARGET.search(parts["operands"])
    return target[1] if target else None


def _falls_through(parts: re.Match[str]) -> bool:
    if parts["predicate"]:
        return True
    name, *modifiers = parts["opcode"].split(".")
    if name == "BRA":
        return "," in parts["operands"] or "DIV" in modifiers or "CONV" in modifiers
    return name not in ("EXIT", "RET", "BRX", "BRXU", "JMP", "JMX", "JMXU")
