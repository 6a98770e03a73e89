"""Runs an open file against its dump's stock kernel: from a lens, or after each save."""

from __future__ import annotations

from dataclasses import replace

from warplens_passes.base.files import InputError
from warplens_passes.compiler.process import UnavailableError
from warplens_passes.gpu.binaries import KernelFaultError
from warplens_passes.gpu.child.dumps import MANIFEST
from warplens_passes.gpu.child.signature import misfit
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.session.host import Host
from warplens_passes.session.snapshot import Snapshot

from .files import GpuRun, OpenFile


def has_launch(file: OpenFile) -> bool:
    path = file.source.path
    return path is not None and (path.parent / MANIFEST).is_file()


async def benched(host: Host, snapshot: Snapshot) -> GpuRun:
    source, settings = snapshot.source, snapshot.settings
    try:
        if source.path is None:
            raise InputError("this text isn't in a dump's folder")
        saved = Saved.around(source.path)
        stock = Kernel.read(saved.stock(), saved)
        if why := misfit(source.text, saved.parameters):
            raise InputError(f"its signature doesn't fit: {why}")
        own = replace(Kernel.read(source.path, saved), text=source.text)
        async with host.bench(settings) as bench:
            found = await bench.compare_files(saved, stock, own)
    except (InputError, UnavailableError, KernelFaultError) as error:
        return GpuRun(source, "not run", f"Not run on the GPU: {error}")
    brief = found.speed if found.agrees(0) else "outputs differ"
    return GpuRun(
        source,
        brief,
        f"Against the stock kernel on {bench.machine['gpu']}: {found.speed}; {found.results}",
    )
