"""Searches combinations of proved changes for the fastest, and confirms it in a fresh process."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..base.files import InputError
from ..base.settings import Settings
from ..compiler.build import Build
from ..compiler.compilers import Compilers
from ..compiler.reading import Reading
from .bench import ROUNDS, Bench, KernelFaultError, Measurement
from .building import build_of
from .moves import Move, moves
from .saved import Kernel

_BEAM = 2
_QUICK_ROUNDS = 11
# A change that loses no more than this is kept in the beam: it may pay together with another.
_HARMLESS = 0.97


@dataclass(frozen=True)
class Goal:
    seconds: float
    # The relative error allowed; 0 asks for equal bits.
    tolerance: float = 0.0
    prune: bool = True


@dataclass(eq=False)
class Trial:
    steps: tuple[Move, ...]
    # Against the original. None if it wasn't run, or didn't finish.
    comparison: Measurement | None = None
    # Why it is out; empty if it could win.
    rejection: str = ""

    @property
    def speed_up(self) -> float:
        return self.comparison.speed_up if self.comparison else 0.0

    @property
    def text(self) -> str:
        return self.steps[-1].after.unit.tree.text


@dataclass
class Tuned:
    trials: list[Trial] = field(default_factory=list)
    # Set only once a fresh process has found it faster too, with outputs that agree.
    winner: Trial | None = None
    confirmation: Measurement | None = None
    out_of_time: bool = False


class Tuner:
    def __init__(
        self,
        original: Kernel,
        bench: Bench,
        goal: Goal,
        settings: Settings,
        say: Callable[[str], None],
    ) -> None:
        self._original, self._bench, self._goal = original, bench, goal
        self._settings, self._say = settings, say
        self._result = Tuned()
        self._seen = {original.text}

    async def run(self, compilers: Compilers) -> Tuned:
        await self._bench.start()
        reading, build = await self._compiled(compilers)
        deadline = time.monotonic() + self._goal.seconds
        beam: list[tuple[tuple[Move, ...], Reading, Build]] = [((), reading, build)]
        best = 0.0
        while beam and not self._result.out_of_time:
            trials = await self._level(beam, deadline)
            good = sorted(
                (t for t in trials if not t.rejection and t.speed_up > _HARMLESS),
                key=lambda t: -t.speed_up,
            )
            # Past the first level, the search goes on only while it gains.
            if not good or good[0].speed_up < best * 1.01:
                break
            best = max(good[0].speed_up, 1.0)
            beam = [(t.steps, t.steps[-1].after, t.steps[-1].build) for t in good[:_BEAM]]
        await self._confirm()
        return self._result

    async def _compiled(self, compilers: Compilers) -> tuple[Reading, Build]:
        path = self._original.path
        if self._original.stage != "ttgir":
            raise InputError(f"{path}: tuning needs a file of one TTGIR module")
        build = await build_of(self._original, compilers, self._settings)
        if str(build.target) != self._bench.machine["target"]:
            raise InputError(
                f"{path}: it is for {build.target}, and this GPU is {self._bench.machine['target']}"
            )
        return build.plan.reading, build

    async def _level(
        self, beam: list[tuple[tuple[Move, ...], Reading, Build]], deadline: float
    ) -> list[Trial]:
        self._say("Compiling variants")
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                settings, rounds = self._settings, self._goal.tolerance > 0
                found = await asyncio.gather(*(moves(v, b, settings, rounds) for _, v, b in beam))
        except TimeoutError:
            self._result.out_of_time = True
            return []
        trials = []
        for trial in (
            Trial((*steps, move))
            for (steps, _, _), own in zip(beam, found, strict=True)
            for move in own
        ):
            if trial.text not in self._seen:
                self._seen.add(trial.text)
                trial.rejection = self._pruned(trial.steps[-1])
                trials.append(trial)
        self._result.trials += trials
        wanted = sorted(
            (t for t in trials if not t.rejection), key=lambda t: not t.steps[-1].price.cheaper
        )
        await self._bench.prepare([self._kernel(each) for each in wanted])
        for number, trial in enumerate(wanted, 1):
            self._result.out_of_time |= time.monotonic() > deadline
            if self._result.out_of_time:
                trial.rejection = "out of time"
            else:
                self._say(f"{number} of {len(wanted)}: {trial.steps[-1].title}")
                trial.comparison, trial.rejection = await self._measure(trial, _QUICK_ROUNDS)
        return trials

    def _pruned(self, move: Move) -> str:
        if self._goal.prune and move.is_hopeless:
            return f"pruned: it {move.price.harms[0]}"
        return "" if move.exact or self._goal.tolerance else "pruned: proved only up to rounding"

    def _kernel(self, trial: Trial) -> Kernel:
        return replace(self._original, text=trial.text)

    async def _measure(self, trial: Trial, rounds: int) -> tuple[Measurement | None, str]:
        try:
            found = await self._bench.compare(self._original, self._kernel(trial), rounds)
        except KernelFaultError as error:
            return None, f"failed: {error}"
        return found, "" if found.agrees(self._goal.tolerance) else found.results

    async def _confirm(self) -> None:
        """The best of many noisy trials is biased upwards, so its own figure isn't trusted."""
        faster = [t for t in self._result.trials if not t.rejection and t.speed_up > 1.005]
        if not faster:
            return
        # Of those as fast as the best, the one with the fewest changes.
        best = max(each.speed_up for each in faster)
        trial = min(
            (t for t in faster if t.speed_up > best - 0.005),
            key=lambda t: (len(t.steps), -t.speed_up),
        )
        self._say("Confirming in a fresh process")
        await self._bench.stop()
        found, rejection = await self._measure(trial, 2 * ROUNDS)
        self._result.confirmation = found
        if found and not rejection and found.is_significant and found.speed_up > 1:
            self._result.winner = trial
