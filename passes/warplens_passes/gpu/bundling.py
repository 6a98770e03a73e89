"""Makes one module that stands alone out of a module of `child/` and what it uses of the others."""

from __future__ import annotations

import ast
from pathlib import Path

_CHILD = Path(__file__).parent / "child"


def bundled(name: str) -> str:
    """The modules must import each other's names with `from .x import`, and share no name."""
    text = (_CHILD / f"{name}.py").read_text(encoding="utf-8")
    docstring, *body = ast.parse(text).body
    own = [(text, each) for each in body]
    borrowed = []
    for each in body:
        if isinstance(each, ast.ImportFrom) and each.level:
            other = (_CHILD / f"{each.module}.py").read_text(encoding="utf-8")
            statements = ast.parse(other).body[1:]
            used = _reached(statements, {alias.name for alias in each.names})
            borrowed += [(other, statement) for statement in statements if statement in used]
    imports, parts = set(), []
    for source, statement in (*borrowed, *own):
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            parts.append(_text_of(statement, source))
        elif isinstance(statement, ast.Import):
            imports.add(ast.unparse(statement))
        elif not statement.level:
            imports |= {f"from {statement.module} import {ast.unparse(n)}" for n in statement.names}
    ordered = sorted(imports, key=lambda line: ("__future__" not in line, line[0] == "f", line))
    joined = "".join(
        part if is_short and was_short else f"\n\n{part}"
        for part, is_short, was_short in _with_neighbours(parts)
    )
    return _text_of(docstring, text) + "\n" + "\n".join(ordered) + "\n" + joined


def _with_neighbours(parts: list[str]) -> list[tuple[str, bool, bool]]:
    short = [not each.startswith(("def ", "class ", "@")) for each in parts]
    return list(zip(parts, short, [False, *short], strict=False))


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    names = (each for each in ast.walk(statement) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _reached(statements: list[ast.stmt], names: set[str]) -> list[ast.stmt]:
    found = [each for each in statements if _defined_by(each) & names]
    used = {node.id for each in found for node in ast.walk(each) if isinstance(node, ast.Name)}
    return found if used <= names else _reached(statements, names | used)


def _text_of(statement: ast.stmt, source: str) -> str:
    """It takes the decorators and the comment above along."""
    lines = source.splitlines(keepends=True)
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ()))) - 1
    while first and lines[first - 1].startswith("#"):
        first -= 1
    return "".join(lines[first : statement.end_lineno])
