"""Puts a stored profile on the ops of the kernel that it was taken of."""

from __future__ import annotations

from dataclasses import dataclass

from ..base.profile import MeasuredOp, Profile
from ..ir.model import Op
from .plan import Plan


@dataclass(frozen=True)
class Measured:
    profile: Profile
    ops: dict[Op, MeasuredOp]


def measured(plan: Plan) -> Measured | None:
    """It gives None unless the text, the target and the options are those that were measured."""
    reading, profile = plan.reading, plan.reading.unit.file.profile
    if not isinstance(profile, Profile):
        return None
    own = plan.kernel.symbol, reading.unit.digest, str(plan.target)
    if own != (profile.kernel, profile.digest, profile.target):
        return None
    if plan.options != profile.options:
        return None
    statements = dict(enumerate(reading.unit.tree.ops))
    found = (
        (reading.op_of(statements[each.index]), each)
        for each in profile.ops
        if each.index in statements
    )
    return Measured(profile, {op: each for op, each in found if op is not None})
