"""Tells the parent what the program's processes did, through files in its scratch folder."""

from __future__ import annotations

import atexit
import json
import os
import time
import uuid
from typing import Any

from .dumps import plain_options

VARIABLE = "WARPLENS_HOOK"
_job: dict[str, Any] = {}


def job() -> dict[str, Any]:
    """It is empty in a process that no `dump` or `run` started."""
    if not _job:
        _job.update(json.loads(os.environ.get(VARIABLE, "{}")))
    return _job


def note(event: dict[str, Any]) -> None:
    """Appends one short line at a time, so that several processes can share the file."""
    if job():
        with open(job()["events"], "a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")


def is_wanted(name: str) -> bool:
    return not job()["kernels"] or any(each in name for each in job()["kernels"])


class Handed:
    """A kernel that was handed to the parent, which alone decides what becomes of its folder."""

    def __init__(self, stages: dict[str, str], metadata: dict[str, Any], **rest: Any) -> None:
        self._path = os.path.join(os.path.dirname(job()["events"]), f"{uuid.uuid4().hex}.json")
        self._launches = 0
        options = {**plain_options(metadata), "target": metadata["target"]}
        with open(self._path, "w", encoding="utf-8") as file:
            json.dump({"stages": stages, "metadata": options, **rest}, file)
        self._report()
        atexit.register(self._report)

    def count(self) -> None:
        """It reports at exit, and also early on and at each doubling in case of a kill."""
        self._launches += 1
        if self._launches < 100 or not self._launches & (self._launches - 1):
            self._report()

    def _report(self) -> None:
        note({"event": "captured", "record": self._path, "launches": self._launches})


class Tally:
    """Counts launches. It holds no kernel, since one that lived until exit would be a leak."""

    def __init__(self, **event: Any) -> None:
        self.counts: dict[str, int] = {}
        self._event = {**event, "by": uuid.uuid4().hex, "counts": self.counts}
        self._process, self._due = os.getpid(), 0.0
        atexit.register(self._report)

    def add(self, outcome: str) -> None:
        """It reports at exit, and in case of a kill also early on and then once a second."""
        number = self.counts[outcome] = self.counts.get(outcome, 0) + 1
        if number < 100 or time.monotonic() > self._due:
            self._report()

    def _report(self) -> None:
        self._due = time.monotonic() + 1
        if os.getpid() == self._process:
            note(self._event)
