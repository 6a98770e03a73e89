"""Puts each remark of Triton or ptxas on the op that it concerns, and finds the ops behind it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from warplens_grammar.tree import Statement

from ..compiler.build import Build
from ..compiler.messages import Remark
from ..ir import ops
from ..ir.model import Op
from ..ir.traits import Trait


@dataclass(frozen=True)
class PlacedRemark:
    remark: Remark
    # The first is the one to show it on.
    concerned: list[Op]
    causes: list[Op]


def placed_remarks(build: Build) -> Iterator[PlacedRemark]:
    assert build.lowered is not None and build.shadow is not None
    every = [op for op in build.lowered.ops if op.statement]
    module = build.plan.reading.module

    def ops_of(*statements: Statement | None) -> list[Op]:
        written = module.ops if module else ()
        return [op for op in written if op.statement and op.statement in statements]

    for remark in build.remarks:
        if remark.is_from_ptxas:
            named = ops_of(_owner_of_row(build, remark.line - 1))
        else:
            named = ops_of(build.shadow.statement(remark.line))
        dots = [op for op in every if op.kind is ops.WARP_GROUP_DOT]
        if not remark.is_serialising or not dots:
            yield PlacedRemark(remark, named or [build.plan.kernel], [])
            continue
        if remark.blames_a_call:
            named = ops_of(*_callers(build))
            # ptxas can see into the kernel's own functions, so calls of the runtime come first.
            named = [op for op in named if not op.has(Trait.CALL)] or named
        dots.sort(key=lambda op: -len(op.loops))
        yield PlacedRemark(remark, dots, [op for op in named if not op.has(Trait.DOT)])


def _owner_of_row(build: Build, row: int) -> Statement | None:
    """ptxas names the last line of an instruction that takes several."""
    before = [each for each in build.listing.instructions if each.row <= row]
    return build.shadow.statement(before[-1].line) if before and build.shadow else None


def _callers(build: Build) -> list[Statement | None]:
    """ptxas names only the first call, and older releases none, but every call has this effect."""
    return [
        statement
        for statement, own in build.listing.by_statement.items()
        if any(each.opcode.startswith("call") for each in own)
    ]
