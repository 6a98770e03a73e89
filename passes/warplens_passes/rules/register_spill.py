"""Registers that the assembler had to keep in memory.

**Finds** spills in the assembler's own report; other use of local memory doesn't count. The finding
stands on the loop in which live registers peak, or else on the op, and names the largest tensors
alive there. In a warp-specialised kernel, each partition that spills in its loops has a finding
of its own, against its own cap, unless another spills over four times as much.

**Harm.** A spill inside a loop is a trip to memory on every iteration. One outside costs little,
and a few bytes are only a hint.

**Remedy.** Warplens [tries the neighbouring configs](fixes.md#other-configs). The finding is a
warning if one of them is sure to be faster, or if the spill is heavy. Otherwise use more warps
or smaller tiles, so that each thread holds less; shorten the life of a large tensor; or lift a cap
such as `maxnreg` or `waves_per_eu`. For a partition, an action moves over the registers that
another doesn't need; the default partition gets what the workers leave.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..base.findings import Finding, Grading, Severity
from ..base.options import Options
from ..base.wording import count, listed
from ..compiler.build import Build
from ..cost.partitions import PartitionUsage, partition_usage
from ..cost.register_split import split_for
from ..cost.registers import Pressure, pressure
from ..cost.spills import Spills, spills_among
from ..ir.model import Op
from ..ir.naming import described
from ..ir.partitions import Partition
from ..rewrite.editor import Editor
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from ..targets.instructions import InstructionKind
from ..targets.rates import Pipe
from ..targets.usage import Usage
from .framework.context import TILING, BuildContext
from .framework.rule import Example, Rule
from .framework.tunable import (
    Tunable,
    Way,
    fewer_stages,
    fewer_warps,
    fewer_waves,
    fitting_cap,
    more_warps,
)

CODE = "register-spill"
SPLIT_CAVEAT = "only the partitions' registers change"
_MOST_TENSORS = 3
# A partition's spills are left out if they are less than this share of another's.
_NOTABLE_SHARE = 0.25
# These count a thread's bytes. Up to the first, a spill is never more than a hint.
_SLIGHT, _HEAVY_IN_LOOPS, _HEAVY = 16, 128, 4096


def _findings(context: BuildContext) -> Iterator[Finding]:
    build = context.build
    usage = build.resources.usage if build.resources else None
    if usage is None or not usage.spill_bytes:
        return
    partitions = partition_usage(build)
    if partitions and build.machine:
        yield from _by_partition(context, partitions, usage)
        return
    noun = "VGPRs" if build.target.backend == "hip" else "registers"
    caps = listed([str(cap) for cap in sorted({each.cap for each in partitions if each.cap})])
    limit = f"in partitions of {caps}" if caps else f"at {usage.registers}"
    message = f"{usage.spill_bytes} B per thread spill {limit} {noun}"
    spills = spills_among(build, build.machine.instructions) if build.machine else None
    message += _in_loops(spills) if spills else ""
    spills = spills or Spills(usage.spill_bytes, usage.spill_load_bytes or 0, 0, 0)
    yield _at_peak(context, message, spills, pressure(build), context.lowered.kernel)


def _by_partition(
    context: BuildContext, partitions: Sequence[PartitionUsage], usage: Usage
) -> Iterator[Finding]:
    """Each that spills in its loops has its own cause. If none does, the worst stands for all."""
    build = context.build
    assert build.machine is not None
    total, registers = usage.spill_bytes, usage.registers
    inside = {each.row for partition in partitions for each in partition.code}
    rest = [each for each in build.machine.instructions if each.row not in inside]
    spills: dict[PartitionUsage | None, Spills] = {e: e.spills for e in partitions if e.spills}
    spills[None] = spills_among(build, rest)
    worst = max(spills, key=lambda each: spills[each].stored + spills[each].reloaded)
    least = max(max(each.in_loops for each in spills.values()) * _NOTABLE_SHARE, 1)
    shown = [each for each in spills if spills[each].in_loops >= least] or [worst]
    for each in shown:
        own = spills[each]
        part = own.in_loops / sum(spills[one].in_loops for one in shown) if shown[1:] else 1.0
        amount = f"spills {own.stored} B" if own.stored else f"reloads {own.reloaded} B of spills"
        amount += " per thread" + ("" if own.stored in (0, total) else f", of {total} B in all,")
        if each is None:
            caps = [one.register_cap for one in rest if one.kind is InstructionKind.LOCAL_STORE]
            limit = f"at {max(filter(None, caps), default=registers)} registers"
            message = f"the code outside the partitions {amount} {limit}"
            owner = partitions[0].partition.owner
            yield _at_peak(context, message + _in_loops(own), own, None, owner, part)
            continue
        limit = f"at its cap of {each.cap}" if each.cap else f"at {registers}"
        message = f"{each.partition.name} {amount} {limit} registers{_in_loops(own)}"
        peak = pressure(build, each.partition)
        yield _at_peak(context, message, own, peak, each.partition.first, part)


def _at_peak(
    context: BuildContext,
    message: str,
    spills: Spills,
    found: Pressure | None,
    anchor: Op,
    part: float = 1.0,
) -> Finding:
    """It stands on `anchor` only if no peak was found. It is for this `part` of all the spills."""
    related = []
    if found:
        largest = found.tensors[:_MOST_TENSORS]
        anchor, line = _place_of(found), context.build.line_of(found.peak)
        message += f". Pressure peaks at `{found.peak.name}` on line {line}"
        shares = [f"{described(each.value)} takes {each.registers}" for each in largest]
        message += f", where {listed(shares)}" if shares else ""
        related = [(found.peak, "live registers peak here")] if anchor is not found.peak else []
        related += [
            (
                each.op,
                f"{described(each.value)} takes {count(each.registers, 'register')} per thread",
            )
            for each in largest
        ]
    share = context.share(anchor, context.ranking.spent_on(Pipe.SPILL) * part)
    rests_on = *TILING, "waves_per_eu"
    made = context.finding(CODE, anchor, message, related, rests_on=rests_on, share=share)
    grading = _grading(context, spills, made.severity)
    return replace(made, severity=grading.severity(share), grading=grading, cause=made.span)


def _place_of(found: Pressure) -> Op:
    return next(iter(found.peak.loops), found.peak)


def _grading(context: BuildContext, spills: Spills, ceiling: Severity) -> Grading:
    """A heavy spill is worth a look with no better config, unless an autotuner is yet to choose."""
    if max(spills.stored, spills.reloaded_in_loops) <= _SLIGHT:
        return Grading(ceiling=Severity.HINT)
    tuning = context.build.plan.reading.unit.file.autotuning
    is_open = tuning is not None and tuning.has_choice and not tuning.is_measured
    is_heavy = spills.in_loops >= _HEAVY_IN_LOOPS or spills.stored >= _HEAVY
    floor = Severity.INFO if spills.in_loops or spills.stored >= _HEAVY_IN_LOOPS else Severity.HINT
    return Grading(is_heavy and not is_open, ceiling, floor)


def _spilled(context: BuildContext) -> int:
    resources = context.build.resources
    return (resources.usage.spill_bytes or 0) if resources else 0


def _outcome(context: BuildContext) -> str:
    return f"{spilled} B of spills" if (spilled := _spilled(context)) else "no spills"


def _ways(context: BuildContext, options: Options) -> list[Way]:
    """A cap that the user set comes first. With fewer warps, a large block's threads get more."""
    caps = [fitting_cap(context, options), fewer_waves(context, options)]
    warps = [more_warps(context, options), fewer_warps(options)[: options["num_warps"] > 4]]
    is_capped = "maxnreg" in options or caps[1]
    return [*(caps + warps if is_capped else warps + caps), fewer_stages(options)]


