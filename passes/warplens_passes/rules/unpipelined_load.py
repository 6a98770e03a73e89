"""A load that its loop waits for on every iteration, where Triton could have fetched it ahead.

**Finds** a global load in an innermost loop whose tile reaches a dot in the same iteration, if
other loads of the loop are pipelined, or if `num_stages` is above 1 and one of the causes below is
there. A loop with no dot gets a hint. One that is known to run under eight times gets at most a
note, and under three times nothing, unless it is partly pipelined.

**Harm.** Every iteration waits for the whole latency of that load, which undoes the pipelining of
the others.

**Remedy.** It follows from the cause:

| Cause | Remedy | Action |
|---|---|---|
| The load or its dot is under a branch | Mask the loads with the condition. The dot then always runs, so this pays only if most iterations take the branch. | If the branch only loads and computes |
| The operand of a `wgmma` has 8 or 32 bits, and K isn't its consecutive axis | Store it with K consecutive. | In TTIR and Python, if the addresses are `base + k * stride + n`. Every caller must then pass it so. |
| The loop has a print, an assert or a barrier | Take it out of the loop. | For a print or an assert |
| It is a `while` loop | Write a `for` loop. | |
| On NVIDIA, the load is under 32 bits wide | That of `narrow-access`, which alone reports it if nothing is pipelined | |
| The loop has no dot | Give it stages of its own, with `tl.range(..., num_stages=3)`. Time the result. | In TTIR and Python |

On TTGIR an action runs Triton's pipeliner again, so there is none once any loop is pipelined.
"""  # noqa: E501

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

from ..base.findings import Finding, Severity
from ..base.wording import listed
from ..compiler.build import Build
from ..cost.accesses import why_narrow
from ..cost.pipelining import Obstacle, WaitedLoad, is_untouched, stages_asked, stalls, tile_loads
from ..ir.model import Op
from ..rewrite import removing
from ..rewrite.editor import CannotEditError, Editor
from ..rewrite.masking import mask_branch, why_not_maskable
from ..rewrite.reordering import matrix_of, read_k_major
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from .framework.authorship import is_from_gluon
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "unpipelined-load"
STAGES = 3
MASKING = "Run the branch on every iteration, with its condition as the loads' mask"
MASKING_IDENTITY = "x + 0 * 0 = x, except for -0"
OTHER_ORDER = "wrong results until every caller passes it so"
EARLY_LOADS = "wrong results if an iteration loads what an earlier one stores"
# A shorter loop is over before a pipeline is full.
_FEWEST_TRIPS = 3
# A shorter loop spends much of its time on filling the pipeline.
_AMPLE_TRIPS = 8
_PIPELINER = ("add_assign_latencies", "add_schedule_loops", "add_stream_pipeline", "add_pipeline")


def _causes(context: BuildContext) -> Iterator[list[WaitedLoad]]:
    """Each list has the loads of one loop that have one cause."""
    groups: dict[object, list[WaitedLoad]] = {}
    for each in stalls(context.build):
        if each.ahead or _is_worth_saying(context, each):
            is_own = each.obstacle in (Obstacle.ORDER, Obstacle.NARROW, None)
            key = each.load if is_own else (each.loop, each.obstacle, *each.culprits)
            groups.setdefault(key, []).append(each)
    yield from groups.values()


def _trips(context: BuildContext, stall: WaitedLoad) -> float:
    cost = context.ranking.loop_at(stall.loop.statement)
    return math.inf if cost is None or cost.trips is None else cost.trips


def _is_worth_saying(context: BuildContext, stall: WaitedLoad) -> bool:
    unit = context.build.plan.reading.unit
    fewest = _AMPLE_TRIPS if stall.obstacle is Obstacle.NO_DOT else _FEWEST_TRIPS
    if _trips(context, stall) < fewest or is_from_gluon(context.build.plan.reading):
        return False
    if stall.obstacle is Obstacle.NO_DOT:
        # TTGIR by itself may be Gluon's, which has no pipeliner.
        return unit.stage == "ttir" or unit.file.ttir_beside is not None
    return stall.obstacle is not Obstacle.NARROW or not why_narrow(stall.access)


