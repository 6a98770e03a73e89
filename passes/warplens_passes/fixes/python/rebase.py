"""Brings a tile of a large tensor within the reach of one of AMD's buffer ops."""

from __future__ import annotations

from functools import partial

from ...base.launch import ScalarArgument
from ...base.wording import listed
from ...compiler.build import Build
from ...cost.plain_accesses import plain_accesses, stride_limits
from ...rewrite.python.addressing import bounded, rebased
from ...rewrite.python.script import UnsafeEditError
from ...rules.no_buffer_access import CODE, no_more_buffer_ops
from .framework import Occasion, PythonDraft, PythonFix, Warrant


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    every = plain_accesses(occasion.build) if occasion.build else ()
    plain = next((each for each in every if each.op.statement is occasion.op.statement), None)
    if plain is None or occasion.is_gluon:
        return []
    strides = stride_limits(plain.access)
    if strides is None:
        raise UnsafeEditError("the distances between its lanes don't follow from arguments")
    if occasion.kernel is None:
        raise UnsafeEditError("the kernel is in another file")
    limits = {each.name.removeprefix("%"): limit for each, limit in strides.items()}
    claims = listed([f"`{name}` is from 0 to {limit:,}" for name, limit in limits.items()])
    draft = PythonDraft(
        "Add what the lanes share to the scalar pointer first",
        (*bounded(occasion.kernel, limits), *rebased(occasion.flow, occasion.node)),
        caveat=f"wrong results unless {claims or 'no index wraps around'}",
        idle=no_more_buffer_ops,
        broken=partial(_exceeded, limits),
    )
    return [draft]


def _exceeded(limits: dict[str, int], build: Build) -> str:
    launch = build.plan.launch
    pairs = zip(build.plan.kernel.body.arguments, launch.arguments if launch else (), strict=False)
    for parameter, given in pairs:
        name = parameter.name.removeprefix("%")
        value = given.value if isinstance(given, ScalarArgument) else None
        if name in limits and isinstance(value, int) and not 0 <= value <= limits[name]:
            return f"`{name}` is {value} at launch"
    return ""


FIX = PythonFix(code=CODE, warrant=Warrant.PROMISE, drafts=_drafts)
