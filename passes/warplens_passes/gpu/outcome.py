"""Keeps what one run of a program captured, and says what came of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.files import InputError
from ..base.target import Target
from ..base.wording import count
from .counting import settle_counts
from .keeping import Kept, ProgramRun, Retired, keep, taken_in
from .labels import config_label

_Event = dict[str, Any]
# A shell gives this and more for a program that a signal ended.
_SIGNALLED = 128
_UNHOOKED = (
    "no Python process imported Triton with the hook in it; the hook comes through PYTHONPATH, "
    "so add to that variable rather than replace it, and don't pass Python -E, -I or -S"
)
_NOTES = {
    "compared": "the program's `allclose` and `assert_close` were made to pass, so that it goes on "
    "to its later kernels; a pass here says nothing of them",
    "torch.compile": "the kernels that torch.compile generates need a real GPU; "
    "its functions ran eagerly, and the Triton kernels that they call were captured",
}


@dataclass(frozen=True)
class Captured:
    # This is the exit status of `warplens dump`.
    status: int
    # There is a line for each kernel that was saved or failed, and then any on the whole run.
    lines: tuple[str, ...]
    # These are the folders of the kernels that were captured, without an autotuner's losers.
    folders: tuple[Path, ...] = ()


def outcome_of(
    job: dict[str, Any],
    command: Sequence[str],
    cwd: Path,
    status: int,
    events: list[_Event],
    present: Target | None,
) -> Captured:
    def of_kind(kind: str) -> list[_Event]:
        return [each for each in events if each["event"] == kind]

    def would_have_seen(name: str) -> bool:
        is_wanted = not job["kernels"] or any(each in name for each in job["kernels"])
        return is_wanted and not status and all(each["name"] != name for each in failed)

    is_pretend = "pretend" in job and bool(of_kind("pretended") or not job["is_present"])
    failed, saved = of_kind("failed"), of_kind("saved")
    run = ProgramRun(list(command), cwd, job["pretend"] if is_pretend else None, would_have_seen)
    try:
        kept, retired = keep(Path(job["dump"]), taken_in(events), run)
    except OSError as error:
        raise InputError(
            f"{error.filename or job['dump']}: can't write it: {error.strerror}"
        ) from None
    folders = tuple(each.folder for each in kept)
    lines = [_kept(each) for each in kept] if is_pretend else settle_counts(events)
    lines += [
        f"{each['name']}: only its IR is saved, not how to compile it again: {each['fault']}"
        for each in of_kind("no recipe")
    ]
    lines += map(_retired, retired)
    if not is_pretend:
        if not saved:
            advice = (
                "" if present else "; that needs a GPU, or a pretend one, as with --target sm_90"
            )
            lines.append(f"the program launched no Triton kernel{advice}")
        return Captured(status or int(not saved), tuple(lines), folders)
    target = "{backend}:{arch}".format(**job["pretend"])
    lines += _passed_over(of_kind("passed over"), {each["name"] for each in failed})
    lines += dict.fromkeys(_failed(each, target) for each in failed)
    lines += [note for kind, note in _NOTES.items() if of_kind(kind)]
    if "shared_per_block" not in job["pretend"]:
        lines.append(f"{target} isn't in the table of targets, so its limits were made up")
    if not of_kind("pretended"):
        lines.append(_UNHOOKED)
    lines.append(_summary(job, target, len(kept), bool(failed), status))
    if status >= _SIGNALLED or not kept:
        return Captured(status or 1, tuple(lines), folders)
    return Captured(int(any(not each["is_caught"] for each in failed)), tuple(lines), folders)


def _summary(job: dict[str, Any], target: str, kept: int, has_failed: bool, status: int) -> str:
    if kept:
        said = f"captured {count(kept, 'kernel')} on a pretend {target}, where kernels don't run"
        if status:
            said += (
                f" and so checks may fail; the program ended with status {status}, "
                "and any launches after that are missing"
            )
        return said
    named = f" with {' or '.join(job['kernels'])} in its name" if job["kernels"] else ""
    ended = f", and ended with status {status}" if status else ""
    compiling = " that compiles" if has_failed else ""
    return f"on a pretend {target}, the program launched no Triton kernel{named}{compiling}{ended}"


def _passed_over(events: list[_Event], failed: set[str]) -> list[str]:
    """A real autotuner would stop at most errors, so they must not go unsaid."""
    faults: dict[str, list[str]] = {}
    for each in (event for event in events if event["name"] not in failed):
        faults.setdefault(each["name"], []).append(each["fault"])
    return [
        f"{name}: passed over {count(len(own), 'config')}; the first: {own[0]}"
        for name, own in faults.items()
    ]


def _failed(event: _Event, target: str) -> str:
    caught = ", and the error went to the program's `try`" if event["is_caught"] else ""
    return f"{event['fault']} ({event['name']} doesn't compile for {target}{caught})"


def _kept(kept: Kept) -> str:
    recipe, parts = kept.taken.recipe, [f"saved {kept.folder}"]
    if recipe and recipe["shown"] is not None and len(recipe["configs"]) > 1:
        shown = config_label(recipe["configs"][recipe["shown"]])
        parts.append(f"showing config {recipe['shown'] + 1} of {len(recipe['configs'])} ({shown})")
    elif recipe and len(recipe["configs"]) > 1:
        parts.append(
            f"showing a config that its autotuner made ({config_label(recipe['supplied'])})"
        )
    if not kept.taken.grid:
        parts.append("which was warmed up and never launched")
    if kept.edited:
        parts.append(f"keeping your edits to {' and '.join(kept.edited)}")
    return ", ".join(parts)


def _retired(retired: Retired) -> str:
    if retired.is_removed:
        return f"removed {retired.folder}, a launch from before the program changed"
    return f"{retired.folder} is from before the program changed; its files stay, as IR only"
