"""Makes the change that a rule proposes for a compiled kernel, and labels and prices it."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from warplens_grammar.edits import Edit, line_edits
from warplens_grammar.tree import Span

from ..base.findings import Finding, Fix, Severity, Standing
from ..base.settings import Settings
from ..base.tasks import all_of
from ..compiler.build import Build, count_live_registers, disassemble
from ..compiler.plan import kernels_of, may_fuse
from ..compiler.reading import Reading
from ..proof.prover import prove
from ..proof.verdict import Outcome
from ..rewrite.editor import CannotEditError, Editor
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from ..rules.framework.context import BuildContext
from ..rules.framework.registry import all_rules
from .compiled_price import machine_price
from .price import Price
from .rebuilding import chosen_builds, rebuilt, require_editable, reread
from .triton_passes import resumed


@dataclass(frozen=True, eq=False)
class ActionDraft:
    """An action that nobody has asked for yet. It has no edits until it is vetted."""

    build: Build
    code: str
    action: Action
    # This is that of the gravest finding that it answers.
    severity: Severity

    @property
    def spans(self) -> list[Span]:
        reading, action = self.build.plan.reading, self.action
        statements = dict.fromkeys(op.statement for op in (action.op, *action.also))
        own = [reading.unit.to_file(reading.unit.tree.header(e)) for e in statements if e]
        return own or [reading.span_of(action.op)]

    @property
    def title(self) -> str:
        return unvetted_title(self.action.title, self.action.warrant, self.action.caveat)

    def fixes(self, done: Acted | None = None) -> list[Fix]:
        if done is None:
            return [Fix(self.code, self.title, each, (), Standing.UNVETTED) for each in self.spans]
        edits = tuple(map(self.build.plan.reading.unit.to_file, done.edits))
        return [Fix(self.code, done.title, each, edits, done.standing) for each in self.spans]


@dataclass(frozen=True, eq=False)
class Acted:
    title: str
    # Their offsets count from the start of the module.
    edits: tuple[Edit, ...]
    standing: Standing
    price: Price
    after: Build


def unvetted_title(title: str, warrant: Warrant, caveat: str) -> str:
    if warrant is Warrant.PROVED:
        return f"{title} (proved and priced on request)"
    return f"{title} (priced on request; {warrant.label(caveat)})"


def named_standing(price: Price) -> Standing:
    """One that does harm needs --force as well as its rule's name."""
    return Standing.DOUBTFUL if price.harms else Standing.NAMED


def rules_with_actions() -> list[str]:
    return [code for code, rule in all_rules().items() if rule.actions]


def draft_actions(
    build: Build, findings: Iterable[Finding], settings: Settings
) -> list[ActionDraft]:
    """Only the rules that found something are asked, and an action needs a finding on its op."""
    reading, context = build.plan.reading, BuildContext(build, settings)
    if not (build.lowered and reading.unit.policy.is_editable) or reading.translation.steps:
        return []
    severities = {
        (each.code, place.span): each.severity
        for each in sorted(findings, key=lambda each: each.severity.rank, reverse=True)
        for place in each.places
        if not reading.unit.is_silenced(place)
    }
    codes = {code for code, _ in severities}
    return [
        ActionDraft(build, code, action, severity)
        for code, rule in all_rules().items()
        if rule.actions and code in codes
        for action in rule.actions(context)
        if (severity := severities.get((code, reading.span_of(action.op))))
    ]


async def actions_of(build: Build, settings: Settings, codes: Collection[str]) -> list[ActionDraft]:
    """It asks these rules about a build that has been inspected."""

    def ask() -> list[ActionDraft]:
        context = BuildContext(build, settings)
        rules = [rule for code, rule in all_rules().items() if code in codes]
        hooks = [e.limits for e in rules] + [e.findings for e in rules if build.has_code]
        return draft_actions(build, [e for hook in hooks if hook for e in hook(context)], settings)

    if build.resources and build.resources.usage.spill_bytes:
        # A spill's finding and its share rest on the machine code.
        build = await disassemble(build, settings.timeout)
        build = await count_live_registers(build, settings.timeout)
    return await asyncio.to_thread(ask) if build.lowered else []


async def actions_in(
    reading: Reading, settings: Settings, codes: Collection[str]
) -> list[ActionDraft]:
    builds = await chosen_builds(reading, settings)
    found = await all_of(actions_of(each, settings, codes) for each in builds)
    return distinct_actions([each for own in found for each in own])


def distinct_actions(drafts: Sequence[ActionDraft]) -> list[ActionDraft]:
    """Targets mostly ask for the same edit. Those of the gravest findings come first."""
    kept: dict[object, ActionDraft] = {}
    for each in sorted(drafts, key=lambda each: list(Severity).index(each.severity)):
        kept.setdefault((each.code, each.spans[0], each.action.title), each)
    return list(kept.values())


async def vet_action(draft: ActionDraft, settings: Settings) -> Acted | str:
    """It gives the reason where the action fails, in words that fit after "no fix, as"."""
    action, before = draft.action, draft.build.plan.reading
    try:
        edits = await asyncio.to_thread(_edits, before, action)
    except CannotEditError as error:
        return str(error)
    after = await reread(before, edits, settings)
    title = action.title
    if action.resumes and after.module and before.unit.stage == "ttgir":
        if len(kernels_of(before)) > 1:
            return "Triton's passes must run again, and would change the other kernels too"
        text = await resumed(after, draft.build.plan, action.resumes, settings.timeout)
        if text is None:
            return "Triton's passes must run again, and they fail on this TTGIR"
        edits = tuple(line_edits(before.unit.tree.text, text))
        after = await reread(before, edits, settings)
        title += ", and run Triton's later passes again"
    if before.module is None or after.module is None:
        return "Triton doesn't accept the edit"
    labels = [action.warrant.label(action.caveat)]
    if action.warrant is Warrant.PROVED:
        fusion = may_fuse(before, settings)
        verdict = await asyncio.to_thread(prove, before.module, after.module, fusion=fusion)
        if verdict.outcome is Outcome.NOT_PROVED:
            return f"it isn't proved: {verdict.reason}"
        labels.insert(0, str(verdict.outcome))
    made = await rebuilt(draft.build, after, settings)
    if made is None:
        return "the kernel doesn't compile with the edit"
    old, new = await all_of(disassemble(each, settings.timeout) for each in (draft.build, made))
    if why := await asyncio.to_thread(action.idle, old, new):
        return why
    price = await asyncio.to_thread(machine_price, old, new)
    remarks = price.remarks
    if before.unit.stage == "ttir":
        remarks[0] += f" on {old.target}"
    title = f"{title} ({'; '.join(filter(None, [*remarks, *labels]))})"
    return Acted(title, edits, named_standing(price), price, new)


def _edits(reading: Reading, action: Action) -> tuple[Edit, ...]:
    require_editable(reading)
    editor = Editor(reading)
    action.change(editor)
    return editor.edits()
