"""The small edits of Python that mend a fault. Each adds text, and leaves the rest as written."""

from __future__ import annotations

import ast
import math
import re

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .calls import Called, call_at, called, language_of
from .flow import NameFlow
from .script import ATOMS, Script, UnsafeEditError

# This gives the place of `other` among each load's parameters.
_OTHER = {"load": 2, "buffer_load": 3}
_COPIES = ("async_load", "async_copy_global_to_shared")
# Their results are tensors whatever the constants are, and so have a method `to`.
_TENSORS = ("program_id", "num_programs", "arange", "load")
_GAP = re.compile(r"#[^\r\n]*|[),]")
_LINE_REST = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?=[\r\n])")


def filled(flow: NameFlow, node: ast.AST, value: int | float) -> tuple[str, list[Edit]]:
    """It also gives the argument that it adds."""
    try:
        load = call_at(flow, node, *_OTHER)
    except UnsafeEditError:
        raise UnsafeEditError("this load takes no `other`") from None
    if any(each.arg is None for each in load.node.keywords):
        raise UnsafeEditError("the load's arguments aren't all written out")
    name, place = "other", _OTHER[load.name]
    text = f'float("{value}")' if math.isinf(value) else repr(value)
    if load.name == "load" and load.argument(3, "boundary_check"):
        if value:
            raise UnsafeEditError("a block pointer can only be padded with zero or NaN")
        name, place, text = "padding_option", 4, '"zero"'
    written = load.argument(place, name)
    if written is None:
        return f"{name}={text}", with_keyword(flow.script, load.node, f"{name}={text}")
    if not isinstance(written, ast.Constant) or written.value not in (None, ""):
        raise UnsafeEditError(f"the load's `{name}` is chosen elsewhere")
    return f"{name}={text}", flow.script.replaced(written, text)


def with_keyword(script: Script, call: ast.Call, keyword: str) -> list[Edit]:
    """Where each argument has a line and a comma of its own, so has the new one."""
    given = [*call.args, *(each.value for each in call.keywords)]
    last = max(given, key=script.span)
    end, comma = script.span(last).end, None
    for mark in _GAP.finditer(script.text, end, script.span(call).end - 1):
        end = mark.end() if mark[0] == ")" else end
        comma = mark.end() if mark[0] == "," else comma
    rest = _LINE_REST.match(script.text, comma) if comma else None
    if rest is None or last.lineno == call.lineno:
        return [Edit(Span(end, end), f", {keyword}")]
    line = script.lines.line_text(min(given, key=script.span).lineno - 1)
    if min(given, key=script.span).lineno == call.lineno:
        line = script.lines.line_text(last.lineno - 1)
    indent = line[: len(line) - len(line.lstrip())]
    return [Edit(Span(rest.end(), rest.end()), f"{script.newline}{indent}{keyword},")]


def widened(flow: NameFlow, node: ast.AST) -> tuple[str, list[Edit]]:
    """One wide operand makes the rest of the offset wide. It also names that operand."""
    script = flow.script
    if not isinstance(node, ast.BinOp | ast.AugAssign):
        raise UnsafeEditError("the arithmetic that wraps isn't written here")
    if starts := _starts_of_carried(flow, node):
        name, values = starts
        return name, [edit for each in values for edit in _cast(flow, each)]
    if isinstance(node, ast.AugAssign):
        operands = [node.value]
    elif isinstance(node.op, ast.LShift):
        operands = [node.left]
    else:
        # The left side of a sum may be a pointer.
        operands = (
            [node.right, node.left] if isinstance(node.op, ast.Add) else [node.left, node.right]
        )
    variables = [each for each in operands if not _is_constant(flow, each)]
    tensors = [each for each in variables if _is_tensor(flow, each)]
    chosen = (variables if isinstance(node.op, ast.Add) else tensors or variables) or operands
    return " ".join(script.source(chosen[0]).split()), _cast(flow, chosen[0])


def _starts_of_carried(flow: NameFlow, node: ast.AST) -> tuple[str, list[ast.expr]] | None:
    """A variable can't change its type in a loop, so one that is carried must start wide."""
    script, statement = flow.script, flow.script.statement_of(node)
    loops = [each for each in script.ancestors(node) if isinstance(each, ast.For | ast.While)]
    target = next(iter(getattr(statement, "targets", [getattr(statement, "target", None)])))
    if not loops or not isinstance(target, ast.Name) or statement in loops:
        return None
    own = (e for e in ast.walk(statement) if isinstance(e, ast.Name) and e.id == target.id)
    sources = {binding for use in own for binding in flow.sources(use)}
    values = [flow.value(each) for each in sources if not script.is_inside(each, loops[0])]
    if target not in sources or not values:
        return None
    if None in values:
        raise UnsafeEditError(f"`{target.id}` doesn't start from a plain assignment")
    return target.id, list(filter(None, values))


