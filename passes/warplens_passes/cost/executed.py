"""How often one thread runs each instruction of a build."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from dataclasses import dataclass

from ..compiler.build import Build
from ..compiler.plan import called_by
from ..ir.model import Op
from ..ir.partitions import worker_around
from ..ir.trips import trip_count
from ..targets.instructions import Instruction, InstructionKind

# A loop with unknown bounds is taken to be long enough to outweigh the code around it.
_ASSUMED_TRIPS = 32
# Unrolling at least doubles a loop. A smaller ratio is a real change.
_UNROLLED = 1.75


def trips_around(op: Op) -> list[int]:
    """Gives the trips of the loops around an op, outermost first."""
    counts = map(trip_count, reversed(op.loops))
    return [_ASSUMED_TRIPS if each is None else each for each in counts]


@dataclass(frozen=True)
class InstructionRun:
    instruction: Instruction
    op: Op | None
    # The innermost loop of the IR that it belongs to.
    loop: Op | None
    times: int


class Executed:
    def __init__(self, build: Build) -> None:
        module = build.plan.reading.module
        assert module is not None
        self.module, self.target = module, build.target
        functions = sorted(called_by(module, build.plan.kernel), key=lambda op: op.order)
        self.ops = [op for function in functions for op in function.walk()]
        self.runs = self._runs(build)
        self._loops = [op for op in self.ops if op.is_loop]

    def _runs(self, build: Build) -> list[InstructionRun]:
        listing = build.listing
        owners = {i.row: op for op in self.ops if op.statement for i in listing.own(op.statement)}
        around = {op: (op.loops, trips_around(op)) for op in self.ops}
        # A worker's code doesn't show the loops in which the default warps start it again.
        unseen = {op: len(w.owner.loops) for op in self.ops if (w := worker_around(op))}
        hidden = 0
        loops: list[Op] = []
        trips: list[int] = []
        runs = []
        for each in listing.instructions:
            op = owners.get(each.row)
            # An instruction with no line, or with a line outside its loop, goes by the one before.
            if op is not None and (not each.loop_depth or around[op][0]):
                (loops, trips), hidden = around[op], unseen.get(op, 0)
            # A loop that the IR doesn't have is a library function's rare path, and counts once.
            times = math.prod(trips[: each.loop_depth + hidden])
            runs.append(InstructionRun(each, op, loops[0] if loops else None, times))
        return runs

    def unrolling(self, other: Executed) -> dict[Op, float]:
        """Says how many times more the compiler unrolled each loop here than in another build.

        An op that both have, with the same types, does the same work in both. So if it seems to
        run four times as many instructions here, this loop has a quarter of the trips.
        """
        if len(self._loops) != len(other._loops):
            return {}
        found = {}
        for loop, twin in zip(self._loops, other._loops, strict=True):
            ours, theirs = self._by_op(loop), other._by_op(twin)
            shared = sorted(ours & theirs, key=lambda key: -theirs[key])
            # The largest ops decide, as a few of a small op's instructions may have moved.
            ratios = [ours[key] / theirs[key] for key in shared[:3]]
            # A change may halve most of the arithmetic, but leaves the matrix work as it is.
            if (own := self._products(loop)) and (twins := other._products(twin)):
                ratios = [own / twins]
            if ratios and (ratio := statistics.median_low(ratios)) >= _UNROLLED:
                found[loop] = ratio
        return found

    def _products(self, loop: Op) -> int:
        matrix = (each for each in self.runs if each.instruction.kind is InstructionKind.MATRIX)
        return sum(each.times for each in matrix if each.loop is loop)

    def _by_op(self, loop: Op) -> Counter[tuple[str, ...]]:
        counts: Counter[tuple[str, ...]] = Counter()
        for each in self.runs:
            if (op := each.op) is not None and each.loop is loop:
                types = (value.type.text for value in (*op.operands, *op.results))
                counts[op.name, *(value.name for value in op.results), *types] += each.times
        return counts
