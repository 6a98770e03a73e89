"""Compiles a remembered launch again, from today's Python source, as far as TTGIR."""

from __future__ import annotations

import asyncio
import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..base.autotuning import Autotuning, autotuning_in
from ..base.files import InputError, read_text
from ..base.launch import LAUNCH_FILE, LAUNCH_FORMAT, Launch
from ..base.options import OPTION_NAMES
from ..base.sharing import Lane
from ..base.target import Target
from ..compiler.toolchain import usable_cores
from .child.signature import without_locations
from .emit_faults import SourceFault, SourceFrame, fault_of
from .emit_protocol import EmitJob, EmitReport
from .emit_workers import WarmWorker
from .labels import config_label, value_label
from .recipes import Recipe
from .saved import Saved

__all__ = ["Emitted", "Emitters", "Order", "SourceFault", "SourceFrame"]
_UNEXPLAINED = (
    "the source is unchanged, yet it compiles to other IR than was captured; the program may set "
    "a global or an option as it runs, so these figures may not be its own"
)


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    # The kernel is taken from this file, which is usually the recipe's own.
    file: Path
    target: Target
    # This indexes the autotuner's present list. None follows the config that was shown.
    config: int | None = None
    # These are constants, and options such as `num_warps`. They win over everything else.
    overrides: tuple[tuple[str, object], ...] = ()
    # These files are read as having this text, whatever is on disk.
    texts: tuple[tuple[Path, str], ...] = ()


@dataclass(frozen=True)
class Emitted:
    # Both are as `triton.compile` writes them, with locations. Gluon has no TTIR.
    ttir: str
    ttgir: str
    # This is what a dump's NAME.json would hold, less what only a full compile finds out.
    metadata: Mapping[str, Any]
    launch: Launch | None
    # These are the autotuner's present list, and the index of the one that was compiled.
    configs: tuple[str, ...]
    config: int | None
    # This gives each constexpr's value in words.
    constants: Mapping[str, str]
    # These are doubts that the user must see.
    notes: tuple[str, ...]
    # The host code changed in a way that couldn't be followed, so today's launch may differ.
    is_stale: bool
    # These are the user's source files that the result rests on.
    files: tuple[Path, ...]
    autotuning: Autotuning | None = None


class Emitters:
    """Keeps a warm worker for each interpreter and target. It may be used again once closed."""

    def __init__(self) -> None:
        self._workers: dict[tuple[str, Target], WarmWorker] = {}
        # A module that wasn't imported may have had an effect on the kernels of these files.
        self._eager: set[Path] = set()
        self._lane = Lane(usable_cores())

    async def emit(self, order: Order, python: str, seconds: float) -> Emitted | SourceFault:
        """Raises UnavailableError if the interpreter has no usable Triton."""
        for is_lazy in (True, False):
            job = replace(_job(order), is_lazy=is_lazy and order.recipe.file not in self._eager)
            report = await self.run(job, python, order.target, seconds)
            if isinstance(report, SourceFault):
                return report
            doubt = None if report.is_stale else _doubt(order, report)
            if doubt != _UNEXPLAINED or not job.is_lazy:
                break
            self._eager.add(order.recipe.file)
        assert isinstance(report, EmitReport)
        return Emitted(
            report.texts.get("ttir", ""),
            report.texts["ttgir"],
            report.metadata,
            None if doubt else _launch(report.launch, order.recipe),
            tuple(map(config_label, report.configs)),
            report.config,
            {name: value_label(value) for name, value in report.constants.items()},
            (*report.notes, *filter(None, [doubt])),
            report.is_stale or bool(doubt),
            tuple(map(Path, report.files)),
            _autotuning(order, report),
        )

    async def run(
        self, job: EmitJob, python: str, target: Target, seconds: float
    ) -> EmitReport | SourceFault:
        worker = self._workers.setdefault((python, target), WarmWorker(python, target))
        worker.want(["torch"] if job.record["host"]["has_torch"] else [])
        async with self._lane.turn():
            reply = await worker.run(job, seconds)
            if reply.data.may_be_lazy_fault:
                reply = await worker.run(replace(job, is_lazy=False), seconds)
        if reply.end == "ok" and reply.data.texts:
            return reply.data
        return fault_of(reply, Path(job.record["kernel"]["file"]), seconds)

    async def close(self) -> None:
        workers, self._workers = self._workers, {}
        await asyncio.gather(*(each.close() for each in workers.values()))


