"""Stands between a program and its Triton launches, to save them or to send them to edited IR.

Every launch, torch.compile's too, goes through `CompiledKernel.run`. Swapping the kernel there
leaves Triton's cache as stock Triton would, and catches launches from a warm cache.
"""

from __future__ import annotations

import sys
from typing import Any

from . import calls, events, signature, trials
from .overriding import Override
from .patching import after_import
from .probe import has_torch_for
from .recording import Recorder
from .swapping import metadata_of, stages_of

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
        self._kernel, self._launch = kernel, launch
        self._metadata, self._stages = metadata_of(kernel), stages_of(kernel)
        self._override = None if "dump" in job else Override(kernel)
        self._recorder = Recorder(self._stages, self._metadata)
        self._is_noted = False
        self._handed: events.Handed | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launch, name)

    def __call__(self, *arguments: Any) -> Any:
        types = self._kernel.src.signature.values()
        values = list(signature.flattened(types, arguments[_PREAMBLE:]))
        if self._override:
            return self._override.launch(self._kernel, self._launch, arguments, values)
        grid = [int(each) for each in arguments[:3]]
        if all(grid) and "ttgir" in self._stages and events.is_wanted(self._metadata["name"]):
            self._recorder.launched(grid, values)
            # Of an autotuner's trials, only the winner gets a recipe.
            if not trials.is_trying():
                self._hand_over(grid)
        return self._launch(*arguments)

    def _hand_over(self, grid: list[int]) -> None:
        if not self._is_noted:
            self._is_noted = True
            call, warmed = calls.current(), vars(self._kernel).get("_warplens_recipe")
            recipe = calls.recipe_of(call) if call and call.function else warmed
            if recipe:
                own = {"recipe": recipe, "grid": grid, "launch": None}
                self._handed = events.Handed(self._stages, self._metadata, **own)
        if self._handed:
            self._handed.count()
