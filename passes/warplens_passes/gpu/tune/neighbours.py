"""The layouts that are one step from a given one."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import permutations

from warplens_grammar.attributes import DialectAttribute

from ...ir.layouts.blocked import Blocked, Sizes

_MOST_ELEMENTS = 32
_WARP_GROUP, _WIDEST_WGMMA = 4, 256


def blocked_neighbours(
    own: Blocked, shape: Sizes, reduced: Collection[int]
) -> dict[Blocked, float]:
    """Each has a weight for how often such a step pays. None holds more copies of an element."""
    found: dict[Blocked, float] = {}
    for each, weight in _steps(own, shape, reduced):
        fits = math.prod(each.elements) <= _MOST_ELEMENTS
        if each != own and fits and each.copies(shape) <= own.copies(shape):
            found[each] = max(found.get(each, 0), weight)
    return found


def _steps(own: Blocked, shape: Sizes, reduced: Collection[int]) -> Iterator[tuple[Blocked, float]]:
    axes = [axis for axis in own.order if shape[axis] > 1]
    for axis in axes:
        for factor, weight in ((2, 0.8), (0.5, 0.8), (4, 0.4), (0.25, 0.3)):
            if 1 <= (size := int(own.elements[axis] * factor)) <= shape[axis]:
                sized = replace(own, elements=_with(own.elements, axis, size))
                yield _filled(sized, shape), weight
                yield sized, weight / 2
    for source, goal in permutations(axes, 2):
        leaves_sum = source in reduced
        for factor, weight in ((2, 0.6), (4, 0.4), (8, 0.2), (32, 0.2)):
            if own.lanes[source] >= factor:
                moved = replace(own, lanes=_moved(own.lanes, source, goal, factor))
                weight *= 1.5 if leaves_sum else 1
                yield moved, weight
                yield _filled(moved, shape, keeps_lanes=True), weight * 0.9
        for factor, weight in ((own.warps[source], 1.2 if leaves_sum else 0.7), (2, 0.3)):
            if own.warps[source] >= factor:
                moved = replace(own, warps=_moved(own.warps, source, goal, factor))
                yield moved, weight
                # The lanes may have to move the other way, to leave room for the warps.
                if (excess := moved.copies(shape) // own.copies(shape)) <= own.lanes[goal]:
                    lanes = _moved(own.lanes, goal, source, max(excess, 1))
                    yield replace(moved, lanes=lanes), weight * 0.9
    if len(axes) > 1:
        yield _filled(replace(own, order=own.order[::-1]), shape), 0.2


def _with(sizes: Sizes, axis: int, size: int) -> Sizes:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


def _moved(sizes: Sizes, source: int, goal: int, factor: int) -> Sizes:
    return _with(_with(sizes, source, sizes[source] // factor), goal, sizes[goal] * factor)


def _filled(layout: Blocked, shape: Sizes, keeps_lanes: bool = False) -> Blocked:
    """Lanes and then warps fill the axes from the fastest, as in the layouts that Triton picks."""

    def spread(total: int, taken: Sizes) -> Sizes:
        sizes = [1] * len(shape)
        for axis in layout.order:
            room = max(shape[axis] // taken[axis], 1)
            sizes[axis] = total if axis == layout.order[-1] else min(total, room)
            total //= sizes[axis]
        return tuple(sizes)

    lanes = layout.lanes if keeps_lanes else spread(math.prod(layout.lanes), layout.elements)
    taken = tuple(map(math.prod, zip(layout.elements, lanes, strict=True)))
    return replace(layout, lanes=lanes, warps=spread(math.prod(layout.warps), taken))


def matrix_neighbours(own: DialectAttribute, shape: Sizes) -> dict[Sizes, str]:
    """Gives each other split of a matrix layout's warps between rows and columns, with its text."""
    *batch, rows, columns = warps = own.integers("warpsPerCTA")
    instruction, found = own.integers("instrShape"), {}
    is_wgmma, total = own.integer("versionMajor") == 3, rows * columns
    for down in (1 << each for each in range(total.bit_length())):
        split, across = (*batch, down, total // down), total // down
        fits = (
            down * instruction[0] <= shape[-2] and across * 8 <= shape[-1] if instruction else True
        )
        if split == warps or not fits or (is_wgmma and down % _WARP_GROUP):
            continue
        text = _set(own.text, "warpsPerCTA", split)
        if is_wgmma:
            width = min(shape[-1] // across, _WIDEST_WGMMA)
            text = _set(text, "instrShape", _with(instruction, 1, width))
        found[split] = text
    return found


def _set(text: str, key: str, sizes: Sizes) -> str:
    return re.sub(rf"(\b{key} = )\[[^]]*\]", rf"\g<1>{list(sizes)}", text)
