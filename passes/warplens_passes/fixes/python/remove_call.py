"""Removes the prints, asserts or calls that make ptxas serialise the dots."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from warplens_grammar.edits import Edit

from ...base.wording import listed
from ...ir.model import Op
from ...ir.traits import Trait
from ...rewrite.python.removing import inlined, removed
from ...rewrite.python.script import UnsafeEditError
from ...rewrite.removing import LOST_OUTPUT, removal_title
from ...rules.compiler_remark import CODE, INLINING, calls_behind, still_serialised
from .framework import Occasion, PythonDraft, PythonFix, Warrant


def _causes(occasion: Occasion, are_calls: bool) -> list[Op]:
    causes = calls_behind(occasion.build)[1] if occasion.build else []
    return [op for op in causes if op.has(Trait.CALL) == are_calls]


def _nodes(occasion: Occasion, causes: Sequence[Op]) -> list[ast.AST]:
    found = [occasion.nodes_of(op)[:1] for op in causes]
    if not all(found):
        raise UnsafeEditError("its cause is in another file")
    return [node for (node,) in found]


def without_debugging(occasion: Occasion, causes: Sequence[Op]) -> tuple[Edit, ...]:
    return tuple(removed(occasion.flow.script, _nodes(occasion, causes)))


def _removals(occasion: Occasion) -> list[PythonDraft]:
    if not (causes := _causes(occasion, are_calls=False)):
        return []
    edits = without_debugging(occasion, causes)
    return [PythonDraft(removal_title(causes), edits, caveat=LOST_OUTPUT, idle=still_serialised)]


def _inlinings(occasion: Occasion) -> list[PythonDraft]:
    script, calls = occasion.flow.script, _nodes(occasion, _causes(occasion, are_calls=True))
    names = {each.id for node in calls for each in ast.walk(node) if isinstance(each, ast.Name)}
    defined = (each for each in script.tree.body if isinstance(each, ast.FunctionDef))
    functions = [each for each in defined if each.name in names]
    if not functions:
        return []
    title = f"Let {listed([f'`{each.name}`' for each in functions])} be inlined"
    edits = tuple(edit for each in functions for edit in inlined(script, each))
    return [PythonDraft(title, edits, caveat=INLINING, idle=still_serialised)]


FIXES = [
    PythonFix(code=CODE, warrant=Warrant.PROMISE, drafts=_removals),
    PythonFix(code=CODE, warrant=Warrant.IDENTITY, drafts=_inlinings),
]
