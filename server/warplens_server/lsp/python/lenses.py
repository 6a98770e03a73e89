"""The lenses over each Python kernel, and the inlay hints on its expressions."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from lsprotocol import types

from warplens_grammar.tree import Span
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_file import PythonFile, PythonKernel
from warplens_passes.session.python.instance import Instance

from ...render import figures
from ...render.launches import launch_title, movements
from ...render.python_builds import breakdown_of
from ...render.shares import loop_brief
from ..crashes import command_for
from .desk import Desk
from .files import KernelFile
from .status import APPROVE, CANCEL, CAPTURE, PICK_LAUNCH

_LONGEST_LABEL = 44


def code_lenses(desk: Desk, file: KernelFile, params: object) -> list[types.CodeLens]:
    if file.snapshot is None:
        return []
    launched = file.work.kernels
    used = _used_by_kernels(file.python) if file.python else set()
    # A launch of another file's kernel means that this file has its helpers.
    serves_others = bool({*launched} - {each.name for each in file.kernels})
    lenses = []
    for kernel in file.kernels:
        is_helper = kernel.name in used or (serves_others and _returns(kernel))
        if (kernel.name in launched or not is_helper) and (place := _place(file, kernel)):
            lenses += [types.CodeLens(place, each) for each in _commands(desk, file, kernel.name)]
    return lenses + _loop_lenses(file, file.snapshot.file)


def _loop_lenses(file: KernelFile, source: SourceFile) -> list[types.CodeLens]:
    """In a helper, the first kernel that runs a loop speaks for it. Inlined copies share a lens."""
    stale = " (stale)" if file.buffer.is_edited else ""
    lenses: dict[tuple[int, str], types.CodeLens] = {}
    for kernel in file.work.kernels:
        for instance in (e for e in file.work.shown(kernel) if e.build and e.build.has_code):
            breakdown, target = breakdown_of(instance), str(instance.target)
            for loop in breakdown.loops:
                place = instance.place_of(loop.op)
                if shown := file.on_screen(place.span) if place and place.file is source else None:
                    title, arguments = (
                        loop_brief(breakdown, loop) + stale,
                        [file.uri, kernel, target],
                    )
                    command = types.Command(title, "warplens.showCompiled", arguments=arguments)
                    lenses.setdefault((shown.start.line, target), types.CodeLens(shown, command))
    return list(lenses.values())


@lru_cache(maxsize=16)
def _used_by_kernels(python: PythonFile) -> set[str]:
    return {
        node.id
        for kernel in python.kernels
        for node in ast.walk(kernel.node)
        if isinstance(node, ast.Name) and node.id != kernel.name
    }


def _returns(kernel: PythonKernel) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(kernel.node))


def _place(file: KernelFile, kernel: PythonKernel) -> types.Range | None:
    """The lens stays while the kernel's first line is edited, so that the text doesn't jump."""
    if found := file.on_screen(kernel.span):
        return found
    named = re.search(rf"\bdef\s+({re.escape(kernel.name)})\b", file.buffer.lines.text)
    return file.buffer.positions.range(Span(*named.span(1))) if named else None


def _commands(desk: Desk, file: KernelFile, kernel: str) -> list[types.Command]:
    def command(title: str, name: str, *more: str) -> types.Command:
        return types.Command(title, name, arguments=[file.uri, kernel, *more])

    shown = file.work.shown(kernel)
    if desk.capturing:
        return [command("Capturing launches\u2026 (cancel)", CANCEL)]
    if not shown:
        return [command("Capture a launch\u2026", CAPTURE)]
    stale = " (stale)" if file.buffer.is_edited else ""
    found = [
        command(brief + stale, "warplens.showCompiled", str(each.target))
        for each in shown
        if (brief := _brief(file, each))
    ]
    found += [command_for(file.uri, each.reproducer) for each in shown if each.reproducer]
    if not file.is_approved:
        found.append(command("Compile on save\u2026", APPROVE))
    launches = [each.recipe.key for each in file.work.launches_of(kernel)]
    number = f" {launches.index(shown[0].recipe.key) + 1}/{len(launches)}" if launches[1:] else ""
    label = figures.shortened(shown[0].config or shown[0].recipe.label, _LONGEST_LABEL)
    found.append(command(f"Launch{number}: {label}", PICK_LAUNCH))
    return [*found, command("Sweep", "warplens.sweep")]


def _brief(file: KernelFile, instance: Instance) -> str:
    if instance.build:
        return figures.brief(instance.build)
    if instance.problem:
        return f"{instance.target} {'failed' if instance.is_chosen else 'not compiled'}"
    return f"{instance.target} compiling" if file.work.is_compiling and file.is_approved else ""


def inlay_hints(
    desk: Desk, file: KernelFile, params: types.InlayHintParams
) -> list[types.InlayHint]:
    snapshot = file.snapshot
    if snapshot is None:
        return []
    stale = " (stale)" if file.buffer.is_edited else ""
    hints: dict[tuple[int, int, str], types.InlayHint] = {}
    for kernel in file.work.kernels:
        chosen = [each for each in file.work.shown(kernel) if each.is_chosen]
        for instance in chosen:
            prefix = f"{instance.target}: " if chosen[1:] else ""
            source = f"From {launch_title(instance)} on {instance.target}"
            for place, costs in movements(instance).items():
                shown = file.on_screen(place.span) if place.file is snapshot.file else None
                if shown and params.range.start.line <= shown.end.line <= params.range.end.line:
                    label = f"{prefix}{costs[0][1]}{stale}"
                    tooltip = "; ".join([source, *(f"{op.name}: {cost}" for op, cost in costs[:8])])
                    hint = types.InlayHint(shown.end, label, tooltip=tooltip, padding_left=True)
                    hints.setdefault((shown.end.line, shown.end.character, label), hint)
    return [hints[key] for key in sorted(hints, key=lambda key: key[:2])]
