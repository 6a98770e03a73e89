"""What the neighbouring configs showed reaches the editor, with its action."""

import json

import pytest
from lsprotocol import types

from lsp.python_session import python_session
from support.capturing import SCALE, captured
from support.client import start
from warplens_passes.rules.framework.registry import all_rules


async def told(session, uri, words):
    def look():
        return [each for each in session.client.diagnostics.get(uri, ()) if words in each.message]

    return await session.until(look)


@pytest.mark.slow
async def test_the_action_on_ttir_edits_the_json_beside_it(tmp_path):
    path = tmp_path / "k.ttir"
    path.write_text(all_rules()["slow-dot"].example.good)
    path.with_suffix(".json").write_text('{"num_warps": 64, "mine": 1}')
    async with start(root=tmp_path, targets=["sm_90"], select=["launch-limit"]) as session:
        session.open(path.as_uri(), path.read_text())
        await told(session, path.as_uri(), "with num_warps=32: it launches")
        action, *_ = await session.actions(path.as_uri(), "tt.func")
    assert action.title.startswith("Set num_warps=32 in k.json") and action.is_preferred
    (change,) = action.edit.document_changes
    assert change.text_document.uri == path.with_suffix(".json").as_uri()
    assert json.loads(change.edits[0].new_text) == {"num_warps": 32, "mine": 1}


@pytest.mark.long
async def test_the_action_in_python_edits_the_launch(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLENS_HOME", str(tmp_path / "home"))
    text = SCALE.replace("BLOCK=1024", "BLOCK=4096, num_warps=64")
    program, _ = captured(tmp_path / "project", text)
    async with python_session(program.parent, targets=["sm_90"]) as (session, user):
        uri = user.open(program)
        await user.status(uri, "no Python has run")
        await user.approve(uri)
        (diagnostic,) = await told(session, uri, "with num_warps=32: it launches")
        where = types.TextDocumentIdentifier(uri), diagnostic.range
        params = types.CodeActionParams(*where, types.CodeActionContext([]))
        action, *_ = await session.client.text_document_code_action_async(params)
        assert action.title.startswith("Launch with num_warps=32") and action.is_preferred
        session.apply(uri, action.edit)
        assert session.texts[uri] == text.replace("num_warps=64", "num_warps=32")
