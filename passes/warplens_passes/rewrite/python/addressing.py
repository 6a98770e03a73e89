"""The edits of Python that give an access a scalar pointer."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .calls import Called, call_at, language_of
from .flow import NameFlow, names_in
from .promising import first_statement
from .script import UnsafeEditError
from .splitting import Splitter
from .terms import shape_of


def _pointer(access: Called) -> ast.expr:
    pointer = None if access.receiver else access.argument(0, "pointer")
    if pointer is None:
        raise UnsafeEditError("its pointer isn't written here")
    return pointer


def scalar_load(flow: NameFlow, node: ast.AST, is_float: bool) -> list[Edit]:
    """The IR must have shown that the lanes have one address, and that the first leads the mask."""
    script, load = flow.script, call_at(flow, node, "load")
    pointer, mask, other = _pointer(load), load.argument(1, "mask"), load.argument(2, "other")
    splitter = Splitter(flow, needs_distances=False)
    shape = shape_of(flow, ast.BinOp(pointer, ast.Add(), mask) if mask else pointer)
    if not shape or (other and shape_of(flow, other)):
        raise UnsafeEditError("its shape isn't plain from this function")
    edits = script.replaced(pointer, splitter.text(splitter.split(pointer).first, node))
    guards = list(_guards(flow, splitter.quotients))
    opening, closing = "", f".broadcast_to({', '.join(shape)})"
    if mask and shape_of(flow, mask):
        # The mask is still needed whole, so its names keep their values.
        own = Splitter(flow, needs_distances=False, keeps_names=True)
        edits += script.replaced(mask, own.text(own.split(mask).first, node))
        if other:
            kind = type(getattr(other, "value", None))
            if kind is not int and not (kind is float and is_float):
                raise UnsafeEditError("its `other` might change the result's type")
            opening = f"{language_of(flow, node)}.where({script.standalone(mask)}, "
            closing += f", {script.source(other)})"
    start, end = script.span(load.node)
    around = [Edit(Span(start, start), opening), Edit(Span(end, end), closing)]
    return [*guards, *splitter.edits, *(each for each in around if each.text), *edits]


def _guards(flow: NameFlow, quotients: list[ast.BinOp]) -> Iterator[Edit]:
    """With other constants, a tile might span several groups."""
    script = flow.script
    for each in quotients:
        sizes = [size for size in shape_of(flow, each.left) if size != "1"]
        bindings = [own for name in names_in(each.right) for own in flow.sources(name)]
        if len(sizes) == 1 and all(map(flow.is_constexpr, bindings)):
            remainder = ast.BinOp(each.right, ast.Mod(), ast.parse(sizes[0], mode="eval").body)
            statement = script.statement_of(each)
            if names_in(remainder):
                check = f"{language_of(flow, each)}.static_assert({ast.unparse(remainder)} == 0)"
                text = f"{script.indent(statement)}{check}{script.newline}"
                yield script.inserted_above(statement, text)


def rebased(flow: NameFlow, node: ast.AST) -> list[Edit]:
    """It writes the address as a scalar pointer plus the lanes' distances from that."""
    pointer = _pointer(call_at(flow, node, "load", "store"))
    splitter = Splitter(flow, needs_distances=True)
    first, distances = (splitter.text(each, node) for each in splitter.split(pointer))
    return [*splitter.edits, *flow.script.replaced(pointer, f"{first} + ({distances})")]


def bounded(kernel: NameFlow, limits: Mapping[str, int]) -> list[Edit]:
    """It promises that each of these parameters is from 0 to its limit."""
    script, edits = kernel.script, []
    for name, limit in limits.items():
        first = first_statement(kernel, name)
        for claim in (f"{name} >= 0", f"{name} <= {limit}"):
            line = f"{language_of(kernel, first)}.assume({claim})"
            if line not in script.source(kernel.function):
                text = f"{script.indent(first)}{line}{script.newline}"
                edits.append(script.inserted_above(first, text))
    return edits
