"""What a hover says about an op or a function, given the builds of its kernel."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from warplens_passes.base.wording import listed
from warplens_passes.compiler.build import Build
from warplens_passes.compiler.listing import Listing
from warplens_passes.compiler.plan import Plan
from warplens_passes.cost.figures import Figures
from warplens_passes.ir.model import Op
from warplens_passes.session.ports import Port, Ported
from warplens_passes.session.results import Results
from warplens_passes.targets.instructions import Instruction, InstructionKind

from . import figures
from .builds import port_breakdown
from .coverage import coverage_words
from .markdown import Page
from .precision import describe_precision
from .shares import Breakdown, describe_share, describe_time

Builds = Mapping[Plan, Build | None]

# A longer listing shows as an excerpt first, and whole at the end of the hover.
_EXCERPT = 5
_WHOLE = 120
_REGISTER_LIST = re.compile(r"\{ ?(%\w+)(?:, ?%\w+){4,}, ?(%\w+) ?\}")
_RANKS = {kind: rank for rank, kind in enumerate(InstructionKind)}
# An excerpt leaves these out.
_BOOKKEEPING = (
    InstructionKind.MOVE,
    InstructionKind.INTEGER,
    InstructionKind.OTHER,
    InstructionKind.WAIT,
    InstructionKind.CONSTANT_LOAD,
    InstructionKind.BRANCH,
)


def changes_since(results: Results, build: Build) -> str:
    earlier = results.earlier_figures(build)
    return listed(Figures.of(build).changes_from(earlier)) if earlier else ""


def resource_table(page: Page, good: Sequence[Build]) -> None:
    if good:
        columns = [figures.rows(build) for build in good]
        labels = max(columns, key=len)
        page.table(
            [
                ["", *(f"{build.target.vendor} {build.target}" for build in good)],
                *([label, *(column.get(label, "none") for column in columns)] for label in labels),
                ["Triton", *(build.version for build in good)],
            ]
        )


def describe_function(page: Page, results: Results, kernel: Op) -> None:
    builds, ports = results.builds[kernel], results.ports.get(kernel, [])
    good = [build for build in builds.values() if build and build.has_compiled]
    good += [port.whole.build for port in ports if port.whole]
    resource_table(page, good)
    _describe_missing(page, {plan: each for plan, each in builds.items() if each not in good})
    for port in (each for each in ports if not each.whole):
        page.line(port.obstacle or COMPILING, bold=f"{port.target.vendor} {port.target}")
    own = (Breakdown.of(build) for build in builds.values() if build and build.has_code)
    for breakdown in (*own, *filter(None, map(port_breakdown, ports))):
        describe_time(page, breakdown)
    for build in good:
        if notes := build.notes:
            page.line(" ".join(notes), bold=f"{build.target}:")
        if since := changes_since(results, build):
            page.line(since, bold=f"{build.target} since {results.earlier.name}:")
        for each in results.coverage(build):
            page.line(coverage_words(build, each), bold=f"{build.target} {each.subject.lower()}:")
    for build in good:
        if peak := figures.register_peak(build):
            page.line(peak, bold=f"{build.target} register peak:")
        describe_partitions(page, build)
        for (*labels, memory), *rows in figures.memory_maps(build):
            page.table([(*labels, f"{memory} on {build.target}"), *rows])


def describe_partitions(page: Page, build: Build, shown: Callable[[int], int] = int) -> None:
    if rows := figures.partition_rows(build, shown):
        page.table([("", f"Partitions on {build.target}"), *rows])


@dataclass(frozen=True)
class OpCode:
    """What one op became on one target."""

    build: Build
    machine: list[Instruction]
    ptx: list[Instruction]
    # For a target other than a TTGIR file's own, how the code was got.
    remark: str = ""
    ops: Sequence[Op] = ()

    @classmethod
    def of(cls, build: Build, ops: Sequence[Op]) -> OpCode:
        """None of the ops may be inside another."""

        def within(listing: Listing | None) -> list[Instruction]:
            own = (listing.within(op.statement) for op in ops if op.statement) if listing else ()
            return sorted((each for found in own for each in found), key=lambda each: each.row)

        return cls(build, within(build.machine), within(build.ptx), ops=ops)


def _codes(builds: Builds, ports: Sequence[Port], op: Op) -> Iterator[OpCode]:
    assert op.statement is not None
    for build in builds.values():
        if build and build.resources:
            yield OpCode.of(build, [op])
    for code in (port.code_for(op) for port in ports):
        if isinstance(code, Ported):
            machine, ptx = (
                code.instructions(each, op.statement)
                for each in (code.build.machine, code.build.ptx)
            )
            yield OpCode(code.build, machine, ptx, code.stand_in.explanation, [op])


def describe_op(
    page: Page, builds: Builds, ports: Sequence[Port], op: Op, asides: Callable[[], None]
) -> None:
    """Every target's counts come first, so that both vendors show without scrolling.

    `asides` writes what belongs between those and the listings.
    """
    codes = list(_codes(builds, ports, op))
    describe_counts(page, codes)
    _describe_missing(page, builds)
    for port in ports:
        if not isinstance(why := port.code_for(op), Ported):
            page.line(why or COMPILING, bold=f"{port.target.vendor} {port.target}")
    describe_waiting(page, codes)
    for build in builds.values():
        if build and build.has_code:
            describe_share(page, Breakdown.of(build), [op])
    asides()
    describe_listings(page, codes)


def describe_counts(page: Page, codes: Sequence[OpCode]) -> None:
    for code in codes:
        build = code.build
        stage, own = (build.target.assembly, code.machine) if build.machine else ("PTX", code.ptx)
        counts = figures.count_by_kind(own) if own else _NOTHING
        fullest = max(own, key=lambda each: each.live or 0, default=None)
        if not code.remark and fullest and fullest.live:
            cap = f" of a cap of {fullest.register_cap}" if fullest.register_cap else ""
            counts += f"; {fullest.live} registers live{cap}"
        remark = f". {code.remark}" if code.remark else ""
        page.line(f"{stage}: {counts}{remark}", bold=f"{build.target.vendor} {build.target}")
        describe_precision(page, build.target, code.ptx or code.machine, code.ops)


def describe_waiting(page: Page, codes: Sequence[OpCode]) -> None:
    for build in (code.build for code in codes if code.build.machine is None):
        page.line(build.notes[-1] if build.disassembly_fault else _WAITING)


def describe_listings(
    page: Page, codes: Sequence[OpCode], between: Callable[[], None] = lambda: None
) -> None:
    """`between` writes what belongs after the excerpts, and before the whole listings."""
    found = [(c.build, c.build.target.assembly, c.machine) for c in codes if c.machine]
    found += [(c.build, "PTX", c.ptx) for c in codes if c.ptx]
    for build, stage, own in found:
        _listing(page, build, stage, own, own if len(own) <= _EXCERPT else _excerpt(own))
    between()
    for build in (code.build for code in codes):
        translated = ", reading a translation" * build.plan.reading.translation.is_upgrade
        page.line(f"{build.target}: Triton {build.version}{translated}; {figures.options(build)}")
    for build, stage, own in found:
        if len(own) > _EXCERPT:
            page.rule()
            _listing(page, build, stage, own, own[:_WHOLE])


_NOTHING = "no instructions of its own; it is free, or was folded into another op"
_WAITING = "Still compiling: the SASS is being disassembled."
COMPILING = "compiling now; hover again in a moment."


def _describe_missing(page: Page, builds: Builds) -> None:
    for plan, build in builds.items():
        if build is None or build.resources is None:
            page.line(
                build.problem if build else COMPILING, bold=f"{plan.target.vendor} {plan.target}"
            )


def _listing(
    page: Page, build: Build, stage: str, own: list[Instruction], shown: list[Instruction]
) -> None:
    part = f", {len(shown)} of {len(own)}" if len(shown) < len(own) else ""
    comment = ";" if stage == "AMDGCN" else "//"
    lines = [_REGISTER_LIST.sub(r"{\1, ..., \2}", each.text) for each in shown]
    page.code([f"{comment} {stage} for {build.target}{part}", *lines], f"warplens-{stage.lower()}")


def _excerpt(instructions: Sequence[Instruction]) -> list[Instruction]:
    """The telling ones, in their order: one of each opcode comes before a second of any."""
    seen: Counter[str] = Counter()
    ranked = []
    for each in [i for i in instructions if i.kind not in _BOOKKEEPING] or instructions:
        seen[each.opcode] += 1
        ranked.append(((seen[each.opcode], _RANKS[each.kind], each.row), each))
    best = sorted(ranked, key=lambda pair: pair[0])[:_EXCERPT]
    return sorted((each for _, each in best), key=lambda each: each.row)
