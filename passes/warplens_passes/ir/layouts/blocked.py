"""A blocked layout by its four parameters."""

from __future__ import annotations

import math
from dataclasses import dataclass

from warplens_grammar.attributes import DialectAttribute

from .names import BLOCKED

Sizes = tuple[int, ...]
_KEYS = "sizePerThread", "threadsPerWarp", "warpsPerCTA", "order"


@dataclass(frozen=True)
class Blocked:
    elements: Sizes
    lanes: Sizes
    warps: Sizes
    # The axes are listed from the fastest.
    order: Sizes

    @classmethod
    def of(cls, encoding: DialectAttribute) -> Blocked | None:
        """It is None for any other layout, and for one that spans several CTAs."""
        if encoding.name != BLOCKED or tuple(encoding.parameters) != _KEYS:
            return None
        return cls(*map(encoding.integers, _KEYS))

    @property
    def text(self) -> str:
        values = self.elements, self.lanes, self.warps, self.order
        entries = (f"{key} = {list(value)}" for key, value in zip(_KEYS, values, strict=True))
        return f"#{BLOCKED}<{{{', '.join(entries)}}}>"

    def transposed(self, axes: Sizes) -> Blocked:
        """The result's axis `i` is this layout's axis `axes[i]`."""
        elements, lanes, warps = (
            tuple(sizes[axis] for axis in axes) for sizes in (self.elements, self.lanes, self.warps)
        )
        return Blocked(elements, lanes, warps, tuple(map(axes.index, self.order)))

    def copies(self, shape: Sizes) -> int:
        """Says how many times the threads hold each element of a tensor of this shape."""
        tiles = zip(self.elements, self.lanes, self.warps, shape, strict=True)
        return math.prod(max(each * lanes * warps // size, 1) for each, lanes, warps, size in tiles)
