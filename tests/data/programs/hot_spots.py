"""Kernels whose costliest line is known from how they are written, for `warplens profile`."""

import torch
import triton
import triton.language as tl


@triton.jit
def stream(x, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at)
    tl.store(y + at, values + 1)


@triton.jit
def iterate(x, y, steps, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at)
    for _ in range(steps):
        values = tl.rsqrt(values)
    tl.store(y + at, values)


@triton.jit
def stray(x, y, offset):
    tl.store(y + offset, tl.load(x))


if __name__ == "__main__":
    ones = torch.ones(1 << 26, device="cuda")
    stream[(1 << 17,)](ones, torch.empty_like(ones), 512)
    few = torch.ones(1 << 20, device="cuda")
    iterate[(1 << 12,)](few, torch.empty_like(few), 301, 256)
    stray[(1,)](few[:4].clone(), few[:4].clone(), 3)
