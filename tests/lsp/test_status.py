"""What the status claims, and what it does when the disk changes, through a real LSP client."""

import json
import os
import shutil
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from support.client import start
from support.kit import EXAMPLES, ROOT

ADD = (ROOT / "tests/data/status/add_one.ttgir").read_text()
SUBTRACT = ADD.replace("addf", "subf")
DOUBLE = (ROOT / "tests/data/status/double.ttir").read_text()
NOT_PROVED = "not proved equal to the first version"


@pytest.fixture(autouse=True)
def own_references(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLENS_HOME", str(tmp_path / "home"))


async def opened(session, path, text=None):
    if text is not None:
        path.write_text(text)
    session.open(path.as_uri(), path.read_text())
    return await session.settled(path.as_uri())


async def edited(session, path, old, new):
    session.replace(path.as_uri(), old, new)
    session.write(path)
    return await session.settled(path.as_uri())


async def commented(session, path):
    return await edited(session, path, "module", "// a comment\nmodule")


async def chosen(session, path, choice):
    session.statuses.clear()
    await session.execute("warplens.chooseReference", path.as_uri(), choice)
    return await session.settled(path.as_uri())


async def after(session, uri, change):
    """The next result, which has to come with no word from the client."""
    session.statuses.clear()
    change()
    return await session.settled(uri)


@pytest.mark.slow
async def test_the_reference_outlasts_restarts_and_renames(tmp_path):
    first, second, third = (tmp_path / f"{name}.ttgir" for name in "abc")
    async with start(compile=False) as session:
        assert (await opened(session, first, ADD)).proof == ""
        assert (await commented(session, first)).text == "proved equal to the first version"
        assert (await edited(session, first, "addf", "subf")).text == NOT_PROVED
        first.rename(second)
        session.close(first.as_uri())
        assert (await opened(session, second)).text == NOT_PROVED
    second.rename(third)
    async with start(compile=False) as session:
        await opened(session, third)
        status = await commented(session, third)
        assert (status.text, status.proof) == (NOT_PROVED, "not proved")
        assert "Reference: the first version, seen on disk at 20" in status.detail
        assert "rewritten" not in status.detail
        # A copy starts afresh, and the name that the file has left is free.
        assert (await opened(session, first, third.read_text())).proof == ""
    assert {each.name for each in tmp_path.iterdir()} == {"a.ttgir", "c.ttgir", "home"}


async def test_a_look_at_the_disk_in_mid_save_blames_no_other_writer(tmp_path):
    path = tmp_path / "k.ttgir"
    async with start(compile=False) as session:
        await opened(session, path, ADD)
        path.write_text(SUBTRACT)
        settings = tmp_path / "warplens.toml"
        await after(session, path.as_uri(), lambda: settings.write_text("timeout = 99"))
        status = await edited(session, path, "addf", "subf")
        assert status.text == NOT_PROVED and "rewritten" not in status.detail


async def test_claims_need_a_reference_and_the_user_chooses_it(tmp_path):
    path, other = tmp_path / "k.ttgir", tmp_path / "other.ttgir"
    uri = path.as_uri()
    other.write_text(ADD)
    async with start(compile=False) as session:
        # Save As makes an empty file and then fills it, here over the name of a deleted one.
        await opened(session, path, ADD)
        session.close(uri)
        path.write_text(SUBTRACT)
        session.open(uri, "")
        assert (await edited(session, path, "", SUBTRACT)).proof == ""

        assert (await chosen(session, path, "other.ttgir")).text.endswith("equal to other.ttgir")
        await session.execute("warplens.showReference", uri)
        (shown,) = await session.until(lambda: session.client.shown_documents)
        assert "\n-    %sum = arith.addf" in Path(to_fs_path(shown.uri)).read_text()
        status = await after(session, uri, lambda: other.write_text(f"// Now equal.\n{SUBTRACT}"))
        assert status.text == "proved equal to other.ttgir"
        status = await after(session, uri, lambda: other.write_text(ADD.replace("addf", "adf")))
        assert status.proof == ""

        for bad in ("stock", "missing.ttgir", str(tmp_path), 7):
            with pytest.raises(JsonRpcException):
                await session.execute("warplens.chooseReference", uri, bad)
        assert (await session.ask("warplens/reference", uri)).name == "other.ttgir"

        session.client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)(lambda asked: asked.actions[0])
        await session.execute("warplens.chooseReference")
        assert (await commented(session, path)).text == "proved equal to the chosen version"
        await chosen(session, path, "none")
        session.close(uri)
        await opened(session, path)
        assert (await commented(session, path)).proof == ""


