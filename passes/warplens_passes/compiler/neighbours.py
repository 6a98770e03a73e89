"""Compiles a kernel again with other options, from the TTIR that it is or that it came from."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace

from ..base.options import Options
from ..base.settings import Settings
from ..base.tasks import all_of
from ..ir.unit import Unit
from .build import Build, compile_plan, inspect
from .plan import Plan, kernels_of, plans_for
from .reading import Reading, verify
from .worker.protocol import PrintJob

# TTGIR doesn't say how many stages it was made with, so these are tried where no JSON does.
_LIKELY_STAGES = (3, 2, 1, 4, 5)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """One build, with the TTIR from which the same kernel can be made with other options."""

    build: Build
    settings: Settings
    ttir: Reading
    # The build was made with these.
    options: Options
    # This is the digest of the TTGIR that they give.
    digest: str = ""

    @classmethod
    async def of(cls, build: Build, settings: Settings) -> Neighbourhood | None:
        """TTGIR has none without its TTIR, or if that no longer gives it."""
        reading, options = build.plan.reading, {**build.data.options, **build.plan.options}
        if reading.unit.stage == "ttir":
            own = cls(build, settings, reading, options)
            made = await own.ttgir({})
            return replace(own, digest=made.digest) if made else None
        beside = reading.unit.file.ttir_beside
        if beside is None or reading.translation.steps:
            return None
        unit = await asyncio.to_thread(reading.unit.with_text, beside.text)
        ttir = await verify(unit, reading.toolchain, settings.timeout)
        if unit.stage != "ttir" or len(kernels_of(ttir)) != 1:
            return None
        known = build.plan.options.get("num_stages")
        for stages in _LIKELY_STAGES if known is None else [known]:
            own = cls(build, settings, ttir, {**options, "num_stages": stages})
            made = await own.ttgir({})
            if made and await _is_written_in(reading, made, settings.timeout):
                return replace(own, digest=made.digest)
        return None

    async def ttgir(self, changes: Options) -> Unit | None:
        """It stands in the place of the build's own module. It is None if a pass fails."""
        plan, own = self._plan(self.ttir, changes), self.build.plan.reading
        if plan is None or plan.obstacle:
            return None
        is_shown, seconds = own.unit.stage == "ttgir", self.settings.timeout
        job, _ = await asyncio.to_thread(plan.job, is_shown)
        reply = await own.toolchain.run(replace(job, last_stage="ttgir"), seconds)
        text = reply.data.texts.get("ttgir") if reply.end == "ok" else None
        if text and is_shown and "loc(" not in job.text:
            # Its locations would name the job's own file.
            text = (await own.toolchain.run(PrintJob(text), seconds)).data.text
        return await asyncio.to_thread(own.unit.with_text, text) if text else None

    async def built(self, changes: Options) -> Build | None:
        """It gives the build itself for changes that have no effect, and None if a pass fails."""
        unit, reading = await self.ttgir(changes), self.build.plan.reading
        if unit is None:
            return None
        if unit.digest == self.digest and "waves_per_eu" not in changes:
            return self.build
        if reading.unit.stage == "ttgir":
            reading = await verify(unit, reading.toolchain, self.settings.timeout)
        return await built_like(self._plan(reading, changes), self.settings)

    def _plan(self, reading: Reading, changes: Options) -> Plan | None:
        known = {**self.build.plan.options, "num_stages": self.options["num_stages"]}
        return plan_like(self.build, reading, self.settings, {**known, **changes})


async def _is_written_in(reading: Reading, made: Unit, seconds: float) -> bool:
    """Values lose some of their names on the way through a file, so Triton prints both anew."""
    if reading.unit.file.is_unedited or made.digest == reading.unit.digest:
        return True
    jobs = (PrintJob(each) for each in (reading.shadow.text, made.tree.text))
    one, other = await all_of(reading.toolchain.run(each, seconds) for each in jobs)
    return bool(one.data.text) and one.data.text == other.data.text


def plan_like(build: Build, reading: Reading, settings: Settings, options: Options) -> Plan | None:
    """It is for the build's kernel and target, in another reading and with these options."""
    settings = replace(settings, targets=(build.target,), forced_options=options)
    kernels = (each for each in kernels_of(reading) if each.symbol == build.plan.kernel.symbol)
    return next((plan for each in kernels for plan in plans_for(reading, each, settings)), None)


async def built_like(plan: Plan | None, settings: Settings) -> Build | None:
    if plan is None:
        return None
    return await inspect(await compile_plan(plan, settings.timeout), settings.timeout)
