"""What `warplens profile` measured of one kernel. docs/profile.md describes the file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .files import InputError
from .options import Options
from .stored import StoredFormat

PROFILE_FILE = "profile.json"
# Real kernels seldom get past 90% of a unit's peak, so from here on there is little left to gain.
_AT_THE_ROOF = 0.8


@dataclass(frozen=True)
class MeasuredLine:
    path: str
    line: int


@dataclass(frozen=True)
class MeasuredOp:
    # This is its place among the ops of the text, from 0. Comments and locations don't move it.
    index: int
    name: str
    line: int
    python: MeasuredLine | None
    # This counts the samples by what the warp was doing. A wait is charged to the op waited for.
    stalls: dict[str, int]
    # This is how many instructions ran, summed over all warps.
    executed: int
    shared_wavefronts: int
    # Bank conflicts caused this many of those.
    excess_wavefronts: int

    @property
    def samples(self) -> int:
        return sum(self.stalls.values())


@dataclass(frozen=True)
class Roofs:
    """Each is a share of the peak, from 0 to 1, of the busiest unit of its kind."""

    compute: float
    # This takes in the caches and shared memory.
    memory: float
    dram: float
    # This share of the sectors that it asks for are spills, or what uncoalesced accesses add.
    wasted: float = 0.0

    @property
    def is_at_memory_roof(self) -> bool:
        """A busy cache or shared memory is no roof, nor is waste, as other code may avoid them."""
        return self.dram * (1 - self.wasted) >= _AT_THE_ROOF

    @property
    def are_reached(self) -> bool:
        return self.is_at_memory_roof or self.compute >= _AT_THE_ROOF


@dataclass(frozen=True)
class Profile:
    kernel: str
    # It holds for the text with this `Unit.digest`, compiled for this target with these options.
    digest: str
    target: str
    options: Options
    gpu: str
    triton: str
    # Whether made-up data stood in for any tensor.
    made_up_data: bool
    microseconds: float
    roofs: Roofs
    # This includes the samples of instructions that belong to no op.
    samples: int
    ops: list[MeasuredOp]

    def share_of(self, op: MeasuredOp) -> float:
        return op.samples / max(self.samples, 1)


PROFILE_FORMAT = StoredFormat(Profile, 1, lambda damage: f"it is damaged ({damage})")


def profile_beside(dump: Path) -> Profile | str | None:
    """It gives the reason, in place of a profile, for a file that can't be read."""
    path = dump.with_name(PROFILE_FILE)
    try:
        found = PROFILE_FORMAT.read(path) if os.path.isfile(path) else None
    except InputError as error:
        return str(error)
    flaw = _flaw(found) if found else ""
    return f"{path}: it is damaged ({flaw})" if flaw else found


def _flaw(profile: Profile) -> str:
    """Figures of the right types may still be such as no measurement gives."""
    figures = [profile.microseconds, profile.samples, *vars(profile.roofs).values()]
    for op in profile.ops:
        figures += [op.executed, op.shared_wavefronts, op.excess_wavefronts, *op.stalls.values()]
    if not all(0 <= each < 1 << 63 for each in figures):
        return "a figure is negative, too large or not a number"
    if not profile.samples:
        return "it has no samples"
    if sum(op.samples for op in profile.ops) > profile.samples:
        return "its ops have more samples than the kernel"
    return "an op is listed twice" if len({e.index for e in profile.ops}) < len(profile.ops) else ""
