"""Splits an index or an address into its first lane's value, and how far on each lane is."""

from __future__ import annotations

import ast
from typing import NamedTuple

from warplens_grammar.edits import Edit

from .calls import called, language_of
from .flow import Binding, NameFlow, names_in
from .script import UnsafeEditError
from .terms import HINTS, shape_of


class Parts(NamedTuple):
    """None stands for zero. Each reuses the file's own nodes."""

    first: ast.expr | None
    distances: ast.expr | None


class Splitter:
    """With `needs_distances`, only what is linear in the lanes can be split."""

    def __init__(self, flow: NameFlow, needs_distances: bool, keeps_names: bool = False) -> None:
        self._flow, self._needs_distances = flow, needs_distances
        # Whether what is being split stays in use as it is, so that its names must stay too.
        self._is_shared = keeps_names
        # These make scalars of the names that serve nothing else.
        self.edits: list[Edit] = []
        # These divide a tensor by a scalar.
        self.quotients: list[ast.BinOp] = []

    def text(self, part: ast.expr | None, at: ast.AST) -> str:
        """It writes a part for use at a node, where its names must still mean the same."""
        flow, statement = self._flow, self._flow.script.statement_of(at)
        for name in names_in(part) if part else ():
            if flow.sources(name) and not flow.lasts(name, statement):
                raise UnsafeEditError(f"`{name.id}` may have changed by then")
        return ast.unparse(part) if part else "0"

    def split(self, value: ast.expr) -> Parts:
        flow = self._flow
        if not shape_of(flow, value):
            return Parts(value, None)
        if isinstance(value, ast.Name):
            return self._named(value)
        if isinstance(value, ast.Subscript):
            first, distances = self.split(value.value)
            return Parts(first, distances and ast.Subscript(distances, value.slice, ast.Load()))
        if isinstance(value, ast.BinOp):
            return self._computed(value)
        if isinstance(value, ast.Compare) and not self._needs_distances:
            left, *rest = (self._first(each) for each in (value.left, *value.comparators))
            return Parts(ast.Compare(left, value.ops, rest), None)
        call = called(flow, value)
        if call and call.name == "arange" and getattr(call.argument(0, "start"), "value", 1) == 0:
            return Parts(None, value)
        if call and call.is_tritons and call.name in HINTS:
            return self.split(call.operands[0])
        if call and call.is_tritons and call.name in ("to", "cast") and len(call.operands) == 2:
            # The distances are small, so only the first lane needs the wider type.
            first, distances = self.split(call.operands[0])
            cast = ast.parse(f"{language_of(flow, value)}.cast", mode="eval").body
            return Parts(first and ast.Call(cast, [first, call.operands[1]], []), distances)
        raise UnsafeEditError("its address isn't plain arithmetic on `arange`s from 0")

    def _first(self, value: ast.expr) -> ast.expr:
        return self.split(value).first or ast.Constant(0)

    def _computed(self, value: ast.BinOp) -> Parts:
        operator, sides = value.op, (value.left, value.right)
        is_scaled = not all(shape_of(self._flow, each) for each in sides)
        if isinstance(operator, ast.Add | ast.Sub):
            pairs = zip(*map(self.split, sides), strict=True)
            return Parts(*(_sum(left, operator, right) for left, right in pairs))
        if isinstance(operator, ast.Mult) and is_scaled:
            factor, index = sorted(sides, key=lambda each: len(shape_of(self._flow, each)))
            return Parts(
                *(each and ast.BinOp(each, operator, factor) for each in self.split(index))
            )
        if self._needs_distances:
            raise UnsafeEditError("its lanes aren't a fixed distance apart")
        if isinstance(operator, ast.FloorDiv) and not shape_of(self._flow, value.right):
            self.quotients.append(value)
        return Parts(ast.BinOp(self._first(value.left), operator, self._first(value.right)), None)

    def _named(self, use: ast.Name) -> Parts:
        flow, script = self._flow, self._flow.script
        bindings, pending = set[Binding](), list(flow.sources(use))
        while pending:
            # The target of `+=` is a use of the earlier value too.
            bindings.add(binding := pending.pop())
            pending += flow.sources(binding) - bindings if isinstance(binding, ast.Name) else ()
        steps = {each: script.parent(each) for each in bindings}
        added = {each: step for each, step in steps.items() if isinstance(step, ast.AugAssign)}
        start, *others = bindings - added.keys() or [use]
        value = flow.value(start) if start is not use and not others else None
        if value is None:
            raise UnsafeEditError(f"`{use.id}` gets its value in several places")
        uses = {each for binding in bindings for each in flow.uses(binding)}
        is_own = uses <= {use, *added} and not self._is_shared
        if not added and (self._needs_distances or not is_own):
            was_shared, self._is_shared = self._is_shared, True
            parts, self._is_shared = self.split(value), was_shared
            return parts
        for step in added.values():
            if not isinstance(step.op, ast.Add | ast.Sub) or shape_of(flow, step.value):
                raise UnsafeEditError(f"`{use.id}` doesn't move on by a scalar")
        if not is_own:
            raise UnsafeEditError(f"`{use.id}` serves something else too")
        first, distances = self.split(value)
        self.edits += script.replaced(value, self.text(first, value))
        return Parts(use, distances)


def _sum(left: ast.expr | None, operator: ast.operator, right: ast.expr | None) -> ast.expr | None:
    if left is None or right is None:
        is_negated = right is not None and isinstance(operator, ast.Sub)
        return ast.UnaryOp(ast.USub(), right) if right and is_negated else left or right
    return ast.BinOp(left, operator, right)
