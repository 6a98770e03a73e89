"""One text of a Python file with its launches, and all that can be asked about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from warplens_grammar.lines import LineIndex

from ...base.files import InputError, read_python
from ...base.options import sidecar_of
from ...base.settings import Settings
from ...base.sharing import SharedWork
from ...base.source_file import RecordedFile, SourceFile
from ...base.tasks import all_of
from ...compiler.build import Build
from ...compiler.compilers import Compilers
from ...compiler.process import UnavailableError
from ...gpu.emitting import Emitted, Emitters, Order, SourceFault
from ...gpu.recipes import Recipe
from ...inputs.source import Source
from ..answers import Answers
from ..reference import Reference, ReferenceKind
from ..results import Earlier
from ..snapshot import Held, Snapshot
from .captured import as_captured, is_unchanged
from .instance import Instance
from .launches import LaunchChoice, Launches, choices_among, rests_on
from .proving import prove_instances
from .results import PythonResults
from .sources import PythonSources


@dataclass
class _Memo:
    instances: dict[LaunchChoice, Instance] = field(default_factory=dict)
    emitting: SharedWork[None] = field(default_factory=SharedWork)
    unavailable: str = ""
    # These are the last results, under what they were gathered from.
    gathered: tuple[object, PythonResults] | None = None


@dataclass(frozen=True)
class _Listed:
    """It compiles a launch with another of its autotuner's configs. Equal ones share answers."""

    snapshot: PythonSnapshot
    choice: LaunchChoice

    async def __call__(self, config: int) -> Build | None:
        quiet = replace(self.snapshot.with_texts({}), listings=False)
        return (await quiet.compile_one(replace(self.choice, config=config))).build


