"""A saved kernel, as it is handed to the search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ...base.files import InputError, read_text
from ...base.launch import Launch
from ..child.dumps import SOURCE
from ..saved import Kernel, Saved


@dataclass(frozen=True)
class TuningSubject:
    saved: Saved
    original: Kernel
    # It is None for Gluon, and for TTGIR that was edited, which the TTIR no longer gives.
    ttir: Kernel | None
    is_stock: bool
    # These are the original's times on each saved launch, once they are measured.
    milliseconds: tuple[float, ...] = ()

    @classmethod
    def read(cls, saved: Saved, path: Path | None = None) -> TuningSubject:
        saved.replayable()
        original = Kernel.read(path or saved.file("ttgir"), saved)
        if original.stage != "ttgir":
            raise InputError(f"{original.path}: tuning needs a file of one TTGIR module")
        stock, source = saved.stock(), saved.stock("ttir")
        is_stock = stock.is_file() and read_text(stock).text == original.text
        if not (is_stock and source.is_file()):
            return cls(saved, original, None, is_stock)
        ttir = replace(original, text=read_text(source).text, stage="ttir", path=source)
        return cls(saved, original, ttir, is_stock)

    @property
    def has_python(self) -> bool:
        """torch.compile's kernels have none that a user could edit."""
        return self.is_stock and (self.saved.folder / SOURCE).is_file()

    @property
    def weights(self) -> list[float]:
        """Gives the time that the program spends on each saved launch, or its count if unknown."""
        times = self.milliseconds or [1.0] * len(self.saved.launches)
        return [max(e.count, 1) * time for e, time in zip(self.saved.launches, times, strict=True)]

    @property
    def main_launch(self) -> Launch:
        return self.saved.launches[self.weights.index(max(self.weights))]

    @property
    def mean_milliseconds(self) -> float:
        return sum(self.weights) / sum(max(each.count, 1) for each in self.saved.launches)

    @property
    def total_milliseconds(self) -> float:
        """The launches that weren't saved are taken to be like those that were."""
        return self.mean_milliseconds * max(self.saved.count, 1)
