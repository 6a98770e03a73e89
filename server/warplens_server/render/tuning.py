"""What tuning found, in words and as JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from warplens_passes.base.tuned import Gain, TuningResult
from warplens_passes.base.wording import count
from warplens_passes.gpu.tune.trials import Trial
from warplens_passes.gpu.tune.tuner import Ending, Goal, Tuned

from .runs import comparison_as_json

_MOST_TRIALS = 12
_LONGEST_NAME = 48
_HEADINGS = "Kernel", "Launches", "us each", "Share", "In Python", "With IR", "Changes"


def _steps_as_json(trial: Trial) -> list[dict[str, Any]]:
    """A step has the price of the whole trial, since that is what was compiled."""
    price = trial.price
    is_sound = price is not None and price.cheaper and not price.harms
    return [
        {
            **asdict(each.step),
            "price": str(price or ""),
            "cheaper": bool(price and price.cheaper),
            "harms": [str(harm) for harm in price.harms] if price else [],
            "recommended": each.is_urged and is_sound,
        }
        for each in trial.steps
    ]


def tuned_as_json(tuned: Tuned, goal: Goal) -> dict[str, Any]:
    best, confirmations = tuned.winners.best, tuned.winners.confirmations
    again = confirmations[best.trial] if best else next(iter(confirmations.values()), [])
    trials = [
        {
            "steps": _steps_as_json(each),
            "measured": each.comparison and comparison_as_json(each.comparison),
            "confirmations": list(map(comparison_as_json, confirmations.get(each, ()))),
            "proof": each.proof,
            "rejection": each.rejection,
        }
        for each in tuned.trials
    ]
    return {
        "tolerance": goal.strictness.tolerance,
        "exact": goal.strictness.exact,
        "out_of_time": tuned.ending is Ending.OUT_OF_TIME,
        "winner": tuned.trials.index(best.trial) if best else None,
        "confirmation": comparison_as_json(again[0]) if again else None,
        "trials": trials,
    }


def _titles(gain: Gain) -> str:
    return "; ".join(each.title for each in gain.steps)


def tuned_as_text(tuned: Tuned) -> list[str]:
    ranked = sorted((each for each in tuned.trials if each.comparison), key=lambda e: -e.speed_up)
    lines = []
    for trial in ranked[:_MOST_TRIALS]:
        why = f" ({trial.rejection})" if trial.rejection else ""
        lines.append(f"{trial.speed_up:7.3f}x  {trial.title}{why}")
    tried = f"{len(ranked)} of {count(len(tuned.trials), 'variant')} ran"
    lines.append(f"{tried} in {tuned.seconds:.0f} s, and {tuned.ending}.")
    best, in_python = tuned.winners.best, tuned.winners.in_python
    if best is None:
        return [*lines, "Nothing beat the original by a clear margin."]
    launches = count(len(tuned.winners.confirmations[best.trial]), "saved launch", "saved launches")
    speed = f"{best.gain.speed_up:.3f}x \u00b1 {best.gain.noise:.3f}"
    lines += [f"Best: {_titles(best.gain)}", f"Confirmed faster: {speed} on {launches}"]
    lines[-1] += f"; {best.gain.checked}"
    if in_python is None:
        return [*lines, "Only IR can say it."]
    if in_python.trial is best.trial:
        return [*lines, "Python can say all of it."]
    more = best.gain.speed_up / in_python.gain.speed_up
    said = f"Python can say {in_python.gain.speed_up:.3f}x ({_titles(in_python.gain)})"
    return [*lines, f"{said}, and IR gives {more:.3f}x more."]


@dataclass(frozen=True)
class Totals:
    """These are the microseconds that the program's kernels take, over all their launches."""

    stock_microseconds: float
    in_python_microseconds: float
    best_microseconds: float


def totals(results: Mapping[Path, TuningResult], left: Mapping[Path, float]) -> Totals:
    stock = in_python = best = sum(left.values())
    for each in results.values():
        stock += each.total_microseconds
        in_python += each.total_microseconds / (each.in_python.speed_up if each.in_python else 1)
        best += each.total_microseconds / (each.best.speed_up if each.best else 1)
    return Totals(stock, in_python, best)


def dump_as_text(results: Mapping[Path, TuningResult], left: Mapping[Path, float]) -> list[str]:
    """`left` has the microseconds of each kernel that the budget didn't reach."""
    total, rows = totals(results, left), [_HEADINGS]
    whole = total.stock_microseconds
    for folder, each in sorted(results.items(), key=lambda each: -each[1].total_microseconds):
        in_python, best = (f"{e.speed_up:.2f}x" if e else "-" for e in (each.in_python, each.best))
        changes = _titles(each.best) if each.best else f"none of {each.trials}: {each.ending}"
        share = f"{each.total_microseconds / whole:.0%}"
        figures = str(each.launches), f"{each.microseconds:.1f}", share, in_python, best
        rows.append((_name(folder), *figures, changes))
    rows += [(_name(f), "", "", f"{t / whole:.0%}", "", "", "not reached") for f, t in left.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), changes])
        for name, *figures, changes in rows
    ]
    winners = [(folder, each.best) for folder, each in results.items() if each.best]
    lines += (
        ["", *(f"{_name(folder)}: {gain.checked}" for folder, gain in winners)] if winners else []
    )
    by_python = whole - total.in_python_microseconds
    by_ir = total.in_python_microseconds - total.best_microseconds
    lines += [
        "",
        f"These kernels take {whole:,.0f} us. Changes in Python save {by_python:,.0f} us "
        f"({by_python / whole:.1%}), and tuned IR {by_ir:,.0f} us more ({by_ir / whole:.1%}).",
    ]
    if left:
        lines.append(f"Run it again to go on with {count(len(left), 'kernel')}.")
    return lines


def _name(folder: Path) -> str:
    """It keeps the end, where torch.compile's long names differ."""
    name, half = folder.name, _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 3]}...{name[-half:]}"
