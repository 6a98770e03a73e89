"""Gives a launch the options of the neighbouring config that was found to be better."""

from __future__ import annotations

from warplens_grammar.edits import Edit

from ...base.options import Options
from ...rewrite.python.configuring import add_to_autotuner, set_at_launch, set_in_autotuner
from ...rewrite.python.script import UnsafeEditError
from ..reconfiguring import CAVEAT, spelled, tunable_rules
from .framework import Occasion, PythonDraft, PythonFix, Warrant


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    trial = occasion.remedy.offered if occasion.remedy else None
    if trial is None:
        return []
    try:
        title, edits = _edits(occasion, trial.changes)
    except UnsafeEditError as error:
        raise UnsafeEditError(f"{error}; set {spelled(trial.changes)} there") from None
    return [PythonDraft(title, tuple(edits), caveat=CAVEAT, remedy=occasion.remedy)]


def _edits(occasion: Occasion, options: Options) -> tuple[str, list[Edit]]:
    assert occasion.remedy and occasion.launch
    script, launch, kernel = occasion.flow.script, occasion.launch, occasion.kernel
    tuning = occasion.remedy.build.plan.reading.unit.file.autotuning
    if tuning is not None and launch.passed.isdisjoint(options):
        if kernel is None:
            raise UnsafeEditError("the kernel and its autotuner are in another file")
        if tuning.has_choice:
            edits = add_to_autotuner(script, kernel.function, tuning.config, options)
            return f"Add a config with {spelled(options)} to the autotuner", edits
        edits = set_in_autotuner(script, kernel.function, options)
        return f"Set {spelled(options)} in the autotuner's config", edits
    if supplied := sorted(launch.supplied.intersection(options)):
        raise UnsafeEditError(f"a heuristic of the kernel gives `{supplied[0]}`")
    if launch.other_file:
        raise UnsafeEditError(f"the launch is at {launch.other_file}:{launch.site.line}")
    return f"Launch with {spelled(options)}", set_at_launch(script, launch.site, options)


FIXES = [PythonFix(code=code, warrant=Warrant.OPTIONS, drafts=_drafts) for code in tunable_rules()]
