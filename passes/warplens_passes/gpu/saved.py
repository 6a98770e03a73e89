"""Reads a kernel's folder, as `warplens dump` wrote it and the user may have edited it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base.files import InputError, read_text
from ..base.launch import LAUNCH_FORMAT, Launch, TensorArgument
from ..base.options import read_sidecar
from ..base.recorded import as_options, as_variables
from .child.dumps import DATA_NAME, MANIFEST, STOCK
from .child.signature import misfit


@dataclass(frozen=True)
class Kernel:
    """Holds IR to be run. Only the allow-listed options of its JSON go with it."""

    text: str
    stage: str
    options: dict[str, Any]
    path: Path
    # These are Triton's own environment variables, as they were when it was compiled.
    variables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, saved: Saved) -> Kernel:
        text = read_text(path).text
        sidecar = read_sidecar(path, saved.kernel) or read_sidecar(
            saved.file("ttgir"), saved.kernel
        )
        if why := misfit(text, saved.parameters):
            raise InputError(f"{path}: its signature doesn't fit: {why}")
        stage = "ttgir" if "ttg.num-warps" in text else "ttir"
        options = {**sidecar.options, **as_options(sidecar.recorded)} if sidecar else {}
        return cls(text, stage, options, path, as_variables(sidecar.recorded if sidecar else ()))

    def written_to(self, stem: Path) -> dict[str, Any]:
        """Writes the IR for a child process. Triton goes by the extension, and reads only UTF-8."""
        path = stem.with_suffix(f".{self.stage}")
        path.write_text(self.text, encoding="utf-8", errors="replace")
        return {"path": str(path), "options": self.options, "variables": self.variables}


@dataclass(frozen=True)
class Saved:
    folder: Path
    kernel: str
    identity: str
    parameters: list[str]
    # It is None where only the IR was saved.
    launch: Launch | None
    # These differ from it and from each other in their grid or their tensors' shapes.
    more_launches: tuple[Launch, ...] = ()
    # This counts all of the program's launches, those that are like no saved one too.
    count: int = 1
    # An autotuner tried it. The program never launched a trial, and did launch a chosen one.
    is_trial: bool = False
    is_chosen: bool = False

    @property
    def launches(self) -> list[Launch]:
        return [self.launch, *self.more_launches] if self.launch else []

    @classmethod
    def read(cls, folder: Path) -> Saved:
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder}: it has no {MANIFEST}; `warplens dump` makes such folders")
        found = LAUNCH_FORMAT.read(path)
        for launch in found.launches:
            if why := _fault_in_data(launch):
                raise InputError(f"{path}: it is damaged ({why})")
        return cls(
            folder,
            Path(found.kernel).name,
            found.identity,
            found.parameters,
            found.launch,
            tuple(found.more_launches),
            found.count,
            found.is_trial,
            found.is_chosen,
        )

    @classmethod
    def around(cls, path: Path) -> Saved:
        """Reads a kernel's folder, given either the folder or a file in it."""
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        return cls.read(path if path.is_dir() else path.parent)

    @classmethod
    def within(cls, root: Path) -> list[Saved]:
        """Reads a kernel's folder, or all those of a dump."""
        inside = [] if (root / MANIFEST).exists() else sorted(root.glob(f"*/{MANIFEST}"))
        return [cls.read(each.parent) for each in inside] or [cls.read(root)]

    @classmethod
    def launched_within(cls, root: Path) -> list[Saved]:
        """It passes over the autotuners' trials in a dump, but not one that is named itself."""
        found = [each for each in cls.within(root) if not each.is_trial or each.folder == root]
        if not found:
            raise InputError(f"{root}: it holds only autotuners' trials; name one's folder")
        return found

    def replayable(self) -> Launch:
        """Gives the launch, or raises InputError if it can't be run again."""
        if self.launch is None:
            raise InputError(
                f"{self.folder}: it holds IR but no launch; dump it from a running program"
            )
        if any("im2col" in each for each in self.parameters):
            raise InputError(f"{self.folder}: a launch with an im2col descriptor can't be replayed")
        return self.launch

    def file(self, stage: str) -> Path:
        return self.folder / f"{self.kernel}.{stage}"

    def stock(self, stage: str = "ttgir") -> Path:
        return self.folder / STOCK / f"{self.kernel}.{stage}"

    def edited(self) -> Path | None:
        """Finds the file to run in place of the stock kernel, if anything was edited.

        That is the TTIR if it was edited and the TTGIR wasn't, and otherwise the TTGIR.
        """

        def differs(stage: str) -> bool:
            paths = self.file(stage), self.stock(stage)
            if not all(each.is_file() for each in paths):
                return paths[0].is_file()
            return len({read_text(each).text for each in paths}) > 1

        stage = "ttgir" if differs("ttgir") else "ttir" if differs("ttir") else ""
        return self.file(stage or "ttgir") if stage or differs("json") else None

    def misfit_on(self, target: str) -> str:
        """Says why a GPU such as "cuda:90" can't run this IR, or returns "" if it may."""
        sidecar = read_sidecar(self.stock(), self.kernel)
        own = sidecar.target if sidecar else None
        if own is None or target.startswith(f"{own.backend}:"):
            return ""
        return f"{self.folder}: its IR is for {own}, and this GPU is {target}"

    def argument_names(self, storage: int, names: list[str]) -> list[str]:
        launch = self.launch and (self.launch.fitted_to(len(names)) or self.launch)
        arguments = launch.arguments if launch else []
        return [
            name
            for name, each in zip(names, arguments, strict=False)
            if isinstance(each, TensorArgument) and each.storage == storage
        ]


def _fault_in_data(launch: Launch) -> str:
    """Only a hash is taken for a name, so that none leads out of the folder."""
    if launch.data and len(launch.data) != len(launch.storages):
        return "a launch's `data` doesn't have one name for each storage"
    pairs = zip(launch.storages, launch.data, strict=False)
    if any((storage.saved or name) and not DATA_NAME.fullmatch(name) for storage, name in pairs):
        return "a name in a launch's `data` isn't a hash"
    return ""
