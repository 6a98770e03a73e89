"""`warplens profile`."""

from __future__ import annotations

import argparse
from dataclasses import asdict, replace

from warplens_passes.base.profile import PROFILE_FILE, PROFILE_FORMAT, Profile
from warplens_passes.gpu.nsight import Nsight
from warplens_passes.gpu.programs import users_python
from warplens_passes.gpu.saved import Saved
from warplens_passes.session.host import Host

from ..render.profiles import profile_as_text
from ..render.text import printable
from .common import complain, print_json, progress_bar, settings_for


async def run(arguments: argparse.Namespace, host: Host) -> int:
    found = {
        each.folder: each for root in arguments.folders for each in Saved.launched_within(root)
    }
    launches = list(found.values())
    settings = settings_for(launches[0].file("ttgir"), arguments)
    # The code that is mapped must come from the Triton that runs it.
    settings = replace(settings, python=users_python(settings), toolchain=None, compile=True)
    nsight = Nsight(arguments.ncu, users_python(settings), settings.timeout)
    with progress_bar("Profiling", len(launches)) as advance:
        outcomes = await host.profile(launches, nsight, settings, advance)
    pairs = zip(found, outcomes, strict=True)
    measured = {folder: each for folder, each in pairs if isinstance(each, Profile)}
    for folder, profile in measured.items():
        PROFILE_FORMAT.write(folder / PROFILE_FILE, profile)
    longest = sorted(measured.items(), key=lambda each: -each[1].microseconds)
    faults = [each for each in outcomes if isinstance(each, str)]
    if arguments.format == "json":
        profiles = [{"folder": str(folder), **asdict(each)} for folder, each in longest]
        print_json(profiles=profiles, not_profiled=faults)
    elif longest:
        lines = [f"{nsight.machine['gpu']}, Triton {nsight.machine['triton']}"]
        lines += [line for each in longest for line in ("", *profile_as_text(*each))]
        print("\n".join(map(printable, lines)))
    for each in faults:
        complain(each)
    return int(bool(faults))
