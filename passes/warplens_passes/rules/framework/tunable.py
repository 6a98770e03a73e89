"""How a rule's findings answer to the compile options, and which options lie next to a config."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...base.findings import Finding
from ...base.options import Options
from ...targets.limits import MAX_THREADS_PER_BLOCK, limits_for, most_registers
from .context import BuildContext

# Each step goes further from the present config than the last. A walk stops once it doesn't help.
Way = list[Options]
_MOST_STAGES = 8


@dataclass(frozen=True, kw_only=True)
class Tunable:
    # This says how much of the fault a build has. It is 0 where the fault is gone.
    amount: Callable[[BuildContext], float]
    # These words follow "with num_warps=8:".
    outcome: Callable[[BuildContext], str]
    # It is given the options that the build was made with. The likeliest way comes first.
    ways: Callable[[BuildContext, Options], Iterable[Way]]
    answers: Callable[[Finding], bool] = lambda _: True
    # With this, TTGIR that has no TTIR is tried with fewer warps in its own layouts.
    edits_layouts: bool = False


def more_warps(context: BuildContext, options: Options) -> Way:
    most, warps = MAX_THREADS_PER_BLOCK // context.target.warp_size, options["num_warps"]
    return [{"num_warps": warps << n} for n in range(1, 6) if warps << n <= most]


def fewer_warps(options: Options, factor: int = 2) -> Way:
    first = options["num_warps"] // factor
    return [{"num_warps": first >> n} for n in range(first.bit_length())]


def fewer_stages(options: Options) -> Way:
    first = min(options["num_stages"] - 1, _MOST_STAGES)
    return [{"num_stages": each} for each in range(first, 0, -1)]


def fitting_cap(context: BuildContext, options: Options) -> Way:
    """It allows as many registers as one block can have. ptxas may take far fewer unasked."""
    limits, resources = limits_for(context.target), context.build.resources
    if context.target.backend != "cuda" or limits is None or resources is None:
        return []
    most = most_registers(limits, resources.num_warps)
    return (
        [{"maxnreg": most}]
        if most not in (options.get("maxnreg"), resources.usage.registers)
        else []
    )


def fewer_waves(context: BuildContext, options: Options) -> Way:
    waves = options.get("waves_per_eu", 0) if context.target.backend == "hip" else 0
    return [{"waves_per_eu": each} for each in range(waves - 1, 0, -1)]
