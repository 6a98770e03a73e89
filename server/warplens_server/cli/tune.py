"""`warplens tune`."""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import asdict, replace
from pathlib import Path

from warplens_passes.base.files import InputError
from warplens_passes.base.settings import Settings
from warplens_passes.base.tuned import TUNED_FILE, TUNED_FORMAT, TuningResult
from warplens_passes.base.wording import count
from warplens_passes.gpu.bench import Bench
from warplens_passes.gpu.binaries import KernelFaultError
from warplens_passes.gpu.child.dumps import MANIFEST
from warplens_passes.gpu.programs import users_python
from warplens_passes.gpu.saved import Saved
from warplens_passes.gpu.shipping import check_destination
from warplens_passes.gpu.tune.judging import Strictness
from warplens_passes.gpu.tune.outputs import ship_winners, write_text, write_winner
from warplens_passes.gpu.tune.program import (
    earlier_result,
    result_of,
    share_of_budget,
    surveyed,
    timed,
)
from warplens_passes.gpu.tune.retiming import Retimer
from warplens_passes.gpu.tune.subject import TuningSubject
from warplens_passes.gpu.tune.tuner import Goal, Tuned, Tuner
from warplens_passes.session.host import Host

from ..render.runs import data_caveat
from ..render.text import printable
from ..render.tuning import dump_as_text, totals, tuned_as_json, tuned_as_text
from .common import JSON_VERSION, complain, print_json, progress_bar, settings_for
from .tune_patch import check_patch_path, write_patch


async def run(arguments: argparse.Namespace, host: Host) -> int:
    given: Path = arguments.file
    is_dump = given.is_dir() and not (given / MANIFEST).exists()
    if is_dump and arguments.output:
        raise InputError("--output is for one kernel; each of a dump's is written in its folder")
    if arguments.exact and arguments.tolerance:
        raise InputError("--exact allows no --tolerance")
    if arguments.ship:
        check_destination(arguments.ship)
    if arguments.patch:
        check_patch_path(arguments.patch)
    found = Saved.launched_within(given) if is_dump else [Saved.around(given)]
    settings = settings_for(found[0].file("ttgir") if given.is_dir() else given, arguments)
    # The Triton that compiles the kernels must be the one that runs them.
    settings = replace(settings, python=users_python(settings), toolchain=None, compile=True)
    async with host.bench(settings, keeps_spare=True) as bench:
        job = _Job(arguments, host, bench, settings)
        if is_dump:
            await job.tune_dump(found)
        else:
            await job.tune_one(TuningSubject.read(found[0], None if given.is_dir() else given))
        job.report(is_dump)
        patched: set[Path] = set()
        if arguments.patch:
            retimer = Retimer(bench, Strictness(arguments.tolerance, arguments.exact), settings)
            # Shipped IR stands in for the unpatched source, so a kernel goes one way or the other.
            wanted = {k: v for k, v in job.results.items() if not (arguments.ship and v.needs_ir)}
            patched = await write_patch(arguments.patch, wanted, host, retimer)
        if arguments.ship:
            job.ship(arguments.ship, patched)
    if not (job.results or job.waiting):
        return 2
    return int(not any(each.best for each in job.results.values()))


class _Job:
    def __init__(
        self, arguments: argparse.Namespace, host: Host, bench: Bench, settings: Settings
    ) -> None:
        self._arguments, self._host, self._bench, self._settings = arguments, host, bench, settings
        strictness = Strictness(arguments.tolerance, arguments.exact)
        self._goal = Goal(arguments.budget, strictness, not arguments.no_prune)
        self._lines: list[str] = []
        self._written: Path | None = None
        self.waiting: list[TuningSubject] = []
        self.results: dict[Path, TuningResult] = {}
        self.faults: list[str] = []

    async def tune_one(self, subject: TuningSubject) -> None:
        tuned = await self._tune(await timed(subject, self._bench), self._goal.seconds)
        self._written = self._output(subject)
        self._lines = [self._heading + data_caveat(subject.saved), *tuned_as_text(tuned)]
        if tuned.winners.best:
            self._lines.append(f"Wrote {self._output(subject)}")

    async def tune_dump(self, found: list[Saved]) -> None:
        await self._bench.start()
        for saved in found:
            try:
                subject = TuningSubject.read(saved)
            except InputError as error:
                self.faults.append(str(error))
                continue
            if known := earlier_result(subject, self._goal, self._bench.machine):
                self.results[saved.folder] = known
            else:
                self.waiting.append(subject)
        with progress_bar("Timing", None):
            self.waiting, faults = await surveyed(self.waiting, self._bench)
        self.faults += faults
        deadline = time.monotonic() + self._goal.seconds
        while seconds := share_of_budget(self.waiting, deadline - time.monotonic()):
            subject = self.waiting.pop(0)
            try:
                best = (await self._tune(subject, seconds)).winners.best
            except InputError as error:
                self.faults.append(str(error))
                continue
            outcome = f"{best.gain.speed_up:.2f}x" if best else "no gain"
            complain(f"{subject.saved.folder.name}: {outcome}; {len(self.waiting)} to go")

    @property
    def _heading(self) -> str:
        return "{gpu}, Triton {triton}".format(**self._bench.machine)

    def _output(self, subject: TuningSubject) -> Path:
        return self._arguments.output or subject.original.path.with_suffix(".tuned.ttgir")

    async def _tune(self, subject: TuningSubject, seconds: float) -> Tuned:
        goal, machine = replace(self._goal, seconds=seconds), self._bench.machine
        with progress_bar("Trials", None) as advance:
            tuner = Tuner(subject, self._bench, goal, self._settings, advance)
            try:
                tuned = await self._host.tune(tuner)
            except KernelFaultError as error:
                raise InputError(f"{subject.original.path}: it can't be run: {error}") from None
        output, folder = self._output(subject), subject.saved.folder
        if tuned.winners.best:
            write_winner(subject, tuned.winners.best.trial, output)
        report = {"version": JSON_VERSION, "file": str(subject.original.path), **machine}
        report |= tuned_as_json(tuned, goal)
        write_text(output.with_suffix(".report.json"), json.dumps(report, indent=2))
        self.results[folder] = result_of(subject, tuned, goal, machine)
        if subject.original.path == subject.saved.file("ttgir"):
            TUNED_FORMAT.write(folder / TUNED_FILE, self.results[folder])
        return tuned

    def ship(self, destination: Path, patched: set[Path]) -> None:
        rest = {k: v for k, v in self.results.items() if k.resolve() not in patched}
        shipped, faults = ship_winners(destination, rest, self._written)
        for each in faults:
            complain(each)
        if shipped:
            use = f"`import {destination.resolve().name}` in your program to use them"
            complain(f"shipped {count(len(shipped), 'kernel')} in {destination}; {use}")

    def report(self, is_dump: bool) -> None:
        machine, results = self._bench.machine, self.results
        left = {e.saved.folder: e.total_milliseconds * 1000 for e in self.waiting}
        if self._arguments.format == "json":
            kernels = [{"folder": str(folder), **asdict(each)} for folder, each in results.items()]
            not_tuned = {"not_reached": list(map(str, left)), "not_tuned": self.faults}
            print_json(**machine, kernels=kernels, **asdict(totals(results, left)), **not_tuned)
        elif results or left:
            lines = [self._heading, *dump_as_text(results, left)] if is_dump else self._lines
            print("\n".join(map(printable, lines)))
        for each in self.faults:
            complain(each)
