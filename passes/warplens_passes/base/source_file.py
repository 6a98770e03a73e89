"""A user's file as it was at one moment, with the files beside it that bear on it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from warplens_grammar.lines import LineIndex

from .autotuning import SOURCE_FILE, Autotuning, autotuning_beside
from .files import InputError, read_text
from .launch import LAUNCH_FILE, Launch, LaunchManifest, launch_beside
from .options import Sidecar, read_sidecar, sidecar_paths
from .profile import PROFILE_FILE, Profile, profile_beside


@dataclass(frozen=True, eq=False)
class SourceFile:
    """Each file beside it is read once, so that all answers about it rest on the same bytes."""

    lines: LineIndex
    # None for a buffer that was never saved.
    path: Path | None = None
    _sidecars: dict[str, Sidecar | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def text(self) -> str:
        return self.lines.text

    def sidecar(self, kernel: str) -> Sidecar | None:
        if kernel not in self._sidecars:
            self._sidecars[kernel] = read_sidecar(self.path, kernel) if self.path else None
        return self._sidecars[kernel]

    def launch(self, kernel: str) -> Launch | None:
        """It is the launch that was saved with this dump."""
        found = self._manifest
        if isinstance(found, LaunchManifest) and found.kernel == kernel:
            return found.launch
        return None

    @cached_property
    def _manifest(self) -> LaunchManifest | str | None:
        return launch_beside(self.path) if self.path else None

    @cached_property
    def profile(self) -> Profile | str | None:
        """It is the profile beside this dump, or why that can't be read. It may be out of date."""
        return profile_beside(self.path) if self.path else None

    @property
    def autotuning(self) -> Autotuning | None:
        return self._tuning if isinstance(self._tuning, Autotuning) else None

    @cached_property
    def _tuning(self) -> Autotuning | str | None:
        return autotuning_beside(self.path) if self.path else None

    @property
    def unread(self) -> list[str]:
        """It says which of the dump's records are damaged, and what is lost by that."""
        records = {
            "the profile wasn't used": self.profile,
            "accesses weren't checked against the launch": self._manifest,
            "any autotuner was overlooked": self._tuning,
        }
        return [f"{loss}: {why}" for loss, why in records.items() if isinstance(why, str)]

    @property
    def is_unedited(self) -> bool:
        """Whether the text is known to be what Triton made of the TTIR beside it."""
        return False

    @cached_property
    def ttir_beside(self) -> SourceFile | None:
        """The TTIR that Triton wrote along with this dump."""
        path = self.path.with_suffix(".ttir") if self.path else None
        with suppress(InputError, OSError):
            if path and path != self.path and path.is_file():
                return SourceFile(LineIndex(read_text(path).text), path)
        return None

    def paths_beside(self) -> list[Path]:
        """The files that have been looked for beside it, whether or not they were there."""
        if self.path is None:
            return []
        found = [each for name in list(self._sidecars) for each in sidecar_paths(self.path, name)]
        found += [self.path.with_name(LAUNCH_FILE)] if "_manifest" in vars(self) else []
        found += [self.path.with_name(PROFILE_FILE)] if "profile" in vars(self) else []
        found += [self.path.with_name(SOURCE_FILE)] if "_tuning" in vars(self) else []
        return found + ([self.path.with_suffix(".ttir")] if "ttir_beside" in vars(self) else [])

    def is_current(self) -> bool:
        """Whether the files beside it still say what they said when they were read."""
        now = SourceFile(self.lines, self.path)
        if "ttir_beside" in vars(self) and _text(now.ttir_beside) != _text(self.ttir_beside):
            return False
        if "_manifest" in vars(self) and now._manifest != self._manifest:
            return False
        if "profile" in vars(self) and now.profile != self.profile:
            return False
        if "_tuning" in vars(self) and now._tuning != self._tuning:
            return False
        return all(now.sidecar(kernel) == then for kernel, then in list(self._sidecars.items()))


@dataclass(frozen=True, eq=False)
class RecordedFile(SourceFile):
    """It holds IR that is in no file of its own, together with what would lie beside a dump."""

    recorded: Sidecar | None = None
    ttir: str | None = None
    launched: Launch | None = None
    autotuned: Autotuning | None = None

    @cached_property
    def _tuning(self) -> Autotuning | None:
        return self.autotuned

    @property
    def is_unedited(self) -> bool:
        return True

    def launch(self, kernel: str) -> Launch | None:
        return self.launched

    def sidecar(self, kernel: str) -> Sidecar | None:
        return self.recorded

    @cached_property
    def ttir_beside(self) -> SourceFile | None:
        return RecordedFile(LineIndex(self.ttir), self.path, self.recorded) if self.ttir else None

    def is_current(self) -> bool:
        return True


def _text(file: SourceFile | None) -> str | None:
    return file.text if file else None
