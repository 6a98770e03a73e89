"""Owns the workers and the scheduler. A front end gets everything else from it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from warplens_grammar.lines import LineIndex

from ..base.files import InputError
from ..base.profile import Profile
from ..base.settings import Settings
from ..base.source_file import SourceFile
from ..compiler.cache import Cache
from ..compiler.compilers import Compilers
from ..compiler.process import NoTritonError, Release, UnavailableError
from ..gpu.bench import Bench
from ..gpu.emitting import Emitters
from ..gpu.nsight import Nsight
from ..gpu.profiling import profiles
from ..gpu.programs import users_python
from ..gpu.saved import Saved
from ..gpu.tune.tuner import Tuned, Tuner
from ..inputs.source import Source
from .answers import Answers
from .open_text import Listener, OpenText
from .python.launches import Launches
from .python.snapshot import PythonSnapshot
from .results import Earlier
from .scheduler import Scheduler
from .snapshot import Snapshot


class Host:
    def __init__(
        self,
        compilers: Compilers | None = None,
        report_fault: Callable[[Exception], None] = lambda _: None,
    ) -> None:
        """`report_fault` is told of an error in background work, which has no caller to tell."""
        self._compilers = compilers or Compilers()
        self._emitters = Emitters()
        self.scheduler = Scheduler(report_fault)

    @classmethod
    def with_cache_in(cls, folder: Path) -> Host:
        return cls(Compilers(Cache(folder)))

    def snapshot(
        self,
        text: str,
        path: Path | None,
        settings: Settings,
        earlier: Earlier | None = None,
        listings: bool = True,
    ) -> Snapshot:
        """Without `listings`, SASS is disassembled only where a finding needs it."""
        answers = Answers(self._compilers, settings, listings)
        return Snapshot(Source.of(text, path), earlier or Earlier(), answers)

    def python(
        self,
        text: str,
        path: Path,
        settings: Settings,
        launches: Launches,
        *,
        runs: str | None,
        configs: Mapping[str, int] | None = None,
        both_vendors: bool = False,
        listings: bool = True,
        announce: Callable[[], None] = lambda: None,
    ) -> PythonSnapshot:
        """`runs` is the interpreter that may run the user's code.

        With None nothing runs, and a launch has only the dump's IR, if its sources are unchanged.
        """
        file = SourceFile(LineIndex(text), path.absolute())
        workers = self._compilers, self._emitters
        chosen = dict(configs or {})
        return PythonSnapshot(
            file, settings, launches, *workers, runs, chosen, both_vendors, listings, announce
        )

    async def stop_emitters(self) -> None:
        """It ends every process that has run the user's code. A later launch starts a new one."""
        await self._emitters.close()

    def open(
        self, text: str, path: Path | None, settings: Settings, listener: Listener
    ) -> OpenText:
        """It takes a text that will be edited. Nothing runs until its first `save`."""
        return OpenText(Source.of(text, path), settings, self._compilers, self.scheduler, listener)

    def warm_up(self, settings: Settings) -> None:
        """Triton takes a while to import, so a worker starts before there is a file for it."""

        async def start() -> None:
            with contextlib.suppress(UnavailableError, InputError):
                await self._compilers.installed(settings)

        self.scheduler.start(self, "warm up", start)

    def keep_doing(self, purpose: str, work: Callable[[], Awaitable[None]], pause: float) -> None:
        """It repeats a front end's own work until the host closes, even after an error."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(pause)
                if not self.scheduler.is_running(self, work):
                    self.scheduler.start(self, work, work)

        self.scheduler.start(self, purpose, repeat)

    async def newest_python(self, settings: Settings) -> str:
        """The interpreter of the newest release that may be used. It raises UnavailableError."""
        return (await self._compilers.installed(settings))[0][1].python

    async def release_under(self, python: str) -> Release:
        """It raises UnavailableError when this interpreter has no usable Triton."""
        return await self._compilers.under(python).release()

    async def identities(self, settings: Settings) -> list[object]:
        """All that the compilers' answers depend on, besides the jobs."""
        return [await each.identity() for _, each in await self._compilers.installed(settings)]

    async def lacks_triton(self, settings: Settings) -> bool:
        """Whether there is simply no Triton here, as against one that can't be used."""
        try:
            await self._compilers.installed(settings)
        except (UnavailableError, InputError) as error:
            return isinstance(error, NoTritonError)
        return False

    @property
    def cache(self) -> Cache:
        return self._compilers.cache

    @property
    def mishaps(self) -> int:
        """How many jobs have ended in a way that another run might not."""
        return self._compilers.mishaps

    def bench(self, settings: Settings, keeps_spare: bool = False) -> Bench:
        toolchain = self._compilers.under(users_python(settings))
        return Bench(toolchain, settings.timeout, keeps_spare)

    async def tune(self, tuner: Tuner) -> Tuned:
        return await tuner.run(self._compilers)

    async def profile(
        self,
        launches: Sequence[Saved],
        nsight: Nsight,
        settings: Settings,
        advance: Callable[[], None],
    ) -> list[Profile | str]:
        return await profiles(launches, nsight, self._compilers, settings, advance)

    async def close(self) -> None:
        self.scheduler.close()
        await asyncio.gather(self._compilers.close(), self._emitters.close())

    async def __aenter__(self) -> Host:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
