"""A build as `warplens compile` prints it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from warplens_grammar.tree import Statement
from warplens_passes.compiler.build import Build
from warplens_passes.cost.partitions import partition_usage
from warplens_passes.cost.ranking import ranking_of
from warplens_passes.cost.registers import pressure
from warplens_passes.cost.shared_memory import Buffer, buffer_map
from warplens_passes.cost.tensor_memory import tensor_memory_map
from warplens_passes.cost.transfers import transfers
from warplens_passes.inputs.python_source import python_place
from warplens_passes.ir.unit import Unit
from warplens_passes.session.ports import Port, Ported
from warplens_passes.targets.instructions import Instruction

from . import figures
from .shares import Breakdown, text_lines, time_json
from .text import printable


def listed_ops(build: Build) -> list[tuple[int, Statement, list[Instruction]]]:
    """Lists the kernel's ops, and those of the functions it calls that have instructions."""
    unit, machine, kernel = build.plan.reading.unit, build.machine, build.plan.kernel.statement
    return [
        (unit.line_of(op), op, own)
        for op in unit.tree.ops
        if (own := machine.own(op) if machine else [])
        or (kernel is not None and kernel.start <= op.start < kernel.end)
    ]


def _python(unit: Unit, op: Statement) -> dict[str, Any]:
    place = python_place(unit, op)
    return {"python": {"path": place[0], "line": place[1]}} if place else {}


def _lifetime(build: Build, buffer: Buffer) -> dict[str, int]:
    first, last = buffer.lines(build)
    return {"line": build.line_of(buffer.op), "first_line": first, "last_line": last}


def map_lines(build: Build, shown: Callable[[int], int] = int) -> list[str]:
    """Each map of memory has an empty line above it."""
    lines = []
    for rows in figures.memory_maps(build, shown):
        lines += ["", *(f"  {at:>8} {size:>8}  {alive:<12} {op}" for at, size, alive, op in rows)]
    return lines


def as_json(build: Build) -> dict[str, Any]:
    """The registers and spills of a trap are null, and its ops have no instructions."""
    usage = build.resources.usage if build.resources else None
    occupancy = build.occupancy
    moved, found = transfers(build), pressure(build)
    live = found.live if found and not found.estimated else {}
    shares = ranking_of(build).own
    return {
        "target": str(build.target),
        "triton": build.version,
        "function": build.plan.kernel.symbol,
        "source": "file",
        "upgraded": build.plan.reading.translation.is_upgrade,
        "options": build.options,
        "assumed": build.assumed,
        "registers": usage and usage.registers,
        "spill_bytes": usage and usage.spill_bytes,
        "shared_bytes": build.data.shared_bytes,
        "tensor_memory_columns": build.data.tensor_memory_columns,
        "trap": build.is_trap,
        "occupancy": vars(occupancy) if occupancy else None,
        "notes": build.notes,
        "ops": [
            {
                "line": line,
                "name": op.name,
                "instructions": [each.text for each in own],
                "movement": vars(moved[op]) if op in moved else None,
                "live_registers": live.get(op),
                "share": round(sum(shares.get(op, {}).values()), 4) if shares else None,
                **_python(build.plan.reading.unit, op),
            }
            for line, op, own in listed_ops(build)
        ],
        **time_json(Breakdown.of(build)),
        "buffers": [
            {
                **_lifetime(build, each),
                "offset": each.offset,
                "bytes": each.size,
                "scratch": each.is_scratch,
            }
            for each in (buffer_map(build.lowered) if build.lowered else ())
        ],
        "tensor_memory": [
            {
                **_lifetime(build, each),
                "column": each.offset,
                "columns": each.size,
                "half": each.half,
            }
            for each in (tensor_memory_map(build.lowered) if build.lowered else ())
        ],
        "partitions": [
            {
                "index": each.partition.index,
                "line": build.line_of(each.partition.first),
                "warps": each.partition.warps,
                "requested_registers": each.partition.requested_registers,
                "register_cap": each.cap,
                "live_registers": each.live,
                "spills": each.spills and vars(each.spills),
            }
            for each in partition_usage(build)
        ],
        "register_peak": found
        and {
            "line": build.line_of(found.peak),
            "live_registers": found.most,
            "estimated": found.estimated,
            "tensors": [
                {
                    "line": build.line_of(each.op),
                    "name": each.value.name,
                    "registers": each.registers,
                }
                for each in found.tensors
            ],
        },
        "unattributed": [each.text for each in build.machine.own(None)] if build.machine else [],
    }


