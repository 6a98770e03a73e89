"""The action that writes what `warplens tune` measured for a kernel into its Python."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import partial

from lsprotocol import types

from warplens_grammar.edits import line_edits
from warplens_passes.base.source_file import SourceFile
from warplens_passes.session.python.patching.choosing import patch_of
from warplens_passes.session.python.patching.revision import LaunchForm
from warplens_passes.session.python.patching.winners import TunedLaunch
from warplens_passes.session.python.snapshot import PythonSnapshot

from ..elsewhere import real_path
from ..positions import Positions
from .desk import Desk
from .files import KernelFile


def tuned_launches(snapshot: PythonSnapshot, kernel: str) -> list[TunedLaunch]:
    """These have a gain for the kernel's present code. It reads files, and compiles nothing."""
    forms = list(filter(None, map(LaunchForm.of, snapshot.results.instances)))
    recipes = (e for e in snapshot.recipes if snapshot.sources.at(e.file) is snapshot.file)
    found = filter(None, (TunedLaunch.beside(each) for each in recipes if each.kernel == kernel))

    def holds(tuned: TunedLaunch) -> bool:
        launch = tuned.recipe.key, tuned.recipe.target
        own = (each for each in forms if (each.instance.recipe.key, each.instance.target) == launch)
        return any(not (each.emitted.is_stale or tuned.mismatch(each)) for each in own)

    return sorted(filter(holds, found), key=lambda each: -each.saved_microseconds)


def title_of(tuned: TunedLaunch) -> str:
    gain = f"measured {tuned.gain.speed_up:.2f}x on {tuned.result.gpu}, for {tuned.recipe.label}"
    return " ".join(f"Apply the tuned change: {tuned.title} ({gain})".split())


def key_of(tuned: TunedLaunch) -> list[str]:
    """The file may be written again before the action is chosen, so this has the winner too."""
    return [tuned.recipe.kernel, tuned.recipe.folder.name, tuned.gain.digest]


async def checked_edit(
    desk: Desk, file: KernelFile, snapshot: PythonSnapshot, key: list[object]
) -> tuple[types.WorkspaceEdit | None, str]:
    """It also gives what the edit assumes, or else why there is none."""
    known = await asyncio.to_thread(tuned_launches, snapshot, str(next(iter(key), "")))
    tuned = next((each for each in known if key_of(each) == key), None)
    if tuned is None:
        return None, "this result of tuning is no longer on offer"
    # Nothing is written in place of the change that the title names.
    tuned = replace(tuned, result=replace(tuned.result, plain=None))
    patch = await file.work.ask(partial(patch_of, snapshot, [tuned], unpatched=known))
    if patch is None or not patch.files:
        why = patch.left_out[tuned] if patch else "its check was cut short"
        return None, f"the tuned change wasn't made, as {why}"
    changes = []
    for path, edited in patch.files.items():
        change = _change(desk, file, patch.originals[path], edited.text)
        if change is None:
            return None, f"the tuned change wasn't made, as {path.name} has unsaved edits"
        changes.append(change)
    said = "; ".join([patch.effects[tuned.recipe].how, *patch.assumptions[tuned.recipe]])
    if desk.workspace.abilities.versioned_edits:
        return types.WorkspaceEdit(document_changes=changes), said
    by_uri = {
        e.text_document.uri: [t for t in e.edits if isinstance(t, types.TextEdit)] for e in changes
    }
    return types.WorkspaceEdit(by_uri), said


def _change(
    desk: Desk, asking: KernelFile, old: SourceFile, text: str
) -> types.TextDocumentEdit | None:
    """The launch may be in another file than the kernel, and that may be open too."""
    assert old.path is not None
    buffer = desk.workspace.client.elsewhere.buffers.get(real_path(old.path))
    if buffer and buffer.lines.text.splitlines() != old.text.splitlines():
        return None
    uri, version = (buffer.uri, buffer.version) if buffer else (old.path.as_uri(), None)
    edits = Positions(old.lines, asking.buffer.unit).text_edits(line_edits(old.text, text))
    return types.TextDocumentEdit(
        types.OptionalVersionedTextDocumentIdentifier(uri, version), edits
    )
