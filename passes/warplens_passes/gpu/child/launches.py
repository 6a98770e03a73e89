"""Describes a launch's arguments as launch.json holds them, and makes them again from a dump.

Whole storages are saved, as bytes, so that strides, offsets and aliasing all survive.
"""

from __future__ import annotations

import ctypes
import json
import math
import os
import struct
from types import SimpleNamespace
from typing import Any

import torch

from . import dumps
from .signature import is_descriptor


class CannotSaveError(Exception):
    pass


def contents_of(tensor: Any) -> Any:
    """Copies the tensor's whole storage to the host, and gives it as a buffer."""
    data = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    data = data.cpu()
    buffer: Any = (ctypes.c_char * data.numel()).from_address(data.data_ptr())
    buffer.owner = data
    return buffer


def described(grid: list[int], values: list[Any]) -> tuple[dict[str, Any], list[Any]]:
    """Gives the launch with no storage saved yet, and a tensor on each storage."""
    tensors: dict[int, Any] = {}
    arguments = [_argument(each, tensors) for each in values]
    sizes = [{"bytes": t.untyped_storage().nbytes(), "saved": False} for t in tensors.values()]
    return {"grid": grid, "arguments": arguments, "storages": sizes}, list(tensors.values())


def _argument(value: Any, storages: dict[int, Any]) -> dict[str, Any]:
    if isinstance(value, (int, float)):
        return {"value": value if math.isfinite(value) else str(value)}
    if is_descriptor(value):
        if hasattr(value, "pixel_box_lower_corner"):
            raise CannotSaveError("an argument is an im2col descriptor, which can't be saved")
        return {**_argument(value.base, storages), "descriptor": dumps.extent_of(value)}
    # `triton.reinterpret` wraps a tensor, and only the kernel's own signature cares.
    tensor = value.base if type(value).__name__ == "TensorWrapper" else value
    if not isinstance(tensor, torch.Tensor):
        raise CannotSaveError(f"an argument is a {type(value).__name__}, which can't be saved")
    address = tensor.untyped_storage().data_ptr()
    storages.setdefault(address, tensor)
    return {
        "storage": list(storages).index(address),
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "strides": list(tensor.stride()),
        "offset": tensor.storage_offset(),
    }


def _read_storage(launch: dict[str, Any], folder: str, number: int) -> Any:
    size, names = launch["storages"][number]["bytes"], launch.get("data")
    path = dumps.data_path(folder, names[number]) if names else os.path.join(folder, dumps.TENSORS)
    with open(path, "rb") as file:
        length = os.path.getsize(path) if names else _seek_tensor(file, f"storage{number}")
        data = bytearray(size if length == size else 0)
        if not length == file.readinto(data) == size:
            raise ValueError(f"{path} is cut short, or isn't this launch's")
    return torch.frombuffer(data, dtype=torch.uint8) if size else torch.empty(0, dtype=torch.uint8)


def _seek_tensor(file: Any, name: str) -> int:
    """Gives a tensor's length in a safetensors file, which is a JSON header before raw bytes."""
    (length,) = struct.unpack("<Q", file.read(8))
    start, end = json.loads(file.read(min(length, 1 << 24)))[name]["data_offsets"]
    file.seek(8 + length + start)
    return int(end - start)


def load(launch: dict[str, Any], folder: str, device: str) -> tuple[list[Any], list[Any]]:
    """Returns the arguments, and each storage as a flat tensor of its first argument's type."""
    generator, storages = torch.Generator(device).manual_seed(0), []
    for number, entry in enumerate(launch["storages"]):
        dtype = next(_dtype(each) for each in launch["arguments"] if each.get("storage") == number)
        count = -(-entry["bytes"] // dtype.itemsize)
        flat = torch.zeros(count * dtype.itemsize, dtype=torch.uint8, device=device)
        if entry["saved"]:
            flat[: entry["bytes"]] = _read_storage(launch, folder, number)
        elif dtype.is_floating_point:
            flat.view(dtype).copy_(torch.randn(count, generator=generator, device=device))
        storages.append(flat.view(dtype))
    return [_restored(each, storages) for each in launch["arguments"]], storages


def _dtype(argument: dict[str, Any]) -> Any:
    dtype = vars(torch).get(argument["dtype"])
    if not isinstance(dtype, torch.dtype):
        raise ValueError(f"this PyTorch has no dtype {argument['dtype']!r}")
    return dtype


def _restored(argument: dict[str, Any], storages: list[Any]) -> Any:
    if "value" in argument:
        return float(argument["value"]) if isinstance(argument["value"], str) else argument["value"]
    flat = storages[argument["storage"]]
    whole = torch.empty(0, dtype=_dtype(argument), device=flat.device).set_(flat.untyped_storage())
    tensor = whole.as_strided(argument["shape"], argument["strides"], argument["offset"])
    return _descriptor(tensor, **argument["descriptor"]) if "descriptor" in argument else tensor


def _descriptor(base: Any, shape: list[int], strides: list[int], flags: list[bool]) -> Any:
    """Launchers read only these, and take the block and its layout from the compiled kernel."""
    padding, rounds = "nan" if any(flags[:1]) else "zero", any(flags[1:])
    return SimpleNamespace(
        base=base, shape=shape, strides=strides, padding=padding, round_f32_to_tf32=rounds
    )
