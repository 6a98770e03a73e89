"""How often a program runs each op, going by constants and by the scalars of a saved launch."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from ..base.launch import Launch, ScalarArgument
from ..compiler.plan import called_by
from ..ir import ops
from ..ir.control import Conditional, ForLoop
from ..ir.model import Block, Module, Op, Value
from ..ir.traits import Trait
from ..ir.trips import constant_of

# A loop with unknown bounds is taken to be long enough to outweigh the code around it.
ASSUMED_TRIPS = 32
# Bounds and conditions may depend on the program and on outer loops, so this many are tried.
_SAMPLES = 32
# Multiples of these fall evenly between 0 and 1, and out of step with one another.
_STRIDES = tuple(math.sqrt(prime) % 1 for prime in (2, 3, 5, 7, 11, 13, 17, 19))
_DEEPEST = 100


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_ARITHMETIC: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.shli": lambda left, right: left << min(right, 64),
    "arith.select": lambda condition, if_true, if_false: if_true if condition else if_false,
    **dict.fromkeys(("arith.shrsi", "arith.shrui"), operator.rshift),
    **dict.fromkeys(("arith.divsi", "arith.divui"), _quotient),
    **dict.fromkeys(("arith.remsi", "arith.remui"), lambda a, b: a - b * _quotient(a, b)),
    **dict.fromkeys(("arith.ceildivsi", "arith.ceildivui"), lambda a, b: -(-a // b)),
    **dict.fromkeys(("arith.minsi", "arith.minui"), min),
    **dict.fromkeys(("arith.maxsi", "arith.maxui"), max),
    **dict.fromkeys((each.name for each in ops.INTEGER_CASTS), int),
}
# They are in the order of `arith.cmpi`'s predicates: the signed ones, and then the unsigned.
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_COMPARISONS = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)


class Frequencies:
    """Each figure is a mean over the programs of the grid."""

    def __init__(self, module: Module, kernel: Op, launch: Launch | None) -> None:
        self._functions = {op.symbol: op for op in called_by(module, kernel)}
        self._kernel, self._launch = kernel, launch
        # The bounds of these loops couldn't be worked out.
        self.assumed: set[Op] = set()
        self._known: dict[Value, int | None] = {}
        self._sample = 0
        self._is_varied = False
        totals: dict[Block, float] = {}
        for self._sample in range(_SAMPLES):
            self._known = self._arguments()
            self._enter(kernel, 1.0, totals, ())
            if not self._is_varied:
                break
        self._times = {block: total / (self._sample + 1) for block, total in totals.items()}

    def of(self, op: Op) -> float:
        return self._times.get(op.block, 0.0)

    def iterations(self, owner: Op) -> float:
        """How often a loop's or a function's body runs in all."""
        return self._times.get(owner.regions[-1][0], 0.0)

    def trips(self, loop: Op) -> float:
        return self.iterations(loop) / self.of(loop) if self.of(loop) else 0.0

    def _arguments(self) -> dict[Value, int | None]:
        given = self._launch.arguments if self._launch else ()
        return {
            value: int(each.value)
            for value, each in zip(self._kernel.body.arguments, given, strict=False)
            if isinstance(each, ScalarArgument) and isinstance(each.value, int)
        }

    def _enter(
        self, owner: Op, times: float, totals: dict[Block, float], callers: tuple[Op, ...]
    ) -> None:
        for region, factor in zip(owner.regions, self._factors(owner), strict=False):
            reached = self._reached(region)
            for block in region:
                own = times * factor * (block in reached)
                totals[block] = totals.get(block, 0.0) + own
                for op in block.ops:
                    if op.regions:
                        self._enter(op, own, totals, callers)
                    elif (callee := self._callee(op)) and callee not in callers:
                        self._enter(callee, own, totals, (*callers, callee))

    def _reached(self, region: list[Block]) -> set[Block]:
        """An early return is a branch. One on an unknown condition is taken to go both ways."""
        blocks, reached, pending = {each.label: each for each in region}, set(), region[:1]
        while pending:
            if (block := pending.pop()) not in reached:
                reached.add(block)
                labels = block.ops[-1].successors if block.ops else ()
                if labels and block.ops[-1].name == "cf.cond_br":
                    holds = self._value(block.ops[-1].operands[0])
                    labels = labels if holds is None else (labels[not holds],)
                pending += [blocks[each] for each in labels]
        return reached

    def _callee(self, op: Op) -> Op | None:
        name = getattr(op.attributes.get("callee"), "name", None) if op.has(Trait.CALL) else None
        return self._functions.get(name) if name else None

    def _factors(self, op: Op) -> list[float]:
        """How often each of an op's regions runs when the op runs once."""
        if op.is_loop:
            trips = self._trips(op)
            if trips is None:
                self.assumed.add(op)
            return [ASSUMED_TRIPS if trips is None else trips] * len(op.regions)
        if conditional := Conditional.of(op):
            holds = self._value(conditional.condition)
            unknown = 1 / len(conditional.arms)
            return [unknown, unknown] if holds is None else [bool(holds), not holds]
        return [1] * len(op.regions)

    def _trips(self, op: Op) -> int | None:
        loop = ForLoop.of(op)
        if loop is None:
            return None
        lower, upper, step = map(self._value, (loop.lower_bound, loop.upper_bound, loop.step))
        if lower is None or upper is None or step is None or step <= 0:
            return None
        trips = max(-((lower - upper) // step), 0)
        self._known[loop.counter] = lower + step * self._pick(trips, 3 + len(op.loops))
        return trips

    def _pick(self, count: int, dimension: int) -> int:
        self._is_varied |= count > 1
        return int(count * ((self._sample + 0.5) * _STRIDES[dimension % len(_STRIDES)] % 1))

    def _value(self, value: Value, depth: int = 0) -> int | None:
        if value not in self._known:
            is_scalar = value.op is not None and not value.type.is_shaped
            found = self._evaluate(value, depth) if is_scalar and depth < _DEEPEST else None
            # A number that has left 64 bits would have wrapped.
            self._known[value] = found if found is None or abs(found) < 1 << 63 else None
            partition = value.block.owner
            if value.op is None and partition and partition.has(Trait.SPECIALISES):
                captures = partition.operands or (partition.parent or partition).operands
                self._known[value] = self._value(captures[value.index], depth + 1)
        return self._known[value]

    def _evaluate(self, value: Value, depth: int) -> int | None:
        op = value.op
        assert op is not None
        if op.kind is ops.CONSTANT:
            return int(op.flag("value")) if value.type.text == "i1" else constant_of(value)
        if op.name in ("tt.get_program_id", "tt.get_num_programs"):
            axis = op.integer("axis") or 0
            if self._launch is None:
                return None
            size = self._launch.grid[axis] if axis < len(self._launch.grid) else 1
            return size if op.name == "tt.get_num_programs" else self._pick(size, axis)
        rule = _ARITHMETIC.get(op.name)
        if op.kind is ops.COMPARE:
            rule = _COMPARISONS[op.integer("predicate") or 0]
        operands = [self._value(each, depth + 1) for each in op.operands] if rule else []
        try:
            return None if rule is None or None in operands else int(rule(*operands))
        except (ZeroDivisionError, ValueError):
            return None
