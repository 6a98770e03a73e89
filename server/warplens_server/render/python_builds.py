"""A launch of a Python kernel as `warplens compile` prints it, with Python's lines."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from warplens_passes.cost.transfers import transfers
from warplens_passes.inputs.python_origins import PythonPlace
from warplens_passes.ir.model import Op
from warplens_passes.session.python.instance import Instance
from warplens_passes.targets.instructions import Instruction

from . import builds, figures
from .shares import Breakdown, text_lines, time_json
from .text import printable

_WIDEST_SOURCE = 60


def frames_on(instance: Instance, line: int) -> tuple[PythonPlace, ...]:
    """It takes a line of the launch's TTGIR."""
    op = instance.words.op_on(line) if instance.words else None
    return instance.frames_of(op) if op else (instance.anchor,)


def own_line(instance: Instance, line: int) -> int:
    return _own(instance, frames_on(instance, line))


def _own(instance: Instance, frames: tuple[PythonPlace, ...]) -> int:
    """An op of a helper in another file counts on the line that calls it."""
    return next((each for each in frames if each.file is instance.sources.own), frames[0]).line


def breakdown_of(instance: Instance) -> Breakdown:
    def python_of(op: Op) -> tuple[str, int]:
        place = instance.frames_of(op)[0]
        return str(place.file.path), place.line

    assert instance.build is not None
    return Breakdown(
        instance.build, lambda op: _own(instance, instance.frames_of(op)), python_of, is_python=True
    )


def _notes(instance: Instance) -> list[str]:
    assert instance.emitted and instance.build
    notes = [f"{each[:1].upper()}{each[1:]}." for each in instance.emitted.notes]
    if instance.recipe.target != instance.target:
        notes.append(f"This launch was captured for {instance.recipe.target}.")
    return [*notes, *instance.build.notes]


def as_json(instance: Instance) -> dict[str, Any]:
    assert instance.emitted and instance.build
    found = builds.as_json(instance.build)
    for op in found["ops"]:
        place = frames_on(instance, op["line"])[0]
        op["python"] = {"path": str(place.file.path), "line": place.line}
    peak = found["register_peak"]
    buffers = [*found["buffers"], *found["tensor_memory"]]
    held = [peak, *peak["tensors"]] if peak else []
    for each in (*found["ops"], *found["partitions"], *buffers, *held):
        each |= {key: own_line(instance, each[key]) for key in each if key.endswith("line")}
    for each in buffers:
        each["first_line"], each["last_line"] = sorted((each["first_line"], each["last_line"]))
    for each in peak["tensors"] if peak else ():
        each["name"] = instance.in_users_words(each["name"])
    return {
        **found,
        **time_json(breakdown_of(instance)),
        "source": "python",
        "notes": _notes(instance),
        "name": instance.name,
        "launch": instance.recipe.label,
        "constants": dict(instance.emitted.constants),
        "config": instance.config or None,
    }


def as_text(instance: Instance, only_line: int | None) -> str:
    build = instance.build
    assert build is not None and instance.emitted is not None
    facts = {"Launch": instance.recipe.label}
    if instance.config:
        facts["Config"] = f"{instance.config} (one of {len(instance.emitted.configs)})"
    facts |= figures.rows(build)
    facts["Peak"] = instance.in_users_words(figures.register_peak(build))
    rows = [f"{instance.name} for {build.target}, Triton {build.version}"]
    rows += [f"  {label:<14}{value}" for label, value in facts.items() if value]
    rows += [f"  {'Note':<14}{note}" for note in _notes(instance)]
    shown = partial(own_line, instance)
    rows += [f"  {label:<14}{value}" for label, value in figures.partition_rows(build, shown)]
    rows += builds.map_lines(build, shown)
    rows += [] if build.is_trap else ["", *_lines(instance, only_line)]
    rows += [] if only_line else text_lines(breakdown_of(instance))
    return "\n".join(map(printable, rows))


def _lines(instance: Instance, only_line: int | None) -> list[str]:
    """Each line of Python has the instructions of all its ops, and the data that they move."""
    build, own = instance.build, instance.sources.own
    assert build is not None
    moved = transfers(build)
    made: dict[tuple[str, int, str], list[Instruction]] = defaultdict(list)
    costs: dict[tuple[str, int, str], dict[str, None]] = defaultdict(dict)
    for line, op, instructions in builds.listed_ops(build):
        frames = frames_on(instance, line)
        is_asked = any(each.file is own and each.line == only_line for each in frames)
        if is_asked or (only_line is None and (instructions or op in moved)):
            place, path = frames[0], frames[0].file.path
            source = place.file.lines.line_text(place.line - 1).strip()
            key = (path.name if path and place.file is not own else "", place.line, source)
            made[key] += instructions
            costs[key] |= {f" [{moved[op]}]": None} if op in moved else {}
    rows = []
    for key, instructions in sorted(made.items(), key=lambda each: each[0]):
        file, line, source = key
        source = source if len(source) <= _WIDEST_SOURCE else f"{source[: _WIDEST_SOURCE - 3]}..."
        rows.append(f"{f'{file}:{line}' if file else line:>6}  {source}")
        rows.append(f"{'':>10}{figures.count_by_kind(instructions)}{''.join(costs[key])}")
        if only_line:
            rows += [f"{'':>12}{each.text}" for each in sorted(instructions, key=lambda i: i.row)]
    if build.machine and only_line is None and (rest := build.machine.own(None)):
        rows += [f"{'':>6}  (no line)", f"{'':>10}{figures.count_by_kind(rest)}"]
    return rows
