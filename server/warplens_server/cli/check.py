"""`warplens check`."""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from warplens_grammar.limits import FILE_TOO_LARGE
from warplens_passes.base.files import InputError, TooLargeError, is_python
from warplens_passes.base.findings import Severity
from warplens_passes.base.settings import Settings
from warplens_passes.base.tasks import all_of
from warplens_passes.base.wording import count
from warplens_passes.compiler import mismatch
from warplens_passes.compiler.process import UnavailableError
from warplens_passes.compiler.toolchain import usable_cores
from warplens_passes.inputs.excerpts import Excerpt, excerpts
from warplens_passes.rules.framework.registry import all_rules
from warplens_passes.session.excerpting import snapshot_of
from warplens_passes.session.host import Host
from warplens_passes.session.python.fixing import advice, listed_fixes
from warplens_passes.session.results import Results

from ..render.reports import Diagnostic, FileReport, Gap, LineRange, Weight
from ..render.sarif import sarif
from ..render.text import show_diagnostic, show_worst, wants_colour
from .baselines import Baselines
from .common import (
    complain,
    complain_of,
    find_files,
    print_json,
    progress_bar,
    require_ir,
    settings_for,
    with_flags,
)
from .gaps import Gate, failed_everywhere, lost_jobs, unfinished
from .python_input import NoKernelError, NoLaunchError, load_python, python_gaps
from .report_cache import is_repeatable, report_key, restored


async def run(arguments: argparse.Namespace, host: Host) -> int:
    gate = Gate.of(arguments)
    try:
        with_flags(Settings(), arguments)  # A wrong flag is reported once, not for each file.
        baselines = Baselines(arguments)
    except InputError as error:
        return _finish(arguments, [], [Gap(Weight.UNUSABLE, str(error))])
    gaps: list[Gap] = []
    every = list(dict.fromkeys(find_files(arguments.paths, gaps)))
    shard, shards = arguments.shard
    paths = every[shard - 1 :: shards]
    checker = _Checker(arguments, host, baselines)
    with progress_bar("Checking", len(paths)) as advance:
        reports = await checker.check(paths, advance)
    gaps += checker.gaps()
    gaps += lost_jobs(host.mishaps, gaps)
    if all(each.weight is not Weight.UNUSABLE for each in gaps):
        gaps += baselines.unmatched(every, paths)
    try:
        if not any(map(gate.fails, gaps)):
            baselines.write(paths)
        elif arguments.write_baseline:
            baselines.remarks[f"{arguments.write_baseline}: it wasn't written"] = None
    except InputError as error:
        gaps.append(Gap(Weight.UNUSABLE, str(error)))
    status = _finish(arguments, reports, list(dict.fromkeys(gaps)))
    for message in baselines.remarks:
        complain(message)
    return status


