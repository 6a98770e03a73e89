"""Sends the launches of one compiled kernel to the user's edit of it, and counts them."""

from __future__ import annotations

import copy
import functools
import json
from typing import Any

from . import events, signature, trials
from .swapping import first_line, metadata_of, replacement, stages_of

# A launcher is given the grid's three, the stream, the function and the packed metadata, in order.
_FUNCTION = 4


@functools.cache
def _dumped() -> dict[str, list[dict[str, Any]]]:
    """Gives the dump's folders for each identity. They are too many for a variable."""
    with open(events.job()["overrides"], encoding="utf-8") as file:
        return dict(json.load(file))


def _folder_of(kernel: Any) -> dict[str, Any]:
    """The folders of two targets can share an identity. An edited one wins, and then this GPU's."""
    own = metadata_of(kernel)
    alike = _dumped().get(signature.identity_of(stages_of(kernel), own), ())
    return max(
        (each for each in alike if signature.has_options(own, each["stock"])),
        key=lambda each: (bool(each["edit"]), each["stock"].get("target") == own["target"]),
        default={"folder": "", "edit": None},
    )


class Override:
    def __init__(self, kernel: Any) -> None:
        found = _folder_of(kernel)
        self._edit, self._folder = found["edit"], found["folder"]
        self._tally = events.Tally(event="launched", name=kernel.name, folder=self._folder)
        self._edited: Any = None
        self._fault = ""
        self._promised: list[tuple[str, str, int]] = []

    def launch(self, kernel: Any, stock: Any, arguments: tuple[Any, ...], values: list[Any]) -> Any:
        if not self._edit:
            if not trials.is_trying():
                self._tally.add("stock")
            return stock(*arguments)
        if self._edited is None and not self._fault:
            self._load(kernel)
        if refusal := self._fault or signature.broken_promise(self._promised, values):
            self._tally.add(refusal)
            return stock(*arguments)
        self._tally.add("trial" if trials.is_trying() else "edited")
        edited = self._edited
        handles = edited.function, edited.packed_metadata
        return edited._run(*arguments[:_FUNCTION], *handles, *arguments[_FUNCTION + 2 :])

    def _load(self, kernel: Any) -> None:
        # The compiler may take the whole process down.
        events.note({"event": "compiling", "folder": self._folder})
        try:
            with open(self._edit["path"], encoding="utf-8") as file:
                self._promised = signature.parameters(file.read())
            changes = replacement(kernel, **self._edit)
            edited = copy.copy(kernel)
            vars(edited).update(changes)
            del edited._warplens
            edited._init_handles()
            self._edited = edited
        except Exception as error:
            self._fault = f"it can't be compiled and loaded: {first_line(error)}"