def _autotuning(order: Order, report: EmitReport) -> Autotuning | None:
    """The capture's measurement holds only for its own target, list and winner."""
    if report.config is None:
        return None
    today, then = Autotuning(tuple(report.configs), report.config, True), order.recipe.data
    is_as_captured = order.target == order.recipe.target and not order.overrides
    return replace(today, is_measured=is_as_captured and autotuning_in(then) == today)


def _job(order: Order) -> EmitJob:
    recipe = order.recipe
    record = _taken_from(recipe.data, os.path.abspath(order.file))
    modules = [record["kernel"], *record["host"]["modules"].values()]
    is_other_vendor = order.target.backend != recipe.target.backend
    # The other vendor may lack any option that the launch had.
    given = [*record["call"]["keywords"], *record["supplied"]] if is_other_vendor else []
    is_lenient = is_other_vendor or record["host"]["declared"] is not None
    return EmitJob(
        record,
        roots=[*record["path"], *(each["root"] for each in modules)],
        is_other_gpu=order.target != recipe.target,
        foreign_options=[*given, *OPTION_NAMES] if is_lenient else [],
        config=order.config,
        overrides=dict(order.overrides),
        texts={os.path.abspath(path): text for path, text in order.texts},
    )


def _taken_from(data: Mapping[str, Any], file: str) -> dict[str, Any]:
    """Puts another file in the place of the kernel's, with all of its checkout if it has one."""
    own, root = data["kernel"]["file"], data["kernel"]["root"]
    if os.path.realpath(own) == os.path.realpath(file):
        return dict(data)
    before, after = Path(own), Path(file)
    while before.name and before.name == after.name:
        before, after = before.parent, after.parent

    def moved(path: str) -> str:
        if Path(root).is_relative_to(before) and Path(path).is_relative_to(before):
            twin = after / Path(path).relative_to(before)
            return str(twin) if twin.exists() else path
        return path

    def within(part: Any) -> Any:
        if isinstance(part, list):
            return [within(each) for each in part]
        if not isinstance(part, dict):
            return part
        inner = {name: within(each) for name, each in part.items()}
        if {"file", "root"} <= part.keys():
            inner["file"] = file if part["file"] == own else moved(part["file"])
            inner["root"] = moved(part["root"])
        return inner

    paths = [moved(each) for each in data["path"]]
    return {**within(dict(data)), "path": [*paths, *data["path"]]}


def _launch(data: dict[str, Any] | None, recipe: Recipe) -> Launch | None:
    """If the capture saved no launch, its stand-ins for tensors had no true sizes."""
    try:
        manifest = LAUNCH_FORMAT.read(path := recipe.folder / LAUNCH_FILE)
        today = {**vars(manifest), "version": LAUNCH_FORMAT.version, "launch": data}
        today["more_launches"] = []
        return LAUNCH_FORMAT.load(today, path).launch if manifest.launch else None
    except InputError:
        return None


def _doubt(order: Order, report: EmitReport) -> str | None:
    """Catches what the recipe couldn't hold, such as a global that the program sets as it runs."""
    recipe, host, site = order.recipe, order.recipe.data["host"], order.recipe.data["site"]
    with suppress(InputError, OSError):
        if not host["frames"] and host["declared"] is None and site["digest"]:
            caller = Path(site["file"])
            if hashlib.sha256(caller.read_bytes()).hexdigest() != site["digest"]:
                return f"{caller.name}, which launches the kernel, has changed: capture it again"
        is_as_captured = (order.target, report.config) == (recipe.target, recipe.shown)
        is_as_captured &= report.metadata["triton_version"] == recipe.data["triton"]
        if is_as_captured and report.is_unedited and not order.overrides:
            # Warp specialisation orders its ops differently from run to run, so TTIR is compared.
            stage = "ttir" if "ttir" in report.texts else "ttgir"
            captured, now = (
                read_text(Saved.read(recipe.folder).stock(stage)).text,
                report.texts[stage],
            )
            if captured != now and _plain(captured) != _plain(now):
                return _UNEXPLAINED
    return None


def _plain(ir: str) -> list[str]:
    return without_locations(ir).split()
