"""Says which ops matter most, so that the search starts with them."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from ...base.profile import Profile
from ...base.tuned import StepPlace
from ...compiler.reading import Reading
from ...inputs.python_source import users_place
from ...ir import ops
from ...ir.model import Op
from ...ir.traits import Trait, is_global_access, work_per_element

_TRIPS, _MOVING_WORK = 8, 8
# A layout bears on ops beside the ones that wait, so the guess keeps a part.
_MEASURED_PART = 0.8


def place_of(reading: Reading, op: Op) -> StepPlace | None:
    found = users_place(reading.unit, op.statement) if op.statement else None
    return StepPlace(found.file, found.line, found.column) if found else None


def where(reading: Reading, op: Op) -> str:
    """A line of Python is the same in every variant, so it is preferred."""
    place = place_of(reading, op)
    return f"{Path(place.path).name}:{place.line}" if place else f"line {reading.line_of(op)}"


def heat_of(reading: Reading, profile: Profile | None) -> dict[Op, float]:
    """Gives each op's share. A profile reaches any variant through its Python lines."""
    assert reading.module is not None
    guesses = {op: _guess(op) for op in reading.module.ops}
    total = sum(guesses.values()) or 1
    shares = {op: guess / total for op, guess in guesses.items()}
    if profile is None:
        return shares
    samples, guessed = Counter[object](), Counter[object]()
    for each in profile.ops:
        samples[each.python and (each.python.path, each.python.line)] += each.samples
    lines = {op: (place := place_of(reading, op)) and (place.path, place.line) for op in guesses}
    for op, line in lines.items():
        guessed[line] += guesses[op]
    return {
        op: (1 - _MEASURED_PART) * shares[op]
        + _MEASURED_PART * samples[line] / profile.samples * guesses[op] / (guessed[line] or 1)
        for op, line in lines.items()
    }


def _guess(op: Op) -> int:
    sizes = [each.type.size for each in (*op.operands, *op.results) if each.type.is_tensor]
    if not sizes or op.has(Trait.STRUCTURE) or op.kind is ops.YIELD:
        return 0
    moves = op.kind is ops.CONVERT or op.has(Trait.CROSSES_THREADS, Trait.STAGES, Trait.DOT)
    work = _MOVING_WORK if moves or is_global_access(op) else work_per_element(op)
    return max(sizes) * work * int(_TRIPS ** len(op.loops))
