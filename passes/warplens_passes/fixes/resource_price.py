"""Prices a change by the registers, spills and shared memory of two compiles."""

from __future__ import annotations

from ..base.wording import change, size
from ..compiler.build import Resources
from .price import Harm, HarmKind, Price


def resource_price(old: Resources | None, new: Resources | None) -> Price:
    """It is cheaper if it spills less, or lets more warps be resident."""
    if old is None or new is None:
        return Price((), (), cheaper=False, estimated=False)
    changes, harms = [], []
    if shared := new.shared_bytes - old.shared_bytes:
        changes.append(f"{'+' if shared > 0 else '-'}{size(abs(shared))} shared")
    if registers := new.usage.registers - old.usage.registers:
        changes.append(change(registers, "register"))
    spills = old.usage.spill_bytes or 0, new.usage.spill_bytes or 0
    if spills[1] < spills[0]:
        changes.append(f"{spills[1] - spills[0]} B of spills")
    elif spills[1] > spills[0]:
        harms.append(Harm(HarmKind.SPILLS, *spills))
    was, now = old.occupancy, new.occupancy
    if was and now and now.warps < was.warps:
        harms.append(Harm(HarmKind.OCCUPANCY, was.warps, now.warps, now.unit))
    is_cheaper = spills[1] < spills[0] or bool(was and now and now.warps > was.warps)
    return Price(tuple(changes), tuple(harms), is_cheaper, estimated=False)
