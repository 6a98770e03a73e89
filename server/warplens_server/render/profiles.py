"""What `warplens profile` prints of one kernel."""

from __future__ import annotations

from pathlib import Path

from warplens_passes.base.profile import MeasuredOp, Profile

from .time_words import (
    LineCost,
    by_line,
    conflicts_in_words,
    duration_in_words,
    lines_in_words,
    percent,
    roofs_in_words,
    stalls_in_words,
)

_MOST_OPS = 8
_LEAST_SHARE = 0.02


def profile_as_text(folder: Path, profile: Profile) -> list[str]:
    lines = [f"{folder}: {duration_in_words(profile)}", f"  {roofs_in_words(profile.roofs)}"]
    ranked = sorted(profile.ops, key=lambda each: -each.samples)[:_MOST_OPS]
    shown = [each for each in ranked if profile.share_of(each) >= _LEAST_SHARE] or ranked[:1]
    rows = [("Time", "Line", "Op", "Python", "Spent on")]
    rows += [_row(profile, each) for each in shown]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for share, line, name, python, reasons in rows:
        left = f"{share:>{widths[0]}}  {line:>{widths[1]}}"
        lines.append(f"  {left}  {name:<{widths[2]}}  {python:<{widths[3]}}  {reasons}".rstrip())
    hottest = lines_in_words(by_line(filter(None, (_python(profile, e) for e in profile.ops))))
    return [*lines, f"  In Python: {hottest}"] if hottest else lines


def _python(profile: Profile, op: MeasuredOp) -> LineCost | None:
    return LineCost(op.python.path, op.python.line, profile.share_of(op)) if op.python else None


def _row(profile: Profile, op: MeasuredOp) -> tuple[str, str, str, str, str]:
    python, reasons = _python(profile, op), stalls_in_words([op]) + conflicts_in_words([op])
    place = python.place if python else ""
    return percent(profile.share_of(op)), str(op.line), op.name, place, reasons
