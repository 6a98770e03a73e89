"""The changes of layout, each for a group of connected values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...base.tuned import LAYOUT, TuningStep
from ...compiler.reading import Reading
from ...ir import ops
from ...ir.converts import movement_of
from ...ir.layout_groups import LayoutGroup, layout_groups, root_of
from ...ir.layouts.blocked import Blocked
from ...ir.layouts.names import MATRIX
from ...ir.model import Op, Value
from ...ir.traits import Trait, is_global_access
from ...rewrite.regrouping import Regrouper
from .heat import place_of, where
from .neighbours import blocked_neighbours, matrix_neighbours
from .trials import Change

# A group with less of the time than this isn't worth a compile.
_LEAST_HEAT = 0.02


class LayoutChanges:
    def __init__(self, reading: Reading, heat: Mapping[Op, float]) -> None:
        assert reading.module is not None
        self._reading, self._module, self._heat = reading, reading.module, heat
        self._regrouper = Regrouper(reading.unit.tree, reading.module)
        self._layouts: dict[Change, Blocked | str] = {}
        self._groups = layout_groups(reading.module)

    def __iter__(self) -> Iterator[Change]:
        """Several converts and steps may lead to one layout, which is then tried once."""
        heaviest_last = sorted(self._all(), key=lambda each: each.weight)
        return iter({(each.slots, self._layouts[each]): each for each in heaviest_last}.values())

    def _all(self) -> Iterator[Change]:
        alike = defaultdict(list)
        for group in self._groups:
            alike[group.layout, group.shape].append(group)
            yield from self._neighbours([group])
        # Groups with one layout often have one job, and gain alike.
        for groups in (each for each in alike.values() if len(each) > 1):
            yield from self._neighbours(groups)
        group_of = {value: group for group in self._groups for value in group.values}
        for convert in (op for op in self._module.ops if op.kind is ops.CONVERT):
            movement = movement_of(self._module, convert)
            if movement is None or not movement.is_free:
                ends = convert.operands[0], convert.result
                for own, other in (ends, ends[::-1]):
                    if own in group_of and group_of[own] is not group_of.get(other):
                        yield from self._adoption(convert, group_of[own], own, other)

    def _heat_of(self, groups: Sequence[LayoutGroup]) -> float:
        return sum(self._heat[op] for op in {op for each in groups for op in each.ops})

    def _neighbours(self, groups: Sequence[LayoutGroup]) -> Iterator[Change]:
        first, heat = groups[0], self._heat_of(groups)
        if heat < _LEAST_HEAT:
            return
        if own := Blocked.of(first.layout):
            reduced = {axis for each in groups for axis in _reduced_axes(each)}
            for new, weight in blocked_neighbours(own, first.shape, reduced).items():
                factor = min(_access_factor(each, own, new) for each in groups)
                yield self._change(groups, new, _in_words(own, new), heat * weight * factor)
        elif first.layout.name in MATRIX:
            for warps, text in matrix_neighbours(first.layout, first.shape).items():
                yield self._change(groups, text, f"{list(warps)} warps", heat)

    def _adoption(
        self, convert: Op, group: LayoutGroup, own: Value, other: Value
    ) -> Iterator[Change]:
        """The group takes the layout from the convert's other side, so that the convert is free."""
        old, new = root_of(own), root_of(other)
        if old is None or new is None or not Blocked.of(old):
            return
        if own.type.text.replace(old.text, new.text) != other.type.text:
            return
        layout: Blocked | str = new.text
        is_held = any(op.has(Trait.DOT, Trait.ASYNC_LOAD) for op in group.ops)
        if blocked := Blocked.of(new):
            axes = group.roots[old]
            layout = blocked.transposed(tuple(map(axes.index, sorted(axes))))
        elif new.name not in MATRIX or group.roots.keys() - {old} or is_held:
            return
        words = f"the layout across the convert at {where(self._reading, convert)}"
        weight = 3 * self._heat[convert] + self._heat_of([group]) / 2
        yield self._change([group], layout, words, weight)

    def _change(
        self, groups: Sequence[LayoutGroup], layout: Blocked | str, words: str, weight: float
    ) -> Change:
        touched = [op for each in groups for op in each.ops]
        op = max(touched, key=lambda op: (op.kind is not ops.CONVERT, self._heat[op]))
        alike = f" and {len(groups) - 1} more like it" if groups[1:] else ""
        title = f"Give the values around {op.name} at {where(self._reading, op)}{alike} {words}"
        edits = tuple(edit for each in groups for edit in self._regrouper.edits(each, layout))
        step = TuningStep(LAYOUT, title, place=place_of(self._reading, op))
        change = Change(step, frozenset(groups), weight, edits)
        self._layouts[change] = layout
        return change


def _access_factor(group: LayoutGroup, old: Blocked, new: Blocked) -> float:
    """Triton has already chosen the widest accesses, so another width seldom pays."""
    was, now = old.elements[old.order[0]], new.elements[new.order[0]]
    is_kept = (old.order, was) == (new.order, now)
    return 1 if is_kept or not any(map(is_global_access, group.ops)) else 0.3


def _reduced_axes(group: LayoutGroup) -> Iterator[int]:
    for op in group.ops:
        if op.kind in (ops.REDUCE, ops.SCAN):
            yield group.axes_of(op.operands[0])[op.integer("axis") or 0][0]


def _in_words(old: Blocked, new: Blocked) -> str:
    parts = (
        (old.elements, new.elements, "{} elements per thread"),
        (old.lanes, new.lanes, "{} lanes"),
        (old.warps, new.warps, "{} warps"),
        (old.order, new.order, "the order {}"),
    )
    return ", ".join(words.format(list(now)) for was, now, words in parts if was != now)
