"""Compiles one kernel for one target, and puts each instruction on the op that it came from."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..base.findings import Finding, Severity
from ..base.options import UsedOptions
from ..base.recorded import Recorded, is_variable
from ..base.target import Target
from ..base.wording import listed
from ..ir.model import Op
from ..targets.amdgcn import read_amdgcn
from ..targets.limits import Occupancy, limits_for, occupancy
from ..targets.ptx import is_trap, read_ptx
from ..targets.sass import read_sass
from ..targets.usage import Usage, read_amd_metadata, read_ptxas_log, read_res_usage
from .listing import Listing
from .lowered import Lowered, lower
from .messages import Failure, Message, Remark, read_failure, read_remarks
from .parameters import blame_parameter
from .plan import Plan
from .shadow import Spaced
from .worker.protocol import CompileReport, DisassembleJob

# This finds where the text of any stage names a line of the input.
_LINE_MARKS = re.compile(
    r'(input\.mlir"?(?::|, line )|\.loc\s+1 |!DI\w+\([^()\n]*?\bline: |scopeLine: )(\d+)'
)
_MOST_NAMED = 12
_NVDISASM_LINES = ["-gi", "-c", "-ndf"]
_NVDISASM_LIVE = ["-c", "-lrm", "count"]


@dataclass(frozen=True)
class Resources:
    usage: Usage
    shared_bytes: int
    num_warps: int
    # It is None for a target whose limits aren't known.
    occupancy: Occupancy | None


@dataclass(frozen=True, eq=False)
class Build:
    plan: Plan
    # Exactly one of these three is set.
    resources: Resources | None = None
    failure: Failure | None = None
    # It compiled, but to a trap. Its code says nothing of the kernel, though its allocations do.
    is_trap: bool = False
    shadow: Spaced | None = None
    # This is what the compile reported, as far as it got.
    data: CompileReport = field(default_factory=CompileReport)
    # These are nvdisasm's listings with line info and with live registers, once each has run.
    sass: str | None = None
    live: str | None = None
    ptx: Listing | None = None
    # This is SASS or AMDGCN. SASS is missing until `disassemble` has run, or if that failed.
    machine: Listing | None = None
    disassembly_fault: str = ""
    # It is None until `inspect` has run.
    lowered: Lowered | None = None
    remarks: tuple[Remark, ...] = ()

    @property
    def target(self) -> Target:
        return self.plan.target

    @property
    def has_compiled(self) -> bool:
        return self.failure is None

    @property
    def has_code(self) -> bool:
        """Whether it has both the TTGIR and the code that was made of it, as most rules need."""
        return self.lowered is not None and self.resources is not None

    @property
    def occupancy(self) -> Occupancy | None:
        """A trap has one too if its allocations alone allow no block."""
        if self.resources or not self.is_trap:
            return self.resources.occupancy if self.resources else None
        data, unknown = self.data, Usage(0, None, None, 0, None, None)
        needs = data.shared_bytes, data.num_warps, data.tensor_memory_columns
        found = occupancy(self.target, unknown, *needs)
        return found if found and not found.blocks else None

    @property
    def trap_cause(self) -> str:
        limits, columns = limits_for(self.target), self.data.tensor_memory_columns
        most = limits.tensor_memory_columns if limits else None
        if most and columns > most:
            return f"it needs more than {most} columns of tensor memory, and compiled to a trap"
        return "the kernel compiled to a trap, so it would abort as soon as it starts"

    @property
    def version(self) -> str:
        """Gives the version of the Triton that compiled it, as reports print and store it."""
        return str(self.plan.reading.release.version)

    @property
    def texts(self) -> dict[str, str]:
        """Gives the text of each stage that there is so far, by the stage's name."""
        return self.data.texts if self.sass is None else {**self.data.texts, "sass": self.sass}

    @property
    def listing(self) -> Listing:
        """Gives the PTX or AMDGCN, where barriers and accesses are as Triton made them.

        ptxas keeps those as they are, but may unroll the loop around them.
        """
        found = self.ptx or self.machine
        assert found is not None
        return found

    @cached_property
    def options(self) -> UsedOptions:
        """Gives the key options, and any other that isn't at its default."""
        used, defaults = self.data.options, self.data.defaults
        names = [*self.plan.key_options, *(k for k in used if used[k] != defaults.get(k))]
        if self.plan.reading.unit.stage == "ttgir":
            names = [name for name in names if name != "num_stages"]
        numbers = {name: used[name] for name in names if name in used}
        return {**numbers, **{e.name: e.value for e in self.plan.recorded if self._honours(e)}}

    @property
    def assumed(self) -> list[str]:
        return [name for name in self.options if name not in self.plan.origins]

    @property
    def notes(self) -> list[str]:
        """These sentences say what to bear in mind about the figures."""
        doubts = [f"Mind that {each}." for each in (self.ignored, self.discrepancy) if each]
        fault = [f"There is no SASS: {self.disassembly_fault}"] if self.disassembly_fault else []
        return [*self.plan.notes, *doubts, *fault]

    def _honours(self, recorded: Recorded) -> bool:
        """Triton drops an option that it doesn't know, without a word."""
        is_known = is_variable(recorded.name) or recorded.name in self.data.option_names
        return recorded.is_allowed and is_known

    @property
    def ignored(self) -> str:
        """Says what in the dump's JSON this compile didn't follow. It is empty if nothing."""
        sidecar, doubt = self.plan.sidecar, "so the figures may not be those of the real kernel"
        if sidecar is None or not self.has_compiled:
            return ""
        if sidecar.fault:
            return f"{sidecar.name} wasn't used, as {sidecar.fault}, {doubt}"
        dropped = [f"`{each}`" for each in self.plan.recorded if not self._honours(each)]
        if not dropped:
            return ""
        return (
            f"this was compiled without {listed(dropped[:_MOST_NAMED])} of {sidecar.name}, {doubt}"
        )

    @property
    def discrepancy(self) -> str:
        """Says so if the dump's JSON has another figure for shared memory on this target."""
        sidecar, own = self.plan.sidecar, self.resources.shared_bytes if self.resources else None
        if sidecar is None or own is None or sidecar.target not in (None, self.target):
            return ""
        if sidecar.shared_bytes in (None, own):
            return ""
        return (
            f"{sidecar.name} records {sidecar.shared_bytes} B of shared memory, and this compile "
            f"needs {own} B: the IR was edited, or the release or an option differs"
        )

    def line_of(self, op: Op) -> int:
        """Gives the op's line in the user's file, counting from 1."""
        return self.plan.reading.line_of(op)

    def stage_text(self, stage: str) -> str:
        """Gives the whole text of a stage, with its line info pointing at the user's file."""
        unit, shadow = self.plan.reading.unit, self.shadow
        if stage not in self.texts or shadow is None:
            return unit.tree.text

        def real_line(mark: re.Match[str]) -> str:
            statement = shadow.statement(int(mark[2]))
            return f"{mark[1]}{unit.line_of(statement) if statement else 0}"

        text = _LINE_MARKS.sub(real_line, self.texts[stage])
        name = unit.file.path.name if unit.file.path else "untitled"
        return text.replace("input.mlir", re.sub(r"[^\w.+-]", "_", name))

    @property
    def problem(self) -> str:
        """Says in one line why there are no figures."""
        if self.is_trap:
            return f"can't launch on {self.target}: {self.trap_cause}"
        if self.failure is None:
            return ""
        text = self.plan.reading.spelling.short(self.failure.messages[0].text)
        if self.plan.obstacle:
            return f"not compiled for {self.target}: {text}"
        verb = self.failure.verb
        return f"Triton {self.version} {verb} in {self.failure.during} for {self.target}: {text}"

    def failure_finding(self) -> Finding | None:
        if self.failure is None:
            return None
        unit = self.plan.reading.unit
        if self.failure.died and (finding := blame_parameter(unit, self.problem)):
            return finding
        blamed = self.shadow.statement(self.failure.messages[0].line) if self.shadow else None
        if blamed is None or blamed.name in ("module", "builtin.module"):
            blamed = self.plan.kernel.statement
        ours = self.plan.chosen and not self.plan.reading.translation.is_upgrade
        return Finding(
            self.failure.code,
            Severity.ERROR if ours else Severity.INFO,
            unit.span_of(blamed) if blamed else unit.anchor,
            self.problem,
        )


