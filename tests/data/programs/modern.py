"""Launches kernels whose arguments plain IR doesn't describe, and prints what each computed.

It needs Hopper or later. With `stand_in_gpu.py` it runs on the CPU, and computes nothing.
"""

import json

import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def matmul(a, b, c, depth, BLOCK: tl.constexpr):
    row, column = tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for at in range(0, depth, BLOCK):
        total = tl.dot(a.load([row, at]), b.load([at, column]), total)
    c.store([row, column], (total * 2.0).to(tl.float16))


@gluon.jit
def laid_out(x, y, BLOCK: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    at = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout=layout)
    gl.store(y + at, gl.load(x + at) * 2.0)


@triton.jit
def scalars(y, step: tl.float64, seed, mask: tl.uint32):
    at = tl.arange(0, 256)
    tl.store(y + at, (step + (seed >> 60) + (mask >> 28) + tl.load(y + at)) * 2.0)


@triton.autotune([triton.Config({"BLOCK": 256}), triton.Config({"BLOCK": 1024})], key=[])
@triton.jit
def doubled(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, at < n) * 2.0, at < n)


def main():
    device = triton.runtime.driver.active.get_active_torch_device()
    a, b, c = (torch.full((256, 256), n, dtype=torch.float16, device=device) for n in (1, 0.5, 0))
    matmul[4, 4](*(TensorDescriptor.from_tensor(each, [64, 64]) for each in (a, b, c)), 256, 64)
    x, y, z = (torch.full((8192,), n, device=device) for n in (1.0, 0.0, 0.0))
    laid_out[(16,)](x, y, 512)
    wide = torch.zeros(256, dtype=torch.float64, device=device)
    scalars[(1,)](wide, 2.0**-40, 2**63 + 5, 2**31 + 5)
    for n in (4096, 8192, 8192):
        doubled[lambda meta, n=n: (n // meta["BLOCK"],)](x[:n], z[:n], n)
    results = {"matmul": c, "laid_out": y, "scalars": wide, "doubled": z}
    print(json.dumps({name: each.unique().tolist() for name, each in results.items()}))


if __name__ == "__main__":
    main()
