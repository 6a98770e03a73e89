"""Runs the search for one kernel: every core compiles while the GPU measures."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from ...base.files import InputError
from ...base.profile import Profile
from ...base.settings import Settings
from ...base.tasks import all_of
from ...compiler.compilers import Compilers
from ...compiler.measured import measured
from ...compiler.reading import Reading
from ...compiler.toolchain import usable_cores
from ...fixes.price import Harm, HarmKind, Price
from ...fixes.rebuilding import rebuilt
from ...fixes.resource_price import resource_price
from ..bench import Bench
from ..binaries import Binary, KernelFaultError
from ..building import build_of
from ..measurement import Measurement
from .confirming import Winners, confirmed
from .heat import heat_of
from .judging import Judge, Strictness
from .layouts import LayoutChanges
from .options import launch_options, loop_options, register_caps
from .remedies import actions, rewrites
from .search import GAIN, TrialSearch
from .subject import TuningSubject
from .trials import Change, Start, Trial

_QUICK_ROUNDS = 5
_OUT_OF_TIME = "out of time"
# Winners have added a few bytes of spills. None is known to have added this many.
_HOPELESS_SPILLS = 1024


class Ending(StrEnum):
    EXHAUSTED = "nothing was left to try"
    OUT_OF_TIME = "the time budget ran out"
    AT_THE_ROOF = "its profile puts it at a roof, so only its options were tried"
    FLAT = "no change moved its time"


@dataclass(frozen=True)
class Goal:
    seconds: float
    strictness: Strictness = field(default_factory=Strictness)
    prune: bool = True


@dataclass(frozen=True)
class Tuned:
    trials: list[Trial]
    winners: Winners
    ending: Ending
    # This is the original's `Unit.digest`.
    digest: str
    seconds: float


class Tuner:
    def __init__(
        self,
        subject: TuningSubject,
        bench: Bench,
        goal: Goal,
        settings: Settings,
        advance: Callable[[], None],
    ) -> None:
        self._subject, self._bench, self._goal = subject, bench, goal
        self._settings, self._advance = settings, advance
        self._trials: list[Trial] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._gpu = asyncio.Lock()
        self._by_code: dict[str, Measurement | str] = {}
        self._is_promoting = False

    async def run(self, compilers: Compilers) -> Tuned:
        began, subject = time.monotonic(), self._subject
        await self._bench.load(subject.saved, subject.main_launch)
        self._build = await build_of(subject.original, compilers, self._settings)
        if self._build.target != self._bench.target:
            raise InputError(
                f"{subject.original.path}: it is for {self._build.target}, "
                f"and this GPU is {self._bench.target}"
            )
        reading, found = self._build.plan.reading, measured(self._build.plan)
        self._profile: Profile | None = found.profile if found else None
        self._is_at_roof = bool(found and found.profile.roofs.are_reached)
        self._stock = await self._bench.compile(subject.original)
        self._judge = Judge(reading, self._goal.strictness, self._settings)
        self._search = TrialSearch(combines=not self._is_at_roof)
        ending = await self._searched(reading, began + self._goal.seconds)
        winners = await confirmed(subject, self._stock, self._trials, self._bench, self._judge)
        return Tuned(self._trials, winners, ending, reading.unit.digest, time.monotonic() - began)

    async def _searched(self, reading: Reading, deadline: float) -> Ending:
        self._spawn(self._open_ttir())
        if not self._is_at_roof:
            self._spawn(self._open_ttgir(Start(self._subject.original), reading, self._stock))
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                while self._tasks:
                    done, _ = await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
                    self._tasks -= done
                    await all_of(done)
                    self._refill()
        except TimeoutError:
            return Ending.OUT_OF_TIME
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._is_at_roof:
            return Ending.AT_THE_ROOF
        return Ending.FLAT if self._search.is_flat else Ending.EXHAUSTED

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(asyncio.create_task(work))

    def _refill(self) -> None:
        if not self._is_promoting and (leader := self._search.leader()):
            self._is_promoting = True
            self._spawn(self._promote(leader))
        # A few more than there are cores, as some wait for the GPU.
        while len(self._tasks) < usable_cores() * 5 // 4 + 2 and (trial := self._search.next()):
            trial.rejection = _OUT_OF_TIME
            self._trials.append(trial)
            self._spawn(self._try(trial))

    async def _open_ttir(self) -> None:
        if (ttir := self._subject.ttir) is None:
            return
        reading = await self._judge.read(ttir.text)
        if reading.module is not None:
            given = {**self._build.data.options, **ttir.options}
            changes = list(launch_options(reading, given, self._bench.target))
            if not self._is_at_roof:
                changes += loop_options(reading, heat_of(reading, self._profile))
            self._search.add(Start(ttir), changes)

    async def _open_ttgir(self, start: Start, reading: Reading, binary: Binary) -> None:
        def listed() -> list[Change]:
            heat = heat_of(reading, self._profile)
            return [
                *register_caps(reading, binary.resources, self._bench.target),
                *LayoutChanges(reading, heat),
                *rewrites(reading, heat, self._settings),
            ]

        self._search.add(start, await asyncio.to_thread(listed))
        if start.origin is None or not any(each.needs_proof for each in start.origin.steps):
            self._spawn(self._add_actions(start, reading))

    async def _add_actions(self, start: Start, reading: Reading) -> None:
        build = await rebuilt(self._build, reading, self._settings) if start.origin else self._build
        if build is not None:
            may_round = self._goal.strictness.tolerance > 0
            self._search.add(start, await actions(build, self._settings, may_round))

    async def _promote(self, trial: Trial) -> None:
        assert trial.binary is not None
        await self._judge.prove(trial)
        if trial.is_good and (reading := await self._judge.read(trial.binary.ttgir)).module:
            kernel = replace(trial.kernel, text=trial.binary.ttgir, stage="ttgir")
            await self._open_ttgir(Start(kernel, trial), reading, trial.binary)
        self._is_promoting = False

    async def _try(self, trial: Trial) -> None:
        try:
            trial.rejection = await self._objection(trial)
        except KernelFaultError as error:
            trial.rejection = f"failed: {error}"
        # A change that can't be proved must be known before others are combined with it.
        if (
            trial.is_good
            and len(trial.changes) == 1
            and trial.speed_up > GAIN * trial.start.speed_up
        ):
            await self._judge.prove(trial)
        self._search.record(trial)
        self._advance()

    async def _objection(self, trial: Trial) -> str:
        binary = trial.binary = await self._bench.compile(trial.kernel)
        trial.price = resource_price(self._stock.resources, binary.resources)
        fits = binary.resources.occupancy if binary.resources else None
        if binary.digest == self._stock.digest:
            return "pruned: it compiles to the same code"
        if fits and not fits.blocks:
            return f"pruned: it needs too much {fits.limited_by[0]} to launch"
        if self._goal.prune and (harm := _hopeless_harm(trial.price)):
            return f"pruned: it {harm}"
        async with self._gpu:
            if binary.digest not in self._by_code:
                try:
                    found = await self._bench.compare(self._stock, binary, _QUICK_ROUNDS)
                    self._by_code[binary.digest] = found
                except KernelFaultError as error:
                    self._by_code[binary.digest] = f"failed: {error}"
        if isinstance(known := self._by_code[binary.digest], str):
            return known
        trial.comparison = known
        return self._judge.objection(trial, known)


def _hopeless_harm(price: Price) -> Harm | None:
    spills = (each for each in price.harms if each.kind is HarmKind.SPILLS)
    return next((e for e in spills if e.after > 2 * e.before + _HOPELESS_SPILLS), None)
