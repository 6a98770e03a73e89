"""The parts of an address as Python writes it, and the shapes that they plainly have."""

from __future__ import annotations

import ast
from itertools import zip_longest

from .calls import Called, called
from .flow import Binding, NameFlow
from .script import UnsafeEditError

Shape = tuple[str, ...]
# These give their first argument back, with a promise about it.
HINTS = ("multiple_of", "max_contiguous", "max_constancy")


def address_of(flow: NameFlow, access: Called) -> ast.expr:
    """It looks through a name that serves only this access."""
    pointer = access.argument(0, "pointer")
    if pointer is None:
        raise UnsafeEditError("its pointer isn't written here")
    found = flow.definition(pointer)
    return found[1] if found and len(flow.uses(found[0])) == 1 else pointer


def terms_of(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add):
        return [*terms_of(value.left), *terms_of(value.right)]
    return [value]


def value_of(flow: NameFlow, binding: Binding) -> ast.expr | None:
    """For `name += value`, it is what is added."""
    statement = flow.script.parent(binding)
    return statement.value if isinstance(statement, ast.AugAssign) else flow.value(binding)


def shape_of(flow: NameFlow, value: ast.expr, seen: frozenset[Binding] = frozenset()) -> Shape:
    """Each size is an expression. What doesn't come from an `arange` counts as a scalar."""
    parts: list[ast.expr] = []
    call = called(flow, value)
    if call and call.is_tritons and call.name == "arange":
        start, end = (call.argument(0, "start"), call.argument(1, "end"))
        if start and end:
            first, last = ast.unparse(start), ast.unparse(end)
            return (last if first == "0" else f"({last}) - ({first})",)
    elif call:
        parts = call.operands if call.is_elementwise or call.name in HINTS else []
    elif isinstance(value, ast.Subscript):
        sizes = list(shape_of(flow, value.value, seen))
        indices = value.slice.elts if isinstance(value.slice, ast.Tuple) else [value.slice]
        for axis, index in enumerate(indices if sizes else ()):
            if isinstance(index, ast.Constant) and index.value is None:
                sizes.insert(axis, "1")
        return tuple(sizes)
    elif isinstance(value, ast.Name):
        own = flow.sources(value) - seen
        parts = list(filter(None, (value_of(flow, each) for each in own)))
        # The target of `+=` is a use of the earlier value too.
        parts += [each for each in own if isinstance(each, ast.Name) and flow.sources(each)]
        seen |= own
    elif isinstance(value, ast.BinOp | ast.Compare | ast.UnaryOp | ast.BoolOp):
        parts = [each for each in ast.iter_child_nodes(value) if isinstance(each, ast.expr)]
    shapes = (reversed(shape_of(flow, each, seen)) for each in parts)
    axes = zip_longest(*shapes, fillvalue="1")
    return tuple(next((size for size in axis if size != "1"), "1") for axis in axes)[::-1]
