"""Writes one winner's steps into the Python. Nothing here knows yet that they give the winner."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ....base.options import Options
from ....base.tuned import CAP, LOOP_OPTION, OPTION, TuningStep
from ....base.wording import listed
from ....fixes.python.framework import HostLaunch
from ....fixes.python.set_options import option_edits
from ....gpu.recipes import Recipe
from ....rewrite.python.configuring import launch_call
from ....rewrite.python.guarding import Constants, Specialisation, guarded_launch, guarded_loop
from ....rewrite.python.script import UnsafeEditError
from .. import fixing
from ..proposals import survey
from .revision import LaunchForm, Revision
from .winners import TunedLaunch, place_today

_OF_ONE_VENDOR = {
    "maxnreg": "NVIDIA",
    **dict.fromkeys(["waves_per_eu", "kpack", "matrix_instr_nonkdim"], "AMD"),
}
_TRITONS_WRAPPERS = ("Autotuner", "Heuristics")


@dataclass
class PatchDraft:
    revision: Revision
    # This is the autotuner's config that has the winner's options, unless it is the one shown.
    config: int | None = None
    # These name the jitted functions that are edited, by their files.
    functions: dict[Path, set[str]] = field(default_factory=dict)
    # These say how far the edits reach beyond what was measured.
    assumptions: list[str] = field(default_factory=list)

    def note_edit(self, path: Path, line: int) -> None:
        defined = ast.walk(self.revision.script(path).tree)
        around = (e for e in defined if isinstance(e, ast.FunctionDef))
        names = {each.name for each in around if each.lineno <= line <= (each.end_lineno or 0)}
        self.functions.setdefault(path, set()).update(names)


def kernel_of(revision: Revision, recipe: Recipe) -> ast.FunctionDef:
    defined = ast.walk(revision.script(recipe.file).tree)
    named = [e for e in defined if isinstance(e, ast.FunctionDef) and e.name == recipe.kernel]
    if not named:
        raise UnsafeEditError(f"{recipe.file.name} doesn't define `{recipe.kernel}`")
    line = revision.line_now(recipe.file, recipe.data["kernel"]["line"])
    return min(
        named, key=lambda e: abs(min([e.lineno, *(n.lineno for n in e.decorator_list)]) - line)
    )


def site_of(recipe: Recipe) -> tuple[str, int]:
    return recipe.data["site"]["file"], recipe.data["site"]["line"]


def _constants(form: LaunchForm) -> Constants:
    words = form.emitted.constants.items()
    plain = ((k, v) for k, v in words if re.fullmatch(r"True|False|0|-?[1-9]\d*", v))
    return {name: ast.literal_eval(value) for name, value in plain}


async def drafted(
    revision: Revision, tuned: TunedLaunch, present: LaunchForm, rivals: Sequence[LaunchForm]
) -> PatchDraft:
    """`rivals` are the kernel's launches that want other steps. It raises UnsafeEditError."""
    draft, own = PatchDraft(revision), _constants(present)
    if tuned.options:
        beside = (e for e in rivals if site_of(e.instance.recipe) == site_of(tuned.recipe))
        await _set_options(draft, tuned, present, Specialisation(own, [*map(_constants, beside)]))
    loops: dict[tuple[Path, int], Options] = {}
    for step in (each for each in tuned.gain.steps if each.rule == LOOP_OPTION):
        loops.setdefault(place_today(step.place, present), {}).update(step.options)
    for (path, line), options in loops.items():
        now, script = draft.revision.line_now(path, line), draft.revision.script(path)
        measured = Specialisation(own, [*map(_constants, rivals)])
        guard, edits = guarded_loop(script, now, measured, options)
        draft.note_edit(path, now)
        draft.revision = draft.revision.edited(path, edits)
        draft.assumptions.append(_holds(f"the loop at {path.name}:{line}", guard))
    for step in (each for each in tuned.gain.steps if each.rule not in (OPTION, CAP, LOOP_OPTION)):
        await _fix_source(draft, tuned.recipe, step, present)
    return draft


def _holds(what: str, guard: str) -> str:
    return f"{what} changes {f'wherever `{guard}`' if guard else 'for every size'}"


