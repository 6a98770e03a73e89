"""Arithmetic that has a cheaper form: fp64 by accident, a division, `exp`, or rounding in software.

**Finds** these in the compiled code, where the remedy would save at least 1% of the time in a loop, or
3% outside one. Each kind is one diagnostic for a kernel.

| Cause | Action | It rests on |
|---|---|---|
| An fp64 scalar widens the tensors that it meets. It may be an argument, a cast, or a constant that fp32 can't hold. | Narrows the scalar. There is none for such a constant. | Changes rounding |
| A signed 32-bit division or remainder of a tensor in a loop, by a run-time value that many elements share | Multiplies by a reciprocal that is worked out once, and corrects by one. It is exact. | A promise that neither operand is negative |
| Any other integer division or remainder by a run-time value in a loop | None. Make the divisor a `constexpr`, use 32 bits, or step the index along with the loop. | |
| An fp32 division by a scalar, a broadcast row or a value that a loop doesn't change | Multiplies by the reciprocal | Changes rounding; wrong for a divisor under 2^-128, whose reciprocal overflows |
| `exp` in fp32, which takes care of denormal results | `exp2(x * log2(e))` | Changes rounding: results under 2^-126 become 0 |
| fp32 to bf16 on an AMD target with no instruction for it, such as gfx942 | `fp_downcast_rounding="rtz"` | Changes rounding: toward zero, which is biased |

**Leaves alone** a kernel that reads or writes fp64, a tensor that is widened by hand, an fp64
accumulator, `div_rn`, a library's `exp`, and a quotient that is about to be rounded to an integer.

**Harm.** These take 2 to 20 times the instructions of the cheaper form. That costs time only while
the kernel isn't waiting for memory, so in a kernel that is bound by memory the finding is a hint.
A cast to bf16 whose result is only stored is at most a note, as the bias would stay in the output.
So is `exp`, unless a profile shows that it matters.
So is a scalar that was cast to fp64, which may be meant.

**Remedy.** Choose the action in the editor, or run `warplens fix --rule costly-arithmetic`. None is
part of fix-all. [Cheaper arithmetic](arithmetic.md) says where each gives another result.
"""  # noqa: E501

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ..base.findings import NOTED_SHARE, REAL_SHARE, Finding, Severity
from ..compiler.build import Build
from ..cost.addresses import is_argument
from ..cost.arithmetic import Costly, Excess, costly_arithmetic, promotions_in
from ..cost.ranking import Ranking, steady_ranking
from ..ir import ops
from ..ir.doubles import Promotion, Widener
from ..ir.model import Op, Value
from ..ir.repeats import float_constant, seed_of
from ..rewrite import arithmetic
from ..rewrite.editor import CannotEditError, Editor
from ..rewrite.narrowing import narrow
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from ..targets.rates import Pipe
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "costly-arithmetic"
# A smaller saving isn't worth a hint.
_LEAST_SHARE = 0.01
# A place with less than this part of its cause's cost is left as it is.
_LEAST_PART = 0.03
# A kernel that uses this share of the memory's bandwidth gains nothing from fewer instructions.
_AT_MEMORY_SPEED = 0.8
# Unrolling makes code at least this much longer, so that its length says nothing of its cost.
_UNROLLED = 1.3


@dataclass(frozen=True)
class Cheaper:
    """The cheaper form of one kind of arithmetic, as IR and Python both name it."""

    title: str
    caveat: str
    warrant: Warrant = Warrant.IDENTITY


_TOWARD_ZERO = Cheaper("Round to bf16 toward zero", "the low 16 bits are dropped, which is biased")
CHEAPER = {
    Excess.DOUBLE: Cheaper(
        "Compute in fp32", "fp64 becomes fp32, with 7 digits and a smaller range"
    ),
    Excess.SIGNED_DIVISION: Cheaper(
        "Promise that the operands aren't negative, and divide by multiplying",
        "wrong results if one is negative",
        Warrant.PROMISE,
    ),
    Excess.FLOAT_DIVISION: Cheaper(
        "Multiply by the reciprocal", "x / d = x * (1 / d), while 2^-126 < |d| < 2^126"
    ),
    Excess.EXPONENTIAL: Cheaper(
        "Use exp2", "exp(x) = exp2(x * log2(e)), and results under 2^-126 become 0"
    ),
    Excess.ROUNDING: _TOWARD_ZERO,
    Excess.STORED_ROUNDING: _TOWARD_ZERO,
}
_CHANGES: dict[Excess, Callable[[Editor, list[Op]], None]] = {
    Excess.SIGNED_DIVISION: arithmetic.divide_by_multiplying,
    Excess.FLOAT_DIVISION: arithmetic.multiply_by_reciprocals,
    Excess.EXPONENTIAL: arithmetic.use_exp2,
    Excess.ROUNDING: arithmetic.round_toward_zero,
    Excess.STORED_ROUNDING: arithmetic.round_toward_zero,
}


