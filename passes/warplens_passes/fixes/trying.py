"""Walks from a kernel's config to its neighbours, in search of one without a finding's fault."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from warplens_grammar.edits import apply_edits

from ..base.findings import Severity, Tried
from ..base.options import OPTION_NAMES, Options
from ..base.settings import Settings
from ..base.tasks import all_of
from ..compiler.build import Build, disassemble
from ..compiler.neighbours import built_like, plan_like
from ..compiler.reading import verify
from ..cost.configs import Speedup, block_times, speedup
from ..rewrite.editor import CannotEditError
from ..rewrite.warps import with_fewer_warps
from ..rules.framework.context import BuildContext
from ..rules.framework.registry import ask_rules
from ..rules.framework.tunable import Tunable, Way

# A config is recommended only if it is this much faster under the least favourable guess.
SURE_SPEEDUP = 1.5
# The estimate can't tell configs apart that are within this factor.
NOTABLE_SPEEDUP = 1.1
_MOST_COMPILED, _MOST_LISTED = 6, 3

Maker = Callable[[Options], Awaitable[Build | None]]
# This takes the place of a config in the autotuner's list.
ConfigMaker = Callable[[int], Awaitable[Build | None]]


@dataclass(frozen=True, eq=False)
class ConfigTrial:
    """One neighbour that was compiled."""

    changes: Options
    # It is None if the neighbour doesn't compile, or can't launch.
    build: Build | None
    amount: float
    outcome: str
    # It is None where either config can't launch, and for a neighbour that doesn't help.
    speedup: Speedup | None = None
    helps: bool = False
    is_in_autotuner: bool = False

    @property
    def cures(self) -> bool:
        return self.build is not None and not self.amount

    @property
    def is_sure(self) -> bool:
        return self.speedup is not None and self.speedup.least >= SURE_SPEEDUP

    @property
    def is_faster(self) -> bool:
        return self.speedup is not None and self.speedup.likely >= NOTABLE_SPEEDUP

    @property
    def is_slower(self) -> bool:
        return self.speedup is not None and self.speedup.likely * NOTABLE_SPEEDUP <= 1

    @property
    def rank(self) -> tuple[bool, bool, bool, float]:
        """The best has the greatest."""
        times = block_times(self.build) if self.build and not self.speedup else []
        speed = self.speedup.likely if self.speedup else -times[1] if times else 0.0
        return self.is_sure, self.is_faster, self.cures, speed

    def as_tried(self, is_recommended: bool = False) -> Tried:
        return Tried(
            tuple(self.changes.items()),
            self.outcome,
            self.cures,
            round(self.speedup.likely, 2) if self.speedup else None,
            is_recommended,
            self.is_in_autotuner,
        )


@dataclass(frozen=True, eq=False)
class Search:
    """What the neighbours of one build showed about the findings of one rule."""

    trials: list[ConfigTrial]
    # An autotuner has timed these neighbours and found them slower, so they weren't compiled.
    timed: list[Options]

    @property
    def best(self) -> ConfigTrial | None:
        return max((each for each in self.trials if each.helps), key=lambda e: e.rank, default=None)


def can_launch(build: Build, settings: Settings) -> bool:
    context = BuildContext(build, settings)
    limits = ask_rules(lambda rule: rule.limits, context) if build.has_code else None
    return (
        limits is not None
        and all(each.severity is not Severity.ERROR for each in limits)
        and (build.occupancy is None or build.occupancy.blocks > 0)
    )


async def trial_of(
    tunable: Tunable, before: Build, after: Build | None, changes: Options, settings: Settings
) -> ConfigTrial:
    """It holds another build of the same kernel against the one that has the finding."""
    tuning = before.plan.reading.unit.file.autotuning
    is_listed = tuning is not None and tuning.lists(changes)
    if after is None or not after.has_compiled:
        return ConfigTrial(
            changes, None, float("inf"), "it doesn't compile", is_in_autotuner=is_listed
        )
    context = BuildContext(after, settings)
    if not await asyncio.to_thread(can_launch, after, settings):
        return ConfigTrial(
            changes, None, float("inf"), "it can't launch", is_in_autotuner=is_listed
        )
    amount, outcome = await asyncio.to_thread(
        lambda: (tunable.amount(context), tunable.outcome(context))
    )
    if amount >= await asyncio.to_thread(tunable.amount, BuildContext(before, settings)):
        return ConfigTrial(changes, after, amount, outcome, is_in_autotuner=is_listed)
    if not set(changes) <= set(OPTION_NAMES):
        # A block of another size does other work, so the two can't be compared.
        return ConfigTrial(changes, after, amount, outcome, None, True, is_listed)
    after = await disassemble(after, settings.timeout)
    gain = await compared(before, after, changes, settings)
    return ConfigTrial(changes, after, amount, outcome, gain, True, is_listed)


async def compared(
    before: Build, after: Build, changes: Options, settings: Settings
) -> Speedup | None:
    old, new = await all_of(disassemble(each, settings.timeout) for each in (before, after))
    return await asyncio.to_thread(speedup, old, new, "num_stages" in changes)


async def search(
    tunable: Tunable, build: Build, settings: Settings, make: Maker, options: Options
) -> Search:
    """It tries each way by itself, and then the others from the best config so far."""
    walker = _Walker(tunable, build, settings, make, Search([], []))
    for way in tunable.ways(BuildContext(build, settings), options):
        await walker.walk(way, {})
    best = walker.found.best
    if best and best.build and not best.cures:
        for way in tunable.ways(BuildContext(best.build, settings), {**options, **best.changes}):
            await walker.walk([e for e in way if e.keys().isdisjoint(best.changes)], best.changes)
    return walker.found


async def search_autotuner(
    tunable: Tunable, build: Build, settings: Settings, make: ConfigMaker, found: Search
) -> Search:
    """It goes on to the nearest configs of an autotuner's own list, which may have other blocks."""
    tuning, trials = build.plan.reading.unit.file.autotuning, list(found.trials)
    if tuning is None or tuning.is_measured:
        return found
    done = [each.changes for each in trials]
    others = [(n, changes) for n, changes in tuning.others() if changes not in done]
    for number, changes in others[:_MOST_LISTED]:
        if any(each.is_in_autotuner and (each.cures or each.is_sure) for each in trials):
            break
        trials.append(await trial_of(tunable, build, await make(number), changes, settings))
    return Search(trials, found.timed)