def _cast(flow: NameFlow, value: ast.expr) -> list[Edit]:
    """An argument that is 1 at launch is a constant, which `cast` takes and which has no `to`."""
    language, (start, end) = language_of(flow, value), flow.script.span(value)
    if not _is_tensor(flow, value):
        before, after = f"{language}.cast(", f", {language}.int64)"
    elif isinstance(value, ATOMS):
        before, after = "", f".to({language}.int64)"
    elif flow.script.text[start - 1] + flow.script.text[end : end + 1] == "()" and isinstance(
        flow.script.parent(value), ast.BinOp
    ):
        return [Edit(Span(end + 1, end + 1), f".to({language}.int64)")]
    else:
        before, after = "(", f").to({language}.int64)"
    return [e for e in (Edit(Span(start, start), before), Edit(Span(end, end), after)) if e.text]


def _is_constant(flow: NameFlow, value: ast.expr) -> bool:
    names = (each for each in ast.walk(value) if isinstance(each, ast.Name))
    is_plain = not any(isinstance(each, ast.Call) for each in ast.walk(value))
    return is_plain and all(flow.is_constexpr(b) for name in names for b in flow.sources(name))


def _is_tensor(flow: NameFlow, value: ast.expr, depth: int = 12) -> bool:
    if call := called(flow, value):
        return call.is_tritons and call.name in _TENSORS
    parts: list[ast.expr] = []
    if isinstance(value, ast.BinOp):
        parts = [value.left, value.right]
    elif isinstance(value, ast.Subscript):
        parts = [value.value]
    elif found := flow.definition(value):
        parts = [found[1]]
    return depth > 0 and any(_is_tensor(flow, each, depth - 1) for each in parts)


def with_barrier(script: Script, after: list[ast.AST], before: list[ast.AST], call: str) -> Edit:
    """Each list has an access and then the calls that lead to it. The barrier goes above the second
    access, or above the loop or the call that holds it, if the first is outside that."""
    statement = script.statement_of(before[0])
    earlier = [script.statement_of(each) for each in after]
    around = (e for node in before for e in (node, *script.ancestors(node)))
    for outer in (each for each in around if isinstance(each, ast.stmt)):
        if isinstance(outer, ast.FunctionDef | ast.ClassDef):
            continue
        block = script.block_of(outer)
        places = [
            n for n, one in enumerate(block) if any(script.is_inside(e, one) for e in earlier)
        ]
        if places:
            statement = outer if places[0] < block.index(outer) else statement
            break
    if not script.owns_its_lines(statement):
        raise UnsafeEditError("the second access shares its line with another statement")
    return script.inserted_above(statement, f"{script.indent(statement)}{call}{script.newline}")


def with_byte_count(flow: NameFlow, node: ast.AST, count: int, size: str) -> tuple[str, list[Edit]]:
    """The sizes of the descriptors are right for any constants, and a number only for these.

    `size` is the attribute that gives a descriptor's bytes. It also gives what it writes.
    """
    script, expect = flow.script, call_at(flow, node, "expect")
    written = expect.argument(1, "bytes_per_cta") or expect.argument(1, "bytes")
    if written is None:
        raise UnsafeEditError("the count of bytes isn't written here")
    text = " + ".join(f"{each}.{size}" for each in _descriptors(flow, expect))
    if not text and any(isinstance(each, ast.Name) for each in ast.walk(written)):
        raise UnsafeEditError(
            "the count depends on constants, and its copies don't plainly follow it. "
            f"Write the sum of `{size}` over their descriptors"
        )
    return text or str(count), script.replaced(written, text or str(count))


def _descriptors(flow: NameFlow, expect: Called) -> list[str]:
    """It is empty unless the mbarrier's copies follow in the same block, alike on every path."""
    statement, barrier = flow.script.statement_of(expect.node), expect.argument(0, "mbarrier")
    block, name = flow.script.block_of(statement), ast.unparse(barrier) if barrier else ""
    return _copied(flow, block[block.index(statement) + 1 :], name) or []


def _copied(flow: NameFlow, block: list[ast.stmt], barrier: str) -> list[str] | None:
    """It is None where anything but a plain copy is given the mbarrier, before its next wait."""
    found: list[str] = []
    for statement in block:
        every = filter(None, (called(flow, each) for each in ast.walk(statement)))
        calls = [each for each in every if barrier in map(ast.unparse, each.operands)]
        if not calls:
            continue
        if all(each.name in ("expect", "wait") for each in calls):
            break
        if isinstance(statement, ast.If):
            one, other = (_copied(flow, arm, barrier) for arm in (statement.body, statement.orelse))
            if not one or one != other:
                return None
            found += one
            continue
        descriptor = calls[0].argument(0, "tensor_desc")
        is_plain = calls[0].name in _COPIES and flow.script.parent(calls[0].node) is statement
        if not is_plain or not isinstance(descriptor, ATOMS):
            return None
        found.append(ast.unparse(descriptor))
    return found
