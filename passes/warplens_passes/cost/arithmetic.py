"""Finds arithmetic that has a cheaper form, and how much of its time that form would save.

The counts of instructions are those of Triton 3.9. An action's price is from a compile.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from warplens_grammar.locations import places_of

from ..base.launch import ScalarArgument
from ..compiler.build import Build
from ..compiler.lowered import Lowered
from ..ir import ops
from ..ir.doubles import Promotion, fits_single, has_double_data, promotions
from ..ir.model import Op, Value
from ..ir.repeats import distinct_per_thread, float_constant, loops_left, seed_of
from ..ir.traits import Trait, is_elementwise
from ..ir.trips import constant_of
from ..ir.unit import Unit
from ..targets.instructions import Instruction
from ..targets.rates import clocks_of, rates_for
from .ranking import Ranking


class Excess(Enum):
    """A kind of arithmetic that costs more than it needs to."""

    DOUBLE = auto()
    # The first has a cheaper form for operands that aren't negative, and the second has none.
    SIGNED_DIVISION = auto()
    INTEGER_DIVISION = auto()
    FLOAT_DIVISION = auto()
    EXPONENTIAL = auto()
    # The result of the second is only stored.
    ROUNDING = auto()
    STORED_ROUNDING = auto()


@dataclass(frozen=True)
class Costly:
    excess: Excess
    # It is an op of the lowered module.
    op: Op
    # The remedy saves this share of the kernel's time, if instructions are what it waits for.
    saved: float
    promotion: Promotion | None = None


# A divisor must serve this many elements of a thread, unless it serves a whole loop.
_LEAST_REUSE = 4
_DIVIDES = re.compile(r"(?:div|rem)\.[su]|[vs]_mul_hi_u32")
_DIVIDES_FLOATS = re.compile(r"div\.full\.f32|v_div_fixup_f32")
# ptxas adds a compare and two multiplies to the first. AMD's form ends in the second.
_KEEPS_DENORMALS = re.compile(r"ex2\.approx\.f32|v_ldexp_f32")
_EXP2 = re.compile(r"v_exp_f32|v_(?:pk_)?mul_f32")
# A cast in software adds half a unit, and tests for NaN.
_ROUNDS_IN_SOFTWARE = re.compile(r"v_add3_u32|v_cmp_[ou]_f32")
# These turn a quotient that is one bit short into another integer.
_STEPS = ("arith.fptosi", "arith.fptoui", "math.floor", "math.ceil", "math.trunc")


def costly_arithmetic(build: Build, ranking: Ranking) -> list[Costly]:
    lowered = build.lowered
    if lowered is None:
        return []
    finder = _Finder(build, lowered, ranking)
    found = (finder.judged(op) for op in lowered.ops if op.statement and op.results)
    return [*finder.doubles(), *filter(None, found)]


def promotions_in(unit: Unit, kernel: Op, own: list[Op]) -> list[Promotion]:
    def source_of(op: Op) -> object:
        return places_of(unit.tree, op.statement) if op.statement else ()

    found = list(promotions(own, source_of))
    return [] if found and has_double_data(kernel) else found


def divides_negative(build: Build, op: Op) -> bool:
    """Whether the saved launch gives a negative number as an operand of this division."""
    launch, function = build.plan.launch, op.function
    if not (launch and function and function.statement is build.plan.kernel.statement):
        return False
    given = dict(zip(function.body.arguments, launch.arguments, strict=False))
    operands = (given.get(seed_of(each)) for each in op.operands)
    return any(isinstance(each, ScalarArgument) and float(each.value) < 0 for each in operands)


class _Finder:
    def __init__(self, build: Build, lowered: Lowered, ranking: Ranking) -> None:
        self._build, self._lowered, self._ranking = build, lowered, ranking
        self._rates = rates_for(build.target)

    def doubles(self) -> Iterator[Costly]:
        lowered, rates = self._lowered, self._rates
        for each in promotions_in(self._build.plan.reading.unit, lowered.kernel, lowered.ops):
            outer = {op.statement: op for op in each.ops if op.parent not in each.ops}
            # A function such as `exp` is a long polynomial in fp64, and one instruction in fp32.
            plain = max(1 - rates.single / rates.double, 0.0)
            slow = (Trait.SLOW, Trait.VERY_SLOW)
            parts = (
                self._ranking.share(op)
                * (max(plain, 0.8) if op.has(*slow) or _is_cast(op) else plain)
                for op in outer.values()
            )
            yield Costly(Excess.DOUBLE, each.widenings[0], sum(parts), each)

    def judged(self, op: Op) -> Costly | None:
        if op.has(Trait.INTEGER_DIVISION):
            excess, part = self._integer_division(op)
        elif op.name == "arith.divf":
            excess, part = Excess.FLOAT_DIVISION, self._float_division(op)
        elif op.name == "math.exp":
            excess, part = Excess.EXPONENTIAL, self._exponential(op)
        elif op.name in ("arith.truncf", "tt.fp_to_fp"):
            excess = Excess.STORED_ROUNDING if _is_only_stored(op.result) else Excess.ROUNDING
            part = self._rounding(op)
        else:
            return None
        return Costly(excess, op, part * self._ranking.share(op)) if part > 0 else None

    def _showing(self, op: Op, pattern: re.Pattern[str]) -> list[Instruction]:
        return [e for e in self._build.listing.own(op.statement) if pattern.match(e.opcode)]

    def _clocks(self, instruction: Instruction) -> int:
        return clocks_of(self._rates, instruction.kind, instruction.opcode, instruction.bits)[1]

    def _reuse(self, op: Op) -> float:
        """Gives the part of the work on the divisor that is done again for nothing."""
        module, divisor = self._lowered.module, op.operands[1]
        if loops_left(divisor, op) and not loops_left(op.operands[0], op):
            return 1.0
        times = distinct_per_thread(module, op.result) / distinct_per_thread(module, divisor)
        return 1 - 1 / times if times >= _LEAST_REUSE else 0.0

    def _integer_division(self, op: Op) -> tuple[Excess, float]:
        divisor = op.operands[1]
        is_known = constant_of(seed_of(divisor)) is not None
        # LLVM gets a quotient and a remainder of the same operands from one division.
        pair = (
            e for e in divisor.users if e.has(Trait.INTEGER_DIVISION) and e.operands == op.operands
        )
        is_looped = any(each.loop_depth for one in pair for each in self._showing(one, _DIVIDES))
        if is_known or not (op.loops and is_looped):
            return Excess.INTEGER_DIVISION, 0.0
        is_plain = (
            op.name in ("arith.divsi", "arith.remsi") and op.result.type.element.text == "i32"
        )
        is_plain = is_plain and not divides_negative(self._build, op)
        if is_plain and op.result.type.is_tensor and (reuse := self._reuse(op)):
            # Five instructions take the place of about fourteen.
            return Excess.SIGNED_DIVISION, 0.6 * reuse
        return Excess.INTEGER_DIVISION, 0.6

    def _float_division(self, op: Op) -> float:
        shown, number = self._showing(op, _DIVIDES_FLOATS), float_constant(op.operands[1])
        if not shown or op.result.type.element.text != "f32" or _feeds_step(op.result):
            return 0.0
        is_reciprocal = float_constant(op.operands[0]) == 1
        if is_reciprocal or (number is not None and not (number and fits_single(1 / number))):
            return 0.0
        if self._build.target.backend == "hip":
            # One multiply takes the place of eleven instructions.
            return 0.9 * self._reuse(op)
        if number is not None:
            # ptxas multiplies by the reciprocal of a constant itself.
            return 0.0
        # ptxas shares the reciprocal, and leaves three multiplies for each element. One must stay.
        is_from_ptx = self._ranking.listing == "PTX" and not self._ranking.profile
        counted = self._clocks(shown[0]) if is_from_ptx else 3 * self._rates.single
        return min(2 * self._rates.single / counted, 2 / 3) * self._reuse(op)

    def _exponential(self, op: Op) -> float:
        # Without this option, `exp2` takes care of denormals too.
        flushes = self._build.data.options.get("enable_reflect_ftz", True)
        is_single = op.result.type.element.text == "f32"
        if not (is_single and flushes and self._showing(op, _KEEPS_DENORMALS)):
            return 0.0
        if self._build.target.backend != "hip":
            return 3 * self._rates.single / (4 * self._rates.single + self._rates.special)
        own = self._build.listing.own(op.statement)
        needed = sum(map(self._clocks, self._showing(op, _EXP2)))
        return 1 - needed / max(sum(map(self._clocks, own)), 1)

    def _rounding(self, op: Op) -> float:
        types = op.operands[0].type.element.text, op.result.type.element.text
        # Half an instruction for each element takes the place of about five.
        return 0.85 if types == ("f32", "bf16") and self._showing(op, _ROUNDS_IN_SOFTWARE) else 0.0


def _is_cast(op: Op) -> bool:
    types = {each.type.element.text for each in (*op.operands, *op.results)}
    return len(op.operands) == 1 and len(types) > 1


def _feeds_step(value: Value, depth: int = 3) -> bool:
    """As in `floor(x / step)` or `(x / step + 0.5).to(int)`, where an exact quotient matters."""
    for user in value.users:
        is_step = user.name in _STEPS or re.search("floor|ceil|trunc", user.string("symbol") or "")
        passes_on = user.has(Trait.KEEPS_VALUES) or (
            is_elementwise(user) and len(user.results) == 1
        )
        if is_step or (depth and passes_on and _feeds_step(user.result, depth - 1)):
            return True
    return False


def _is_only_stored(value: Value) -> bool:
    """Such a cast makes the kernel's output, in which a bias would stay."""

    def stores(user: Op) -> bool:
        if user.kind in (ops.CONVERT, ops.RESHAPE, ops.TRANSPOSE):
            return _is_only_stored(user.result)
        return user.has(Trait.GLOBAL_STORE, Trait.TILE_STORE, Trait.ATOMIC)

    return all(map(stores, value.users))
