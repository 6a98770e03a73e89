"""Readies the real GPU, and loads binaries. Timing and profiling both use it."""

from __future__ import annotations

import base64
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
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


def launcher(kernel: dict[str, Any], grid: Sequence[int], values: list[Any]) -> Any:
    """Loads what `Binary.for_child` describes."""
    from triton.compiler import CompiledKernel

    if refusal := signature.broken_promise(kernel["parameters"], values):
        raise ValueError(refusal)
    types = dict(enumerate(kernel["types"]))
    binary = (
        "k.cubin" if json.loads(kernel["metadata"])["target"]["backend"] == "cuda" else "k.hsaco"
    )
    contents = {binary: base64.b64decode(kernel["binary"]), "k.json": kernel["metadata"].encode()}
    with tempfile.TemporaryDirectory() as folder:
        files = {name: os.path.join(folder, name) for name in contents}
        for name, data in contents.items():
            Path(files[name]).write_bytes(data)
        loaded = CompiledKernel(SimpleNamespace(signature=types), files, kernel["digest"])
    return loaded[tuple(grid)]
