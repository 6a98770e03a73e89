"""What `warplens tune` concluded about one kernel. docs/tune.md describes the file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from .files import InputError
from .options import Options, option_fault
from .stored import StoredFormat

TUNED_FILE = "tuned.json"
# These are the rules of the steps that no diagnostic proposes.
OPTION, LOOP_OPTION, CAP, LAYOUT = "option", "loop-option", "register-cap", "layout"
_LOOP_OPTIONS = {"num_stages": range(33), "loop_unroll_factor": range(1, 65)}
# No time, count or ratio comes near this.
_MOST = 1e15


@dataclass(frozen=True)
class StepPlace:
    """It is a place in Python, as the IR's location has it."""

    path: str
    line: int
    column: int


@dataclass(frozen=True)
class TuningStep:
    rule: str
    title: str
    # These are launch options or, in a loop's step, arguments of `tl.range`.
    options: Options = field(default_factory=dict)
    place: StepPlace | None = None


@dataclass(frozen=True)
class Gain:
    """A variant that was faster in a fresh process, on every saved launch."""

    speed_up: float
    noise: float
    steps: list[TuningStep]
    # This says how it is known to compute the same.
    checked: str
    # These are the `Unit.digest` and the `Unit.structure` of its TTGIR.
    digest: str
    structure: str = ""


@dataclass(frozen=True)
class TuningResult:
    kernel: str
    # It holds for the TTGIR with this `Unit.digest`.
    digest: str
    # This changes with anything that calls for a new search.
    inputs: str
    target: str
    gpu: str
    triton: str
    # This is the stock kernel's mean time, and how often the program launched it.
    microseconds: float
    launches: int
    trials: int
    seconds: float
    # This says why the search ended.
    ending: str
    best: Gain | None
    # These are the best that Python can say, and the best of warps and stages alone.
    in_python: Gain | None
    plain: Gain | None

    @property
    def needs_ir(self) -> bool:
        return self.best != self.in_python

    @property
    def total_microseconds(self) -> float:
        return self.microseconds * self.launches


TUNED_FORMAT = StoredFormat(TuningResult, 1, lambda damage: f"it is damaged ({damage})")


def read_tuned(folder: Path) -> TuningResult:
    """It raises InputError. Its options get written into Python, so only real ones pass."""
    found = TUNED_FORMAT.read(path := folder / TUNED_FILE)
    gains = list(filter(None, (found.best, found.in_python, found.plain)))
    figures = [found.microseconds, found.launches, *(each.speed_up for each in gains)]
    if not all(1 / _MOST < each < _MOST for each in figures):
        raise InputError(f"{path}: it is damaged (a time, a count or a speed-up is impossible)")
    if not all(each.steps and all(map(_is_possible, each.steps)) for each in gains):
        raise InputError(f"{path}: it is damaged (a gain has no steps, or an impossible option)")
    return found


def _is_possible(step: TuningStep) -> bool:
    if step.rule == LOOP_OPTION:
        return all(value in _LOOP_OPTIONS.get(name, ()) for name, value in step.options.items())
    return not any(option_fault(name, value) for name, value in step.options.items())
