"""Runs saved launches under Nsight Compute, and gives what it counted."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..compiler.process import UnavailableError
from ..targets.counters import CountedLaunch, read_counters
from .bench import START_SECONDS
from .binaries import Binary
from .programs import BOOT
from .saved import Saved

# The clocks are left alone, since locking them would slow others who use the card.
_COLLECT = (
    *("--clock-control", "none", "--profile-from-start", "off"),
    *("--section", "SourceCounters", "--section", "SpeedOfLight"),
)
_SUMMARY = "--page", "raw", "--csv", "--print-units", "base"
_SOURCE = "--page", "source", "--csv", "--print-source", "sass", "--print-units", "base"
_ERROR = "==ERROR=="
_UNREPORTED = "Nsight Compute reported nothing of its launch"
_FAULTED = "its launch failed under the profiler: LaunchFailed"
_NO_RIGHT, _NO_START = "ERR_NVGPUCTRPERM", "Failed to initialize the profiler"


@dataclass(frozen=True)
class Subject:
    saved: Saved
    binary: Binary
    target: str


class Nsight:
    def __init__(self, program: str, python: str, seconds: float) -> None:
        found = shutil.which(program)
        if found is None:
            raise UnavailableError(
                f"this needs Nsight Compute, and there is no `{program}`: "
                "put it on the PATH, or name it with --ncu"
            )
        self._ncu, self._python, self._seconds = os.path.abspath(found), python, seconds
        # Once it has run, this has the GPU's name, Triton's version and the target.
        self.machine: dict[str, str] = {}

    async def count(
        self, subjects: Sequence[Subject], advance: Callable[[], None]
    ) -> list[CountedLaunch | str]:
        """A launch that wasn't measured has the reason. After a fault, a new process goes on."""
        found: list[CountedLaunch | str] = []
        while rest := subjects[len(found) :]:
            with tempfile.TemporaryDirectory(prefix="warplens-") as name:
                report = Path(name, "report.ncu-rep")
                faults = await self._collect(rest, report, advance)
                counted = iter(await self._read(report, faults.count("")) if "" in faults else ())
                found += [fault or next(counted, _UNREPORTED) for fault in faults]
        return found

    async def _collect(
        self, subjects: Sequence[Subject], report: Path, advance: Callable[[], None]
    ) -> list[str]:
        """Gives a fault or "" for each launch, up to the first that ended the process."""
        jobs = report.with_name("jobs.json")
        jobs.write_text(json.dumps(list(map(_job, subjects))), encoding="utf-8")
        command = *_COLLECT, "-o", str(report), self._python, str(BOOT), "profiled", str(jobs)
        process = await self._start(command, report.parent)
        replies, faults = _replies(process), []
        try:
            self._greet(await _next(replies, START_SECONDS + self._seconds))
            for each in subjects:
                fault = (await _next(replies, self._seconds)).get("fault", "")
                own = self.machine["target"]
                misfit = f"its IR is for {each.target}, and this GPU is {own}"
                faults.append(fault or ("" if each.target == own else misfit))
                advance()
                if fault:
                    break
            else:
                await asyncio.wait_for(process.communicate(), self._seconds)
        finally:
            await _end(process)
        return faults

    def _greet(self, machine: dict[str, str]) -> None:
        if why := machine.get("unavailable"):
            raise UnavailableError(f"this needs a GPU, PyTorch and Triton, but {why}")
        if why := machine.get("fault"):
            raise UnavailableError(f"Nsight Compute can't run {self._python}: {why}")
        self.machine = machine

    async def _start(self, arguments: Sequence[str], folder: Path) -> asyncio.subprocess.Process:
        try:
            return await asyncio.create_subprocess_exec(
                self._ncu,
                *arguments,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                cwd=folder,
                env={**os.environ, "TRITON_CACHE_DIR": str(folder), "LC_ALL": "C"},
                start_new_session=True,
            )
        except OSError as error:
            raise UnavailableError(f"can't run {self._ncu}: {error.strerror}") from None

    async def _read(self, report: Path, finished: int) -> list[CountedLaunch]:
        async def page(flags: Sequence[str]) -> str:
            process = await self._start(("-i", str(report), *flags), report.parent)
            return (await process.communicate())[0].decode(errors="replace")

        try:
            summary, source = await asyncio.gather(page(_SUMMARY), page(_SOURCE))
            return read_counters(summary, source, finished)
        except ValueError as error:
            raise UnavailableError(f"the report of {self._ncu} can't be read: {error}") from None


def _job(subject: Subject) -> dict[str, Any]:
    saved = subject.saved
    return {
        "kernel": subject.binary.for_child(saved.replayable()),
        "launch": asdict(saved.replayable()),
        "folder": str(saved.folder.absolute()),
        "target": subject.target,
    }


async def _replies(process: asyncio.subprocess.Process) -> AsyncIterator[dict[str, str]]:
    """The profiler writes its own messages among the child's replies."""
    assert process.stdout is not None
    async for raw in process.stdout:
        line = raw.decode(errors="replace").strip()
        if _NO_RIGHT in line:
            raise UnavailableError(
                f"you have no right to read this GPU's performance counters ({_NO_RIGHT}): "
                "run as root, or have NVIDIA's driver loaded with "
                "NVreg_RestrictProfilingToAdminUsers=0"
            )
        if _NO_START in line:
            raise UnavailableError(
                f"Nsight Compute can't use this GPU: {line.removeprefix(_ERROR).strip()}"
            )
        if line.startswith(_ERROR):
            yield {"fault": line.removeprefix(_ERROR).strip().replace("LaunchFailed", _FAULTED)}
        elif line.startswith("{"):
            yield json.loads(line)


async def _next(replies: AsyncIterator[dict[str, str]], seconds: float) -> dict[str, str]:
    try:
        async with asyncio.timeout(seconds):
            return await anext(replies, {"fault": "its process died"})
    except TimeoutError:
        return {"fault": f"it didn't finish in {seconds:g} s"}


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    await process.communicate()
