"""Finds the dump that has a Python file's launches, and reads it again only when it has changed."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from warplens_passes.base.profile import PROFILE_FILE
from warplens_passes.session.python.launches import DEFAULT_FOLDER, Launches

from ..watching import stamps_of

_INSTALLED = {"site-packages", "dist-packages"}


def own_folder(path: Path, roots: Sequence[Path]) -> Path:
    """It is the workspace folder that holds the file, or else the file's own."""
    around = (root for root in roots if path.is_relative_to(root))
    return max(around, key=lambda root: len(root.parts), default=path.parent)


def project_folder(path: Path, roots: Sequence[Path]) -> Path:
    """A capture runs here. The kernels of an installed library are launched from the workspace."""
    own = own_folder(path, roots)
    return roots[0] if roots and own not in roots and _INSTALLED & {*path.parts} else own


def dump_folders(path: Path, roots: Sequence[Path], setting: str) -> list[Path]:
    """The first is where a capture goes if none of the others has a launch of the file."""
    project = project_folder(path, roots)
    if setting:
        return [project / os.path.expanduser(setting)]
    return [each / DEFAULT_FOLDER for each in (project, *path.parents, *roots)]


def dump_stamp(dump: Path) -> object:
    folders = [dump]
    with contextlib.suppress(OSError, ValueError):
        folders += dump.iterdir()
    found = stamps_of(each / name for each in folders for name in ("source.json", PROFILE_FILE))
    return {path: stamp for path, stamp in found.items() if stamp}


class DumpReader:
    """Its methods wait for the disk, so they are called in threads."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, Launches]] = {}
        self._lock = threading.Lock()

    def read(self, dump: Path) -> Launches:
        with self._lock:
            stamp = dump_stamp(dump)
            if dump not in self._known or self._known[dump][0] != stamp:
                self._known[dump] = stamp, Launches.read(dump)
            return self._known[dump][1]

    def of_file(self, path: Path, text: str, folders: Sequence[Path]) -> Launches:
        default, *others = folders
        found = map(self.read, others)
        return next((each for each in found if each.of_file(path, text)), None) or self.read(
            default
        )
