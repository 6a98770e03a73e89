"""Tells an autotuner's trials, Triton's or torch.compile's, from the program's own launches."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from .patching import after_import, wrap

_INDUCTOR = "torch._inductor.runtime.triton_heuristics"
# These methods time the kernels that they launch. A release may lack any of them.
_TIMERS = (
    ("triton.runtime.autotuner", "Autotuner", "_bench"),
    (_INDUCTOR, "CachingAutotuner", "bench"),
    ("torch._inductor.autotune_process", "BenchmarkRequest", "benchmark"),
    ("torch._inductor.codegen.multi_kernel", "MultiKernelCall", "benchmark_sub_kernels"),
)
# One call of these holds all of its trials, and then the winner's launch.
_TUNERS = (("triton.runtime.autotuner", "Autotuner", "run"), (_INDUCTOR, "CachingAutotuner", "run"))


class Scope(ExitStack):
    """Holds what the launches of one call share, until that call ends."""

    def __init__(self) -> None:
        super().__init__()
        self.shared: dict[object, Any] = {}


class _State(threading.local):
    is_trying = False
    scope: Scope | None = None


_state = _State()


def is_trying() -> bool:
    return _state.is_trying


def is_first_in_call(key: object) -> bool:
    """Says whether the autotuner's call that is under way meets this key for the first time."""
    if _state.scope is None or key in _state.scope.shared:
        return False
    _state.scope.shared[key] = None
    return True


@contextmanager
def scope() -> Iterator[Scope]:
    """Gives the scope of the autotuner's call that is under way, or else a new one."""
    if _state.scope is not None:
        yield _state.scope
        return
    with Scope() as own:
        _state.scope = own
        try:
            yield own
        finally:
            _state.scope = None


def _timed(original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    was_trying, _state.is_trying = _state.is_trying, True
    try:
        return original(*arguments, **keywords)
    finally:
        _state.is_trying = was_trying


def _tuned(original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    with scope():
        return original(*arguments, **keywords)


def _change(owner: str, method: str, around: Any, module: Any) -> None:
    if hasattr(getattr(module, owner, None), method):
        wrap(getattr(module, owner), method, around)


def install() -> None:
    for places, around in ((_TIMERS, _timed), (_TUNERS, _tuned)):
        for module, owner, method in places:
            after_import(module, partial(_change, owner, method, around))
