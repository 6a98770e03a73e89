"""Takes prints and asserts out of a kernel's Python."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from warplens_grammar.edits import Edit

from .calls import called
from .flow import NameFlow
from .script import Script, UnsafeEditError

_DEBUGGING = ("device_print", "device_assert", "print")


def removed(script: Script, nodes: Iterable[ast.AST]) -> list[Edit]:
    """An `if` that is left with nothing to do goes too."""
    gone = list(dict.fromkeys(map(script.statement_of, nodes)))
    for statement in gone:
        _require_debugging(NameFlow(script, script.function_of(statement)), statement)
    for statement in gone:
        branch = script.parent(statement)
        is_idle = isinstance(branch, ast.If) and set(gone) >= {*branch.body, *branch.orelse}
        if isinstance(branch, ast.If) and is_idle and branch not in gone:
            flow = NameFlow(script, script.function_of(branch))
            is_elif = script.source(branch).startswith("elif")
            gone += [] if is_elif or not _is_pure(flow, branch.test) else [branch]
    edits = []
    for statement in (each for each in gone if script.parent(each) not in gone):
        block = script.block_of(statement)
        is_last = statement is block[-1] and set(gone).issuperset(block)
        own = [] if is_last else script.erased(statement)
        edits += own or [Edit(script.span(statement), "pass")]
    return edits


def _require_debugging(flow: NameFlow, statement: ast.stmt) -> None:
    call = called(flow, statement.value) if isinstance(statement, ast.Expr) else None
    if isinstance(statement, ast.Assert):
        parts = [statement.test]
    elif call and call.name in _DEBUGGING:
        parts = call.operands
    else:
        raise UnsafeEditError("Triton adds a check here itself, which `debug=False` turns off")
    if not all(_is_pure(flow, each) for each in parts):
        raise UnsafeEditError("what is printed or checked may have an effect of its own")


def _is_pure(flow: NameFlow, value: ast.expr) -> bool:
    calls = filter(None, (called(flow, each) for each in ast.walk(value)))
    reading = ("load", "max", "min", "sum")
    return all(each.is_pure or (each.is_tritons and each.name in reading) for each in calls)


def inlined(script: Script, function: ast.FunctionDef) -> list[Edit]:
    calls = (each for each in function.decorator_list if isinstance(each, ast.Call))
    given = [each.value for call in calls for each in call.keywords if each.arg == "noinline"]
    if not given:
        raise UnsafeEditError(f"`{function.name}` has no `noinline` in its decorator")
    return script.replaced(given[0], "False")
