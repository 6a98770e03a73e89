"""Writes a change to a file as a patch that `patch` and `git apply` both take."""

from __future__ import annotations

import difflib
import os
import re
from pathlib import Path

from warplens_passes.base.files import TextFile

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def patch_for(file: TextFile, text: str, folder: Path | None = None) -> bytes:
    """It compares the bytes on disk with those that writing `text` would leave there.

    It is to be applied in `folder`, which is by default the working one.
    """
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", file.encoded(each)) for each in (file.text, text))
    name = _quoted(_name_of(file.path, folder or Path.cwd()))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, name, name)
    return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _name_of(path: Path, folder: Path) -> bytes:
    """Neither tool patches through a link, or outside the folder that it runs in.

    `git apply` drops the first part of a name with folders, and `patch -p0` doesn't. A leading
    `./` suits both.
    """
    real = path.resolve()
    if not real.is_relative_to(folder):
        return os.fsencode(path)
    relative = real.relative_to(folder)
    return os.fsencode(f"./{relative}" if len(relative.parts) > 1 else relative)


def _quoted(name: bytes) -> bytes:
    """Both tools read a name in quotes as a C string."""
    if re.fullmatch(rb"[\w./+@=,-]+", name):
        return name
    return b'"%s"' % re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%03o" % odd[0][0], name)
