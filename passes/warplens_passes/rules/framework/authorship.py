"""Tells TTGIR that a person wrote, in Gluon or by hand, from TTGIR that Triton's passes made."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from warplens_grammar.locations import places_of

from ...compiler.reading import Reading
from ...ir.ops import CONVERT

_KNOWN: WeakKeyDictionary[Reading, bool] = WeakKeyDictionary()


def has_own_layouts(reading: Reading) -> bool:
    if reading not in _KNOWN:
        unit = reading.unit
        is_made = unit.stage != "ttgir" or unit.file.ttir_beside is not None
        _KNOWN[reading] = not (is_made or _borrows_locations(reading))
    return _KNOWN[reading]


def _borrows_locations(reading: Reading) -> bool:
    """A convert that a pass adds takes another op's location. One in Gluon has its own."""
    converts, others = [], set()
    for op in reading.module.ops if reading.module else ():
        places = places_of(reading.unit.tree, op.statement) if op.statement else ()
        if op.kind is CONVERT:
            converts.append(places)
        elif places:
            others.add(places)
    return 2 * sum(each in others for each in converts) > len(converts)
