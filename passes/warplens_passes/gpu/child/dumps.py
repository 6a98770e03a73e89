"""Writes a kernel's folder. docs/gpu.md describes the format."""

from __future__ import annotations

import fcntl
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .signature import has_options, identity_of, parameters

FORMAT_VERSION = 2
MANIFEST, SOURCE, STOCK, DATA = "launch.json", "source.json", ".stock", "data"
DATA_NAME = re.compile(r"[0-9a-f]{32}")
# Version 1 kept all of a launch's storages in this file.
TENSORS = "tensors.safetensors"
# These parts of a kernel's metadata are results of a compile, and say nothing of its options.
MEASURED = ("hash", "shared", "tmem_size")


def plain_options(metadata: dict[str, Any]) -> dict[str, Any]:
    """It keeps what may bear on a compile. Paths of libraries are this machine's alone."""
    libraries = [[name, ""] for name, _ in metadata.get("extern_libs") or ()]
    kept = {
        key: value
        for key, value in metadata.items()
        if isinstance(value, (int, float, str)) or key == "llvm_fn_attrs"
    }
    return {**kept, "extern_libs": libraries}


def file_name(metadata: dict[str, Any]) -> str:
    return re.sub(r"[^\w.-]", "_", metadata["name"])[:150]


def _folder(root: str, name: str, number: int) -> str:
    return os.path.join(root, name if number == 1 else f"{name}-{number}")


def folders_of(root: str, identity: str, metadata: dict[str, Any]) -> list[str]:
    """Finds the folders that hold a kernel of this identity, target and options."""
    name = file_name(metadata)
    entries = os.listdir(root) if os.path.isdir(root) else ()
    numbered = (re.fullmatch(rf"{re.escape(name)}(?:-(\d+))?", each) for each in entries)
    folders = (_folder(root, name, n) for n in sorted(int(m[1] or 1) for m in numbered if m))
    return [each for each in folders if _holds(each, identity, metadata)]


def new_folder(root: str, name: str) -> str:
    os.makedirs(root, exist_ok=True)
    number = 1
    while True:
        try:
            os.mkdir(_folder(root, name, number))
        except FileExistsError:
            number += 1
        else:
            return _folder(root, name, number)


def _read_json(*path: str) -> Any:
    with open(os.path.join(*path), encoding="utf-8") as file:
        return json.load(file)


def _holds(folder: str, identity: str, metadata: dict[str, Any]) -> bool:
    try:
        if _read_json(folder, MANIFEST)["identity"] != identity:
            return False
        recorded = _read_json(folder, STOCK, f"{file_name(metadata)}.json")
        return recorded["target"] == metadata["target"] and has_options(metadata, recorded)
    except (OSError, ValueError, KeyError, TypeError):
        return False


@contextmanager
def locked(root: str) -> Iterator[None]:
    """Keeps the program's other processes and threads out of the dump, where locks work."""
    os.makedirs(root, exist_ok=True)
    handle = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_UN)
        os.close(handle)


def home(root: str, stages: dict[str, str], metadata: dict[str, Any], is_trial: bool) -> str:
    """Finds the kernel's folder, which may hold the user's edits, or makes one with no launch."""
    for folder in folders_of(root, identity_of(stages, metadata), metadata):
        return folder
    folder = new_folder(root, file_name(metadata))
    manifest = write_files(folder, stages, metadata)
    rest = {"launch": None, "count": int(not is_trial), "is_trial": is_trial}
    write_json(os.path.join(folder, MANIFEST), {**manifest, **rest})
    return folder


def has_data(folder: str) -> bool:
    """Says whether a real GPU saved a launch here."""
    return any(os.path.exists(os.path.join(folder, each)) for each in (DATA, TENSORS))


def data_path(folder: str, name: str) -> str:
    if not DATA_NAME.fullmatch(name):
        raise ValueError(f"{name!r} isn't the hash of a storage")
    return os.path.join(folder, DATA, f"{name}.bin")


def read_manifest(folder: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Gives the manifest in today's version, and the launches in it that a real GPU saved."""
    manifest = _read_json(folder, MANIFEST)
    if manifest["version"] not in (1, FORMAT_VERSION):
        raise ValueError(f"its {MANIFEST} has version {manifest['version']}")
    launches = [manifest["launch"], *manifest.get("more_launches", ())]
    is_real = manifest["launch"] and has_data(folder)
    return {**manifest, "version": FORMAT_VERSION}, launches if is_real else []


def shape_of(launch: dict[str, Any]) -> object:
    """Launches that agree in this are counted as one."""
    shapes = (
        (each["shape"], each.get("descriptor", each)["shape"])
        for each in launch["arguments"]
        if "shape" in each
    )
    return [launch["grid"], *shapes]


def extent_of(descriptor: Any) -> dict[str, Any]:
    """Gives what a host-side tensor descriptor adds to its tensor."""
    flags = [descriptor.padding == "nan"]
    if hasattr(descriptor, "round_f32_to_tf32"):
        flags.append(bool(descriptor.round_f32_to_tf32))
    shape, strides = ([*map(int, each)] for each in (descriptor.shape, descriptor.strides))
    return {"shape": shape, "strides": strides, "flags": flags}


def write_files(
    folder: str, stages: dict[str, str], metadata: dict[str, Any], spared: Collection[str] = ()
) -> dict[str, Any]:
    """Writes the IR and its options, but for the user's `spared` copies. Gives the manifest."""
    name = file_name(metadata)
    options = {key: metadata[key] for key in ("name", "target", "triton_version")}
    texts = {**stages, "json": json.dumps({**options, **plain_options(metadata)}, indent=2) + "\n"}
    os.makedirs(os.path.join(folder, STOCK), exist_ok=True)
    for extension, text in texts.items():
        own = f"{name}.{extension}"
        for place in (STOCK,) if own in spared else (STOCK, ""):
            with open(os.path.join(folder, place, own), "w", encoding="utf-8") as file:
                file.write(text)
    return manifest_of(stages, metadata)


def manifest_of(stages: dict[str, str], metadata: dict[str, Any]) -> dict[str, Any]:
    return {
        "version": FORMAT_VERSION,
        "kernel": file_name(metadata),
        "identity": identity_of(stages, metadata),
        "parameters": [type_ for _, type_, _ in parameters(stages["ttgir"])],
    }


def write_json(path: str, value: object) -> None:
    with open(f"{path}.part", "w", encoding="utf-8") as file:
        json.dump(value, file, indent=2)
        file.write("\n")
    os.replace(f"{path}.part", path)
