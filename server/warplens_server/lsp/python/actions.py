"""Quick fixes that edit the Python. Each is compiled and proved only once somebody wants it."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import Any

from lsprotocol import types

from warplens_grammar.edits import Edit, line_edits
from warplens_grammar.tree import Span
from warplens_passes.base.files import InputError
from warplens_passes.base.findings import Fix, Standing
from warplens_passes.fixes.applying import Selection
from warplens_passes.session.python import fixing
from warplens_passes.session.python.fixing import PythonProposal
from warplens_passes.session.python.snapshot import PythonSnapshot

from ..actions import is_wanted, workspace_edit
from ..capabilities import APPLY_ACTION, FIX_ALL_PYTHON
from ..old_actions import given_action
from ..progress import work_done
from . import tuned
from .desk import Desk
from .files import KernelFile
from .status import APPROVE

_QUICK_FIX = types.CodeActionKind.QuickFix
_ALL = "Apply all recommended Warplens fixes"
# A menu that the user opened waits this long for the prices, and then lists the rest without.
_PRICE_SECONDS = 8.0
_MOST_VETTED = 4


async def code_actions(
    desk: Desk, file: KernelFile, params: types.CodeActionParams
) -> list[types.CodeAction] | list[types.Command]:
    """A fix is proved for the saved text, so an edited one has none."""
    snapshot, version, only = file.snapshot, file.version, params.context.only
    file.look_at(params.range.start.line)
    if snapshot is None or file.buffer.is_edited:
        return []
    actions = []
    if is_wanted(_QUICK_FIX, only):
        actions += await _quick_fixes(desk, file, snapshot, params)
        actions += await _tuned_actions(desk, file, snapshot, params.range.start.line)
    # Plain `source.fixAll` is what an editor runs on each save for its linter, and this is slow.
    if only is not None and FIX_ALL_PYTHON in only and file.is_approved:
        whole = types.CodeAction(_ALL, FIX_ALL_PYTHON, data=[file.uri, version, None])
        actions += [whole] if (await resolve(desk, file, whole, is_quiet=True)).edit else []
    if file.version != version:
        return []
    if file.abilities.action_literals or not file.abilities.applies_edits:
        return actions
    return [
        each.command or types.Command(each.title, APPLY_ACTION, arguments=[file.uri, version, each])
        for each in actions
    ]


async def _quick_fixes(
    desk: Desk, file: KernelFile, snapshot: PythonSnapshot, params: types.CodeActionParams
) -> list[types.CodeAction]:
    lines, last = snapshot.file.lines, params.range.end.line
    asked = Span(
        lines.start_of(params.range.start.line), lines.start_of(last) + len(lines.line_text(last))
    )
    # A load and a store may both be widened by one promise.
    here = list({e.key: e for e in _own(snapshot) if e.span.touches(asked)}.values())
    if here and not file.is_approved:
        return _after_approval(desk, file, here[0].drafts[0].title)
    can_wait = _can_wait(file)
    # An editor asks by itself wherever the cursor rests, which is no reason to compile.
    if here and params.context.trigger_kind != types.CodeActionTriggerKind.Automatic:
        vetting = [_vet(file, snapshot, each) for each in here[:_MOST_VETTED]]
        await asyncio.wait(vetting, timeout=_PRICE_SECONDS if can_wait else None)
    if file.snapshot is not snapshot:
        return []
    actions = []
    for proposal in here:
        answered = [each for each in params.context.diagnostics if each.code == proposal.code]
        action = types.CodeAction(proposal.title, _QUICK_FIX, answered or None)
        if fix := file.vetted.get(_key(proposal)):
            action.title, action.edit = fix.title, _edit(desk, file, fix.edits)
            action.is_preferred = fix.preferred if file.abilities.preferred_actions else None
        elif can_wait and _key(proposal) not in file.vetted:
            action.data = [file.uri, file.version, _key(proposal)]
        actions += [action] if action.edit or action.data else []
    actions.sort(key=lambda each: not each.is_preferred)
    has_more = sum(each.is_urged for each in _own(snapshot)) > 1
    if can_wait and has_more and any(each.is_urged for each in here):
        actions.append(types.CodeAction(_ALL, _QUICK_FIX, data=[file.uri, file.version, None]))
    return actions


async def _tuned_actions(
    desk: Desk, file: KernelFile, snapshot: PythonSnapshot, line: int
) -> list[types.CodeAction]:
    kernel = file.kernel_on(line)
    found = await asyncio.to_thread(tuned.tuned_launches, snapshot, kernel.name) if kernel else []
    if found and not file.is_approved:
        return _after_approval(desk, file, tuned.title_of(found[0]))
    actions = [
        types.CodeAction(
            tuned.title_of(e), _QUICK_FIX, data=[file.uri, file.version, tuned.key_of(e)]
        )
        for e in found
    ]
    if _can_wait(file):
        return actions
    resolved = [await resolve(desk, file, each, is_quiet=True) for each in actions[:_MOST_VETTED]]
    return [each for each in resolved if each.edit]


def _after_approval(desk: Desk, file: KernelFile, title: str) -> list[types.CodeAction]:
    approval = types.Command("Approve", APPROVE, arguments=[file.uri])
    title = f"{title} (approve running this Python first)"
    return [] if desk.is_restricted else [types.CodeAction(title, _QUICK_FIX, command=approval)]


def _can_wait(file: KernelFile) -> bool:
    """Whether the client takes an action that has no edit until it is chosen."""
    return file.abilities.resolves_edits or not file.abilities.action_literals


def _own(snapshot: PythonSnapshot) -> list[PythonProposal]:
    return [each for each in fixing.proposed(snapshot) if each.file is snapshot.file]


def _key(proposal: PythonProposal) -> str:
    return f"{proposal.code} {proposal.span.start} {proposal.span.end} {proposal.title}"


def _vet(
    file: KernelFile, snapshot: PythonSnapshot, proposal: PythonProposal
) -> asyncio.Future[Fix | None]:
    async def work() -> Fix | None:
        found = file.vetted[_key(proposal)] = await fixing.vetted(snapshot, proposal)
        if found is None:
            # The finding now says why it has no fix.
            file.work.announce()
        return found

    return file.work.ask(work)


def _edit(
    desk: Desk, file: KernelFile, edits: tuple[Edit, ...] | list[Edit]
) -> types.WorkspaceEdit:
    return workspace_edit(desk.workspace, file.buffer, edits)


async def resolve(
    desk: Desk, file: KernelFile, action: types.CodeAction, is_quiet: bool = False
) -> types.CodeAction:
    """An action that comes back with no edit has had its reason shown."""
    snapshot, workspace = file.snapshot, desk.workspace
    _, version, key = (*(action.data or ()), None, None, None)[:3]

    def is_current() -> bool:
        is_same = file.version == version and file.snapshot is snapshot
        return is_same and file.is_approved and not file.buffer.is_edited

    edit = None
    if snapshot and is_current():
        with work_done(workspace.server, workspace.abilities, "Checking the fix", file.path.name):
            if isinstance(key, list):
                edit, outcome = await tuned.checked_edit(desk, file, snapshot, key)
            else:
                edits, outcome = await (_one(file, snapshot, key) if key else _all(file, snapshot))
                edit = _edit(desk, file, edits) if edits and is_current() else None
    if not (snapshot and is_current()):
        edit, outcome = None, "the text has changed since this action was offered"
    action.edit = edit
    if not is_quiet:
        workspace.client.show(
            outcome, types.MessageType.Info if edit else types.MessageType.Warning
        )
    return action


async def _one(file: KernelFile, snapshot: PythonSnapshot, key: object) -> tuple[list[Edit], str]:
    proposal = next((each for each in _own(snapshot) if _key(each) == key), None)
    if proposal is None:
        return [], "this fix is no longer on offer"
    fix = await _vet(file, snapshot, proposal)
    if fix is None:
        why = fixing.why_not(snapshot, proposal)
        return [], f"there is no quick fix, as {why or 'its check was cut short'}"
    if fix.standing is Standing.DOUBTFUL:
        return [], f"not applied. The menu now offers it as: {fix.title}"
    return list(fix.edits), fix.title


async def _all(file: KernelFile, snapshot: PythonSnapshot) -> tuple[list[Edit], str]:
    found = await file.work.ask(partial(fixing.fix_python, snapshot, Selection()))
    if found is None or not found.applied:
        return [], "no fix is both proved and recommended"
    return line_edits(snapshot.file.text, found.text), "; ".join(e.title for e in found.applied)


async def apply(desk: Desk, file: KernelFile, arguments: list[Any]) -> None:
    """The arguments after the URI are the version of the text and the action."""
    version, action = given_action(arguments)
    if version != file.version:
        raise InputError("the text has changed since this action was offered")
    if edit := action.edit or (await resolve(desk, file, action)).edit:
        params = types.ApplyWorkspaceEditParams(edit, action.title)
        desk.workspace.server.workspace_apply_edit(params)
