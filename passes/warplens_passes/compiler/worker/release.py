"""Wraps Triton's internals, so that every difference between releases is in this file."""

from __future__ import annotations

import contextlib
import glob
import inspect
import operator
import os
from typing import Any

import triton
from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import make_backend

from .protocol import CompileSetting

ir = libtriton.ir
VERSION: str = triton.__version__
FOLDER: str = os.path.dirname(triton.__file__)
OLDEST = (3, 3)
_IN_TTGIR = "num_warps", "num_ctas"
_PASS_LOG = "passes.log"
_DUMP_HEADER = "// -----// IR Dump "
# LLVM's buffer for a file is as large as the file system's block, or else no larger than this.
_SMALL_BUFFER_BYTES = 1 << 16


def is_supported() -> bool:
    return tuple(int(part) for part in VERSION.split(".")[:2]) >= OLDEST


def preload() -> None:
    """Does the work that every job would repeat.

    It must make no MLIR context, as some releases start threads with one.
    """
    if has_layouts():
        import triton.experimental.gluon.language  # noqa: F401
    with contextlib.suppress(Exception):
        from triton.backends.nvidia import compiler

        for arch in (80, 90, 100):
            compiler.get_ptxas(arch)


def has_layouts() -> bool:
    builder = getattr(getattr(libtriton, "gluon_ir", None), "GluonOpBuilder", None)
    return hasattr(builder, "to_linear_layout")


def has_shared_layouts() -> bool:
    """Triton 3.6 aborts when it is asked for the linear layout of shared memory."""
    return has_layouts() and not VERSION.startswith("3.6.")


def fingerprint() -> str:
    """Gives a string that changes when this Triton is reinstalled, rebuilt or patched."""
    files = [
        libtriton.__file__,
        *sorted(glob.glob(f"{glob.escape(FOLDER)}/backends/*/compiler.py")),
    ]
    stats = [os.stat(each) for each in files]
    return repr([VERSION, FOLDER, [(stat.st_size, stat.st_mtime_ns) for stat in stats]])


