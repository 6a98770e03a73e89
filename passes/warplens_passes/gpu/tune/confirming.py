"""Measures the best trials again. The best of many noisy figures is too high to be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...base.tuned import Gain
from ..bench import ROUNDS, Bench
from ..binaries import Binary, KernelFaultError
from ..measurement import Measurement, overall_speed_up
from .judging import Judge
from .subject import TuningSubject
from .trials import Trial

# A trial that gained less in the search isn't measured again.
_PROMISING = 1.02
# Of each kind, this many trials are measured again, and this many are put to the prover for it.
_FINALISTS, _MOST_PROOFS = 3, 8
# A change that Python can't say must earn this much more.
_IR_COST = 0.01


@dataclass(frozen=True)
class Winner:
    trial: Trial
    gain: Gain


@dataclass(frozen=True)
class Winners:
    best: Winner | None = None
    in_python: Winner | None = None
    plain: Winner | None = None
    # Each finalist has a measurement for each saved launch that it got to, the main one first.
    confirmations: dict[Trial, list[Measurement]] = field(default_factory=dict)


def _merit(trial: Trial, speed_up: float, has_python: bool) -> float:
    needs_ir = has_python and not all(each.is_in_python for each in trial.steps)
    return trial.merit(speed_up) * (1 - _IR_COST if needs_ir else 1)


async def confirmed(
    subject: TuningSubject, stock: Binary, trials: Sequence[Trial], bench: Bench, judge: Judge
) -> Winners:
    promising = [each for each in trials if each.is_good and each.speed_up >= _PROMISING]
    promising.sort(key=lambda each: -_merit(each, each.speed_up, subject.has_python))
    in_python = [
        t for t in promising if subject.has_python and all(e.is_in_python for e in t.steps)
    ]
    plain = [trial for trial in promising if all(each.is_plain for each in trial.steps)]
    found: dict[Trial, list[Measurement]] = {}
    for kind in (promising, in_python, plain):
        found |= {each: [] for each in await _finalists(kind, judge)}
    if not found:
        return Winners()
    await bench.renew()
    launches = sorted(
        zip(subject.weights, subject.saved.launches, strict=True), key=lambda e: -e[0]
    )
    for _, launch in launches:
        await bench.load(subject.saved, launch)
        for trial in (each for each in found if each.is_good):
            trial.rejection = await _objection(trial, stock, found[trial], bench, judge)
    weights = [weight for weight, _ in launches]
    passed = [_winner(subject, each, found[each], weights, judge) for each in found if each.is_good]
    passed.sort(key=lambda each: -_merit(each.trial, each.gain.speed_up, subject.has_python))
    kinds = (
        next((e for e in passed if e.trial in kind), None) for kind in (found, in_python, plain)
    )
    best, said, simple = kinds
    return Winners(best, said, simple, found)


async def _finalists(ranked: list[Trial], judge: Judge) -> list[Trial]:
    kept: dict[str, Trial] = {}
    for number, trial in enumerate(ranked):
        assert trial.binary is not None
        is_affordable = number < _MOST_PROOFS or trial.proof is not None
        if is_affordable and len(kept) < _FINALISTS and trial.binary.digest not in kept:
            await judge.prove(trial)
            kept |= {trial.binary.digest: trial} if trial.is_good else {}
    return list(kept.values())


async def _objection(
    trial: Trial, stock: Binary, measurements: list[Measurement], bench: Bench, judge: Judge
) -> str:
    assert trial.binary is not None
    where = "on another saved launch" if measurements else "in a fresh process"
    try:
        measurements.append(found := await bench.compare(stock, trial.binary, 2 * ROUNDS))
    except KernelFaultError as error:
        return f"{where} it failed: {error}"
    if why := judge.objection(trial, found):
        return f"{where}, {why}"
    ratio = f"{found.speed_up:.3f}x \u00b1 {found.noise:.3f}"
    return "" if found.is_clear_gain else f"{where}, {ratio} doesn't clear the noise"


def _winner(
    subject: TuningSubject,
    trial: Trial,
    found: list[Measurement],
    weights: list[float],
    judge: Judge,
) -> Winner:
    assert trial.binary is not None
    checked = judge.in_words(trial, max(found, key=lambda each: (each.error, not each.is_bitwise)))
    is_real = all(each.saved for launch in subject.saved.launches for each in launch.storages)
    gain = Gain(
        overall_speed_up(found, weights),
        max(each.noise for each in found),
        [each.step for each in trial.steps],
        checked if is_real else f"{checked}; made-up data stood in for some tensors",
        *judge.digests_of(trial.binary.ttgir),
    )
    return Winner(trial, gain)
