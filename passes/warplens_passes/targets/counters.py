"""Reads the CSV pages of an Nsight Compute report. Both list the launches in the order they ran."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..base.profile import Roofs

_PEAK = ".avg.pct_of_peak_sustained_elapsed"
_STALL = re.compile(r"stall_(\w+)")
# The page has no column for some reasons, of which waiting for a warp-group MMA is the common one.
UNLISTED = "other"


@dataclass(frozen=True)
class Counted:
    """It holds the counters of one instruction."""

    address: int
    text: str
    stalls: dict[str, int]
    executed: int
    shared_wavefronts: int
    excess_wavefronts: int


@dataclass(frozen=True)
class CountedLaunch:
    microseconds: float
    roofs: Roofs
    instructions: list[Counted]


def read_counters(summary: str, source: str, finished: int) -> list[CountedLaunch]:
    """It raises ValueError if the pages aren't as `--page raw` and `--page source` print them.

    A launch that faulted is listed after the `finished` ones, without its counters.
    """
    tables = [
        list(csv.DictReader(part.splitlines()[1:]))
        for part in re.split(r'(?m)^"Kernel Name",', source)[1:]
    ]
    # The row under the header gives the units.
    metrics = list(csv.DictReader(e for e in summary.splitlines() if e.startswith('"')))[1:]
    try:
        return [_launch(*each) for each in zip(metrics[:finished], tables[:finished], strict=True)]
    except KeyError as error:
        raise ValueError(f"it has no column {error}") from None


def _launch(metrics: Mapping[str, str], rows: list[dict[str, str]]) -> CountedLaunch:
    def total(column: str) -> int:
        return sum(_count(row, f"L2 Theoretical Sectors {column}") for row in rows)

    def share(unit: str) -> float:
        return round(_number(metrics[unit + _PEAK]) / 100, 4)

    local = total("Local")
    roofs = Roofs(
        compute=share("sm__throughput"),
        memory=share("gpu__compute_memory_throughput"),
        dram=share("gpu__dram_throughput"),
        wasted=round((local + total("Global Excessive")) / max(local + total("Global"), 1), 4),
    )
    microseconds = _number(metrics["gpu__time_duration.sum"]) / 1000
    return CountedLaunch(microseconds, roofs, [_instruction(row) for row in rows])


def _instruction(row: Mapping[str, str]) -> Counted:
    stalls = {found[1]: _count(row, key) for key in row if (found := _STALL.fullmatch(key))}
    stalls[UNLISTED] = _count(row, "# Samples") - sum(stalls.values())
    return Counted(
        int(row["Address"], 16),
        " ".join(row["Source"].split()),
        {reason: samples for reason, samples in stalls.items() if samples > 0},
        int(_number(row["Instructions Executed"])),
        _count(row, "L1 Wavefronts Shared"),
        _count(row, "L1 Wavefronts Shared Excessive"),
    )


def _count(row: Mapping[str, str], column: str) -> int:
    """A column that would hold only zeros is left out of the page."""
    return int(_number(row.get(column, "0")))


def _number(text: str) -> float:
    return 0.0 if text == "-" else float(text.replace(",", ""))
