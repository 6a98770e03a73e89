"""Takes what the rules propose through Triton's verifier, the proof and the price."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from warplens_grammar.edits import Edit, apply_edits

from ..base.findings import Finding, Fix, Grading, Related, Severity, Share, Standing
from ..base.settings import Settings
from ..compiler.build import Build, compile_plan, disassemble
from ..compiler.plan import kernels_of, kernels_running, may_fuse, own_target, plans_for
from ..compiler.reading import Reading, verify
from ..ir.model import Op
from ..proof.prover import prove
from ..proof.verdict import Outcome
from ..rewrite.rewrite import Advice, Rewrite
from ..rules.framework.context import BuildContext, ModuleContext
from ..rules.framework.registry import ask_rules
from .compiled_price import compiled_price
from .estimated_price import estimated_price
from .price import Price


@dataclass(frozen=True, eq=False)
class Variant:
    """A rewrite whose result Triton accepts, and that is proved."""

    rewrite: Rewrite
    after: Reading
    exact: bool
    price: Price


@dataclass(frozen=True, eq=False)
class Suggestion:
    """The variants of a fix that nobody has asked for yet. It has no edits until it is vetted."""

    before: Reading
    group: tuple[Rewrite, ...]

    @property
    def rewrite(self) -> Rewrite:
        return self.group[0]

    @property
    def title(self) -> str:
        return f"{self.rewrite.title} (proved and priced on request)"

    def fixes(self) -> list[Fix]:
        return _fixes(self.before, self.rewrite, self.title, (), Standing.UNVETTED)

    @property
    def is_harmful(self) -> bool:
        """A refactoring usually loses, and is taken to until it has a price."""
        return self.rewrite.advice is Advice.REFACTORING

    def finding(self, compiled: BuildContext | None = None) -> Finding:
        rewrite = self.rewrite
        share = compiled.share(rewrite.op, _spared(rewrite, compiled)) if compiled else None
        return _finding(
            self.before, rewrite, rewrite.message, share, Grading(ceiling=Severity.HINT)
        )


@dataclass(frozen=True, eq=False)
class Offer:
    before: Reading
    variants: tuple[Variant, ...]
    # Whether a compile would replace the estimated price.
    provisional: bool

    @property
    def rewrite(self) -> Rewrite:
        return self.best.rewrite

    @property
    def best(self) -> Variant:
        return min(self.variants, key=lambda v: (len(v.price.harms), not v.exact, v.price.rank))

    @property
    def standing(self) -> Standing:
        best = self.best
        return standing_of(best.rewrite.advice, best.price, best.exact, self.provisional)

    @property
    def title(self) -> str:
        best = self.best
        remarks = best.price.remarks
        if not best.exact:
            remarks.append(f"{Outcome.ROUNDING} only")
        return f"{best.rewrite.title} ({'; '.join(remarks)})"

    def fixes(self) -> list[Fix]:
        edits = tuple(map(self.before.unit.to_file, self.rewrite.edits))
        return _fixes(self.before, self.rewrite, self.title, edits, self.standing)

    @property
    def is_harmful(self) -> bool:
        return bool(self.best.price.harms)

    def finding(self, compiled: BuildContext | None = None) -> Finding:
        """`compiled` is of the kernel that runs the op, once there is a build."""
        rewrite, price = self.rewrite, self.best.price
        sentences = [rewrite.message, "" if price.estimated else rewrite.caveat]
        ceiling = self._ceiling()
        if compiled:
            ceiling = ceiling.at_most(compiled.ceiling)
        if price.is_hidden and not (compiled and compiled.ranking.profile):
            ceiling = Severity.HINT
        grading = Grading(ceiling=ceiling, is_ready=self.standing is Standing.RECOMMENDED)
        message = ". ".join(filter(None, sentences))
        return _finding(self.before, rewrite, message, self._share(compiled), grading)

    def _share(self, compiled: BuildContext | None) -> Share | None:
        """The price knows what the fix adds elsewhere, so an estimate is held to its gain."""
        rewrite, gain = self.rewrite, max(self.best.price.gain, 0.0)
        if compiled is None:
            return None if rewrite.skips_work else Share(gain)
        saved = _spared(rewrite, compiled)
        is_held = not (rewrite.skips_work or (compiled.ranking.profile and gain))
        return compiled.share(rewrite.op, min(saved, gain) if is_held else saved)

    def _ceiling(self) -> Severity:
        best = self.best
        if self.standing is Standing.RECOMMENDED:
            return Severity.INFO if self.before.unit.policy.is_contrived else Severity.WARNING
        is_sound = best.rewrite.is_urged and best.price.cheaper and not best.price.harms
        return Severity.INFO if is_sound else Severity.HINT


def _spared(rewrite: Rewrite, compiled: BuildContext) -> float:
    return compiled.ranking.share(*rewrite.spared or (rewrite.op,)) * rewrite.part_spared


def standing_of(advice: Advice, price: Price, exact: bool, provisional: bool = False) -> Standing:
    if price.harms or not exact:
        return Standing.DOUBTFUL
    pays = price.cheaper and not provisional
    if advice is Advice.ALWAYS or (advice is Advice.IF_CHEAPER and pays):
        return Standing.RECOMMENDED
    return Standing.OPTIONAL


def _fixes(
    before: Reading, rewrite: Rewrite, title: str, edits: tuple[Edit, ...], standing: Standing
) -> list[Fix]:
    spans = [op.statement.span for op in (rewrite.op, *rewrite.also) if op.statement]
    refactoring = rewrite.advice is Advice.REFACTORING
    return [
        Fix(rewrite.code, title, before.unit.to_file(span), edits, standing, refactoring)
        for span in spans
    ]


def _finding(
    before: Reading, rewrite: Rewrite, message: str, share: Share | None, grading: Grading
) -> Finding:
    related = tuple(Related(before.span_of(op), "the fix changes this too") for op in rewrite.also)
    return Finding(
        rewrite.code,
        grading.severity(share) if share else Severity.HINT,
        before.span_of(rewrite.op),
        message,
        related,
        share=share,
        grading=grading,
        cause=rewrite.cause,
    )


def rule_context(reading: Reading, settings: Settings) -> ModuleContext | None:
    """There is one only for TTGIR that Triton read as it stands, and that may be edited."""
    unit = reading.unit
    fit = unit.stage == "ttgir" and unit.policy.is_editable and not reading.translation.steps
    return ModuleContext(reading, reading.module, settings) if fit and reading.module else None


def proposals(reading: Reading, settings: Settings) -> list[list[Rewrite]]:
    """Each list holds the variants of one fix."""
    context = rule_context(reading, settings)
    if context is None:
        return []
    groups: dict[tuple[str, Op], list[Rewrite]] = {}
    for rewrite in ask_rules(lambda rule: rule.rewrites, context):
        groups.setdefault((rewrite.code, rewrite.op), []).append(rewrite)
    return sorted(groups.values(), key=lambda group: group[0].op.order)


async def vet(before: Reading, group: Sequence[Rewrite], settings: Settings) -> Offer | None:
    """Verifies and proves each variant, with no compile. It gives None if none passes both."""
    fusion = may_fuse(before, settings)

    async def vet_one(rewrite: Rewrite) -> Variant | None:
        unit = before.unit.with_text(apply_edits(before.unit.tree.text, rewrite.edits))
        after = await verify(unit, before.toolchain, settings.timeout)
        if before.module is None or after.module is None:
            return None
        verdict = await asyncio.to_thread(prove, before.module, after.module, fusion=fusion)
        if verdict.outcome is Outcome.NOT_PROVED:
            return None
        target = own_target(before, rewrite.op.function or rewrite.op, settings)
        price = await asyncio.to_thread(
            estimated_price, before.module, after.module, rewrite.op, target, rewrite.skips_work
        )
        return Variant(rewrite, after, verdict.outcome is Outcome.PROVED, price)

    variants = tuple(filter(None, await asyncio.gather(*map(vet_one, group))))
    return Offer(before, variants, bool(kernels_running(before, group[0].op))) if variants else None


async def price(offer: Offer, settings: Settings) -> Offer | None:
    """Compiles each variant. It gives None if none compiles, though the kernel did before."""
    if not offer.provisional or not settings.compile:
        return offer
    kernel = kernels_running(offer.before, offer.best.rewrite.op)[0]
    before = await own_build(offer.before, kernel.symbol, settings)
    if before is None:
        return replace(offer, provisional=False)

    async def price_one(variant: Variant) -> Variant | None:
        after = await own_build(variant.after, kernel.symbol, settings)
        if after is not None and (survives := variant.rewrite.survives):
            after = await disassemble(after, settings.timeout)
            after = after if after.machine and survives(after) else None
        if after is None:
            return None
        return replace(variant, price=compiled_price(before, after, variant.rewrite.skips_work))

    variants = tuple(filter(None, await asyncio.gather(*map(price_one, offer.variants))))
    return Offer(offer.before, variants, False) if variants else None


async def own_build(reading: Reading, symbol: str, settings: Settings) -> Build | None:
    """Compiles a TTGIR kernel for its own target. It gives None if that fails."""
    kernel = next((each for each in kernels_of(reading) if each.symbol == symbol), None)
    if kernel is None:
        return None
    build = await compile_plan(plans_for(reading, kernel, settings)[0], settings.timeout)
    return build if build.resources else None
