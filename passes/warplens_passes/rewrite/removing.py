"""Takes prints, asserts and calls out of a kernel's IR."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.wording import listed
from ..ir import ops
from ..ir.model import Op
from .editor import Editor

# Each of these ops calls a function of the runtime.
DEBUGGING = {"tt.print": "print", "tt.assert": "assert"}
LOST_OUTPUT = "the kernel no longer prints or checks that"


def removal_title(removed: Sequence[Op]) -> str:
    nouns = [DEBUGGING[op.name] for op in removed]
    named = [each + ("s" if nouns.count(each) > 1 else "") for each in dict.fromkeys(nouns)]
    return f"Remove the {listed(named)}"


def remove(editor: Editor, removed: Sequence[Op]) -> None:
    """A branch that is left with nothing to do goes too."""
    gone = {editor.written(op) for op in removed}
    for op in list(gone):
        branch = op.parent
        if branch and branch.kind is ops.IF and not branch.results:
            inside = (each for each in list(branch.walk())[1:] if each.kind is not ops.YIELD)
            gone |= {branch} if gone.issuperset(inside) else set()
    for op in gone:
        editor.erase(op)


def inline(editor: Editor, functions: Sequence[Op]) -> None:
    for function in functions:
        editor.replace_text(editor.written(function), r"noinline\s*=\s*(true)", "false")
