"""`warplens run`."""

from __future__ import annotations

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from warplens_passes.base.files import InputError
from warplens_passes.base.wording import count
from warplens_passes.gpu.programs import run_hooked
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.session.host import Host

from .common import complain


async def run(arguments: argparse.Namespace, host: Host) -> int:
    root = arguments.override
    if not arguments.program:
        raise InputError("write `warplens run --override FOLDER -- PROGRAM...`")
    # The folders of two targets can share an identity. The edited one comes last, and wins.
    found = sorted(Saved.within(root), key=lambda each: each.edited() is not None)
    saved = {each.identity: each for each in found}
    edited = {
        key: Kernel.read(path, each) for key, each in saved.items() if (path := each.edited())
    }
    if not edited:
        raise InputError(f"{root}: no kernel in it has been edited")
    with tempfile.TemporaryDirectory(prefix="warplens-") as scratch:
        overrides = {
            key: k.written_to(Path(scratch, f"k{n}")) for n, (key, k) in enumerate(edited.items())
        }
        status, events = await run_hooked(
            arguments.program, {"overrides": overrides}, Path(scratch)
        )
    lines, missed = report(events, saved, edited)
    for line in lines:
        complain(line)
    return status or int(missed)


def report(
    events: list[dict[str, Any]], saved: dict[str, Saved], edited: dict[str, Kernel]
) -> tuple[list[str], bool]:
    """It also says whether an edit was refused or never ran."""
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for each in {event["by"]: event for event in events}.values():
        totals[each["name"], each["identity"]].update(each["counts"])
    lines, missed = [], False
    for (name, identity), outcomes in totals.items():
        for outcome, number in outcomes.items():
            launches = f"{name}: {count(number, 'launch', 'launches')}"
            if outcome == "edited":
                lines.append(f"{launches} used {edited[identity].path}")
            elif outcome != "stock":
                lines.append(
                    f"{launches} ran unedited; {edited[identity].path} was refused: {outcome}"
                )
                missed = True
            elif identity not in saved and any(each.kernel == name for each in saved.values()):
                lines.append(
                    f"{launches} ran unedited: other constants, types or options than were dumped"
                )
            else:
                lines.append(f"{launches} ran unedited")
    unused = [k.path for key, k in edited.items() if all(key != identity for _, identity in totals)]
    return lines + [f"{path} was never launched" for path in unused], missed or bool(unused)
