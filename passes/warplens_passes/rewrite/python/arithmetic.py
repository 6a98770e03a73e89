"""Cheaper forms of arithmetic in Python. The edits go around the operands, so that they nest."""

from __future__ import annotations

import ast
import re

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from ..arithmetic import LOG2_E
from .calls import called, jit_of, language_of
from .flow import NameFlow
from .mending import with_keyword
from .promising import first_statement
from .script import ATOMS, Script, UnsafeEditError, reindented

_TOKEN = re.compile(r"#[^\r\n]*|[()]|[^\s()#\\]+")
_OPERATIONS = (ast.BinOp, ast.AugAssign)
_DIVMOD = """\
@{jit}
def {name}(n, d):
{step}quotient, rest = n // d, n % d
{step}if quotient.dtype == {tl}.int32:
{step}{step}# This is exact for n >= 0 and d > 0. Elements with one `d` share its division.
{step}{step}n, d = {tl}.cast(n, {tl}.uint32), {tl}.cast(d, {tl}.uint32)
{step}{step}guess = {tl}.umulhi(n, 0xFFFFFFFF // {tl}.maximum(d, 1).to({tl}.uint32))
{step}{step}left = n - guess * d
{step}{step}quotient = (guess + (left >= d)).to({tl}.int32)
{step}{step}rest = {tl}.where(left >= d, left - d, left).to({tl}.int32)
{step}return quotient, rest
"""


def _at(offset: int, text: str) -> Edit:
    return Edit(Span(offset, offset), text)


def _around(span: Span, before: str, after: str) -> list[Edit]:
    return [each for each in (_at(span.start, before), _at(span.end, after)) if each.text]


def _sides(node: ast.BinOp | ast.AugAssign) -> tuple[ast.expr, ast.expr]:
    return (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)


def _parts(script: Script, node: ast.BinOp | ast.AugAssign) -> tuple[Span, Span]:
    """Gives the operator, and the right operand with its parentheses."""
    left, right = map(script.span, _sides(node))
    marks = [e for e in _TOKEN.finditer(script.text, left.end, right.start) if e[0][0] not in "#)"]
    operator, *opening = marks
    return Span(*operator.span()), Span(
        opening[0].start() if opening else right.start, script.span(node).end
    )


def multiplied_by_reciprocal(flow: NameFlow, node: ast.AST, is_constant: bool) -> list[Edit]:
    if not (isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Div)):
        raise UnsafeEditError("the division is inside a function that this calls")
    script, divisor = flow.script, _sides(node)[1]
    operator, right = _parts(script, node)
    is_whole = isinstance(node, ast.AugAssign)
    is_loose = is_whole and right == script.span(divisor) and not _is_atom(divisor)
    before, after = ("1.0 / (", ")") if is_loose else ("1.0 / ", "")
    if is_constant:
        # A division is done in fp32, but a product with a plain number keeps a narrower type.
        language = language_of(flow, divisor)
        before, after = f"{language}.cast({before}", f"{after}, {language}.float32)"
    elif not is_whole:
        before, after = f"({before}", f"{after})"
    return [Edit(operator, "*=" if is_whole else "*"), *_around(right, before, after)]


def _is_atom(node: ast.expr) -> bool:
    return isinstance(node, (*ATOMS, ast.Constant))


def _is_factor(node: ast.expr) -> bool:
    """Whether `* c` after it multiplies all of it."""
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Mult | ast.Div)
    return _is_atom(node) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub))


def with_exp2(flow: NameFlow, node: ast.AST) -> list[Edit]:
    script, call = flow.script, called(flow, node)
    path = script.qualified(call.node) if call else ""
    if not (call and call.name in ("exp", "sigmoid") and (call.is_tritons or "math.exp" in path)):
        raise UnsafeEditError("the `exp` is inside a function that this calls")
    if len(call.operands) != 1:
        raise UnsafeEditError("its argument isn't spelled out")
    (given,), function, whole = call.operands, call.node.func, script.span(call.node)
    span, name_end = script.span(given), script.span(function).end
    if call.receiver:
        # The call's own text begins with the receiver's parentheses, and its name follows them.
        head = Span(whole.start, whole.start)
        tail = Span(script.text.rindex(".", span.end, name_end), whole.end)
        if "#" in script.text[tail.start : tail.end]:
            raise UnsafeEditError("a comment is in the way")
        language = language_of(flow, function)
        if call.name == "exp":
            return [Edit(head, f"{language}.exp2("), Edit(tail, f" * {LOG2_E})")]
        return [Edit(head, f"(1 / (1 + {language}.exp2("), Edit(tail, f" * -{LOG2_E})))")]
    factor = LOG2_E if call.name == "exp" else f"-{LOG2_E}"
    scaled = _around(span, *(("", f" * {factor}") if _is_factor(given) else ("(", f") * {factor}")))
    if call.name == "exp" and isinstance(function, ast.Attribute):
        return [_at(name_end, "2"), *scaled]
    exp2 = f"{language_of(flow, function)}.exp2"
    if call.name == "exp":
        return [Edit(script.span(function), exp2), *scaled]
    is_alone = isinstance(script.parent(call.node), ast.Assign | ast.Return | ast.Call)
    before, after = ("1 / (1 + ", ")") if is_alone else ("(1 / (1 + ", "))")
    return [Edit(script.span(function), before + exp2), *scaled, _at(whole.end, after)]


