"""Diagnostics for a terminal, in the style of a compiler."""

from __future__ import annotations

import os
import re
from typing import TextIO

from rich.cells import cell_len

from warplens_passes.base.findings import Severity, rank_of

from .reports import Diagnostic
from .stakes import basis, share_in_words
from .time_words import percent

_WIDTH = 140
_MOST_RELATED, _MOST_WORST = 8, 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {Severity.ERROR: 31, Severity.WARNING: 33, Severity.INFO: 36, Severity.HINT: 32}


def printable(text: str) -> str:
    """Text from a file can't move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda found: " " if found[0] == "\t" else "\ufffd", text)


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show_diagnostic(path: str, diagnostic: Diagnostic, colour: bool) -> str:
    def painted(text: str) -> str:
        return f"\x1b[1;{_COLOURS[diagnostic.severity]}m{text}\x1b[0m" if colour else text

    path, place = printable(path), diagnostic.place
    before, marked, after = _excerpt(diagnostic)
    gutter = " " * len(f"{place.line:>5}")
    rows = [
        f"{printable(place.path) or path}:{place.line}:{place.column}: "
        f"{painted(diagnostic.severity + ':')} "
        f"{printable(diagnostic.message)} [{diagnostic.code}]",
        f"{place.line:>5} | {before}{marked}{after}",
        f"{gutter} | {' ' * cell_len(before)}{painted('^' + '~' * (cell_len(marked) - 1))}",
    ]
    if diagnostic.python:
        rows.append(f"{gutter} = from {printable(diagnostic.python[0])}:{diagnostic.python[1]}")
    if diagnostic.share:
        rows.append(f"{gutter} = {share_in_words(diagnostic.share)}")
    rows += [f"{gutter} = fix: {printable(title)}" for title, _ in diagnostic.fixes]
    # A list is cut only where that saves more than one line.
    cut = len(diagnostic.related) - _MOST_RELATED
    related = diagnostic.related[: _MOST_RELATED if cut > 1 else None]
    rows += [
        f"{printable(other.path) or path}:{other.line}:{other.column}: note: {printable(text)}"
        for other, text in related
    ]
    if cut > 1:
        rows.append(f"{gutter} = and {cut} more places, which --format json lists")
    return "\n".join(rows)


def show_worst(found: list[tuple[str, Diagnostic]]) -> str:
    """It takes each diagnostic with its file's path. No row looks like a diagnostic to a tool."""
    worst = sorted(found, key=lambda each: rank_of(each[1].severity, each[1].share))[:_MOST_WORST]
    rows = [
        (
            each.severity,
            f"{percent(each.share.of_kernel)} {basis(each.share)}" if each.share else "",
            each.code,
            f"{printable(each.place.path or path)}:{each.place.line}",
        )
        for path, each in worst
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(filter(None, map(str.ljust, row, widths))).rstrip() for row in rows)
    by_share = ", with their share of the kernel's time" if any(row[1] for row in rows) else ""
    return "\n  ".join([f"Worst findings{by_share}:", *lines])


def _excerpt(diagnostic: Diagnostic) -> tuple[str, str, str]:
    """IR lines run to thousands of characters, so a long one is cut around the mark."""
    line, place = printable(diagnostic.source_line), diagnostic.place
    start = place.column - 1
    end = min(place.end_column - 1 if place.end_line == place.line else len(line), start + 60)
    first = 0 if end <= _WIDTH - 20 else start - 50
    last = first + _WIDTH
    before = ("..." if first else "") + line[first:start]
    return before, line[start:end], line[end:last] + ("..." if last < len(line) else "")
