"""Runs each kind of job in `protocol.py`.

A job has a process and a folder of its own. It reports as it goes, so that what it found before a
crash still counts.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import layouts, release
from .protocol import (
    AllocateJob,
    AllocateReport,
    BinaryJob,
    BinaryReport,
    CompileJob,
    CompileReport,
    DisassembleJob,
    DisassembleReport,
    Greeting,
    Job,
    JobReport,
    PassJob,
    PassReport,
    PrintJob,
    ResumeJob,
    TraceJob,
    TraceReport,
    VerifyJob,
    VerifyReport,
)

_BACKGROUND_NICENESS = 5
_TEXT_STAGES = ("ttir", "ttgir", "llir", "ptx", "amdgcn")

R = TypeVar("R", bound=JobReport)
Send = Callable[[R], None]
_Runner = Callable[[Any, Send[R]], None]
_RUNNERS: dict[str, tuple[type[Job[Any]], _Runner[Any]]] = {}


def prepare() -> Greeting:
    if not release.is_supported():
        oldest = ".".join(map(str, release.OLDEST))
        raise RuntimeError(f"Triton {release.VERSION} is older than {oldest}")
    release.preload()
    return Greeting(
        version=release.VERSION,
        folder=release.FOLDER,
        fingerprint=release.fingerprint(),
        layouts=release.has_layouts(),
    )


def run(job: dict[str, Any], send: Send[JobReport]) -> None:
    """Runs a job that `Job.as_json` wrote."""
    kind, runner = _RUNNERS[job["kind"]]
    runner(kind(**job["fields"]), send)


def _runs(kind: type[Job[R]]) -> Callable[[_Runner[R]], _Runner[R]]:
    """Registers the function that runs a kind of job. It may send only that job's report."""

    def register(runner: _Runner[R]) -> _Runner[R]:
        _RUNNERS[kind.__name__] = kind, runner
        return runner

    return register


@_runs(VerifyJob)
def _verify(job: VerifyJob, send: Send[VerifyReport]) -> None:
    send(VerifyReport(stage="parse"))
    module = release.parse(job.text, "input.mlir")
    send(VerifyReport(accepted=True))
    if job.verdict_only:
        return
    send(VerifyReport(generic=release.generic_form(module)))
    if release.has_layouts():
        values = layouts.values_by_type(module)
        send(VerifyReport(tensors=layouts.linear_layouts(module, "tensor", values)))
        if release.has_shared_layouts():
            send(VerifyReport(buffers=layouts.linear_layouts(module, "!ttg.memdesc", values)))


@_runs(PassJob)
def _run_pass(job: PassJob, send: Send[PassReport]) -> None:
    os.nice(_BACKGROUND_NICENESS)
    module = release.parse(job.text, "input.mlir")
    before = module.str_nodebug()
    send(PassReport(stage="passes"))
    release.run_pass(module, job.name)
    if module.str_nodebug() != before:
        send(PassReport(text=module.str()))


@_runs(ResumeJob)
def _resume(job: ResumeJob, send: Send[PassReport]) -> None:
    os.nice(_BACKGROUND_NICENESS)
    backend = release.backend_for(job.setting)
    module = release.parse(job.text, "input.mlir", backend)
    options = backend.parse_options(dict(job.setting["options"]))
    send(PassReport(stage="passes"))
    release.resume_passes(module, backend, options, job.first_passes)
    send(PassReport(text=module.str()))


@_runs(PrintJob)
def _print(job: PrintJob, send: Send[PassReport]) -> None:
    send(PassReport(text=release.parse(job.text, "input.mlir").str_nodebug()))


