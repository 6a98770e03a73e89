"""What the commands share: reading inputs and settings, and running with workers."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import json
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from warplens_passes.base.files import InputError, TextFile, read_text
from warplens_passes.base.launch import is_trial
from warplens_passes.base.settings import Settings
from warplens_passes.compiler.process import UnavailableError
from warplens_passes.inputs.folders import SUFFIXES, files_to_check
from warplens_passes.inputs.settings_file import project_settings, updated
from warplens_passes.inputs.tritonparse import is_trace
from warplens_passes.session.host import Host
from warplens_passes.session.results import Results
from warplens_passes.session.snapshot import Snapshot

from ..render.reports import Gap, Weight
from ..render.text import printable

JSON_VERSION = 1
Command = Callable[[argparse.Namespace, Host], Awaitable[int]]


def complain(message: str) -> None:
    print(f"warplens: {printable(message)}", file=sys.stderr)


def complain_of(gaps: list[Gap]) -> None:
    """One cause, such as a damaged settings file, is told once for all the files that it stops."""
    for message in dict.fromkeys(each.message for each in gaps):
        complain(message)


def print_json(**members: Any) -> None:
    print(json.dumps({"version": JSON_VERSION, **members}, indent=2))


def run_with_host(command: Command, arguments: argparse.Namespace) -> int:
    async def run() -> int:
        task = asyncio.current_task()
        assert task is not None
        with contextlib.suppress(NotImplementedError, RuntimeError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with Host() as host:
            return await command(arguments, host)

    try:
        return asyncio.run(run())
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM


def load(host: Host, path: Path, arguments: argparse.Namespace) -> tuple[TextFile, Snapshot]:
    file = read_text(path)
    snapshot = host.snapshot(file.text, path.absolute(), settings_for(path, arguments))
    require_ir(path, snapshot)
    return file, snapshot


def require_ir(path: Path, snapshot: Snapshot) -> None:
    if not snapshot.source.units:
        why = "it holds no IR" if snapshot.source.text.strip() else "it is empty"
        raise InputError(f"{path}: {why}")


def require_editable(path: Path, snapshot: Snapshot, verb: str) -> None:
    if not snapshot.source.policy.is_editable:
        raise InputError(f"{path}: this is a log; copy a module out of it to {verb} that")


def refuse_trace(path: Path, verb: str) -> None:
    if is_trace(path):
        raise InputError(f"{path}: this is a trace; copy a kernel's IR out of it to {verb} that")


async def available(work: Awaitable[Results]) -> Results:
    """Raises UnavailableError, for a command that can do nothing without Triton."""
    results = await work
    if results.unavailable:
        raise UnavailableError(results.unavailable)
    return results


def find_files(paths: list[Path], gaps: list[Gap]) -> Iterator[Path]:
    """A file is taken whatever its name; a folder is searched, but for hidden ones and trials."""

    def unreadable(error: OSError) -> None:
        message = f"{error.filename}: can't search this folder: {str(error.strerror).lower()}"
        gaps.append(Gap(Weight.UNUSABLE, message, error.filename))

    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        found, known = [], len(gaps)
        for folder, subfolders, names in os.walk(path, onerror=unreadable):
            subfolders[:] = sorted(
                name for name in subfolders if name[0] != "." and not is_trial(Path(folder, name))
            )
            found += files_to_check(Path(folder), names)
        if not found and len(gaps) == known:
            kinds = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
            gaps.append(Gap(Weight.UNUSABLE, f"{path}: no {kinds} file in this folder", str(path)))
        # A pipe or a device is passed over. A broken link is kept, to be reported.
        yield from sorted(
            each for each in found if os.path.isfile(each) or not os.path.exists(each)
        )


def settings_for(path: Path, arguments: argparse.Namespace) -> Settings:
    return with_flags(project_settings(path.resolve().parent), arguments)


def with_flags(settings: Settings, arguments: argparse.Namespace) -> Settings:
    for flag in ("target", "timeout", "python", "toolchain", "select", "ignore"):
        if (value := getattr(arguments, flag, None)) is not None:
            settings = updated(
                settings, {"targets" if flag == "target" else flag: value}, f"--{flag}"
            )
    options = dict(map(_option, getattr(arguments, "option", ())))
    forced = updated(Settings(), {"options": options}, "--option").options
    return replace(settings, forced_options=forced)


def _option(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), json.loads(value.lower())
    except ValueError:
        raise InputError(f"--option {text}: write it like num_warps=8") from None


@contextlib.contextmanager
def progress_bar(verb: str, total: int | None) -> Iterator[Callable[[], None]]:
    """The bar shows only on a terminal. This yields what to call after each unit of work."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    counter = [MofNCompleteColumn()] if total else []
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        verb,
        BarColumn(),
        *counter,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(verb, total=total)
        yield lambda: bar.advance(task)