def _findings(context: BuildContext) -> Iterator[Finding]:
    for group in _causes(context):
        first, build = group[0], context.build
        waiting = {each.load: each.waiting for each in group}
        related = [(op, _role(first, op)) for op in first.culprits]
        found = context.slowdown(
            CODE,
            waiting,
            _message(context, first),
            saved=partial(_share, context, waiting),
            has_remedy=_has_remedy(context, first),
            related=related + [(op, "this one is pipelined") for op in first.ahead],
        )
        is_guessed = not first.ahead and not _is_told(build, first.loop)
        is_short = _trips(context, first) < _AMPLE_TRIPS
        ceiling = Severity.INFO if is_guessed or is_short else Severity.WARNING
        yield found.at_most(Severity.HINT if first.obstacle is Obstacle.NO_DOT else ceiling)


def _share(context: BuildContext, waiting: dict[Op, list[Op]], load: Op) -> float:
    return context.ranking.share(load, *waiting[load])


def _is_told(build: Build, loop: Op) -> bool:
    return "num_stages" in build.plan.origins or "tt.num_stages" in loop.attributes


def _has_remedy(context: BuildContext, stall: WaitedLoad) -> bool:
    if stall.obstacle is Obstacle.BRANCH:
        return not why_not_maskable(stall.culprits[0])
    if stall.obstacle is Obstacle.NARROW:
        return bool(why_narrow(stall.access))
    return stall.obstacle is not None


def _message(context: BuildContext, stall: WaitedLoad) -> str:
    if stall.obstacle is Obstacle.NO_DOT:
        return (
            "the loop waits for this load on every iteration: with no dot, Triton pipelines it "
            f"only if it has stages of its own, as with `tl.range(..., num_stages={STAGES})`"
        )
    stages = f"num_stages={stages_asked(context.build, stall.loop)}"
    if stall.ahead:
        rest = "while others are pipelined"
    elif _is_told(context.build, stall.loop):
        rest = f"and nothing in the loop is pipelined in spite of {stages}"
    else:
        rest = f"and nothing in the loop is pipelined, though {stages} is the default"
    cost = f"the dot waits for this load on every iteration, {rest}"
    return ". ".join(filter(None, [cost, _cause(stall)]))


def _cause(stall: WaitedLoad) -> str:
    access = stall.access
    match stall.obstacle:
        case Obstacle.WHILE:
            return "Triton pipelines only `for` loops, and this is a `while`"
        case Obstacle.EFFECT:
            nouns = listed(list(dict.fromkeys(map(_noun, stall.culprits))))
            return f"Triton pipelines no loop that has {nouns}"
        case Obstacle.BRANCH:
            subject = "It" if stall.load.is_inside(stall.culprits[0]) else "The dot"
            remedy = "Move the branch out of the loop"
            if not why_not_maskable(stall.culprits[0]):
                remedy = "If most iterations take the branch, make its condition the loads' mask"
            return f"{subject} is under a branch. {remedy}"
        case Obstacle.ORDER:
            return (
                f"This {access.element_bits}-bit operand isn't K-major, as `wgmma` needs, so it "
                "is transposed through registers. Store it with K consecutive"
            )
        case Obstacle.NARROW:
            why = why_narrow(access) or "its elements aren't known to be consecutive"
            return f"It is only {access.bits} bits wide, as {why}"
    return ""


def _noun(effect: Op) -> str:
    noun = removing.DEBUGGING.get(effect.name, "barrier")
    return f"{'an' if noun == 'assert' else 'a'} {noun}"


def _role(stall: WaitedLoad, culprit: Op) -> str:
    if stall.obstacle is Obstacle.EFFECT:
        return f"this is {_noun(culprit)}"
    nouns = {Obstacle.BRANCH: "branch", Obstacle.ORDER: "dot"}
    return f"this is the {nouns.get(stall.obstacle or Obstacle.WHILE, 'loop')}"


