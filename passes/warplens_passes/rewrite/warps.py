"""Gives a TTGIR module fewer warps, by taking them out of each layout that it writes."""

from __future__ import annotations

import math
import re

from warplens_grammar.edits import Edit, blanked
from warplens_grammar.tree import Span

from ..ir import ops
from ..ir.unit import Unit
from .editor import CannotEditError

_COMMENT = re.compile(r"(?<!\S)//[^\r\n]*")
_COUNT = re.compile(r'"?ttg\.num-warps"?\s*=\s*(\d+)')
_SPREAD = re.compile(r"\bwarpsPerCTA\s*=\s*\[([\d\s,]+)\]")
_BASES = re.compile(r"\bwarp\s*=\s*\[")


def with_fewer_warps(unit: Unit, warps: int) -> list[Edit]:
    """A layout repeats to cover its tensor, so each warp takes over the elements of those that go.

    Whether the ops still accept the layouts is for the verifier to say.
    """
    code = blanked(unit.tree.text, (Span(*e.span()) for e in _COMMENT.finditer(unit.tree.text)))
    counts = list(_COUNT.finditer(code))
    if any(ops.kind_of(op.name) is ops.WARP_SPECIALIZE for op in unit.tree.ops) or len(counts) != 1:
        raise CannotEditError("its code doesn't all run on one set of warps")
    if _BASES.search(code):
        raise CannotEditError("a layout lists its warps one by one")
    edits = [Edit(Span(*counts[0].span(1)), str(warps))]
    for found in _SPREAD.finditer(code):
        spread = [int(each) for each in re.findall(r"\d+", found[1])]
        while math.prod(spread) > warps:
            spread[spread.index(max(spread))] //= 2
        edits.append(Edit(Span(*found.span(1)), ", ".join(map(str, spread))))
    return edits
