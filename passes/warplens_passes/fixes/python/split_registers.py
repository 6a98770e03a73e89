"""Gives a partition that spills more of the block's registers."""

from __future__ import annotations

import ast

from warplens_grammar.edits import Edit

from ...cost.partitions import partition_usage
from ...cost.register_split import split_for
from ...ir.partitions import partition_around
from ...rewrite.python.script import UnsafeEditError
from ...rules.register_spill import CODE, SPLIT_CAVEAT, split_title, still_spills
from .framework import Occasion, PythonDraft, PythonFix, Warrant


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    build, op = occasion.build, occasion.op
    lowered = build.lowered.ops if build and build.lowered and occasion.is_gluon else []
    own = (partition_around(each) for each in lowered if each.statement is op.statement)
    needy, written = next(own, None), partition_around(op)
    split = split_for(needy, partition_usage(build)) if build and needy else None
    if not (needy and written and split):
        return []
    script, asked = occasion.flow.script, needy.owner.integers("requestedRegisters")
    nodes = (each for node in occasion.nodes_of(written.owner)[:1] for each in ast.walk(node))
    calls = (e for e in nodes if isinstance(e, ast.Call))
    calls = (e for e in calls if script.qualified(e.func).endswith(".warp_specialize"))
    given = next(map(_requests, calls), [])
    changed = [n for n, (old, new) in enumerate(zip(asked, split, strict=True)) if old != new]
    if len(given) != len(split) or not all(isinstance(given[n], ast.Constant) for n in changed):
        raise UnsafeEditError(f"`worker_num_regs` is computed; make it {list(split)}")
    edits = tuple(Edit(script.span(given[n]), str(split[n])) for n in changed)
    return [PythonDraft(split_title(needy, split), edits, caveat=SPLIT_CAVEAT, idle=still_spills)]


def _requests(call: ast.Call) -> list[ast.expr]:
    """It is the last parameter in every release."""
    named = [each.value for each in call.keywords if each.arg == "worker_num_regs"]
    given = next(iter(named or call.args[-1:]), None)
    return given.elts if isinstance(given, ast.List | ast.Tuple) else []


FIX = PythonFix(code=CODE, warrant=Warrant.OPTIONS, drafts=_drafts, needs_gluon=True)
