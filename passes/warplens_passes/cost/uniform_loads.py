"""Tensor loads whose lanes all fetch one value, and what must hold for them to do so."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..base.launch import ScalarArgument
from ..compiler.build import Build
from ..ir import ops
from ..ir.control import ForLoop
from ..ir.model import Op, Value
from ..ir.traits import Trait
from ..ir.trips import constant_of
from ..targets.instructions import InstructionKind
from .addresses import Addresses, is_argument

_SHAPING = (ops.CONVERT, ops.BROADCAST, ops.EXPAND_DIMS, ops.RESHAPE, ops.TRANSPOSE)


@dataclass(frozen=True)
class Multiple:
    """The lanes agree only if this argument is a multiple of the number."""

    argument: Value
    number: int
    # The index wraps around at it, and so only the last tile depends on it.
    is_modulus: bool

    @property
    def name(self) -> str:
        return self.argument.name.removeprefix("%")


@dataclass(frozen=True)
class UniformLoad:
    op: Op
    # Each thread runs so many load instructions for it.
    loads: int
    # These compute its addresses, and nothing else.
    addressing: list[Op]
    # These converts move the copies between threads.
    converts: list[Op]
    # These divisions give all their lanes one quotient.
    quotients: list[Op]
    needs: list[Multiple]
    # Whether a launch shows that the needs are met.
    is_confirmed: bool


def uniform_loads(build: Build) -> Iterator[UniformLoad]:
    """It leaves out a load that costs no more than a scalar one, or whose launch refutes it."""
    assert build.lowered is not None
    addresses, launch = Addresses(), build.plan.launch
    parameters = build.lowered.kernel.body.arguments
    arguments = zip(parameters, launch.arguments if launch else (), strict=False)
    given = {value: each.value for value, each in arguments if isinstance(each, ScalarArgument)}
    for op in build.lowered.ops:
        if not (op.has(Trait.GLOBAL_LOAD) and op.statement and op.result.type.size > 1):
            continue
        lanes = _Lanes(addresses)
        if op.flag("isVolatile") or not lanes.agree(op.operands_as("pointer", "offsets")):
            continue
        needs = list(dict.fromkeys(lanes.needs))
        known = [(given.get(each.argument), each.number) for each in needs]
        if any(isinstance(value, int) and value % number for value, number in known):
            continue
        kinds = [each.kind for each in build.listing.own(op.statement)]
        copies = sum(
            each.statement is op.statement for each in build.lowered.ops if each.kind is op.kind
        )
        loads = -(-kinds.count(InstructionKind.GLOBAL_LOAD) // copies)
        converts = [each for each in op.result.users if each in build.lowered.allocations]
        converts = [each for each in converts if each.kind is ops.CONVERT]
        if converts or (loads > 1 and _per_thread(build, op) > 1):
            is_confirmed = all(isinstance(value, int) for value, _ in known)
            loads = min(loads, _per_thread(build, op))
            yield UniformLoad(
                op, loads, lanes.serving(op), converts, lanes.quotients, needs, is_confirmed
            )


def _per_thread(build: Build, load: Op) -> int:
    layout = build.lowered.module.layout(load.result.type) if build.lowered else None
    return layout.elements_per_thread if layout else 1


class _Lanes:
    """It takes indices not to be negative, as Triton's own analysis does."""

    def __init__(self, addresses: Addresses) -> None:
        self._addresses = addresses
        self.needs: list[Multiple] = []
        self.quotients: list[Op] = []
        self._seen: set[Value] = set()

    def agree(self, values: list[Value]) -> bool:
        """Whether each of these has one value in all its lanes."""
        pending, seen = list(values), self._seen
        seen.update(values)
        while pending:
            sources = self._sources(pending.pop())
            if sources is None:
                return False
            pending += [each for each in sources if each not in seen]
            seen.update(sources)
        return True

    def serving(self, load: Op) -> list[Op]:
        own = {each.op for each in self._seen if each.op and each.type.is_tensor}
        return [
            op
            for op in sorted(own, key=lambda each: each.order)
            if not op.regions
            and all(
                each in own or each is load or each.kind is ops.YIELD for each in op.result.users
            )
        ]

    def _sources(self, value: Value) -> list[Value] | None:
        """Its lanes agree if those of all these do. It is None if they may differ anyway."""
        op = value.op
        if value.type.size == 1 or constant_of(value) is not None or (op and op.kind is ops.SPLAT):
            return []
        if loop := ForLoop.of(op or value.block.owner):
            return [loop.carried_as(value).initial, loop.carried_as(value).yielded]
        if op is None or not (op.kind in _SHAPING or op.has(Trait.ELEMENTWISE)):
            return None
        if op.kind in (*ops.QUOTIENTS, *ops.RIGHT_SHIFTS):
            size = self._block(op.operands[0])
            if size and size > 1:
                self.quotients.append(op)
                return [] if self._divides(size, op) else None
        return op.operands

    def _block(self, value: Value) -> int | None:
        """All its lanes lie in one block of this size, which starts at a multiple of the size."""
        op = value.op
        if op and op.kind in (*_SHAPING, *ops.INTEGER_CASTS):
            return self._block(op.operands[0])
        if op and op.kind in ops.REMAINDERS:
            size = self._block(op.operands[0])
            return size if size and (size == 1 or self._divides(size, op)) else None
        affine = self._addresses.of(value)
        steps = [each.constant for each in affine.steps]
        if not affine.is_exact or any(each is None or each < 0 for each in steps):
            return None
        size = 1 << sum(filter(None, steps)).bit_length()
        return size if affine.base.multiple_of % size == 0 else None

    def _divides(self, size: int, op: Op) -> bool:
        """Whether the size divides the op's divisor, or would if an argument were a multiple."""
        divisor = op.operands[1]
        if op.kind in ops.RIGHT_SHIFTS:
            return (constant_of(divisor) or 0) >= size.bit_length() - 1
        affine = self._addresses.of(divisor)
        if any(affine.steps):
            return False
        if affine.base.multiple_of % size == 0:
            return True
        while divisor.op and divisor.op.kind in (ops.SPLAT, *_SHAPING, *ops.INTEGER_CASTS):
            divisor = divisor.op.operands[0]
        self.needs.append(Multiple(divisor, size, op.kind in ops.REMAINDERS))
        return is_argument(divisor)
