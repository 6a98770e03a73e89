"""`warplens/heat`: each line's share of its kernel's time, for a client to draw in the margin."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from warplens_passes.compiler.build import Build
from warplens_passes.cost.ranking import OpCost, ranking_of
from warplens_passes.ir.model import Op

from ..render.shares import causes
from ..render.time_words import percent
from .extensions import FileParams
from .files import OpenFile
from .view_types import HeatLine, HeatView
from .workspace import Workspace

# A line with less of the time than this is left cold.
_LEAST_SHARE = 0.01


def heat(workspace: Workspace, file: OpenFile, params: FileParams) -> HeatView:
    if file.text.is_stale:
        return HeatView(file.version, [], stale=True)
    lines = []
    for builds in file.text.saved.builds.values():
        # The first target speaks for a kernel, so that the heat doesn't jump as the others finish.
        build = next((each for each in builds.values() if each is None or each.resources), None)
        if build and build.has_code:
            lines += hot_lines(build, _line_in(build))
    return HeatView(file.version, hottest(lines), stale=False)


def _line_in(build: Build) -> Callable[[Op], Iterable[int]]:
    return lambda op: [build.line_of(op) - 1]


def hot_lines(build: Build, lines_of: Callable[[Op], Iterable[int]]) -> list[HeatLine]:
    ranking, found = ranking_of(build), []
    grouped: dict[int, list[OpCost]] = defaultdict(list)
    for each in ranking.ops:
        for line in set(lines_of(each.op)):
            grouped[line].append(each)
    for line, costs in grouped.items():
        if (share := sum(each.share for each in costs)) >= _LEAST_SHARE:
            text = f"{percent(share)} of the time on {build.target} ({ranking.basis})"
            names = build.plan.kernel.symbol, str(build.target)
            is_estimate = ranking.profile is None
            found.append(HeatLine(line, share, is_estimate, *names, f"{text}: {causes(costs)}"))
    return found


def hottest(lines: Iterable[HeatLine]) -> list[HeatLine]:
    """A line that several kernels run has the largest of its shares."""
    by_line = {each.line: each for each in sorted(lines, key=lambda each: each.share)}
    return sorted(by_line.values(), key=lambda each: -each.share)
