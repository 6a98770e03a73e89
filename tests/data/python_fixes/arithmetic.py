"""A kernel for each kind of costly arithmetic, and a launch of each."""

import triton
import triton.language as tl
from triton.runtime.jit import MockTensor


@triton.jit
def attend(a, b, c, n):
    rows, columns = tl.arange(0, 128), tl.arange(0, 32)
    tile = columns[:, None] * 32 + columns[None, :]
    q = tl.load(a + rows[:, None] * 32 + columns[None, :])
    acc = tl.zeros([128, 32], tl.float32)
    for start in range(0, n, 32):
        p = tl.exp2(tl.dot(q, tl.load(b + start * 32 + tile)))
        acc = tl.dot(p.to(tl.bfloat16), tl.load(c + start * 32 + tile), acc)
    tl.store(a + rows[:, None] * 32 + columns[None, :], acc)


@triton.jit
def cross_entropy(a, b, count, n):
    at, total = tl.arange(0, 2048), tl.load(b).to(tl.float32)
    for start in range(0, n, 2048):
        x = tl.load(a + start + at).to(tl.float32)
        x = tl.exp2(x) / total
        x /= count + 1  # Over the batch.
        tl.store(a + start + at, x)


@triton.jit
def scan(a, b, n):
    at = tl.arange(0, 64)
    state = tl.zeros([64, 64], tl.float32)
    for start in range(0, n, 64):
        g = tl.load(a + start + at)
        state = state * 0.5 + tl.exp(g[:, None] - g[None, :])
    tl.store(b + at[:, None] * 64 + at[None, :], state)


@triton.jit
def unflatten(index, width, n):
    at, total = tl.arange(0, 1024), tl.zeros([1024], tl.int32)
    for start in range(0, n, 1024):
        flat = start + at
        total += (flat // width) ^ (flat % width)
    tl.store(index + at, total)


@triton.jit
def softplus(a, beta: tl.float64):
    at = tl.arange(0, 1024)
    z = tl.load(a + at).to(tl.float32) * beta
    tl.store(a + at, tl.log(1.0 + tl.exp2(z)))


if __name__ == "__main__":
    f16, bf16, f32 = map(MockTensor, (tl.float16, tl.bfloat16, tl.float32))
    attend[(1,)](bf16, bf16, bf16, 4096)
    cross_entropy[(1,)](f16, f32, 7, 32768)
    scan[(1,)](f32, f32, 4096)
    unflatten[(1,)](MockTensor(tl.int32), 77, 32768)
    softplus[(1,)](f16, 2.0)