def causes_in(build: Build) -> list[list[Costly]]:
    """Each list has the places of one cause, the costliest first."""
    groups: dict[object, list[Costly]] = {}
    ranking = steady_ranking(build)
    for each in sorted(costly_arithmetic(build, ranking), key=lambda each: -each.saved):
        groups.setdefault((each.excess, each.promotion), []).append(each)
    return [_main_places(each) for each in groups.values() if _is_worth_saying(each, ranking)]


def _whole(group: list[Costly]) -> float:
    """The ops that passes made of one statement each have all of its share."""
    return sum({each.op.statement: each.saved for each in group}.values())


def _is_worth_saying(group: list[Costly], ranking: Ranking) -> bool:
    """Nearly every elementwise kernel has a little of this, and waits for memory all the same."""
    whole = _whole(group)
    if group[0].promotion or group[0].op.loops:
        return whole >= _LEAST_SHARE
    return whole >= REAL_SHARE or min(whole, _room(ranking)) >= NOTED_SHARE


def _main_places(group: list[Costly]) -> list[Costly]:
    """A remainder may cost little only because its quotient is there."""
    main = [each.op.operands for each in group if each.saved >= _LEAST_PART * group[0].saved]
    return [each for each in group if each.op.operands in main]


def _room(ranking: Ranking) -> float:
    """Gives the share of the time that can be saved before memory sets the pace."""
    if ranking.profile:
        return max(1 - ranking.profile.roofs.dram / _AT_MEMORY_SPEED, 0.0)
    return max(1 - 2 * ranking.part_of_work(Pipe.GLOBAL), 0.0)


def _findings(context: BuildContext) -> Iterator[Finding]:
    for group in causes_in(context.build):
        first = group[0]
        whole = _whole(group)
        saved = min(whole, _room(context.ranking))
        waits = "mostly waits" if context.ranking.profile else "seems to wait mostly"
        doubt = (
            "" if saved > whole / 2 else f". The kernel {waits} for memory, so this gains little"
        )
        promotion = first.promotion
        source = promotion and (promotion.value.op or promotion.value.block.owner)
        found = context.slowdown(
            CODE,
            [each.op for each in group],
            partial(_message, context, first, doubt),
            saved=saved,
            has_remedy=first.excess in CHEAPER or _has_known_divisor(first.op),
            related=[(source, "the fp64 value comes from here")] if source else (),
            rests_on=(),
            cause=(first.excess, promotion and promotion.value),
        )
        # Whoever cast a scalar to fp64 may have wanted the tensor in fp64 too.
        may_be_meant = promotion and promotion.culprit is Widener.CAST
        is_doubtful = bool(may_be_meant) or first.excess is Excess.STORED_ROUNDING
        # `exp2` saves a few instructions, which a kernel that waits for memory never notices.
        is_doubtful |= first.excess is Excess.EXPONENTIAL and not context.ranking.profile
        yield found.at_most(Severity.INFO) if is_doubtful else found


def _message(context: BuildContext, costly: Costly, doubt: str, op: Op) -> str:
    is_amd = context.target.backend == "hip"
    match costly.excess:
        case Excess.DOUBLE if costly.promotion:
            text = _widened(costly.promotion)
        case Excess.SIGNED_DIVISION | Excess.INTEGER_DIVISION:
            text = _divided(op, costly.excess in CHEAPER)
        case Excess.FLOAT_DIVISION:
            cost = "11 instructions" if is_amd else "3 multiplies"
            text = (
                f"this division takes {cost} for each element, though {_named(op.operands[1])} is "
                "the same for many. Multiplying by its reciprocal takes one"
            )
        case Excess.EXPONENTIAL:
            text = (
                f"this `exp` spends {5 if is_amd else 3} instructions for each element on results "
                "under 2^-126. `exp2(x * log2(e))` makes those 0"
            )
        case _:
            text = (
                "this cast to bf16 is rounded in software, at about 5 instructions for each "
                'element. `fp_downcast_rounding="rtz"` only drops bits, but is biased'
            )
    return text + doubt


def _named(divisor: Value) -> str:
    seed = seed_of(divisor)
    while seed.op and seed.op.name in ("arith.sitofp", "arith.extf", "arith.extsi"):
        seed = seed_of(seed.op.operands[0])
    is_named = seed.name and not seed.name[1].isdigit() and float_constant(seed) is None
    return f"`{seed.name}`" if is_named else "the divisor"


def _has_known_divisor(op: Op) -> bool:
    """Whether it is an argument, which could be made a constant."""
    seed = seed_of(op.operands[1])
    return is_argument(
        seed.op.operands[0] if seed.op and seed.op.kind in ops.INTEGER_CASTS else seed
    )


