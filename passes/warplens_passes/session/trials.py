"""The questions about a build's neighbouring configs."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from functools import partial

from warplens_grammar.edits import apply_edits

from ..base.findings import Fix
from ..base.options import Options
from ..compiler.build import Build
from ..compiler.neighbours import Neighbourhood
from ..compiler.plan import Plan
from ..fixes.applying import Considered, FixOutcome, Selection
from ..fixes.reconfiguring import Remedy, wanting_trials
from ..fixes.trying import ConfigMaker, layout_maker, search, search_autotuner
from ..inputs.source import Source
from ..rules.framework.context import BuildContext
from ..rules.framework.registry import all_rules
from . import queries
from .answers import Answers


async def neighbourhood(answers: Answers, plan: Plan) -> Neighbourhood | None:
    build = (await answers.ask(queries.explained, plan)).build
    return await Neighbourhood.of(build, answers.settings)


async def neighbour(
    answers: Answers, around: Neighbourhood, changes: tuple[tuple[str, int], ...]
) -> Build | None:
    """Rules share it, as they often try the same options."""
    return await around.built(dict(changes))


async def remedy(
    answers: Answers, plan: Plan, code: str, listed: ConfigMaker | None
) -> Remedy | None:
    """`listed` compiles another of an autotuner's configs, which takes the kernel's Python."""
    found, settings = await answers.ask(queries.explained, plan), answers.settings
    build, unit, tunable = found.build, plan.reading.unit, all_rules()[code].tunable
    findings = wanting_trials(code, (e for e in found.findings if not unit.is_silenced(e)))
    if not (findings and tunable and plan.chosen) or plan.reading.translation.steps:
        return None
    if not await asyncio.to_thread(tunable.amount, BuildContext(build, settings)):
        return None
    if around := await answers.ask(neighbourhood, plan):
        made = await search(
            tunable, build, settings, partial(_made, answers, around), around.options
        )
    elif tunable.edits_layouts and unit.stage == "ttgir" and not unit.file.is_unedited:
        options = {**build.data.options, **plan.options}
        made = await search(tunable, build, settings, layout_maker(build, settings), options)
    else:
        return None
    if listed:
        made = await search_autotuner(tunable, build, settings, listed, made)
    result = Remedy(build, findings, made)
    # The edits take a while to work out, so that is done off the thread that answers keystrokes.
    await asyncio.to_thread(lambda: result.fixes)
    return result


async def _made(answers: Answers, around: Neighbourhood, changes: Options) -> Build | None:
    return await answers.ask(neighbour, around, tuple(changes.items()))


def known_remedies(answers: Answers) -> Mapping[tuple[Plan, str], Remedy]:
    return {key[:2]: each for key, each in answers.given(remedy).items() if each}


def reconfigured(source: Source, fixes: Iterable[Fix], selection: Selection) -> FixOutcome:
    """It applies the first that the selection takes, as the rest were tried on the old config."""
    outcome, seen = FixOutcome(source.text), set[object]()
    for fix in fixes:
        line = source.lines.line_of(fix.span.start)
        if selection.line not in (None, line) or (fix.code, fix.title) in seen:
            continue
        seen.add((fix.code, fix.title))
        considered = Considered(fix.code, fix.title, fix.standing, line)
        if fix.code in selection.rules and selection.takes(fix.standing):
            return FixOutcome(apply_edits(source.text, fix.edits), [considered], beside=fix.beside)
        outcome.withheld.append(considered)
    return outcome
