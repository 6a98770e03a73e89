"""Sorts a module's tensors into groups whose layout can only change together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from warplens_grammar.attributes import DialectAttribute

from ..base.causes import linked
from . import ops
from .control import Conditional, ForLoop
from .layouts.blocked import Blocked, Sizes
from .model import Module, Op, Value
from .traits import Trait


def root_of(value: Value) -> DialectAttribute | None:
    """Gives a tensor's layout, or the one that its slice or operand layout is derived from."""
    encoding = value.type.encoding if value.type.is_tensor else None
    while encoding is not None and encoding.parent is not None:
        encoding = encoding.parent
    return encoding


@dataclass(frozen=True, eq=False)
class LayoutGroup:
    values: list[Value]
    # The first is the group's own layout. Each other is a transpose of it, by these axes.
    roots: dict[DialectAttribute, Sizes]

    @property
    def layout(self) -> DialectAttribute:
        return next(iter(self.roots))

    @cached_property
    def ops(self) -> list[Op]:
        near = {op for each in self.values for op in (each.op, *each.users) if op}
        return sorted(near, key=lambda op: op.order)

    @cached_property
    def shape(self) -> Sizes:
        """Gives the largest extent along each axis of the group's own layout."""
        extents = [1] * len(self.roots[self.layout])
        for value in self.values:
            for axis, size in self.axes_of(value):
                extents[axis] = max(extents[axis], size)
        return tuple(extents)

    def axes_of(self, value: Value) -> list[tuple[int, int]]:
        """For each axis of a value, it gives the axis of the group's own layout, and its size."""
        slices, encoding = [], value.type.encoding
        while encoding is not None and encoding.parent is not None:
            slices.append(encoding.integer("dim"))
            encoding = encoding.parent
        assert encoding is not None
        axes = list(self.roots[encoding])
        for dim in reversed(slices):
            if dim is not None:
                del axes[dim]
        return list(zip(axes, value.type.shape, strict=True))


def layout_groups(module: Module) -> list[LayoutGroup]:
    """It leaves out the groups that an op such as a reshape, or a call, holds to their layout."""
    ties = [own for op in module.ops for each in _ties(op) if (own := list(filter(root_of, each)))]
    found = []
    for joined in linked(ties, lambda values: values):
        values = list(dict.fromkeys(value for each in joined for value in each))
        if roots := _roots(values):
            found.append(LayoutGroup(values, roots))
    return found


def _ties(op: Op) -> Iterator[Sequence[Value]]:
    if loop := ForLoop.of(op):
        yield from ((e.initial, e.argument, e.yielded, e.result) for e in loop.carried)
    elif branch := Conditional.of(op):
        yield from ((each, *branch.choices(each)) for each in op.results)
    elif op.kind is ops.DOT_WAIT:
        yield from zip(op.operands, op.results, strict=True)
    elif op.kind is ops.CONVERT and op.operands[0].type != op.result.type:
        yield from (op.operands, op.results)
    elif not (op.kind is ops.YIELD and (ForLoop.of(op.parent) or Conditional.of(op.parent))):
        handed = (v for region in op.regions for block in region for v in block.ops[-1].operands)
        yield [*op.operands, *op.results, *op.arguments, *(handed if op.results else ())]


def _roots(values: list[Value]) -> dict[DialectAttribute, Sizes] | None:
    first = root_of(values[0])
    owners = {each.op or each.block.owner for each in values} | {u for e in values for u in e.users}
    if first is None or any(op.is_function or op.has(Trait.CALL) for op in owners if op):
        return None
    roots = {first: tuple(range(len(first.integers("warpsPerCTA"))))}
    transposes = [each.op for each in values if each.op and each.op.kind is ops.TRANSPOSE]
    for op in transposes * len(transposes):
        source, result = op.operands[0].type.encoding, op.result.type.encoding
        order = op.integers("order")
        if not (source and result and Blocked.of(source) and Blocked.of(result)):
            return None
        if source in roots:
            roots.setdefault(result, tuple(roots[source][axis] for axis in order))
        elif result in roots:
            roots[source] = tuple(roots[result][order.index(axis)] for axis in sorted(order))
    return roots if roots[first] and {root_of(each) for each in values} == set(roots) else None
