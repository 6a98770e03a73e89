"""`warplens run`."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from warplens_passes.base.files import InputError
from warplens_passes.gpu.overrides import report, write_overrides
from warplens_passes.gpu.programs import run_hooked
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.session.host import Host

from .common import complain


async def run(arguments: argparse.Namespace, host: Host) -> int:
    root = arguments.override
    if not arguments.program:
        raise InputError("write `warplens run --override FOLDER -- PROGRAM...`")
    saved = Saved.within(root)
    edited = {each.folder: Kernel.read(path, each) for each in saved if (path := each.edited())}
    if not edited:
        raise InputError(f"{root}: no kernel in it has been edited")
    with tempfile.TemporaryDirectory(prefix="warplens-") as scratch:
        job = {"overrides": str(write_overrides(saved, edited, Path(scratch)))}
        status, events = await run_hooked(arguments.program, job, Path(scratch))
    lines, missed = report(events, saved, edited, status)
    for line in lines:
        complain(line)
    return status or int(missed)