async def _set_options(
    draft: PatchDraft, tuned: TunedLaunch, present: LaunchForm, measured: Specialisation
) -> None:
    recipe, revision, options = tuned.recipe, draft.revision, tuned.options
    launch, kernel = HostLaunch.of(recipe.data, is_in_file=True), kernel_of(revision, recipe)
    # An option that the autotuner doesn't set may be passed by the call.
    is_passed = {name: name in launch.passed or not present.emitted.autotuning for name in options}
    if passed := {name: value for name, value in options.items() if is_passed[name]}:
        if supplied := sorted(launch.supplied.intersection(passed)):
            raise UnsafeEditError(f"a heuristic of the kernel gives `{supplied[0]}`")
        path, line = Path(site_of(recipe)[0]), site_of(recipe)[1]
        script = revision.script(path)
        call = launch_call(script, replace(launch.site, line=revision.line_now(path, line)))
        guard, edits = guarded_launch(script, call, kernel, measured, passed)
        draft.revision = revision.edited(path, edits)
        draft.assumptions.append(_holds(f"the launch at {path.name}:{line}", guard))
    if configured := {name: value for name, value in options.items() if name not in passed}:
        await _configure(draft, tuned, present, launch, configured)
    for vendor in dict.fromkeys(filter(None, map(_OF_ONE_VENDOR.get, options))):
        names = listed([f"`{each}`" for each in options if _OF_ONE_VENDOR.get(each) == vendor])
        draft.assumptions.append(f"Triton may refuse {names} on a GPU that isn't {vendor}'s")


async def _configure(
    draft: PatchDraft, tuned: TunedLaunch, present: LaunchForm, launch: HostLaunch, options: Options
) -> None:
    recipe, revision, stock = tuned.recipe, draft.revision, present.emitted.autotuning
    assert stock is not None
    is_edited = revision.file(recipe.file) is not revision.original(recipe.file)
    today = (await revision.form(recipe)).emitted.autotuning if is_edited else stock
    assert today is not None
    wanted = {**stock.config, **options}
    if stock.has_choice and wanted in today.configs:
        draft.config = today.configs.index(wanted)
        return
    script, kernel = revision.script(recipe.file), kernel_of(revision, recipe)
    _, edits = option_edits(script, kernel, launch, today, options)
    draft.revision = revision.edited(recipe.file, edits)
    if not stock.has_choice:
        draft.assumptions.append(_holds("the autotuner's only config", ""))
        return
    draft.config = len(today.configs)
    draft.assumptions.append("the autotuner may choose the new config for other sizes too")
    for name in (e for e in recipe.data["kernel"]["wrappers"] if e not in _TRITONS_WRAPPERS):
        draft.assumptions.append(f"`{name}` must time its list, and not recall a choice of its own")


async def _fix_source(
    draft: PatchDraft, recipe: Recipe, step: TuningStep, present: LaunchForm
) -> None:
    """The fix is vetted as the editor's is, on each launch that it reaches."""
    path, line = place_today(step.place, present)
    now, whole = draft.revision.line_now(path, line), draft.revision.snapshot(path)
    configs = {} if draft.config is None else {recipe.key: draft.config}
    snapshot = whole.with_launches([recipe, *whole.launches.recipes], configs)
    only = replace(snapshot.settings, select=(step.rule,), ignore=(), compile=True)
    snapshot = replace(snapshot, settings=only, listings=True)
    for choice in (each for each in snapshot.choices if each.recipe is recipe):
        if ir := (await snapshot.emit(choice)).snapshot:
            await ir.complete()
    found, lines = survey(snapshot.results), snapshot.file.lines
    own = [e for e in found.proposals if e.code == step.rule and e.fix.needs_no_promise]
    here = [e for e in own if lines.line_of(e.span.start) < now <= lines.line_of(e.span.end) + 1]
    # One fix answers all the places of a cause, and stands at the costliest.
    alike = [each for each in own if step.title.startswith(each.drafts[0].title)]
    proposal = next(iter([e for e in here if e in alike] or here or alike), None)
    if proposal is None:
        why = next((why for (code, _), why in found.refusals.items() if code == step.rule), "")
        raise UnsafeEditError(why or f"Python has no fix of {step.rule} at {path.name}:{line}")
    if (fix := await fixing.vetted(snapshot, proposal)) is None:
        raise UnsafeEditError(fixing.why_not(snapshot, proposal))
    draft.functions.setdefault(path, set()).update(proposal.functions)
    draft.revision = draft.revision.edited(path, list(fix.edits))
    draft.assumptions.append(_holds(f"the code at {path.name}:{line}", ""))
