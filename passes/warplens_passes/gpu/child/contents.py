"""Keeps the bytes of storages in a dump, each in a file that is named by their hash.

Equal files are hard links, so they take their room once and a kernel's folder still stands alone.
"""

from __future__ import annotations

import errno
import glob
import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from .dumps import DATA, data_path

# These are the flags that may leave a storage out.
EACH_LAUNCH, WHOLE_DUMP = "--max-data", "--max-total"


class StorageCopy:
    """Holds the storages of one launch in a scratch folder of the dump, for kernels to link to."""

    def __init__(self, root: str, scratch: str, most_bytes: int, total_bytes: int) -> None:
        self._root, self._scratch, self._most_bytes = root, scratch, most_bytes
        self._room = total_bytes
        self._paths: dict[str, str] = {}
        self._sizes: set[int] = set()
        # For each storage, this has the name of its file, or the flag that left it out.
        self._fates: list[str] = []

    def take(self, sizes: Sequence[int], read: Callable[[int], Any]) -> None:
        """The smallest storages are kept first: they tend to be the indices and lengths."""
        self._survey()
        os.makedirs(os.path.join(self._scratch, DATA))
        self._fates, room = [EACH_LAUNCH] * len(sizes), self._most_bytes
        for number in sorted(range(len(sizes)), key=sizes.__getitem__):
            room -= sizes[number]
            if room >= 0:
                may_fit = sizes[number] <= self._room or sizes[number] in self._sizes
                self._fates[number] = self._kept(read(number)) if may_fit else WHOLE_DUMP

    def _survey(self) -> None:
        taken = {}
        for path in glob.glob(os.path.join(glob.escape(self._root), "*", DATA, "*.bin")):
            with suppress(OSError):
                status = os.stat(path)
                taken[status.st_ino] = status.st_size
                self._paths[os.path.basename(path).removesuffix(".bin")] = path
        self._sizes = set(taken.values())
        self._room -= sum(taken.values())

    def _kept(self, data: Any) -> str:
        name = hashlib.sha256(data).hexdigest()[:32]
        path, equal = data_path(self._scratch, name), self._paths.get(name)
        if equal == path:
            return name
        if not (equal and os.path.getsize(equal) == len(data) and _linked(equal, path)):
            if len(data) > self._room:
                return WHOLE_DUMP
            with open(path, "wb") as file:
                file.write(data)
            self._room -= len(data)
            self._sizes.add(len(data))
        self._paths[name] = path
        return name

    def put_in(self, folder: str, may_copy: bool) -> tuple[list[str], list[str]]:
        """Gives each storage's name, or "" for one that is left out, and the flags that did so."""
        os.makedirs(os.path.join(folder, DATA), exist_ok=True)
        fates = [self._placed(each, folder, may_copy) for each in self._fates]
        flags = [each for each in fates if each in (EACH_LAUNCH, WHOLE_DUMP)]
        return ["" if each in flags else each for each in fates], flags

    def _placed(self, fate: str, folder: str, may_copy: bool) -> str:
        if fate in (EACH_LAUNCH, WHOLE_DUMP):
            return fate
        held, path = data_path(self._scratch, fate), data_path(folder, fate)
        if os.path.exists(path) or _linked(held, path):
            return fate
        if not may_copy:
            return WHOLE_DUMP
        shutil.copyfile(held, f"{path}.part")
        os.replace(f"{path}.part", path)
        return fate


def _linked(old: str, new: str) -> bool:
    """Some file systems have no hard links."""
    try:
        os.link(old, new)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        return False
    return True