def _widened(promotion: Promotion) -> str:
    value, start = promotion.value, "from here on the work is done in fp64, because"
    if promotion.culprit is Widener.CONSTANT:
        return (
            f"{start} fp32 can't hold the constant {float_constant(value):g}. Use one between "
            "1.2e-38 and 3.4e38"
        )
    if promotion.culprit is Widener.ARGUMENT:
        name = f" `{value.name}`" if value.name else ""
        return f"{start} the scalar argument{name} is f64. Cast it to fp32 first"
    return f"{start} a scalar is cast to f64. Unless that is meant, cast it back to fp32 first"


def _divided(op: Op, has_action: bool) -> str:
    noun = "remainder" if op.kind in ops.REMAINDERS else "division"
    is_wide = op.result.type.element_bits > 32
    each = " for each element" if op.result.type.is_tensor else ""
    cost = "dozens of instructions" if is_wide else "a dozen or more instructions"
    remedies = ["make it a `constexpr` if it takes few values"] if _has_known_divisor(op) else []
    if has_action:
        remedies.append("multiply by its reciprocal if neither operand is negative")
    elif is_wide:
        remedies.append("divide in 32 bits if both operands fit")
    remedies = remedies or ["step the quotient and the remainder along with the loop"]
    advice = ", or ".join(remedies)
    return (
        f"this {'64-bit' if is_wide else 'integer'} {noun} takes {cost}{each} on every iteration, "
        f"as {_named(op.operands[1])} isn't known until run time. "
        + (
            advice[0].upper() + advice[1:]
            if has_action
            else f"No edit is safe to make for you; {advice}"
        )
    )


def _actions(context: BuildContext) -> Iterator[Action]:
    reading = context.build.plan.reading

    def is_silenced(op: Op) -> bool:
        return reading.unit.is_silenced(Finding(CODE, Severity.HINT, reading.span_of(op), ""))

    for group in causes_in(context.build):
        excess, promotion = group[0].excess, group[0].promotion
        own = [each.op for each in group if not is_silenced(each.op)]
        if (
            not own
            or excess not in CHEAPER
            or (promotion and promotion.culprit is Widener.CONSTANT)
        ):
            continue
        takers = [op for op, _ in promotion.inlets[:1]] if promotion else []
        yield Action(
            op=own[0],
            also=(*own[1:], *takers),
            title=CHEAPER[excess].title,
            warrant=CHEAPER[excess].warrant,
            caveat=CHEAPER[excess].caveat,
            change=partial(_change, context.build, excess, own),
            idle=partial(idle, excess),
        )


def _change(build: Build, excess: Excess, own: list[Op], editor: Editor) -> None:
    if excess is not Excess.DOUBLE:
        _CHANGES[excess](editor, own)
        return
    first = editor.written(own[0])
    function = first.function or build.plan.kernel
    found = promotions_in(build.plan.reading.unit, function, list(function.walk()))
    promotion = next((each for each in found if first in each.widenings), None)
    if promotion is None:
        raise CannotEditError("the fp64 work passes through a call")
    narrow(editor, promotion)


def idle(excess: Excess, before: Build, after: Build) -> str:
    """It says why an action is of no use, and is empty if its cause has gone."""
    was, now = (
        sum(each.excess is excess for each in costly_arithmetic(build, steady_ranking(build)))
        for build in (before, after)
    )
    if now >= was:
        return "the compiled code still has the cause"
    if not (before.machine and after.machine):
        return ""
    codes = before.machine.instructions, after.machine.instructions
    old, new = (sum(each.loop_depth > 0 for each in code) for code in codes)
    is_no_shorter = len(codes[0]) <= len(codes[1]) < _UNROLLED * len(codes[0]) and old <= new
    return "the machine code gets no shorter" if is_no_shorter else ""


_EXAMPLE = """
#one = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %beta: f64) {
    %i = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32, #one>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #one>
    %p = tt.addptr %base, %i : tensor<512x!tt.ptr<f32>, #one>, tensor<512xi32, #one>
    %v = tt.load %p : tensor<512x!tt.ptr<f32>, #one>
-   %wide = arith.extf %v : tensor<512xf32, #one> to tensor<512xf64, #one>
-   %b = tt.splat %beta : f64 -> tensor<512xf64, #one>
-   %z = arith.mulf %wide, %b : tensor<512xf64, #one>
-   %long = math.log %z : tensor<512xf64, #one>
-   %y = arith.truncf %long : tensor<512xf64, #one> to tensor<512xf32, #one>
+   %short = arith.truncf %beta : f64 to f32
+   %b = tt.splat %short : f32 -> tensor<512xf32, #one>
+   %z = arith.mulf %v, %b : tensor<512xf32, #one>
+   %y = math.log %z : tensor<512xf32, #one>
    tt.store %p, %y : tensor<512x!tt.ptr<f32>, #one>
    tt.return
  }
}
"""

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), findings=_findings, actions=_actions
)
