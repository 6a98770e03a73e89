"""Replays saved launches in a child process, with one kernel against another."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import tempfile
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ..base.files import InputError
from ..base.launch import Launch
from ..base.target import Target, parse_target
from ..base.tasks import all_of
from ..compiler.process import UnavailableError
from ..compiler.toolchain import Toolchain
from .binaries import Binary, KernelFaultError, binary_of
from .measurement import Measurement, Output
from .programs import BOOT
from .saved import Kernel, Saved

ROUNDS = 25
START_SECONDS = 180


class _Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.loaded: Launch | None = None
        self.is_used = False

    @classmethod
    async def start(cls, python: str, folder: str) -> _Child:
        try:
            process = await asyncio.create_subprocess_exec(
                *(python, str(BOOT), "replay"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                cwd=folder,
                env={**os.environ, "TRITON_CACHE_DIR": folder},
                start_new_session=True,
            )
        except OSError as error:
            raise UnavailableError(f"can't run {python}: {error.strerror}") from None
        return cls(process)

    async def ask(self, seconds: float, request: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        try:
            async with asyncio.timeout(seconds):
                # An interpreter's start-up scripts may print too.
                async for line in self._process.stdout:
                    if line.startswith(b"{"):
                        return dict(json.loads(line))
        except TimeoutError:
            return {"fault": f"it didn't finish in {seconds:g} s"}
        return {"fault": "its process died"}

    async def stop(self) -> None:
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        await self._process.wait()


class Bench:
    """It takes one request at a time. If a kernel faults or hangs, the next gets a new child."""

    def __init__(self, toolchain: Toolchain, seconds: float, keeps_spare: bool = False) -> None:
        """A spare child imports PyTorch ahead of time, so that a change of child costs no wait."""
        self.toolchain, self._seconds, self._spares = toolchain, seconds, int(keeps_spare)
        self._scratch = tempfile.TemporaryDirectory(prefix="warplens-")
        self._children: list[_Child] = []
        self._subject: tuple[Saved, Launch] | None = None
        # Once started, this has the GPU's name, Triton's version and the target.
        self.machine: dict[str, str] = {}

    async def __aenter__(self) -> Bench:
        return self

    async def __aexit__(self, *_: object) -> None:
        await all_of(each.stop() for each in self._children)
        self._scratch.cleanup()

    @property
    def target(self) -> Target:
        return parse_target(self.machine["target"])

    async def start(self) -> None:
        """It raises UnavailableError where there is no GPU."""
        if not self.machine:
            found = await (await self._child()).ask(START_SECONDS, {"do": "describe"})
            if why := found.get("unavailable") or found.get("fault"):
                raise UnavailableError(f"this needs a GPU, PyTorch and Triton, but {why}")
            self.machine = found

    async def load(self, saved: Saved, launch: Launch | None = None) -> None:
        """Chooses the launch that kernels are run with, which is by default the first."""
        self._subject = saved, launch or saved.replayable()
        await self.start()
        if why := saved.misfit_on(self.machine["target"]):
            raise InputError(why)
        await self._loaded()

    async def renew(self) -> None:
        """The next request goes to a process that has run nothing."""
        if self._children and self._children[0].is_used:
            await self._children.pop(0).stop()

    async def compile(self, kernel: Kernel) -> Binary:
        return await binary_of(kernel, self.target, self.toolchain, self._seconds)

    async def compare_files(self, saved: Saved, a: Kernel, b: Kernel) -> Measurement:
        await self.load(saved)
        first, second = await all_of(map(self.compile, (a, b)))
        return await self.compare(first, second)

    async def compare(self, a: Binary, b: Binary, rounds: int = ROUNDS) -> Measurement:
        """Checks two kernels against each other, and times them. It may raise KernelFaultError."""
        assert self._subject is not None
        saved, launch = self._subject
        pair = {"a": a.for_child(launch), "b": b.for_child(launch)}
        child = await self._loaded()
        found = await self._ask(child, self._seconds, do="compare", rounds=rounds, **pair)
        names = [name for name, _, _ in a.parameters]
        outputs = tuple(
            Output(tuple(saved.argument_names(number, names)), *found["outputs"][number])
            for number in found["written"]
        )
        own = max((each[2] for each in found["own"]), default=0.0)
        return Measurement(outputs, own, tuple((x, y) for x, y in found["rounds"]))

    async def _child(self) -> _Child:
        while len(self._children) <= self._spares:
            self._children.append(await _Child.start(self.toolchain.python, self._scratch.name))
        return self._children[0]

    async def _loaded(self) -> _Child:
        assert self._subject is not None
        (saved, launch), child = self._subject, await self._child()
        if child.loaded is not launch:
            where = {"launch": asdict(launch), "folder": str(saved.folder.absolute())}
            try:
                await self._ask(child, START_SECONDS, do="load", **where)
            except KernelFaultError as error:
                raise InputError(f"{saved.folder}: its launch can't be loaded: {error}") from None
            child.loaded = launch
        return child

    async def _ask(self, child: _Child, seconds: float, **request: Any) -> dict[str, Any]:
        child.is_used = True
        try:
            answer = await child.ask(seconds, request)
        except asyncio.CancelledError:
            # Its answer would be taken for that of the next request.
            await self.renew()
            raise
        if "fault" in answer:
            await self.renew()
            raise KernelFaultError(answer["fault"])
        return answer
