"""Where a build's time goes: in words for a terminal, a hover or a lens, and as JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from warplens_passes.base.profile import PROFILE_FILE, Profile
from warplens_passes.base.wording import count
from warplens_passes.compiler.build import Build
from warplens_passes.cost.frequencies import ASSUMED_TRIPS
from warplens_passes.cost.ranking import LoopCost, OpCost, Ranking, ranking_of
from warplens_passes.inputs.python_source import python_place
from warplens_passes.inputs.stand_ins import StandIn
from warplens_passes.ir.model import Op
from warplens_passes.ir.unit import Unit
from warplens_passes.targets.rates import Pipe

from .markdown import Page
from .time_words import (
    MOST_IN_SHORT,
    LineCost,
    by_line,
    conflicts_in_words,
    duration_in_words,
    lines_in_words,
    main_parts,
    percent,
    roofs_in_words,
    stalls_in_words,
)

MOST_OPS = 5
PythonKey = tuple[str, int]


@dataclass(frozen=True)
class Breakdown:
    """A build's ranking, with the way from its ops to the file that the user sees."""

    build: Build
    # It gives 0 for an op of a stand-in that has no counterpart in the user's file.
    line_of: Callable[[Op], int]
    python_of: Callable[[Op], PythonKey | None]
    # The user's file is Python, where a line says more than the names of its ops.
    is_python: bool = False

    @classmethod
    def of(cls, build: Build) -> Breakdown:
        unit = build.plan.reading.unit
        return cls(
            build,
            build.line_of,
            lambda op: python_place(unit, op.statement) if op.statement else None,
        )

    @classmethod
    def of_port(cls, build: Build, stand_in: StandIn, unit: Unit) -> Breakdown:
        pairs = reversed(list(stand_in.counterparts.items()))
        own = {each: statement for statement, theirs in pairs for each in theirs}
        return cls(
            build,
            lambda op: unit.line_of(own[op.statement]) if op.statement in own else 0,
            lambda op: python_place(unit, own[op.statement]) if op.statement in own else None,
        )

    @property
    def ranking(self) -> Ranking:
        return ranking_of(self.build)

    @property
    def loops(self) -> list[LoopCost]:
        return [each for each in self.ranking.loops if self.line_of(each.op)]

    def top(self, costs: Iterable[OpCost], most: int = MOST_OPS) -> list[OpCost]:
        return [each for each in costs if each.share and self.line_of(each.op)][:most]

    def python_lines(self, costs: Iterable[OpCost]) -> list[LineCost]:
        placed = ((self.python_of(each.op), each) for each in costs)
        lines = by_line(LineCost(*key, e.share, e.instructions) for key, e in placed if key)
        return lines[:MOST_OPS]

    def rows(self, costs: Sequence[OpCost], most: int = MOST_OPS) -> list[tuple[str, ...]]:
        """Each has a share, a place, what is there, its instructions and what they spend it on."""
        grouped: dict[object, list[OpCost]] = defaultdict(list)
        for each in self.top(costs, len(costs)):
            grouped[self.line_of(each.op) if self.is_python else each.op].append(each)
        ranked = sorted(grouped.values(), key=lambda own: -sum(each.share for each in own))
        return [
            (
                percent(sum(each.share for each in own)),
                f"line {self.line_of(own[0].op)}",
                own[0].op.name + (f" and {len(own) - 1} more" if own[1:] else ""),
                count(_whole(sum(each.instructions for each in own)), "instruction"),
                causes(own),
            )
            for own in ranked[:most]
        ]


def _whole(instructions: float) -> int:
    return max(round(instructions), 1) if instructions else 0


def causes(costs: Sequence[OpCost]) -> str:
    """It names the main stall reasons where those were measured, and else the busiest units."""
    stalls = stalls_in_words(each for cost in costs for each in cost.measured)
    pipes = main_parts(pair for each in costs for pair in each.pipes.items())
    return stalls or ", ".join(name for name, _ in pipes)


