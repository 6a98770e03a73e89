"""One text of one file under one set of settings, and all that can be asked about it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from warplens_grammar.tree import Span

from ..base.findings import Severity
from ..base.settings import Settings
from ..base.target import Target
from ..base.tasks import all_of
from ..compiler.build import Build
from ..compiler.plan import Plan, other_targets
from ..compiler.reading import Reading
from ..compiler.shrinking import Reproducer
from ..fixes.applying import FixOutcome, Selection, fix_all
from ..fixes.reconfiguring import tunable_rules
from ..fixes.trying import ConfigMaker
from ..inputs.source import Source
from ..ir.model import Op
from ..proof.verdict import Verdict
from . import ports, queries, trials
from .answers import Answers
from .carrying import carry_over
from .equality import prove_edits
from .reference import Reference
from .results import Earlier, Results, gather_results
from .tracing import Trace, trace

# Any further op is sampled when it is hovered over. Most samples are equal, and compile once.
_MOST_SAMPLES = 48


@dataclass(frozen=True, eq=False)
class Held:
    """A reference, with the snapshot that answers for its text."""

    reference: Reference
    snapshot: Snapshot


async def _figures_of(answers: Answers, held: Held) -> Earlier:
    figures = (await held.snapshot.compile()).figures()
    return Earlier({each.key: each for each in figures}, name=held.reference.name)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Its inputs never change, so a question may be asked again, or by two callers at once."""

    source: Source
    earlier: Earlier
    _answers: Answers
    # It is called when there is news worth showing.
    _announce: Callable[[], None] = lambda: None
    # With this, `compile_reference` gives the earlier figures.
    held: Held | None = None
    _gathered: dict[int, Results] = field(default_factory=dict, init=False)

    @property
    def settings(self) -> Settings:
        return self._answers.settings

    @property
    def results(self) -> Results:
        """What has been answered so far."""
        revision = self._answers.revision
        if revision not in self._gathered:
            self._gathered.clear()
            known = self._answers.given(_figures_of)
            earlier = known.get((self.held,), self.earlier) if self.held else self.earlier
            self._gathered[revision] = gather_results(self.source, earlier, self._answers)
        return self._gathered[revision]

    def is_current(self, settings: Settings) -> bool:
        """Whether a new snapshot of the same text, with these settings, would say the same."""
        repeatable = self._answers.would_repeat and not self.results.unavailable
        return settings == self.settings and repeatable and self.source.file.is_current()

    def inherit(self, earlier: Snapshot) -> None:
        """It takes over the answers about an earlier text that still hold for this one."""
        carry_over(earlier._answers, self._answers, self.source)

    async def verify(self) -> Results:
        """It has Triton's parser and verifier read each module."""
        units = (unit for unit in self.source.units if not unit.is_past_limit)
        await all_of(self._answers.ask(queries.first_reading, unit) for unit in units)
        return self._news()

    async def check(self) -> Results:
        """It verifies, and then runs the rules that need no compile."""
        readings = (await self.verify()).readings.values()
        await all_of(self._answers.ask(queries.checked, each) for each in readings)
        return self._news()

    async def compile(self) -> Results:
        """It compiles each kernel for its targets. Of a pass log, that is only the last kernel."""
        kernels = (await self._settled()).kernels()
        chosen = kernels[-1:] if self.source.policy.is_history else kernels
        await all_of(self.compile_kernel(*each) for each in chosen)
        return self.results

    async def examine(self) -> Results:
        """It runs the checks of safety, once every target's resources are out."""
        if self.source.policy.compiles_unasked:
            await self.compile()
        builds = self.results.finished_builds()
        await all_of(self._answers.ask(queries.examined, build.plan) for build in builds)
        return self._news()

    async def complete(self) -> Results:
        """It checks, compiles and prices. Tests and logs are compiled only when that is asked."""
        await self._settled()
        await all_of([self.examine(), self._price()])
        builds = self.results.finished_builds()
        await all_of(self._answers.ask(queries.repair_drafts, build.plan) for build in builds)
        await all_of(self._answers.ask(queries.promised, build.plan) for build in builds)
        await all_of(self._answers.ask(queries.action_drafts, build.plan) for build in builds)
        named = [each for each in self.results.actions if each.code in self.settings.select]
        await queries.request_actions(self._answers, named)
        return self.results

    async def explore(self) -> Results:
        """It tries repairs, Triton's own passes and the other vendor, for actions and hovers."""
        await self.try_configs()
        await self.request_repairs()
        await self.request_actions()
        readings = self.results.readings.values() if self.source.policy.compiles_unasked else ()
        passes = all_of(self._answers.ask(queries.pass_actions, each) for each in readings)
        await all_of([passes, self._port_and_sample(), self.check_other_targets()])
        return self._news()

    async def try_configs(
        self, listed: ConfigMaker | None = None, codes: Collection[str] = ()
    ) -> Results:
        """It compiles the neighbouring configs of each build so far whose findings need that."""
        wanted = [e for e in tunable_rules() if (e in codes if codes else self.settings.wants(e))]
        builds = self.results.finished_builds() if self.source.policy.compiles_unasked else []

        async def try_one(plan: Plan, code: str) -> None:
            if await self._answers.ask(trials.remedy, plan, code, listed):
                self._announce()

        await all_of(try_one(each.plan, code) for each in builds for code in wanted)
        return self.results

    async def check_other_targets(self) -> None:
        """It finds out if compiled TTGIR could launch on the other targets that were named."""
        results, ask = self.results, self._answers.ask
        for reading, kernel in results.kernels() if self.source.policy.compiles_unasked else ():
            if kernel in results.builds:
                targets = other_targets(reading, kernel, self.settings, unasked=False)
                await all_of(ask(ports.refusal, reading, kernel, each) for each in targets)

    async def shrink_crashes(self) -> Results:
        """It looks for the ops behind each crash so far, which can take many compiles."""
        is_shown = self.source.policy.compiles_unasked and self.settings.wants("compiler-crash")
        builds = self.results.finished_builds() if is_shown else []
        await all_of(self.shrink(each) for each in builds if each.failure and each.failure.died)
        return self.results

    async def shrink(self, build: Build) -> Reproducer | None:
        found = await self._answers.ask(queries.shrunk, build.plan)
        self._announce()
        return found

    async def compile_kernel(self, reading: Reading, kernel: Op) -> None:
        plans = await self._answers.ask(queries.plans, reading, kernel)
        self._announce()
        await all_of(map(self._build, plans))

    async def port(self, reading: Reading, kernel: Op, unasked: bool) -> None:
        """It compiles TTGIR for the other targets. With `unasked`, the other vendor is one."""

        async def port_to(target: Target) -> None:
            await self._answers.ask(ports.ported, reading, kernel, target)
            self._announce()

        targets = await self._answers.ask(ports.port_targets, reading, kernel, unasked)
        await all_of(map(port_to, targets))

    async def sample(self, port: ports.Port, op: Op) -> None:
        await self._answers.ask(ports.sampled, port.reading, port.kernel, port.target, op)

    async def request_fixes(self, span: Span | None = None, compiles: bool = True) -> Results:
        """It proves the fixes that touch the span, or all, and with `compiles` prices them."""
        readings = (await self.check()).readings.values()
        await all_of(queries.request(self._answers, each, span, compiles) for each in readings)
        return self._news()

    async def request_repairs(self, span: Span | None = None) -> Results:
        """It compiles a few repairs that touch the span or, without one, that aren't of hints."""
        drafts = [
            each
            for each in self.results.repairs
            if (each.fix().span.touches(span) if span else each.finding.severity != Severity.HINT)
        ]
        await queries.request_repairs(self._answers, drafts)
        return self._news() if drafts else self.results

    async def request_actions(self, span: Span | None = None) -> Results:
        """It compiles a few actions that touch the span or, without one, that aren't of hints."""
        drafts = [
            each
            for each in self.results.actions
            if (any(map(span.touches, each.spans)) if span else each.severity != Severity.HINT)
        ]
        await queries.request_actions(self._answers, drafts)
        return self._news() if drafts else self.results

    async def fix_all(self, selection: Selection) -> FixOutcome:
        """It raises UnavailableError when there is no Triton: no fix is applied unchecked."""
        first, source = await self._reconfigured(selection), self.source
        if first.applied and (first.beside or selection.line is not None):
            return first
        source = Source.of(first.text, source.path) if first.applied else source
        compilers = self._answers.compilers
        rest = await fix_all(source.file, source.units, self.settings, compilers, selection)
        withheld = rest.withheld + ([] if rest.applied else first.withheld)
        return replace(rest, applied=first.applied + rest.applied, withheld=withheld)

    async def _reconfigured(self, selection: Selection) -> FixOutcome:
        """Other options go first, as TTGIR can't be made with them once it has been edited."""
        is_asked = any(each in selection.rules for each in tunable_rules())
        is_listing = selection.lists_all and not selection.rules
        can_compile = self.settings.compile and self.source.policy.compiles_unasked
        if not (can_compile and (is_asked or is_listing)) or (await self.verify()).unavailable:
            return FixOutcome(self.source.text)
        await self.compile()
        remedies = (await self.try_configs(codes=selection.rules)).remedies.values()
        fixes = (fix for each in remedies for fix in each.fixes)
        return trials.reconfigured(self.source, fixes, selection)

    async def trace(self, target: Target | None = None) -> Trace:
        """It runs the passes one by one, or reads a log's. InputError says why it can't."""
        return await trace(self.source, self.settings, self._answers.compilers, target)

    async def prove_edits(self) -> Verdict | None:
        """It gives None without a reference, for an equal text, and if Triton refuses either."""
        results = await self.verify()
        if self.held is None or not results.checked_with:
            return None
        other = self.held.snapshot
        if self.source.text.splitlines() == other.source.text.splitlines():
            return None
        earlier = await other.verify()
        if not earlier.checked_with:
            return None
        readings = (list(each.readings.values()) for each in (earlier, results))
        return await prove_edits(next(readings), next(readings), self.settings)

    async def compile_reference(self) -> None:
        """Once the reference has figures, this text's are held against them."""
        if self.held and self.source.policy.compiles_unasked and (await self.verify()).kernels():
            await self._answers.ask(_figures_of, self.held)
            self._announce()

    def _news(self) -> Results:
        self._announce()
        return self.results

    async def _settled(self) -> Results:
        await self.verify()
        if self.source.policy.compiles_unasked:
            first = self._answers.given(queries.first_reading).values()
            readings = (each for each in first if isinstance(each, Reading))
            await all_of(self._answers.ask(queries.compiling_reading, each) for each in readings)
        return self.results

    async def _price(self) -> Results:
        async def price(reading: Reading) -> None:
            await self._answers.ask(queries.priced, reading)
            self._announce()

        await all_of(map(price, (await self.check()).readings.values()))
        return self.results

    async def _build(self, plan: Plan) -> None:
        await self._answers.ask(queries.built, plan)
        self._announce()
        await self._answers.ask(queries.explained, plan)
        self._announce()
        if self._answers.listings:
            await self._answers.ask(queries.with_live_registers, plan)

    async def _port_and_sample(self) -> None:
        compiled = (each for each in self.results.kernels() if each[1] in self.results.builds)
        await all_of(self.port(*each, unasked=True) for each in compiled)
        every = (port for own in self.results.ports.values() for port in own)
        wanted = [(port, op) for port in every for op in port.worth_sampling()]
        await all_of(self.sample(*each) for each in wanted[:_MOST_SAMPLES])
