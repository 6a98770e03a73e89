"""Compiles an edited kernel as it was compiled before the edit."""

from __future__ import annotations

from collections.abc import Sequence

from warplens_grammar.edits import Edit, apply_edits

from ..base.settings import Settings
from ..base.tasks import all_of
from ..compiler.build import Build, compile_plan, inspect
from ..compiler.plan import Plan, kernels_of, plans_for
from ..compiler.reading import Reading, verify
from ..rewrite.editor import CannotEditError


def require_editable(reading: Reading) -> None:
    if not reading.unit.policy.is_editable:
        raise CannotEditError("this kind of file isn't edited")
    if reading.translation.steps:
        raise CannotEditError("the file needs `warplens upgrade` first")


async def reread(before: Reading, edits: Sequence[Edit], settings: Settings) -> Reading:
    unit = before.unit.with_text(apply_edits(before.unit.tree.text, edits))
    return await verify(unit, before.toolchain, settings.timeout)


async def rebuilt(build: Build, reading: Reading, settings: Settings) -> Build | None:
    """It gives the same kernel of another reading for the same target, if that compiles."""
    kernels = (each for each in kernels_of(reading) if each.symbol == build.plan.kernel.symbol)
    plans = (plan for each in kernels for plan in plans_for(reading, each, settings))
    plan = next((each for each in plans if each.target == build.target), None)
    if plan is None:
        return None
    made = await _inspected(plan, settings)
    return made if made.has_code else None


async def chosen_builds(reading: Reading, settings: Settings) -> list[Build]:
    """It compiles each kernel for the chosen targets, or for all where none is chosen."""
    plans = [p for each in kernels_of(reading) for p in plans_for(reading, each, settings)]
    chosen = [each for each in plans if each.chosen] or plans
    return await all_of(_inspected(each, settings) for each in chosen)


async def _inspected(plan: Plan, settings: Settings) -> Build:
    return await inspect(await compile_plan(plan, settings.timeout), settings.timeout)