def rounded_toward_zero(flow: NameFlow, node: ast.AST, is_for_amd: bool) -> list[Edit]:
    script, call = flow.script, called(flow, node)
    if not (call and call.is_tritons and call.name in ("to", "cast")):
        raise UnsafeEditError("Triton adds this cast itself; write it out with `.to`")
    place = 0 if call.receiver else 1
    dtype = call.argument(place, "dtype")
    if dtype is None or any(each.arg is None for each in call.node.keywords):
        raise UnsafeEditError("the cast's arguments aren't all written out")
    if call.argument(place + 1, "fp_downcast_rounding"):
        raise UnsafeEditError("the cast says how it is to be rounded")
    language = language_of(flow, call.node.func)
    tests = [f"{language}.target_info.is_hip()"] if is_for_amd else []
    if getattr(dtype, "attr", getattr(dtype, "id", "")) != "bfloat16":
        # With other constants it may be a cast that takes no rounding.
        spelled = ast.unparse(dtype) if _is_atom(dtype) else f"({ast.unparse(dtype)})"
        tests.append(f"{spelled} == {language}.bfloat16")
    mode = f'"rtz" if {" and ".join(tests)} else None' if tests else '"rtz"'
    return with_keyword(script, call.node, f"fp_downcast_rounding={mode}")


def in_single_precision(flow: NameFlow, node: ast.AST, place: int) -> list[Edit]:
    """It casts the operand at this place of the op that the node makes."""
    operands: list[ast.expr] = []
    if isinstance(node, ast.BinOp | ast.AugAssign):
        operands = list(_sides(node))
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        operands = [node.left, *node.comparators]
    elif (call := called(flow, node)) and call.is_elementwise and not call.node.keywords:
        operands = call.operands
    if place >= len(operands) or (isinstance(node, ast.AugAssign) and not place):
        raise UnsafeEditError("the fp64 scalar isn't an operand that is written here")
    language = language_of(flow, operands[place])
    return _around(flow.script.span(operands[place]), f"{language}.cast(", f", {language}.float32)")


def single_parameter(flow: NameFlow, name: str) -> list[Edit]:
    script, first = flow.script, first_statement(flow, name)
    language = language_of(flow, first)
    line = f"{name} = {language}.cast({name}, {language}.float32)"
    return [script.inserted_above(first, f"{script.indent(first)}{line}{script.newline}")]


def divmod_helper(flow: NameFlow) -> tuple[str, list[Edit]]:
    """Gives the helper's name, and the edit that adds it above this function unless it is there."""
    script, function = flow.script, flow.function
    outer = script.parent(function)
    anchor = outer if isinstance(outer, ast.ClassDef) else function
    step = script.indent(function.body[0]).removeprefix(script.indent(function)) or "    "
    words = {"jit": jit_of(script, function), "tl": language_of(flow, function), "step": step}
    for each in script.block_of(anchor):
        if isinstance(each, ast.FunctionDef):
            wanted = ast.parse(_DIVMOD.format(name=each.name, **words)).body[0]
            if ast.dump(each) == ast.dump(wanted):
                return each.name, []
    name, margin = script.fresh("_divmod", script.tree), script.indent(anchor)
    text = _DIVMOD.format(name=name, **words) + ("\n" if margin else "\n\n")
    text = reindented(text.replace("\n", script.newline), "", margin)
    return name, [script.inserted_above(anchor, text)]


def divided_by_helper(flow: NameFlow, node: ast.AST, helper: str) -> list[Edit]:
    if not (isinstance(node, _OPERATIONS) and isinstance(node.op, ast.FloorDiv | ast.Mod)):
        raise UnsafeEditError("the division is inside a function that this calls")
    script, end = flow.script, f")[{int(isinstance(node.op, ast.Mod))}]"
    operator, right = _parts(script, node)
    if isinstance(node, ast.AugAssign):
        return [Edit(operator, "="), *_around(right, f"{helper}({ast.unparse(node.target)}, ", end)]
    gap = Span(len(script.text[: operator.start].rstrip(" \t")), operator.end)
    is_first_on_line = script.text[gap.start - 1] in "\r\n"
    comma = Edit(operator if is_first_on_line else gap, ",")
    return [*_around(script.span(node), f"{helper}(", end), comma]
