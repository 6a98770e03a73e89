"""Gives an atomic the relaxed ordering."""

from __future__ import annotations

import ast

from ...rewrite.python.calls import call_at
from ...rewrite.python.mending import with_keyword
from ...rewrite.python.script import UnsafeEditError
from ...rules.fenced_atomic import CAVEAT, CODE, still_fenced
from .framework import Occasion, PythonDraft, PythonFix, Warrant

_UPDATES = ("add", "max", "min", "and", "or", "xor")
# This gives the place of `sem` among each function's parameters.
_PLACES = {
    **{f"atomic_{each}": 3 for each in _UPDATES},
    **{f"buffer_atomic_{each}": 4 for each in _UPDATES},
}
_RELAXED = '"relaxed"'


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    script, call = occasion.flow.script, call_at(occasion.flow, occasion.node, *_PLACES)
    written = call.argument(_PLACES[call.name] - (call.receiver is not None), "sem")
    if written is None:
        edits = with_keyword(script, call.node, f"sem={_RELAXED}")
    elif isinstance(written, ast.Constant):
        edits = script.replaced(written, _RELAXED)
    else:
        raise UnsafeEditError("the atomic's `sem` is chosen elsewhere")
    return [PythonDraft(f"Add `sem={_RELAXED}`", tuple(edits), caveat=CAVEAT, idle=still_fenced)]


FIX = PythonFix(code=CODE, warrant=Warrant.PROMISE, drafts=_drafts)
