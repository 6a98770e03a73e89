"""Runs tuned Triton kernels in place of the stock ones. Import this before they are launched.

`index.json` lists the kernels. Any other source, release, target or specialisation runs stock
Triton, with a warning. TUNED_KERNELS=0 turns all of them off. `warplens tune --ship` wrote this
folder, and nothing in it needs Warplens.
"""

from __future__ import annotations

import gc
import json
import logging
import os
import sys
import threading
from typing import Any

from .patching import after_import
from .signature import has_options, identity_of
from .swapping import first_line, metadata_of, replacement, stages_of

INDEX, INDEX_VERSION = "index.json", 1
_HERE = os.path.dirname(os.path.abspath(__file__))
# These are the files of the tuned kernels that this process has loaded so far.
loaded: list[str] = []
_said: set[str] = set()
_LOADING = threading.RLock()


def _say(message: str) -> None:
    if message not in _said:
        _said.add(message)
        logging.getLogger(__name__).warning("%s: %s", __name__, message)


def _entry_for(kernel: Any, entries: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Raises LookupError, unless the kernel is tuned or is one that was left as it is."""
    own = metadata_of(kernel)
    target = "{backend}:{arch}".format(**own["target"])
    for key, value in (("target", target), ("triton", own.get("triton_version"))):
        tuned_for = " and ".join(sorted({each[key] for each in entries}))
        entries = [each for each in entries if each[key] == value]
        if not entries:
            raise LookupError(f"it was tuned for {key} {tuned_for}, and this is {value}")
    identity = identity_of(stages_of(kernel), own)

    def is_it(known: dict[str, Any]) -> bool:
        return known["identity"] == identity and has_options(own, known["options"])

    found = next((each for each in entries if is_it(each["stock"])), None)
    if found is None and not any(is_it(other) for each in entries for other in each["others"]):
        raise LookupError("its source, constants, types or options aren't those that were tuned")
    return found


def _swap(kernel: Any, entries: list[dict[str, Any]], load: Any) -> None:
    stock = dict(vars(kernel))
    try:
        if entry := _entry_for(kernel, entries):
            path = os.path.join(_HERE, os.path.basename(entry["file"]))
            changes = replacement(kernel, path, entry["options"], entry["variables"])
            vars(kernel).update(changes, _is_tuned=True)
            load(kernel)
            loaded.append(entry["file"])
    except Exception as error:
        kernel.__dict__ = stock
        why = "" if type(error) is LookupError else "its tuned IR can't be compiled and loaded: "
        _say(f"running the stock {kernel.name}, since {why}{first_line(error)}")


def _patch(compiler: Any, by_name: dict[str, list[dict[str, Any]]]) -> None:
    kernel_class = compiler.CompiledKernel
    load = getattr(kernel_class, "_init_handles", None)
    if load is None or not isinstance(vars(kernel_class).get("run"), property):
        _say("running the stock kernels, since this release of Triton loads them another way")
        return

    def init_handles(kernel: Any) -> None:
        # Each launch comes here, and does just what it does in Triton's own method.
        if kernel.module is not None:
            return
        with _LOADING:
            if kernel.module is None and kernel.name in by_name and "_is_tuned" not in vars(kernel):
                _swap(kernel, by_name[kernel.name], load)
            load(kernel)

    kernel_class._init_handles = init_handles


def _reload_launched(kernel_class: Any, names: Any) -> None:
    """A kernel that has run already is loaded again at its next launch."""
    for each in gc.get_objects():
        if type(each) is kernel_class and vars(each).get("name") in names:
            each.module = each._run = None


def _without_static_launcher() -> None:
    """With it, torch.compile loads binaries itself."""
    os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = "0"
    config: Any = sys.modules.get("torch._inductor.config")
    if hasattr(config, "use_static_cuda_launcher"):
        config.use_static_cuda_launcher = False
        # In later releases a setting holds only in its own thread, and backward passes have others.
        config._config["use_static_cuda_launcher"].default = False


def install() -> None:
    if os.environ.get("TUNED_KERNELS") == "0":
        return
    if "WARPLENS_HOOK" in os.environ:
        _say("running the stock kernels, since `warplens dump` and `run` start from those")
        return
    by_name: dict[str, list[dict[str, Any]]] = {}
    try:
        with open(os.path.join(_HERE, INDEX), "rb") as file:
            index = json.load(file)
        if index["version"] != INDEX_VERSION:
            raise ValueError(f"it has version {index['version']}, not {INDEX_VERSION}")
        for each in index["kernels"]:
            by_name.setdefault(each["name"], []).append(each)
        is_inductors = any(each["is_torch_compiled"] for each in index["kernels"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        _say(f"running the stock kernels, since {INDEX} can't be read: {first_line(error)}")
        return
    if is_inductors:
        _without_static_launcher()
    if compiler := sys.modules.get("triton.compiler.compiler"):
        _reload_launched(compiler.CompiledKernel, by_name)
    after_import("triton.compiler.compiler", lambda module: _patch(module, by_name))
