"""`textDocument/codeAction`."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from lsprotocol import types

from warplens_grammar.edits import Edit, line_edits
from warplens_grammar.tree import Span
from warplens_passes.base.findings import Fix, Rewritten, Standing
from warplens_passes.base.tasks import all_of
from warplens_passes.fixes.applying import Selection
from warplens_passes.fixes.tidying import text_fixes
from warplens_passes.session.snapshot import Snapshot

from .buffers import PythonBuffer
from .crashes import action_for
from .diagnostics import to_diagnostic
from .files import OpenFile
from .workspace import Workspace

_Kind = types.CodeActionKind
# How long a request made just after an edit waits for the rules.
_PATIENCE_SECONDS = 5.0
# After this long, a fix is offered with its estimated price.
_PRICE_SECONDS = 3.0
# A repair or a labelled action has no estimate to fall back on, so it is waited for longer.
_REPAIR_SECONDS = 15.0
_REQUESTS = count()


async def code_actions(
    workspace: Workspace, file: OpenFile, params: types.CodeActionParams
) -> list[types.CodeAction]:
    version, only = file.version, params.context.only
    await workspace.wait_until_checked(file, _PATIENCE_SECONDS)
    lines = file.source.lines
    asked = Span(
        lines.start_of(params.range.start.line),
        lines.start_of(params.range.end.line) + len(lines.line_text(params.range.end.line)),
    )
    wants_fixes = any(is_wanted(kind, only) for kind in (_Kind.QuickFix, _Kind.RefactorRewrite))
    if wants_fixes and any(fix.span.touches(asked) for fix in file.results.fixes()):
        # An editor asks by itself wherever the cursor rests, which is no reason to compile.
        is_invoked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
        await _settle_fixes(file, asked, compiles=is_invoked)
    everywhere = file.results.fixes()
    units = (unit for unit in file.source.units if unit.extent.touches(asked))
    offered = [fix for fix in everywhere if fix.standing is not Standing.UNVETTED]
    if not workspace.abilities.creates_files:
        offered = [fix for fix in offered if fix.beside is None or fix.beside.old]
    offered += [fix for unit in units for fix in text_fixes(unit)]
    fixes = {(fix.title, fix.edits): fix for fix in offered if fix.span.touches(asked)}
    ordered = sorted(fixes.values(), key=lambda fix: not fix.preferred)
    actions = [_action(workspace, file, fix) for fix in ordered]
    actions += [
        action_for(file.uri, each)
        for each in file.results.reproducers.values()
        if (crash := file.results.failure_of(each.build)) and crash.span.touches(asked)
    ]
    actions = [action for action in actions if is_wanted(action.kind, only)]
    whole = types.CodeAction(
        "Apply all recommended Warplens fixes", _Kind.SourceFixAll, data=[file.uri, version]
    )
    if only is not None and is_wanted(whole.kind, only):
        actions += [whole] if everywhere and (await resolve(workspace, whole)).edit else []
    elif only is None and everywhere and workspace.abilities.resolves_edits:
        actions += [whole] if any(fix.recommended for fix in ordered) else []
    return actions if file.version == version else []


async def _settle_fixes(file: OpenFile, asked: Span, compiles: bool) -> None:
    """It waits for the proofs, and a little for the prices, which go on for the next request."""
    proved, priced = asyncio.Event(), asyncio.Event()

    async def work(snapshot: Snapshot) -> None:
        try:
            await snapshot.request_fixes(asked, compiles=False)
            proved.set()
            if compiles:
                requests = snapshot.request_repairs, snapshot.request_actions
                await all_of([*(each(asked) for each in requests), snapshot.request_fixes(asked)])
        finally:
            proved.set()
            priced.set()

    waiting = [draft.fix().span for draft, fix in file.results.repairs.items() if fix is None]
    waiting += [s for draft, done in file.results.actions.items() if not done for s in draft.spans]
    has_repair = any(map(asked.touches, waiting))
    # Each request has a purpose of its own, so that it doesn't cancel an earlier one's compile.
    file.text.start(f"fixes {next(_REQUESTS)}", work)
    with suppress(TimeoutError):
        await asyncio.wait_for(proved.wait(), _PATIENCE_SECONDS)
        await asyncio.wait_for(priced.wait(), _REPAIR_SECONDS if has_repair else _PRICE_SECONDS)


async def resolve(workspace: Workspace, action: types.CodeAction) -> types.CodeAction:
    """Fix-all compiles after each fix, so its edit is built only when it is chosen."""
    if action.edit is not None or not isinstance(action.data, list) or len(action.data) < 2:
        return action
    if workspace.desk and (kernels := workspace.desk.files.get(str(action.data[0]))):
        from .python import actions

        return await actions.resolve(workspace.desk, kernels, action)
    file, version = workspace.files.get(str(action.data[0])), action.data[1]
    if file is None or file.version != version or file.results.unavailable:
        return action
    snapshot = file.text.snapshot()
    result = await snapshot.fix_all(Selection())
    if result.applied and file.version == version:
        action.edit = workspace_edit(workspace, file, line_edits(snapshot.source.text, result.text))
    return action


def is_wanted(kind: str | None, only: Iterable[str] | None) -> bool:
    names = [getattr(each, "value", each) for each in (kind, *(only or ()))]
    return only is None or any(f"{names[0]}.".startswith(f"{each}.") for each in names[1:])


def _action(workspace: Workspace, file: OpenFile, fix: Fix) -> types.CodeAction:
    answered = [to_diagnostic(file, each) for each in file.results.findings() if fix.answers(each)]
    edit = workspace_edit(workspace, file, fix.edits)
    return types.CodeAction(
        title=fix.title,
        kind=_Kind.RefactorRewrite if fix.refactoring else _Kind.QuickFix,
        diagnostics=answered or None,
        is_preferred=fix.preferred if workspace.abilities.preferred_actions else None,
        edit=_with_other_file(edit, fix.beside) if fix.beside else edit,
    )


def _with_other_file(edit: types.WorkspaceEdit, change: Rewritten) -> types.WorkspaceEdit:
    """The other file's whole text is replaced. A range that ends past a text ends with it."""
    uri, lines = (
        change.path.absolute().as_uri(),
        len(change.old.text.splitlines()) if change.old else 0,
    )
    whole = types.Range(types.Position(0, 0), types.Position(lines, 0))
    edits = [types.TextEdit(whole, change.text)]
    if edit.document_changes is None:
        return types.WorkspaceEdit(
            {**{k: v for k, v in (edit.changes or {}).items() if v}, uri: edits}
        )
    own = [each for each in edit.document_changes if getattr(each, "edits", None)]
    document = types.OptionalVersionedTextDocumentIdentifier(uri, None)
    creating = [] if change.old else [types.CreateFile(uri)]
    return types.WorkspaceEdit(None, [*own, *creating, types.TextDocumentEdit(document, edits)])


def workspace_edit(
    workspace: Workspace, file: OpenFile | PythonBuffer, edits: Iterable[Edit]
) -> types.WorkspaceEdit:
    """Tied to the document's version, so that the client refuses it once the text has changed."""
    changes = file.positions.text_edits(edits)
    if workspace.abilities.versioned_edits:
        document = types.OptionalVersionedTextDocumentIdentifier(file.uri, file.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, changes)])
    return types.WorkspaceEdit(changes={file.uri: changes})
