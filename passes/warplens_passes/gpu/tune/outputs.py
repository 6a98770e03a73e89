"""Writes a winner's files, and ships them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...base.files import InputError, read_text, write_file
from ...base.tuned import OPTION, Gain, TuningResult
from ...inputs.source import Source
from ..child.dumps import MEASURED
from ..saved import Saved
from ..shipping import refusal, ship
from .subject import TuningSubject
from .trials import Trial


def write_text(path: Path, text: str) -> None:
    write_file(path, text.encode(errors="surrogateescape"))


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


def ship_winners(
    destination: Path, results: Mapping[Path, TuningResult], output: Path | None = None
) -> tuple[list[Path], list[str]]:
    """Gives the files that were shipped, and a line on each winner that was left out."""
    kernels, faults = [], []
    for folder, result in results.items():
        if best := result.best:
            try:
                saved = Saved.read(folder)
                text = _winner_text(saved, best, output)
            except InputError as error:
                faults.append(str(error))
                continue
            steps = (each.options for each in best.steps if each.rule == OPTION)
            options = {name: value for each in steps for name, value in each.items()}
            gain = f"{best.speed_up:.2f}x on {result.gpu}; {best.checked}"
            kernels.append((saved, text, options, gain))
    return ship(destination, kernels) if kernels else [], faults


def _winner_text(saved: Saved, gain: Gain, output: Path | None) -> str:
    path = output or saved.file("tuned.ttgir")
    text = read_text(path).text
    if [each.digest for each in Source.of(text, path).units] != [gain.digest]:
        raise InputError(f"{path}: it isn't shipped, as it has changed since it won")
    if why := refusal(saved, text):
        raise InputError(f"{path}: it isn't shipped, as {why}")
    return text
