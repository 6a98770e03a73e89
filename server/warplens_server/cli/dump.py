"""`warplens dump`."""

from __future__ import annotations

import argparse

from warplens_passes.base.files import InputError
from warplens_passes.base.settings import Settings
from warplens_passes.gpu.outcome import Captured
from warplens_passes.gpu.programs import capture
from warplens_passes.session.host import Host

from .common import complain, with_flags
from .dump_source import from_source


async def run(arguments: argparse.Namespace, host: Host) -> int:
    if arguments.source and not arguments.program:
        return await from_source(arguments)
    if arguments.source or not arguments.program:
        raise InputError("write `warplens dump -- PROGRAM...` or `warplens dump FILE.py::KERNEL`")
    # Only the flag asks for a pretend GPU: a project's targets must not take a real one's place.
    targets = with_flags(Settings(), arguments).targets if arguments.target else ()
    captured = await capture(
        arguments.program,
        targets,
        arguments.output,
        kernels=arguments.kernel,
        most_bytes=int(arguments.max_data * 1e6),
        total_bytes=int(arguments.max_total * 1e6),
        seconds=arguments.timeout,
        on_cancel=_say,
    )
    _say(captured)
    return captured.status


def _say(captured: Captured) -> None:
    for line in captured.lines:
        complain(line)
