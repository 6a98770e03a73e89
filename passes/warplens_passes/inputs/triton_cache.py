"""The kernels in the user's own caches, Triton's and torch.compile's. They are only ever read."""

from __future__ import annotations

import getpass
import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..base.launch import is_trial
from ..base.options import read_sidecar
from ..base.wording import count

MOST_LISTED = 500
# torch.compile keeps one of Triton's caches for each device, in `triton/DEVICE`.
_DUMPS = ("*/*.ttgir", "triton/*/*/*.ttgir")


@dataclass(frozen=True)
class CachedKernel:
    name: str
    target: str
    triton: str
    # This is in seconds since the epoch.
    time: float
    path: str
    # Each of these is None where the kernel's JSON doesn't give it.
    num_warps: int | None = None
    num_stages: int | None = None
    shared_bytes: int | None = None

    @property
    def variant(self) -> str:
        """Says what tells this compile from others of the same kernel."""
        counts = ((self.num_warps, "warp"), (self.num_stages, "stage"))
        parts = [count(number, noun) for number, noun in counts if number is not None]
        if self.shared_bytes is not None:
            parts.append(f"{self.shared_bytes:,} B shared")
        return ", ".join(parts)


@dataclass(frozen=True)
class KernelListing:
    folders: list[Path]
    # The newest comes first.
    kernels: list[CachedKernel]
    # This counts those that were left out too.
    total: int


def triton_cache() -> Path:
    home = os.environ.get("TRITON_HOME") or "~"
    return Path(os.environ.get("TRITON_CACHE_DIR") or f"{home}/.triton/cache").expanduser()


def cache_folders() -> list[Path]:
    """Gives Triton's cache, and torch.compile's if there is one."""
    inductor = Path(os.environ.get("TORCHINDUCTOR_CACHE_DIR") or _inductors_default()).expanduser()
    return [triton_cache(), *([inductor] if os.path.isdir(inductor) else [])]


def _inductors_default() -> Path:
    try:
        user = re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    except (KeyError, OSError):
        # A container may run as a user who has no name.
        user = f"uid_{os.getuid()}"
    return Path(tempfile.gettempdir(), f"torchinductor_{user}")


def list_kernels(folders: Sequence[Path], most: int | None = MOST_LISTED) -> KernelListing:
    # One cache may lie inside the other, so a dump is known by its real path.
    dated: dict[Path, tuple[float, Path]] = {}
    for path in (each for folder in folders for glob in _DUMPS for each in folder.glob(glob)):
        if is_trial(path.parent):
            continue
        with suppress(OSError):
            dated.setdefault(path.resolve(strict=True), (path.stat().st_mtime, path))
    newest = sorted(dated.values(), reverse=True)[:most]
    return KernelListing(list(folders), [_described(*each) for each in newest], len(dated))


def _described(time: float, path: Path) -> CachedKernel:
    sidecar = read_sidecar(path, path.stem)
    if sidecar is None:
        return CachedKernel(path.stem, "unknown target", "", time, str(path))
    warps, stages = (sidecar.options.get(name) for name in ("num_warps", "num_stages"))
    return CachedKernel(
        path.stem,
        str(sidecar.target or "unknown target"),
        str(sidecar.version or ""),
        time,
        str(path),
        warps if isinstance(warps, int) else None,
        stages if isinstance(stages, int) else None,
        sidecar.shared_bytes,
    )