def _actions(context: BuildContext) -> Iterator[Action]:
    build = context.build
    usages = partition_usage(build) if build.plan.reading.unit.stage == "ttgir" else ()
    for needy in (each.partition for each in usages if each.spills and each.spills.stored):
        if split := split_for(needy, usages):
            found = pressure(build, needy)
            yield Action(
                op=_place_of(found) if found else needy.first,
                title=split_title(needy, split),
                warrant=Warrant.OPTIONS,
                caveat=SPLIT_CAVEAT,
                change=partial(_request, owner=needy.owner, split=split),
                idle=still_spills,
            )


def split_title(needy: Partition, split: Sequence[int]) -> str:
    if needy.index is None:
        return f"Leave the default partition more registers, by asking for {list(split)}"
    return f"Give {needy.name} {split[needy.index]} registers"


def _request(editor: Editor, owner: Op, split: Sequence[int]) -> None:
    pattern = r"requestedRegisters\s*=\s*array<i32:\s*([^>]*)>"
    editor.replace_text(editor.written(owner), pattern, ", ".join(map(str, split)))


def still_spills(before: Build, after: Build) -> str:
    """A split that Triton drops may spill less too, so the partitions must still have caps."""
    if not all(each.cap for each in partition_usage(after)):
        return "Triton drops such a request"
    old, new = (e.resources.usage.spill_bytes or 0 if e.resources else 0 for e in (before, after))
    return "" if new < old else "it spills no less"


def _in_loops(spills: Spills) -> str:
    if not spills.in_loops:
        return ", none of it inside a loop"
    stored, reloaded = spills.stored_in_loops, spills.reloaded_in_loops
    return f"; inside loops, {stored} B are stored and {reloaded} B reloaded"


_EXAMPLE = """
#four = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
-module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", ttg.maxnreg = 32 : i32} {
+module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
    %i = tt.make_range {start = 0 : i32, end = 8192 : i32} : tensor<8192xi32, #four>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<8192x!tt.ptr<f32>, #four>
    %p = tt.addptr %base, %i : tensor<8192x!tt.ptr<f32>, #four>, tensor<8192xi32, #four>
    %v = tt.load %p : tensor<8192x!tt.ptr<f32>, #four>
    %twice = arith.addf %v, %v : tensor<8192xf32, #four>
    tt.store %p, %twice : tensor<8192x!tt.ptr<f32>, #four>
    tt.return
  }
}
"""

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    findings=_findings,
    actions=_actions,
    tunable=Tunable(amount=_spilled, outcome=_outcome, ways=_ways),
)
