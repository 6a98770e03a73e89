"""Compiles a Python edit again for every launch that it reaches, proves it, and prices it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace

from warplens_grammar.edits import apply_edits

from ...base.findings import Fix, Standing
from ...base.launch import ScalarArgument
from ...base.tasks import all_of
from ...base.wording import count, listed
from ...compiler.build import Build, disassemble
from ...fixes.actions import named_standing
from ...fixes.compiled_price import compiled_price, machine_price
from ...fixes.offers import standing_of
from ...fixes.price import Price
from ...fixes.python.framework import PythonDraft, Warrant
from ...fixes.repairing import CONFIRMED
from ...gpu.recipes import Recipe
from ...inputs.python_file import PythonFile
from ...proof.verdict import Outcome
from ...rewrite.python.reach import reachable
from ...rewrite.python.script import UnsafeEditError
from .configuring import check_options
from .confirming import confirm
from .instance import Instance
from .launches import LaunchChoice, choices_among
from .proposals import PythonProposal
from .proving import prove_instances
from .snapshot import PythonSnapshot


@dataclass(frozen=True, eq=False)
class Vetted:
    fix: Fix
    # This is of the edited text, and has the compiles that the price needed.
    after: PythonSnapshot
    rank: tuple[object, ...]


@dataclass(frozen=True, eq=False)
class _Trial:
    """One launch on one target, priced at the config that is shown."""

    before: Instance
    price: Price
    is_exact: bool
    # These are the autotuner's configs that were proved, counted from 0.
    configs: tuple[int, ...]


async def vet(snapshot: PythonSnapshot, proposal: PythonProposal, configs: int) -> Vetted | str:
    """It gives the best variant, or why there is none. Each launch is tried at so many configs."""

    async def vet_one(draft: PythonDraft) -> Vetted | str:
        try:
            return await _vetted(snapshot, proposal, draft, configs)
        except UnsafeEditError as error:
            return str(error)

    if snapshot.runs is None:
        return "the file's code may not be run yet"
    if problem := next(iter(snapshot.launches.problems), None):
        return f"a launch can't be read ({problem})"
    found = await all_of(map(vet_one, proposal.drafts))
    sound = [each for each in found if isinstance(each, Vetted)]
    return min(sound, key=lambda each: each.rank) if sound else found[-1]


def launches_reached(snapshot: PythonSnapshot, proposal: PythonProposal) -> list[LaunchChoice]:
    """The targets that a launch was captured for count too, whichever are being looked at."""
    captured = choices_among(snapshot.recipes, (), snapshot.configs, both_vendors=False)
    found: dict[object, LaunchChoice] = {}
    for choice in (proposal.choice, *snapshot.choices, *captured):
        recipe = choice.recipe
        if choice.is_chosen and may_run(snapshot, recipe, proposal.functions):
            found.setdefault((recipe.file, recipe.kernel, recipe.key, choice.target), choice)
    return list(dict.fromkeys([proposal.choice, *found.values()]))


def may_run(snapshot: PythonSnapshot, recipe: Recipe, functions: Set[str]) -> bool:
    """Whether a launch that rests on the file may run one of these functions of it."""
    # A launch may be handed a function of this file as an argument.
    given = [recipe.data.get(part) for part in ("call", "supplied", "configs")]
    names = [recipe.kernel, *_definitions(given)]
    is_foreign = snapshot.sources.at(recipe.file) not in (snapshot.file, None)
    return is_foreign or bool(functions & reachable(PythonFile.of(snapshot.file).tree, names))


def _definitions(data: object) -> Iterator[str]:
    """These name the functions and classes among a launch's values."""
    if isinstance(data, Mapping):
        yield from str(data.get("qualname", "")).split(".")
        data = list(data.values())
    for each in data if isinstance(data, list) else ():
        yield from _definitions(each)


async def _vetted(
    snapshot: PythonSnapshot, proposal: PythonProposal, draft: PythonDraft, configs: int
) -> Vetted:
    after = snapshot.with_texts({snapshot.path: apply_edits(snapshot.file.text, draft.edits)})
    warrant = proposal.fix.warrant
    if draft.remedy:
        choices = launches_reached(snapshot, proposal)
        checked = await check_options(snapshot, after, draft.remedy, choices)
        title = f"{draft.title} ({'; '.join([*checked.remarks, warrant.label(draft.caveat)])})"
        fix = Fix(proposal.code, title, proposal.span, draft.edits, checked.standing)
        return Vetted(fix, after, ())
    unproved = warrant is not Warrant.PROVED
    tester = _Tester(snapshot, after, proposal, draft, None if unproved else configs)
    first, *others = launches_reached(snapshot, proposal)
    # The launch that has the finding goes first, as most edits that fail do so there.
    trials = [await tester.trial(first, must_help=True)]
    trials += await all_of(map(tester.trial, others))
    shown = next((each for each in trials if each.price.harms), trials[0])
    is_exact = all(each.is_exact for each in trials)
    standing = _standing(proposal, draft, shown.price, is_exact)
    remarks = shown.price.remarks
    if shown is not trials[0]:
        remarks[-1] += f" in {_name(shown.before)}"
    elif proposal.is_named and len({each.before.target for each in trials}) > 1:
        remarks[0] += f" on {shown.before.target}"
    if not unproved:
        remarks.append(f"{Outcome.PROVED if is_exact else Outcome.ROUNDING} for {_covered(trials)}")
    if proposal.is_repair:
        remarks.append(f"{CONFIRMED} for {_covered(trials)}")
    title = f"{draft.title} ({'; '.join(filter(None, [*remarks, warrant.label(draft.caveat)]))})"
    fix = Fix(proposal.code, title, proposal.span, draft.edits, standing)
    return Vetted(fix, after, (standing is Standing.DOUBTFUL, shown.price.rank))