def stall_at(build: Build, load: Op) -> WaitedLoad | None:
    return next((each for each in stalls(build) if each.load.statement is load.statement), None)


def still_waits(before: Build, after: Build) -> str:
    return "" if tile_loads(after) > tile_loads(before) else "Triton still doesn't pipeline it"


def _actions(context: BuildContext) -> Iterator[Action]:
    is_ttir = context.build.plan.reading.unit.stage == "ttir"
    for group in _causes(context):
        stall = group[0]
        needs_ttir = stall.obstacle in (Obstacle.ORDER, Obstacle.NO_DOT)
        if not is_ttir and (needs_ttir or not is_untouched(context.build)):
            continue
        if remedy := _remedy(context.build, stall):
            title, warrant, caveat, change = remedy
            loads = [each.load for each in group]
            yield Action(
                op=loads[0],
                also=(*loads, *stall.culprits),
                title=title,
                warrant=warrant,
                caveat=caveat,
                change=change,
                idle=still_waits,
                resumes=_PIPELINER,
            )


def _remedy(
    build: Build, stall: WaitedLoad
) -> tuple[str, Warrant, str, Callable[[Editor], None]] | None:
    culprits = stall.culprits
    match stall.obstacle:
        case Obstacle.BRANCH if not why_not_maskable(culprits[0]):
            masking = partial(mask_branch, branch=culprits[0])
            return MASKING, Warrant.IDENTITY, MASKING_IDENTITY, masking
        case Obstacle.EFFECT if all(op.name in removing.DEBUGGING for op in culprits):
            removal = partial(removing.remove, removed=culprits)
            return removing.removal_title(culprits), Warrant.PROMISE, removing.LOST_OUTPUT, removal
        case Obstacle.ORDER:
            written = (
                build.plan.reading.op_of(stall.load.statement) if stall.load.statement else None
            )
            try:
                matrix = matrix_of(written or stall.load)
            except CannotEditError:
                return None
            title = k_major_title(matrix.base.name, matrix.extent.name)
            return title, Warrant.PROMISE, OTHER_ORDER, partial(read_k_major, load=stall.load)
        case Obstacle.NO_DOT:
            title = f"Give the loop {STAGES} stages"
            return title, Warrant.PROMISE, EARLY_LOADS, partial(_add_stages, loop=stall.loop)
    return None


def k_major_title(base: str, extent: str) -> str:
    return f"Promise that the caller passes `{base}` K-major, with a stride of `{extent}`"


def _add_stages(editor: Editor, loop: Op) -> None:
    editor.add_loop_attribute(editor.written(loop), f"tt.num_stages = {STAGES} : i32")


_EXAMPLE = """
!tile = tensor<64x64xf16>
!pointers = tensor<64x64x!tt.ptr<f16>>
-tt.func public @k(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f16>, %n: i32) {
+tt.func public @k(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 4096 : i32
  %first = arith.constant dense<0.0> : !tile
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %row = tt.expand_dims %range {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>
  %i = tt.broadcast %row : tensor<1x64xi32> -> tensor<64x64xi32>
  %as = tt.splat %a : !tt.ptr<f16> -> !pointers
  %bs = tt.splat %b : !tt.ptr<f16> -> !pointers
  %total = scf.for %k = %zero to %n step %step iter_args(%sum = %first) -> !tile : i32 {
    %ks = tt.splat %k : i32 -> tensor<64x64xi32>
    %at = arith.addi %ks, %i : tensor<64x64xi32>
    %pa = tt.addptr %as, %at : !pointers, tensor<64x64xi32>
    %pb = tt.addptr %bs, %at : !pointers, tensor<64x64xi32>
    %x = tt.load %pa : !pointers
    %y = tt.load %pb : !pointers
    %next = tt.dot %x, %y, %sum : !tile * !tile -> !tile
    scf.yield %next : !tile
  }
  tt.store %as, %total : !pointers
  tt.return
}
"""  # noqa: E501

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), findings=_findings, actions=_actions
)
