"""The changes that the rules propose: rewrites, their variants, and labelled actions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from warplens_grammar.edits import Edit

from ...base.settings import Settings
from ...base.tasks import all_of
from ...base.tuned import TuningStep
from ...compiler.build import Build, inspect
from ...compiler.reading import Reading
from ...fixes.actions import ActionDraft, actions_of, rules_with_actions, vet_action
from ...fixes.offers import rule_context
from ...fixes.python.framework import python_fixes_by_code
from ...ir.model import Op
from ...rewrite.warrant import Warrant
from ...rules.framework.authorship import has_own_layouts
from ...rules.framework.registry import ask_rules
from .heat import place_of, where
from .trials import Change

# A rule has seen a cause here, so even on a cold op its change is worth an early trial.
_BASE_WEIGHT = 0.2
_NAME = r"[%#][\w$.-]+"


def _has_python_fix(reading: Reading, code: str, warrant: Warrant) -> bool:
    """A rule's fix in Python may rest on more than its change of IR does, or be for Gluon only."""
    fixes = (each for each in python_fixes_by_code().get(code, ()) if each.needs_no_promise)
    usable = (each for each in fixes if has_own_layouts(reading) or not each.needs_gluon)
    return any(each.warrant is warrant for each in usable)


def _with_own_names(edits: tuple[Edit, ...], taken: set[str], suffix: str) -> tuple[Edit, ...]:
    """Two rewrites may choose the same new name, and a trial may have both."""
    defined = re.findall(rf"(?m)^\s*({_NAME})(?::\d+)? = ", "\n".join(e.text for e in edits))
    new = {each: each + suffix for each in defined if each not in taken}
    return tuple(
        replace(each, text=re.sub(_NAME, lambda name: new.get(name[0], name[0]), each.text))
        for each in edits
    )


def rewrites(reading: Reading, heat: Mapping[Op, float], settings: Settings) -> Iterator[Change]:
    if (context := rule_context(reading, settings)) is None:
        return
    found = ask_rules(lambda rule: rule.rewrites, context)
    found += ask_rules(lambda rule: rule.variants, context)
    distinct = {each.edits: each for each in reversed(found) if settings.wants(each.code)}
    taken = {each.name.text for each in reading.unit.tree.definitions}
    for number, each in enumerate(distinct.values()):
        title = f"{each.title}, {where(reading, each.op)}"
        yield Change(
            TuningStep(each.code, title, place=place_of(reading, each.op)),
            frozenset([each.op]),
            _BASE_WEIGHT + sum(heat.get(op, 0) for op in (each.op, *each.also)),
            _with_own_names(each.edits, taken, f"_t{number}"),
            is_in_python=_has_python_fix(reading, each.code, Warrant.PROVED),
            is_urged=each.is_urged,
        )


async def actions(build: Build, settings: Settings, may_round: bool) -> list[Change]:
    """An action that rests on a promise is never tried, since only the user can vouch for it."""
    reading = build.plan.reading

    async def vetted(draft: ActionDraft) -> Change | None:
        made, action = await vet_action(draft, settings), draft.action
        if isinstance(made, str):
            return None
        label = action.warrant.label(action.caveat) or action.warrant.name.lower()
        title = f"{action.title}, {where(reading, action.op)} ({label})"
        return Change(
            TuningStep(draft.code, title, place=place_of(reading, action.op)),
            frozenset([action.op]),
            1 + made.price.gain,
            made.edits,
            needs_proof=action.warrant is Warrant.PROVED,
            is_in_python=_has_python_fix(reading, draft.code, action.warrant),
            stands_alone=True,
        )

    allowed = {Warrant.PROVED, Warrant.IDENTITY} if may_round else {Warrant.PROVED}
    codes = list(filter(settings.wants, rules_with_actions()))
    drafts = await actions_of(await inspect(build, settings.timeout), settings, codes)
    made = await all_of(vetted(each) for each in drafts if each.action.warrant in allowed)
    return list(filter(None, made))