@dataclass
class _Walker:
    tunable: Tunable
    build: Build
    settings: Settings
    make: Maker
    found: Search
    # These steps gave the same TTGIR, so they aren't taken again from another config.
    idle: list[Options] = field(default_factory=list)

    async def walk(self, way: Way, start: Options) -> None:
        best, last = self.found.best, None
        if best and best.cures and best.is_sure:
            return
        tuning = self.build.plan.reading.unit.file.autotuning
        for step in [each for each in way if each not in self.idle]:
            changes = {**start, **step}
            if tuning and tuning.is_measured and tuning.lists(changes):
                self.found.timed.append(changes)
                return
            if len(self.found.trials) >= _MOST_COMPILED:
                return
            made = await self.make(changes)
            if made and made.plan is self.build.plan:
                self.idle.append(step)
                continue
            trial = await trial_of(self.tunable, self.build, made, changes, self.settings)
            self.found.trials.append(trial)
            if not _leads_on(trial, last, self.build):
                return
            last = trial


def _leads_on(trial: ConfigTrial, last: ConfigTrial | None, build: Build) -> bool:
    """A kernel that can't launch goes on until it can. Any other goes on while each step helps."""
    if build.occupancy is None or not build.occupancy.blocks or build.is_trap:
        return not trial.cures
    if trial.build is None or trial.speedup is None:
        return trial.build is not None and last is None and "num_warps" in trial.changes
    if last is None or last.speedup is None:
        return not trial.cures or trial.is_sure
    return (
        trial.speedup.likely > last.speedup.likely * NOTABLE_SPEEDUP
        or 0 < trial.amount < last.amount
    )


def layout_maker(build: Build, settings: Settings) -> Maker:
    """It takes warps out of the layouts of TTGIR that has no TTIR to be made from."""

    async def make(changes: Options) -> Build | None:
        reading = build.plan.reading
        try:
            edits = with_fewer_warps(reading.unit, changes["num_warps"])
        except CannotEditError:
            return build
        text = apply_edits(reading.unit.tree.text, edits)
        unit = await asyncio.to_thread(reading.unit.with_text, text)
        after = await verify(unit, reading.toolchain, settings.timeout)
        plan = plan_like(build, after, settings, {**build.plan.options, **changes})
        return await built_like(plan, settings)

    return make
