"""Charges each wait of a profile to the SASS instruction that was waited for.

A sample names the instruction that couldn't issue, such as the first use of a loaded value. A slow
instruction sets one of six scoreboards, and each instruction says which of them it waits on.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .counters import UNLISTED, Counted

# `nvdisasm -hex` prints the upper half of each instruction's encoding on a line of its own.
_UPPER_HALF = re.compile(r"^\s+/\* 0x([0-9a-f]{16}) \*/", re.MULTILINE)
_NO_SCOREBOARD = 7
_OPCODE = re.compile(r"(?:@\S+ )?(\S+)")
_JUMP = re.compile(r"(?:BRA|CALL)\b.*\b0x([0-9a-f]+)$")
_ENDS_FLOW = re.compile(r"(?:BRA 0x|EXIT|RET)")
# These go through the cache, and so count under the long scoreboard.
_LONG = re.compile(r"(?:LD[GL]?|ST[GL]?|(?:ATOM|RED)G?|LDGSTS|LDGDEPBAR|TEX|TLD)\b")
_BARRIER = re.compile(r"BAR\b")
_GROUP_MMA = re.compile(r"[A-Z]GMMA\b")
_MMA_WAIT = re.compile(r"WARPGROUP\.(?:DEPBAR|ARRIVE)")
_COPY_WAIT = re.compile(r"DEPBAR\b")
_COPY = re.compile(r"LDGSTS\b")
_LOCAL = re.compile(r"(?:LD|ST)L\b")
# These reasons are our own. The second is for spills, and any other use of local memory.
MATRIX_WAIT, LOCAL_WAIT = "gmma", "local"


@dataclass(frozen=True)
class Scoreboards:
    """These are masks of the scoreboards that an instruction sets, and that it waits on."""

    sets: int
    awaits: int


def read_scoreboards(listing: str) -> list[Scoreboards]:
    """The fields have had these places since sm_70."""
    found = []
    for digits in _UPPER_HALF.findall(listing):
        word = int(digits, 16)
        written, read = word >> 46 & 7, word >> 49 & 7
        sets = sum(1 << each for each in {written, read} - {_NO_SCOREBOARD})
        found.append(Scoreboards(sets, word >> 52 & 63))
    return found


def opcode_of(text: str) -> str:
    found = _OPCODE.match(text)
    return found[1] if found else ""


def charged(counted: Sequence[Counted], boards: Sequence[Scoreboards]) -> list[Counter[str]]:
    """Gives each instruction's samples by reason. Their sum stays as it was."""
    code = _Code(counted, boards)
    charges = [Counter[str]() for _ in counted]
    for place, each in enumerate(counted):
        for reason, samples in each.stalls.items():
            is_matrix = reason == UNLISTED and code.is_a(place, _MMA_WAIT, _GROUP_MMA)
            name = MATRIX_WAIT if is_matrix else reason
            causes = code.awaited(place, name) or [place]
            part, rest = divmod(samples, len(causes))
            for rank, cause in enumerate(causes):
                is_local = reason in ("long_sb", "lg") and code.is_a(cause, _LOCAL)
                charges[cause][LOCAL_WAIT if is_local else name] += part + (rank < rest)
    return [+each for each in charges]


class _Code:
    """Walks backwards through the instructions that ran."""

    def __init__(self, counted: Sequence[Counted], boards: Sequence[Scoreboards]) -> None:
        self._boards = boards
        self._opcodes = [opcode_of(each.text) for each in counted]
        self._before: list[list[int]] = [[] for _ in counted]
        places = {each.address: place for place, each in enumerate(counted)}
        for place, each in enumerate(counted):
            jump = _JUMP.search(each.text)
            following = [places.get(int(jump[1], 16))] if jump else []
            following += [] if _ENDS_FLOW.match(each.text) else [place + 1]
            for other in following:
                if each.executed and other is not None and other < len(counted):
                    self._before[other].append(place)

    def is_a(self, place: int, *patterns: re.Pattern[str]) -> bool:
        return any(each.match(self._opcodes[place]) for each in patterns)

    def awaited(self, place: int, reason: str) -> list[int]:
        """It is empty where the wait is the instruction's own, or its cause can't be told."""
        if reason == "barrier":
            # A warp that waits at a barrier has already issued it.
            return self._nearest(place, _BARRIER)
        if reason == MATRIX_WAIT:
            return [] if self.is_a(place, _GROUP_MMA) else self._nearest(place, _GROUP_MMA)
        if reason not in ("long_sb", "short_sb"):
            return []
        is_long = reason == "long_sb"
        found = [e for e in self._setters(place) if self.is_a(e, _LONG) == is_long]
        waits = [e for e in (place, *self._before[place]) if self.is_a(e, _COPY_WAIT)]
        if is_long and waits and not found:
            copies = self._back(waits[0], lambda each: self.is_a(each, _COPY_WAIT))
            return [each for each in copies if self.is_a(each, _COPY)]
        return found

    def _setters(self, place: int) -> list[int]:
        """An earlier wait on the same scoreboard has already seen all before it finish."""
        found: set[int] = set()
        for board in (1 << n for n in range(6) if self._boards[place].awaits >> n & 1):

            def awaits(other: int, board: int = board) -> bool:
                return bool(self._boards[other].awaits & board)

            found.update(e for e in self._back(place, awaits) if self._boards[e].sets & board)
        return sorted(found)

    def _nearest(self, place: int, pattern: re.Pattern[str]) -> list[int]:
        def fits(other: int) -> bool:
            return self.is_a(other, pattern)

        return list(filter(fits, self._back(place, fits)))

    def _back(self, place: int, ends: Callable[[int], bool]) -> list[int]:
        """Gives what may run before an instruction, back to those that end the walk."""
        seen: set[int] = set()
        pending = list(self._before[place])
        while pending:
            if (other := pending.pop()) not in seen:
                seen.add(other)
                pending += [] if ends(other) else self._before[other]
        return sorted(seen)
