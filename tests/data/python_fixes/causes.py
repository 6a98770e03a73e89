"""Kernels that are slow for one known cause each. Run it to launch those that it is given."""

import sys

import triton
import triton.language as tl


@triton.jit
def scatter(a, index, c, ROWS: tl.constexpr):
    column = tl.arange(0, 256)
    for row in range(ROWS):
        tl.atomic_add(c + tl.load(index + row) * 256 + column, tl.load(a + row * 256 + column))


@triton.jit
def sparse(a, b, c, index, depth, n):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for step in range(depth // 32):
        k = step * 32 + tl.arange(0, 32)
        if tl.load(index + step) != 0:  # Most blocks are live.
            left = tl.load(a + rows * depth + k[None, :])
            total = tl.dot(left, tl.load(b + k[:, None] * n + columns), total)
    tl.store(c + rows * n + columns, total.to(tl.float16))


@triton.jit
def row_major(a, b, c, depth, n):
    rows, columns, k = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for k0 in range(0, depth, 64):
        left = tl.load(a + rows * depth + (k0 + k)[None, :])
        total = tl.dot(left, tl.load(b + (k0 + k)[:, None] * n + columns), total)
    tl.store(c + rows * n + columns, total.to(tl.float16))


@triton.jit
def printing(a, b, c, depth, n, INSIDE: tl.constexpr):
    if depth % 64 != 0:
        tl.device_print("ragged", depth)
    rows, columns, k = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for k0 in range(0, depth, 64):
        if INSIDE:
            tl.device_print("at", k0)
        left = tl.load(a + rows * depth + (k0 + k)[None, :])
        total = tl.dot(left, tl.load(b + (k0 + k)[:, None] * n + columns), total)
    tl.store(c + rows * n + columns, total.to(tl.float16))


@triton.jit(noinline=True)
def apart(a, b, c, depth, n):
    row_major(a, b, c, depth, n)


@triton.jit
def calling(a, b, c, depth, n, PRINTS: tl.constexpr):
    if PRINTS:
        tl.device_print("depth", depth)
    apart(a, b, c, depth, n)


@triton.jit
def summing(a, c, n):
    at = tl.arange(0, 1024)
    total = tl.zeros((1024,), tl.float32)
    for start in range(0, n, 1024):
        total += tl.load(a + start + at)
    tl.store(c + at, total)


@triton.jit
def squares(a, c, pitch, n):
    row = tl.program_id(0) * 64 + tl.arange(0, 64)
    total = tl.zeros((64, 128), tl.float32)
    for start in range(0, n, 128):
        column = (start + tl.arange(0, 128))[None, :]
        tile = tl.load(a + row[:, None].to(tl.int64) * pitch + column, column < n, 0.0)
        total += tile.to(tl.float32) * tile
    tl.store(c + row, tl.sum(total, 1))


@triton.jit
def block_scaled(
    a, b, c, a_scales, b_scales, n, depth, groups, BLOCK: tl.constexpr, GROUP: tl.constexpr
):
    """A has a scale for each row and 64 of K, and B for each GROUP columns and 64 of K."""
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)) % n
    k = tl.arange(0, 64)
    left = a + rows[:, None] * depth + k[None, :]
    right = b + columns[None, :] * depth + k[:, None]
    scales = b_scales + (columns // GROUP) * groups
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for step in range(depth // 64):
        a_scale = tl.load(a_scales + rows * groups + step)
        b_scale = tl.load(scales)
        total += tl.dot(tl.load(left), tl.load(right)) * a_scale[:, None] * b_scale[None, :]
        left += 64
        right += 64
        scales += 1
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit
def dequantise(a, b, c, n, group, MASKED: tl.constexpr):
    for start in range(0, n, 2048):
        at = start + tl.arange(0, 2048)
        if MASKED:
            scale = tl.load(b + at // 4096, mask=at < n, other=1.0)
        else:
            scale = tl.load(b + at // group)
        tl.store(c + at, tl.load(a + at) * scale)


if __name__ == "__main__":
    from tensors import Tensor

    half, single, index = (Tensor(1 << 20, dtype=each) for each in ("fp16", "fp32", "int32"))
    byte, huge = Tensor(1 << 20, dtype="float8e4nv"), Tensor(1 << 31)
    launches = {
        "scatter": (single, index, single, 32),
        "sparse": (half, half, half, index, 1024, 1024),
        "row_major": (byte, byte, half, 1024, 1024),
        "printing": (half, half, half, 1024, 1024, False),
        "calling": (half, half, half, 1024, 1024, False),
        "summing": (single, single, 1 << 20),
        "squares": (huge, single, 4096, 4096),
        "block_scaled": (half, half, half, single, single, 1024, 1024, 16, 128, 128),
        "dequantise": (half, half, half, 1 << 20, 4096, True),
    }
    for name in sys.argv[1:]:
        globals()[name][(1,)](*launches[name])
