"""The user's files after some edits, and what each launch compiles to from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from warplens_grammar.edits import Edit, apply_edits
from warplens_grammar.lines import LineIndex

from ....base.options import Options, sidecar_of
from ....base.source_file import SourceFile
from ....gpu.emitting import Emitted
from ....gpu.recipes import Recipe
from ....inputs.python_file import PythonFile
from ....ir.unit import Unit
from ....rewrite.python.script import Script, UnsafeEditError
from ...snapshot import Snapshot
from ..instance import Instance
from ..launches import LaunchChoice
from ..snapshot import PythonSnapshot


@dataclass(frozen=True, eq=False)
class LaunchForm:
    """One launch as far as TTGIR."""

    instance: Instance
    emitted: Emitted
    snapshot: Snapshot

    @classmethod
    def of(cls, made: Instance | None) -> LaunchForm | None:
        return (
            cls(made, made.emitted, made.snapshot)
            if made and made.emitted and made.snapshot
            else None
        )

    @property
    def options(self) -> Options:
        return sidecar_of("", dict(self.emitted.metadata)).options

    @property
    def digest(self) -> str:
        return self.snapshot.source.units[0].digest

    @property
    def first_unit(self) -> Unit:
        """It is the TTIR, but for Gluon."""
        return (self.instance.ttir_snapshot or self.snapshot).source.units[0]

    @property
    def identity(self) -> object:
        """It doesn't rest on the TTGIR, whose order varies where warps are specialised."""
        return self.first_unit.digest, tuple(sorted(self.options.items()))


@dataclass(frozen=True, eq=False)
class Revision:
    # Its sources are the files as they stand, and it lends its workers and launches.
    base: PythonSnapshot
    # Each of these edits the text that those before it left.
    history: tuple[tuple[Path, tuple[Edit, ...]], ...] = ()
    files: Mapping[Path, SourceFile] = field(default_factory=dict)
    _snapshots: dict[Path, PythonSnapshot] = field(default_factory=dict, init=False)

    def original(self, path: Path) -> SourceFile:
        if (found := self.base.sources.at(path)) is None:
            raise UnsafeEditError(f"{path} can't be read")
        return found

    def _key(self, path: Path) -> Path:
        return self.original(path).path or path

    def file(self, path: Path) -> SourceFile:
        return self.files.get(self._key(path)) or self.original(path)

    def script(self, path: Path) -> Script:
        python = PythonFile.of(self.file(path))
        if python.error:
            raise UnsafeEditError(f"{path.name} doesn't parse: {python.error.msg}")
        return Script(python)

    def edited(self, path: Path, edits: list[Edit]) -> Revision:
        key = self._key(path)
        file = SourceFile(LineIndex(apply_edits(self.file(path).text, edits)), key)
        return Revision(self.base, (*self.history, (key, tuple(edits))), {**self.files, key: file})

    def line_now(self, path: Path, line: int) -> int:
        """It follows a line of the file as it stands, counted from 1, through the edits."""
        offset = self.original(path).lines.start_of(line - 1)
        for edits in (own for key, own in self.history if key == self._key(path)):
            above = (each for each in edits if each.span.end <= offset)
            offset += sum(len(each.text) - (each.span.end - each.span.start) for each in above)
        return self.file(path).lines.line_of(offset) + 1

    def snapshot(self, path: Path) -> PythonSnapshot:
        if (key := self._key(path)) not in self._snapshots:
            texts = {**self.base.edited, **{name: each.text for name, each in self.files.items()}}
            quiet = self.base.with_launches(self.base.launches.recipes)
            others = {name: text for name, text in texts.items() if name != key}
            self._snapshots[key] = replace(quiet, file=self.file(path), edited=others)
        return self._snapshots[key]

    async def form(self, recipe: Recipe, config: int | None = None) -> LaunchForm:
        """It raises UnsafeEditError unless the launch is compiled just as it would be made."""
        snapshot, name = self.snapshot(recipe.file), recipe.folder.name
        made = await snapshot.emit(LaunchChoice(name, recipe, recipe.target, config=config))
        state = "with the edit" if self.history else "from its source"
        if made.emitted is None or made.snapshot is None:
            why = made.problem or snapshot.results.unavailable
            raise UnsafeEditError(f"`{name}` doesn't compile {state}: {why}")
        if made.emitted.is_stale:
            raise UnsafeEditError(f"`{name}` can't be followed {state}: {made.emitted.notes[-1]}")
        return LaunchForm(made, made.emitted, made.snapshot)
