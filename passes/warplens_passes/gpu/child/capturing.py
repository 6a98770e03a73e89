"""Captures a program's launches on a pretend GPU, where kernels are compiled and never run."""

from __future__ import annotations

import math
import sys
from typing import Any

from . import calls, events, pretend, values
from .dumps import extent_of
from .lazy import CompileFailedError, LazyKernel
from .patching import after_import, wrap
from .signature import flattened, is_descriptor

# Triton's and PyTorch's names for what a stand-in's `dtype` may say.
_DTYPES = {
    **{f"fp{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    **{
        f"{u}int{bits}": (f"{u}int{bits}", bits // 8) for bits in (8, 16, 32, 64) for u in ("", "u")
    },
    "bf16": ("bfloat16", 2),
}


def install(device: dict[str, Any]) -> None:
    pretend.install(device)
    after_import("triton", lambda _: events.note({"event": "pretended"}))
    calls.install(_warmed_up)
    after_import("triton.compiler.compiler", lambda module: wrap(module, "compile", _compiled))
    after_import(
        "triton.runtime.autotuner", lambda module: wrap(module.Autotuner, "_bench", _tried)
    )


def _compiled(original: Any, src: Any, target: Any = None, options: Any = None, **_: Any) -> Any:
    if not hasattr(src, "fn"):
        return original(src, target, options)
    call = calls.current()
    target = target or sys.modules["triton"].runtime.driver.active.get_current_target()
    return LazyKernel(original, src, target, options, bool(call and call.is_trial), _launched)


def _tried(original: Any, tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> Any:
    """Makes the first config that compiles and fits the winner. The rest are never compiled."""
    call = calls.current()
    if call and tuner in call.settled:
        return [math.inf] * 3
    tuner.do_bench = _once
    try:
        times = original(tuner, *arguments, config=config, **keywords)
    except (CompileFailedError, _TooLargeError) as error:
        if events.is_wanted(name := tuner.base_fn.__name__):
            events.note({"event": "passed over", "name": name, "fault": str(error)})
        return [math.inf] * 3
    if call:
        call.settled.append(tuner)
    return times


def _once(launch: Any, **_: Any) -> list[float]:
    launch()
    return [1.0] * 3


class _TooLargeError(Exception):
    pass


def _check_trial(kernel: LazyKernel) -> None:
    if kernel.failure:
        raise kernel.failure
    device = events.job()["pretend"]
    shared, columns = (kernel.known.get(each) or 0 for each in ("shared", "tmem_size"))
    threads = kernel.known["num_warps"] * device["warp_size"]
    needs = [
        (shared, device.get("shared_per_block"), "bytes of shared memory"),
        (columns, device.get("tensor_columns"), "columns of tensor memory"),
        (threads, 1024, "threads"),
    ]
    for needed, limit, what in needs:
        if limit and needed > limit:
            raise _TooLargeError(f"it needs {needed} {what}, and the limit is {limit}")


def _warmed_up(kernel: Any, call: calls.Call) -> None:
    if not isinstance(kernel, LazyKernel) or "recipe" in vars(kernel):
        return
    if kernel.failure:
        _failed(kernel, call)
    elif events.is_wanted(kernel.name):
        recipe = vars(kernel)["recipe"] = calls.recipe_of(call)
        events.Handed(kernel.stages, kernel.known, recipe=recipe, grid=None, launch=None)


def _failed(kernel: LazyKernel, call: calls.Call | None) -> None:
    """The program goes on to its other kernels, unless it stands ready to catch the error."""
    assert kernel.failure
    is_caught = bool(call and call.site["in_try"])
    if events.is_wanted(kernel.name) and not vars(kernel).get("is_reported"):
        vars(kernel)["is_reported"] = True
        fault = {"name": kernel.name, "fault": str(kernel.failure), "is_caught": is_caught}
        events.note({"event": "failed", **fault})
    if is_caught:
        raise kernel.failure


def _launched(kernel: LazyKernel, grid: list[Any], arguments: tuple[Any, ...]) -> None:
    call, own = calls.current(), vars(kernel)
    events.job()["has_launched"] = True
    if call and call.is_trial:
        return _check_trial(kernel)
    if kernel.failure:
        return _failed(kernel, call)
    grid = [int(each) for each in grid]
    if not all(grid) or not events.is_wanted(kernel.name):
        return None
    if "handed" not in own:
        recipe = calls.recipe_of(call) if call and call.function else own.get("recipe")
        launch = launch_of(grid, flattened(kernel.src.signature.values(), arguments))
        own["handed"] = events.Handed(
            kernel.stages, kernel.known, recipe=recipe, grid=grid, launch=launch
        )
    own["handed"].count()
    return None


def launch_of(grid: list[int], given: Any) -> dict[str, Any] | None:
    """Gives the launch as launch.json holds it, or None if that form can't hold an argument."""
    storages = values.Storages()
    arguments = [_argument(each, storages) for each in given]
    if None in arguments:
        return None
    sizes = [{"bytes": size, "saved": False} for size in storages.sizes]
    return {"grid": grid, "arguments": arguments, "storages": sizes}


def _argument(value: Any, storages: values.Storages) -> dict[str, Any] | None:
    if isinstance(value, (int, float)):
        return {"value": value if math.isfinite(value) else str(value)}
    if is_descriptor(value):
        return _descriptor(value, storages)
    data = values.encode(value.base if type(value).__name__ == "TensorWrapper" else value, storages)
    kind = data["kind"] if isinstance(data, dict) else None
    if kind == "tensor":
        return {key: data[key] for key in ("storage", "dtype", "shape", "strides", "offset")}
    # Triton's MockTensor has a shape that says nothing of the memory.
    if kind != "pointer" or not data["shape"] or type(value).__name__ == "MockTensor":
        return None
    name = data["dtype"] if isinstance(data["dtype"], str) else data["dtype"]["name"]
    dtype, size = next((row for key, row in _DTYPES.items() if name in (key, row[0])), ("", 0))
    shape = data["shape"]
    strides = data["strides"] or [math.prod(shape[at + 1 :]) for at in range(len(shape))]
    span = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides))
    layout = {"dtype": dtype, "shape": shape, "strides": strides, "offset": 0}
    return {"storage": storages.number(id(value), span * size), **layout} if dtype else None


def _descriptor(value: Any, storages: values.Storages) -> dict[str, Any] | None:
    base = _argument(value.base, storages)
    return base and {**base, "descriptor": extent_of(value)}
