"""Reads files as people save them, and writes them back whole or not at all."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import re
import stat
import tempfile
import tokenize
from dataclasses import dataclass
from pathlib import Path

from warplens_grammar.limits import FILE_SIZE, FILE_TOO_LARGE

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class InputError(Exception):
    """Something the user gave can't be used. The message is one clear line."""


class TooLargeError(InputError):
    pass


@dataclass(frozen=True)
class TextFile:
    path: Path
    text: str
    encoding: str
    mark: bytes

    def encoded(self, text: str) -> bytes:
        """Encodes text as this file does. Bytes that weren't valid UTF-8 come back unchanged."""
        errors = "surrogateescape" if self.encoding == "utf-8" else "strict"
        return self.mark + text.encode(self.encoding, errors)

    def rewrite(self, text: str) -> None:
        try:
            if self.path.read_bytes() != self.encoded(self.text):
                raise InputError(f"{self.path}: it changed in the meantime, so it was left alone")
            if not os.access(self.path, os.W_OK):
                raise InputError(f"{self.path}: it is read-only")
            write_atomically(self.path, self.encoded(text))
        except OSError as error:
            raise InputError(f"{self.path}: can't write it: {error.strerror}") from None


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(FILE_SIZE + 1)
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or str(error)).lower()}") from None
    if len(data) > FILE_SIZE:
        raise TooLargeError(f"{path}: {FILE_TOO_LARGE}")
    return data


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def read_python(path: Path) -> TextFile:
    """Decodes a file as Python does."""
    data = _read_bytes(path)
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return TextFile(path, data.decode(encoding), encoding.removesuffix("-sig"), mark)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise InputError(f"{path}: Python can't read this file's encoding: {error}") from None


def read_text(path: Path) -> TextFile:
    data = _read_bytes(path)
    mark, encoding = next((each for each in _MARKS if data.startswith(each[0])), _unmarked(data))
    try:
        errors = "surrogateescape" if encoding == "utf-8" else "strict"
        text = data[len(mark) :].decode(encoding, errors)
    except UnicodeDecodeError:
        text = "\0"
    if is_binary(text):
        raise InputError(f"{path}: this is a binary file, not IR as text")
    return TextFile(path, text, encoding, mark)


def _unmarked(data: bytes) -> tuple[bytes, str]:
    """In UTF-16, mostly ASCII text has a zero in every second byte."""
    head = data[:2000]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 3 and min(even, odd) < len(head) // 50 + 1:
        return b"", "utf-16-le" if odd > even else "utf-16-be"
    return b"", "utf-8"


def is_binary(text: str) -> bool:
    head = text[:4000]
    unreadable = sum(c < "\t" or "\udc80" <= c <= "\udcff" or c == "\ufffd" for c in head)
    return "\0" in text or unreadable > max(len(head) // 5, 2)


def write_file(path: Path, data: bytes) -> None:
    """Writes atomically, and raises InputError with a line that names the file."""
    try:
        write_atomically(path, data)
    except OSError as error:
        raise InputError(f"{path}: can't write it: {error.strerror}") from None


def write_atomically(path: Path, data: bytes, durable: bool = True) -> None:
    """Writes through a symbolic link, and keeps the file's owner, permissions and attributes.

    A new file takes the old one's place. Where that would lose the owner or a hard link, a
    `durable` file is overwritten instead.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe has no contents to replace.
        path.write_bytes(data)
        return
    path = path.resolve()
    prefix = f".warplens-{os.getpid()}-"
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=prefix)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(handle)
        if _take_on_metadata(temporary, path) or not durable:
            os.replace(temporary, path)
        else:
            os.unlink(temporary)
            _overwrite(path, data)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        _remove_leftovers(path.parent)


def _take_on_metadata(temporary: str, path: Path) -> bool:
    """Makes a new file like the one at `path`, and says whether it can stand in for that."""
    try:
        old = path.stat()
    except FileNotFoundError:
        os.chmod(temporary, 0o644)
        return True
    if hasattr(os, "listxattr"):
        # Access control lists are among these. Some file systems have none.
        with contextlib.suppress(OSError):
            for name in os.listxattr(path):
                with contextlib.suppress(OSError):
                    os.setxattr(temporary, name, os.getxattr(path, name))
    new = os.stat(temporary)
    try:
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(temporary, old.st_uid, old.st_gid)
        os.chmod(temporary, stat.S_IMODE(old.st_mode))
    except OSError:
        return False
    return old.st_nlink == 1


def _overwrite(path: Path, data: bytes) -> None:
    """The file grows first, so a full disk is met while the old bytes are still whole."""
    with path.open("r+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        try:
            _write_all(file, data[size:])
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
        _write_all(file, data[:size])
        file.truncate(len(data))
        os.fsync(file.fileno())


def _write_all(file: io.FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _remove_leftovers(folder: Path) -> None:
    """Removes the temporary files of earlier runs that were killed while they wrote."""
    for path in folder.glob(".warplens-*"):
        owner = re.fullmatch(r"\.warplens-(\d+)-\w{8}", path.name)
        if owner and os.path.isdir("/proc/self") and not os.path.exists(f"/proc/{owner[1]}"):
            with contextlib.suppress(OSError):
                path.unlink()