def _standing(proposal: PythonProposal, draft: PythonDraft, price: Price, exact: bool) -> Standing:
    if proposal.is_repair:
        return Standing.REPAIR
    if proposal.fix.is_manual:
        return Standing.MANUAL
    return named_standing(price) if proposal.is_named else standing_of(draft.advice, price, exact)


@dataclass(frozen=True)
class _Tester:
    before: PythonSnapshot
    after: PythonSnapshot
    proposal: PythonProposal
    draft: PythonDraft
    # So many of an autotuner's configs are proved. With None, nothing is.
    configs: int | None

    async def trial(self, choice: LaunchChoice, must_help: bool = False) -> _Trial:
        old = await self.before.compile_one(choice)
        if old.emitted and old.emitted.is_stale:
            raise UnsafeEditError(f"the launch of {_name(old)} is stale; capture it again")
        was = await self._built(old, "doesn't compile as it is")
        _require_multiples(old, self.draft)
        if self.draft.broken and (why := self.draft.broken(was)):
            raise UnsafeEditError(f"{why}, in {_name(old)}")
        new = await self.after.emit(choice)
        outcomes = [await _proved(old, new)] if self.configs and new.emitted else []
        new = await self.after.compile_one(choice)
        now = await self._built(new, "doesn't compile with the edit")
        if must_help and self.draft.idle and (why := self.draft.idle(was, now)):
            raise UnsafeEditError(why)
        if self.proposal.is_repair:
            await confirm(self.proposal, self.draft, old, new)
        others = await self._other_configs(old)
        shown = old.emitted.config if old.emitted else None
        skips = self.draft.skips_work or self.proposal.is_repair
        return _Trial(
            old,
            machine_price(was, now) if self.proposal.is_named else compiled_price(was, now, skips),
            Outcome.ROUNDING not in (*outcomes, *others.values()),
            () if shown is None else tuple(sorted([shown, *others])),
        )

    async def _built(self, instance: Instance, otherwise: str) -> Build:
        build = instance.build
        if build is None or build.resources is None:
            why = instance.problem or self.before.results.unavailable
            raise UnsafeEditError(f"{_name(instance)} {otherwise}{': ' if why else ''}{why}")
        # Only the machine code shows whether work is skipped, and what arithmetic costs.
        seconds = self.before.settings.timeout
        needs_code = self.draft.skips_work or self.proposal.is_named
        return await disassemble(build, seconds) if needs_code else build

    async def _other_configs(self, old: Instance) -> dict[int, Outcome]:
        found: dict[int, Outcome] = {}

        async def prove_config(number: int) -> None:
            choice = replace(old.choice, config=number)
            one = await self.before.emit(choice)
            # A config that doesn't compile is left out of the count, unless the edit breaks it.
            if one.emitted:
                found[number] = await _proved(one, await self.after.emit(choice))

        if self.configs and old.emitted:
            others = [n for n in range(len(old.emitted.configs)) if n != old.emitted.config]
            await all_of(map(prove_config, others[: self.configs - 1]))
        return found


async def _proved(old: Instance, new: Instance) -> Outcome:
    verdict = await prove_instances(old, new)
    if verdict.outcome is Outcome.NOT_PROVED:
        raise UnsafeEditError(f"it isn't proved for {_name(old)}: {new.problem or verdict.reason}")
    return verdict.outcome


def _require_multiples(instance: Instance, draft: PythonDraft) -> None:
    """A promise that a remembered launch already breaks is never offered."""
    given = _scalars(instance) if draft.multiples else {}
    for name, multiple in draft.multiples:
        if isinstance(value := given.get(name), int) and value % multiple:
            raise UnsafeEditError(f"`{name}` is {value} at launch, not a multiple of {multiple}")


def _scalars(instance: Instance) -> dict[str, object]:
    """Today's launch is lost with the size of any tensor, and then the recorded call serves."""
    launch, build = instance.emitted.launch if instance.emitted else None, instance.build
    parameters = build.plan.kernel.body.arguments if build else ()
    if launch and (fitted := launch.fitted_to(len(parameters))):
        pairs = zip(parameters, fitted.arguments, strict=True)
        return {
            p.name.removeprefix("%"): a.value for p, a in pairs if isinstance(a, ScalarArgument)
        }
    record = instance.recipe.data
    placed = zip(record["kernel"]["parameters"], record["call"]["arguments"], strict=False)
    return {**dict(placed), **record["call"]["keywords"], **record["supplied"]}


def _name(instance: Instance) -> str:
    config = f", config {instance.config}" if instance.config else ""
    return f"`{instance.name}` ({instance.target}{config})"


def _covered(trials: list[_Trial]) -> str:
    recipes = (each.before.recipe for each in trials)
    launches = len({(each.file, each.kernel, each.key) for each in recipes})
    targets = listed(list(dict.fromkeys(str(each.before.target) for each in trials)))
    configs = listed(list(dict.fromkeys(filter(None, map(_configs, trials)))))
    covered = f"{count(launches, 'launch', 'launches')} on {targets}"
    return f"{covered}, with {configs}" if configs else covered


def _configs(trial: _Trial) -> str:
    total = len(trial.before.emitted.configs) if trial.before.emitted else 0
    if len(trial.configs) == total:
        return f"all {total} configs" if total > 1 else ""
    runs: list[list[int]] = []
    for number in (each + 1 for each in trial.configs):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    numbers = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"config{'s' if trial.configs[1:] else ''} {numbers} of {total}"
