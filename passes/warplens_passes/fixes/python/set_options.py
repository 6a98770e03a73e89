"""Gives a launch the options of the neighbouring config that was found to be better."""

from __future__ import annotations

import ast

from warplens_grammar.edits import Edit

from ...base.autotuning import Autotuning
from ...base.options import Options
from ...rewrite.python.configuring import add_to_autotuner, set_at_launch, set_in_autotuner
from ...rewrite.python.script import Script, UnsafeEditError
from ..reconfiguring import CAVEAT, spelled, tunable_rules
from .framework import HostLaunch, Occasion, PythonDraft, PythonFix, Warrant


def _drafts(occasion: Occasion) -> list[PythonDraft]:
    trial = occasion.remedy.offered if occasion.remedy else None
    if not (occasion.remedy and trial and occasion.launch):
        return []
    kernel = occasion.kernel.function if occasion.kernel else None
    tuning = occasion.remedy.build.plan.reading.unit.file.autotuning
    try:
        title, edits = option_edits(
            occasion.flow.script, kernel, occasion.launch, tuning, trial.changes
        )
    except UnsafeEditError as error:
        raise UnsafeEditError(f"{error}; set {spelled(trial.changes)} there") from None
    return [PythonDraft(title, tuple(edits), caveat=CAVEAT, remedy=occasion.remedy)]


def option_edits(
    script: Script,
    kernel: ast.FunctionDef | None,
    launch: HostLaunch,
    tuning: Autotuning | None,
    options: Options,
) -> tuple[str, list[Edit]]:
    """It gives a title and edits of the script, or raises UnsafeEditError. Nothing is compiled.

    `kernel` is None if the script doesn't define it.
    """
    if tuning is not None and launch.passed.isdisjoint(options):
        if kernel is None:
            raise UnsafeEditError("the kernel and its autotuner are in another file")
        if tuning.has_choice:
            edits = add_to_autotuner(script, kernel, tuning.config, options)
            return f"Add a config with {spelled(options)} to the autotuner", edits
        edits = set_in_autotuner(script, kernel, options)
        return f"Set {spelled(options)} in the autotuner's config", edits
    if supplied := sorted(launch.supplied.intersection(options)):
        raise UnsafeEditError(f"a heuristic of the kernel gives `{supplied[0]}`")
    if launch.other_file:
        raise UnsafeEditError(f"the launch is at {launch.other_file}:{launch.site.line}")
    return f"Launch with {spelled(options)}", set_at_launch(script, launch.site, options)


FIXES = [PythonFix(code=code, warrant=Warrant.OPTIONS, drafts=_drafts) for code in tunable_rules()]
