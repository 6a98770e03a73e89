"""A Python file in an editor: what is compiled when it is saved, and in which order."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...base.settings import Settings
from ...base.target import Target
from ..host import Host
from ..open_text import Listener
from .instance import Instance
from .launches import Launches
from .snapshot import PythonSnapshot

_T = TypeVar("_T")


@dataclass(frozen=True)
class Basis:
    """All that a file's results rest on, apart from the other source files."""

    text: str
    settings: Settings
    launches: Launches
    # This interpreter may run the user's code. With None, nothing runs.
    runs: str | None


class OpenPython:
    """Only saved text is compiled, as compiling Python means running it."""

    def __init__(self, host: Host, path: Path, listener: Listener) -> None:
        self._host, self.path, self._listener = host, path, listener
        self.basis: Basis | None = None
        self.snapshot: PythonSnapshot | None = None
        self.is_compiling = self.is_expired = False
        # The user's choices: a launch's key for each kernel, and a config for each key.
        self._keys: dict[str, str] = {}
        self._configs: dict[str, int] = {}
        # This is the kernel at the cursor, which is compiled first.
        self.in_sight = ""
        self._unanswered: set[asyncio.Future[Any]] = set()

    @property
    def instances(self) -> list[Instance]:
        return self.snapshot.results.instances if self.snapshot else []

    @property
    def kernels(self) -> list[str]:
        """These have launches. The one in sight is first."""
        recipes = self.snapshot.recipes if self.snapshot else ()
        names = dict.fromkeys(each.kernel for each in recipes)
        return sorted(names, key=lambda name: name != self.in_sight)

    def launches_of(self, kernel: str) -> list[Instance]:
        """It gives one instance of each launch."""
        found: dict[str, Instance] = {}
        for each in (each for each in self.instances if each.recipe.kernel == kernel):
            found.setdefault(each.recipe.key, each)
        return list(found.values())

    def shown(self, kernel: str) -> list[Instance]:
        """It gives the chosen launch for each target, or the first for one that lacks it."""
        own = [each for each in self.instances if each.recipe.kernel == kernel]
        key = self._keys.get(kernel, own[0].recipe.key if own else "")
        found: dict[Target, Instance] = {}
        for each in sorted(own, key=lambda each: each.recipe.key != key):
            found.setdefault(each.target, each)
        return list(found.values())

    def choose(self, kernel: str, key: str, config: int | None) -> None:
        self._keys[kernel], self.in_sight = key, kernel
        is_same = self._configs.pop(key, None) == config
        self._configs |= {} if config is None else {key: config}
        if self.basis and not is_same:
            self.compile(self.basis)
        self._listener.changed()

    def compile(self, basis: Basis) -> None:
        """It drops the results so far, and all the work on them."""
        self.drop()
        self.basis = basis
        snapshot = self.snapshot = self._host.python(
            basis.text,
            self.path,
            basis.settings,
            basis.launches,
            runs=basis.runs,
            configs=self._configs,
            both_vendors=True,
            announce=self._listener.changed,
        )
        self.is_compiling = bool(snapshot.choices) and basis.settings.compile
        if self.is_compiling:
            self.start("compile", lambda: self._compile(snapshot))

    def start(self, purpose: Hashable, work: Callable[[], Awaitable[object]]) -> None:
        """It runs a front end's own work, until the next compile."""
        self._host.scheduler.start(self, purpose, work)

    def ask(self, work: Callable[[], Awaitable[_T]]) -> asyncio.Future[_T | None]:
        """The answer is None if another compile, or an error, comes first."""
        answer: asyncio.Future[_T | None] = asyncio.get_running_loop().create_future()

        async def run() -> None:
            found = None
            try:
                found = await work()
            finally:
                self._settle(answer, found)

        self._unanswered.add(answer)
        self.start(answer, run)
        return answer

    def announce(self) -> None:
        self._listener.changed()

    def bring_to_front(self) -> None:
        self._host.scheduler.bring_to_front(self)

    def keep_in_front(self) -> None:
        self._host.scheduler.keep_in_front(self)

    def expire(self) -> None:
        """The work stops, and the next basis is compiled even if it is the same."""
        self._host.scheduler.cancel_all(self)
        for answer in list(self._unanswered):
            self._settle(answer, None)
        self.is_expired = True

    def drop(self) -> None:
        self.expire()
        self.basis, self.snapshot, self.is_compiling = None, None, False
        self.is_expired = False

    def close(self) -> None:
        self.drop()
        self._host.scheduler.forget(self)

    def _settle(self, answer: asyncio.Future[Any], found: object) -> None:
        self._unanswered.discard(answer)
        if not answer.done():
            answer.set_result(found)

    async def _compile(self, snapshot: PythonSnapshot) -> None:
        """The order is decided anew after each launch, as the cursor may have moved."""
        left = dict.fromkeys(each.recipe.key for each in snapshot.choices)
        try:
            with self._listener.working("Compiling"):
                while left:
                    shown = (e.recipe.key for kernel in self.kernels for e in self.shown(kernel))
                    key = next((each for each in shown if each in left), next(iter(left)))
                    del left[key]
                    async with self._host.scheduler.turn(self):
                        await snapshot.complete_launch(key)
        finally:
            if self.snapshot is snapshot:
                self.is_compiling = False
                self._listener.changed()
        with self._host.scheduler.speculating(self):
            await snapshot.try_configs()
            await snapshot.shrink_crashes()