@_runs(CompileJob)
def _compile(job: CompileJob, send: Send[CompileReport]) -> None:
    os.nice(_BACKGROUND_NICENESS)
    release.log_remarks()
    send(CompileReport(stage="parse"))
    backend = release.backend_for(job.setting)
    module = release.parse(job.text, "input.mlir", backend)
    options = backend.parse_options(dict(job.setting["options"]))
    metadata = {"target": backend.target, **vars(options)}
    defaults = backend.parse_options({})
    send(CompileReport(options=_plain_options(options), defaults=_plain_options(defaults)))
    send(CompileReport(option_names=list(vars(options))))
    for name, value in job.module_attributes.items():
        module.set_attr(name, release.ir.builder(module.context).get_int32_attr(value))
    stages = release.stages_of(backend, options, is_gluon=job.first_stage == "glir")
    for stage in list(stages)[list(stages).index(job.first_stage) :]:
        send(CompileReport(stage=stage))
        module = stages[stage](module, metadata)
        if stage == job.last_stage:
            send(CompileReport(texts={stage: module.str()} if stage == "ttgir" else {}))
            return
        if stage in _TEXT_STAGES and not job.last_stage:
            send(CompileReport(texts={stage: module if isinstance(module, str) else module.str()}))
    send(
        CompileReport(
            kernel_name=metadata.get("name") or "",
            shared_bytes=metadata.get("shared") or 0,
            num_warps=metadata["num_warps"],
            tensor_memory_columns=metadata.get("tmem_size") or 0,
        )
    )
    if isinstance(module, bytes):
        send(CompileReport(cubin=base64.b64encode(module).decode()))
        if not release.prints_ptxas_log():
            send(CompileReport(res_usage=_inspect(module, "cuobjdump", "-res-usage")))


@_runs(BinaryJob)
def _make_binary(job: BinaryJob, send: Send[BinaryReport]) -> None:
    os.nice(_BACKGROUND_NICENESS)
    send(BinaryReport(stage="parse"))
    backend = release.backend_for(job.setting)
    module = release.parse(job.text, "input.mlir", backend)
    options, metadata = release.launch_setting(module, backend, job.setting["options"])
    stages = release.stages_of(backend, options, links=True)
    for stage in list(stages)[list(stages).index(job.first_stage) :]:
        send(BinaryReport(stage=stage))
        module = stages[stage](module, metadata)
        if stage == "ttgir":
            send(BinaryReport(ttgir=module.str()))
        elif stage == "amdgcn":
            send(BinaryReport(amdgcn=module))
    binary = base64.b64encode(module).decode()
    send(BinaryReport(binary=binary, metadata=json.dumps(metadata, default=vars)))


@_runs(TraceJob)
def _trace(job: TraceJob, send: Send[TraceReport]) -> None:
    release.start_pass_log()
    backend = release.backend_for(job.setting)
    module = release.parse(job.text, "input.mlir", backend)
    options = backend.parse_options(dict(job.setting["options"]))
    stages = release.stages_of(backend, options)
    for stage in ("ttgir",) if job.first_stage == "ttgir" else ("ttir", "ttgir"):
        send(TraceReport(stage=stage))
        module = stages[stage](module, dict(vars(options)))
    send(TraceReport(ttgir=module.str()))
    send(TraceReport(passes=release.read_pass_log()))


@_runs(AllocateJob)
def _allocate(job: AllocateJob, send: Send[AllocateReport]) -> None:
    backend = release.backend_for(job.setting)
    options = backend.parse_options(dict(job.setting["options"]))
    modules = [release.parse(text, "input.mlir", backend) for text in job.texts]
    for text, module in zip(job.texts, modules):  # noqa: B905
        release.allocate_shared_memory(module, backend, options)
        if "ttng.tmem_alloc" in text:
            release.allocate_tensor_memory(module)
    send(AllocateReport(allocated=[release.generic_form(module) for module in modules]))


@_runs(DisassembleJob)
def _disassemble(job: DisassembleJob, send: Send[DisassembleReport]) -> None:
    os.nice(_BACKGROUND_NICENESS)
    send(DisassembleReport(stage="sass"))
    send(DisassembleReport(listing=_inspect(base64.b64decode(job.cubin), "nvdisasm", *job.flags)))


def _plain_options(options: Any) -> dict[str, int]:
    return {name: value for name, value in vars(options).items() if isinstance(value, int)}


def _inspect(cubin: bytes, tool: str, *flags: str) -> str:
    with open("kernel.cubin", "wb") as file:
        file.write(cubin)
    sys.stdout.flush()
    command = [release.nvidia_tool(tool), *flags, "kernel.cubin"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
