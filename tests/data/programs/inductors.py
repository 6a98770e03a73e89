"""Runs a kernel through torch.compile's own autotuner. It is for `stand_in_gpu.py`."""

import contextlib
import types

import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType


@triton.jit
def triton_poi_fused_in_place(x, xnumel, gain, XBLOCK: tl.constexpr):
    at = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tl.store(x + at, (tl.load(x + at, at < xnumel) * gain * 2.0).to(tl.float32), at < xnumel)


driver = triton.runtime.driver.active
device = types.SimpleNamespace(
    current_device=lambda: 0,
    get_raw_stream=lambda _: 0,
    synchronize=lambda _: None,
    exchange_device=lambda _: 0,
    maybe_exchange_device=lambda _: 0,
    device=lambda _: contextlib.nullcontext(),
)
triton_heuristics.CachingAutotuner.get_device_interface = lambda _: device
triton_heuristics.CachingAutotuner.copy_args_to_cpu_if_needed = lambda *_, **__: {}
triton_heuristics.triton_helpers.set_driver_to_gpu = lambda: None
triton_heuristics.benchmarker.benchmark = lambda fn, **_: driver.time(fn)[0]
tuner = triton_heuristics.CachingAutotuner(
    triton_poi_fused_in_place,
    triton_meta={
        "signature": {"x": "*fp32", "xnumel": "i32", "gain": "fp64", "XBLOCK": "constexpr"},
        "device": DeviceProperties("cuda", 0, 132, 90, 9, warp_size=32),
        "constants": {},
        "configs": [{}],
    },
    configs=[triton.Config({"XBLOCK": each}, num_stages=1) for each in (128, 256)],
    save_cache_hook=None,
    mutated_arg_names=["x"],
    optimize_mem=False,
    heuristic_type=HeuristicType.POINTWISE,
    inductor_meta={"grid_type": "Grid1D", "kernel_name": "triton_poi_fused_in_place"},
)
tuner.precompile()
values = torch.zeros(1024)
for _ in range(3):
    tuner.run(values, 1024, 0.5, stream=0)
print(torch._inductor.config.use_static_cuda_launcher)
