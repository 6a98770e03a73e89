"""Each op's and each loop's share of a build's time: measured if a profile fits, or else estimated.

docs/performance.md says how the estimate is made, and how well it agrees with measurements.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from warplens_grammar.tree import Statement

from ..base.profile import MeasuredOp, Profile
from ..compiler.build import Build
from ..compiler.listing import Listing
from ..compiler.measured import measured
from ..compiler.plan import Plan, called_by
from ..ir.model import Op
from ..ir.traits import Trait
from ..targets.instructions import InstructionKind
from ..targets.rates import Pipe, clocks_of, rates_for
from .frequencies import Frequencies
from .iterations import Iterations, Run
from .unlisted import unlisted_clocks
from .waiting import waiting_clocks

Shares = dict[Pipe, float]


@dataclass(eq=False)
class OpCost:
    op: Op
    # This is its share of the kernel's time, from 0 to 1, by what that is spent on.
    pipes: Shares = field(default_factory=lambda: defaultdict(float))
    # These are for one iteration of the loop around it, or for the kernel if there is none.
    instructions: float = 0.0
    measured: list[MeasuredOp] = field(default_factory=list)

    @property
    def share(self) -> float:
        return sum(self.pipes.values())

    @property
    def stalls(self) -> Counter[str]:
        return sum((Counter(each.stalls) for each in self.measured), Counter())


@dataclass(frozen=True, eq=False)
class LoopCost:
    op: Op
    # One warp's instructions for one iteration of the source, with those of the loops inside it
    # counted once.
    instructions: int
    matrix_instructions: int
    # The compiler put this many iterations one after another.
    unrolled: int
    # It is None if neither constants nor a launch give the bounds.
    trips: float | None
    # These are shares of the kernel's time: of all that is inside, and of the dots among that.
    share: float
    matrix_share: float
    # These are the ops inside it, costliest first.
    top: list[OpCost]


@dataclass(frozen=True, eq=False)
class Ranking:
    """It takes the ops of the user's module and of the lowered one alike."""

    # The instructions are those of "SASS", "PTX" or "AMDGCN".
    listing: str = ""
    # The costliest come first. A reduce or a scan takes in the ops of its region.
    ops: list[OpCost] = field(default_factory=list)
    loops: list[LoopCost] = field(default_factory=list)
    # The shares come from this, if it is set.
    profile: Profile | None = None
    # Here every op stands for itself. What belongs to no op is under None.
    own: dict[Statement | None, Shares] = field(default_factory=dict)
    # All the warps of one block hold a unit for so long. It is an estimate even with a profile.
    clocks: float = 0.0
    # They run this many instructions between them, by the same estimate.
    executed: float = 0.0

    @property
    def basis(self) -> str:
        return "measured" if self.profile else "estimate"

    def share(self, *ops: Op, pipe: Pipe | None = None) -> float:
        """The share of the kernel's time that these take together, with the ops in their regions.

        With `pipe`, it is only the part that is spent on that.
        """
        outer = [op.statement for op in ops if op.statement]
        inside = {each.statement for op in ops for each in op.walk() if each.statement}
        return self._sum((*outer, *inside), pipe)

    def work(self, *ops: Op) -> float:
        """It is their share less their latency, which stays when they get fewer instructions."""
        return sum(self.share(*ops, pipe=each) for each in Pipe if each is not Pipe.LATENCY)

    def share_of_loop(self, *ops: Op, pipe: Pipe | None = None) -> float:
        """Their share of the innermost loop around the first, or of the kernel if there is none."""
        loop = self.loop_around(ops[0]) if ops else None
        if loop is None:
            return self.share(*ops, pipe=pipe)
        inside = [op for op in ops if any(o.statement is loop.op.statement for o in op.loops)]
        return min(self.share(*inside, pipe=pipe) / loop.share, 1.0) if loop.share else 0.0

    def spent_on(self, pipe: Pipe) -> float:
        """This takes in instructions that belong to no op, as spills often do."""
        return self._sum(self.own, pipe)

    def part_of_work(self, pipe: Pipe) -> float:
        """Its share of the time for which warps hold a unit, which leaves their waiting out."""
        work = 1 - self.spent_on(Pipe.LATENCY)
        return self.spent_on(pipe) / work if work > 0 else 0.0

    def cost_of(self, statement: Statement | None) -> OpCost | None:
        return self._costs.get(statement)

    def loop_at(self, statement: Statement | None) -> LoopCost | None:
        return next((each for each in self.loops if each.op.statement is statement), None)

    def loop_around(self, op: Op) -> LoopCost | None:
        return next(filter(None, (self.loop_at(each.statement) for each in op.loops)), None)

    @cached_property
    def _costs(self) -> dict[Statement | None, OpCost]:
        return {each.op.statement: each for each in self.ops}

    def _sum(self, statements: Iterable[Statement | None], pipe: Pipe | None) -> float:
        found = (self.own.get(each, {}) for each in dict.fromkeys(statements))
        return sum(sum(each.values()) if pipe is None else each.get(pipe, 0.0) for each in found)


_KEPT: WeakKeyDictionary[Plan, dict[tuple[bool, bool], Ranking]] = WeakKeyDictionary()


def ranking_of(build: Build) -> Ranking:
    """It goes by the machine code if the build has that. It is empty for a build with no code."""
    return _kept(build, build.machine is not None)


def steady_ranking(build: Build) -> Ranking:
    """This one is for rules, whose verdict mustn't depend on whether anyone asked for SASS.

    So it goes by PTX, unless the build spills. Only SASS shows spills, so such a build has it.
    """
    spills = bool(build.resources and build.resources.usage.spill_bytes)
    return _kept(build, build.machine is not None and (spills or build.ptx is None))


