"""The loads that a loop waits for in the iteration that uses them, and why Triton left them so."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from ..compiler.build import Build
from ..ir import ops
from ..ir.layouts.names import MATRIX
from ..ir.model import Op, Value
from ..ir.traits import Trait, is_elementwise
from ..targets.table import matrices_for
from .accesses import Access, accesses

# NVIDIA's asynchronous copy moves no less.
LEAST_COPY_BITS = 32
# These hand a tile on, as views and allocations do.
_CARRYING = (ops.CONVERT, ops.IN_THREAD_TRANSPOSE, ops.TRANSPOSE, ops.RESHAPE, ops.SHARED_LOAD)
# Triton pipelines no loop that has one of these.
_FORBIDDING = ("tt.print", "tt.assert", ops.BARRIER.name, ops.GPU_BARRIER.name)


class Obstacle(Enum):
    WHILE = auto()
    # It is a barrier, a print or an assert in the loop.
    EFFECT = auto()
    BRANCH = auto()
    # A warp-group MMA transposes only 16-bit operands by itself.
    ORDER = auto()
    NARROW = auto()
    # Unless a loop has stages of its own, Triton pipelines only the operands of dots.
    NO_DOT = auto()


@dataclass(frozen=True)
class WaitedLoad:
    access: Access
    # It is None where no cause is known.
    obstacle: Obstacle | None
    culprits: list[Op]
    # These loads of the same loop are pipelined.
    ahead: list[Op]

    @property
    def load(self) -> Op:
        return self.access.op

    @property
    def loop(self) -> Op:
        return self.load.loops[0]

    @property
    def waiting(self) -> list[Op]:
        """These ops hand the tile on, and so are where a profile finds the wait."""
        return [op for op, _ in _reached(self.load) if op.has(Trait.STAGES)]


def stages_asked(build: Build, loop: Op) -> int:
    """For TTGIR with no JSON beside it, this is the target's default."""
    own = loop.integer("tt.num_stages")
    return build.data.options.get("num_stages", 1) if own is None else own


def stalls(build: Build) -> Iterator[WaitedLoad]:
    for access in accesses(build):
        load = access.op
        if not load.has(Trait.GLOBAL_LOAD) or not load.loops:
            continue
        loop, dots = load.loops[0], _dots_fed(load)
        inside = list(loop.walk())[1:]
        # Around an inner loop, what looks like pipelining is that loop's prologue.
        if any(op.is_loop for op in inside):
            continue
        ahead = [op for op in inside if _is_async_copy(op) or _is_prefetch(op)]
        can_pipeline = build.target.backend == "hip" or matrices_for(build.target) is not None
        if dots:
            obstacle, culprits = _obstacle(build, access, dots, inside)
            if ahead or (obstacle and can_pipeline and stages_asked(build, loop) > 1):
                yield WaitedLoad(access, obstacle, culprits, ahead)
        elif can_pipeline and not ahead and _only_lacks_stages(build, access, inside):
            yield WaitedLoad(access, Obstacle.NO_DOT, [], [])


def _obstacle(
    build: Build, access: Access, dots: list[Op], inside: list[Op]
) -> tuple[Obstacle | None, list[Op]]:
    load, loop = access.op, access.op.loops[0]
    if loop.kind is ops.WHILE:
        return Obstacle.WHILE, [loop]
    if effects := [op for op in inside if op.name in _FORBIDDING]:
        return Obstacle.EFFECT, effects
    outermost = [op.ancestor_in(loop.body) for op in (load, *dots)]
    branches = [op if op and op.kind is ops.IF else None for op in outermost]
    if branch := branches[0] or (branches[1] if all(branches[1:]) else None):
        return Obstacle.BRANCH, [branch]
    if _is_transposed_in_registers(access):
        return Obstacle.ORDER, dots[:1]
    is_narrow = build.target.backend == "cuda" and 0 < access.bits < LEAST_COPY_BITS
    return Obstacle.NARROW if is_narrow else None, []


def _is_transposed_in_registers(access: Access) -> bool:
    axis, run = access.contiguous
    for user in access.op.result.users:
        shared = user.result.type.encoding if user.kind is ops.SHARED_ALLOC else None
        if shared and shared.name == "ttg.nvmma_shared" and len(access.type.shape) == 2 and run > 1:
            return axis != (0 if "transposed = true" in shared.text else 1)
    return False


def _only_lacks_stages(build: Build, access: Access, inside: list[Op]) -> bool:
    load, loop = access.op, access.op.loops[0]
    if loop.kind is not ops.FOR or "tt.num_stages" in loop.attributes or load.parent is not loop:
        return False
    if any(op.has(Trait.DOT, Trait.ATOMIC, Trait.CALL) or op.name in _FORBIDDING for op in inside):
        return False
    is_wide = access.bits >= LEAST_COPY_BITS and access.contiguous[1] > 1
    return is_wide and not load.flag("isVolatile") and _moves(load.operands, loop)


def _moves(values: list[Value], loop: Op) -> bool:
    """Whether any of these depends on the loop's counter, or on a value that it carries."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        if value not in seen and value.is_inside(loop):
            if value.op is None:
                return True
            seen.add(value)
            pending += value.op.operands
    return False


def _reached(load: Op) -> Iterator[tuple[Op, int]]:
    """Each use of the loaded tile in this iteration, through ops that hand it on."""
    pending, seen = list(load.result.uses), set()
    while pending:
        op, index = use = pending.pop()
        if use in seen or op.loops[:1] != load.loops[:1]:
            continue
        seen.add(use)
        yield use
        if op.kind is ops.SHARED_STORE and op.roles[index] == "value":
            pending += [each for each in op.operand("buffer").uses if each[0].order > op.order]
        elif op.kind is ops.YIELD and op.parent and op.parent.kind is ops.IF:
            pending += op.parent.results[index].uses
        elif op.kind in _CARRYING or op.has(Trait.VIEW, Trait.ALLOCATES) or is_elementwise(op):
            # Added to what another dot gave, as a bias is, it is no operand of its own.
            mixed = len(op.operands) > 1 and op.result.type.has_encoding(*MATRIX)
            pending += [] if mixed and is_elementwise(op) else op.result.uses


def _dots_fed(load: Op) -> list[Op]:
    return [op for op, at in _reached(load) if op.has(Trait.DOT) and op.roles[at] in ("a", "b")]


def _is_async_copy(op: Op) -> bool:
    return op.has(Trait.ASYNC) and op.has(Trait.ASYNC_LOAD, Trait.TILE_LOAD)


def _is_prefetch(op: Op) -> bool:
    if not op.has(Trait.GLOBAL_LOAD) or not op.result.type.is_tensor or _dots_fed(op):
        return False
    return any(user.kind is ops.SHARED_STORE for user, _ in _reached(op))


def tile_loads(build: Build) -> int:
    """Pipelining adds to these, as it puts the first iterations' loads before the loop."""
    every = build.lowered.ops if build.lowered else ()
    return sum(op.has(Trait.GLOBAL_LOAD, Trait.ASYNC_LOAD) for op in every)


def is_untouched(build: Build) -> bool:
    """Whether the pipeliner could be run on this TTGIR, as it has left nothing there."""
    every = build.lowered.ops if build.lowered else ()
    marks = (Trait.SPECIALISES, Trait.ON_TENSOR_CORE_QUEUE)
    return not any(
        _is_async_copy(op) or op.has(*marks) or op.kind in (ops.SHARED_STORE, ops.BUFFER_LOAD)
        for op in every
    )
