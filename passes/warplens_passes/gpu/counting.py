"""Writes into a dump how often the program launched each kernel on a real GPU, and says so."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.files import InputError
from ..base.launch import LAUNCH_FILE, LAUNCH_FORMAT, LaunchManifest
from ..base.wording import count
from .child.dumps import SOURCE

_Event = dict[str, Any]


def totals_of(events: list[_Event], kind: str, *keys: str) -> dict[tuple[str, ...], Counter[str]]:
    """Adds up the last report of each of the hook's tallies, for each value of those fields."""
    totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for each in {event["by"]: event for event in events if event["event"] == kind}.values():
        totals[tuple(each[key] for key in keys)].update(each["counts"])
    return dict(totals)


def settle_counts(events: list[_Event]) -> list[str]:
    """Gives a line for each kernel that the program launched, and one for all the trials."""
    notes: dict[str, list[_Event]] = defaultdict(list)
    for each in (event for event in events if event["event"] == "saved"):
        notes[each["folder"]].append(each)
    lines = [f"{each['name']}: not saved: {each['fault']}" for each in notes.pop("", ())]
    trials = 0
    for (name,), counts in totals_of(events, "counted", "folder").items():
        path = Path(name, LAUNCH_FILE)
        try:
            manifest = _counted(LAUNCH_FORMAT.read(path), counts, path.with_name(SOURCE).exists())
            LAUNCH_FORMAT.write(path, manifest)
        except InputError as error:
            lines += [str(error)] if path.parent.exists() else []
            continue
        if set(counts) == {"trial"}:
            trials += 1
        else:
            lines.append(_line(name, manifest, notes[name]))
    if trials:
        lines.append(f"also saved {count(trials, 'config')} that an autotuner only tried")
    return list(dict.fromkeys(lines))


def _counted(manifest: LaunchManifest, counts: Counter[str], has_recipe: bool) -> LaunchManifest:
    """A launch that only an earlier run made keeps its count."""
    if set(counts) == {"trial"}:
        # A recipe that has outlived this run is of another command, which does launch it.
        return (
            manifest if has_recipe else replace(manifest, count=0, is_trial=True, is_chosen=False)
        )
    launches = [
        replace(each, count=counts.get(str(number), each.count))
        for number, each in enumerate(manifest.launches)
    ]
    return replace(
        manifest,
        launch=launches[0] if launches else None,
        more_launches=launches[1:],
        count=sum(each.count for each in launches) + counts["other"],
        is_trial=False,
        is_chosen="trial" in counts,
    )


def _line(folder: str, manifest: LaunchManifest, notes: list[_Event]) -> str:
    is_new = any("left_out" in each or "fault" in each for each in notes)
    parts = [f"saved {folder}" if is_new else f"{folder} was saved before"]
    parts.append(f"launched {count(manifest.count, 'time')}")
    if manifest.is_chosen:
        parts[-1] += " as its autotuner's choice"
    unsaved = manifest.count - sum(each.count for each in manifest.launches)
    fault = next((each["fault"] for each in reversed(notes) if "fault" in each), "")
    if manifest.launch is None:
        parts.append(f"without its launch: {fault}")
    elif len(manifest.launches) > 1:
        parts.append(f"with {len(manifest.launches)} shapes")
    left_out = Counter(flag for each in notes for flag in each.get("left_out", ()))
    parts += [f"without the data of {count(n, 'tensor')} ({flag})" for flag, n in left_out.items()]
    if manifest.launch and unsaved:
        why = f": {fault}" if fault else ""
        parts.append(f"and not {count(unsaved, 'launch', 'launches')} of other shapes{why}")
    return ", ".join(parts)