async def compile_plan(plan: Plan, seconds: float) -> Build:
    if plan.obstacle:
        return Build(plan, failure=Failure(False, "", (Message(plan.obstacle),)))
    job, shadow = await asyncio.to_thread(plan.job)
    reply = await plan.reading.toolchain.run(job, seconds)
    if reply.end != "ok":
        return Build(plan, failure=read_failure(reply, seconds), shadow=shadow, data=reply.data)
    return await asyncio.to_thread(_read_build, plan, shadow, reply.data, reply.log)


def _read_build(plan: Plan, shadow: Spaced, data: CompileReport, log: str) -> Build:
    ptx = machine = None
    if "amdgcn" in data.texts:
        usage = read_amd_metadata(data.texts["amdgcn"])
        machine = Listing.of(read_amdgcn(data.texts["amdgcn"]), shadow)
    else:
        name = data.kernel_name
        usage = read_ptxas_log(log, name) or read_res_usage(data.res_usage, name)
        ptx = Listing.of(read_ptx(data.texts["ptx"]), shadow)
        if is_trap(ptx.instructions, data.tensor_memory_columns):
            return Build(plan, is_trap=True, shadow=shadow, data=data)
    if usage is None:
        failure = Failure(False, "the assembler", (Message("it reported no register count"),))
        return Build(plan, failure=failure, shadow=shadow, data=data)
    shared, warps = data.shared_bytes, data.num_warps
    fits = occupancy(plan.target, usage, shared, warps, data.tensor_memory_columns)
    resources = Resources(usage, shared, warps, fits)
    said = read_remarks(log)
    return Build(plan, resources, shadow=shadow, data=data, ptx=ptx, machine=machine, remarks=said)


