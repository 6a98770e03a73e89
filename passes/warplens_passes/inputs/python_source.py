"""The Python lines that a dump's locations name."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from warplens_grammar.lines import LineIndex
from warplens_grammar.locations import SourceLocation, places_of, unescaped_name
from warplens_grammar.tree import Span, Statement

from ..base.faults import FAULTS
from ..base.files import InputError, read_text
from ..base.findings import Finding, Related, Severity
from ..base.source_file import SourceFile
from ..ir.unit import Unit
from .python_places import lines_now
from .source import Source

_LIBRARY = re.compile(r"/triton/(?:language|experimental)/|/triton_helpers\.py$")
_PYTHON_NAME = re.compile(r'loc\("([^"\n]*\.py)":')
_PYTHON_PLACE = re.compile(r'"([^"\n]*\.py)":(\d{1,9}):(\d{1,9})')
_LARGEST = 4 << 20
_MOST_FILES = 32


@dataclass(frozen=True)
class PythonLine:
    path: Path
    file: SourceFile
    # It counts from 0.
    line: int

    @property
    def text(self) -> str:
        return self.file.lines.line_text(self.line)

    @property
    def span(self) -> Span:
        """The line without the blanks around it."""
        start = self.file.lines.start_of(self.line) + len(self.text) - len(self.text.lstrip())
        return Span(start, start + len(self.text.strip()))


def is_library(name: str) -> bool:
    """Whether a file is part of Triton's language, and so not the user's."""
    return _LIBRARY.search(name) is not None


def users_place(unit: Unit, statement: Statement) -> SourceLocation | None:
    """Gives the innermost place that was recorded for a statement, outside Triton's language."""
    return next((e for e in places_of(unit.tree, statement) if not is_library(e.file)), None)


def on_python_lines(source: Source, findings: Iterable[Finding]) -> Iterator[Finding]:
    """It repeats findings on their Python lines, where faults and hints would mean nothing."""
    for finding in findings:
        unit = source.unit_at(finding.span.start)
        if unit is None or finding.code in FAULTS or finding.severity is Severity.HINT:
            continue
        statement = unit.tree.statement_at(unit.to_module(finding.span.start))
        for line in python_lines(unit, statement)[:1] if statement else ():
            back = (Related(finding.span, "in this IR"),)
            yield replace(finding, span=line.span, file=line.file, related=back)


def python_lines(unit: Unit, statement: Statement) -> list[PythonLine]:
    """Of the lines that exist here, the user's own come first, from the innermost call outwards.

    A line that has moved is followed. The list ends before one that can't be told any more.
    """
    found = []
    for path, file, line in _followed(unit, statement):
        if line is None:
            break
        found.append(PythonLine(path, file, line - 1))
    return found


def python_place(unit: Unit, statement: Statement) -> tuple[str, int] | None:
    """It gives the path and line that a statement came from, as recorded if the file isn't here."""
    places = [each for each in places_of(unit.tree, statement) if each.file.endswith(".py")]
    own = next((each for each in places if each.line and not is_library(each.file)), None)
    for path, _, line in _followed(unit, statement):
        if own is None or not is_library(str(path)):
            return (str(path), line) if line else None
    return (own.file, own.line) if own else None


def changed_python(unit: Unit, statement: Statement) -> Path | None:
    """The file that this statement came from, if it has changed so that the line can't be told."""
    path, _, line = next(_followed(unit, statement), (None, None, None))
    return path if line is None else None


def python_files(source: Source | SourceFile) -> list[Path]:
    """Every path at which a Python file that the locations name is looked for."""
    names = dict.fromkeys(found[1] for found in _PYTHON_NAME.finditer(source.text))
    spelled = (unescaped_name(name) for name in islice(names, _MOST_FILES))
    return [path for name in spelled for path in _candidates(name, source.path)]


def _followed(unit: Unit, statement: Statement) -> Iterator[tuple[Path, SourceFile, int | None]]:
    places = places_of(unit.tree, statement)
    for place in sorted(places, key=lambda each: is_library(each.file)):
        path = _file(place.file, unit.file.path)
        if path and place.line and (file := _read(path, _stamp(path))):
            recorded = _recorded(unit.tree.text).get(place.file, frozenset())
            yield path, file, _lines_now(file, recorded).get(place.line)


@lru_cache(maxsize=2)
def _recorded(text: str) -> dict[str, frozenset[tuple[int, int]]]:
    """The lines and columns that a module's locations name in each Python file."""
    places = defaultdict(set)
    for name, line, column in _PYTHON_PLACE.findall(text):
        places[name].add((int(line), int(column)))
    return {unescaped_name(name): frozenset(own) for name, own in places.items()}


@lru_cache(maxsize=64)
def _lines_now(file: SourceFile, places: frozenset[tuple[int, int]]) -> dict[int, int]:
    columns = defaultdict(set)
    for line, column in places:
        columns[line].add(column)
    # Line 0 is Triton's way to say that it has none.
    return lines_now(file.text, {line: frozenset(own) for line, own in columns.items() if line})


def _stamp(path: Path) -> object:
    with suppress(OSError):
        facts = os.stat(path)
        return facts.st_ino, facts.st_ctime_ns, facts.st_size
    return None


def _candidates(name: str, dump: Path | None) -> list[Path]:
    """A relative name may count from a folder or two above the dump."""
    folders = list(dump.parents)[:3] if dump else []
    return [Path(name)] if os.path.isabs(name) else [each / name for each in folders]


def _file(name: str, dump: Path | None) -> Path | None:
    """Only Python files are read."""
    for path in _candidates(name, dump):
        real = os.path.realpath(path) if "\0" not in name else ""
        if real.endswith(".py") and os.path.isfile(real) and os.path.getsize(real) <= _LARGEST:
            return path
    return None


@lru_cache(maxsize=32)
def _read(path: Path, stamp: object) -> SourceFile | None:
    try:
        return SourceFile(LineIndex(read_text(path).text), path.resolve())
    except InputError:
        return None
