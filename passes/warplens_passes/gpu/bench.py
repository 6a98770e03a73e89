"""Replays a saved launch in a child process, and says how two kernels compare."""

from __future__ import annotations

import asyncio
import json
import math
import os
import signal
import statistics
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.files import InputError
from ..compiler.process import UnavailableError
from .child.signature import parameters
from .programs import BOOT
from .saved import Kernel, Saved

ROUNDS = 25
# A short kernel differs from itself by up to 1%, however long it is timed.
_LEAST_NOISE = 0.015
START_SECONDS = 180


class KernelFaultError(Exception):
    """A kernel didn't compile, launch or finish."""


@dataclass(frozen=True)
class Output:
    names: tuple[str, ...]
    differing: int
    error: float
    # This is the error divided by the largest magnitude in the tensor.
    relative: float


@dataclass(frozen=True)
class Measurement:
    outputs: tuple[Output, ...]
    # This is the relative error of the first kernel against a second run of itself.
    own_error: float
    # Each round has the milliseconds of both kernels.
    rounds: tuple[tuple[float, float], ...]

    @property
    def is_bitwise(self) -> bool:
        return not any(each.differing for each in self.outputs)

    @property
    def error(self) -> float:
        return max((each.relative for each in self.outputs), default=0.0)

    def allowed(self, tolerance: float) -> float:
        """Widens the tolerance for a kernel that differs from itself, as one with atomics does."""
        return max(tolerance, 2 * self.own_error if math.isfinite(self.own_error) else 0)

    def agrees(self, tolerance: float) -> bool:
        return self.is_bitwise or 0 < self.allowed(tolerance) >= self.error

    def milliseconds(self, side: int) -> float:
        return statistics.median(each[side] for each in self.rounds)

    @property
    def speed_up(self) -> float:
        return statistics.median(a / b for a, b in self.rounds)

    @property
    def noise(self) -> float:
        """Gives half the 95% confidence interval of the speed-up, from the ranks of the rounds."""
        ratios = sorted(a / b for a, b in self.rounds)
        outside = max(int((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2), 0)
        return max((ratios[-1 - outside] - ratios[outside]) / 2, _LEAST_NOISE * self.speed_up)

    @property
    def is_significant(self) -> bool:
        return abs(self.speed_up - 1) > self.noise

    @property
    def speed(self) -> str:
        ratio = f"{self.speed_up:.3f}x \u00b1 {self.noise:.3f}"
        if not self.is_significant:
            return f"no difference ({ratio})"
        return f"{'faster' if self.speed_up > 1 else 'slower'}: {ratio}"

    @property
    def results(self) -> str:
        if self.is_bitwise:
            return "outputs equal bit for bit" if self.outputs else "neither kernel wrote anything"
        worst = max(self.outputs, key=lambda each: (each.relative, each.differing))
        own = f"; two runs of the first differ by {self.own_error:.2g}" if self.own_error else ""
        return (
            f"outputs differ: {worst.differing} elements of {' or '.join(worst.names)}, by up to "
            f"{worst.error:.3g} ({worst.relative:.2g} of its largest value{own})"
        )


class Bench:
    """Runs kernels in a child process. If one faults or hangs, the next gets a new child."""

    def __init__(self, saved: Saved, python: str, seconds: float) -> None:
        self._saved, self._python, self._seconds = saved, python, seconds
        self._launch = asdict(saved.replayable())
        self._scratch = tempfile.TemporaryDirectory(prefix="warplens-")
        self._process: asyncio.subprocess.Process | None = None
        self._written: dict[tuple[str, str], dict[str, Any]] = {}
        # Once started, this has the GPU's name, Triton's version and the target.
        self.machine: dict[str, str] = {}

    async def __aenter__(self) -> Bench:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()
        self._scratch.cleanup()

    async def start(self) -> None:
        if self._process is not None:
            return
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(self._python, str(BOOT), "replay"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                cwd=self._scratch.name,
                env={**os.environ, "TRITON_CACHE_DIR": self._scratch.name},
                start_new_session=True,
            )
            folder = str(self._saved.folder.absolute())
            self.machine = await self._ask(
                START_SECONDS, do="start", launch=self._launch, folder=folder
            )
        except OSError as error:
            raise UnavailableError(f"can't run {self._python}: {error.strerror}") from None
        except KernelFaultError as error:
            raise InputError(f"{self._saved.folder}: its launch can't be loaded: {error}") from None
        if why := self.machine.get("unavailable"):
            await self.stop()
            raise UnavailableError(f"this needs a GPU, PyTorch and Triton, but {why}")
        if why := self._saved.misfit_on(self.machine["target"]):
            await self.stop()
            raise InputError(why)

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()

    async def _ask(self, seconds: float, **request: Any) -> dict[str, Any]:
        process = self._process
        assert process and process.stdin and process.stdout
        process.stdin.write(json.dumps(request).encode() + b"\n")
        answer = {"fault": "its process died"}
        try:
            async with asyncio.timeout(seconds):
                # An interpreter's start-up scripts may print too.
                async for line in process.stdout:
                    if line.startswith(b"{"):
                        answer = json.loads(line)
                        break
        except TimeoutError:
            answer = {"fault": f"it didn't finish in {seconds:g} s"}
        if "fault" in answer:
            await self.stop()
            raise KernelFaultError(answer["fault"])
        return answer

    def _file(self, kernel: Kernel) -> dict[str, Any]:
        key = kernel.text, str(kernel.options)
        if key not in self._written:
            self._written[key] = kernel.written_to(
                Path(self._scratch.name, f"k{len(self._written)}")
            )
        return self._written[key]

    async def prepare(self, kernels: Sequence[Kernel]) -> None:
        await self.start()
        with suppress(KernelFaultError):
            await self._ask(self._seconds, do="prepare", kernels=[*map(self._file, kernels)])

    async def compare(self, a: Kernel, b: Kernel, rounds: int = ROUNDS) -> Measurement:
        """Checks two kernels against each other, and times them.

        Raises KernelFaultError, and UnavailableError where there is no GPU.
        """
        await self.start()
        pair = {"a": self._file(a), "b": self._file(b)}
        found = await self._ask(self._seconds, do="compare", **pair)
        timed = await self._ask(self._seconds, do="time", rounds=rounds, **pair)
        names = [name for name, _, _ in parameters(a.text)]
        outputs = tuple(
            Output(tuple(self._saved.argument_names(number, names)), *found["outputs"][number])
            for number in found["written"]
        )
        own = max((each[2] for each in found["own"]), default=0.0)
        return Measurement(outputs, own, tuple((x, y) for x, y in timed["rounds"]))
