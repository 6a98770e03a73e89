"""Tells a program's hook which kernels were edited, and says what came of the edits."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..base.files import InputError, read_text
from ..base.wording import count
from .counting import totals_of
from .saved import Kernel, Saved


def stock_metadata(saved: Saved) -> dict[str, Any]:
    """It is only to be compared with a kernel's. Anyone may have written it."""
    path = saved.stock("json") if saved.stock("json").exists() else saved.file("json")
    try:
        return dict(json.loads(read_text(path).text))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path}: it isn't a JSON object") from None


def changed_options(stock: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The rest come from the running kernel, whose `num_warps` counts specialised warps too."""
    names = sorted({*stock, *own})
    return {n: own.get(n) for n in names if own.get(n) != stock.get(n) or n == "num_warps"}


def write_overrides(saved: Sequence[Saved], edited: Mapping[Path, Kernel], scratch: Path) -> Path:
    """Gives the file that `child/overriding.py` reads."""
    table = defaultdict(list)
    for number, each in enumerate(saved):
        edit = None
        if kernel := edited.get(each.folder):
            edit = kernel.written_to(scratch / f"k{number}")
            if each.stock().exists():
                stock = Kernel.read(each.stock(), each)
                edit["options"] = changed_options(stock.options, kernel.options)
        own = {"folder": str(each.folder), "stock": stock_metadata(each), "edit": edit}
        table[each.identity].append(own)
    path = scratch / "overrides.json"
    path.write_text(json.dumps(table))
    return path


def report(
    events: list[dict[str, Any]], saved: Sequence[Saved], edited: Mapping[Path, Kernel], status: int
) -> tuple[list[str], bool]:
    """It also says whether an edit was refused or never ran."""
    paths = {str(folder): kernel.path for folder, kernel in edited.items()}
    dumped = {each.kernel for each in saved}
    said: Counter[tuple[str, str]] = Counter()
    ran, is_refused = set(), False
    for (name, folder), outcomes in totals_of(events, "launched", "name", "folder").items():
        for outcome, number in outcomes.items():
            ran.add(folder)
            if outcome == "edited":
                said[name, f"used {paths[folder]}"] += number
            elif outcome == "trial":
                if "edited" not in outcomes:
                    unchosen = f"used {paths[folder]}, but only as an autotuner's trial, which lost"
                    said[name, unchosen] += number
            elif outcome != "stock":
                said[name, f"ran unedited; {paths[folder]} was refused: {outcome}"] += number
                is_refused = True
            elif not folder and name in dumped:
                why = "other constants, types or options than were dumped"
                said[name, f"ran unedited: {why}"] += number
            else:
                said[name, "ran unedited"] += number
    lines = [f"{name}: {count(n, 'launch', 'launches')} {what}" for (name, what), n in said.items()]
    reached = {each["folder"] for each in events if each["event"] == "compiling"}
    ended = f" before the program ended with status {status}" if status else ""
    unused = [
        f"the program died while it compiled {path}"
        if folder in reached
        else f"{path} was never launched{ended}"
        for folder, path in paths.items()
        if folder not in ran
    ]
    return lines + unused, is_refused or bool(unused)
