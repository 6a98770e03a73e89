"""What was measured on a GPU, in words and as JSON."""

from __future__ import annotations

import math
from typing import Any

from warplens_passes.base.wording import count
from warplens_passes.gpu.measurement import Measurement
from warplens_passes.gpu.saved import Saved


def data_caveat(saved: Saved) -> str:
    missing = sum(not each.saved for each in saved.launch.storages) if saved.launch else 0
    return f"; made-up data stands in for {count(missing, 'tensor')}" if missing else ""


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def comparison_as_json(found: Measurement) -> dict[str, Any]:
    """An error of null is infinite: a NaN or an infinity stands against a number."""
    return {
        "milliseconds": [found.milliseconds(0), found.milliseconds(1)],
        "speed_up": found.speed_up,
        "noise": found.noise,
        "significant": found.is_significant,
        "bitwise": found.is_bitwise,
        "own_error": _finite(found.own_error),
        "outputs": [
            {
                **vars(each),
                **{key: _finite(vars(each)[key]) for key in ("error", "relative", "rms")},
            }
            for each in found.outputs
        ],
    }
