"""What Triton or ptxas said about the kernel's speed while compiling it.

**Finds** ptxas's warnings and numbered notes, and the warnings and remarks of Triton's passes. The
gravest are those on serialised `wgmma`, such as C7510 for a print or an assert anywhere in the
kernel or for dots in a function that isn't inlined, and C7514 for an accumulator that is read while
it is in flight. They are shown on the dots, with the ops that cause them as related information.
What `narrow-access`, `slow-dot` or `unpipelined-load` says better is left out. The passes that make
TTGIR are heard only when the input is TTIR.

**Harm.** A serialised `wgmma` waits for the one before it, so the matrix units idle in between.

**Remedy.** Remove the print or the assert, or let the function be inlined; the action does either.
For an accumulator, wait for the dot before anything else reads or writes it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..base.findings import Finding, Severity
from ..compiler.build import Build
from ..compiler.messages import Remark
from ..cost.pipelining import stalls
from ..cost.remarks import PlacedRemark, placed_remarks
from ..ir.model import Op
from ..ir.traits import Trait
from ..rewrite import removing
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "compiler-remark"
INLINING = "the function's arithmetic may fuse with its caller's"
# Triton's remarks have no codes. Other rules say more about those that begin so.
_SAID_BETTER = ("vectorization fails", "MMA version", "Pipelining load that cannot use vectorized")
# These tell of an optimisation that worked, or of a pass's own bookkeeping.
_HARMLESS = ("Performed ", "expected at least 1 use")
_SAID_OF_STALLS = "Forcing a different order"


def _findings(context: BuildContext) -> Iterator[Finding]:
    for placed in placed_remarks(context.build):
        remark, op = placed.remark, placed.concerned[0]
        if _is_left_out(context.build, remark, op):
            continue
        speaker = "ptxas" if remark.is_from_ptxas else "Triton"
        number = f" ({remark.number})" if remark.number else ""
        message = f"{speaker} says{number}: {remark.text.rstrip('.')}"
        cause = remark.number or remark.text
        if remark.is_serialising:
            related = [(each, _role(placed, each)) for each in placed.causes]
            remedy = _remedy(placed)
            yield context.slowdown(
                CODE,
                placed.concerned,
                f"{message}. {remedy}" if remedy else message,
                has_remedy=bool(remedy),
                related=related,
                cause=cause,
            )
        else:
            severity = Severity.INFO if remark.is_warning else Severity.HINT
            found = context.finding(CODE, op, message, severity=severity, rests_on=(), cause=cause)
            yield found.at_most(severity)


def _is_left_out(build: Build, remark: Remark, op: Op) -> bool:
    if remark.text.startswith(_SAID_OF_STALLS):
        named = (own for each in stalls(build) for own in (each.load, *each.culprits))
        return any(each.statement is op.statement for each in named)
    return not remark.is_from_ptxas and remark.text.startswith((*_SAID_BETTER, *_HARMLESS))


def _role(placed: PlacedRemark, cause: Op) -> str:
    if not placed.remark.blames_a_call:
        return "ptxas points here"
    return f"this {removing.DEBUGGING.get(cause.name, 'op')} makes a call"


def _remedy(placed: PlacedRemark) -> str:
    causes = placed.causes
    if not placed.remark.blames_a_call or not causes:
        return ""
    if all(op.name in removing.DEBUGGING for op in causes):
        return f"{removing.removal_title(causes)}: a call does this even if it never runs"
    if all(op.has(Trait.CALL) for op in causes):
        return "Let the function be inlined"
    return ""


def calls_behind(build: Build) -> tuple[list[Op], list[Op]]:
    """It gives the dots that are serialised for calls, and the ops that make those."""
    found = next((each for each in placed_remarks(build) if each.remark.blames_a_call), None)
    return (found.concerned, found.causes) if found and _remedy(found) else ([], [])


def _actions(context: BuildContext) -> Iterator[Action]:
    dots, causes = calls_behind(context.build)
    module = context.build.plan.reading.module
    if not causes or module is None:
        return
    if causes[0].name in removing.DEBUGGING:
        title, caveat = removing.removal_title(causes), removing.LOST_OUTPUT
        warrant, change = Warrant.PROMISE, partial(removing.remove, removed=causes)
    elif context.build.plan.reading.unit.stage == "ttir":
        functions = [each for each in module.functions if each.flag("noinline")]
        title, caveat = "Let the functions be inlined", INLINING
        warrant, change = Warrant.IDENTITY, partial(removing.inline, functions=functions)
    else:
        return
    if dots:
        yield Action(
            op=dots[0],
            also=(*dots, *causes),
            title=title,
            warrant=warrant,
            caveat=caveat,
            change=change,
            idle=still_serialised,
        )


def still_serialised(before: Build, after: Build) -> str:
    """Once the prints are gone, a function that isn't inlined may be left for the next action."""
    old, new = ([op.has(Trait.CALL) for op in calls_behind(each)[1]] for each in (before, after))
    is_next = bool(new) and all(new) and not any(old)
    is_there = not is_next and any(each.is_serialising for each in after.remarks)
    return "ptxas still serialises the dots" if is_there else ""


_EXAMPLE = """
!tile = tensor<64x64xf16>
!pointers = tensor<64x64x!tt.ptr<f16>>
tt.func public @k(%x: !tt.ptr<f16>, %n: i32) {
- tt.print "n: " {hex = false, isSigned = array<i32: 1>} : %n : i32
  %zero = arith.constant dense<0.0> : !tile
  %p = tt.splat %x : !tt.ptr<f16> -> !pointers
  %a = tt.load %p : !pointers
  %d = tt.dot %a, %a, %zero : !tile * !tile -> !tile
  tt.store %p, %d : !pointers
  tt.return
}
"""

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), findings=_findings, actions=_actions
)
