"""Decides which trial comes next. It never waits, so many trials can be under way at once.

Each start's changes are tried alone, the heaviest first. Meanwhile its best trials are crossed,
added to and cut down at random. A change that lost alone keeps a chance there, as some pay only
together. A clear leader's TTGIR becomes a new start, where merged groups move as one.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from ...base.tuned import CAP
from ...proof.verdict import Outcome
from .trials import Change, Start, Trial

Combination = tuple[Change, ...]
# Less than the first is noise in a quick measurement, and the second makes a new leader.
GAIN, _LEAD = 1.01, 1.025
# A start is given up once it is this far behind, and other warps get one while they are this close.
_BEHIND, _CLOSE = 0.88, 0.95
_PATIENCE, _PARENTS, _DRAWS = 40, 6, 20
_COMBINING, _LIKELY = 0.35, 0.5
# The search ends if this many trials promise no gain, and half of them change nothing at all.
_FLAT_TRIALS = 32


@dataclass(eq=False)
class _Branch:
    start: Start
    # Each has its weight, and the heaviest is last.
    waiting: list[tuple[float, Combination]] = field(default_factory=list)
    done: list[Trial] = field(default_factory=list)
    drawn: set[frozenset[Change]] = field(default_factory=set)
    # This counts the random combinations since its last gain.
    fruitless: int = 0
    is_superseded: bool = False

    @property
    def has_likely(self) -> bool:
        return bool(self.waiting) and self.waiting[-1][0] >= _LIKELY

    @property
    def ranked(self) -> list[Trial]:
        good = (each for each in self.done if each.is_good)
        return sorted(good, key=lambda each: -each.merit(each.speed_up))

    @property
    def best(self) -> float:
        return max([self.start.speed_up, *(each.speed_up for each in self.done if each.is_good)])

    @property
    def prospect(self) -> float:
        """It is the most that it has gained, or would gain if its single changes added up."""
        base = self.start.speed_up
        alone = {t.changes[0]: t.speed_up / base for t in self.ranked if len(t.changes) == 1}
        gaining = _merged(each for each, effect in alone.items() if effect > GAIN)
        return max(self.best, base * math.prod(alone[each] for each in gaining))


class TrialSearch:
    def __init__(self, combines: bool = True) -> None:
        self._combines, self._chance = combines, random.Random(0)
        self._branches: dict[Start, _Branch] = {}
        # This has what each change did alone, by its title, which outlives its start.
        self._effects: dict[str, float] = {}
        self._promoted: list[Trial] = []

    def add(self, start: Start, changes: Sequence[Change]) -> None:
        branch = self._branches.setdefault(start, _Branch(start))
        start.changes += changes
        plain = [each for each in changes if each.is_plain and self._combines]
        pairs = [(a, b) for a, b in combinations(plain, 2) if not a.excludes(b)]
        branch.waiting += [(each.weight * self._promise(each, 1), (each,)) for each in changes]
        branch.waiting += [(a.weight * b.weight / 4, (a, b)) for a, b in pairs]
        branch.waiting.sort(key=lambda each: each[0])
        if start.origin and start.origin.start.kernel.stage == "ttgir":
            self._branches[start.origin.start].is_superseded = True

    def record(self, trial: Trial) -> None:
        branch = self._branches[trial.start]
        if trial.is_good and trial.speed_up > GAIN * branch.best:
            branch.fruitless = 0
        branch.done.append(trial)
        if len(trial.changes) == 1:
            effect = trial.speed_up / trial.start.speed_up if trial.is_good else 0
            self._effects[trial.changes[0].step.title] = effect
            if trial.comparison and effect < _BEHIND:
                # Its pairs are left to chance.
                branch.waiting = [e for e in branch.waiting if trial.changes[0] not in e[1]]
        if trial.proof is Outcome.NOT_PROVED and len(trial.changes) == 1:
            # What holds one group to its layout holds it against any other.
            barred = [e for e in trial.start.changes if e.slots == trial.changes[0].slots]
            self._effects |= {each.step.title: 0 for each in barred}
            branch.waiting = [each for each in branch.waiting if each[1][0] not in barred]

    @property
    def best(self) -> float:
        return max((each.best for each in self._branches.values()), default=1.0)

    @property
    def is_flat(self) -> bool:
        found = [t.speed_up for each in self._branches.values() for t in each.done if t.comparison]
        level = sum(each * _LEAD > 1 for each in found)
        is_level = len(found) >= _FLAT_TRIALS and 2 * level >= len(found)
        return is_level and all(each.prospect < _LEAD for each in self._branches.values())

    def next(self) -> Trial | None:
        """It gives None if there is nothing to try until more is recorded or added."""
        best = self.best
        live = [each for each in self._branches.values() if each.best >= _BEHIND * best]
        while live and not self.is_flat:
            weights = [self._appeal(each, best) for each in live]
            (branch,) = self._chance.choices(live, weights)
            if trial := self._draw(branch):
                return trial
            live.remove(branch)
        return None

    def leader(self) -> Trial | None:
        """Gives a trial whose TTGIR should become a start, and never the same one twice."""
        if not self._combines:
            return None
        promoted = [each for each in self._promoted if each.is_good]
        bar, best = _LEAD * max([1.0, *(each.speed_up for each in promoted)]), self.best
        seen = {each.kernel.options.get("num_warps") for each in promoted}
        seen |= {each.kernel.options.get("num_warps") for each in self._branches}
        for branch in sorted(self._branches.values(), key=lambda each: -each.best):
            is_settled = branch.start.kernel.stage == "ttir" and not branch.has_likely
            for trial in (each for each in branch.ranked if each not in self._promoted):
                is_other = trial.kernel.options.get("num_warps") not in seen
                is_close = is_settled and is_other and trial.speed_up >= _CLOSE * best
                if trial.speed_up >= bar or is_close:
                    self._promoted.append(trial)
                    return trial
        return None

    def _appeal(self, branch: _Branch, best: float) -> float:
        """The likeliest options come early, since they decide which layouts there are."""
        urgency = 3 if branch.start.kernel.stage == "ttir" and branch.has_likely else 1
        return math.exp(20 * (branch.best / best - 1)) * (0.3 if branch.is_superseded else urgency)

    def _promise(self, change: Change, unknown: float) -> float:
        effect = self._effects.get(change.step.title)
        if effect is None:
            return unknown
        if effect > 1:
            return min(1 + 150 * (effect - 1), 20)
        return max(math.exp(15 * (effect - 1)), 0.15) if effect else 0.02

    def _draw(self, branch: _Branch) -> Trial | None:
        is_hopeful = branch.best > GAIN * branch.start.speed_up
        chance = _COMBINING * (1 if is_hopeful else 0.3) if branch.waiting else 1
        combined = self._combinations(branch) if self._chance.random() < chance else ()
        if trial := self._first_new(branch, combined):
            branch.fruitless += 1
            return trial
        return self._first_new(branch, (branch.waiting.pop()[1] for _ in list(branch.waiting)))

    def _first_new(self, branch: _Branch, choices: Iterable[Combination]) -> Trial | None:
        for changes in choices:
            if changes and frozenset(changes) not in branch.drawn:
                branch.drawn.add(frozenset(changes))
                try:
                    return Trial(branch.start, changes, branch.start.changed(changes))
                except ValueError:
                    continue
        return None

    def _combinations(self, branch: _Branch) -> Iterable[Combination]:
        chance, changes, parents = self._chance, branch.start.changes, branch.ranked
        if not (self._combines and parents) or branch.fruitless >= min(_PATIENCE, len(changes)):
            return
        gaining = (each for each in parents if each.speed_up > GAIN * branch.start.speed_up)
        yield _merged(change for each in gaining for change in each.changes)
        # A cap changes what every other change is worth.
        weights = [self._promise(e, 0.3) * (4 if e.step.rule == CAP else 1) for e in changes]
        for _ in range(_DRAWS):
            first, second = (
                parents[int(chance.expovariate(0.6)) % min(len(parents), _PARENTS)].changes
                for _ in range(2)
            )
            roll = chance.random()
            if roll < 0.15:
                yield tuple(chance.sample(first, len(first) - 1))
            elif roll < 0.3:
                yield _merged([*second, *first])
            else:
                yield _merged([*chance.choices(changes, weights, k=1 + (roll > 0.85)), *first])


def _merged(changes: Iterable[Change]) -> Combination:
    """Of two that exclude each other, the earlier stays."""
    kept: list[Change] = []
    for each in changes:
        if not any(each.excludes(other) for other in kept):
            kept.append(each)
    return tuple(kept)
