"""`warplens/heat` for a Python file. A call has the share of the helper that it calls."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from warplens_passes.base.source_file import SourceFile
from warplens_passes.ir.model import Op
from warplens_passes.session.python.instance import Instance

from ..extensions import FileParams
from ..heat import hot_lines, hottest
from ..view_types import HeatView
from .desk import Desk
from .files import KernelFile


def heat(desk: Desk, file: KernelFile, params: FileParams) -> HeatView:
    snapshot, lines = file.snapshot, []
    if snapshot is None or file.buffer.is_edited:
        return HeatView(file.version, [], stale=file.buffer.is_edited)
    for kernel in file.work.kernels:
        shown = sorted(file.work.shown(kernel), key=lambda each: not each.is_chosen)
        first = next((each for each in shown if not each.problem), None)
        if first and first.build and first.build.has_code:
            lines += hot_lines(first.build, partial(_lines, first, snapshot.file))
    return HeatView(file.version, hottest(lines), stale=False)


def _lines(instance: Instance, file: SourceFile, op: Op) -> Iterator[int]:
    return (each.line - 1 for each in instance.frames_of(op) if each.file is file)
