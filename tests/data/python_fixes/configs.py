"""Kernels that are launched with the wrong options."""

import triton
import triton.language as tl
from tensors import Tensor
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@triton.jit
def decay(x, steps, N: tl.constexpr):
    i = tl.arange(0, N)
    total = tl.load(x + i)
    for step in range(1, steps):
        total = total * 0.5 + tl.load(x + step * N + i)
    tl.store(x + i, total)


@triton.autotune([triton.Config({"N": 8192}, maxnreg=32), triton.Config({"N": 128})], key=[])
@triton.jit
def tuned(x, steps, N: tl.constexpr):
    i = tl.arange(0, N)
    total = tl.load(x + i)
    for step in range(1, steps):
        total = total * 0.25 + tl.load(x + step * N + i)
    tl.store(x + i, total)


@gluon.jit
def mark(flag):
    gl.store(flag, 1.0)


@gluon.jit
def work(x, steps):
    i = gl.arange(0, 8192, gl.BlockedLayout([4], [32], [4], [0]))
    total = gl.load(x + i)
    for step in range(1, steps):
        total = total * 0.5 + gl.load(x + step * 8192 + i)
    gl.store(x + i, total)


@gluon.jit
def specialised(x, flag, steps):
    gl.warp_specialize([(mark, (flag,)), (work, (x, steps))], [4], [48])


if __name__ == "__main__":
    x = Tensor(1 << 20, dtype="fp32")
    decay[(4096,)](x, 33, N=8192, maxnreg=32)
    tuned[(4096,)](x, 33)
    specialised[(4096,)](x, Tensor(1, dtype="fp32"), 33, maxnreg=128)