async def test_a_dump_is_held_against_its_stock_ir(session, tmp_path):
    (tmp_path / ".stock").mkdir()
    (tmp_path / ".stock/add_one.ttgir").write_text(ADD)
    manifest = {"version": 1, "kernel": "add_one", "identity": "", "parameters": [], "launch": None}
    (tmp_path / "launch.json").write_text(json.dumps(manifest))
    status = await opened(session, tmp_path / "add_one.tuned.ttgir", SUBTRACT)
    assert status.text.startswith("not proved equal to the stock IR \u00b7 cuda:90")


@pytest.mark.slow
async def test_the_figures_follow_the_disk_and_a_paste(session, tmp_path):
    path, sidecar = tmp_path / "double.ttir", tmp_path / "double.json"
    uri = path.as_uri()
    (tmp_path / "warplens.toml").write_text('targets = ["sm_90"]')
    await opened(session, path, DOUBLE)
    status = await after(session, uri, lambda: sidecar.write_text('{"num_warps": 2}'))
    assert "num_warps=2" in status.detail
    settings = tmp_path / "warplens.toml"
    status = await after(session, uri, lambda: settings.write_text('targets = ["sm_80"]'))
    assert status.text.startswith("cuda:80")

    async def reloaded(text):
        path.write_text(text)
        session.replace(uri, session.texts[uri], text)
        return await session.settled(uri)

    status = await reloaded(DOUBLE.replace("addf", "subf"))
    assert status.text.startswith(NOT_PROVED)
    assert "rewritten outside the editor" in status.detail
    # Another kernel has taken the file's place, so there is nothing to compare.
    status = await reloaded(ADD)
    assert (status.proof, "add_one for cuda:90" in status.detail) == ("", True)

    session.open("untitled:1", "")
    session.replace("untitled:1", "", ADD)
    found = await session.until(
        lambda: [s for s in session.statuses if s.uri == "untitled:1" and "regs" in s.text]
    )
    assert found[-1].proof == ""


@pytest.mark.slow
async def test_a_spill_under_assumed_options_leads_the_status_and_stays(session, tmp_path):
    path = tmp_path / "double.ttir"
    assert (await opened(session, path, DOUBLE)).state == "ok"
    await edited(session, path, DOUBLE, DOUBLE.replace("512", "65536"))
    status = await commented(session, path)
    proof, harm, *_ = status.text.split(" \u00b7 ")
    assert (status.state, proof, harm.endswith("B spilled")) == ("warning", NOT_PROVED, True)
    assert len(status.text) <= 80
    worse = await session.diagnostics(path.as_uri(), "resource-regression")
    assert worse[0].message.startswith("since the first version, spills rose from 0")
    assert worse[0].severity == types.DiagnosticSeverity.Information


@pytest.mark.slow
async def test_python_lines_are_followed_or_left_out(session, tmp_path):
    python = shutil.copy(EXAMPLES / "kernels.py", tmp_path / "kernels.py")
    path, original = tmp_path / "k.ttgir", python.read_text()
    uri, text = path.as_uri(), (EXAMPLES / "sm90/rare_arm.ttgir").read_text()
    await opened(
        session, path, text.replace("%count: i32 {tt.divisibility = 16 : i32}", "%count: i32")
    )

    def marked():
        return [each.range.start.line for each in session.client.diagnostics[python.as_uri()]]

    before = await session.until(marked)
    python.write_text(f"import os\nimport sys\n{original}")
    await session.until(lambda: marked() == [line + 2 for line in before])
    (place,) = await session.ask("textDocument/definition", uri, "tt.load")
    assert "tl.load(x_ptr" in python.read_text().split("\n")[place["range"]["start"]["line"]]

    python.write_text("def other():\n" + "    print('unrelated')\n" * 200)
    await session.until(lambda: not marked())
    assert await session.ask("textDocument/definition", uri, "tt.load") == []
    hover = await session.hover(uri, "tt.load")
    assert "kernels.py has changed" in hover
    assert "unrelated" not in hover


@pytest.mark.slow
async def test_with_32_tabs_open_the_file_just_saved_compiles_first(session, tmp_path):
    paths = [tmp_path / f"k{number}.ttgir" for number in range(32)]
    for path in paths:
        # Its own name keeps each kernel out of the cache.
        path.write_text(ADD.replace("@add_one", f"@k{os.urandom(8).hex()}"))
        session.open(path.as_uri(), path.read_text())
    saved = paths[24].as_uri()
    session.replace(saved, "addf", "subf")
    session.write(paths[24])
    # An editor asks for the lenses of every file that it shows.
    await session.ask("textDocument/codeLens", paths[0].as_uri())
    await session.settled(saved)
    order = list(dict.fromkeys(each.uri for each in session.statuses if "regs" in each.text))
    # Those that had a core before the save aren't stopped.
    assert order.index(saved) <= len(os.sched_getaffinity(0)) + 1
    assert len(order) < len(paths) or len(os.sched_getaffinity(0)) > 8
