"""Times the IR that edited Python gives against a saved kernel's stock IR."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...base.options import Options
from ...base.settings import Settings
from ...base.tasks import all_of
from ...compiler.reading import Reading
from ..bench import ROUNDS, Bench
from ..measurement import Measurement, overall_speed_up
from ..saved import Kernel, Saved
from .judging import Judge, Strictness


@dataclass(frozen=True)
class Retimed:
    # Each saved launch has a measurement, and the microseconds that the program spends on it.
    measurements: list[Measurement]
    weights: list[float]
    # It is empty if the outputs are near enough.
    objection: str

    @property
    def speed_up(self) -> float:
        return overall_speed_up(self.measurements, self.weights)

    @property
    def worst(self) -> Measurement:
        return min(self.measurements, key=lambda each: each.speed_up)


@dataclass(frozen=True)
class Retimer:
    bench: Bench
    strictness: Strictness
    settings: Settings

    async def timed(self, saved: Saved, reading: Reading, ttgir: str, options: Options) -> Retimed:
        """`reading` is of the stock kernel. It raises InputError and KernelFaultError."""
        await self.bench.load(saved, saved.replayable())
        stock = Kernel.read(saved.stock(), saved)
        edited = replace(stock, text=ttgir, options={**stock.options, **options})
        before, after = await all_of(map(self.bench.compile, (stock, edited)))
        found, weights = [], []
        for launch in saved.launches:
            await self.bench.load(saved, launch)
            found.append(await self.bench.compare(before, after, 2 * ROUNDS))
            weights.append(max(launch.count, 1) * found[-1].milliseconds(0) * 1000)
        judge = Judge(reading, self.strictness, self.settings)
        objections = (judge.objection(None, each) for each in found)
        return Retimed(found, weights, next(filter(None, objections), ""))
