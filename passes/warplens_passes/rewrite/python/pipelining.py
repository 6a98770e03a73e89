"""The edits of Python that let Triton pipeline a loop's loads."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .calls import Called, call_at, called, language_of
from .flow import NameFlow, names_in
from .mending import with_keyword
from .script import ATOMS, Script, UnsafeEditError, reindented
from .terms import address_of, terms_of

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}


def with_stages(flow: NameFlow, node: ast.AST, stages: int) -> list[Edit]:
    script, loop = flow.script, flow.script.statement_of(node)
    call = called(flow, loop.iter) if isinstance(loop, ast.For) else None
    if call is None or call.name != "range" or not call.node.args:
        raise UnsafeEditError("the loop isn't over a plain `range`")
    if any(each.arg in ("num_stages", None) for each in call.node.keywords):
        raise UnsafeEditError("the loop's `num_stages` is chosen elsewhere")
    edits = with_keyword(script, call.node, f"num_stages={stages}")
    prefix = [] if call.is_tritons else _around(script, call.node, f"{language_of(flow, loop)}.")
    return [*prefix, *edits]


def _around(script: Script, node: ast.expr, before: str, after: str = "") -> list[Edit]:
    start, end = script.span(node)
    return [e for e in (Edit(Span(start, start), before), Edit(Span(end, end), after)) if e.text]


def read_k_major(flow: NameFlow, node: ast.AST, base: str, extent: str) -> list[Edit]:
    """It turns `base + k * stride + n` into `base + k + n * extent`."""
    script = flow.script
    pointer, *terms = terms_of(address_of(flow, call_at(flow, node, "load")))
    loop = next((each for each in script.ancestors(node) if isinstance(each, ast.For)), None)
    is_plain = ast.unparse(pointer) == base and flow.is_bound_once(base) and len(terms) == 2
    if loop and is_plain and extent in flow.parameters and flow.is_bound_once(extent):
        across, product = sorted(terms, key=lambda each: _moves(flow, each, loop))
        if isinstance(product, ast.BinOp) and isinstance(product.op, ast.Mult):
            stride, depth = sorted(
                (product.left, product.right), key=lambda e: _moves(flow, e, loop)
            )
            if isinstance(across, ast.BinOp):
                raise UnsafeEditError(
                    "it takes its strides as arguments, so change only its caller"
                )
            if not _moves(flow, stride, loop):
                kept = (
                    script.source(depth)
                    if isinstance(depth, ATOMS)
                    else f"({script.source(depth)})"
                )
                return [
                    *script.replaced(product, kept),
                    *_around(script, across, "", f" * {extent}"),
                ]
    raise UnsafeEditError("its addresses aren't plainly `base + k * stride + n`")


def _moves(flow: NameFlow, value: ast.expr, loop: ast.For) -> bool:
    bindings = (each for name in names_in(value) for each in flow.sources(name))
    return any(flow.script.is_inside(each, loop) for each in bindings)


def masked_branch(flow: NameFlow, node: ast.AST) -> list[Edit]:
    """The IR must have shown that the branch only loads and computes."""
    script, branch = flow.script, flow.script.statement_of(node)
    if not isinstance(branch, ast.If) or branch.orelse or script.source(branch).startswith("elif"):
        raise UnsafeEditError("the branch isn't a plain `if` with no `else`")
    if branch.body[0].lineno == branch.test.end_lineno:
        raise UnsafeEditError("the branch shares a line with its `if`")
    name = script.fresh("wanted", flow.function)
    edits = [edit for each in branch.body for edit in _masked_statement(flow, each, branch, name)]
    condition = script.standalone(branch.test)
    if not isinstance(branch.test, ast.Compare):
        condition = f"{condition if isinstance(branch.test, ATOMS) else f'({condition})'} != 0"
    # The comments after the colon stay where they are.
    start, end = script.span(branch)
    body = script.top_of(branch.body[0])
    between = script.text[script.span(branch.test).end : body]
    rest = between[between.index(":") + 1 :]
    indents = script.indent(branch.body[0]), script.indent(branch)
    text = reindented(script.edited(Span(body, end), edits), *indents)
    return [Edit(Span(start, end), f"{name} = {condition}{rest}{text}")]


def _masked_statement(
    flow: NameFlow, statement: ast.stmt, branch: ast.If, name: str
) -> Iterator[Edit]:
    script = flow.script
    if isinstance(statement, ast.If):
        _require_constant_choice(flow, statement)
        for each in (*statement.body, *statement.orelse):
            yield from _masked_statement(flow, each, branch, name)
        return
    if not isinstance(statement, ast.Assign | ast.AugAssign):
        raise UnsafeEditError("the branch has more than assignments")
    target, *others = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    if others or not isinstance(target, ast.Name):
        raise UnsafeEditError("the branch assigns several names at once")
    is_outer = any(
        each.id == target.id and script.span(each).start < script.span(branch).start
        for each in names_in(flow.function)
    )
    closing = ""
    if (is_outer or target.id in flow.parameters) and not _adds_nothing(flow, statement, branch):
        # The value may have parentheses of its own, so the edit goes around all that follows `=`.
        after_target = script.span(target).end
        start = script.text.index("=", after_target) + 1
        start += len(script.text[start:]) - len(script.text[start:].lstrip(" "))
        opening, closing = f" = {language_of(flow, statement)}.where({name}, ", f", {target.id})"
        if isinstance(statement, ast.AugAssign):
            if type(statement.op) not in _OPERATORS:
                raise UnsafeEditError("the branch has an assignment that can't be undone")
            opening += f"{target.id} {_OPERATORS[type(statement.op)]} ("
            closing = f"){closing}"
        yield Edit(Span(after_target, start), opening)
    for call in filter(None, (called(flow, each) for each in ast.walk(statement.value))):
        if not call.is_tritons and call.name not in ("float", "int", "min", "max"):
            raise UnsafeEditError("the branch calls a function, whose loads would have no mask")
        if call.name == "load":
            yield from _masked_load(script, call, name)
    if closing:
        end = script.span(statement).end
        yield Edit(Span(end, end), closing)


def _require_constant_choice(flow: NameFlow, choice: ast.If) -> None:
    """The IR shows only the arm that this launch takes, so the source must vouch for both."""
    if not all(flow.is_constexpr(own) for e in names_in(choice.test) for own in flow.sources(e)):
        raise UnsafeEditError("the branch has another branch inside it")
    for node in ast.walk(choice):
        call = called(flow, node)
        is_effect = call and not (call.is_pure or call.name in ("dot", "load", "sum"))
        if is_effect or isinstance(node, ast.FloorDiv | ast.Mod):
            raise UnsafeEditError("with other constants, the branch may do more than compute")


def _masked_load(script: Script, load: Called, name: str) -> list[Edit]:
    if load.receiver or any(each.arg in (None, "boundary_check") for each in load.node.keywords):
        raise UnsafeEditError("one of the loads takes no mask in this form")
    mask, other = load.argument(1, "mask"), load.argument(2, "other")
    added = [] if mask else [f"mask={name}"]
    added += [] if other else ["other=0.0"]
    marks = ("", "") if isinstance(mask, ATOMS) else "()"
    edits = _around(script, mask, f"{name} & {marks[0]}", marks[1]) if mask else []
    return edits + (with_keyword(script, load.node, ", ".join(added)) if added else [])


def _adds_nothing(flow: NameFlow, statement: ast.Assign | ast.AugAssign, branch: ast.If) -> bool:
    """Whether it only adds a product of tiles that the mask makes zero."""
    dot = called(flow, statement.value)
    if dot is None or not dot.is_tritons or dot.name != "dot" or len(dot.node.args) < 2:
        return False
    accumulator = dot.argument(2, "acc")
    if isinstance(statement, ast.AugAssign):
        is_sum = isinstance(statement.op, ast.Add) and accumulator is None
    else:
        is_sum = bool(accumulator and ast.unparse(accumulator) == ast.unparse(statement.targets[0]))
    return is_sum and all(_is_zero_if_masked(flow, each, branch) for each in dot.node.args[:2])


def _is_zero_if_masked(flow: NameFlow, tile: ast.expr, branch: ast.If) -> bool:
    if found := flow.definition(tile):
        # A name from before the branch keeps its old value where the condition is false.
        earlier = (each for each in names_in(flow.function) if each.id == found[0].id)
        is_own = flow.script.is_inside(next(earlier), branch) and found[0].id not in flow.parameters
        return is_own and _is_zero_if_masked(flow, found[1], branch)
    call = called(flow, tile)
    if call and call.is_tritons and call.name in ("to", "trans"):
        return _is_zero_if_masked(flow, call.operands[0], branch)
    if call is None or not call.is_tritons or call.name != "load":
        return False
    other = call.argument(2, "other")
    return other is None or getattr(other, "value", None) == 0
