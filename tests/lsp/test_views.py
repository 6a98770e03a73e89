"""Pictures, compiled stages, passes and the way back to Python, through LSP."""

import base64
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path
from pytest_lsp import client_capabilities

from support.client import start
from support.kit import CASES, EXAMPLES, line_with

URI = "untitled:kernel"
THREE = (CASES / "convert_three_kinds.ttgir").read_text()


@pytest.mark.slow
async def test_a_layout_is_a_picture_where_the_client_shows_images_and_else_text():
    capabilities = client_capabilities("visual-studio-code")
    capabilities.general.markdown = types.MarkdownClientCapabilities("marked")
    async with start(capabilities, compile=False) as session:
        session.open(URI, THREE)
        await session.settled(URI)
        hover = await session.hover(URI, "#lanes =")
        assert "each thread holds 4 elements" in hover
        svg = base64.b64decode(re.search(r"base64,([^)]*)", hover)[1])
        assert "Lanes and registers" in "".join(ElementTree.fromstring(svg).itertext())
    async with start(client_capabilities("neovim"), compile=False) as session:
        session.open(URI, THREE)
        await session.settled(URI)
        assert "w0.4 r0-3" in await session.hover(URI, "#lanes>\n")
        hover = await session.hover(URI, "ttg.convert_layout %y1")
        assert all(
            each in hover for each in ("75% move to another warp", "From tensor", "To tensor")
        )
        assert "base64" not in hover


@pytest.mark.slow
async def test_stages_lenses_and_passes_with_no_extension(session):
    path = EXAMPLES / "matmul.ttir"
    uri, text = path.as_uri(), path.read_text()
    session.open(uri, text)
    await session.settled(uri)
    dot = line_with(text, "tt.dot") - 1
    for target, stage, mark in [
        ("cuda:90", "sass", "HGMMA"),
        ("cuda:90", "ptx", "wgmma.mma"),
        ("cuda:90", "ttgir", "warp_group_dot "),
        ("hip:gfx942", "amdgcn", "v_mfma"),
        ("hip:gfx942", "llir", "call <16 x float> @llvm.amdgcn.mfma"),
    ]:
        view = await session.ask(
            "warplens/stage", uri, function="matmul", target=target, stage=stage
        )
        rows = zip(view.text.splitlines(), view.lines, strict=True)
        assert {tuple(lines) for row, lines in rows if mark in row} == {(dot,)}, stage

    lenses = [each["command"] for each in await session.ask("textDocument/codeLens", uri)]
    assert [re.sub(r" \d+ (regs|instructions).*", "", each["title"]) for each in lenses] == [
        "cuda:90",
        "hip:gfx942",
        "Passes",
        # These are on the loop.
        "cuda:90",
        "hip:gfx942",
    ]
    await session.hover(uri, "tt.dot")
    for lens, mark in ((lenses[0], "HGMMA"), (lenses[2], "TritonGPUCoalesce")):
        session.client.shown_documents.clear()
        await session.client.workspace_execute_command_async(
            types.ExecuteCommandParams(lens["command"], lens["arguments"])
        )
        (shown,) = await session.until(lambda: session.client.shown_documents)
        assert mark in Path(to_fs_path(shown.uri)).read_text()

    (step,) = (await session.ask("warplens/passes", uri, "tt.store")).steps
    assert "convert_layout" in step.after
    with pytest.raises(JsonRpcException, match="no pass made a convert"):
        await session.ask("warplens/passes", uri, "tt.get_program_id")

    (nvidia, _) = await session.ask("warplens/resources", uri)
    lines = [
        {int(n) for n in re.findall(r'data-line="(\d+)"', each)} for each in nvidia["pictures"]
    ]
    assert all("tt." in text.split("\n")[n - 1] for n in lines[0])
    assert dot + 1 in lines[1]


async def test_the_way_back_to_python(session, tmp_path):
    (tmp_path / "dump").mkdir()
    python = shutil.copy(EXAMPLES / "kernels.py", tmp_path / "kernels.py")
    path = tmp_path / "dump/k.ttgir"
    text = (EXAMPLES / "sm90/rare_arm.ttgir").read_text()
    text = text.replace("%count: i32 {tt.divisibility = 16 : i32}", "%count: i32")
    session.open(path.as_uri(), text)
    await session.settled(path.as_uri())
    (place,) = await session.ask("textDocument/definition", path.as_uri(), "tt.load")
    source = python.read_text().split("\n")[place["range"]["start"]["line"]]
    assert (place["uri"], "tl.load(x_ptr" in source) == (python.as_uri(), True)
    assert source.strip() in await session.hover(path.as_uri(), "tt.load")
    shown = await session.diagnostics(python.as_uri(), "narrow-access")
    assert shown[0].range.start.line == place["range"]["start"]["line"]
    session.client.text_document_did_close(
        types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(path.as_uri()))
    )
    await session.until(lambda: not session.client.diagnostics[python.as_uri()])


async def test_text_from_a_file_stays_text(session, tmp_path):
    (tmp_path / "k.py").write_text("x = '``` [a](command:run) <img src=x>'\n")
    (tmp_path / "notes.txt").write_text("private\n")
    text = THREE.replace("@three", '@"[a](command:run)<b>"')
    text = text.replace("#src>\n    %c0", '#src> loc("k.py":1:0)\n    %c0').replace(
        "#regs>\n    %c1", '#regs> loc("notes.txt":1:0)\n    %c1'
    )
    uri = (tmp_path / "k.ttgir").as_uri()
    session.open(uri, text)
    await session.settled(uri)
    assert "````python\nx = '```" in await session.hover(uri, "tt.load")
    assert "private" not in await session.hover(uri, "arith.mulf")
    assert "[a](command" not in await session.hover(uri, "tt.func")
