"""Saves and counts the launches of one compiled kernel on a real GPU."""

from __future__ import annotations

import os
import shutil
import uuid
from contextlib import suppress
from typing import Any

from . import dumps, events, trials
from .contents import StorageCopy

_MOST_LAUNCHES = 4


class Recorder:
    """Several processes may share a folder, so its manifest alone says what has been saved."""

    def __init__(self, stages: dict[str, str], metadata: dict[str, Any]) -> None:
        self._stages, self._metadata, self._job = stages, metadata, events.job()
        self._folder = ""
        self._tally: events.Tally | None = None
        # These are the shapes of the program's saved launches, in the manifest's order.
        self._shapes: list[object] = []
        self._has_failed = False
        self._faults: set[str] = set()

    def launched(self, grid: list[int], values: list[Any]) -> None:
        is_trial, place = trials.is_trying(), "other"
        was_tried = self._tally and "trial" in self._tally.counts
        if is_trial and not trials.is_first_in_call(self) and was_tried:
            return
        # The program must go on whatever happens here.
        try:
            if not self._has_failed:
                self._find_folder(is_trial)
                place = self._place_of(grid, values, is_trial)
        except Exception as error:
            self._has_failed = True
            self._note_fault(str(error))
        if self._tally:
            self._tally.add("trial" if is_trial else place)

    def _note(self, **rest: Any) -> None:
        own = {"event": "saved", "name": self._metadata["name"], "folder": self._folder}
        events.note({**own, **rest})

    def _note_fault(self, fault: str) -> None:
        if fault not in self._faults:
            self._faults.add(fault)
            self._note(fault=fault)

    def _find_folder(self, is_trial: bool) -> None:
        if not self._folder:
            with dumps.locked(self._job["dump"]):
                self._folder = dumps.home(self._job["dump"], self._stages, self._metadata, is_trial)
            self._tally = events.Tally(event="counted", folder=self._folder)
            self._note()

    def _place_of(self, grid: list[int], values: list[Any], is_trial: bool) -> str:
        """Gives the number of the saved launch that this one is like, and saves it if need be."""
        import torch

        from .launches import described

        launch, tensors = described(grid, values)
        shape = dumps.shape_of(launch)
        if is_trial or (shape not in self._shapes and len(self._shapes) < _MOST_LAUNCHES):
            if torch.cuda.is_current_stream_capturing():
                self._note_fault("it was only launched while a CUDA graph was captured")
                return "other"
            # This may wait for another process's kernel, so it must not hold the lock.
            torch.cuda.synchronize()
            with dumps.locked(self._job["dump"]), trials.scope() as scope:
                self._save(launch, tensors, is_trial, scope)
        return str(self._shapes.index(shape)) if shape in self._shapes else "other"

    def _save(
        self, launch: dict[str, Any], tensors: list[Any], is_trial: bool, scope: trials.Scope
    ) -> None:
        """A trial's launch has a count of 0, and gives way to the program's first."""
        manifest, held = dumps.read_manifest(self._folder)
        own = [each for each in held if each.get("count", 1)]
        self._shapes = [dumps.shape_of(each) for each in own]
        if not is_trial and (dumps.shape_of(launch) in self._shapes or len(own) >= _MOST_LAUNCHES):
            return
        # A trial that saves nothing still takes the snapshot, before it spoils the winner's data.
        snapshot = self._snapshot(launch, tensors, scope)
        if is_trial and held:
            return
        names, flags = snapshot.put_in(self._folder, may_copy=not is_trial)
        for storage, name in zip(launch["storages"], names):
            storage["saved"] = bool(name)
        own.append({**launch, "count": int(not is_trial), "data": names})
        manifest |= {"launch": own[0], "more_launches": own[1:]}
        if not is_trial:
            manifest |= {"is_trial": False, "count": max(manifest.get("count", 1), len(own))}
            self._shapes.append(dumps.shape_of(launch))
            self._note(left_out=flags)
        dumps.write_json(os.path.join(self._folder, dumps.MANIFEST), manifest)
        for name in _names_in(held) - _names_in(own):
            with suppress(OSError):
                os.unlink(dumps.data_path(self._folder, name))

    def _snapshot(
        self, launch: dict[str, Any], tensors: list[Any], scope: trials.Scope
    ) -> StorageCopy:
        """It goes by sizes, not addresses, since torch.compile gives each trial its own copies."""
        from .launches import contents_of

        sizes = [each["bytes"] for each in launch["storages"]]
        key = self._metadata["name"], *sizes
        if key not in scope.shared:
            root, job = self._job["dump"], self._job
            scratch = os.path.join(root, f"{job['scratch']}-{uuid.uuid4().hex}")
            scope.callback(shutil.rmtree, scratch, ignore_errors=True)
            snapshot = StorageCopy(root, scratch, job["bytes"], job["total_bytes"])
            snapshot.take(sizes, lambda number: contents_of(tensors[number]))
            scope.shared[key] = snapshot
        found: StorageCopy = scope.shared[key]
        return found


def _names_in(launches: list[dict[str, Any]]) -> set[str]:
    return {name for each in launches for name in each.get("data", ()) if name}
