"""Gives a group of tensors another layout, and leaves others that share its alias as they are."""

from __future__ import annotations

from collections import defaultdict
from itertools import count

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span, Tree
from warplens_grammar.values import Aliases

from ..ir import ops
from ..ir.layout_groups import LayoutGroup, root_of
from ..ir.layouts.blocked import Blocked
from ..ir.model import Module, Op, Value
from ..ir.spelling import expand_aliases


class Regrouper:
    """The edits for two groups never overlap, so any of them can be applied together."""

    def __init__(self, tree: Tree, module: Module) -> None:
        self._names = (name for n in count(1) if (name := f"#tuned{n}") not in tree.aliases)
        self._mentions: dict[Value, list[Span]] = defaultdict(list)
        aliases = Aliases(expand_aliases(tree))
        for op in module.ops:
            self._note(op, aliases)

    def _note(self, op: Op, aliases: Aliases) -> None:
        if (statement := op.statement) is None:
            return
        by_root = {root_of(each): each for each in (*op.operands, *op.results)}
        named = [
            (name.span(statement), by_root[layout])
            for name in statement.shape.references
            if any(each.start <= name.start < each.end for each in statement.shape.tensors)
            and (layout := aliases.layout(name.text)) in by_root
        ]
        listed = list(filter(root_of, _written_in_order(op)))
        for place, (span, value) in enumerate(sorted(named, key=lambda each: each[0])):
            self._mentions[listed[place] if len(listed) == len(named) else value].append(span)

    def edits(self, group: LayoutGroup, layout: Blocked | str) -> list[Edit]:
        """A layout given as text is for a group with no transpose."""
        edits = []
        for root, axes in group.roots.items():
            name = next(self._names)
            text = layout if isinstance(layout, str) else layout.transposed(axes).text
            own = (value for value in group.values if root_of(value) == root)
            edits.append(Edit(Span(0, 0), f"{name} = {text}\n"))
            edits += [Edit(span, name) for value in own for span in self._mentions[value]]
        return edits


def _written_in_order(op: Op) -> list[Value]:
    """These ops may write one alias for values of several groups."""
    if op.kind is ops.CONVERT:
        return [*op.operands, *op.results]
    if op.kind in (ops.FOR, ops.IF, ops.DOT_WAIT):
        return op.results
    return op.operands if op.kind is ops.YIELD else []
