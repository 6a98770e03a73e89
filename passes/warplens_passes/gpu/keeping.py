"""Puts what a run captured into the dump, beside or in place of what earlier runs left there."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.files import InputError
from ..base.target import Target, parse_target
from .child import dumps
from .child.dumps import SOURCE
from .child.signature import identity_of
from .devices import described
from .recipes import RECIPE_FORMAT, Recipe, read_recipes
from .saved import Saved


@dataclass
class Taken:
    """One specialisation of a kernel, as `child/events.py` handed it over."""

    stages: dict[str, str]
    metadata: dict[str, Any]
    recipe: dict[str, Any] | None
    grid: list[int] | None
    launch: dict[str, Any] | None
    launches: int

    @property
    def name(self) -> str:
        return dumps.file_name(self.metadata)

    @property
    def target(self) -> Target:
        return parse_target("{backend}:{arch}".format(**self.metadata["target"]))

    @property
    def identity(self) -> str:
        return identity_of(self.stages, self.metadata)

    @property
    def origin(self) -> tuple[Path, str] | None:
        kernel = self.recipe["kernel"] if self.recipe else None
        return (Path(kernel["file"]), kernel["name"]) if kernel else None


def taken_in(events: Sequence[dict[str, Any]]) -> list[Taken]:
    """Gives each specialisation once, though several calls or processes may have launched it."""
    counts = {each["record"]: each["launches"] for each in events if each["event"] == "captured"}
    records = [Taken(**json.loads(Path(p).read_text()), launches=n) for p, n in counts.items()]
    launched = {each.origin for each in records if each.grid}
    found: dict[object, Taken] = {}
    for each in records:
        if each.grid:
            options = {k: v for k, v in each.metadata.items() if k not in dumps.MEASURED}
            key: object = each.identity, each.origin, json.dumps(options, sort_keys=True)
        elif each.origin in launched or not each.recipe:
            continue
        else:
            # Warming an autotuner up compiles all of its configs for one call.
            key = each.recipe["key"]
        if (first := found.setdefault(key, each)) is not each:
            first.launches += each.launches
    return list(found.values())


@dataclass(frozen=True)
class ProgramRun:
    command: list[str]
    cwd: Path
    # This is the pretend GPU, or None for a real one.
    device: dict[str, Any] | None
    # It tells whether a kernel of this name would have been captured, had it been launched.
    would_have_seen: Callable[[str], bool]


@dataclass(frozen=True)
class Kept:
    folder: Path
    taken: Taken
    # These are the files that the user had edited, which were left as they are.
    edited: tuple[str, ...]


@dataclass(frozen=True)
class Retired:
    folder: Path
    is_removed: bool


def keep(dump: Path, taken: list[Taken], run: ProgramRun) -> tuple[list[Kept], list[Retired]]:
    earlier = {each.folder: each for each in read_recipes(dump)[0]}
    homes: list[Path | None] = []
    for each in taken:
        homes.append(_home(dump, each, earlier, homes))
    outdated = [
        recipe
        for folder, recipe in earlier.items()
        if folder not in homes and _is_outdated(recipe, taken, run)
    ]
    retired = [_retire(each) for each in outdated]
    others = (
        each for each in earlier.values() if each.folder not in homes and each not in outdated
    )
    first = max((each.data["order"] for each in others), default=-1) + 1
    # Capturing one target again must not put it behind the others.
    first = min([first, *(earlier[each].data["order"] for each in homes if each in earlier)])
    kept = []
    for order, (each, home) in enumerate(zip(taken, homes, strict=True), first):
        folder = home or Path(dumps.new_folder(str(dump), each.name))
        kept.append(Kept(folder, each, _write(folder, each, is_new=home is None)))
        if each.recipe:
            _write_recipe(folder, each, run, order)
    # A folder that was removed and made again was simply replaced.
    return kept, [each for each in retired if not (each.is_removed and each.folder.exists())]


def _home(
    dump: Path, taken: Taken, earlier: dict[Path, Recipe], claimed: list[Path | None]
) -> Path | None:
    """Finds the folder that holds this specialisation already."""
    found = dumps.folders_of(str(dump), taken.identity, taken.metadata)
    for folder in map(Path, found):
        recipe = earlier.get(folder)
        is_anothers = (
            recipe and recipe.file.exists() and (recipe.file, recipe.kernel) != taken.origin
        )
        if folder not in claimed and not is_anothers:
            return folder
    return None


def _is_outdated(recipe: Recipe, taken: list[Taken], run: ProgramRun) -> bool:
    """Another command's launches stay for as long as the files that they came from do."""
    targets = {each.target for each in taken}
    if recipe.target not in targets:
        return False
    is_seen = any(each.origin == (recipe.file, recipe.kernel) for each in taken)
    if (recipe.data["command"], Path(recipe.data["cwd"])) == (run.command, run.cwd):
        return is_seen or run.would_have_seen(recipe.kernel)
    site = recipe.data["site"]
    digests = {**recipe.digests, Path(site["file"]): site["digest"]}
    return is_seen and any(_digest(file) != digest for file, digest in digests.items())


def _digest(file: Path) -> str:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""


def _edited(folder: Path) -> list[str]:
    """Names the files that differ from Triton's."""
    pairs = ((folder / each.name, each) for each in sorted((folder / dumps.STOCK).glob("*")))
    return [own.name for own, stock in pairs if _digest(own) not in ("", _digest(stock))]


def _retire(recipe: Recipe) -> Retired:
    """A folder that holds anything of the user's, or a real GPU's data, loses only its recipe."""
    folder = recipe.folder
    (folder / SOURCE).unlink()
    ours = {dumps.STOCK, dumps.MANIFEST, *(each.name for each in (folder / dumps.STOCK).glob("*"))}
    if folder.is_symlink() or _edited(folder) or {each.name for each in folder.iterdir()} - ours:
        return Retired(folder, is_removed=False)
    shutil.rmtree(folder)
    return Retired(folder, is_removed=True)


def _write(folder: Path, taken: Taken, is_new: bool) -> tuple[str, ...]:
    """The same kernel may have moved to other lines, so its files are written again."""
    edited = [] if is_new else _edited(folder)
    has_data = False
    with suppress(InputError):
        has_data = dumps.has_data(str(folder)) and Saved.read(folder).launch is not None
    manifest = dumps.write_files(str(folder), taken.stages, taken.metadata, edited)
    if not has_data:
        manifest |= {"launch": taken.launch, "count": taken.launches}
        dumps.write_json(str(folder / dumps.MANIFEST), manifest)
    return tuple(edited)


def _write_recipe(folder: Path, taken: Taken, run: ProgramRun, order: int) -> None:
    table = {
        **(taken.recipe or {}),
        "version": RECIPE_FORMAT.version,
        "target": run.device or described(taken.target),
        "is_pretend": run.device is not None,
        "command": run.command,
        "cwd": str(run.cwd),
        "folder": str(folder.resolve()),
        "order": order,
        "grid": taken.grid or [],
        "launches": taken.launches,
    }
    RECIPE_FORMAT.write(folder / SOURCE, RECIPE_FORMAT.load(table, folder / SOURCE))
