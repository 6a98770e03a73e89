"""Runs the user's own program with our hook in it, or their kernel's source with no GPU."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..base.files import InputError
from ..base.settings import Settings
from ..base.target import Target, parse_target
from ..compiler.registry import interpreter_path
from .child.events import VARIABLE
from .devices import described
from .outcome import Captured, outcome_of

BOOT = Path(__file__).parent / "child/boot/sitecustomize.py"
_PROBE = Path(__file__).parent / "child/probe.py"
Log = Callable[[str], None]


def users_python(settings: Settings) -> str:
    named = settings.python or os.environ.get("WARPLENS_PYTHON")
    return interpreter_path(named) if named else sys.executable


async def _wait_for(
    command: Sequence[str],
    environment: dict[str, str],
    cwd: Path | None = None,
    log: Log | None = None,
) -> int:
    """With a log, the program is cut off from our streams and has a process group of its own."""
    pipes = asyncio.subprocess
    apart: dict[str, Any] = {"stdin": pipes.DEVNULL, "stdout": pipes.PIPE, "stderr": pipes.STDOUT}
    apart["start_new_session"] = True
    try:
        process = await asyncio.create_subprocess_exec(
            *command, env=environment, cwd=cwd, **(apart if log else {})
        )
    except OSError as error:
        raise InputError(f"can't run {command[0]}: {error.strerror}") from None
    try:
        if log and process.stdout:
            await _copy_lines(process.stdout, log)
        return await process.wait()
    except BaseException:
        with suppress(ProcessLookupError):
            if log:
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.terminate()
        await process.wait()
        raise


async def _copy_lines(stream: asyncio.StreamReader, log: Log) -> None:
    """A progress bar may write more without a newline than `readline` takes."""
    rest = b""
    while chunk := await stream.read(1 << 16):
        *lines, rest = (rest + chunk).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            log(line.decode(errors="replace"))
    if rest:
        log(rest.decode(errors="replace"))


async def run_hooked(
    command: Sequence[str],
    job: dict[str, Any],
    scratch: Path,
    cwd: Path | None = None,
    log: Log | None = None,
) -> tuple[int, list[dict[str, Any]]]:
    """Runs a program with caches of its own, and returns its exit status and the hook's events."""
    events = scratch / "events"
    paths = [str(BOOT.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    own = {
        VARIABLE: json.dumps({**job, "events": str(events)}),
        "PYTHONPATH": os.pathsep.join(paths),
        "TRITON_CACHE_DIR": str(scratch / "triton"),
        "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
        # With these launchers, torch.compile would go around Triton's.
        "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0",
        "TORCHINDUCTOR_USE_STATIC_TRITON_LAUNCHER": "0",
    }
    status = await _wait_for(command, {**os.environ, **own}, cwd, log)
    reported = _events_in(scratch)
    for each in (event for event in reported if event["event"] == "unsupported"):
        raise InputError(f"the program's Triton is {each['triton']}, and this needs 3.6 or later")
    return 128 - status if status < 0 else status, reported


def _events_in(scratch: Path) -> list[dict[str, Any]]:
    events, reported = scratch / "events", []
    for line in events.read_text().splitlines() if events.exists() else ():
        with suppress(ValueError):
            reported.append(json.loads(line))
    return reported


async def present_gpu() -> Target | None:
    """Asks in another process, since a GPU's driver can't be unloaded."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-IS", _PROBE, stdout=asyncio.subprocess.PIPE
    )
    printed = (await process.communicate())[0].decode().strip()
    return parse_target(printed) if printed else None


async def capture(
    command: Sequence[str],
    targets: Sequence[Target],
    dump: Path,
    *,
    kernels: Sequence[str] = (),
    cwd: Path | None = None,
    log: Log | None = None,
    most_bytes: int = 512_000_000,
    total_bytes: int = 8_192_000_000,
    seconds: float | None = None,
    on_cancel: Callable[[Captured], None] = lambda _: None,
) -> Captured:
    """Runs the program once for each target, or once on the real GPU if there are none.

    `log` is given each line that the program prints, and cancelling then kills its process group.
    Without it the program has this process's streams and terminal.
    """
    dump, cwd = dump.absolute(), (cwd or Path.cwd()).resolve()
    blocking = next(each for each in (dump, *dump.parents) if each.exists())
    if not blocking.is_dir() or not os.access(blocking, os.W_OK):
        raise InputError(f"{dump}: can't make or write this folder")
    present, outcomes = await present_gpu(), []
    runs: list[Target | None] = list(dict.fromkeys(targets))
    for target in runs or [None]:
        job = {"dump": str(dump), "kernels": list(kernels), "bytes": most_bytes}
        job["total_bytes"] = total_bytes
        if target:
            job |= {"pretend": described(target), "is_present": target == present}
            job["seconds"] = seconds
        with tempfile.TemporaryDirectory(prefix="warplens-") as name:
            scratch = Path(name)
            # Data on its way into the dump lies in folders that start with this.
            job["scratch"] = f".{scratch.name}"
            try:
                status, events = await run_hooked(command, job, scratch, cwd, log)
            except asyncio.CancelledError:
                # Interrupting is the usual way to end a training loop, so its kernels are kept.
                events = _events_in(scratch)
                on_cancel(outcome_of(job, command, cwd, 128 + signal.SIGINT, events, present))
                raise
            finally:
                for each in dump.glob(f".{scratch.name}-*"):
                    shutil.rmtree(each, ignore_errors=True)
            outcomes.append(outcome_of(job, command, cwd, status, events, present))
    return Captured(
        max(each.status for each in outcomes),
        tuple(line for each in outcomes for line in each.lines),
        tuple(folder for each in outcomes for folder in each.folders),
    )
