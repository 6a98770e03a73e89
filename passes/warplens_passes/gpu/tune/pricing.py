"""Prices a trial by its resources alone, which costs nothing beyond its compile."""

from __future__ import annotations

from ...base.wording import change, size
from ...compiler.build import Resources
from ...fixes.price import Harm, HarmKind, Price

# Winners have added a few bytes of spills. None is known to have added this many.
_HOPELESS_SPILLS = 1024


def resource_price(old: Resources | None, new: Resources | None) -> Price:
    if old is None or new is None:
        return Price((), (), cheaper=False, estimated=False)
    spills, harms = (old.usage.spill_bytes or 0, new.usage.spill_bytes or 0), []
    registers, shared = (
        new.usage.registers - old.usage.registers,
        new.shared_bytes - old.shared_bytes,
    )
    changes = [change(registers, "register")] if registers else []
    if shared:
        changes.append(f"{'+' if shared > 0 else '-'}{size(abs(shared))} shared")
    if spills[1] < spills[0]:
        changes.append(f"{spills[1] - spills[0]} B of spills")
    elif spills[1] > spills[0]:
        harms.append(Harm(HarmKind.SPILLS, *spills))
    was, now = old.occupancy, new.occupancy
    if was and now and now.warps < was.warps:
        harms.append(Harm(HarmKind.OCCUPANCY, was.warps, now.warps, now.unit))
    is_cheaper = spills[1] < spills[0] or bool(was and now and now.warps > was.warps)
    return Price(tuple(changes), tuple(harms), is_cheaper, estimated=False)


def hopeless_harm(price: Price) -> Harm | None:
    spills = (each for each in price.harms if each.kind is HarmKind.SPILLS)
    return next((e for e in spills if e.after > 2 * e.before + _HOPELESS_SPILLS), None)
