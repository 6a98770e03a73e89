"""How two kernels compared on a GPU, and what may be concluded from it."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# A short kernel differs from itself by up to 1%, however long it is timed.
_LEAST_NOISE = 0.015
# A winner's gain is at least this many times the noise.
_MARGIN = 2
# A sum in another order may be off by this much of its tensor's largest value. That is one unit in
# the last place for 16 bits, and 128 for the wider types, in which the sums themselves are taken.
REORDERING_BOUNDS = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 2**-16, "float64": 2**-45}
# Only a few elements may come near that bound, so the root mean square is held tighter.
_RMS_PART = 1 / 16


@dataclass(frozen=True)
class Output:
    names: tuple[str, ...]
    differing: int
    error: float
    # This is the error divided by the largest magnitude in the tensor.
    relative: float
    # This is the root mean square of the errors, divided by that of the tensor.
    rms: float = 0.0
    dtype: str = ""

    @property
    def is_like_a_reordering(self) -> bool:
        bound = REORDERING_BOUNDS.get(self.dtype)
        return bound is not None and self.relative <= bound and self.rms <= bound * _RMS_PART


@dataclass(frozen=True)
class Measurement:
    outputs: tuple[Output, ...]
    # This is the relative error of the first kernel against a second run of itself.
    own_error: float
    # Each round has the milliseconds of both kernels.
    rounds: tuple[tuple[float, float], ...]

    @property
    def is_bitwise(self) -> bool:
        return not any(each.differing for each in self.outputs)

    @property
    def error(self) -> float:
        return max((each.relative for each in self.outputs), default=0.0)

    def allowed(self, tolerance: float) -> float:
        """Widens the tolerance for a kernel that differs from itself, as one with atomics does."""
        return max(tolerance, 2 * self.own_error if math.isfinite(self.own_error) else 0)

    def agrees(self, tolerance: float) -> bool:
        return self.is_bitwise or 0 < self.allowed(tolerance) >= self.error

    @property
    def is_like_a_reordering(self) -> bool:
        return all(each.is_like_a_reordering for each in self.outputs if each.differing)

    def milliseconds(self, side: int) -> float:
        return statistics.median(each[side] for each in self.rounds)

    @property
    def speed_up(self) -> float:
        return statistics.median(a / b for a, b in self.rounds)

    @property
    def noise(self) -> float:
        """Gives half the 95% confidence interval of the speed-up, from the ranks of the rounds."""
        ratios = sorted(a / b for a, b in self.rounds)
        outside = max(int((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2), 0)
        return max((ratios[-1 - outside] - ratios[outside]) / 2, _LEAST_NOISE * self.speed_up)

    @property
    def is_significant(self) -> bool:
        return abs(self.speed_up - 1) > self.noise

    @property
    def is_clear_gain(self) -> bool:
        return self.speed_up - 1 >= _MARGIN * self.noise

    @property
    def speed(self) -> str:
        ratio = f"{self.speed_up:.3f}x \u00b1 {self.noise:.3f}"
        if not self.is_significant:
            return f"no difference ({ratio})"
        return f"{'faster' if self.speed_up > 1 else 'slower'}: {ratio}"

    @property
    def results(self) -> str:
        if self.is_bitwise:
            return "outputs equal bit for bit" if self.outputs else "neither kernel wrote anything"
        worst = max(self.outputs, key=lambda each: (each.relative, each.differing))
        own = f"; two runs of the first differ by {self.own_error:.2g}" if self.own_error else ""
        return (
            f"outputs differ: {worst.differing} elements of {' or '.join(worst.names)}, by up to "
            f"{worst.error:.3g} ({worst.relative:.2g} of its largest value{own})"
        )


def overall_speed_up(launches: Sequence[Measurement], weights: Sequence[float]) -> float:
    """Each weight is the time that the program spends on that launch before the change."""
    pairs = zip(weights, launches, strict=True)
    return sum(weights) / sum(weight / each.speed_up for weight, each in pairs)
