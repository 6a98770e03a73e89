"""A kernel's weighted cost: what one thread executes, counted in simple instructions.

docs/fixes.md says where the weights come from.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from ..base.target import Target
from ..compiler.build import Build
from ..ir import ops
from ..ir.converts import movement_of
from ..ir.layouts.movement import Movement
from ..ir.model import Module, Op, Value, module_integer
from ..ir.staging import shared_access
from ..ir.traits import Trait, is_elementwise, is_global_access, work_per_element
from ..targets.instructions import MEMORY_KINDS, Instruction, InstructionKind
from .banks import banking
from .executed import Executed, trips_around


class Effort(Enum):
    """A class of work. Each value holds its name, its plural and its weight.

    The weight of an access is for 32 bits of one thread.
    """

    BARRIER = "barrier", "barriers", 16
    SHARED = "shared access", "shared accesses", 4
    SHUFFLE = "shuffle", "shuffles", 4
    # A pass through the banks that an access with no conflict wouldn't need.
    CONFLICT = "bank pass", "bank passes", 4
    GLOBAL = "global access", "global accesses", 4
    SPECIAL = "special-function instruction", "special-function instructions", 8
    DOUBLE = "fp64 instruction", "fp64 instructions", 2
    SIMPLE = "simple instruction", "simple instructions", 1
    # The work of the matrix units, which is taken from the shapes of the dots.
    MATRIX = "matrix operation", "matrix operations", 1

    def __init__(self, noun: str, plural: str, weight: int) -> None:
        self.noun, self.plural, self.weight = noun, plural, weight


# A change of less than this share of the weighted cost is too small to count as a gain or a loss.
NOTABLE_SHARE = 0.03
# Other work mostly hides behind global accesses, so where those are the most a gain must be larger.
_MEMORY_BOUND_SHARE = 0.15
_FAST_DOUBLES = re.compile(r"80|90|100|gfx9(?:0a|4.|5.)")
_SLOW_DOUBLE_WEIGHT = 64
# These are for fetching a word, beyond its access. Blocks share a dot's operands through the
# cache, and a kernel with no dot runs at the speed of the memory.
_CACHED_WEIGHT, _STREAMED_WEIGHT = 12, 28
# The matrix units do this many multiply-adds in the time of a simple one.
_MATRIX_SPEED = 16
_EFFORTS = {
    **dict.fromkeys(MEMORY_KINDS - {InstructionKind.CONSTANT_LOAD}, Effort.GLOBAL),
    InstructionKind.BARRIER: Effort.BARRIER,
    InstructionKind.SHARED_LOAD: Effort.SHARED,
    InstructionKind.SHARED_STORE: Effort.SHARED,
    InstructionKind.SHUFFLE: Effort.SHUFFLE,
    InstructionKind.SPECIAL: Effort.SPECIAL,
}
_DOUBLE = re.compile(r"[._]f64")
# PTX leaves these to ptxas, which builds them on a reciprocal.
_DIVISION = re.compile(r"(?:div|rem)\.")

# A class of work, and whether it is inside a loop.
Place = tuple[Effort, bool]


@dataclass
class Work:
    # How many instructions the code has, however often they run.
    counts: Counter[Place] = field(default_factory=Counter)
    # Their weights, times how often they run.
    costs: Counter[Place] = field(default_factory=Counter)
    # The part of the cost that bank conflicts add, by their number of ways.
    conflicts: Counter[int] = field(default_factory=Counter)
    # The same cost, by the op that has the conflict.
    conflicts_by_op: Counter[Op] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.costs.total()

    def hides(self, saved: int) -> bool:
        """Whether a saving would vanish behind the waits for global memory."""
        memory = sum(self.costs[Effort.GLOBAL, looped] for looped in (True, False))
        return 2 * memory > self.total and saved < _MEMORY_BOUND_SHARE * self.total

    def add(self, effort: Effort, count: int, weight: int, loops: list[int]) -> None:
        """`weight` is for them all, and `loops` has the trips of each loop around them."""
        self.counts[effort, bool(loops)] += count
        self.costs[effort, bool(loops)] += weight * math.prod(loops)


def compiled_work(before: Build, after: Build) -> tuple[Work, Work]:
    """Counts the PTX or AMDGCN of a kernel before and after a change.

    What instructions don't show is taken from the layouts.
    """
    old, new = Executed(before), Executed(after)
    return _counted(old, old.unrolling(new)), _counted(new, new.unrolling(old))


def _counted(executed: Executed, unrolling: dict[Op, float]) -> Work:
    target = executed.target
    work = _unlisted_work(executed.module, executed.ops, target)
    weights = _weights(target)
    for each in executed.runs:
        effort, looped = _effort(each.instruction), each.instruction.loop_depth > 0
        weight = weights[effort] * max(each.instruction.bits // 32, 1)
        copies = unrolling.get(each.loop, 1) if looped and each.loop else 1
        work.counts[effort, looped] += 1
        work.costs[effort, looped] += round(weight * each.times / copies)
    return work


def estimated_work(module: Module, function: Op, target: Target) -> Work:
    """Goes by the ops, and by how many elements their layouts give each thread."""
    own = list(function.walk())
    work, weights = _unlisted_work(module, own, target), _weights(target)
    for op in own:
        for effort, count in _instructions(module, op):
            work.add(effort, count, count * weights[effort], trips_around(op))
    return work


def _effort(instruction: Instruction) -> Effort:
    if instruction.kind in MEMORY_KINDS or instruction.kind is InstructionKind.MOVE:
        return _EFFORTS.get(instruction.kind, Effort.SIMPLE)
    if _DIVISION.match(instruction.opcode):
        return Effort.SPECIAL
    plain = Effort.DOUBLE if _DOUBLE.search(instruction.opcode) else Effort.SIMPLE
    return _EFFORTS.get(instruction.kind, plain)


def _weights(target: Target) -> dict[Effort, int]:
    weights = {effort: effort.weight for effort in Effort}
    if not _FAST_DOUBLES.fullmatch(target.arch):
        weights[Effort.DOUBLE] = _SLOW_DOUBLE_WEIGHT
    return weights


def _unlisted_work(module: Module, own: list[Op], target: Target) -> Work:
    work = Work()
    per_word = _CACHED_WEIGHT if any(op.has(Trait.DOT) for op in own) else _STREAMED_WEIGHT
    for op in own:
        threads = (module_integer(op, "ttg.num-warps") or 4) * target.warp_size
        access = shared_access(module, op)
        layout = module.layout(access.buffer.type) if access else None
        if access and layout and (found := banking(access, layout, target)) and found.ways > 1:
            passes, loops = found.passes - found.passes // found.ways, trips_around(op)
            # An access of a wide warp takes two passes even with no conflict.
            weight = passes * Effort.CONFLICT.weight * 32 // target.warp_size
            work.add(Effort.CONFLICT, passes, weight, loops)
            work.conflicts[found.ways] += weight * math.prod(loops)
            work.conflicts_by_op[op] = weight * math.prod(loops)
        elif op.has(Trait.DOT):
            products = op.operand("accumulator").type.size * op.operand("a").type.shape[-1]
            work.add(Effort.MATRIX, 0, products // _MATRIX_SPEED // threads, trips_around(op))
        elif moved := _global_bytes(op):
            work.add(Effort.GLOBAL, 0, moved * per_word // 4 // threads, trips_around(op))
    return work


def _global_bytes(op: Op) -> int:
    """An element that several threads access counts once, as they share it through the cache."""
    shaped = [each.type for each in (*op.operands, *op.results) if each.type.is_shaped]
    if shaped and is_global_access(op):
        return shaped[0].size * op.operand("pointer").type.pointee_bits // 8
    if shaped and op.has(Trait.TILE_LOAD, Trait.TILE_STORE):
        return max(each.bytes for each in shaped)
    return 0


def _instructions(module: Module, op: Op) -> Iterator[tuple[Effort, int]]:
    tensors = [each for each in (*op.results, *op.operands) if each.type.is_tensor]
    if op.kind is ops.CONVERT:
        movement = movement_of(module, op)
        if movement is Movement.LANES:
            yield Effort.SHUFFLE, _words(module, op.result)
        elif movement is None or movement is Movement.WARPS:
            yield Effort.SHARED, sum(_words(module, each) for each in tensors)
            yield Effort.BARRIER, 2
    elif op.has(Trait.STAGES) and tensors:
        yield Effort.SHARED, _words(module, tensors[0])
    elif is_global_access(op):
        pointer = op.operand("pointer")
        bits = _elements(module, tensors[0] if tensors else pointer) * pointer.type.pointee_bits
        yield Effort.GLOBAL, max(bits // 32, 1)
    elif op.has(Trait.CROSSES_THREADS) and tensors:
        yield Effort.SIMPLE, max(_elements(module, each) for each in tensors)
    elif is_elementwise(op):
        elements = _elements(module, op.result)
        wide = any(each.type.element.text == "f64" for each in (*op.operands, op.result))
        if op.has(Trait.SLOW) and not wide:
            yield Effort.SPECIAL, elements
        else:
            yield Effort.DOUBLE if wide else Effort.SIMPLE, elements * work_per_element(op)


def _elements(module: Module, value: Value) -> int:
    layout = module.layout(value.type)
    return layout.elements_per_thread if layout else 1


def _words(module: Module, tensor: Value) -> int:
    return max(_elements(module, tensor) * tensor.type.element_bits // 32, 1)
