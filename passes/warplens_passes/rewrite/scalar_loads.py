"""Replaces tensor loads by a scalar load from the address of their first lane."""

from __future__ import annotations

from collections.abc import Sequence

from warplens_grammar.attributes import DenseAttribute

from ..ir import ops
from ..ir.control import ForLoop
from ..ir.model import Op, Value
from ..ir.traits import Trait
from ..ir.trips import constant_of
from .editor import SCALAR, CannotEditError, Editor, Retype

_SHAPING = (ops.CONVERT, ops.BROADCAST, ops.EXPAND_DIMS, ops.RESHAPE, ops.TRANSPOSE)
# These are `slt`, `sle`, `ult` and `ule`, and then their mirror images.
_BELOW, _ABOVE = (2, 3, 6, 7), (4, 5, 8, 9)


def load_scalars(editor: Editor, loads: Sequence[Op]) -> None:
    """Each load's lanes must all have one address."""
    own = list(dict.fromkeys(map(editor.written, loads)))
    first = _FirstLanes(editor)
    for load in own:
        first.replace(load)
    first.require_closed(own)


def require_leading_lane(mask: Value | None) -> None:
    """The scalar load takes the first lane's mask, so that must be on if any lane's is."""
    if mask and not _is_prefix(mask):
        raise CannotEditError("its mask may leave out the first lane and not the others")


def _is_prefix(mask: Value) -> bool:
    op = mask.op
    if op is None or _is_flat(mask):
        return _is_flat(mask)
    if op.kind is ops.COMPARE and op.integer("predicate") in (*_BELOW, *_ABOVE):
        index, bound = op.operands[:: 1 if op.integer("predicate") in _BELOW else -1]
        return _rises(index) and _is_flat(bound)
    return (op.kind in _SHAPING or op.name == "arith.andi") and all(map(_is_prefix, op.operands))


def _is_flat(value: Value) -> bool:
    op = value.op
    if value.type.size == 1 or (op and op.kind is ops.SPLAT) or _splat_text(value):
        return True
    return op is not None and op.kind in _SHAPING and _is_flat(op.operands[0])


def _rises(index: Value) -> bool:
    """Whether no lane is below the first."""
    op = index.op
    if _is_flat(index) or (op and op.kind is ops.MAKE_RANGE):
        return True
    if op and op.kind in (ops.MULTIPLY, *ops.QUOTIENTS):
        return (constant_of(op.operands[1]) or 0) > 0 and _rises(op.operands[0])
    keeps_order = op and op.kind in (*_SHAPING, *ops.INTEGER_CASTS, ops.ADD)
    return bool(op and keeps_order) and all(map(_rises, op.operands if op else ()))


def _splat_text(value: Value) -> str:
    given = value.op.attributes.get("value") if value.op and value.op.kind is ops.CONSTANT else None
    is_splat = isinstance(given, DenseAttribute) and given.splat is not None
    return given.text.partition("<")[2].partition(">")[0] if given and is_splat else ""


