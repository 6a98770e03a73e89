"""Code lenses over each kernel, and the commands that serve a client with no views of its own."""

from __future__ import annotations

import asyncio
from typing import Any

from lsprotocol import types

from warplens_grammar.navigation import op_at
from warplens_passes.base.files import InputError
from warplens_passes.ir.unit import Unit
from warplens_passes.session.tracing import makers

from ..render import figures
from ..render.passes import pass_diff, pass_summary
from ..render.shares import Breakdown, loop_brief
from ..render.stages import Compiled, compiled_kernels, stage_with_lines
from .benching import has_launch
from .crashes import command_for
from .files import OpenFile
from .scratch import open_read_only
from .views import chosen_build, traced
from .workspace import Workspace


def code_lenses(workspace: Workspace, file: OpenFile, params: object) -> list[types.CodeLens]:
    compiled = compiled_kernels(file.text.saved)
    units = file.text.saved.source.units
    stale, lenses = " (stale)" if file.text.is_stale else "", []
    for number, unit in enumerate(file.source.units):
        for op in (each for each in unit.tree.ops if each.is_function and each.symbol):
            name = op.symbol.text[1:].strip('"') if op.symbol else ""
            own = [c for c in compiled if c.function == name and units.index(c.unit) == number]
            commands = [
                types.Command(
                    figures.brief(each.build) + (", from TTIR" if each.stand_in else "") + stale,
                    "warplens.showCompiled",
                    arguments=[file.uri, name, str(each.build.target)],
                )
                for each in own
            ]
            commands += [
                command_for(file.uri, each)
                for plan, each in file.text.saved.reproducers.items()
                if plan.kernel.symbol == name and units.index(plan.reading.unit) == number
            ]
            if own and workspace.has_panels:
                commands.append(
                    types.Command(
                        "Memory and registers", "warplens.showResources", arguments=[file.uri]
                    )
                )
            if file.source.policy.is_history or (own and unit.stage == "ttir"):
                commands.append(
                    types.Command("Passes", "warplens.showPasses", arguments=[file.uri])
                )
            if own and has_launch(file):
                commands.append(
                    types.Command("Run against stock", "warplens.bench", arguments=[file.uri])
                )
            shown = file.positions.range(unit.span_of(op))
            lenses += [types.CodeLens(shown, each) for each in commands]
        for each in (c for c in compiled if units.index(c.unit) == number):
            lenses += _loop_lenses(file, unit, each, stale)
    return lenses


def _loop_lenses(
    file: OpenFile, unit: Unit, compiled: Compiled, stale: str
) -> list[types.CodeLens]:
    """After an edit a loop is known by its place among the loops, so long as none came or went."""
    build = compiled.build
    then, now = (
        [op for op in each.tree.ops if op.name in ("scf.for", "scf.while")]
        for each in (compiled.unit, unit)
    )
    if len(then) != len(now) or not (build.has_code or compiled.stand_in):
        return []
    on_screen = dict(zip(map(compiled.unit.line_of, then), now, strict=True))
    breakdown = Breakdown.of(build)
    if compiled.stand_in:
        breakdown = Breakdown.of_port(build, compiled.stand_in, compiled.unit)
    arguments = [file.uri, compiled.function, str(build.target)]
    return [
        types.CodeLens(
            file.positions.range(unit.span_of(op)),
            types.Command(
                loop_brief(breakdown, loop) + stale, "warplens.showCompiled", arguments=arguments
            ),
        )
        for loop in breakdown.loops
        if (op := on_screen.get(breakdown.line_of(loop.op)))
    ]


async def show_compiled(workspace: Workspace, file: OpenFile, arguments: list[Any]) -> None:
    """The arguments after the URI are a function, a target and a stage. Each may be left out."""
    function, target, stage = (*arguments, None, None, None)[:3]
    compiled = chosen_build(file, function, target)
    stage = stage or compiled.stages[-1]
    is_stale = file.text.is_stale
    text, lines = await asyncio.to_thread(stage_with_lines, compiled, stage)
    if is_stale:
        text, lines = f"// Stale: save the IR to compile again.\n{text}", []
    row = next((row for row, own in enumerate(lines) if file.cursor.line in own), 0)
    suffix = "ll" if stage == "llir" else stage
    open_read_only(workspace, f"{compiled.function}.{compiled.build.target}.{suffix}", text, row)


async def show_passes(workspace: Workspace, file: OpenFile, arguments: list[Any]) -> None:
    found = await traced(workspace, file, next(iter(arguments), None))
    text = "".join(["\n".join(pass_summary(found)), "\n\n", *map(pass_diff, found.steps)])
    open_read_only(workspace, "passes.diff", text)


async def which_pass(workspace: Workspace, file: OpenFile, arguments: list[Any]) -> None:
    """It takes the line given after the URI, from 0, or else the place last asked about."""
    line = next((each for each in arguments if isinstance(each, int)), None)
    located = file.locate(file.cursor if line is None else types.Position(line, 0))
    found = await traced(workspace, file, None)
    statement = op_at(located[0].tree, located[1]) if located else None
    steps = makers(found, located[0], statement) if located and statement else []
    if not steps:
        raise InputError(f"no pass made a convert for this line ({found.title})")
    open_read_only(workspace, "passes.diff", "".join(map(pass_diff, steps)))


async def bench(workspace: Workspace, file: OpenFile, arguments: list[Any]) -> None:
    workspace.bench(file, announce=True)
