"""Stands between a program and its Triton launches, to save them or to send them to edited IR.

Every launch, torch.compile's too, goes through `CompiledKernel.run`. Swapping the kernel there
leaves Triton's cache as stock Triton would, and catches launches from a warm cache.
"""

from __future__ import annotations

import atexit
import os
import sys
from typing import Any

from . import calls, events, signature, trials
from .patching import after_import
from .probe import has_torch_for
from .recording import Recorder

# A kernel's own arguments come after the grid's three, the stream, the function, two of metadata
# and two hooks.
_PREAMBLE = 9


def install() -> None:
    job = events.job()
    if not job:
        return
    after_import("triton.compiler.compiler", _check_release)
    device = job.get("pretend")
    if device and not (job["is_present"] and has_torch_for(device["backend"])):
        from . import capturing

        capturing.install(device)
        return
    if "dump" in job:
        calls.install(_warmed_up)
        trials.install()
    after_import("triton.compiler.compiler", lambda module: _patch(module.CompiledKernel, job))


def _is_supported(kernel_class: Any) -> bool:
    return isinstance(vars(kernel_class).get("run"), property)


def _check_release(compiler: Any) -> None:
    if not _is_supported(compiler.CompiledKernel):
        events.note({"event": "unsupported", "triton": sys.modules["triton"].__version__})


def _patch(kernel_class: Any, job: dict[str, Any]) -> None:
    original = vars(kernel_class).get("run")

    def run(kernel: Any) -> Any:
        if "_warplens" not in vars(kernel):
            kernel._warplens = _Launcher(kernel, original.__get__(kernel), job)
        return kernel._warplens

    if _is_supported(kernel_class):
        kernel_class.run = property(run)


def _warmed_up(kernel: Any, call: calls.Call) -> None:
    """The program may go on to launch the compiled kernel itself, outside any call."""
    if "_warplens_recipe" not in vars(kernel):
        kernel._warplens_recipe = calls.recipe_of(call)


class _Launcher:
    def __init__(self, kernel: Any, launch: Any, job: dict[str, Any]) -> None:
        self._kernel, self._launch, self._job = kernel, launch, job
        self._metadata = {**kernel.metadata._asdict(), "target": vars(kernel.metadata.target)}
        self._stages = {
            stage: kernel.asm[stage] for stage in ("ttir", "ttgir") if stage in kernel.asm
        }
        self._identity = signature.identity(next(iter(self._stages.values()), ""), self._metadata)
        self._override = job.get("overrides", {}).get(self._identity)
        self._edited: Any = None
        self._promised: list[tuple[str, str, int]] = []
        self._launches: dict[str, int] = {}
        self._is_noted = False
        self._recorder = Recorder(self._stages, self._metadata)
        self._handed: events.Handed | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launch, name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        grid, stream = list(arguments[:3]), arguments[3]
        values = list(
            signature.flattened(self._kernel.src.signature.values(), arguments[_PREAMBLE:])
        )
        if "dump" in self._job:
            if all(grid) and self._is_wanted:
                self._recorder.launched([int(each) for each in grid], values)
                self._hand_over(grid)
        elif self._override:
            edited = self._compiled()
            refusal = signature.broken_promise(self._promised, values)
            self._count(refusal or "edited")
            if not refusal:
                return edited[tuple(grid)](*values, stream=stream)
        else:
            self._count("stock")
        return self._launch(*arguments, **keywords)

    def _count(self, outcome: str) -> None:
        """Counts a launch. It reports at exit, and also at each doubling in case of a kill."""
        if not self._launches:
            atexit.register(self._report)
        count = self._launches[outcome] = self._launches.get(outcome, 0) + 1
        if not count & (count - 1):
            self._report()

    def _report(self) -> None:
        own = {"name": self._metadata["name"], "identity": self._identity, "counts": self._launches}
        events.note({"event": "launched", "by": f"{os.getpid()}-{id(self)}", **own})

    def _compiled(self) -> Any:
        if self._edited is None:
            import triton

            with open(self._override["path"], encoding="utf-8") as file:
                self._promised = signature.parameters(file.read())
            edited = triton.compile(self._override["path"], options=self._override["options"])
            edited._init_handles()
            edited._warplens = edited._run
            self._edited = edited
        return self._edited

    @property
    def _is_wanted(self) -> bool:
        return "ttgir" in self._stages and events.is_wanted(self._metadata["name"])

    def _hand_over(self, grid: list[int]) -> None:
        """Of an autotuner's trials, only the winner gets a recipe."""
        call = calls.current()
        if trials.is_trying():
            return
        if not self._is_noted and self._is_wanted:
            self._is_noted = True
            warmed = vars(self._kernel).get("_warplens_recipe")
            recipe = calls.recipe_of(call) if call and call.function else warmed
            if recipe:
                own = {"recipe": recipe, "grid": [int(each) for each in grid], "launch": None}
                self._handed = events.Handed(self._stages, self._metadata, **own)
        if self._handed:
            self._handed.count()
