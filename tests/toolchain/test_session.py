"""Snapshots keep their text and their answers, whatever happens to the file afterwards."""

import asyncio
import contextlib
import json
import shutil

import pytest

from support.kit import CASES, EXAMPLES
from support.mutations import summary
from warplens_passes.base.settings import Settings
from warplens_passes.inputs.python_source import on_python_lines
from warplens_passes.session.host import Host
from warplens_server.render.reports import Diagnostic
from warplens_server.render.text import show_diagnostic

SMALL = (CASES / "reduce_hidden_smem.ttgir").read_text()


class Quiet:
    def changed(self):
        pass

    def working(self, activity):
        return contextlib.nullcontext()


@pytest.fixture
async def host():
    async with Host(report_fault=lambda error: pytest.fail(repr(error))) as made:
        yield made


def type_in(text, at, new):
    text.edit(text.source.lines.replaced(at, at, new))


async def saved(text):
    text.save(Settings(targets=text.results.settings.targets))
    while text.is_compiling:
        await asyncio.sleep(0.02)
    return text.results


async def test_typing_patches_a_tree_in_place_but_never_a_snapshots(host):
    text, at = host.open(SMALL, None, Settings(), Quiet()), SMALL.index("tt.load")
    type_in(text, at, " ")
    lent = text.source.units[0].tree.root
    type_in(text, at, " ")
    assert text.source.units[0].tree.root is lent
    snapshot = text.snapshot()
    before = summary(snapshot.source)
    type_in(text, at, "typo")
    assert summary(snapshot.source) == before
    assert (await snapshot.verify()).checked_with


async def test_results_stay_as_they_were_and_answers_are_given_once(host):
    snapshot = host.snapshot(SMALL, None, Settings(), listings=False)
    verified = await snapshot.verify()
    one, other = await asyncio.gather(snapshot.compile(), snapshot.compile())
    assert not verified.builds
    assert one.finished_builds() == other.finished_builds() != []
    assert list(one.readings.values()) == list(verified.readings.values())


async def test_a_save_keeps_its_answers_until_a_file_beside_it_changes(host, tmp_path):
    for suffix in ("ttgir", "json"):
        shutil.copy(EXAMPLES / f"gfx942/rare_arm.{suffix}", tmp_path)
    path, sidecar = tmp_path / "rare_arm.ttgir", tmp_path / "rare_arm.json"
    text = host.open(path.read_text(), path, Settings(), Quiet())
    (first,) = (await saved(text)).finished_builds()
    assert (await saved(text)).finished_builds() == [first]
    sidecar.write_text(json.dumps({**json.loads(sidecar.read_text()), "waves_per_eu": 3}))
    (second,) = (await saved(text)).finished_builds()
    assert (first.options["waves_per_eu"], second.options["waves_per_eu"]) == (0, 3)


def test_a_finding_can_name_another_file(kit, tmp_path):
    (tmp_path / "k.py").write_text("def k():\n    y = convert(x)\n")
    (tmp_path / "k.ttgir").write_text(
        "#a = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>\n"
        'module attributes {"ttg.num-warps" = 4 : i32} {\n'
        "tt.func @f(%x: tensor<128xf32, #a>) -> tensor<128xf32, #a> {\n"
        '%y = ttg.convert_layout %x : tensor<128xf32, #a> -> tensor<128xf32, #a> loc("k.py":2:4)\n'
        "tt.return %y : tensor<128xf32, #a>\n}\n}\n"
    )
    results = kit.check(tmp_path / "k.ttgir", severity={"noop-convert": "warning"})
    (finding,) = on_python_lines(results.source, results.findings())
    diagnostic = Diagnostic.of(finding, results.source)
    first, quoted, *_, note = show_diagnostic("k.ttgir", diagnostic, False).split("\n")
    assert first.startswith(f"{tmp_path}/k.py:2:5: warning") and "y = convert(x)" in quoted
    assert note == "k.ttgir:4:6: note: in this IR"
    assert diagnostic.as_json()["path"] == f"{tmp_path}/k.py"
