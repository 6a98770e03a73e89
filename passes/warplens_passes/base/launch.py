"""A saved launch: its grid, its scalars and the sizes of its tensors."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from .files import InputError
from .stored import StoredFormat

LAUNCH_FILE, _STOCK = "launch.json", ".stock"


@dataclass(frozen=True)
class ScalarArgument:
    # JSON has no infinities or NaNs, so those are strings.
    value: int | float | bool | str


@dataclass(frozen=True)
class HostDescriptor:
    shape: list[int]
    strides: list[int]
    # These say whether it pads with NaN and, in releases that can, whether it rounds to tf32.
    flags: list[bool]

    def scalars(self, is_lowered: bool) -> list[int]:
        """They follow the descriptor among the parameters, or its pointer once it is lowered."""
        extent = [*self.shape, *self.strides]
        return [*extent, *self.flags, *extent] if is_lowered else extent


@dataclass(frozen=True)
class TensorArgument:
    # This is an index into the launch's storages. Tensors that alias have the same one.
    storage: int
    dtype: str
    shape: list[int]
    strides: list[int]
    offset: int


@dataclass(frozen=True)
class DescriptorArgument(TensorArgument):
    descriptor: HostDescriptor


Argument = ScalarArgument | TensorArgument | DescriptorArgument


@dataclass(frozen=True)
class Storage:
    bytes: int
    # It is false when the data was too large to keep, so that made-up data stands in.
    saved: bool


@dataclass(frozen=True)
class Launch:
    """Describes one launch of a kernel. `gpu/child/launches.py` writes this form and replays it."""

    grid: list[int]
    arguments: list[Argument]
    storages: list[Storage]
    # This many of the program's launches had this grid and these shapes. A trial's has 0.
    count: int = 1
    # This has the hash that names each storage's file, or "". It is empty in version 1.
    data: list[str] = field(default_factory=list)

    def fitted_to(self, parameters: int) -> Launch | None:
        """Gives it with one argument for each of the IR's parameters, or None if it doesn't fit."""
        for is_lowered in (False, True):
            arguments: list[Argument] = []
            for each in self.arguments:
                arguments.append(each)
                if isinstance(each, DescriptorArgument):
                    arguments += map(ScalarArgument, each.descriptor.scalars(is_lowered))
            if len(arguments) == parameters:
                return replace(self, arguments=arguments)
        return None


@dataclass(frozen=True)
class LaunchManifest:
    kernel: str
    identity: str
    parameters: list[str]
    launch: Launch | None
    more_launches: list[Launch] = field(default_factory=list)
    # This counts all of the program's launches, those that are like no saved one too.
    count: int = 1
    # An autotuner tried it, and the program never launched it.
    is_trial: bool = False
    # An autotuner tried it, and the program went on to launch it.
    is_chosen: bool = False

    @property
    def launches(self) -> list[Launch]:
        return [self.launch, *self.more_launches] if self.launch else []


# Version 2 only adds fields, and their defaults are true of version 1.
LAUNCH_FORMAT = StoredFormat(
    LaunchManifest, 2, lambda damage: f"it is damaged ({damage})", migrations={1: dict}
)


def launch_beside(dump: Path) -> LaunchManifest | str | None:
    """It gives the reason, in place of a launch, for a file that can't be read."""
    path = dump.with_name(LAUNCH_FILE)
    try:
        return LAUNCH_FORMAT.read(path) if os.path.isfile(path) else None
    except InputError as error:
        return str(error) if is_in_a_dump(dump) else None


def is_in_a_dump(path: Path) -> bool:
    """Elsewhere, a file with a name as common as launch.json may be another program's."""
    return os.path.isdir(path.with_name(_STOCK))


def is_trial(folder: Path) -> bool:
    """Says whether this is the folder of a config that an autotuner only tried."""
    found = launch_beside(folder / LAUNCH_FILE)
    return isinstance(found, LaunchManifest) and found.is_trial
