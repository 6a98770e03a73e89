"""The questions that a snapshot asks. Each answer follows from the arguments alone."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from warplens_grammar.tree import Span

from ..base.files import InputError
from ..base.findings import Finding, Fix
from ..base.tasks import all_of
from ..compiler.build import Build, compile_plan, count_live_registers, disassemble, inspect
from ..compiler.plan import Plan, kernels_of, plans_for
from ..compiler.process import UnavailableError
from ..compiler.reading import Reading
from ..compiler.shrinking import Reproducer, shrink
from ..cost.ranking import ranking_of, steady_ranking
from ..cost.work import NOTABLE_SHARE
from ..fixes import offers
from ..fixes.actions import Acted, ActionDraft, draft_actions, vet_action
from ..fixes.offers import Offer, Suggestion
from ..fixes.promises import promise_fixes
from ..fixes.repairing import RepairDraft, Repaired, draft_repair, vet_repair
from ..fixes.triton_passes import pass_fixes
from ..fixes.upgrade import upgrade_fix
from ..ir.model import Op
from ..ir.unit import Unit
from ..rewrite.rewrite import Advice
from ..rules.framework.context import BuildContext
from ..rules.framework.examining import Examined, examine
from ..rules.framework.registry import ask_rules
from .answers import Answers

# Each proof and each compile is of the whole module, so only this many are made unasked.
_MOST_VETTED, _MOST_COMPILED = 16, 4

Proposed = Offer | Suggestion
_T = TypeVar("_T")
_R = TypeVar("_R")


@dataclass(frozen=True)
class Checked:
    """What follows from a reading with no compile."""

    findings: list[Finding]
    # Their prices are estimates.
    offers: list[Proposed]
    upgrade: Fix | None


@dataclass(frozen=True)
class Explained:
    build: Build
    findings: list[Finding]


async def first_reading(answers: Answers, unit: Unit) -> Reading | str:
    """It gives the reason, in place of a reading, when there is no Triton to ask."""
    try:
        return await answers.compilers.verify(unit, answers.settings)
    except (UnavailableError, InputError) as error:
        return str(error)


async def compiling_reading(answers: Answers, first: Reading) -> Reading:
    """A release may accept a module that only another compiles."""
    compilers, settings = answers.compilers, answers.settings
    if len(await compilers.installed(settings)) > 1 and not await _compiles(answers, first):
        async for reading in compilers.readings(first.unit, settings):
            if reading.toolchain is not first.toolchain and await _compiles(answers, reading):
                return reading
    return first


async def _compiles(answers: Answers, reading: Reading) -> bool:
    """Each kernel must compile for the targets that were chosen, or else for one of them."""
    settings = answers.settings
    for kernel in kernels_of(reading):
        possible = [plan for plan in plans_for(reading, kernel, settings) if not plan.obstacle]
        builds = await all_of(compile_plan(plan, settings.timeout) for plan in possible)
        failed = [build.plan for build in builds if build.failure]
        if failed and (len(failed) == len(possible) or any(plan.chosen for plan in failed)):
            return False
    return reading.accepted


async def checked(answers: Answers, reading: Reading) -> Checked:
    settings, findings, upgrade = answers.settings, [], None
    if context := offers.rule_context(reading, settings):
        findings = await asyncio.to_thread(lambda: ask_rules(lambda r: r.layout_findings, context))
    if reading.translation.steps:
        upgrade = await asyncio.to_thread(upgrade_fix, reading)
    groups = await asyncio.to_thread(offers.proposals, reading, settings)
    made = [Suggestion(reading, tuple(each)) for each in groups if settings.wants(each[0].code)]
    urged = [each for each in made if each.rewrite.is_urged]
    unasked = sorted(urged, key=lambda each: -len(each.rewrite.op.loops))[:_MOST_VETTED]
    chosen = [each for each in made if each in unasked or each.rewrite.code in settings.select]
    done = dict(zip(chosen, await _in_turn(answers, vetted, chosen), strict=True))
    return Checked(findings, list(filter(None, (done.get(each, each) for each in made))), upgrade)


async def vetted(answers: Answers, suggestion: Suggestion) -> Offer | None:
    return await offers.vet(suggestion.before, suggestion.group, answers.settings)


async def compiled(answers: Answers, offer: Offer) -> Offer | None:
    return await offers.price(offer, answers.settings)


async def priced(answers: Answers, reading: Reading) -> None:
    """It compiles the fixes with the best estimates, and those of a rule that the user named."""
    own = [e for e in (await answers.ask(checked, reading)).offers if isinstance(e, Offer)]
    best = sorted(filter(_needs_a_compile, own), key=lambda each: -each.best.price.gain)[
        :_MOST_COMPILED
    ]
    named = answers.settings.select
    await _in_turn(answers, compiled, [e for e in own if e in best or e.rewrite.code in named])


def _needs_a_compile(offer: Offer) -> bool:
    """A fix that is always recommended, and is far from worth having, is sure to be a hint."""
    return offer.rewrite.advice is not Advice.ALWAYS or offer.best.price.gain >= NOTABLE_SHARE / 3


async def request(answers: Answers, reading: Reading, span: Span | None, compiles: bool) -> None:
    """It proves the fixes that touch the span, or all of them, and may price them too."""

    async def settle(proposed: Proposed) -> None:
        offer = proposed if isinstance(proposed, Offer) else await answers.ask(vetted, proposed)
        if offer and compiles:
            await answers.ask(compiled, offer)

    there = [
        each
        for each in (await answers.ask(checked, reading)).offers
        if span is None or any(fix.span.touches(span) for fix in each.fixes())
    ]
    await all_of(settle(each) for each in there[: _MOST_COMPILED if span else None])


def fullest_offers(answers: Answers, found: Checked) -> list[Proposed]:
    """It gives each fix as far as it has been proved and priced, without those that failed."""
    proofs, prices = answers.given(vetted), answers.given(compiled)
    proved = (proofs.get((e,), e) if isinstance(e, Suggestion) else e for e in found.offers)
    return list(filter(None, (prices.get((e,), e) if isinstance(e, Offer) else e for e in proved)))


async def _in_turn(
    answers: Answers, query: Callable[[Answers, _T], Coroutine[Any, Any, _R]], items: list[_T]
) -> list[_R]:
    """Only a few are begun at once, as each holds a copy of the module while it waits."""
    room = asyncio.Semaphore(_MOST_COMPILED)

    async def ask(item: _T) -> _R:
        async with room:
            return await answers.ask(query, item)

    return await all_of(map(ask, items))


async def pass_actions(answers: Answers, reading: Reading) -> list[Fix]:
    return await pass_fixes(reading, answers.settings)


async def plans(answers: Answers, reading: Reading, kernel: Op) -> list[Plan]:
    return plans_for(reading, kernel, answers.settings)


async def built(answers: Answers, plan: Plan) -> Build:
    """It has the resources, which are shown first: each later step takes about as long again."""
    return await compile_plan(plan, answers.settings.timeout)


async def explained(answers: Answers, plan: Plan) -> Explained:
    build, seconds = await answers.ask(built, plan), answers.settings.timeout
    spills = bool(build.resources and build.resources.usage.spill_bytes)
    steps = [inspect, disassemble] if answers.listings or spills else [inspect]
    done = await all_of(step(build, seconds) for step in steps)
    build = replace(done[-1], lowered=done[0].lowered)
    if spills:
        build = await count_live_registers(build, seconds)
    context, findings = BuildContext(build, answers.settings), []
    if build.has_compiled:
        findings += await asyncio.to_thread(lambda: ask_rules(lambda rule: rule.limits, context))
    if build.has_code:
        findings += await asyncio.to_thread(lambda: ask_rules(lambda rule: rule.findings, context))
    if build.has_code and answers.listings:
        # Hovers and lenses show it, and mustn't work it out on the thread that answers keystrokes.
        await asyncio.to_thread(ranking_of, build)
        await asyncio.to_thread(steady_ranking, build)
    return Explained(build, findings)


async def examined(answers: Answers, plan: Plan) -> Examined:
    build = (await answers.ask(explained, plan)).build
    return await examine(build, answers.settings, answers.settings.wants)


async def repair_drafts(answers: Answers, plan: Plan) -> list[RepairDraft]:
    build, found = (await answers.ask(explained, plan)).build, await answers.ask(examined, plan)
    if not found.repairable:
        return []
    return await asyncio.to_thread(lambda: [draft_repair(build, e) for e in found.repairable])


async def repaired(answers: Answers, draft: RepairDraft) -> Repaired | str:
    return await vet_repair(draft, answers.settings)


async def request_repairs(answers: Answers, drafts: list[RepairDraft]) -> None:
    await all_of(answers.ask(repaired, each) for each in drafts[:_MOST_COMPILED])


async def action_drafts(answers: Answers, plan: Plan) -> list[ActionDraft]:
    found, settings = await answers.ask(explained, plan), answers.settings
    wanted = [each for each in found.findings if settings.wants(each.code)]
    return await asyncio.to_thread(draft_actions, found.build, wanted, settings) if wanted else []


async def acted(answers: Answers, draft: ActionDraft) -> Acted | str:
    return await vet_action(draft, answers.settings)


async def request_actions(answers: Answers, drafts: list[ActionDraft]) -> None:
    await all_of(answers.ask(acted, each) for each in drafts[:_MOST_COMPILED])


async def shrunk(answers: Answers, plan: Plan) -> Reproducer | None:
    return await shrink(await answers.ask(built, plan), answers.settings.timeout)


async def with_live_registers(answers: Answers, plan: Plan) -> Build:
    build = (await answers.ask(explained, plan)).build
    return await count_live_registers(build, answers.settings.timeout)


async def promised(answers: Answers, plan: Plan) -> list[Fix]:
    build = (await answers.ask(explained, plan)).build
    return await promise_fixes(build, answers.settings) if build.has_code else []
