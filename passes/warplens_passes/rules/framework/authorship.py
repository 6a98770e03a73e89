"""Tells TTGIR that a person wrote, in Gluon or by hand, from TTGIR that Triton's passes made."""

from __future__ import annotations

from collections.abc import Callable
from weakref import WeakKeyDictionary

from warplens_grammar.locations import places_of

from ...compiler.reading import Reading
from ...ir.model import Op
from ...ir.ops import CONVERT
from ...ir.traits import Trait

_KNOWN: WeakKeyDictionary[Reading, bool] = WeakKeyDictionary()


def has_own_layouts(reading: Reading) -> bool:
    if reading not in _KNOWN:
        unit = reading.unit
        is_made = unit.stage != "ttgir" or unit.file.ttir_beside is not None
        _KNOWN[reading] = not (is_made or _borrows_locations(reading))
    return _KNOWN[reading]


def is_from_gluon(reading: Reading) -> bool:
    """Whether its tiles are moved by ops that have their own places in the Python."""
    movers, others = _places(reading, lambda op: op.kind is CONVERT or op.has(Trait.STAGES))
    own = [each for each in movers if each and each not in others]
    return has_own_layouts(reading) and 2 * len(own) > len(movers)


def _borrows_locations(reading: Reading) -> bool:
    """A convert that a pass adds takes another op's location. One in Gluon has its own."""
    converts, others = _places(reading, lambda op: op.kind is CONVERT)
    return 2 * sum(each in others for each in converts) > len(converts)


def _places(reading: Reading, is_wanted: Callable[[Op], bool]) -> tuple[list[object], set[object]]:
    """It gives the location of each wanted op, and those that the other ops have."""
    wanted, others = list[object](), set[object]()
    for op in reading.module.ops if reading.module else ():
        places = places_of(reading.unit.tree, op.statement) if op.statement else ()
        if is_wanted(op):
            wanted.append(places)
        elif places:
            others.add(places)
    return wanted, others
