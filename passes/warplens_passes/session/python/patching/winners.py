"""A launch with the result that `warplens tune` has for it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ....base.files import InputError
from ....base.options import Options
from ....base.tuned import CAP, OPTION, Gain, StepPlace, TuningResult, read_tuned
from ....gpu.recipes import Recipe
from ....inputs.python_source import users_place
from ....ir.unit import Unit
from ....rewrite.python.script import UnsafeEditError
from .revision import LaunchForm


@dataclass(frozen=True, eq=False)
class TunedLaunch:
    recipe: Recipe
    result: TuningResult
    # This is the result's `in_python`, or its `plain` where that can't be written.
    gain: Gain

    @classmethod
    def beside(cls, recipe: Recipe) -> TunedLaunch | None:
        with suppress(InputError):
            result = read_tuned(recipe.folder)
            return cls(recipe, result, result.in_python) if result.in_python else None
        return None

    @property
    def fallback(self) -> TunedLaunch | None:
        plain = self.result.plain
        return replace(self, gain=plain) if plain and plain.steps != self.gain.steps else None

    @property
    def options(self) -> Options:
        launching = (each.options for each in self.gain.steps if each.rule in (OPTION, CAP))
        return {name: value for each in launching for name, value in each.items()}

    @property
    def title(self) -> str:
        return "; ".join(each.title for each in self.gain.steps)

    @property
    def saved_microseconds(self) -> float:
        return self.result.total_microseconds * (1 - 1 / self.gain.speed_up)

    def mismatch(self, present: LaunchForm) -> str:
        """It says why the gain isn't one for the present code, or is empty."""
        result, version = self.result, present.emitted.metadata.get("triton_version")
        if result.triton != version:
            return f"it was tuned with Triton {result.triton}, and its source has {version}"
        if result.target != str(self.recipe.target):
            return f"it was tuned for {result.target}, and launched for {self.recipe.target}"
        captured = LaunchForm.of(present.instance.captured)
        if captured and captured.options != present.options:
            return "its launch has other options than it was tuned with"
        alike = (
            [present, captured] if captured and captured.identity == present.identity else [present]
        )
        if all(each.digest != result.digest for each in alike):
            return "its source gives another kernel than the one that was tuned"
        tuning, steps = present.emitted.autotuning, self.gain.steps
        if tuning and tuning.lists(self.options) and all(e.rule in (OPTION, CAP) for e in steps):
            return "its autotuner has that config already"
        return ""

    def is_won_by(self, form: LaunchForm, present: LaunchForm) -> bool:
        """Some options leave no mark in TTGIR."""
        is_set = form.options == {**present.options, **self.options}
        # The winner was made from printed TTIR, which has lost the names of loops' variables.
        unit, gain = form.snapshot.source.units[0], self.gain
        return is_set and (unit.digest == gain.digest or unit.structure == gain.structure)


def place_today(place: StepPlace | None, present: LaunchForm) -> tuple[Path, int]:
    """Lines may have moved since the capture, but the ops of the two kernels still pair up."""
    if place is None:
        raise UnsafeEditError("one of its steps has no place in Python")
    instance, name, line = present.instance, place.path, place.line
    if captured := LaunchForm.of(instance.captured):
        pairs = zip(_lines(captured.first_unit), _lines(present.first_unit), strict=False)
        name, line = next((new for old, new in pairs if new and old == (name, line)), (name, line))
    file = instance.sources.named(name, (instance.path, *present.emitted.files))
    if file is None or file.path is None or not 0 < line <= len(file.lines):
        raise UnsafeEditError(f"{name}:{line} isn't a line of your Python")
    return file.path, line


def _lines(unit: Unit) -> list[tuple[str, int] | None]:
    places = (users_place(unit, each) for each in unit.tree.ops)
    return [(each.file, each.line) if each else None for each in places]
