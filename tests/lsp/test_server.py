import json
import subprocess
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.uris import to_fs_path

from support.client import start
from support.kit import CASES, EXAMPLES, KERNELS, REWRITES, WARPLENS
from warplens_server.render.markdown import Page

ATTENTION = EXAMPLES / "attention.ttir"
SMALL = (CASES / "reduce_hidden_smem.ttgir").read_text()
ENDLESS = (REWRITES / "branch-elementwise.sm90.before.ttgir").read_text().replace("1024", "1048576")
URI = "untitled:kernel"


async def test_hover_shows_both_vendors_and_says_when_it_is_stale(session):
    uri = ATTENTION.as_uri()
    session.open(uri, ATTENTION.read_text())
    assert "hip:gfx942" in (await session.settled(uri)).text

    hover = await session.hover(uri, "tt.dot")
    for expected in (
        "SASS: 8 matrix",
        "HGMMA",
        "wgmma.mma_async",
        "AMDGCN",
        "v_mfma",
        "Triton 3.9.0",
    ):
        assert expected in hover
    hover = await session.hover(uri, "tt.func")
    for expected in ("Registers", "Spills", "48 KiB of 227 KiB", "limited by registers", "assumed"):
        assert expected in hover
    (reports,) = session.client.progress_reports.values()
    assert [each.kind for each in reports] == ["begin", "end"]

    session.replace(uri, "module {", "// a new line\nmodule {")
    await session.status(uri, "stale")
    hover = await session.hover(uri, "tt.dot")
    assert "Stale" in hover
    assert "HGMMA" in hover


async def test_errors_come_and_go_while_typing(session):
    session.open(URI, SMALL.replace("%12 = tt.load %11", '%12 = "tt.load"(%11) <{x = "😀"}> ['))
    await session.diagnostics(URI, "syntax")
    session.replace(URI, '"tt.load"(%11) <{x = "😀"}> [', "tt.load %none")
    (diagnostic,) = await session.diagnostics(URI, "undefined-name")
    assert diagnostic.range == session.range(URI, "%none")
    session.replace(URI, "%none", "%10")
    (diagnostic,) = await session.diagnostics(URI, "verifier")
    assert diagnostic.range.start.line == 18
    session.replace(URI, "tt.load %10", "tt.load %11")
    assert await session.until(lambda: not session.client.diagnostics[URI])


async def test_a_hover_answers_during_a_compile_and_a_save_supersedes_it(session):
    session.open(URI, ENDLESS)
    await session.status(URI, "compiling")
    assert "ompiling now" in await session.hover(URI, "tt.load")
    session.replace(URI, ENDLESS, SMALL)
    session.save(URI)
    assert (await session.settled(URI)).text.startswith("cuda:90")
    assert "LDG.E.128" in await session.hover(URI, "tt.load")
    await session.until(
        lambda: all(r[-1].kind == "end" for r in session.client.progress_reports.values() if r)
    )


async def test_a_crash_is_one_diagnostic_and_the_server_goes_on(session):
    session.open(URI, (CASES / "crash_zero_phase.ttgir").read_text())
    assert len(await session.diagnostics(URI, "compiler-crash")) == 1
    session.replace(URI, "maxPhase = 0", "maxPhase = 32")
    session.save(URI)
    assert "regs" in (await session.status(URI, "ok")).text


async def test_a_quick_fix_is_tied_to_its_version(session):
    session.open(URI, (REWRITES / "noop.sm90.before.ttgir").read_text())
    (action,) = await session.actions(URI, "%n1 =", [types.CodeActionKind.QuickFix])
    assert action.diagnostics[0].code == "noop-convert"
    assert await session.actions(URI, "tt.load", [types.CodeActionKind.QuickFix]) == []
    session.apply(URI, action.edit)
    assert session.texts[URI] == (REWRITES / "noop.sm90.after.ttgir").read_text()


async def test_settings_apply_as_they_change(session):
    session.open(URI, (EXAMPLES / "layer_norm.ttir").read_text())
    settings = {"warplens": {"targets": ["gfx90a"], "timeout": "soon"}}
    session.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))
    await session.until(
        lambda: any(each.text.startswith("hip:gfx90a") for each in session.statuses)
    )
    assert ["timeout" in each.message for each in session.client.messages] == [True]


async def test_without_triton_names_are_still_checked(python_without_triton):
    async with start(python=python_without_triton) as session:
        session.open(URI, SMALL)
        assert (await session.settled(URI)).state == "unavailable"
        assert "pip install triton" in await session.hover(URI, "tt.load")
        session.replace(URI, "tt.load %11", "tt.load %gone")
        await session.diagnostics(URI, "undefined-name")
        assert len(session.client.messages) == 1


def test_text_stays_text_in_a_hover():
    page = Page(markdown=True)
    page.line("[run](command:x) <img src=x> $(zap)")
    page.code(["``` breaks out"], "ttgir")
    assert (
        str(page)
        == "\\[run\\]\\(command:x\\) \\<img src=x\\> \\$\\(zap\\)\n\n````ttgir\n``` breaks out\n````"
    )


