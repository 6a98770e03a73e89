"""The single changes that tuning can make to a kernel, each checked and priced."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from warplens_grammar.edits import Edit, apply_edits
from warplens_grammar.spans import terms_at
from warplens_grammar.tree import Span

from ..base.findings import Standing
from ..base.settings import Settings
from ..compiler.build import Build, inspect
from ..compiler.reading import Reading
from ..fixes import offers
from ..fixes.actions import ActionDraft, actions_of, rules_with_actions, vet_action
from ..fixes.compiled_price import compiled_price
from ..fixes.price import HarmKind, Price
from ..ir import ops
from ..rewrite.rewrite import Advice, Rewrite
from ..rewrite.warrant import Warrant
from ..rules.framework.registry import ask_rules
from ..targets.limits import limits_for

CAP = "register-cap"


@dataclass(frozen=True, eq=False)
class Move:
    code: str
    title: str
    after: Reading
    build: Build
    price: Price
    exact: bool
    # Whether `warplens fix` would apply it unasked.
    recommended: bool

    @property
    def is_hopeless(self) -> bool:
        """Lower occupancy alone is worth a run; it often doesn't matter."""
        return any(harm.kind is not HarmKind.OCCUPANCY for harm in self.price.harms)


async def moves(
    reading: Reading, build: Build, settings: Settings, rounds: bool = False
) -> list[Move]:
    """With `rounds`, it adds the actions that change rounding. A promise is never tried."""
    context = offers.rule_context(reading, settings)
    if context is None:
        return []

    def proposed() -> list[Rewrite]:
        found = ask_rules(lambda rule: rule.rewrites, context)
        found += ask_rules(lambda rule: rule.variants, context)
        unique = {rewrite.edits: rewrite for rewrite in reversed([*found, *_caps(reading, build)])}
        return [
            each
            for each in reversed(unique.values())
            if settings.wants(each.code) or each.code == CAP
        ]

    async def priced(rewrite: Rewrite) -> Move | None:
        offer = await offers.vet(reading, [rewrite], settings)
        offer = offer and await offers.price(offer, settings)
        after = offer and await offers.own_build(
            offer.best.after, build.plan.kernel.symbol, settings
        )
        if not offer or not after:
            return None
        place = "" if rewrite.code == CAP else f", line {reading.line_of(rewrite.op)}"
        recommended = offer.standing is Standing.RECOMMENDED
        price = compiled_price(build, after, rewrite.skips_work)
        return Move(
            rewrite.code,
            rewrite.title + place,
            offer.best.after,
            after,
            price,
            offer.best.exact,
            recommended,
        )

    proved = await asyncio.gather(*map(priced, await asyncio.to_thread(proposed)))
    return [*filter(None, proved), *(await _rounding(build, settings) if rounds else ())]


async def _rounding(build: Build, settings: Settings) -> list[Move]:
    async def priced(draft: ActionDraft) -> Move | None:
        made = await vet_action(draft, settings)
        if isinstance(made, str):
            return None
        action, after = draft.action, made.after
        label = action.warrant.label(action.caveat)
        title = f"{action.title}, line {build.line_of(action.op)} ({label})"
        return Move(draft.code, title, after.plan.reading, after, made.price, False, False)

    codes = list(filter(settings.wants, rules_with_actions()))
    drafts = await actions_of(await inspect(build, settings.timeout), settings, codes)
    wanted = (each for each in drafts if each.action.warrant is Warrant.IDENTITY)
    return list(filter(None, await asyncio.gather(*map(priced, wanted))))


def _caps(reading: Reading, build: Build) -> Iterator[Rewrite]:
    """Each cap is the most registers that let as many blocks fit an SM, or one or two more."""
    limits, resources, tree = limits_for(build.target), build.resources, reading.unit.tree
    module = next((op for op in tree.ops if ops.kind_of(op.name) is ops.MODULE), None)
    header = terms_at(tree.text, tree.header(module)) if module else None
    attributes = (
        next((each for each in header.walk() if each.kind == "brace"), None) if header else None
    )
    if not (limits and resources and resources.occupancy) or build.target.backend != "cuda":
        return
    if attributes is None or any(ops.kind_of(op.name) is ops.WARP_SPECIALIZE for op in tree.ops):
        return
    present, inside = attributes.literal("ttg.maxnreg"), attributes.span.start + 1
    fitting = limits.shared_per_unit // max(resources.shared_bytes + limits.shared_reserved, 1)
    blocks = resources.occupancy.blocks
    for wanted in range(
        max(blocks, 1), min(blocks + 2, fitting, limits.max_warps // resources.num_warps) + 1
    ):
        share = limits.register_file // -(-wanted * resources.num_warps // 4)
        cap = min(share - share % limits.register_granule, limits.max_registers)
        edit = Edit(Span(inside, inside), f"ttg.maxnreg = {cap} : i32, ")
        edit = Edit(present.span, str(cap)) if present else edit
        if apply_edits(tree.text, [edit]) != tree.text:
            title = f"Cap registers at {cap}"
            yield Rewrite(CAP, build.plan.kernel, title, "", (edit,), advice=Advice.USERS_CALL)