def _kept(build: Build, is_machine: bool) -> Ranking:
    """A plan's build is made anew at each step, as when its live registers are counted."""
    kept, key = _KEPT.setdefault(build.plan, {}), (is_machine, build.lowered is None)
    if key not in kept:
        listing = build.machine if is_machine else build.ptx
        name = "AMDGCN" if build.ptx is None else "SASS" if is_machine else "PTX"
        kept[key] = rank(build, listing, name) if listing else Ranking()
    return kept[key]


def rank(build: Build, listing: Listing, name: str, estimates: bool = False) -> Ranking:
    """With `estimates`, a profile is left aside."""
    module, kernel = build.plan.reading.module, build.plan.kernel
    if module is None:
        return Ranking()
    functions = sorted(called_by(module, kernel), key=lambda op: op.order)
    ops = [op for function in functions for op in function.walk()]
    often = Frequencies(module, kernel, build.plan.launch)
    iterations = Iterations(build, listing, ops, often)
    clocks: dict[Statement | None, Shares] = defaultdict(lambda: defaultdict(float))
    rates = rates_for(build.target)
    for run in iterations.runs:
        each = run.instruction
        pipe, time = clocks_of(rates, each.kind, each.opcode, each.bits)
        clocks[run.op.statement if run.op else None][pipe] += time * run.times * run.warps
    lowered = ops, often
    if build.lowered and build.lowered.module is not module:
        module = build.lowered.module
        lowered = build.lowered.ops, Frequencies(module, build.lowered.kernel, build.plan.launch)
    for op, pipe, more in unlisted_clocks(build, module, *lowered):
        clocks[op.statement][pipe] += more
    total = sum(sum(each.values()) for each in clocks.values())
    found = None if estimates else measured(build.plan)
    if not found:
        busy = {statement: sum(each.values()) for statement, each in clocks.items()}
        for op, more in waiting_clocks(build, listing, *lowered, busy):
            clocks[op.statement][Pipe.LATENCY] += more
    samples = {op.statement: each for op, each in found.ops.items()} if found else {}
    own = _as_measured(clocks, samples, found.profile) if found else _as_shares(clocks)
    costs = _op_costs(ops, own, iterations.runs, samples)
    loops = [_loop_cost(op, costs, iterations, often) for op in ops if op.is_loop and op.statement]
    ranked = sorted((each for each in loops if each.instructions), key=lambda each: -each.share)
    executed = sum(run.times * run.warps for run in iterations.runs if run.op)
    return Ranking(name, costs, ranked, found.profile if found else None, own, total, executed)


def _scaled(pipes: Shares, factor: float) -> Shares:
    return {pipe: time * factor for pipe, time in pipes.items() if time}


def _as_shares(clocks: dict[Statement | None, Shares]) -> dict[Statement | None, Shares]:
    total = sum(sum(each.values()) for each in clocks.values())
    return {key: _scaled(pipes, 1 / total) for key, pipes in clocks.items()} if total else {}


def _as_measured(
    clocks: dict[Statement | None, Shares],
    samples: dict[Statement | None, MeasuredOp],
    profile: Profile,
) -> dict[Statement | None, Shares]:
    """A profile gives each op's share. What the op spends that on is still the estimate's."""
    shares = {key: profile.share_of(each) for key, each in samples.items()}
    shares[None] = max(1 - sum(shares.values()), 0.0)
    found = {}
    for key, share in shares.items():
        pipes = dict(clocks.get(key, {}))
        if key in samples:
            counted = samples[key]
            needed = max(counted.shared_wavefronts - counted.excess_wavefronts, 1)
            pipes[Pipe.CONFLICT] = pipes.get(Pipe.SHARED, 0.0) * counted.excess_wavefronts / needed
        total = sum(pipes.values())
        found[key] = _scaled(pipes, share / total) if total else {Pipe.ISSUE: share}
    return found


def _shown_as(op: Op) -> Op:
    return next((each for each in op.ancestors() if each.has(Trait.CROSSES_THREADS)), op)


def _op_costs(
    ops: list[Op],
    own: dict[Statement | None, Shares],
    runs: list[Run],
    samples: dict[Statement | None, MeasuredOp],
) -> list[OpCost]:
    counts: dict[Op | None, float] = defaultdict(float)
    for run in runs:
        is_looped = run.op is not None and (run.op.is_loop or bool(run.op.loops))
        counts[run.op] += run.per_iteration if is_looped or run.loop else bool(run.times)
    costs: dict[Op, OpCost] = {}
    for op in ops:
        if op.statement is None or not (own.get(op.statement) or counts[op]):
            continue
        shown = _shown_as(op)
        cost = costs.setdefault(shown, OpCost(shown))
        cost.instructions += counts[op]
        cost.measured += [samples[op.statement]] if op.statement in samples else []
        for pipe, share in own.get(op.statement, {}).items():
            cost.pipes[pipe] += share
    return sorted(costs.values(), key=lambda each: (-each.share, -each.instructions))


def _loop_cost(op: Op, costs: list[OpCost], iterations: Iterations, often: Frequencies) -> LoopCost:
    inside = set(op.walk())
    runs = [run for run in iterations.runs if run.loop in inside]
    matrix = (run for run in runs if run.instruction.kind is InstructionKind.MATRIX)
    top = [each for each in costs if each.op in inside]
    return LoopCost(
        op,
        round(sum(run.per_iteration for run in runs)),
        round(sum(run.per_iteration for run in matrix)),
        iterations.unrolled(op),
        None if op in often.assumed else often.trips(op),
        sum(each.share for each in top),
        sum(each.pipes.get(Pipe.MATRIX, 0.0) for each in top),
        top,
    )
