"""Reads and writes every file that has a format version, to and from dataclasses.

To change a format, raise its `version` and add a migration from the one before.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from .damage import Damage, DamageKind
from .files import InputError, read_text, write_file

T = TypeVar("T")
Table = dict[str, Any]
# Checks the stored value of one field and converts it. It raises ValueError with the reason.
FieldReader = Callable[[Any], Any]


@dataclass(frozen=True)
class StoredFormat(Generic[T]):
    """One kind of file. Every method raises InputError with one line that names the file."""

    # This dataclass holds all of the file but its `version`.
    contents: type[T]
    version: int
    # This words what is wrong with a file, for the line that starts with its path.
    explain: Callable[[Damage], str]
    # A plural such as "baselines", for a file whose name doesn't say what it is.
    noun: str = ""
    # Each of these turns the table of the version that is its key into that of the next.
    migrations: Mapping[int, Callable[[Table], Table]] = field(default_factory=dict)
    # A file that people write may leave its version out, and then has this one.
    implied_version: int | None = None
    # When these are given, they read the only fields that a file may have. Otherwise each field
    # is read by its type, and keys that name no field are ignored.
    readers: Mapping[str, FieldReader] | None = None

    def read(self, path: Path) -> T:
        """Reads a JSON file."""
        try:
            table = json.loads(read_text(path).text)
        except (ValueError, RecursionError) as error:
            raise self._damaged(path, Damage(DamageKind.WRONG, (), str(error))) from None
        return self.load(table, path)

    def load(self, table: object, path: Path) -> T:
        """Reads what a JSON or TOML parser made of a file."""
        # cattrs is slow to import, and most runs read no such file.
        from .structuring import structured

        found = structured(self._migrated(table, path), self.contents, self.readers)
        if isinstance(found, Damage):
            raise self._damaged(path, found)
        return found

    def write(self, path: Path, contents: T) -> None:
        """Writes a JSON file, whole or not at all."""
        from .structuring import unstructured

        text = json.dumps({"version": self.version, **unstructured(contents)}, indent=2) + "\n"
        write_file(path, text.encode())

    def _migrated(self, table: object, path: Path) -> Table:
        if not isinstance(table, dict):
            raise self._damaged(path, Damage(DamageKind.WRONG, (), "expected an object"))
        if "version" not in table and self.implied_version is None:
            raise self._damaged(path, Damage(DamageKind.MISSING, ("version",)))
        rest = dict(table)
        version = rest.pop("version", self.implied_version)
        if type(version) is not int or version not in (self.version, *self.migrations):
            reads = f"{self.noun} of version" if self.noun else "version"
            raise InputError(f"{path}: this release reads {reads} {self.version}, not {version!r}")
        for older in range(version, self.version):
            rest = self.migrations[older](rest)
        return rest

    def _damaged(self, path: Path, damage: Damage) -> InputError:
        return InputError(f"{path}: {self.explain(damage)}")
