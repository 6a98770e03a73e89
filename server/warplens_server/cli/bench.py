"""`warplens bench`."""

from __future__ import annotations

import argparse

from warplens_passes.gpu.binaries import KernelFaultError
from warplens_passes.gpu.child.dumps import MANIFEST
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.session.host import Host

from ..render.runs import comparison_as_json, data_caveat
from ..render.text import printable
from .common import complain, print_json, progress_bar, settings_for


async def run(arguments: argparse.Namespace, host: Host) -> int:
    given = [each for each in (arguments.a, arguments.b) if each]
    homes = [
        each for each in given if (each / MANIFEST).exists() or (each.parent / MANIFEST).exists()
    ]
    saved = Saved.around((homes or given)[0])
    paths = [
        (own := Saved.read(p)).edited() or own.file("ttgir") if p.is_dir() else p for p in given
    ]
    a, b = (Kernel.read(each, saved) for each in [saved.stock(), *paths][-2:])
    settings = settings_for(b.path, arguments)
    async with host.bench(settings) as bench:
        try:
            with progress_bar("Running", None):
                found = await bench.compare_files(saved, a, b)
        except KernelFaultError as error:
            complain(f"a kernel failed: {error}")
            return 1
    if arguments.format == "json":
        print_json(a=str(a.path), b=str(b.path), **bench.machine, **comparison_as_json(found))
    else:
        lines = [f"{bench.machine['gpu']}, Triton {bench.machine['triton']}{data_caveat(saved)}"]
        lines += [
            f"{found.milliseconds(side) * 1000:10.1f} us  {each.path}"
            for side, each in enumerate((a, b))
        ]
        print("\n".join(map(printable, [*lines, found.speed, found.results])))
    return int(not found.agrees(arguments.tolerance))