def summary(breakdown: Breakdown) -> str:
    """It says what the shares rest on, and how much of the time is matrix work."""
    ranking, profile = breakdown.ranking, breakdown.ranking.profile
    matrix = ranking.spent_on(Pipe.MATRIX)
    work = f"; {percent(matrix)} is matrix work" if matrix else ""
    if profile is None:
        return f"estimate, from the {ranking.listing}{work}{_unused_profile(breakdown.build)}"
    return f"measured, {duration_in_words(profile)}{work}"


def _unused_profile(build: Build) -> str:
    unit = build.plan.reading.unit
    found = unit.file.profile
    if isinstance(found, str):
        return f"; the profile wasn't used: {found}"
    if not isinstance(found, Profile) or unit.stage != "ttgir":
        return ""
    is_own = (found.kernel, found.target) == (build.plan.kernel.symbol, str(build.target))
    what = "another text" if found.digest != unit.digest else "other options"
    return f"; {PROFILE_FILE} is stale, as it was measured with {what}" if is_own else ""


def loop_words(ranking: Ranking, loop: LoopCost) -> str:
    code = f"{count(loop.instructions, 'instruction')} per iteration"
    code += f", {loop.matrix_instructions} of them matrix" if loop.matrix_instructions else ""
    code += f", unrolled {loop.unrolled} times" if loop.unrolled > 1 else ""
    time = f"{percent(loop.share)} of the time ({ranking.basis})"
    if loop.matrix_share:
        time += f", {percent(loop.matrix_share / loop.share)} of it matrix work"
    if loop.trips is None:
        trips = "" if ranking.profile else f"; assumes {ASSUMED_TRIPS} iterations"
    elif loop.trips == round(loop.trips):
        trips = f"; {count(round(loop.trips), 'iteration')}"
    else:
        trips = f"; {loop.trips:.1f} iterations on average"
    return f"{code}; {time}{trips}"


def loop_brief(breakdown: Breakdown, loop: LoopCost) -> str:
    """It is short enough for a lens."""
    words = f"{breakdown.build.target} {count(loop.instructions, 'instruction')} per iteration"
    words += f", {percent(loop.share)} of the time ({breakdown.ranking.basis})"
    if loop.matrix_share:
        words += f", {percent(loop.matrix_share / loop.share)} matrix"
    for _, line, name, *_ in breakdown.rows(loop.top, 1):
        words += f", most on {line}" if breakdown.is_python else f", most in {name}"
    return words


def text_lines(breakdown: Breakdown) -> list[str]:
    """The kernel and each loop have an empty line above them."""
    ranking = breakdown.ranking

    def table(costs: Sequence[OpCost], most: int) -> list[str]:
        rows = breakdown.rows(costs, most)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            f"{share:>8}  {'  '.join(map(str.ljust, rest, widths[1:]))}".rstrip()
            for share, *rest in rows
        ]
        named = "" if breakdown.is_python else lines_in_words(breakdown.python_lines(costs))
        return [*lines, f"{'':>10}In Python: {named}"] if named else lines

    if not ranking.ops:
        return []
    lines = ["", f"  {'Time':<14}{summary(breakdown)}"]
    lines += [f"  {'Roofs':<14}{roofs_in_words(ranking.profile.roofs)}"] if ranking.profile else []
    lines += table(ranking.ops, MOST_OPS)
    for loop in breakdown.loops:
        lines += ["", f"  Loop on line {breakdown.line_of(loop.op)}: {loop_words(ranking, loop)}"]
        # The rows above already tell of a loop that is the only one, and takes most of the time.
        if ranking.loops[1:] or loop.share < 0.8:
            lines += table(loop.top, MOST_IN_SHORT)
    return lines