@dataclass(frozen=True, eq=False, repr=False)
class PythonSnapshot:
    """Its inputs never change, so a question may be asked again, or by two callers at once."""

    file: SourceFile
    settings: Settings
    launches: Launches
    _compilers: Compilers
    _emitters: Emitters
    # This interpreter may run the user's code. With None, nothing runs.
    runs: str | None
    # This gives the autotuner's config to compile, by a launch's key.
    configs: Mapping[str, int] = field(default_factory=dict)
    both_vendors: bool = False
    listings: bool = True
    _announce: Callable[[], None] = lambda: None
    # These texts stand in for other files on disk.
    edited: Mapping[Path, str] = field(default_factory=dict)
    # This gives the figures that a launch is held against, by its name, in place of its capture.
    baseline: Callable[[str], Earlier] | None = None
    _memo: _Memo = field(default_factory=_Memo, init=False)

    @property
    def path(self) -> Path:
        assert self.file.path is not None
        return self.file.path

    @cached_property
    def sources(self) -> PythonSources:
        return PythonSources(self.file, self.edited)

    @cached_property
    def recipes(self) -> list[Recipe]:
        return self.launches.of_file(self.path, self.file.text)

    @cached_property
    def choices(self) -> list[LaunchChoice]:
        return choices_among(self.recipes, self.settings.targets, self.configs, self.both_vendors)

    @property
    def files(self) -> list[Path]:
        """These are the source files that the results so far rest on."""
        found = [self.path, *(path for each in self.recipes for path in each.digests)]
        for each in self._memo.instances.values():
            found += each.emitted.files if each.emitted else ()
            found += (frame.path for frame in each.fault.frames) if each.fault else ()
        return list(dict.fromkeys(found))

    @property
    def results(self) -> PythonResults:
        """What has been answered so far."""
        memo, instances = self._memo, [self._instance(each) for each in self.choices]
        inner = [each.snapshot.results for each in instances if each.snapshot]
        state = instances, inner, memo.unavailable
        if memo.gathered is None or memo.gathered[0] != state:
            why = memo.unavailable or next(filter(None, (each.unavailable for each in inner)), "")
            memo.gathered = state, PythonResults(self.file, self.settings, instances, why)
        return memo.gathered[1]

    def with_texts(self, texts: Mapping[Path, str]) -> PythonSnapshot:
        """It gives the same launches from edited text. Nobody is told of its progress."""
        edited, file = dict(self.edited), self.file
        for path, text in texts.items():
            if self.sources.at(path) is self.file:
                file = SourceFile(LineIndex(text), self.path)
            else:
                edited[path] = text
        return replace(self, file=file, edited=edited, _announce=lambda: None)

    def with_launches(
        self, recipes: Sequence[Recipe], configs: Mapping[str, int] | None = None
    ) -> PythonSnapshot:
        """It gives the same texts with only these launches, for their chosen targets."""
        launches = replace(self.launches, recipes=tuple(recipes))
        quiet = replace(self.with_texts({}), both_vendors=False, listings=False)
        return replace(quiet, launches=launches, configs=dict(configs or {}))

    async def emit(self, choice: LaunchChoice) -> Instance:
        """It makes the IR of one launch, which need not be among `choices`."""
        known = self._instance(choice)
        if not (known.emitted or known.fault):
            await self._memo.emitting.run(choice, lambda: self._emit(choice))
        return self._instance(choice)

    async def compile_one(self, choice: LaunchChoice) -> Instance:
        if snapshot := (await self.emit(choice)).snapshot:
            await snapshot.compile()
        return self._instance(choice)

    async def check(self) -> PythonResults:
        """It stops after the rules that need no compile."""
        instances = await all_of(map(self.emit, self.choices))
        await all_of(each.snapshot.check() for each in instances if each.snapshot)
        return self.results

    async def compile(self) -> PythonResults:
        await all_of(map(self.compile_one, self.choices))
        return self.results

    async def examine(self) -> PythonResults:
        """It runs the checks of safety on the chosen targets."""
        instances = await all_of(self.emit(each) for each in self.choices if each.is_chosen)
        await all_of(each.snapshot.examine() for each in instances if each.snapshot)
        return self.results

    async def complete(self, compares: bool = True) -> PythonResults:
        """It compiles and runs the rules. With `compares`, each is held against its capture."""
        return await self._complete(self.choices, compares)

    async def try_configs(self) -> PythonResults:
        """It tries the neighbouring configs of the launches so far, where a finding needs that."""
        for each in self.results.instances:
            if each.snapshot and each.is_chosen:
                listed = _Listed(self, each.choice) if self.runs else None
                await each.snapshot.try_configs(listed)
        return self.results

    async def shrink_crashes(self) -> PythonResults:
        snapshots = (each.snapshot for each in self.results.instances if each.snapshot)
        await all_of(each.shrink_crashes() for each in snapshots)
        return self.results

    async def complete_launch(self, key: str) -> PythonResults:
        return await self._complete((e for e in self.choices if e.recipe.key == key), True)

    async def _complete(self, choices: Iterable[LaunchChoice], compares: bool) -> PythonResults:
        async def complete(choice: LaunchChoice) -> None:
            if snapshot := (await self.emit(choice)).snapshot:
                await (snapshot.complete() if self.settings.compile else snapshot.check())
                if compares and choice.is_chosen:
                    await self._compare(choice)

        await all_of(map(complete, choices))
        return self.results

    def _instance(self, choice: LaunchChoice) -> Instance:
        if choice not in self._memo.instances:
            path = choice.recipe.file if rests_on(choice.recipe, self.path) else self.path
            self._memo.instances[choice] = Instance(choice, self.sources, path)
        return self._memo.instances[choice]

    async def _emit(self, choice: LaunchChoice) -> None:
        instance = self._instance(choice)
        try:
            made = await self._emitted(instance)
        except UnavailableError as error:
            made, self._memo.unavailable = None, str(error)
        if isinstance(made, SourceFault):
            self._memo.instances[choice] = replace(instance, fault=made)
        elif made:
            self._memo.instances[choice] = self._with_ir(instance, made)
        self._announce()

    async def _emitted(self, instance: Instance) -> Emitted | SourceFault | None:
        choice = instance.choice
        if self.runs is None:
            is_current = instance.path == choice.recipe.file and self._is_on_disk
            return as_captured(choice) if is_current and is_unchanged(choice.recipe) else None
        overrides = (*self.settings.forced_options.items(), *choice.overrides)
        texts = tuple(self.sources.texts.items())
        order = Order(choice.recipe, instance.path, choice.target, choice.config, overrides, texts)
        return await self._emitters.emit(order, self.runs, self.settings.timeout)

    @cached_property
    def _is_on_disk(self) -> bool:
        try:
            return not self.edited and read_python(self.path).text == self.file.text
        except InputError:
            return False

    def _with_ir(self, instance: Instance, made: Emitted, is_capture: bool = False) -> Instance:
        """The launch has decided the options, and the Triton that wrote the IR compiles it."""
        settings = replace(self.settings, targets=(instance.target,), options={}, forced_options={})
        settings = replace(settings, python=self.runs, toolchain=None) if self.runs else settings
        sidecar = sidecar_of("the launch", dict(made.metadata))
        launch = None if made.is_stale else made.launch
        earlier = self.baseline(instance.name) if self.baseline else Earlier()

        def snapshot(text: str, stage: str) -> Snapshot:
            path = instance.recipe.folder / f"{instance.recipe.kernel}.{stage}"
            beside = sidecar, made.ttir, launch, made.autotuning
            source = Source.read(RecordedFile(LineIndex(text), path, *beside))
            answers = Answers(self._compilers, settings, self.listings)
            return Snapshot(source, earlier, answers, self._announce)

        main = snapshot(made.ttgir, "ttgir")
        captured = None if is_capture or self.baseline else self._captured(instance)
        if captured and captured.snapshot:
            reference = Reference(ReferenceKind.CAPTURE, captured.snapshot.source.text, None)
            main = replace(main, held=Held(reference, captured.snapshot))
        early = snapshot(made.ttir, "ttir") if made.ttir else None
        return replace(
            instance, emitted=made, snapshot=main, ttir_snapshot=early, captured=captured
        )

    def _captured(self, instance: Instance) -> Instance | None:
        stock = (
            as_captured(instance.choice) if self.runs and not instance.choice.overrides else None
        )
        return self._with_ir(instance, stock, is_capture=True) if stock else None

    async def _compare(self, choice: LaunchChoice) -> None:
        instance = self._instance(choice)
        if instance.captured and instance.snapshot and instance.proof is None:
            proof = await prove_instances(instance.captured, instance)
            self._memo.instances[choice] = replace(instance, proof=proof)
            self._announce()
        if instance.snapshot and self.settings.compile:
            await instance.snapshot.compile_reference()
