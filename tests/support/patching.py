"""A small library with its dump, and results of tuning whose digests come from its TTIR."""

import sys
from collections import defaultdict
from dataclasses import replace

from support.capturing import captured
from warplens_passes.base.settings import Settings
from warplens_passes.base.target import parse_target
from warplens_passes.base.tuned import (
    CAP,
    TUNED_FILE,
    TUNED_FORMAT,
    Gain,
    TuningResult,
    TuningStep,
)
from warplens_passes.gpu.binaries import binary_of
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.gpu.tune.options import launch_options, loop_options
from warplens_passes.gpu.tune.trials import Start
from warplens_passes.inputs.source import Source

KERNELS = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def total(x_ptr, y_ptr, count, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    sums = tl.zeros([BLOCK], tl.float32)
    for step in range(count):
        sums += tl.load(x_ptr + step * BLOCK + offsets)
    tl.store(y_ptr + offsets, sums)


@triton.autotune(
    configs=[triton.Config({"BLOCK": size}, num_warps=2) for size in (256, 512)],
    key=["count"],
    prune_configs_by={"early_config_prune": lambda all, *_, **__: [c for c in all if c.num_warps < 16]},
)
@triton.jit
def rare(x_ptr, y_ptr, count, limit, SIGN: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets) * SIGN
    squeezed = libdevice.tanh(libdevice.log1p(libdevice.pow(x - limit, limit)))
    tl.store(y_ptr + offsets, tl.where(x > limit, squeezed, x))
"""
PROGRAM = """\
from kernels import rare, total
from tensors import Tensor


def add_up(size, dtype):
    warps = size // 128
    total[(1,)](Tensor(1 << 16, dtype=dtype), Tensor(size, dtype="fp32"), 64, BLOCK=size, num_warps=warps)


add_up(512, "fp32")
add_up(512, "fp16")
add_up(1024, "fp32")
for sign in (1, -1):
    rare[(8,)](Tensor(4096, dtype="fp32"), Tensor(4096, dtype="fp32"), 4096, 2.0, SIGN=sign)
"""
TARGET = parse_target("sm_90")


def captured_library(folder):
    return captured(folder, PROGRAM, kernels=KERNELS)[1]


def digest_of(text):
    return Source.of(text, None).units[0].digest


async def result_for(compilers, folder, speed_up=1.25, microseconds=10.0, loop=None, **options):
    """It makes the winner as the search does, so that Python has no part in its digest."""
    saved, toolchain = Saved.read(folder), compilers.under(sys.executable)
    ttir = Kernel.read(saved.stock("ttir"), saved)
    reading = await compilers.verify(Source.of(ttir.text, None).units[0], Settings())
    cap = options.pop("maxnreg", None)
    changes = [
        e for e in launch_options(reading, ttir.options, TARGET) if e.step.options == options
    ]
    changes += [e for e in loop_options(reading, defaultdict(float)) if e.step.options == loop]
    text = (await binary_of(Start(ttir).changed(tuple(changes)), TARGET, toolchain, 60)).ttgir
    steps = [each.step for each in changes]
    if cap:
        text = text.replace("attributes {", f"attributes {{ttg.maxnreg = {cap} : i32, ", 1)
        steps.append(TuningStep(CAP, f"Cap registers at {cap}", {"maxnreg": cap}))
    unit = Source.of(text, None).units[0]
    gain = Gain(speed_up, 0.015, steps, "outputs equal bit for bit", unit.digest, unit.structure)
    stock, version = digest_of(saved.stock().read_text()), str((await toolchain.release()).version)
    machine = str(TARGET), "Scripted GPU", version
    return TuningResult(
        saved.kernel, stock, "", *machine, microseconds, 1, 1, 1.0, "", gain, gain, None
    )


def with_gain(result, **changes):
    return replace(result, in_python=replace(result.in_python, **changes))


def store(folder, result):
    TUNED_FORMAT.write(folder / TUNED_FILE, result)
