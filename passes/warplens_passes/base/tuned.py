"""What `warplens tune` concluded about one kernel. docs/tune.md describes the file."""

from __future__ import annotations

from dataclasses import dataclass, field

from .options import Options
from .stored import StoredFormat

TUNED_FILE = "tuned.json"
# These are the rules of the steps that no diagnostic proposes.
OPTION, LOOP_OPTION, CAP, LAYOUT = "option", "loop-option", "register-cap", "layout"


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
    # This is the `Unit.digest` of its TTGIR.
    digest: str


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
    def total_microseconds(self) -> float:
        return self.microseconds * self.launches


TUNED_FORMAT = StoredFormat(TuningResult, 1, lambda damage: f"it is damaged ({damage})")
