"""Times each kernel of a dump, and shares a budget among them."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from ...base.files import InputError
from ...base.tuned import TuningResult, read_tuned
from ..bench import Bench
from ..binaries import KernelFaultError
from .subject import TuningSubject
from .tuner import Goal, Tuned

_ROUNDS = 5
# A shorter search ends before its first compiles do.
_LEAST_SECONDS = 5.0


async def timed(subject: TuningSubject, bench: Bench) -> TuningSubject:
    """Adds the original's times. It raises InputError if that can't be run."""
    times = []
    try:
        for launch in subject.saved.launches:
            await bench.load(subject.saved, launch)
            stock = await bench.compile(subject.original)
            times.append((await bench.compare(stock, stock, _ROUNDS)).milliseconds(0))
    except KernelFaultError as error:
        raise InputError(f"{subject.original.path}: it can't be run: {error}") from None
    return replace(subject, milliseconds=tuple(times))


async def surveyed(
    subjects: Sequence[TuningSubject], bench: Bench
) -> tuple[list[TuningSubject], list[str]]:
    """Gives the kernels that run, with the costliest first, and a line on each of the others."""
    # These fill the cache on every core, while the GPU takes one kernel after another.
    compiles = asyncio.gather(
        *(bench.compile(e.original) for e in subjects), return_exceptions=True
    )
    found, faults = [], []
    try:
        for subject in subjects:
            try:
                found.append(await timed(subject, bench))
            except InputError as error:
                faults.append(str(error))
    finally:
        compiles.cancel()
        with suppress(asyncio.CancelledError):
            await compiles
    return sorted(found, key=lambda each: -each.total_milliseconds), faults


def share_of_budget(waiting: Sequence[TuningSubject], seconds: float) -> float | None:
    """Gives the first kernel's seconds, or None if there are too few left for a search.

    Each kernel that can get the least is given that, and the rest goes by their GPU time.
    """
    served = waiting[: int(max(seconds, 0) // _LEAST_SECONDS)]
    if not served:
        return None
    part = served[0].total_milliseconds / sum(each.total_milliseconds for each in served)
    return _LEAST_SECONDS + part * (seconds - _LEAST_SECONDS * len(served))


def _inputs(subject: TuningSubject, goal: Goal, machine: dict[str, str]) -> str:
    kernel, launches = subject.original, list(map(asdict, subject.saved.launches))
    parts = [kernel.text, kernel.options, launches, asdict(goal.strictness), goal.prune, machine]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def earlier_result(
    subject: TuningSubject, goal: Goal, machine: dict[str, str]
) -> TuningResult | None:
    """Gives what an earlier run found, if that had the same kernel, launches, flags and GPU."""
    with suppress(InputError):
        found = read_tuned(subject.saved.folder)
        if found.inputs == _inputs(subject, goal, machine):
            return found
    return None


def result_of(
    subject: TuningSubject, tuned: Tuned, goal: Goal, machine: dict[str, str]
) -> TuningResult:
    winners = tuned.winners
    best, in_python, plain = (
        e.gain if e else None for e in (winners.best, winners.in_python, winners.plain)
    )
    return TuningResult(
        kernel=subject.saved.kernel,
        digest=tuned.digest,
        inputs=_inputs(subject, goal, machine),
        target=machine["target"],
        gpu=machine["gpu"],
        triton=machine["triton"],
        microseconds=subject.mean_milliseconds * 1000,
        launches=max(subject.saved.count, 1),
        trials=len(tuned.trials),
        seconds=round(tuned.seconds, 1),
        ending=str(tuned.ending),
        best=best,
        in_python=in_python,
        plain=plain,
    )
