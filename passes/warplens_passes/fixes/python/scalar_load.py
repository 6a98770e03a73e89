"""Loads one scalar where all the lanes of a load fetch one value."""

from __future__ import annotations

from functools import partial

from ...compiler.build import Build
from ...cost.uniform_loads import UniformLoad, uniform_loads
from ...ir.pointers import bases_of
from ...rewrite.editor import CannotEditError
from ...rewrite.python.addressing import scalar_load
from ...rewrite.python.script import UnsafeEditError
from ...rewrite.scalar_loads import require_leading_lane
from ...rules.uniform_load import CODE, TITLE, caveat_of, still_a_tensor
from .framework import Occasion, PythonDraft, PythonFix, Warrant


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    every = uniform_loads(occasion.build) if occasion.build else ()
    load = next((each for each in every if each.op.statement is occasion.op.statement), None)
    if load is None:
        return []
    if occasion.is_gluon:
        raise UnsafeEditError("the scalar would need a layout to spread into")
    try:
        require_leading_lane(load.op.optional_operand("mask"))
    except CannotEditError as error:
        raise UnsafeEditError(str(error)) from None
    draft = PythonDraft(
        TITLE,
        tuple(scalar_load(occasion.flow, occasion.node, load.op.result.type.element.is_float)),
        caveat=caveat_of(load) + (", and of the tile's length in any config" if load.needs else ""),
        idle=still_a_tensor,
        multiples=tuple((each.name, each.number) for each in load.needs),
        broken=partial(_differs, _sources(load)),
    )
    return [draft]


def _sources(load: UniformLoad) -> set[str]:
    return {each.name for each in bases_of(load.op) or ()}


def _differs(sources: set[str], build: Build) -> str:
    is_there = any(_sources(each) == sources for each in uniform_loads(build))
    return "" if is_there else "the lanes aren't known to fetch one value"


FIX = PythonFix(code=CODE, warrant=Warrant.PROMISE, drafts=_drafts)