@pytest.mark.slow
async def test_fix_all_applies_what_is_recommended_and_the_status_says_it_is_proved(
    session, tmp_path
):
    path = tmp_path / "k.ttgir"
    path.write_text((KERNELS / "late_converts.sm90.ttgir").read_text())
    uri = path.as_uri()
    session.open(uri, path.read_text())
    before = await session.settled(uri)
    (action,) = await session.actions(uri, "tt.func", [types.CodeActionKind.SourceFixAll])
    session.apply(uri, action.edit)
    session.write(path)
    after = await session.settled(uri)
    # These fixes gain too little for a warning, and fix-all applies them all the same.
    assert (before.state, after.state) == ("ok", "ok")
    assert session.texts[uri] != (KERNELS / "late_converts.sm90.ttgir").read_text()
    assert after.text.startswith("proved equal to the first version")

    session.replace(uri, "arith.addf", "arith.subf")
    session.write(path)
    after = await session.settled(uri)
    assert "regs" in after.text
    assert after.text.startswith("not proved equal to the first version")


async def test_fix_all_for_an_outdated_version_has_no_edit(session):
    session.open(URI, (REWRITES / "noop.sm90.before.ttgir").read_text())
    (action,) = (
        each for each in await session.actions(URI, "%n1 =") if each.kind == "source.fixAll"
    )
    assert (await session.client.code_action_resolve_async(action)).edit
    session.replace(URI, "module", "// moved\nmodule")
    assert (await session.client.code_action_resolve_async(action)).edit is None


@pytest.mark.slow
async def test_hints_findings_and_a_regression_on_save(session, tmp_path):
    path = tmp_path / "k.ttgir"
    path.write_text((CASES / "attn_spill_gfx942.ttgir").read_text())
    uri = path.as_uri()

    async def hints():
        whole = types.Range(types.Position(0, 0), types.Position(200, 0))
        params = types.InlayHintParams(types.TextDocumentIdentifier(uri), whole)
        return {
            h.position.line + 1: h.label
            for h in await session.client.text_document_inlay_hint_async(params)
        }

    session.open(uri, path.read_text())
    await session.settled(uri)
    assert (await hints())[89] == "shared 512 B, 2 barriers"
    (spill,) = await session.diagnostics(uri, "register-spill")
    assert "**Remedy.**" in Path(to_fs_path(spill.code_description.href)).read_text()
    assert "register peak" in await session.hover(uri, "tt.func")
    assert "registers live" in await session.hover(uri, "tt.dot")

    session.replace(uri, "warpsPerCTA = [4, 2]", "warpsPerCTA = [8, 1]")
    await session.status(uri, "stale")
    assert (await hints())[89] == "free (estimated)"
    session.write(path)
    assert "+680 B spilled" in (await session.settled(uri)).text
    (worse,) = await session.diagnostics(uri, "resource-regression")
    assert worse.message.startswith("since the first version, spills rose from 32 to 712 B")
    assert (await hints())[89] == "free"


@pytest.mark.slow
async def test_ttgir_shows_the_other_vendor_and_samples_an_op_on_demand(session):
    session.open(URI, (EXAMPLES / "sm90/matmul.ttgir").read_text())
    await session.settled(URI)
    hover = await session.hover(URI, "ttng.warp_group_dot ")
    assert all(each in hover for each in ("HGMMA", "v_mfma", "A sample"))
    assert "compiling now" in await session.hover(URI, "arith.truncf")
    assert "v_cvt" in await session.hover_when(URI, "arith.truncf", "A sample")


async def test_a_logs_modules_are_symbols_and_only_the_one_pointed_at_is_compiled(session):
    modules = [SMALL.replace("@colsum", f"@k{n}") for n in range(2)]
    heads = [
        f"// -----// IR Dump Before {name} ({name.lower()}) //----- //\n"
        for name in ("CSE", "LICM")
    ]
    session.open(URI, f"starting\n{heads[0]}{modules[0]}\nloss = 0.5\n{heads[1]}{modules[1]}")
    assert (await session.settled(URI)).text.startswith("verified")
    params = types.DocumentSymbolParams(types.TextDocumentIdentifier(URI))
    symbols = await session.client.text_document_document_symbol_async(params)
    assert [(each.name, each.children[-1].name) for each in symbols] == [
        ("Before CSE", "@k0"),
        ("Before LICM", "@k1"),
    ]
    await session.hover_when(URI, "@k1", "Registers")
    assert "Compiling now" in await session.hover(URI, "@k0")


async def test_typing_leaves_the_tree_of_the_last_save_as_it_was(session, tmp_path):
    path = tmp_path / "k.ttgir"
    path.write_text(SMALL)
    uri = path.as_uri()
    session.open(uri, path.read_text())
    await session.settled(uri)
    before = await session.hover_when(uri, "tt.store", "STG")
    for _ in range(2):
        session.replace(uri, "    %11 =", "    // moves what is below\n    %11 =")
        await session.status(uri, "stale")
    assert before in await session.hover(uri, "tt.store")


def test_a_request_out_of_turn_gets_the_error_that_lsp_names():
    hover = {"textDocument": {"uri": URI}, "position": {"line": 0, "character": 0}}
    with subprocess.Popen(
        [*WARPLENS, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def ask(method, params):
            body = json.dumps(
                {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            ).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()
            length, *_ = iter(server.stdout.readline, b"\r\n")
            return json.loads(server.stdout.read(int(length.split()[1])))

        assert ask("textDocument/hover", hover)["error"]["code"] == -32002
        assert "result" in ask("initialize", {"capabilities": {}})
        assert ask("shutdown", None)["result"] is None
        assert ask("textDocument/hover", hover)["error"]["code"] == -32600


async def test_malformed_parameters_are_refused(session):
    session.open(URI, SMALL)
    for method in ("warplens/layout", "warplens/stage"):
        with pytest.raises(JsonRpcInvalidParams):
            await session.ask(method, URI)
    assert (await session.settled(URI)).state == "ok"
