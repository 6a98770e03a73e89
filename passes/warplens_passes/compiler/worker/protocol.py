"""The jobs that a worker runs, and what each reports. Both sides of the pipe import this file.

To add a job, write its class here and its function in `jobs.py`. Fields hold only what JSON can.
A job reports in parts, so every field of a report has a default, which stands for "not reached".
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypedDict, TypeVar, get_args

# Maps an index, such as "reg", "offset" or "column", to the coordinates that each of its bits adds.
Bases = dict[str, list[list[int]]]
# Each stage is named after what it makes. With "glir", Gluon's passes make the TTGIR.
FirstStage = Literal["ttir", "glir", "ttgir", "llir"]


class Greeting(TypedDict):
    """A worker says this about its Triton when it starts."""

    version: str
    folder: str
    fingerprint: str
    layouts: bool


class _OptionalSetting(TypedDict, total=False):
    # These are Triton's own variables, from a list of plain values.
    environment: dict[str, str]


class CompileSetting(_OptionalSetting):
    """Names the target to compile for, and Triton's options."""

    backend: str
    arch: str
    warp_size: int
    options: dict[str, Any]


@dataclass(frozen=True)
class JobReport:
    """Any job can report how far it got, and the exception that stopped it."""

    stage: str = ""
    exception: str = ""
    error: str = ""
    # The machine was at fault, so another run may succeed.
    transient: bool = False
    # These are the system's words when a temporary file couldn't be written.
    no_room: str = ""
    # This signal ended a tool that the job ran, such as `ptxas`.
    tool_signal: int = 0

    def given(self) -> dict[str, Any]:
        """Returns the fields that aren't at their defaults, which are all that is sent."""
        defaults = vars(type(self)())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


def add_part(whole: dict[str, Any], part: dict[str, Any]) -> None:
    """Adds one part of a report to those before it. A dictionary keeps its earlier entries."""
    for name, value in part.items():
        whole[name] = {**whole.get(name, {}), **value} if isinstance(value, dict) else value


R = TypeVar("R", bound=JobReport, covariant=True)


@dataclass(frozen=True)
class Job(Generic[R]):
    """A request to a worker. A subclass names the type of its report, as in `Job[PassReport]`."""

    def as_json(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "fields": vars(self)}

    def report(self, given: dict[str, Any]) -> R:
        """Builds this job's report from the fields that arrived."""
        (report_type,) = get_args(vars(type(self))["__orig_bases__"][0])
        report: R = report_type(**given)
        return report


@dataclass(frozen=True)
class VerifyReport(JobReport):
    accepted: bool = False
    # This is the module in MLIR's generic form, with every attribute and type.
    generic: str = ""
    # These give the linear layout of each type, and are None where the release can't say.
    tensors: dict[str, Bases] | None = None
    buffers: dict[str, Bases] | None = None


@dataclass(frozen=True)
class VerifyJob(Job[VerifyReport]):
    """Parses and verifies a module. Unless only the verdict is wanted, it describes it too."""

    text: str
    verdict_only: bool = False


@dataclass(frozen=True)
class PassReport(JobReport):
    # It stays empty when the pass changed nothing.
    text: str = ""


@dataclass(frozen=True)
class PassJob(Job[PassReport]):
    """Runs one pass. Its name is a path under `libtriton`, such as `passes.common.add_cse`."""

    name: str
    text: str


@dataclass(frozen=True)
class ResumeJob(Job[PassReport]):
    """Runs the backend's passes on TTGIR again, from the first that has one of these names."""

    first_passes: list[str]
    text: str
    setting: CompileSetting


@dataclass(frozen=True)
class PrintJob(Job[PassReport]):
    """Gives a module in Triton's own spelling, without locations."""

    text: str


@dataclass(frozen=True)
class CompileReport(JobReport):
    # These are the options as Triton completed them, and as they are when none is given.
    options: dict[str, int] = field(default_factory=dict)
    defaults: dict[str, int] = field(default_factory=dict)
    # These are all the options that this release has for the target.
    option_names: list[str] = field(default_factory=list)
    # Each stage that gives text has it here, under the stage's name.
    texts: dict[str, str] = field(default_factory=dict)
    kernel_name: str = ""
    shared_bytes: int = 0
    num_warps: int = 0
    tensor_memory_columns: int = 0
    # NVIDIA's binary is in base 64.
    cubin: str = ""
    # `cuobjdump` gives this on the releases that print no log of ptxas.
    res_usage: str = ""


@dataclass(frozen=True)
class CompileJob(Job[CompileReport]):
    """Runs the stages of `triton.compile`, without its cache."""

    text: str
    first_stage: FirstStage
    setting: CompileSetting
    module_attributes: dict[str, int] = field(default_factory=dict)
    # If it is given, the job stops after this stage. It reports no figures, and no text but TTGIR.
    last_stage: str = ""


@dataclass(frozen=True)
class BinaryReport(JobReport):
    # This is NVIDIA's cubin or AMD's hsaco, in base 64.
    binary: str = ""
    # This is the JSON that Triton keeps beside a binary, and needs to launch it.
    metadata: str = ""
    # It stays empty when the job was given TTGIR.
    ttgir: str = ""
    # AMD's registers are read from this, and NVIDIA's from the job's log.
    amdgcn: str = ""


@dataclass(frozen=True)
class BinaryJob(Job[BinaryReport]):
    """Compiles a kernel so that another process can launch it."""

    text: str
    first_stage: FirstStage
    setting: CompileSetting


@dataclass(frozen=True)
class TraceReport(JobReport):
    # This log has the module as it was before each pass.
    passes: str = ""
    ttgir: str = ""


@dataclass(frozen=True)
class TraceJob(Job[TraceReport]):
    """Takes TTIR to TTGIR, and logs each pass on the way."""

    text: str
    first_stage: FirstStage
    setting: CompileSetting


@dataclass(frozen=True)
class AllocateReport(JobReport):
    # Each module is in generic form, in the order of the job's texts.
    allocated: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AllocateJob(Job[AllocateReport]):
    """Lowers each TTGIR text until the backend has given shared and tensor memory their offsets."""

    texts: list[str]
    setting: CompileSetting


@dataclass(frozen=True)
class DisassembleReport(JobReport):
    listing: str = ""


@dataclass(frozen=True)
class DisassembleJob(Job[DisassembleReport]):
    """Runs `nvdisasm` on a cubin, which is in base 64."""

    cubin: str
    flags: list[str]
