"""Profiles saved launches, and puts what was counted of each instruction on its op."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from warplens_grammar.tree import Statement

from ..base.files import InputError
from ..base.profile import MeasuredLine, MeasuredOp, Profile
from ..base.settings import Settings
from ..base.wording import count
from ..compiler.build import Build, disassemble
from ..compiler.compilers import Compilers
from ..compiler.worker.protocol import DisassembleJob
from ..inputs.python_source import users_place
from ..ir.unit import Unit
from ..targets.counters import Counted, CountedLaunch
from ..targets.waits import Scoreboards, charged, opcode_of, read_scoreboards
from .binaries import Binary, KernelFaultError, binary_of
from .building import build_of
from .nsight import Nsight, Subject
from .saved import Kernel, Saved

# With fewer, a share could be off by more than seven points.
_FEWEST_SAMPLES = 200
_NVDISASM_ENCODINGS = ["-c", "-hex", "-ndf"]


@dataclass(frozen=True)
class Prepared:
    saved: Saved
    build: Build
    binary: Binary
    scoreboards: list[Scoreboards]


async def profiles(
    launches: Sequence[Saved],
    nsight: Nsight,
    compilers: Compilers,
    settings: Settings,
    advance: Callable[[], None],
) -> list[Profile | str]:
    """A launch that couldn't be measured has a line that says why."""
    ready = await asyncio.gather(*(prepare(each, compilers, settings) for each in launches))
    subjects = [
        Subject(e.saved, e.binary, str(e.build.target)) for e in ready if isinstance(e, Prepared)
    ]
    counted = iter(await nsight.count(subjects, advance))
    return [
        e if isinstance(e, str) else profile_of(e, next(counted), nsight.machine) for e in ready
    ]


async def prepare(saved: Saved, compilers: Compilers, settings: Settings) -> Prepared | str:
    try:
        saved.replayable()
        kernel = Kernel.read(saved.edited() or saved.file("ttgir"), saved)
        build = await disassemble(await build_of(kernel, compilers, settings), settings.timeout)
    except InputError as error:
        return str(error)
    if build.target.backend != "cuda":
        return f"{saved.folder}: its IR is for {build.target}, and Nsight Compute is for NVIDIA"
    if build.machine is None:
        return f"{kernel.path}: there is no SASS: {build.disassembly_fault}"
    assert build.shadow is not None
    # The shadow is what runs, so that the code on the GPU is the code that was mapped.
    shadow = replace(kernel, text=build.shadow.text, options=build.plan.setting["options"])
    toolchain = build.plan.reading.toolchain
    try:
        binary = await binary_of(shadow, build.target, toolchain, settings.timeout)
        binary.for_child(saved.replayable())
    except KernelFaultError as error:
        return f"{kernel.path}: {error}"
    job = DisassembleJob(binary.data.binary, _NVDISASM_ENCODINGS)
    reply = await toolchain.run(job, settings.timeout)
    return Prepared(saved, build, binary, read_scoreboards(reply.data.listing))


def profile_of(
    prepared: Prepared, counted: CountedLaunch | str, machine: dict[str, str]
) -> Profile | str:
    build, saved = prepared.build, prepared.saved
    if isinstance(counted, str):
        return f"{saved.folder}: {counted}"
    assert build.machine is not None
    ours, theirs = build.machine.instructions, counted.instructions
    # The profiler also lists the padding at the end.
    same = [each.opcode for each in ours] == [opcode_of(each.text) for each in theirs[: len(ours)]]
    if not same or len(prepared.scoreboards) != len(theirs):
        return f"{saved.folder}: the code that ran isn't the code that Warplens compiled"
    charges = charged(theirs, prepared.scoreboards)
    samples = sum(each.total() for each in charges)
    if samples < _FEWEST_SAMPLES:
        took = f"{counted.microseconds:.1f} us gave only {count(samples, 'sample')}"
        return f"{saved.folder}: it is too small to profile: its {took}"
    rows = {each.row: (theirs[place], charges[place]) for place, each in enumerate(ours)}
    unit = build.plan.reading.unit
    ops = [
        _measured(unit, index, statement, [rows[each.row] for each in own])
        for index, statement in enumerate(unit.tree.ops)
        if (own := build.machine.own(statement))
    ]
    return Profile(
        kernel=build.plan.kernel.symbol,
        digest=unit.digest,
        target=str(build.target),
        options={name: int(value) for name, value in build.plan.options.items()},
        gpu=machine["gpu"],
        triton=machine["triton"],
        made_up_data=not all(each.saved for each in saved.replayable().storages),
        microseconds=counted.microseconds,
        roofs=counted.roofs,
        samples=samples,
        ops=[each for each in ops if each.executed],
    )


def _measured(
    unit: Unit, index: int, statement: Statement, own: list[tuple[Counted, Counter[str]]]
) -> MeasuredOp:
    place = users_place(unit, statement)
    return MeasuredOp(
        index,
        statement.name,
        unit.line_of(statement),
        MeasuredLine(place.file, place.line) if place else None,
        dict(sum((stalls for _, stalls in own), Counter[str]()).most_common()),
        sum(each.executed for each, _ in own),
        sum(each.shared_wavefronts for each, _ in own),
        sum(each.excess_wavefronts for each, _ in own),
    )
