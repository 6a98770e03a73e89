"""Checks a change of options in Python, by compiling the edited source for each launch again."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...base.findings import Standing
from ...base.tasks import all_of
from ...base.wording import count
from ...fixes.reconfiguring import Remedy, price_of
from ...fixes.trying import NOTABLE_SPEEDUP, ConfigTrial, can_launch, compared, trial_of
from ...gpu.child.signature import without_locations
from ...rewrite.python.script import UnsafeEditError
from ...rules.framework.registry import all_rules
from .launches import LaunchChoice
from .snapshot import PythonSnapshot


@dataclass(frozen=True)
class CheckedOptions:
    remarks: list[str]
    standing: Standing


async def check_options(
    before: PythonSnapshot, after: PythonSnapshot, remedy: Remedy, choices: list[LaunchChoice]
) -> CheckedOptions:
    """The first launch has the finding. Any other that the edit reaches must not lose by it."""
    first, *others = choices
    trial, standing = await _own_trial(before, after, remedy, first), remedy.standing
    remarks = [price_of(remedy.build, trial)]
    tuning = remedy.build.plan.reading.unit.file.autotuning
    if tuning and tuning.has_choice and trial.is_in_autotuner:
        return CheckedOptions([*remarks, "the autotuner times it against the rest"], standing)
    fates = await all_of(_fate(before, after, each, trial) for each in others)
    reached = [each for each in fates if each is not None]
    if harm := next(filter(None, reached), ""):
        remarks.append(f"but {harm}")
        standing = Standing.DOUBTFUL
    remarks.append(f"compiled for {count(len(reached) + 1, 'launch', 'launches')}")
    return CheckedOptions(remarks, standing)


async def _own_trial(
    before: PythonSnapshot, after: PythonSnapshot, remedy: Remedy, choice: LaunchChoice
) -> ConfigTrial:
    """`is_in_autotuner` says here that the edit has added a config."""
    assert remedy.offered is not None
    changes, old = remedy.offered.changes, await before.compile_one(choice)
    if old.emitted is None or old.emitted.is_stale:
        raise UnsafeEditError(f"the launch of `{old.name}` is stale; capture it again")
    new = await after.emit(choice)
    if is_added := bool(new.emitted and len(new.emitted.configs) > len(old.emitted.configs)):
        choice = replace(choice, config=len(old.emitted.configs))
    new = await after.compile_one(choice)
    if new.emitted is None:
        raise UnsafeEditError(f"`{old.name}` doesn't compile with the edit: {new.problem}")
    if notes := [each for each in new.emitted.notes if each not in old.emitted.notes]:
        raise UnsafeEditError(f"with the edit, {notes[0]}")
    if any(new.emitted.metadata.get(name) != value for name, value in changes.items()):
        raise UnsafeEditError("the edit doesn't reach the launch, whose options are set elsewhere")
    if without_locations(new.ttir).split() != without_locations(old.ttir).split():
        raise UnsafeEditError("the kernel reads this option itself, so its results could change")
    tunable = all_rules()[remedy.findings[0].code].tunable
    assert tunable is not None
    trial = await trial_of(tunable, remedy.build, new.build, changes, before.settings)
    if not trial.helps:
        raise UnsafeEditError(f"the edit doesn't help: {trial.outcome}")
    return replace(trial, is_in_autotuner=is_added)


async def _fate(
    before: PythonSnapshot, after: PythonSnapshot, choice: LaunchChoice, trial: ConfigTrial
) -> str | None:
    """It says how the edit harms another launch. It is None if the edit leaves that as it was."""
    old, new = await all_of([before.emit(choice), after.emit(choice)])
    name = f"`{old.name}` on {old.target}"
    if old.emitted is None:
        return None
    if new.emitted and all(
        new.emitted.metadata.get(each) == old.emitted.metadata.get(each) for each in trial.changes
    ):
        return None
    was, now = [(await each.compile_one(choice)).build for each in (before, after)]
    if was is None or not can_launch(was, before.settings):
        return ""
    if now is None or not can_launch(now, before.settings):
        return f"{name} can't launch with it"
    gain = await compared(was, now, trial.changes, before.settings)
    if gain and gain.likely * NOTABLE_SPEEDUP <= 1:
        return f"{name} has an estimated {gain.likely:.1f} times its speed"
    return ""
