"""Runs a branch's ops on every iteration, with its condition as the mask of their loads."""

from __future__ import annotations

from warplens_grammar.attributes import DenseAttribute
from warplens_grammar.types import TensorType, Type
from warplens_grammar.values import parse_type

from ..ir import ops
from ..ir.control import Conditional
from ..ir.model import Op, Value
from ..ir.traits import Trait, is_pure
from ..ir.trips import constant_of
from .editor import CannotEditError, Editor

_HARMLESS = (ops.SHARED_ALLOC, ops.SHARED_LOAD, ops.DOT_WAIT, ops.REDUCE, ops.SCAN)
# A tile of zeros is still one after these.
_KEEPING_ZEROS = (ops.CONVERT, ops.TRANSPOSE, ops.SHARED_ALLOC, ops.SHARED_LOAD)
_CASTS = ("arith.extf", "arith.truncf", "tt.fp_to_fp", "ttg.memdesc_trans")


def why_not_maskable(branch: Op) -> str:
    """It is empty if the branch's ops do no harm where its condition is false."""
    taken, *others = Conditional(branch).arms
    if any(len(arm.ops) > 1 for arm in others):
        return "the branch has an `else` with work of its own"
    for op in taken.ops[:-1]:
        if op.has(Trait.INTEGER_DIVISION) and (constant_of(op.operands[1]) or 0) <= 0:
            return "the branch may guard a division"
        is_load = op.has(Trait.GLOBAL_LOAD) and not op.flag("isVolatile")
        is_dot = op.has(Trait.DOT) and not op.has(Trait.ON_TENSOR_CORE_QUEUE)
        if not (
            is_load or is_dot or is_pure(op) or op.kind in _HARMLESS or op.has(Trait.SCHEDULES)
        ):
            return "the branch does more than load and compute"
    return ""


def mask_branch(editor: Editor, branch: Op) -> None:
    view = Conditional(editor.written(branch))
    branch = view.op
    if why := why_not_maskable(branch):
        raise CannotEditError(why)
    for op in view.arms[0].ops[:-1]:
        if op.has(Trait.GLOBAL_LOAD):
            _mask(editor, op, view)
        editor.move(op, branch)
    for result in branch.results:
        taken, skipped = view.choices(result)
        name = editor.name_of(taken)
        if not _adds_nothing(taken, skipped, branch):
            choices = ", ".join(map(editor.name_of, (view.condition, taken, skipped)))
            name, type_ = editor.fresh("%kept"), editor.spelled(result.type.text, branch)
            text = f"{name} = arith.select {choices} : {type_}{editor.location_of(branch)}"
            editor.insert(text, branch)
        editor.replace(result, name)
    editor.erase(branch)


def _mask(editor: Editor, load: Op, view: Conditional) -> None:
    type_, branch = load.result.type, view.op
    if load.kind is not ops.LOAD or load.operand("pointer").type.shape != type_.shape:
        raise CannotEditError("one of the loads takes no mask in this form")

    def made(like: str, text: str, of: Type) -> str:
        name, written = editor.fresh(like), editor.spelled(of.text, branch)
        editor.insert(f"{name} = {text} {written}{editor.location_of(load)}", branch)
        return name

    flags, wanted = parse_type("i1"), editor.name_of(view.condition)
    zero = "0.0" if type_.element.is_float else "0"
    if type_.is_tensor:
        flags, zero = TensorType.of(type_.shape, flags, type_.encoding), f"dense<{zero}>"
        wanted = made("%wanted", f"tt.splat {wanted} : i1 ->", flags)
    mask, added = load.optional_operand("mask"), []
    if mask:
        both = made("%both", f"arith.andi {wanted}, {editor.name_of(mask)} :", flags)
        editor.use_at(load, 1, both)
    else:
        added.append(wanted)
    if not load.optional_operand("other"):
        added.append(made("%zero", f"arith.constant {zero} :", type_))
    if added:
        editor.append_operand(load, load.operands[-1], "".join(f", {each}" for each in added))


def _adds_nothing(taken: Value, skipped: Value, branch: Op) -> bool:
    """Whether it is the skipped value plus products of tiles that the mask makes zero."""
    while taken is not skipped:
        op = taken.op
        if op and op.kind is ops.DOT_WAIT:
            taken = op.operands[taken.index]
        elif op and op.kind in (ops.DOT, ops.WARP_GROUP_DOT) and len(op.operands) == 3:
            if not all(_is_zero_if_masked(each, branch) for each in op.operands_as("a", "b")):
                return False
            taken = op.operand("accumulator")
        else:
            return False
    return True


def _is_zero_if_masked(tile: Value, branch: Op) -> bool:
    while (op := tile.op) and op.operands and (op.kind in _KEEPING_ZEROS or op.name in _CASTS):
        tile = op.operands[0]
    if op is None or op.kind is not ops.LOAD or not op.is_inside(branch):
        return False
    other = op.optional_operand("other")
    given = other.op.attributes.get("value") if other and other.op else None
    fill = given.splat if isinstance(given, DenseAttribute) else None
    return other is None or getattr(fill, "value", None) == 0
