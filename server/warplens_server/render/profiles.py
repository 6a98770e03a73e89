"""A profile, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from warplens_passes.base.profile import MeasuredOp, Profile, Roofs

_MOST_OPS, _MOST_LINES, _MOST_REASONS = 8, 3, 2
_LEAST_SHARE = 0.02
# A smaller share than this of the traffic isn't worth a word.
_NOTABLE_WASTE = 0.2
# These word Nsight Compute's reasons, and our own. Several may mean the same to a user.
_REASONS = {
    "long_sb": "global memory",
    "local": "spills",
    "lg": "the queue for global memory",
    "tex": "the queue for global memory",
    "drain": "stores draining",
    "short_sb": "shared memory, shuffles or special functions",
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


def main_reasons(stalls: Mapping[str, int]) -> str:
    """It gives text such as "global memory 80%, issuing 12%"."""
    merged = Counter[str]()
    for reason, samples in stalls.items():
        merged[_REASONS.get(reason, "other")] += samples
    shares = [(name, n / merged.total()) for name, n in (+merged).most_common(_MOST_REASONS)]
    return ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.1)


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


def profile_as_text(folder: Path, profile: Profile) -> list[str]:
    caveat = ", on made-up data" if profile.made_up_data else ""
    lines = [
        f"{folder}: {profile.microseconds:.1f} us{caveat}",
        f"  {roofs_in_words(profile.roofs)}",
    ]
    ranked = sorted(profile.ops, key=lambda each: -each.samples)[:_MOST_OPS]
    shown = [each for each in ranked if profile.share_of(each) >= _LEAST_SHARE] or ranked[:1]
    rows = [("Time", "Line", "Op", "Python", "Spent on")]
    rows += [_row(profile, each) for each in shown]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for share, line, name, python, reasons in rows:
        left = f"{share:>{widths[0]}}  {line:>{widths[1]}}"
        lines.append(f"  {left}  {name:<{widths[2]}}  {python:<{widths[3]}}  {reasons}".rstrip())
    by_line = Counter[str]()
    for each in profile.ops:
        by_line[_python(each)] += each.samples
    del by_line[""]
    hottest = [f"{at} {n / profile.samples:.0%}" for at, n in by_line.most_common(_MOST_LINES)]
    return [*lines, f"  Python lines: {', '.join(hottest)}"] if hottest else lines


def _python(op: MeasuredOp) -> str:
    return f"{Path(op.python.path).name}:{op.python.line}" if op.python else ""


def _row(profile: Profile, op: MeasuredOp) -> tuple[str, str, str, str, str]:
    reasons = main_reasons(op.stalls)
    if op.excess_wavefronts:
        excess = op.excess_wavefronts / max(op.shared_wavefronts, 1)
        reasons += f"; {excess:.0%} of its shared wavefronts are conflicts"
    return f"{profile.share_of(op):.0%}", str(op.line), op.name, _python(op), reasons
