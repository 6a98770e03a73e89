"""What a hover or a hint says about a Python kernel, given the instances of one launch."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from warplens_passes.base.wording import count, listed
from warplens_passes.cost.figures import Figures
from warplens_passes.cost.registers import registers_per_thread
from warplens_passes.cost.transfers import FREE, Transfer, transfers
from warplens_passes.inputs.python_origins import PythonPlace
from warplens_passes.ir.model import Op
from warplens_passes.ir.ops import CONVERT
from warplens_passes.ir.traits import Trait
from warplens_passes.session.python.instance import Instance

from ..pictures.layouts import Side, sides_of
from . import figures
from .explaining import describe_layouts
from .hover import (
    COMPILING,
    OpCode,
    describe_counts,
    describe_listings,
    describe_partitions,
    describe_waiting,
    resource_table,
)
from .markdown import Page
from .python_builds import breakdown_of, own_line
from .shares import describe_share, describe_time

CAPTURED = "the kernel as it was captured"
_MOST_OPS = 8


def launch_title(instance: Instance) -> str:
    config = f"; config {instance.config}" if instance.config else ""
    return f"{instance.recipe.kernel}({instance.recipe.label}{config})"


def movements(instance: Instance) -> dict[PythonPlace, list[tuple[Op, Transfer]]]:
    """Each expression's largest comes first, as the pipeliner makes several ops for one tile.

    One that costs nothing is worth a word only in Gluon, where the user wrote it.
    """
    build, reading, origins = instance.build, instance.reading, instance.origins
    costs = transfers(build).items() if build else ()
    ordered = sorted(
        costs, key=lambda each: (-each[1].shared_bytes, -each[1].barriers, -each[1].shuffles)
    )
    found = defaultdict(list)
    for statement, cost in ordered:
        op = reading.op_of(statement) if reading else None
        if op and origins and (cost.kind != FREE or instance.is_gluon):
            for place in origins.shown_for(op):
                found[place].append((op, cost))
    return found


def describe_kernel(page: Page, instances: Sequence[Instance]) -> None:
    page.line(launch_title(instances[0]), bold="Launch")
    good = [(each, each.build) for each in instances if each.build and each.build.has_compiled]
    resource_table(page, [build for _, build in good])
    for each in (each for each in instances if each.problem and each not in dict(good)):
        page.line(each.problem, bold=_label(each))
    _describe_doubts(page, instances)
    for each in (each for each, build in good if build.has_code):
        describe_time(page, breakdown_of(each))
    for each, build in good:
        if notes := build.notes:
            page.line(each.in_users_words(" ".join(notes)), bold=f"{each.target}:")
        if each.earlier and (since := Figures.of(build).changes_from(each.earlier)):
            page.line(listed(since), bold=f"{each.target} since {CAPTURED}:")
        if peak := figures.register_peak(build):
            page.line(each.in_users_words(peak), bold=f"{each.target} register peak:")
        describe_partitions(page, build, partial(own_line, each))


def ops_of(instance: Instance, place: PythonPlace) -> list[Op]:
    """An op inside another of them, as the body of a reduce is, is left out."""
    module, origins = instance.reading.module if instance.reading else None, instance.origins
    ops = [op for op in module.ops if place in origins.frames_of(op)] if module and origins else []
    own = set(ops)
    return [op for op in ops if own.isdisjoint(op.ancestors())]


def sides_among(instance: Instance, ops: Sequence[Op]) -> list[Side]:
    """It gives the layout of the expression's value, or both sides of a convert."""
    reading, main = instance.reading, _main(ops)
    sides = sides_of(reading, main) if reading and main else []
    return sides if main and main.kind is CONVERT else sides[-1:]


def _main(ops: Sequence[Op]) -> Op | None:
    """The last op to make a tensor gives the value. A convert after it only serves a user."""

    def rank(op: Op) -> tuple[bool, ...]:
        gives = any(each.type.is_tensor for each in op.results)
        is_store = op.has(Trait.GLOBAL_STORE, Trait.TILE_STORE)
        return is_store, gives and op.kind is not CONVERT, gives, bool(op.results)

    return max(reversed(ops), key=rank, default=None)


def describe_expression(
    page: Page, instances: Sequence[Instance], place: PythonPlace, is_compiling: bool
) -> None:
    """The shape and every target's counts come first, so that they show without scrolling."""
    found = [(each, ops_of(each, place)) for each in instances]
    first, first_ops = next(((each, ops) for each, ops in found if ops), found[0])
    _describe_value(page, first, first_ops)
    built = [(e, e.build, ops) for e, ops in found if e.build and e.build.resources]
    codes = [OpCode.of(build, ops) for _, build, ops in built]
    describe_counts(page, codes)
    for each in (e for e in instances if not (e.build and e.build.resources)):
        if each.problem or is_compiling:
            page.line(each.problem or COMPILING, bold=_label(each))
    describe_waiting(page, codes)
    for each, build, ops in built:
        if build.has_code:
            describe_share(page, breakdown_of(each), ops)
    _describe_doubts(page, instances)
    for each, ops in found:
        names = [n if k == 1 else f"{k} {n}" for n, k in Counter(op.name for op in ops).items()]
        rest = [f"{len(names) - _MOST_OPS} more"] if names[_MOST_OPS:] else []
        if ops:
            page.line(", ".join(names[:_MOST_OPS] + rest), bold=f"TTGIR for {each.target}:")

    def layouts() -> None:
        for each, ops in found:
            if sides := sides_among(each, ops):
                gives = any(value.type.encoding for op in ops for value in op.results)
                page.line("", bold=f"Layout{'' if gives else ' of its input'} on {each.target}")
                describe_layouts(page, sides)
        page.line(launch_title(first), bold="Launch")

    describe_listings(page, codes, layouts)


def _describe_value(page: Page, instance: Instance, ops: Sequence[Op]) -> None:
    main, module = _main(ops), instance.reading.module if instance.reading else None
    if main is None or module is None or main.is_loop:
        return
    values = [each for each in main.results if each.type.is_tensor] or main.results
    for value in values[:1]:
        type_ = value.type
        shape = f"{type_.element.text}{list(type_.shape)}" if type_.shape else type_.text
        held = registers_per_thread(module, value) if type_.is_tensor else None
        facts = f"{count(held, 'register')} per thread on {instance.target}" if held else ""
        page.line(facts, bold=shape)


def _describe_doubts(page: Page, instances: Sequence[Instance]) -> None:
    notes = (note for each in instances if each.emitted for note in each.emitted.notes)
    for note in dict.fromkeys(notes):
        page.line(note, bold="Mind:")


def _label(instance: Instance) -> str:
    return f"{instance.target.vendor} {instance.target}"
