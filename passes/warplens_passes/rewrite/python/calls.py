"""What a call in a kernel is to, however its module was imported, and what is known of it."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from .flow import NameFlow
from .script import Script, UnsafeEditError

# Their result has the type of their first argument.
MATH = frozenset(
    [
        "abs",
        "ceil",
        "cos",
        "erf",
        "exp",
        "exp2",
        "expm1",
        "floor",
        "log",
        "log1p",
        "log2",
        "rsqrt",
        "sigmoid",
        "sin",
        "sqrt",
        "sqrt_rn",
        "tanh",
    ]
)
ELEMENTWISE = MATH | frozenset(
    [
        "add",
        "cast",
        "clamp",
        "div_rn",
        "fdiv",
        "fma",
        "maximum",
        "minimum",
        "mul",
        "pow",
        "sub",
        "to",
        "where",
    ]
)
# They give a part of a buffer, or the same elements in another shape.
VIEWS = frozenset(["index", "permute", "reshape", "slice", "trans"])
_MAKERS = frozenset(
    [
        "arange",
        "broadcast_to",
        "cdiv",
        "constexpr",
        "convert_layout",
        "expand_dims",
        "full",
        "full_like",
        "join",
        "num_warps",
        "num_programs",
        "program_id",
        "zeros",
        "zeros_like",
    ]
)
_ALIASES = ("tl", "gl", "ttgl")
_OF_THE_LANGUAGE = {"arange", "constexpr", "convert_layout", "load", "program_id", "store", "where"}
_OF_THE_LANGUAGE |= MATH


@dataclass(frozen=True)
class Called:
    node: ast.Call
    name: str
    # The value whose method it is. None for a function.
    receiver: ast.expr | None
    # It is False for the user's own functions, whatever their names are.
    is_tritons: bool
    is_libdevice: bool

    @property
    def operands(self) -> list[ast.expr]:
        given = [*self.node.args, *(each.value for each in self.node.keywords)]
        return [self.receiver, *given] if self.receiver else given

    def argument(self, position: int, keyword: str) -> ast.expr | None:
        """The position doesn't count the receiver."""
        named = (each.value for each in self.node.keywords if each.arg == keyword)
        return next(named, None) or next(iter(self.node.args[position:]), None)

    @property
    def is_elementwise(self) -> bool:
        return self.is_libdevice or (self.is_tritons and self.name in ELEMENTWISE)

    @property
    def is_pure(self) -> bool:
        """Whether it neither reads nor writes memory, nor waits."""
        known = self.name in VIEWS | _MAKERS or self.name.endswith("Layout")
        return self.is_elementwise or (self.is_tritons and known)

    @property
    def is_convert(self) -> bool:
        return self.is_tritons and self.name == "convert_layout"

    @property
    def is_shared_load(self) -> bool:
        return self.receiver is not None and self.name == "load"

    @property
    def asserts_trivial(self) -> bool:
        given = self.argument(2, "assert_trivial") if self.is_convert else None
        return given is not None and getattr(given, "value", True) is not False


def called(flow: NameFlow, node: ast.AST | None) -> Called | None:
    if not isinstance(node, ast.Call):
        return None
    root = node.func
    while isinstance(root, ast.Attribute):
        root = root.value
    if any(isinstance(each, ast.Starred) for each in node.args):
        return Called(node, "", None, False, False)
    if isinstance(root, ast.Name) and not flow.is_local(root.id):
        path = flow.script.qualified(node.func)
        # A library may hand on Triton's module, as in `from .compat import tl`.
        is_tritons = path.startswith("triton.") or (root.id in _ALIASES and root is not node.func)
        return Called(node, path.rpartition(".")[2], None, is_tritons, ".libdevice." in path)
    if isinstance(node.func, ast.Attribute):
        return Called(node, node.func.attr, node.func.value, True, False)
    return Called(node, "", None, False, False)


def call_at(flow: NameFlow, node: ast.AST, *names: str) -> Called:
    """An op's place may be its call, a part of that, or an expression that begins with it."""
    statement = flow.script.statement_of(node)
    outwards = [each for each in flow.script.ancestors(node) if isinstance(each, ast.expr)]
    begin = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
    inwards = (
        each
        for each in ast.walk(node)
        if isinstance(each, ast.Call)
        and (node is statement or (each.lineno, each.col_offset) == begin)
    )
    for each in (*inwards, *outwards):
        if (found := called(flow, each)) and found.is_tritons and found.name in names:
            return found
    raise UnsafeEditError("Triton adds this op itself")


def language_of(flow: NameFlow, near: ast.AST) -> str:
    """How the function spells Triton's or Gluon's language, such as `tl`."""
    script = flow.script
    for node in (near, *ast.walk(flow.function)):
        if isinstance(node, ast.Attribute) and node.attr in _OF_THE_LANGUAGE:
            spelled, module = script.source(node.value), script.qualified(node.value)
            if not flow.is_local(spelled) and module.rpartition(".")[2] in ("language", *_ALIASES):
                return spelled
    imports = (each for each in script.tree.body if isinstance(each, ast.Import))
    if any(name.name == "triton" and not name.asname for each in imports for name in each.names):
        return "triton.language"
    raise UnsafeEditError("the file doesn't import `triton.language` as a module")


def jit_of(script: Script, function: ast.FunctionDef) -> str:
    """How the file spells the decorator, such as `triton.jit`."""
    for decorator in reversed(function.decorator_list):
        if script.qualified(decorator).endswith("jit"):
            return script.source(decorator.func if isinstance(decorator, ast.Call) else decorator)
    raise UnsafeEditError("the function has no `jit` decorator that a helper could share")