def as_text(build: Build, only_line: int | None) -> str:
    rows = [f"{build.plan.kernel.symbol} for {build.target}, Triton {build.version}"]
    rows += [f"  {label:<14}{value}" for label, value in figures.rows(build).items()]
    rows += [f"  {'Note':<14}{note}" for note in build.notes]
    if peak := figures.register_peak(build):
        rows.append(f"  {'Peak':<14}{peak}")
    rows += [f"  {label:<14}{value}" for label, value in figures.partition_rows(build)]
    rows += map_lines(build)
    if build.is_trap:
        return "\n".join(map(printable, rows))
    rows.append("")
    moved = transfers(build)
    for line, op, own in listed_ops(build):
        if line == only_line or ((own or op in moved) and only_line is None):
            cost = f" [{moved[op]}]" if op in moved else ""
            if place := python_place(build.plan.reading.unit, op):
                cost += f"  ({Path(place[0]).name}:{place[1]})"
            rows.append(f"{line:>6}  {op.name:<26} {figures.count_by_kind(own)}{cost}")
            rows += [f"          {each.text}" for each in own if only_line]
    if build.machine and only_line is None and (rest := build.machine.own(None)):
        rows.append(f"{'':>6}  {'(no op)':<26} {figures.count_by_kind(rest)}")
    rows += [] if only_line else text_lines(Breakdown.of(build))
    return "\n".join(map(printable, rows))


def _ported_ops(port: Port) -> list[tuple[int, Statement, list[Instruction], Ported]]:
    found = ((op, port.code_for(op)) for op in port.kernel.walk() if op is not port.kernel)
    return [
        (
            port.reading.line_of(op),
            op.statement,
            code.instructions(code.build.machine, op.statement),
            code,
        )
        for op, code in found
        if op.statement and isinstance(code, Ported)
    ]


def port_breakdown(port: Port) -> Breakdown | None:
    whole = port.whole
    return Breakdown.of_port(whole.build, whole.stand_in, port.reading.unit) if whole else None


def _ported_share(code: Ported, op: Statement) -> float:
    own, theirs = ranking_of(code.build).own, code.stand_in.counterparts.get(op, ())
    return round(sum(sum(own.get(each, {}).values()) for each in theirs), 4)


def port_as_json(port: Port) -> dict[str, Any]:
    """Samples say nothing of the whole kernel, so with only those its figures are null."""
    first = port.shown[0]
    whole = {"function": port.kernel.symbol, "source": first.stand_in.kind, "register_peak": None}
    ops = [
        {
            "line": line,
            "name": op.name,
            "instructions": [each.text for each in own],
            "movement": None,
            "live_registers": None,
            "share": _ported_share(code, op) if code is port.whole else None,
            "sample": code is not port.whole,
            **_python(port.reading.unit, op),
        }
        for line, op, own, code in _ported_ops(port)
    ]
    totals = ("registers", "spill_bytes", "shared_bytes", "tensor_memory_columns", "occupancy")
    unknown = () if port.whole else totals
    return {
        **as_json(first.build),
        **whole,
        **dict.fromkeys(unknown),
        "ops": ops,
        **(time_json(ported) if (ported := port_breakdown(port)) else {"time": None, "loops": []}),
        "unattributed": [],
    }


def port_as_text(port: Port, only_line: int | None) -> str:
    build = port.shown[0].build
    rows = [f"{port.kernel.symbol} for {port.target}, Triton {build.version}"]
    rows += [f"  {label:<14}{value}" for label, value in figures.rows(build).items() if port.whole]
    notes = [*([f"Only samples: {port.obstacle}."] if port.obstacle else []), *build.notes]
    rows += [*(f"  {'Note':<14}{note}" for note in notes), ""]
    for line, op, own, code in _ported_ops(port):
        if line == only_line or (own and only_line is None):
            mark = "" if code is port.whole else " [sample]"
            rows.append(f"{line:>6}  {op.name:<26} {figures.count_by_kind(own)}{mark}")
            rows += [f"          {each.text}" for each in own if only_line]
    if only_line is None and (ported := port_breakdown(port)):
        rows += text_lines(ported)
    return "\n".join(map(printable, rows))
