"""Takes away what keeps Triton from pipelining a load."""

from __future__ import annotations

import ast
from functools import partial

from ...cost.pipelining import Obstacle, WaitedLoad
from ...ir.model import Op
from ...rewrite.editor import CannotEditError
from ...rewrite.masking import why_not_maskable
from ...rewrite.python import pipelining
from ...rewrite.python.script import UnsafeEditError
from ...rewrite.removing import DEBUGGING, LOST_OUTPUT, removal_title
from ...rewrite.reordering import matrix_of
from ...rules import unpipelined_load as rule
from .framework import Occasion, PythonDraft, PythonFix, Warrant
from .remove_call import without_debugging

_Draft = partial(PythonDraft, idle=rule.still_waits)


def _stall(occasion: Occasion) -> WaitedLoad | None:
    return rule.stall_at(occasion.build, occasion.op) if occasion.build else None


def _node(occasion: Occasion, op: Op) -> ast.AST:
    flow = occasion.flow
    nodes = [e for e in occasion.nodes_of(op)[:1] if flow.script.is_inside(e, flow.function)]
    if not nodes:
        raise UnsafeEditError("its cause is in another function")
    return nodes[0]


def _masks(occasion: Occasion) -> list[PythonDraft]:
    stall = _stall(occasion)
    if stall is None or stall.obstacle is not Obstacle.BRANCH:
        return []
    if why := why_not_maskable(stall.culprits[0]):
        raise UnsafeEditError(why)
    edits = pipelining.masked_branch(occasion.flow, _node(occasion, stall.culprits[0]))
    return [_Draft(rule.MASKING, tuple(edits), caveat=rule.MASKING_IDENTITY)]


def _promises(occasion: Occasion) -> list[PythonDraft]:
    stall = _stall(occasion)
    if stall is None:
        return []
    flow, culprits = occasion.flow, stall.culprits
    match stall.obstacle:
        case Obstacle.EFFECT if all(op.name in DEBUGGING for op in culprits):
            edits = without_debugging(occasion, culprits)
            return [_Draft(removal_title(culprits), edits, caveat=LOST_OUTPUT)]
        case Obstacle.NO_DOT:
            edits = tuple(pipelining.with_stages(flow, _node(occasion, stall.loop), rule.STAGES))
            return [_Draft(f"Give the loop {rule.STAGES} stages", edits, caveat=rule.EARLY_LOADS)]
    return []


def _reorderings(occasion: Occasion) -> list[PythonDraft]:
    stall = _stall(occasion)
    if stall is None or stall.obstacle is not Obstacle.ORDER:
        return []
    try:
        matrix = matrix_of(stall.load)
    except CannotEditError as error:
        raise UnsafeEditError(str(error)) from None
    base, extent = (each.name.removeprefix("%") for each in (matrix.base, matrix.extent))
    edits = tuple(pipelining.read_k_major(occasion.flow, occasion.node, base, extent))
    return [_Draft(rule.k_major_title(base, extent), edits, caveat=rule.OTHER_ORDER)]


FIXES = [
    PythonFix(code=rule.CODE, warrant=Warrant.IDENTITY, drafts=_masks),
    PythonFix(code=rule.CODE, warrant=Warrant.PROMISE, drafts=_promises),
    # It is wrong until the caller changes too, so only a person may choose it.
    PythonFix(code=rule.CODE, warrant=Warrant.PROMISE, drafts=_reorderings, is_manual=True),
]
