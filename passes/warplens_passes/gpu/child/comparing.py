"""Measures how far apart the results of two runs are."""

from __future__ import annotations

import math
from typing import Any

import torch

_CHUNK = 1 << 24


def distance(ours: Any, theirs: Any) -> tuple[int, float, float, float, str]:
    """Gives the fields of an `Output`, from `differing` on."""
    dtype = str(ours.dtype).removeprefix("torch.")
    raw = [each.view(torch.uint8).view(-1, each.element_size()) for each in (ours, theirs)]
    if torch.equal(*raw):
        return 0, 0.0, 0.0, 0.0, dtype
    differing, error, scale, gaps, sizes = 0, 0.0, 0.0, 0.0, 0.0
    for start in range(0, ours.numel(), _CHUNK):
        part = slice(start, start + _CHUNK)
        differing += int((raw[0][part] != raw[1][part]).any(1).sum())
        a, b = ours[part].double(), theirs[part].double()
        # Two NaNs agree. A NaN or an infinity against anything else is infinitely wrong.
        gap = torch.where((a == b) | (a.isnan() & b.isnan()), 0, (a - b).abs())
        gap, size = gap.nan_to_num(math.inf, math.inf), a.abs().nan_to_num(0, 0, 0)
        error, scale = max(error, gap.max().item()), max(scale, size.max().item())
        gaps, sizes = math.hypot(gaps, gap.norm().item()), math.hypot(sizes, size.norm().item())
    return differing, error, _ratio(error, scale), _ratio(gaps, sizes), dtype


def _ratio(error: float, scale: float) -> float:
    if not error:
        return 0.0
    return error / scale if 0 < scale < math.inf else math.inf
