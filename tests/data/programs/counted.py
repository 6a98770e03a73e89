"""Launches what `dump` must count and tell apart. It is for `stand_in_gpu.py` as a gfx942."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"waves_per_eu": n}) for n in (1, 2)], key=["n"])
@triton.jit
def in_place(x, pair, n):
    tl.store(x, tl.load(x) + tl.load(pair[0]) * pair[1])


@triton.jit
def copy(x, y):
    tl.store(y, tl.load(x))


weights = torch.arange(64.0)
for n in (32, 32, 48):
    in_place[(1,)](torch.zeros(n), (weights, 0.5), n)
for n in (1, 2, 2, 3, 4, 5, 6, 1):
    copy[(1,)](weights, torch.zeros(1000 * n))