class _Checker:
    """Reads a few texts at a time, and keeps only their reports."""

    def __init__(self, arguments: argparse.Namespace, host: Host, baselines: Baselines) -> None:
        self._arguments = arguments
        self._host = host
        self._baselines = baselines
        # Each file has a report for each of its excerpts, by the excerpt's number.
        self._reports: dict[Path, dict[int, FileReport]] = {}
        self._gaps: dict[Path, list[Gap]] = {}

    async def check(self, paths: list[Path], advance: Callable[[], None]) -> list[FileReport]:
        self._reports, self._gaps = {path: {} for path in paths}, {path: [] for path in paths}
        waiting, kernelless = self._excerpts(paths, advance), list[Gap]()

        async def work() -> None:
            for path, number, excerpt in waiting:
                try:
                    made = self._report(path, excerpt) if excerpt else self._python_report(path)
                    self._reports[path][number] = await made
                except NoKernelError as error:
                    kernelless.append(Gap(Weight.UNUSABLE, str(error), str(path)))
                except NoLaunchError as error:
                    self._gaps[path].append(Gap(Weight.UNFINISHED, str(error), str(path)))
                except InputError as error:
                    self._gaps[path].append(Gap(Weight.UNUSABLE, str(error), str(path)))
                except UnavailableError as error:
                    self._gaps[path].append(Gap(Weight.UNUSABLE, f"{path}: {error}", str(path)))

        await all_of(work() for _ in range(usable_cores() + 1))
        # A shell's `*.py` names files without kernels too, which is wrong only if all are so.
        if len(kernelless) == len(paths) and self._arguments.shard == (1, 1):
            self._gaps |= {Path(each.path): [each] for each in kernelless}
        found = (own for own in self._reports.values() if own)
        return [FileReport.joined([own[number] for number in sorted(own)]) for own in found]

    def gaps(self) -> list[Gap]:
        return [gap for own in self._gaps.values() for gap in own]

    def _excerpts(
        self, paths: list[Path], advance: Callable[[], None]
    ) -> Iterator[tuple[Path, int, Excerpt | None]]:
        """A Python file has no excerpts, as its IR is yet to be made."""
        for path in paths:
            try:
                parts = [None] if is_python(path) else excerpts(path)
                yield from ((path, *numbered) for numbered in enumerate(parts))
            except TooLargeError:
                start = LineRange(1, 1, 1, 1)
                whole = Diagnostic("limit", Severity.ERROR, start, FILE_TOO_LARGE, "")
                self._reports[path][-1] = FileReport(str(path), None, False, (whole,))
            except InputError as error:
                self._gaps[path].append(Gap(Weight.UNUSABLE, str(error), str(path)))
            advance()

    def _settings(self, path: Path) -> Settings:
        baselines = self._baselines
        settings = baselines.applied_to(settings_for(path, self._arguments))
        compiles = baselines.need_figures or (settings.compile and not self._arguments.no_compile)
        settings = replace(settings, compile=compiles)
        self._gaps[path] += _rules_not_run(self._arguments, settings)
        return settings

    async def _python_report(self, path: Path) -> FileReport:
        """It isn't cached, as only running the file can tell what it rests on."""
        baselines, settings = self._baselines, self._settings(path)
        loading = load_python(self._host, path, self._arguments, settings, baselines.need_figures)
        snapshot = replace((await loading)[1], baseline=lambda name: baselines.earlier(path, name))
        await snapshot.complete(compares=False)
        await snapshot.try_configs()
        results = await snapshot.shrink_crashes()
        self._gaps[path] += python_gaps(path, snapshot, settings.compile)
        self._gaps[path] += baselines.take_python(path, results)
        report = FileReport.of_python(path, results, await listed_fixes(snapshot))
        pairs = zip(
            report.diagnostics, (advice(snapshot, e) for e in results.findings()), strict=True
        )
        advised = (
            replace(e, related=((e.place, text), *e.related)) if text else e for e, text in pairs
        )
        return replace(report, diagnostics=tuple(advised))

    async def _report(self, path: Path, excerpt: Excerpt) -> FileReport:
        host, baselines, settings = self._host, self._baselines, self._settings(path)
        is_cached = excerpt.is_whole and not baselines.need_figures
        key = await report_key(path, excerpt.text, settings, host) if is_cached else None
        if key and (known := host.cache.get(key)):
            return restored(path, known)
        mishaps = host.mishaps
        results = await self._analyse(path, excerpt, settings)
        report = FileReport.of(path, results)
        if results.unavailable:
            gaps = [await self._without_triton(results)]
        else:
            gaps = list(self._gaps_in(path, excerpt, results))
        self._gaps[path] += gaps
        is_lasting = not gaps and mishaps == host.mishaps and is_repeatable(results)
        # The key is made again, as a file beside this one may have changed in the meantime.
        if key and is_lasting and key == await report_key(path, excerpt.text, settings, host):
            host.cache.put(key, asdict(report))
        return report.on_line(excerpt.trace_line, excerpt.name) if excerpt.trace_line else report

    async def _analyse(self, path: Path, excerpt: Excerpt, settings: Settings) -> Results:
        earlier = self._baselines.earlier(path, excerpt.name)
        snapshot = snapshot_of(self._host, excerpt, settings, earlier, self._baselines.need_figures)
        if excerpt.is_whole and not snapshot.source.policy.may_be_empty:
            require_ir(path, snapshot)
        await (snapshot.complete() if settings.compile else snapshot.check())
        await snapshot.try_configs()
        await snapshot.check_other_targets()
        return await snapshot.shrink_crashes()

    async def _without_triton(self, results: Results) -> Gap:
        """A machine with no Triton at all may still check the text, unless a Triton was named."""
        settings, weight = results.settings, Weight.UNFINISHED
        if self._arguments.python or settings.toolchain or self._baselines.need_figures:
            weight = Weight.UNUSABLE
        elif await self._host.lacks_triton(settings):
            weight = Weight.NO_TRITON
        return Gap(weight, f"only the text was checked: {results.unavailable}")

    def _gaps_in(self, path: Path, excerpt: Excerpt, results: Results) -> Iterator[Gap]:
        settings = results.settings
        name = f"{path}: {excerpt.name}" if excerpt.name else path
        compiles = settings.compile and results.source.policy.compiles_unasked
        for why in unfinished(results, compiles):
            yield Gap(Weight.UNFINISHED, f"{name}: {why}", str(path))
        yield from self._baselines.take(path, excerpt.name, results)
        uncompiled = {results.failure_of(build) for build in failed_everywhere(results)}
        for finding in results.findings():
            is_note = finding.severity not in (Severity.ERROR, Severity.WARNING)
            if is_note and (finding.code == mismatch.CODE or finding in uncompiled):
                yield Gap(Weight.BEYOND_TRITON, f"{name}: {finding.message}", str(path))


