"""Cheaper forms of divisions, exponentials and casts in IR. Each result keeps its name."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from warplens_grammar.types import BOOL, TensorType, Type

from ..ir import ops
from ..ir.model import Op, Value
from ..ir.repeats import float_constant, loops_left, seed_of, spreading
from .editor import CannotEditError, Editor

LOG2_E = "1.4426950408889634"


class NewOps:
    """These new ops stand for one that is there, and take its location."""

    def __init__(self, editor: Editor, at: Op) -> None:
        self._editor, self._at = editor, at
        self._lines: list[str] = []

    def add(self, like: str, suffix: str, text: str, types: Type | str) -> str:
        name = self._editor.fresh(like, suffix)
        self._lines.append(self._line(name, text, types))
        return name

    def constant(self, like: str, literal: str, type_: Type) -> str:
        written = f"dense<{literal}>" if type_.is_tensor else literal
        return self.add(like, "", f"arith.constant {written}", type_)

    def insert_above(self, place: Op) -> None:
        self._editor.insert("\n".join(self._lines), place)

    def supplant(self, text: str, types: Type | str) -> None:
        """This last op gives the result of the old one, which goes."""
        last = self._line(self._editor.name_of(self._at.result), text, types)
        self._editor.supplant(self._at, "\n".join([*self._lines, last]))

    def _line(self, name: str, text: str, types: Type | str) -> str:
        editor, written = self._editor, types if isinstance(types, str) else types.text
        return (
            f"{name} = {text} : {editor.spelled(written, self._at)}{editor.location_of(self._at)}"
        )


def _own(editor: Editor, compiled: Iterable[Op]) -> list[Op]:
    pairs = {editor.written(op): op for op in compiled}
    if any(own.name != op.name for own, op in pairs.items()):
        raise CannotEditError("the compiler makes this op from another")
    return list(pairs)


class _Derived:
    """Works out something of a divisor once, before it is spread and before the loops."""

    def __init__(self, editor: Editor, derive: Callable[[NewOps, str, Type], str]) -> None:
        self._editor, self._derive = editor, derive
        self._names: dict[object, str] = {}

    def of(self, divisor: Value, user: Op) -> str:
        editor, chain, seed = self._editor, spreading(divisor), seed_of(divisor)
        first = next(iter(chain), user)
        place = next(reversed(loops_left(seed, first)), first)
        if (seed, place) not in self._names:
            lines = NewOps(editor, user)
            self._names[seed, place] = self._derive(lines, editor.name_of(seed), seed.type)
            lines.insert_above(place)
        name = like = self._names[seed, place]
        for op in chain:
            if op not in self._names:
                self._names[op] = editor.fresh(like)
                editor.insert(editor.copy(op, {op.operands[0]: name}, None, self._names[op]), op)
            name = self._names[op]
        return name


def multiply_by_reciprocals(editor: Editor, divisions: Iterable[Op]) -> None:
    def reciprocal(lines: NewOps, name: str, type_: Type) -> str:
        one = lines.constant("%one", "1.0", type_)
        return lines.add(name, "_inverse", f"arith.divf {one}, {name}", type_)

    derived = _Derived(editor, reciprocal)
    for op in _own(editor, divisions):
        (dividend, divisor), lines = op.operands, NewOps(editor, op)
        if number := float_constant(divisor):
            factor = lines.constant("%inverse", f"{1 / number:.8e}", divisor.type)
        else:
            factor = derived.of(divisor, op)
        lines.supplant(f"arith.mulf {editor.name_of(dividend)}, {factor}", op.result.type)


def use_exp2(editor: Editor, exponentials: Iterable[Op]) -> None:
    for op in _own(editor, exponentials):
        lines, type_, given = NewOps(editor, op), op.result.type, editor.name_of(op.operands[0])
        factor = lines.constant("%log2e", LOG2_E, type_)
        scaled = lines.add(given, "_scaled", f"arith.mulf {given}, {factor}", type_)
        lines.supplant(f"math.exp2 {scaled}", type_)


def round_toward_zero(editor: Editor, casts: Iterable[Op]) -> None:
    for op in _own(editor, casts):
        given = op.operands[0]
        text = f"tt.fp_to_fp {editor.name_of(given)}, rounding = rtz"
        NewOps(editor, op).supplant(text, f"{given.type.text} -> {op.result.type.text}")


def divide_by_multiplying(editor: Editor, divisions: Iterable[Op]) -> None:
    """With m = (2^32 - 1) / d, the high half of n * m is n / d or one less, for any unsigned n."""

    def multiplier(lines: NewOps, name: str, type_: Type) -> str:
        # This may now run where the division didn't, so it must not divide by zero.
        one, most = lines.constant("%one", "1", type_), lines.constant("%most", "-1", type_)
        safe = lines.add(name, "_nonzero", f"arith.maxui {name}, {one}", type_)
        return lines.add(name, "_multiplier", f"arith.divui {most}, {safe}", type_)

    derived = _Derived(editor, multiplier)
    for op in _own(editor, divisions):
        lines, type_ = NewOps(editor, op), op.result.type
        (n, d), like = map(editor.name_of, op.operands), editor.name_of(op.result)
        flags = TensorType.of(type_.shape, BOOL, type_.encoding).text
        guess = lines.add(
            like, "_guess", f"tt.mulhiui {n}, {derived.of(op.operands[1], op)}", type_
        )
        taken = lines.add(like, "_taken", f"arith.muli {guess}, {d}", type_)
        rest = lines.add(like, "_rest", f"arith.subi {n}, {taken}", type_)
        is_short = lines.add(like, "_short", f"arith.cmpi uge, {rest}, {d}", type_)
        if op.kind in ops.QUOTIENTS:
            more = lines.add(like, "_more", f"arith.extui {is_short}", f"{flags} to {type_.text}")
            lines.supplant(f"arith.addi {guess}, {more}", type_)
        else:
            less = lines.add(like, "_less", f"arith.subi {rest}, {d}", type_)
            lines.supplant(f"arith.select {is_short}, {less}, {rest}", f"{flags}, {type_.text}")