def parse(text: str, name: str, backend: Any = None) -> Any:
    """Parses and verifies. With no backend, it knows the dialects of both vendors."""
    with open(name, "w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(text)
    context = ir.context()
    if hasattr(context, "disable_multithreading"):
        context.disable_multithreading()
    ir.load_dialects(context)
    for vendor in (backend,) if backend else (libtriton.nvidia, libtriton.amd):
        vendor.load_dialects(context)
    if "proton." in text and hasattr(libtriton, "proton"):
        # Triton loads its profiler's dialect only while that is running.
        libtriton.proton.load_dialects(context)
    module = ir.parse_mlir_module(name, context)
    module.context = context
    return module


def generic_form(module: Any) -> str:
    """Prints every attribute and type. This spoils the module, as only an invalid one does so."""
    module.set_attr("generic", ir.builder(module.context).get_int32_attr(1))
    return str(module.str())


def backend_for(setting: CompileSetting) -> Any:
    """It also sets the setting's variables, which is safe as each job has its own process."""
    os.environ.update(setting.get("environment", {}))
    arch = int(setting["arch"]) if setting["backend"] == "cuda" else setting["arch"]
    return make_backend(GPUTarget(setting["backend"], arch, setting["warp_size"]))


def launch_setting(module: Any, backend: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Gives the options and the metadata that `triton.compile` starts from.

    TTGIR has its own warps and descriptors, which the stage that made it would have recorded.
    """
    own = {name: module.get_int_attr(f"ttg.{name}".replace("_", "-")) for name in _IN_TTGIR}
    options = backend.parse_options({**given, **{k: v for k, v in own.items() if v}})
    metadata = {"hash": "", "target": backend.target, **vars(options), "triton_version": VERSION}
    if own["num_warps"] and hasattr(module, "get_tensordesc_metadata"):
        metadata["tensordesc_meta"] = module.get_tensordesc_metadata()
    return options, metadata


def stages_of(
    backend: Any, options: Any, is_gluon: bool = False, links: bool = False
) -> dict[str, Any]:
    stages: dict[str, Any] = {}
    if "language" in inspect.signature(backend.add_stages).parameters:
        from triton.backends.compiler import Language

        backend.add_stages(stages, options, Language.GLUON if is_gluon else Language.TRITON)
    elif is_gluon:
        raise RuntimeError(f"Triton {VERSION} has no Gluon")
    else:
        backend.add_stages(stages, options)
    # AMD's linked binary is only for launching, and old releases ship no linker.
    if not links:
        stages.pop("hsaco", None)
    if is_gluon and "glir" not in stages:
        # This stage changes nothing, and older releases don't have it.
        stages = {"glir": lambda module, _: module, **stages}
    return stages


def prints_ptxas_log() -> bool:
    return hasattr(getattr(getattr(triton, "knobs", None), "nvidia", None), "dump_ptxas_log")


def nvidia_tool(name: str) -> str:
    named = os.environ.get(f"TRITON_{name.upper()}_PATH")
    return named or os.path.join(FOLDER, "backends", "nvidia", "bin", name)


def run_pass(module: Any, name: str) -> None:
    """Runs the pass that `name` gives as a path under `libtriton`."""
    manager = ir.pass_manager(module.context)
    operator.attrgetter(name)(libtriton)(manager)
    _run(manager, module)


def resume_passes(module: Any, backend: Any, options: Any, first_passes: list[str]) -> None:
    """Runs the end of the stage that makes TTGIR. The process can run no other stage after it."""
    groups = [
        group
        for owner in (libtriton, libtriton.nvidia, libtriton.amd)
        for group in vars(owner.passes).values()
        if inspect.ismodule(group)
    ]
    adders = [(g, n, add) for g in groups for n, add in vars(g).items() if n.startswith("add_")]

    def resume_at(add: Any) -> Any:
        def restore_and_add(*arguments: Any) -> None:
            for each in adders:
                setattr(*each)
            add(*arguments)

        return restore_and_add

    for group, name, add in adders:
        setattr(group, name, resume_at(add) if name in first_passes else lambda *_: None)
    stages_of(backend, options)["ttgir"](module, dict(vars(options)))


def log_remarks() -> None:
    """Makes Triton's passes print more than their errors, for the rest of this process."""
    os.environ["MLIR_ENABLE_DIAGNOSTICS"] = "warnings,remarks"


def start_pass_log() -> None:
    """Makes Triton's pipelines print the module before each pass, for the rest of this process."""
    os.environ.update(MLIR_ENABLE_DUMP="1", MLIR_DUMP_PATH=_PASS_LOG)


def read_pass_log() -> str:
    """Returns all that has been logged.

    Triton flushes the log only when the process exits. So this logs one more module, which is
    larger than the buffer and pushes the rest out, and then cuts that module off.
    """
    padding = "x" * 2 * max(os.stat(_PASS_LOG).st_blksize, _SMALL_BUFFER_BYTES)
    module = parse(f'module attributes {{warplens.padding = "{padding}"}} {{}}', "padding.mlir")
    manager = ir.pass_manager(module.context)
    manager.enable_debug()
    libtriton.passes.common.add_cse(manager)
    _run(manager, module)
    with open(_PASS_LOG, encoding="utf-8", errors="replace") as file:
        log = file.read()
    return log[: log.rindex(_DUMP_HEADER, 0, log.rindex("warplens.padding"))]


def _run(manager: Any, module: Any) -> None:
    try:
        manager.run(module, "warplens")
    except TypeError:  # Before 3.6 a pipeline has no name.
        manager.run(module)


class _PipelineCutError(Exception):
    """Carries a pass manager out of the backend function that was filling it."""


def allocate_shared_memory(module: Any, backend: Any, options: Any) -> None:
    """Runs the backend's own lowering as far as the pass that allocates shared memory."""

    def cut_after(add: Any) -> Any:
        def add_and_cut(manager: Any, *arguments: Any) -> None:
            add(manager, *arguments)
            raise _PipelineCutError(manager)

        return add_and_cut

    adders = [
        (owner.passes.ttgpuir, name, getattr(owner.passes.ttgpuir, name))
        for owner in (libtriton, libtriton.nvidia, libtriton.amd)
        for name in dir(owner.passes.ttgpuir)
        if name.startswith("add_allocate_shared_memory")
    ]
    for passes, name, add in adders:
        setattr(passes, name, cut_after(add))
    try:
        stages_of(backend, options)["llir"](module, dict(vars(options)))
    except _PipelineCutError as cut:
        _run(cut.args[0], module)
    finally:
        for passes, name, add in adders:
            setattr(passes, name, add)


def allocate_tensor_memory(module: Any) -> None:
    """It follows `allocate_shared_memory`. Triton 3.3 aborts if that found nothing to allocate."""
    if not module.get_int_attr("ttg.shared"):
        module.set_attr("ttg.shared", ir.builder(module.context).get_int32_attr(4))
    run_pass(module, "nvidia.passes.ttnvgpuir.add_allocate_tensor_memory")