class _FirstLanes:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._names: dict[Value, str] = {}
        # These places of each loop carry a scalar now.
        self._carried: dict[Op, set[int]] = {}

    def replace(self, load: Op) -> None:
        editor, type_ = self._editor, load.result.type
        mask, other = load.optional_operand("mask"), load.optional_operand("other")
        require_leading_lane(mask)
        pointer, element = self._of(load.operand("pointer")), type_.element.text
        scalar_pointer = load.operand("pointer").type.element.text
        if offsets := load.optional_operand("offsets"):
            text = f"tt.addptr {pointer}, {self._of(offsets)} : {scalar_pointer}"
            pointer = self._made("%at", f"{text}, {offsets.type.element.text}", load)
        operands = ", ".join([pointer, *([self._of(mask)] if mask else [])])
        value = self._made("%one", f"tt.load {operands} : {scalar_pointer}", load)
        splat, is_filled = f"tt.splat {value} : {element} -> ", bool(mask and (other or offsets))
        converts = [op for op in load.result.users if op.kind is ops.CONVERT and not is_filled]
        for op in converts:
            editor.replace(op.result, self._made("%all", splat + op.result.type.text, op))
            editor.erase(op)
        editor.erase(load)
        if len(converts) == len(load.result.users):
            return
        value = self._made("%all", splat + type_.text, load)
        if mask and is_filled:
            # A buffer load gives zeros where it is masked.
            zeros = f"arith.constant dense<{'0.0' if type_.element.is_float else 0}> : {type_.text}"
            rest = editor.name_of(other) if other else self._made("%zeros", zeros, load)
            text = f"arith.select {editor.name_of(mask)}, {value}, {rest}"
            value = self._made("%kept", f"{text} : {mask.type.text}, {type_.text}", load)
        editor.replace(load.result, value)

    def _made(self, like: str, text: str, before: Op) -> str:
        editor, name = self._editor, self._editor.fresh(like)
        editor.insert(
            f"{name} = {editor.spelled(text, before)}{editor.location_of(before)}", before
        )
        return name

    def _of(self, value: Value) -> str:
        """It names a scalar that equals the value's first lane."""
        if not value.type.is_tensor:
            return self._editor.name_of(value)
        if value not in self._names:
            self._names[value] = self._computed(value)
        return self._names[value]

    def _computed(self, value: Value) -> str:
        op, element = value.op, value.type.element.text
        if loop := ForLoop.of(op or value.block.owner):
            return self._carry(loop, value)
        if op and op.kind in (ops.SPLAT, *_SHAPING):
            return self._of(op.operands[0])
        if op and (op.kind is ops.MAKE_RANGE or _splat_text(value)):
            number = _splat_text(value) or op.integer("start")
            typed = number if number in ("true", "false") else f"{number} : {element}"
            return self._made("%first", f"arith.constant {typed}", op)
        if op is None or not op.has(Trait.ELEMENTWISE) or len(op.results) > 1:
            raise CannotEditError("its first lane's address can't be computed by itself")
        if any(name.startswith("tt.") for name in op.attributes):
            raise CannotEditError("its address has a hint that suits only a tensor")
        operands = {each: self._of(each) for each in op.operands}
        name = self._editor.fresh(value.name or "%lane", "_first")
        self._editor.insert(self._editor.copy(op, operands, lambda *_: SCALAR, name), op)
        return name

    def _carry(self, loop: ForLoop, value: Value) -> str:
        editor, carried = self._editor, loop.carried_as(value)
        place, end = carried.result.index, loop.op.body.ops[-1]
        for each in (carried.argument, carried.result):
            self._names[each] = each.name
        self._carried.setdefault(loop.op, set()).add(place)
        first = len(loop.op.operands) - len(loop.op.results)
        for op, at in ((loop.op, first + place), (end, place)):
            old = op.operands[at]
            if op.operands.count(old) > 1:
                editor.use_at(op, at, self._of(old))
            else:
                editor.use(op, old, self._of(old))
        return value.name

    def require_closed(self, loads: list[Op]) -> None:
        """It retypes the loops, whose tensors must have served nothing but these loads."""
        for op, places in self._carried.items():
            loop, end = ForLoop(op), op.body.ops[-1]
            own = [each for each in loop.carried if each.result.index in places]
            pending = [value for each in own for value in (each.argument, each.result)]
            while pending:
                for user, at in pending.pop().uses:
                    if user in loads or (user is end and at in places):
                        continue
                    if not (user.results and user.result in self._names and not user.regions):
                        raise CannotEditError("the loop uses its pointers for something else too")
                    pending.append(user.result)
            tensors = [each.index for each in op.results if each.type.is_tensor]
            retype = _as_scalars({tensors.index(each) for each in places})
            for each in (op, end):
                self._editor.retype(each, retype)


def _as_scalars(places: set[int]) -> Retype:
    return lambda place, *_: SCALAR if place in places else None
