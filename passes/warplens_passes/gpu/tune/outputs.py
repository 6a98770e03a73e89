"""Writes a winner's files."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ...base.files import InputError, read_text, write_atomically
from ..child.dumps import MEASURED
from .subject import TuningSubject
from .trials import Trial


def write_text(path: Path, text: str) -> None:
    try:
        write_atomically(path, text.encode(errors="surrogateescape"))
    except OSError as error:
        raise InputError(f"{path}: can't write it: {error.strerror}") from None


def write_winner(subject: TuningSubject, trial: Trial, path: Path) -> None:
    """TTGIR doesn't carry options such as `waves_per_eu`, so a JSON of its own goes beside it."""
    assert trial.binary is not None
    write_text(path, trial.binary.ttgir)
    given, options = subject.original.options, trial.kernel.options
    changed = {name: value for name, value in options.items() if value != given.get(name)}
    sidecar, recorded = path.with_suffix(".json"), {}
    with suppress(InputError, ValueError, TypeError):
        recorded = dict(json.loads(read_text(subject.saved.file("json")).text))
    # A file by any other name may be the user's own.
    if sidecar.name.endswith(".tuned.json") if sidecar.exists() else changed:
        kept = {name: value for name, value in recorded.items() if name not in MEASURED}
        write_text(sidecar, json.dumps({**kept, **changed}, indent=2) + "\n")
