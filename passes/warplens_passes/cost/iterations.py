"""Finds the IR's loops in a listing, and from that how often a warp runs each instruction."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from warplens_grammar.tree import Statement

from ..compiler.build import Build
from ..compiler.listing import Listing
from ..ir.model import Op
from ..ir.partitions import warps_running
from ..ir.traits import Trait, is_global_access
from ..ir.trips import trip_count
from ..targets.instructions import GLOBAL_KINDS, Instruction, InstructionKind
from .frequencies import Frequencies

_CALL = re.compile(r"CALL|call|s_swap")
_ONE_INSTRUCTION = ("arith.addf", "arith.subf", "arith.mulf", "math.fma")
_PACKED = re.compile(r"v_pk_|F(?:ADD|MUL|FMA)2|.*f32x2|v_dual.*")
# A matrix instruction names its shape, in one of these ways.
_SHAPE = re.compile(r"m(\d+)n(\d+)k(\d+)|(\d+)x(\d+)x(\d+)|MMA\.(?:SP\.)?(16|8)(8)(\d+)")


@dataclass(eq=False)
class MachineLoop:
    parent: MachineLoop | None
    # It leaves out the code of the loops inside it.
    code: list[Instruction] = field(default_factory=list)
    # It is None for a loop that the IR doesn't have, such as one in a library's function.
    source: Op | None = None
    # One trip does this many of the source's iterations.
    copies: int = 1
    # The compiler may add loops for the iterations that are left over. Those aren't main.
    is_main: bool = False

    @property
    def real(self) -> MachineLoop | None:
        """It is this loop, or else the nearest one around it that the IR has."""
        return self if self.source else self.parent and self.parent.real


@dataclass(frozen=True, slots=True)
class Run:
    instruction: Instruction
    op: Op | None
    # This is the innermost loop of the IR that it is part of.
    loop: Op | None
    # What it adds to the instructions of one iteration of that loop.
    per_iteration: float
    # How often one warp runs it, and how many warps do.
    times: float
    warps: int


class Iterations:
    def __init__(self, build: Build, listing: Listing, ops: list[Op], often: Frequencies) -> None:
        self._build, self._often, self._code = build, often, listing.instructions
        self._owners = {i.row: op for op in ops if op.statement for i in listing.own(op.statement)}
        self._around = {op: [op, *op.loops] if op.is_loop else op.loops for op in ops}
        self._made: dict[Statement | None, list[Op]] = defaultdict(list)
        for op in build.lowered.ops if build.lowered else ops:
            self._made[op.statement].append(op)
        self._loops: dict[tuple[int, ...], MachineLoop] = {}
        for each in self._code:
            if loop := self._loop_at(each.loops):
                loop.code.append(each)
        self._by_source: dict[Op, list[MachineLoop]] = defaultdict(list)
        for nest, loop in self._loops.items():
            loop.source = self._source(loop, nest[-1])
            if loop.source:
                loop.copies = self._copies(loop.source, loop.code) or 1
                self._by_source[loop.source].append(loop)
        for source, loops in self._by_source.items():
            fitting = [each.copies for each in loops if each.copies <= often.trips(source)]
            copies = max(fitting, default=min(each.copies for each in loops))
            for loop in loops:
                loop.is_main = loop.copies == copies
        self.runs = self._runs()

    def unrolled(self, source: Op) -> int:
        """How many of a loop's iterations stand in the code one after another."""
        mains = [each.copies for each in self._by_source.get(source, ()) if each.is_main]
        return mains[0] if mains else trip_count(source) or 1

    def _loop_at(self, nest: tuple[int, ...]) -> MachineLoop | None:
        if nest and nest not in self._loops:
            self._loops[nest] = MachineLoop(self._loop_at(nest[:-1]))
        return self._loops.get(nest)

    def _source(self, loop: MachineLoop, header: int) -> Op | None:
        outer = loop.parent and loop.parent.real
        taken = self._around[outer.source] if outer and outer.source else []
        owners = [op for each in loop.code if (op := self._owners.get(each.row))]
        for each in loop.code:
            op = self._owners.get(each.row) if each.jump == header else None
            if op and op.is_loop and op not in taken:
                return op
        # With no line on its branch, it is the outermost loop that most of its code is in.
        votes = Counter(each for op in owners for each in self._around[op] if each not in taken)
        found = [each for each, count in votes.items() if 2 * count > len(owners)]
        if not found or (len(set(owners)) == 1 and owners[0].has(Trait.FOREIGN, Trait.VERY_SLOW)):
            return None
        # Only a loop with constant bounds can have been unrolled away.
        return min(found, key=lambda op: (trip_count(op) is not None, len(op.loops)))

    def _copies(self, source: Op, code: list[Instruction]) -> int:
        """Holds what some ops must do in one iteration against what this code does of them."""
        own: dict[Op, list[Instruction]] = defaultdict(list)
        for each in code:
            if (op := self._owners.get(each.row)) and source in self._around[op]:
                own[op].append(each)
        ratios: dict[bool, list[float]] = {True: [], False: []}
        for op, instructions in own.items():
            inner = [trip_count(each) for each in op.loops[: len(op.loops) - len(source.loops) - 1]]
            made = [each for each in self._made[op.statement] if each.loops]
            ratio = max((self._done(each, instructions) for each in made), default=0.0)
            for trips in inner:
                ratio = ratio / trips if trips else 0.0
            if ratio:
                ratios[op.name not in _ONE_INSTRUCTION].append(ratio)
        found = sorted(ratios[True] or ratios[False])
        return round(found[len(found) // 2]) if found else 0

    def _done(self, op: Op, code: list[Instruction]) -> float:
        """How many times over these instructions do an op's work. It is 0 if that can't be told."""
        lowered = self._build.lowered
        if op.has(Trait.DOT):
            shapes = (_SHAPE.search(e.opcode) for e in code if e.kind is InstructionKind.MATRIX)
            done = 0.0
            for rows, columns, depth in (map(int, filter(None, e.groups())) for e in shapes if e):
                # Four warps share an instruction of 64 rows.
                done += (16 if rows == 64 and columns > 4 else rows) * columns * depth
            tile = lowered and lowered.module.layout(op.operand("accumulator").type)
            if not tile or op.operand("a").type.element.text == "f32" or op.has(Trait.SCALED):
                return 0.0
            elements = tile.elements_per_thread * self._build.target.warp_size
            return done / elements / op.operand("a").type.shape[-1]
        if is_global_access(op):
            pointer = op.operand("pointer")
            value, width = op.optional_operand("offsets") or pointer, pointer.type.pointee_bits
            done = sum(each.bits for each in code if each.kind in GLOBAL_KINDS) / max(width, 8)
        elif op.name in _ONE_INSTRUCTION and op.result.type.element.text in ("f32", "f64"):
            if op.parent and op.parent.has(Trait.CROSSES_THREADS):
                return 0.0
            kinds, value = (InstructionKind.FLOAT, InstructionKind.DOUBLE), op.result
            done = sum(2 if _PACKED.match(e.opcode) else 1 for e in code if e.kind in kinds)
        else:
            return 0.0
        layout = lowered and lowered.module.layout(value.type)
        if value.type.is_tensor and not layout:
            return 0.0
        return done / (1 << sum(map(bool, layout.register)) if layout else 1)

    def _rare(self) -> set[int]:
        """An op's own code may jump over a call or a loop, which serves its unusual inputs."""
        code, rows = self._code, [each.row for each in self._code]
        rare = {each.row for each in code if each.in_routine}
        marks = [
            index
            for index, each in enumerate(code)
            if (op := self._owners.get(each.row)) and _may_branch(op)
            if _CALL.match(each.opcode) or (each.loops and not self._loops[each.loops].source)
        ]
        done = -1
        for mark in marks:
            if mark < done:
                continue
            for start in range(mark, max(mark - _LONGEST_RARE, -1), -1):
                jump, op = code[start].jump, self._owners.get(rows[start])
                is_outside = not code[start].loops or self._loops[code[start].loops].source
                if jump is not None and jump > rows[mark] and is_outside:
                    if op is None or _may_branch(op):
                        done = bisect_left(rows, jump)
                        rare.update(rows[start + 1 : done])
                    break
        return rare

    def _runs(self) -> list[Run]:
        often, rare, runs = self._often, self._rare(), []
        mains = {op: sum(e.is_main for e in loops) for op, loops in self._by_source.items()}
        repeated = {
            self._owners.get(each.row)
            for loop in self._loops.values()
            for each in (loop.code if loop.is_main else ())
        }
        left_over = self._left_over()
        warps = {op: warps_running(op) for op in self._around}
        is_ttgir = self._build.plan.reading.unit.stage == "ttgir"
        assert self._build.resources is not None
        latest = self._build.plan.kernel
        for each in self._code:
            op = self._owners.get(each.row)
            machine = self._loops[each.loops].real if each.loops else None
            loop = machine.source if machine else None
            # An instruction with no line, or with a line outside its loop, goes by the one before.
            if op and (loop is None or loop in self._around[op]):
                latest = op
            around = self._around[latest]
            if machine and loop:
                part = machine.is_main / machine.copies / mains[loop]
                times = often.iterations(loop) * part
            else:
                part, times = 0.0, often.iterations(latest.function or latest)
            inside = around[: around.index(loop)] if loop in around else [] if loop else around
            times *= self._chance(latest, loop) if loop is None or loop in around else 1
            if each.row in rare or (op in repeated and not left_over.isdisjoint(inside)):
                part = times = 0.0
            # A loop that was unrolled away has its code among that of the loop around it.
            for inner in reversed(inside):
                if inner in mains:
                    break
                part = (part if loop else bool(times)) / (trip_count(inner) or 1)
                loop = inner
            threads = warps[latest] if is_ttgir else self._build.resources.num_warps
            runs.append(Run(each, op, loop, part, times, threads))
        return runs

    def _left_over(self) -> set[Op]:
        """These loops have whole iterations outside them, whose work is counted inside."""
        outside: dict[Op, list[Instruction]] = defaultdict(list)
        for each in self._code:
            op = self._owners.get(each.row)
            machine = self._loops[each.loops].real if each.loops else None
            for source in self._around[op] if op else ():
                if machine and machine.source is source:
                    break
                outside[source].append(each)
        return {op for op in self._by_source if self._copies(op, outside[op])}

    def _chance(self, op: Op, loop: Op | None) -> float:
        """How likely the conditions between a loop and an op in it are to let the op run."""
        chance, often = 1.0, self._often
        for inner in (op, *op.ancestors()):
            outer = inner.parent
            if inner is loop or outer is None or outer is loop:
                break
            if outer.name == "scf.if":
                chance *= often.of(inner) / often.of(outer) if often.of(outer) else 0.0
            elif outer.is_function and often.iterations(outer):
                chance *= often.of(inner) / often.iterations(outer)
        return chance


# No library's rare path has more instructions than this before its loop or its call.
_LONGEST_RARE = 200


def _may_branch(op: Op) -> bool:
    return op.has(Trait.FOREIGN, Trait.VERY_SLOW, Trait.SLOW)
