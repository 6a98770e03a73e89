"""Sets options at a launch or on a loop, only for the constants that they were measured with."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .calls import called, language_of
from .configuring import appended
from .flow import NameFlow
from .script import ATOMS, Script, UnsafeEditError

# It has a specialisation's whole numbers and booleans, by their parameters' names.
Constants = Mapping[str, int]
# These take a tile's shape, at these positions or as `shape` or `block_shape`.
_SHAPES = {"arange": (0, 1), "zeros": (0,), "full": (0,)}
_BLOCK_SHAPES = {"make_block_ptr": (4,), "make_tensor_descriptor": (3,)}
# A guard repeats an argument, so that may call nothing but these.
_PURE = {"next_power_of_2", "cdiv", "min", "max", "int", "bool", "len", "size", "numel", "stride"}
_DEFAULT_WARPS = 4


@dataclass(frozen=True)
class Specialisation:
    constants: Constants
    # The same edit would reach these, which want something else.
    rivals: Sequence[Constants] = ()

    def guard(self, function: ast.FunctionDef, spelled: Mapping[str, str]) -> str:
        """It tests the tile's sizes, and whatever else tells the rivals apart. It may be empty."""
        known = {name: value for name, value in self.constants.items() if name in spelled}
        numbers = [name for name, value in known.items() if not isinstance(value, bool)]
        shaping = set(_shaping_names(function))
        names = [each for each in numbers if each in shaping] or numbers
        for rival in self.rivals:
            differing = [name for name, value in known.items() if rival.get(name) != value]
            if differing and set(differing).isdisjoint(names):
                names = [*names, differing[0]]
        return " and ".join(dict.fromkeys(_test(spelled[each], known[each]) for each in names))


def _test(expression: str, value: int) -> str:
    if isinstance(value, bool):
        return expression if value else f"not {expression}"
    return f"{expression} == {value}"


def _shaping_names(function: ast.FunctionDef) -> Iterator[str]:
    """A constant that is handed to a helper, or that makes another constant, may size a tile."""
    for node in ast.walk(function):
        parts: list[ast.expr] = []
        if isinstance(node, ast.AnnAssign) and node.value:
            parts = [node.value]
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            name = node.func.attr
            keyword = "block_shape" if name in _BLOCK_SHAPES else "shape"
            positions = (_SHAPES | _BLOCK_SHAPES).get(name, ())
            parts = [each for at, each in enumerate(node.args) if at in positions]
            parts += [each.value for each in node.keywords if each.arg == keyword and positions]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) not in ("range", "min", "max"):
            given = [*node.args, *(each.value for each in node.keywords)]
            parts = [each for each in given if isinstance(each, ast.Name)]
        yield from (n.id for each in parts for n in ast.walk(each) if isinstance(n, ast.Name))


def guarded_launch(
    script: Script,
    call: ast.Call,
    kernel: ast.FunctionDef,
    measured: Specialisation,
    options: Mapping[str, int],
) -> tuple[str, list[Edit]]:
    """It gives the guard and the edits. An option that the host computes must have a guard."""
    guard = measured.guard(kernel, _arguments(call, kernel))
    written = {each.arg: each.value for each in call.keywords if each.arg in options}
    spreads = [each.value for each in call.keywords if each.arg is None]
    new = {name: value for name, value in options.items() if name not in written}
    computed = [name for name, value in written.items() if not isinstance(value, ast.Constant)]
    if names := [] if guard else [*computed, *(new if spreads else ())]:
        raise UnsafeEditError(
            f"the launch on line {call.lineno} may compute `{names[0]}`, and passes no constant "
            "by which the measured size could be told from others"
        )
    edits = [
        _set(script, written[name], options[name], guard) for name in options if name in written
    ]
    if new and spreads:
        if spreads[1:]:
            raise UnsafeEditError(f"the launch on line {call.lineno} has more than one `**`")
        return guard, [*edits, _merged(script, spreads[0], new, guard)]
    return guard, [*edits, *appended(script, call, _items(call), _keywords(new, guard))]


