"""`warplens reduce`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from warplens_passes.base.files import InputError, write_file
from warplens_passes.compiler.build import Build
from warplens_passes.inputs.excerpts import excerpts
from warplens_passes.session.excerpting import snapshot_of
from warplens_passes.session.host import Host
from warplens_passes.session.snapshot import Snapshot

from ..render.reproducers import file_name, report
from .common import available, complain, progress_bar, require_ir, settings_for
from .gaps import unfinished, unread
from .python_input import load_python, names_python, split_kernel


async def run(arguments: argparse.Namespace, host: Host) -> int:
    path, output = split_kernel(arguments.file)[0], arguments.output
    if output and os.path.exists(output) and os.path.exists(path) and output.samefile(path):
        raise InputError(f"-o {output}: that is the input")
    with progress_bar("Shrinking", None):
        snapshots, problems = await _compiled(arguments, host)
        crashes = [(own, build) for own in snapshots for build in _crashed(own)]
        reproducer = await crashes[0][0].shrink(crashes[0][1]) if crashes else None
    if not crashes:
        for problem in problems or ["no kernel of it crashes the compiler"]:
            complain(f"{path}: {problem}")
        return 1
    build = crashes[0][1]
    if reproducer is None:
        raise InputError(f"{path}: no smaller module was found that crashes alike: {build.problem}")
    if output:
        _write(output, report(reproducer, output.name), Path(file_name(reproducer)).suffix)
    else:
        print(report(reproducer), end="")
    complain(f"{path}: {build.plan.kernel.symbol} for {build.target} {reproducer.summary}")
    for _, other in crashes[1:]:
        complain(f"{path}: left out {other.plan.kernel.symbol}: {other.problem}")
    return 0


def _crashed(snapshot: Snapshot) -> list[Build]:
    return [e for e in snapshot.results.finished_builds() if e.failure and e.failure.died]


async def _compiled(arguments: argparse.Namespace, host: Host) -> tuple[list[Snapshot], list[str]]:
    """It also says what went wrong in other ways than a crash of a compile."""
    if names_python(arguments.file):
        results = await (await load_python(host, arguments.file, arguments))[1].compile()
        problems = [f"{each.name}: {each.problem}" for each in results.instances if each.problem]
        return [each.snapshot for each in results.instances if each.snapshot], problems
    path, settings, snapshots = arguments.file, settings_for(arguments.file, arguments), []
    problems = []
    for excerpt in excerpts(path, cuts_logs=False):
        snapshot = snapshot_of(host, excerpt, settings)
        if excerpt.is_whole:
            require_ir(path, snapshot)
        own = await available(snapshot.compile())
        snapshots += [snapshot] if _crashed(snapshot) else []
        problems += [*unfinished(own, compiles=True), *(why for _, why in unread(own))]
        problems += [each.problem for each in own.finished_builds() if each.failure]
    return snapshots, problems


def _write(path: Path, text: str, suffix: str) -> None:
    if path.suffix != suffix:
        complain(f"-o {path}: Triton goes by a file's extension, and this one needs {suffix}")
    write_file(path, text.encode(errors="replace"))