async def inspect(build: Build, seconds: float) -> Build:
    """Adds the TTGIR and its allocations, which the rules read."""
    if build.lowered is not None or not build.has_compiled or build.shadow is None:
        return build
    return replace(build, lowered=await lower(build.plan, build.shadow, build.data, seconds))


async def count_live_registers(build: Build, seconds: float) -> Build:
    """Adds live registers to a disassembled build. nvdisasm counts them from sm_90 on."""
    if build.sass is None or build.live is not None or build.shadow is None:
        return build
    job = DisassembleJob(build.data.cubin, _NVDISASM_LIVE)
    reply = await build.plan.reading.toolchain.run(job, seconds)
    return await asyncio.to_thread(_with_machine_code, replace(build, live=reply.data.listing))


def _with_machine_code(build: Build) -> Build:
    assert build.shadow is not None and build.sass is not None
    instructions = read_sass(build.sass, build.live or "")
    return replace(build, machine=Listing.of(instructions, build.shadow, build.ptx))


async def disassemble(build: Build, seconds: float) -> Build:
    """Adds SASS. It is a step of its own because nvdisasm is slower than many a compile."""
    if build.machine is not None or build.resources is None or build.shadow is None:
        return build
    job = DisassembleJob(build.data.cubin, _NVDISASM_LINES)
    reply = await build.plan.reading.toolchain.run(job, seconds)
    if reply.end != "ok":
        return replace(build, disassembly_fault=read_failure(reply, seconds).messages[0].text)
    return await asyncio.to_thread(_with_machine_code, replace(build, sass=reply.data.listing))
