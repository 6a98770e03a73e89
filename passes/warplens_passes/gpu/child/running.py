"""Readies the real GPU, and makes launchers of IR files. Timing and profiling both use it."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from . import signature


def replier() -> Callable[[dict[str, Any]], None]:
    """Keeps the standard output for our JSON lines, as kernels and libraries may print too."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return lambda answer: print(json.dumps(answer), file=replies, flush=True)


def fault_of(error: Exception) -> dict[str, Any]:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return {"fault": lines[0]}


def start_gpu() -> dict[str, Any]:
    """Describes the GPU, or says why it is `unavailable`."""
    try:
        import torch
        import triton
    except ImportError as error:
        return {"unavailable": f"{sys.executable} has no `{error.name}`"}
    if not torch.cuda.is_available():
        return {"unavailable": "PyTorch sees no GPU"}
    # Kernels that make their own descriptors need somewhere to put them.
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    target = triton.runtime.driver.active.get_current_target()
    return {
        "gpu": torch.cuda.get_device_name(),
        "triton": triton.__version__,
        "target": f"{target.backend}:{target.arch}",
    }


def compile_all(kernels: Sequence[dict[str, Any]]) -> None:
    """Fills Triton's cache for several at once. A failure shows when that one is run."""
    import triton

    def compile_(kernel: dict[str, Any]) -> None:
        with suppress(Exception):
            triton.compile(kernel["path"], target, kernel["options"])

    target = triton.runtime.driver.active.get_current_target()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        list(pool.map(compile_, kernels))


def launcher(kernel: dict[str, Any], grid: Sequence[int], values: list[Any]) -> Any:
    import triton

    with open(kernel["path"], encoding="utf-8") as file:
        refusal = signature.broken_promise(signature.parameters(file.read()), values)
    if refusal:
        raise ValueError(refusal)
    return triton.compile(kernel["path"], options=kernel["options"])[tuple(grid)]
