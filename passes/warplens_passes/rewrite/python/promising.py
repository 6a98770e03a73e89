"""Writes a promise that a scalar is a multiple of some number."""

from __future__ import annotations

import ast

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .calls import call_at, language_of
from .flow import NameFlow
from .script import UnsafeEditError


def first_statement(flow: NameFlow, name: str) -> ast.stmt:
    """A parameter is given another value above this."""
    body = flow.function.body
    first = next(iter(body[1:] if ast.get_docstring(flow.function) else body), None)
    if name not in flow.parameters or first is None or first.lineno == flow.function.lineno:
        raise UnsafeEditError(f"`{name}` isn't a parameter of this function")
    return first


def promised_parameter(flow: NameFlow, name: str, multiple: int) -> list[Edit]:
    """Triton forgets a `multiple_of` on a bare parameter, so it goes on an equal expression.

    The `assume` lets LLVM fold that expression away, and Triton's interpreter checks it.
    """
    script, first = flow.script, first_statement(flow, name)
    language = language_of(flow, first)
    lines = (
        f"{language}.assume({name} % {multiple} == 0)",
        f"{name} = {language}.multiple_of({name} // {multiple} * {multiple}, {multiple})",
    )
    text = "".join(f"{script.indent(first)}{line}{script.newline}" for line in lines)
    return [script.inserted_above(first, text)]


def promised_load(flow: NameFlow, node: ast.AST, multiple: int) -> tuple[str, list[Edit]]:
    """It also gives the user's words for the value."""
    script, load = flow.script, call_at(flow, node, "load").node
    start, end = script.span(load)
    holder = script.parent(load)
    named = holder.targets[0] if isinstance(holder, ast.Assign) else load
    return ast.unparse(named), [
        Edit(Span(start, start), f"{language_of(flow, load.func)}.multiple_of("),
        Edit(Span(end, end), f", {multiple})"),
    ]