def describe_time(page: Page, breakdown: Breakdown) -> None:
    ranking, target = breakdown.ranking, breakdown.build.target
    if ranking.ops:
        page.line(summary(breakdown), bold=f"{target} time:")
        if ranking.profile:
            page.line(roofs_in_words(ranking.profile.roofs), bold="Roofs:")
        _describe_costs(page, breakdown, ranking.ops)
        for loop in breakdown.loops[:MOST_OPS]:
            page.line(loop_words(ranking, loop), bold=f"Loop on line {breakdown.line_of(loop.op)}:")


def describe_share(page: Page, breakdown: Breakdown, ops: Sequence[Op]) -> None:
    """None of the ops may be inside another."""
    ranking, label = breakdown.ranking, f"{breakdown.build.target} time:"
    if loop := next(filter(None, (ranking.loop_at(op.statement) for op in ops)), None):
        page.line(loop_words(ranking, loop), bold=label)
        return _describe_costs(page, breakdown, loop.top)
    share = ranking.share(*ops)
    if not share:
        return None
    words = f"{percent(share)} of the kernel's"
    looped = [op for op in ops if ranking.loop_around(op)]
    words += f", and {percent(ranking.share_of_loop(*looped))} of its loop's" if looped else ""
    costs = list(filter(None, (ranking.cost_of(e.statement) for op in ops for e in op.walk())))
    why = f"; spent on: {causes(costs)}" if costs else ""
    why += conflicts_in_words([each for cost in costs for each in cost.measured])
    return page.line(f"{words} ({ranking.basis}){why}", bold=label)


def _describe_costs(page: Page, breakdown: Breakdown, costs: Sequence[OpCost]) -> None:
    ranking = breakdown.ranking
    heading = ranking.basis.title(), "Place", "Op", "Code", "Spent on"
    if rows := breakdown.rows(costs):
        page.table([heading, *rows])
    if named := "" if breakdown.is_python else lines_in_words(breakdown.python_lines(costs)):
        page.line(named, bold="In Python:")


def time_json(breakdown: Breakdown) -> dict[str, Any]:
    """It gives the keys `time` and `loops`."""
    ranking, profile = breakdown.ranking, breakdown.ranking.profile

    def python(op: Op) -> dict[str, Any]:
        place = breakdown.python_of(op)
        return {"python": {"path": place[0], "line": place[1]}} if place else {}

    def costliest(costs: Sequence[OpCost]) -> dict[str, Any]:
        top = [
            {
                "line": breakdown.line_of(each.op),
                "name": each.op.name,
                "instructions": _whole(each.instructions),
                "share": round(each.share, 4),
                "spent_on": {pipe: round(part, 4) for pipe, part in each.pipes.items()},
                "stalls": dict(each.stalls) if profile else None,
                **python(each.op),
            }
            for each in breakdown.top(costs)
        ]
        lines = [
            {**vars(each), "share": round(each.share, 4), "instructions": _whole(each.instructions)}
            for each in breakdown.python_lines(costs)
        ]
        return {"estimated": profile is None, "top": top, "python_lines": lines}

    time = {
        "listing": ranking.listing,
        "matrix_share": round(ranking.spent_on(Pipe.MATRIX), 4),
        "profile": profile
        and {
            "gpu": profile.gpu,
            "microseconds": profile.microseconds,
            "made_up_data": profile.made_up_data,
            "roofs": vars(profile.roofs),
        },
        **costliest(ranking.ops),
    }
    loops = [
        {
            "line": breakdown.line_of(each.op),
            "instructions": each.instructions,
            "matrix_instructions": each.matrix_instructions,
            "unrolled": each.unrolled,
            "iterations": each.trips and round(each.trips, 2),
            "share": round(each.share, 4),
            "matrix_share": round(each.matrix_share, 4),
            **python(each.op),
            **costliest(each.top),
        }
        for each in breakdown.loops
    ]
    return {"time": time if ranking.ops else None, "loops": loops}
