"""One launch of a Python kernel for one target, with the way from its IR back to the Python."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from warplens_grammar.locations import SourceLocation

from ...base.findings import Finding
from ...base.source_file import SourceFile
from ...base.target import Target
from ...compiler.build import Build
from ...compiler.reading import Reading
from ...compiler.shrinking import Reproducer
from ...cost.figures import Figures
from ...fixes.reconfiguring import Remedy
from ...gpu.emitting import Emitted, SourceFault
from ...gpu.recipes import Recipe
from ...inputs.python_file import PythonFile
from ...inputs.python_names import UsersWords
from ...inputs.python_origins import Origins, PythonPlace
from ...ir.model import Op
from ...proof.verdict import Verdict
from ..snapshot import Snapshot
from .launches import LaunchChoice
from .sources import PythonSources


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """While `emitted` and `fault` are both None, it hasn't been compiled from source."""

    choice: LaunchChoice
    sources: PythonSources
    # The kernel is defined in this file.
    path: Path
    emitted: Emitted | None = None
    fault: SourceFault | None = None
    # These are of the TTGIR and of the TTIR. Gluon has only the first.
    snapshot: Snapshot | None = None
    ttir_snapshot: Snapshot | None = None
    # This is the same launch as the dump has it, and whether the two compute the same.
    captured: Instance | None = None
    proof: Verdict | None = None
    # An instance is made anew as its results grow, and hands this on.
    _words: dict[Reading, UsersWords] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.choice.name

    @property
    def recipe(self) -> Recipe:
        return self.choice.recipe

    @property
    def target(self) -> Target:
        return self.choice.target

    @property
    def is_chosen(self) -> bool:
        return self.choice.is_chosen

    @property
    def ttir(self) -> str:
        return self.emitted.ttir if self.emitted else ""

    @property
    def is_gluon(self) -> bool:
        return self.emitted is not None and not self.emitted.ttir

    @property
    def config(self) -> str:
        """It names the autotuner's config that was compiled, and is empty without one."""
        emitted = self.emitted
        return emitted.configs[emitted.config] if emitted and emitted.config is not None else ""

    @property
    def reading(self) -> Reading | None:
        return next(iter(self.snapshot.results.readings.values()), None) if self.snapshot else None

    @property
    def build(self) -> Build | None:
        return next(iter(self.snapshot.results.finished_builds()), None) if self.snapshot else None

    @property
    def reproducer(self) -> Reproducer | None:
        found = self.snapshot.results.reproducers if self.snapshot else {}
        return next(iter(found.values()), None)

    @property
    def earlier(self) -> Figures | None:
        """These are the figures of the launch as it was captured."""
        build = self.build
        return self.snapshot.results.earlier_figures(build) if self.snapshot and build else None

    @property
    def problem(self) -> str:
        """It says in one line why there are no figures, and is empty if there are or may be."""
        if self.fault:
            return self.fault.message
        if self.snapshot and self.snapshot.results.unavailable:
            return self.snapshot.results.unavailable
        if (reading := self.reading) and reading.failure:
            return f"Triton doesn't read its own IR back: {reading.failure.messages[0].text}"
        return self.in_users_words(self.build.problem) if self.build else ""

    @cached_property
    def anchor(self) -> PythonPlace:
        """A finding about the whole kernel is shown here."""
        file = self.sources.at(self.path) or self.sources.own
        python = PythonFile.of(file)
        named = [each for each in python.functions if each.name == self.recipe.kernel]
        kernel = self.build.plan.kernel if self.build and len(named) != 1 else None
        if kernel and (place := self.place_of(kernel)):
            return place
        return PythonPlace.of(python, named[-1] if named else None, line=1)

    def remedy_for(self, finding: Finding) -> Remedy | None:
        remedies = self.snapshot.results.remedies if self.snapshot and finding.tried else {}
        return next((each for (_, code), each in remedies.items() if code == finding.code), None)

    def place_of(self, op: Op) -> PythonPlace | None:
        return self.origins.place_of(op) if self.origins else None

    def frames_of(self, op: Op) -> tuple[PythonPlace, ...]:
        """It gives where to show an op, and then the calls that lead there. It is never empty."""
        return (self.origins.shown_for(op) if self.origins else ()) or (self.anchor,)

    def place_at(self, locations: Sequence[SourceLocation]) -> PythonPlace | None:
        """It takes the locations of an op of any stage, the innermost first."""
        return self.origins.place_at(locations) if self.origins else None

    def ops_at(self, path: Path, offset: int) -> tuple[PythonPlace, list[Op]] | None:
        file = self.sources.at(path)
        return self.origins.ops_at(file, offset) if self.origins and file else None

    def in_users_words(self, text: str, file: SourceFile | None = None) -> str:
        """`file` is the one in which the text will be shown."""
        return self.words.reworded(text, file or self.sources.own) if self.words else text

    @property
    def origins(self) -> Origins | None:
        return self.words.origins if self.words else None

    @property
    def words(self) -> UsersWords | None:
        reading, emitted = self.reading, self.emitted
        if reading is None or emitted is None:
            return None
        if reading not in self._words:
            sources, known = self.sources, (self.path, *emitted.files)
            self._words[reading] = UsersWords(Origins(reading, lambda n: sources.named(n, known)))
        return self._words[reading]