def _arguments(call: ast.Call, kernel: ast.FunctionDef) -> dict[str, str]:
    """It spells each argument that can vary, and that is safe to evaluate twice."""
    given = {each.arg: each.value for each in call.keywords if each.arg}
    for parameter, value in zip(kernel.args.args, call.args, strict=False):
        if isinstance(value, ast.Starred):
            break
        given[parameter.arg] = value
    return {
        name: ast.unparse(value) if isinstance(value, ATOMS) else f"({ast.unparse(value)})"
        for name, value in given.items()
        if not isinstance(value, ast.Constant) and all(map(_is_pure, ast.walk(value)))
    }


def _is_pure(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).rpartition(".")[2] in _PURE
    return not isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)


def _items(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(each.value for each in call.keywords)]


def _set(script: Script, old: ast.expr, value: int, guard: str) -> Edit:
    if not guard:
        return Edit(script.span(old), str(value))
    if script.source(old).startswith(f"{value} if {guard} else "):
        return Edit(script.span(old), script.source(old))
    kept = f"({script.source(old)})" if isinstance(old, ast.NamedExpr) else script.source(old)
    return Edit(script.span(old), f"{value} if {guard} else {kept}")


def _merged(script: Script, spread: ast.expr, new: Mapping[str, int], guard: str) -> Edit:
    old = script.source(spread) if isinstance(spread, ATOMS) else f"({script.source(spread)})"
    return Edit(script.span(spread), f"({{**{old}, {json.dumps(new)[1:]} if {guard} else {old})")


def _keywords(new: Mapping[str, int], guard: str) -> list[str]:
    """Only the default of `num_warps` is the same for each vendor, so no other is spelt out."""
    if not guard:
        return [f"{name}={value}" for name, value in new.items()]
    others = {name: value for name, value in new.items() if name != "num_warps"}
    found = [f"**({json.dumps(others)} if {guard} else {{}})"] if others else []
    if "num_warps" in new:
        found.insert(0, f"num_warps={new['num_warps']} if {guard} else {_DEFAULT_WARPS}")
    return found


def guarded_loop(
    script: Script, line: int, measured: Specialisation, options: Mapping[str, int]
) -> tuple[str, list[Edit]]:
    """It gives the guard, and the edits of the loop whose head is on this line."""
    loops = (each for each in ast.walk(script.tree) if isinstance(each, ast.For))
    loop = next((e for e in loops if e.lineno <= line <= (e.iter.end_lineno or 0)), None)
    if loop is None:
        raise UnsafeEditError(f"line {line} has no `for` loop")
    flow = NameFlow(script, script.function_of(loop))
    call = called(flow, loop.iter)
    if call is None or call.name != "range" or any(e.arg is None for e in call.node.keywords):
        raise UnsafeEditError(f"the loop on line {line} isn't over a plain `range`")
    parameters = flow.function.args.args
    fixed = (e.arg for e in parameters if e.annotation and "constexpr" in ast.unparse(e.annotation))
    guard = measured.guard(flow.function, {e: e for e in fixed if flow.is_bound_once(e)})
    written = {each.arg: each.value for each in call.node.keywords if each.arg in options}
    for name, old in written.items():
        if not (guard or isinstance(old, ast.Constant)):
            raise UnsafeEditError(f"the loop on line {line} computes `{name}`")
    edits = [
        _set(script, written[name], options[name], guard) for name in options if name in written
    ]
    otherwise = f" if {guard} else None" if guard else ""
    new = [f"{name}={value}{otherwise}" for name, value in options.items() if name not in written]
    if not call.is_tritons:
        start = script.span(call.node).start
        edits.append(Edit(Span(start, start), f"{language_of(flow, loop)}."))
    return guard, [*edits, *appended(script, call.node, _items(call.node), new)]