def _rules_not_run(arguments: argparse.Namespace, settings: Settings) -> Iterator[Gap]:
    """A rule that `--select` names must be one that this run can apply."""
    for code in arguments.select or ():
        rule = all_rules().get(code)
        if rule is None or rule.layout_findings or rule.rewrites:
            continue
        if rule.regressions and not (arguments.baseline or arguments.write_baseline):
            yield Gap(Weight.UNFINISHED, f"--select {code}: that rule needs --baseline")
        elif not settings.compile:
            yield Gap(Weight.UNFINISHED, f"--select {code}: that rule needs a compile")


def _finish(arguments: argparse.Namespace, reports: list[FileReport], gaps: list[Gap]) -> int:
    gate = Gate.of(arguments)
    # A note among the diagnostics already tells of each gap that is left out here.
    told = [each for each in gaps if gate.fails(each) or each.weight is not Weight.BEYOND_TRITON]
    if arguments.format == "json":
        print_json(files=[each.as_json() for each in reports], unchecked=gate.as_json(gaps))
    elif arguments.format == "sarif":
        print(json.dumps(sarif(reports, {gap: gate.fails(gap) for gap in gaps}), indent=2))
    elif reports:
        _print_text(reports, not told, shows_hints=arguments.hints or bool(arguments.select))
    complain_of(told)
    failing = (Severity.ERROR, Severity.WARNING) if arguments.strict else (Severity.ERROR,)
    severities = (each.severity for report in reports for each in report.diagnostics)
    return gate.status(any(each in failing for each in severities), gaps)


def _print_text(reports: list[FileReport], is_complete: bool, shows_hints: bool) -> None:
    colour = wants_colour(sys.stdout)
    every = [(report.path, each) for report in reports for each in report.diagnostics]
    shown = [each for each in every if shows_hints or each[1].severity is not Severity.HINT]
    for path, diagnostic in shown:
        print(show_diagnostic(path, diagnostic, colour))
    if len(shown) > 1:
        print(f"\n{show_worst(shown)}")
    totals = Counter(each.severity for _, each in every)
    nouns = {Severity.INFO: "note"}
    parts = [count(totals[each], nouns.get(each, each)) for each in Severity if totals[each]]
    if len(shown) < len(every):
        parts[-1] += " (hidden; use --hints)"
    if not is_complete:
        parts.append("the check is incomplete")
    print(f"Checked {count(len(reports), 'file')}: {', '.join(parts) or 'no findings'}.")
