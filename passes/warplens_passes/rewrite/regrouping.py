"""Gives a group of tensors another layout, and leaves others that share its alias as they are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span, Tree
from warplens_grammar.values import Aliases

from ..ir import ops
from ..ir.layout_groups import LayoutGroup, root_of
from ..ir.layouts.blocked import Blocked
from ..ir.model import Module, Op, Value
from ..ir.spelling import expand_aliases

_CONTIGUITY = re.compile(r"(?<![.\w])contiguity = (\d+)")


class Regrouper:
    """The edits for two groups never overlap, so any of them can be applied together."""

    def __init__(self, tree: Tree, module: Module) -> None:
        self._text = tree.text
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
        if isinstance(layout, Blocked):
            edits += self._contiguities(group, layout)
        return edits

    def _contiguities(self, group: LayoutGroup, new: Blocked) -> Iterator[Edit]:
        """An access promises that so many registers in a row are neighbours in memory."""
        for op in (op for op in group.ops if op.statement and op.integer("contiguity")):
            root = next(filter(None, map(root_of, op.operands)))
            old, own = Blocked.of(root), new.transposed(group.roots[root])
            run = own.elements[own.order[0]] if old and old.order[0] == own.order[0] else 1
            assert op.statement is not None
            found = _CONTIGUITY.search(self._text, *op.statement.span)
            if found and run < int(found[1]):
                yield Edit(Span(*found.span(1)), str(run))


def _written_in_order(op: Op) -> list[Value]:
    """These ops may write one alias for values of several groups."""
    if op.kind is ops.CONVERT:
        return [*op.operands, *op.results]
    if op.kind in (ops.FOR, ops.IF, ops.DOT_WAIT):
        return op.results
    return op.operands if op.kind is ops.YIELD else []
