"""What `warplens tune` measured is an action on the Python kernel."""

import asyncio
from dataclasses import replace

import pytest
from lsprotocol import types

from lsp.python_session import python_session
from support.patching import KERNELS, PROGRAM, captured_library, result_for, store
from warplens_passes.compiler.compilers import Compilers


async def offered(session, uri, part):
    return [each for each in await session.actions(uri, part) if "tuned change" in each.title]


@pytest.mark.long
async def test_a_result_is_offered_while_it_holds_and_is_checked_when_chosen(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLENS_HOME", str(tmp_path / "home"))
    dump, compilers = await asyncio.to_thread(captured_library, tmp_path / "project"), Compilers()
    wide = await result_for(compilers, dump / "total-3", num_warps=2, loop={"num_stages": 3})
    shared = await result_for(compilers, dump / "total", num_warps=8)
    await compilers.close()
    kernels, program = dump.parent / "kernels.py", dump.parent / "program.py"
    # The loop is no longer on the line that the result names.
    kernels.write_text(f"# One more line.\n\n{KERNELS}")
    async with python_session(dump.parent, select=["launch-limit"], targets=["sm_90"]) as (
        session,
        user,
    ):
        resolve, uri = session.client.code_action_resolve_async, user.open(kernels)
        await user.approve(uri)
        for other in ({"digest": "0"}, {"triton": "3.0.0"}, {"target": "cuda:80"}):
            store(dump / "total-3", replace(wide, **other))
            assert not await offered(session, uri, "tl.zeros")
        (dump / "total-3/tuned.json").write_text('{"version": 1, "in_python": [')
        assert not await offered(session, uri, "tl.zeros")

        store(dump / "total", shared)
        (action,) = await offered(session, uri, "tl.zeros")
        assert (await resolve(action)).edit is None
        await user.told("also changes `total-2`, which `warplens tune --patch` can time")

        (dump / "total/tuned.json").unlink()
        store(dump / "total-3", wide)
        assert not await offered(session, uri, "tl.where")
        (action,) = await offered(session, uri, "tl.zeros")
        assert "num_warps=2; num_stages=3" in action.title
        assert "measured 1.25x on Scripted GPU" in action.title
        changes = {e.text_document.uri: e for e in (await resolve(action)).edit.document_changes}
        (launch,) = changes[program.as_uri()].edits
        assert "num_warps=2 if size == 1024 else warps" in launch.new_text

        session.open(program.as_uri(), f"# Not saved.\n{PROGRAM}")
        assert (await resolve(action)).edit is None
        await user.told("program.py has unsaved edits")
        session.apply(uri, types.WorkspaceEdit(document_changes=[changes[uri]]))
        assert "tl.range(count, num_stages=3 if BLOCK == 1024 else None)" in session.texts[uri]
