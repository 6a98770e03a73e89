"""The words for shares of the time, which `profile`, `compile` and the editor all use."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from warplens_passes.base.profile import MeasuredOp, Profile, Roofs

MOST_IN_SHORT = 3
# A smaller part of an op's time isn't named as a cause.
_NOTABLE_PART = 0.15
# A smaller share than this of the traffic isn't worth a word.
_NOTABLE_WASTE = 0.2
# These word Nsight Compute's reasons, and our own. Several may mean the same to a user.
_REASONS = {
    "long_sb": "global memory",
    "local": "spills",
    "lg": "the queue for global memory",
    "tex": "the queue for global memory",
    "drain": "stores draining",
    "short_sb": "shared memory/shuffles/special functions",
    "mio": "the queue for shared memory and special functions",
    "barrier": "barriers",
    "membar": "fences",
    "gmma": "the matrix units",
    "math": "a busy arithmetic unit",
    "wait": "dependent instructions",
    "selected": "issuing",
    "not_selected": "issuing",
    "dispatch": "issuing",
    "no_inst": "fetching instructions",
    "branch_resolving": "branches",
    "imc": "constants",
    "sleep": "sleeping",
}


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


@dataclass(frozen=True)
class LineCost:
    """A line of Python, and its share of the time."""

    path: str
    line: int
    share: float
    instructions: float = 0.0

    @property
    def place(self) -> str:
        return f"{Path(self.path).name}:{self.line}"


def by_line(costs: Iterable[LineCost]) -> list[LineCost]:
    """It adds up the costs of each line, and puts the costliest first."""
    grouped = defaultdict(list)
    for each in costs:
        if each.share:
            grouped[each.path, each.line].append(each)
    lines = (
        LineCost(*key, sum(e.share for e in own), sum(e.instructions for e in own))
        for key, own in grouped.items()
    )
    return sorted(lines, key=lambda each: -each.share)


def lines_in_words(lines: Sequence[LineCost]) -> str:
    return ", ".join(f"{each.place} {percent(each.share)}" for each in lines[:MOST_IN_SHORT])


def main_parts(parts: Iterable[tuple[str, float]]) -> list[tuple[str, float]]:
    """It gives the largest and up to two notable others, each with its share of the whole."""
    sums: dict[str, float] = defaultdict(float)
    for name, part in parts:
        sums[name] += part
    total = sum(sums.values())
    ranked = sorted(((n, part / total) for n, part in sums.items() if part), key=lambda e: -e[1])
    return ranked[:1] + [each for each in ranked[1:MOST_IN_SHORT] if each[1] >= _NOTABLE_PART]


def stalls_in_words(ops: Iterable[MeasuredOp]) -> str:
    """It gives text such as "global memory 80%, issuing 15%"."""
    stalls = sum((Counter(each.stalls) for each in ops), Counter[str]())
    parts = main_parts((_REASONS.get(reason, "other"), n) for reason, n in stalls.items())
    return ", ".join(f"{name} {percent(share)}" for name, share in parts)


def conflicts_in_words(ops: Sequence[MeasuredOp]) -> str:
    """It gives a clause to go after the stalls, or nothing."""
    excess = sum(each.excess_wavefronts for each in ops)
    part = excess / max(sum(each.shared_wavefronts for each in ops), excess, 1)
    words = f"; bank conflicts cause {percent(part)} of its passes through shared memory"
    return words if excess else ""


def duration_in_words(profile: Profile) -> str:
    data = ", with made-up data" if profile.made_up_data else ""
    return f"{profile.microseconds:.1f} us on {profile.gpu}{data}"


def roofs_in_words(roofs: Roofs) -> str:
    figures = (
        f"DRAM at {roofs.dram:.0%} of its peak, the busiest part of memory at {roofs.memory:.0%}, "
        f"compute at {roofs.compute:.0%}"
    )
    if roofs.is_at_memory_roof:
        return f"{figures}. It is at the memory roof: only moving fewer bytes can gain much."
    if roofs.are_reached:
        return f"{figures}. It is at the compute roof: only doing less work can gain much."
    if roofs.wasted >= _NOTABLE_WASTE:
        waste = f"{roofs.wasted:.0%} of the sectors that it asks for are spills or go unused"
        return f"{figures}. It is at no roof: {waste}."
    return f"{figures}. It is at no roof."
