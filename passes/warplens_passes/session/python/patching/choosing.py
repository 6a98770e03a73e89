"""Keeps the edits that give a winner, and that leave no other saved launch slower."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ....base.files import InputError
from ....base.source_file import SourceFile
from ....base.tasks import all_of
from ....gpu.binaries import KernelFaultError
from ....gpu.recipes import Recipe
from ....gpu.saved import Saved
from ....gpu.tune.retiming import Retimed, Retimer
from ....rewrite.python.script import UnsafeEditError
from ..snapshot import PythonSnapshot
from .drafting import PatchDraft, drafted, kernel_of
from .revision import LaunchForm, Revision
from .sharing import is_reached, is_same_kernel, shares_a_choice
from .winners import TunedLaunch


@dataclass(frozen=True)
class Effect:
    """What the edits so far do to one launch."""

    speed_up: float = 1.0
    saved_microseconds: float = 0.0
    # This says how the figure is known, and is empty for the stock kernel.
    how: str = ""
    # This is the result that the launch becomes, or whose steps were written for it.
    tuned: TunedLaunch | None = None
    # The launch has this config of its autotuner, or with None the one that was captured.
    config: int | None = None


@dataclass
class PythonPatch:
    # These are the edited files, and what they were, by their paths.
    files: dict[Path, SourceFile] = field(default_factory=dict)
    originals: dict[Path, SourceFile] = field(default_factory=dict)
    # These have each launch that changes, what its own edits assume, and why a winner is left out.
    effects: dict[Recipe, Effect] = field(default_factory=dict)
    assumptions: dict[Recipe, list[str]] = field(default_factory=dict)
    left_out: dict[TunedLaunch, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Candidate:
    tuned: TunedLaunch
    draft: PatchDraft
    effects: dict[Recipe, Effect]
    # This is over all launches, and beyond the edits that are kept already.
    saved_microseconds: float


async def patch_of(
    snapshot: PythonSnapshot,
    wanted: Sequence[TunedLaunch],
    retimer: Retimer | None = None,
    unpatched: Sequence[TunedLaunch] = (),
) -> PythonPatch:
    """Without a retimer, each launch that changes must become its own winner.

    The winners of `unpatched` aren't written, but the edits may give them too.
    """
    settings = replace(snapshot.settings, targets=(), forced_options={})
    launched = await asyncio.to_thread(list, filter(_is_launched, snapshot.launches.recipes))
    base = replace(snapshot.with_launches(launched), settings=settings, baseline=None)
    return await _Chooser(Revision(base), [*unpatched, *wanted], retimer).choose(wanted)


def _is_launched(recipe: Recipe) -> bool:
    with suppress(InputError):
        return not Saved.read(recipe.folder).is_trial
    return True


class _Chooser:
    def __init__(
        self, stock: Revision, known: Sequence[TunedLaunch], retimer: Retimer | None
    ) -> None:
        self._stock, self._kept, self._retimer = stock, stock, retimer
        self._tuned = {each.recipe: each for each in known}
        self._timings: dict[object, Retimed] = {}
        self._patch = PythonPatch()

    async def choose(self, wanted: Sequence[TunedLaunch]) -> PythonPatch:
        patch = self._patch
        whys = dict(zip(wanted, await all_of(map(self._mismatch, wanted)), strict=True))
        patch.left_out = {each: why for each, why in whys.items() if why}
        waiting = sorted((e for e in wanted if not whys[e]), key=lambda e: -e.saved_microseconds)
        while waiting:
            contest = [each for each in waiting if _may_compete(each, waiting[0])]
            sound = list(filter(None, [await self._tried(each) for each in contest]))
            best = max(sound, key=lambda each: each.saved_microseconds, default=None)
            if best:
                self._kept = best.draft.revision
                patch.effects |= best.effects
                patch.assumptions[best.tuned.recipe] = best.draft.assumptions
            again = [each.tuned for each in sound if each is not best]
            again += filter(None, (each.fallback for each in contest if each in patch.left_out))
            waiting = [*again, *(each for each in waiting if each not in contest)]
            waiting = [each for each in waiting if not self._is_made(each)]
        patch.effects = {recipe: each for recipe, each in patch.effects.items() if each.how}
        patch.left_out = {e: why for e, why in patch.left_out.items() if not self._is_made(e)}
        patch.files = dict(self._kept.files)
        patch.originals = {each: self._stock.file(each) for each in patch.files}
        return patch

    def _effect(self, recipe: Recipe) -> Effect:
        return self._patch.effects.get(recipe, Effect())

    def _is_made(self, tuned: TunedLaunch) -> bool:
        made = self._effect(tuned.recipe).tuned
        return made is not None and made.gain.speed_up >= tuned.gain.speed_up

    async def _mismatch(self, tuned: TunedLaunch) -> str:
        try:
            return tuned.mismatch(await self._stock.form(tuned.recipe))
        except UnsafeEditError as error:
            return str(error)

    async def _tried(self, tuned: TunedLaunch) -> _Candidate | None:
        try:
            return await self._candidate(tuned)
        except UnsafeEditError as error:
            self._patch.left_out[tuned] = str(error)
            return None

    async def _candidate(self, tuned: TunedLaunch) -> _Candidate:
        own = tuned.recipe
        others = [e for e in self._stock.base.launches.recipes if e is not own]
        rivals = (e for e in others if is_same_kernel(e, own) and not self._agrees(e, tuned))
        present, *apart = await all_of(map(self._stock.form, (own, *rivals)))
        draft = await drafted(self._kept, tuned, present, apart)
        configs = {own: draft.config}
        for other in (each for each in others if is_reached(each, draft, own)):
            is_led = draft.config and shares_a_choice(own, other, kernel_of(self._kept, own))
            configs[other] = draft.config if is_led else self._effect(other).config
            if is_same_kernel(own, other) and other.target.backend != own.target.backend:
                _require_portable(tuned, other)
        forms = await all_of(draft.revision.form(*each) for each in configs.items())
        effects = {
            recipe: replace(await self._judged(recipe, form, tuned), config=config)
            for (recipe, config), form in zip(configs.items(), forms, strict=True)
        }
        more = sum(
            e.saved_microseconds - self._effect(r).saved_microseconds for r, e in effects.items()
        )
        if more <= 0:
            raise UnsafeEditError("the launches that share its code would gain no more in all")
        return _Candidate(tuned, draft, effects, more)

    def _agrees(self, other: Recipe, tuned: TunedLaunch) -> bool:
        return other in self._tuned and self._tuned[other].gain.steps == tuned.gain.steps

    async def _judged(self, recipe: Recipe, form: LaunchForm, written: TunedLaunch) -> Effect:
        present, must_gain = await self._stock.form(recipe), recipe is written.recipe
        tuned = written if must_gain else self._effect(recipe).tuned or self._tuned.get(recipe)
        notes = [each for each in form.emitted.notes if each not in present.emitted.notes]
        if notes:
            raise UnsafeEditError(f"with the edit of `{recipe.folder.name}`, {notes[0]}")
        if tuned and not tuned.mismatch(present) and tuned.is_won_by(form, present):
            how = "the patched source gives the winning kernel"
            return Effect(tuned.gain.speed_up, tuned.saved_microseconds, how, tuned)
        if form.identity == present.identity:
            if must_gain:
                raise UnsafeEditError("the edit doesn't reach the launch")
            return Effect()
        if must_gain and form.options != {**present.options, **written.options}:
            raise UnsafeEditError(
                "the edit doesn't reach the launch, whose options are set elsewhere"
            )
        what = "the edit gives other IR than the winner's"
        what = what if must_gain else f"the edit also changes `{recipe.folder.name}`"
        found = await self._timed(recipe, form, present, what)
        if found.objection:
            raise UnsafeEditError(f"{what}, and its {found.objection}")
        if must_gain and not all(each.is_clear_gain for each in found.measurements):
            raise UnsafeEditError(f"{what}, which doesn't clear the noise; {found.worst.speed}")
        if any(each.is_significant and each.speed_up < 1 for each in found.measurements):
            raise UnsafeEditError(f"{what}, which would be {found.worst.speed}")
        is_moved = any(each.is_significant for each in found.measurements)
        whole = tuned.result.total_microseconds if tuned else sum(found.weights)
        saved = whole * (1 - 1 / found.speed_up) if is_moved else 0.0
        results = max(
            found.measurements, key=lambda each: (each.error, not each.is_bitwise)
        ).results
        how = f"timed from the patched source; {results}"
        return Effect(
            found.speed_up, saved, how, written if must_gain else self._effect(recipe).tuned
        )

    async def _timed(
        self, recipe: Recipe, form: LaunchForm, present: LaunchForm, what: str
    ) -> Retimed:
        if self._retimer is None:
            raise UnsafeEditError(f"{what}, which `warplens tune --patch` can time on a GPU")
        if recipe.target != self._retimer.bench.target:
            raise UnsafeEditError(f"{what}, which is for {recipe.target} and can't be timed here")
        if (key := (recipe, form.identity)) not in self._timings:
            reading = next(iter((await present.snapshot.verify()).readings.values()), None)
            if reading is None or reading.module is None:
                raise UnsafeEditError(f"{what}, whose stock kernel Triton doesn't read")
            try:
                self._timings[key] = await self._retimer.timed(
                    Saved.read(recipe.folder), reading, form.emitted.ttgir, form.options
                )
            except (InputError, KernelFaultError) as error:
                raise UnsafeEditError(f"{what}, which can't be timed: {error}") from None
        return self._timings[key]


def _may_compete(one: TunedLaunch, other: TunedLaunch) -> bool:
    places = {each.place for each in one.gain.steps if each.place}
    return is_same_kernel(one.recipe, other.recipe) or any(
        e.place in places for e in other.gain.steps
    )


def _require_portable(tuned: TunedLaunch, other: Recipe) -> None:
    if odd := sorted(tuned.options.keys() - {"num_warps", "num_stages"}):
        raise UnsafeEditError(
            f"`{other.folder.name}` is for {other.target}, which has no `{odd[0]}`"
        )
