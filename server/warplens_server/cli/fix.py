"""`warplens fix`."""

from __future__ import annotations

import argparse
import sys
from typing import NamedTuple

from warplens_passes.base.files import InputError, TextFile, write_file
from warplens_passes.base.findings import Rewritten, Standing
from warplens_passes.compiler.process import UnavailableError
from warplens_passes.fixes.applying import FixOutcome, Selection
from warplens_passes.fixes.repairing import REPAIRED_RULES
from warplens_passes.rules.framework.registry import all_rules
from warplens_passes.session.host import Host
from warplens_passes.session.python.fixing import fix_python, for_fixing, named_rules
from warplens_passes.session.results import Results

from ..render.patches import patch_for
from ..render.text import printable
from .common import complain, load, progress_bar, refuse_trace, require_editable
from .gaps import lost_jobs, unfinished, unread
from .python_input import load_python, names_python, python_gaps, split_kernel


class _Fixed(NamedTuple):
    file: TextFile
    outcome: FixOutcome
    # This is said if there was no fix at all.
    idle: list[str]
    mishaps: int


async def run(arguments: argparse.Namespace, host: Host) -> int:
    fixable = [
        code
        for code, rule in all_rules().items()
        if rule.rewrites or rule.actions or rule.tunable or code in REPAIRED_RULES
    ]
    if names_python(arguments.file):
        fixable += [code for code in named_rules() if code not in fixable]
    for code in arguments.rule:
        if code not in fixable:
            raise InputError(f"--rule {code}: the rules with a fix are {', '.join(fixable)}")
    line = None if arguments.line is None else arguments.line - 1
    selection = Selection(
        arguments.rule, line, arguments.force, lists_all=True, repairs=arguments.repair
    )
    path = arguments.file
    fixer = _fix_python if names_python(path) else _fix_ir
    with progress_bar("Fixing", None):
        file, outcome, idle, mishaps = await fixer(arguments, host, selection)
    if outcome.beside:
        _write_beside(outcome.beside, arguments.diff)
    if outcome.applied and arguments.diff:
        sys.stdout.buffer.write(patch_for(file, outcome.text))
    elif outcome.applied and outcome.text != file.text:
        file.rewrite(outcome.text)
    # With --diff, standard output is the patch and nothing else.
    log = sys.stderr if arguments.diff else sys.stdout
    for each in outcome.applied:
        print(printable(f"{path}:{each.line + 1}: {each.title} [{each.code}]"), file=log)
    for each in outcome.withheld:
        by_rule = f"--rule {each.code}"
        flags = dict.fromkeys((Standing.OPTIONAL, Standing.NAMED, Standing.PREFERRED), by_rule)
        flags[Standing.REPAIR] = "--repair"
        flag = flags.get(each.standing, "--force")
        said = f"{path}:{each.line + 1}: not applied without {flag}: {each.title}"
        print(printable(f"{said} [{each.code}]"), file=log)
    for each in outcome.refused:
        print(printable(f"{path}:{each.line + 1}: no fix, as {each.title} [{each.code}]"), file=log)
    if lost := lost_jobs(mishaps, []):
        complain(f"{path}: {lost[0].message}")
        return 2
    if not outcome.applied and not outcome.withheld:
        print(printable(f"{path}: {'; '.join(idle)}"), file=log)
    return int(not outcome.applied)


def _write_beside(change: Rewritten, as_patch: bool) -> None:
    if as_patch:
        empty = TextFile(change.path, "", "utf-8", b"")
        sys.stdout.buffer.write(patch_for(change.old or empty, change.text))
    elif change.old:
        change.old.rewrite(change.text)
    else:
        write_file(change.path, change.text.encode())


async def _fix_ir(arguments: argparse.Namespace, host: Host, selection: Selection) -> _Fixed:
    path = arguments.file
    refuse_trace(path, "fix")
    file, snapshot = load(host, path, arguments)
    require_editable(path, snapshot, "fix")
    outcome = await snapshot.fix_all(selection)
    mishaps = host.mishaps
    # Triton has answered these questions already, unless one of its jobs was lost.
    results = snapshot.results if mishaps or outcome.applied else await snapshot.verify()
    return _Fixed(file, outcome, _why_nothing(outcome, results), mishaps)


async def _fix_python(arguments: argparse.Namespace, host: Host, selection: Selection) -> _Fixed:
    path = arguments.file
    if split_kernel(path)[1]:
        raise InputError(f"{path}: kernels share helpers, so name the file, and narrow by --line")
    file, snapshot = await load_python(host, path, arguments, listings=False)
    if snapshot.launches.problems:
        raise InputError(snapshot.launches.problems[0])
    snapshot = for_fixing(snapshot, selection)
    outcome = await fix_python(snapshot, selection)
    if snapshot.results.unavailable:
        raise UnavailableError(snapshot.results.unavailable)
    idle = ["nothing to fix"]
    faults = [each.fault for each in snapshot.results.instances if each.fault]
    if any(not each.is_accident for each in faults):
        idle.append("it has errors, which `warplens check` lists")
    gaps = python_gaps(path, snapshot, compiles=False)
    idle += [each.message.removeprefix(f"{path}: ") for each in gaps][:1]
    return _Fixed(file, outcome, idle, host.mishaps or any(each.is_accident for each in faults))


def _why_nothing(outcome: FixOutcome, results: Results) -> list[str]:
    said = ["nothing to fix"]
    if outcome.has_errors:
        said.append("it has errors, which `warplens check` lists")
    else:
        said += [*unfinished(results, compiles=True), *(why for _, why in unread(results))][:1]
    if outcome.needs_upgrade:
        said.append("fixes need `warplens upgrade` first")
    return said
