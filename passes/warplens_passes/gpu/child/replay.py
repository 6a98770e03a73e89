"""Replays a saved launch with one kernel after another. A JSON line in gets a JSON line out."""

from __future__ import annotations

import json
import random
import sys
from statistics import fmean
from typing import Any

from .running import fault_of, launcher, replier, start_gpu

# This exceeds any L2 cache.
_FLUSH_BYTES = 256 << 20
# These keep the GPU busy while a round is queued, so that no sample includes a wait for the host.
_LEAD_FLUSHES = 12
_SAMPLES = 5
# Where its code lands in memory changes a kernel's time, so each is loaded several times.
_COPIES = 5


def main() -> None:
    reply, replay = replier(), Replay()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply(getattr(replay, request.pop("do"))(**request))
        except Exception as error:
            reply(fault_of(error))


class Replay:
    def __init__(self) -> None:
        self._machine = start_gpu()
        self._kernels: dict[tuple[str, int], Any] = {}

    def describe(self) -> dict[str, Any]:
        return self._machine

    def load(self, launch: dict[str, Any], folder: str) -> dict[str, Any]:
        import torch

        from .launches import load

        self._torch, self._grid = torch, launch["grid"]
        self._kernels.clear()
        self._values, self._storages = load(launch, folder, "cuda")
        self._saved = [each.clone() for each in self._storages]
        self._flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")
        self._written: set[int] = set()
        return {}

    def _runner(self, kernel: dict[str, Any], copy: int = 0) -> Any:
        key = kernel["digest"], copy
        if key not in self._kernels:
            self._kernels[key] = launcher(kernel, self._grid, self._values)
        return self._kernels[key]

    def _results(self, runner: Any, shifted: bool) -> list[Any]:
        """Shifted data shows a missing write, even if the saved output already held the answer.

        Each storage moves by its own amount, or an elementwise answer would move with its input.
        Integers stay, since they may be indices.
        """
        before = [
            s.view(self._torch.uint8).roll(places * s.element_size()).view(s.dtype)
            if shifted and s.dtype.is_floating_point
            else s
            for places, s in enumerate(self._saved, 1)
        ]
        for storage, data in zip(self._storages, before):
            storage.copy_(data)
        runner(*self._values)
        self._torch.cuda.synchronize()
        pairs = enumerate(zip(self._storages, before))
        uint8 = self._torch.uint8
        self._written |= {
            n for n, (a, b) in pairs if not self._torch.equal(a.view(uint8), b.view(uint8))
        }
        return [each.clone() for each in self._storages]

    def compare(self, a: dict[str, Any], b: dict[str, Any], rounds: int) -> dict[str, Any]:
        """Compares every storage. It also reruns `a`, which atomics can make differ from itself."""
        from .comparing import distance

        worst: dict[str, Any] = {}
        for shifted in (False, True):
            reference = self._results(self._runner(a), shifted)
            for key, kernel in (("own", a), ("outputs", b)):
                found: list[Any] = [
                    *map(distance, reference, self._results(self._runner(kernel), shifted))
                ]
                pairs = zip(worst.get(key, found), found)
                worst[key] = [[max(both) for both in zip(*pair)] for pair in pairs]
        return {**worst, "written": sorted(self._written), "rounds": self._rounds(a, b, rounds)}

    def _rounds(self, a: dict[str, Any], b: dict[str, Any], rounds: int) -> list[list[float]]:
        """Times both kernels. A round's figure is the mean without its best and worst sample.

        Chance decides which goes first. A fixed pattern beats against the GPU's own rhythms.
        """
        pairs = [(self._runner(a, n), self._runner(b, _COPIES + n)) for n in range(_COPIES)]
        pending = []
        for storage, data in zip(self._storages, self._saved):
            storage.copy_(data)
        for number in range((rounds + 1) * _SAMPLES):
            for _ in range(0 if number % _SAMPLES else _LEAD_FLUSHES):
                self._flush.zero_()
            turn = random.choice((-1, 1))
            runners = pairs[number // _SAMPLES % _COPIES]
            pending.append([self._timed(each) for each in runners[::turn]][::turn])
        self._torch.cuda.synchronize()
        times = [[start.elapsed_time(end) for start, end in pair] for pair in pending[_SAMPLES:]]
        groups = (times[n : n + _SAMPLES] for n in range(0, len(times), _SAMPLES))
        return [[fmean(sorted(side)[1:-1]) for side in zip(*group)] for group in groups]

    def _timed(self, runner: Any) -> tuple[Any, Any]:
        for number in self._written:
            self._storages[number].copy_(self._saved[number])
        self._flush.zero_()
        start, end = (self._torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        runner(*self._values)
        end.record()
        return start, end
