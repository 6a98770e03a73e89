"""Promises that what keeps a global access narrow is a multiple of the vector's length."""

from __future__ import annotations

from warplens_grammar.edits import Edit

from ...base.wording import listed
from ...compiler.build import Build
from ...cost.accesses import accesses
from ...cost.addresses import is_argument
from ...ir.model import Value
from ...ir.traits import is_global_access
from ...rewrite.python.promising import promised_load, promised_parameter
from ...rewrite.python.script import UnsafeEditError
from ...rules.narrow_access import CODE
from ..compiled_price import access_widths
from .framework import Occasion, PythonDraft, PythonFix, Warrant


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    build = occasion.build
    every = accesses(build) if build and build.has_code else ()
    access = next((each for each in every if each.op.statement is occasion.op.statement), None)
    blamed = list(dict.fromkeys(each.value for each in access.blockers())) if access else []
    if access is None or not blamed:
        return []
    length = access.possible
    names, edits = zip(*(_promise(occasion, value, length) for value in blamed), strict=True)
    claim = "is a multiple" if len(names) == 1 else "are multiples"
    draft = PythonDraft(
        f"Promise that {listed([f'`{each}`' for each in names])} {claim} of {length}",
        tuple(edit for own in edits for edit in own),
        caveat="wrong results if a caller breaks it",
        idle=_no_wider,
        multiples=tuple((n, length) for n, v in zip(names, blamed, strict=True) if is_argument(v)),
    )
    return [draft]


def _promise(occasion: Occasion, value: Value | None, length: int) -> tuple[str, list[Edit]]:
    """Only an integer that comes from outside can be vouched for: an argument, or one loaded."""
    if value is None or value.type.is_tensor or value.type.is_pointer:
        raise UnsafeEditError("the cause isn't a plain integer that you could vouch for")
    if is_argument(value) and occasion.kernel:
        name = value.name.removeprefix("%")
        return name, promised_parameter(occasion.kernel, name, length)
    nodes = occasion.nodes_of(value.op) if value.op and is_global_access(value.op) else []
    flow = occasion.flow
    if not nodes or not flow.script.is_inside(nodes[0], flow.function):
        raise UnsafeEditError("the cause is neither an argument nor loaded in this function")
    return promised_load(flow, nodes[0], length)


def _no_wider(before: Build, after: Build) -> str:
    old, new = (sum(bits for _, bits in access_widths(each)) for each in (before, after))
    return "" if new > old else "the promise makes no access wider"


FIX = PythonFix(code=CODE, warrant=Warrant.PROMISE, drafts=_drafts, is_manual=True)
