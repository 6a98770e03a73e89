"""Warplens on Triton's oldest supported release and on 3.6, beside the newest."""

import json
import re
import shutil

import pytest

from support.corpus import dumps, verify_all
from support.kit import CASES, EXAMPLES, KERNELS, REWRITES, found, warplens
from support.refusals import complaint_about
from support.traces import unparsed_snapshots
from warplens_passes.base.versions import Version
from warplens_passes.compat.refusals import REFUSALS
from warplens_passes.compiler.registry import registered
from warplens_passes.cost.shared_memory import buffer_map
from warplens_passes.ir.layouts.movement import Movement, classify
from warplens_passes.targets.instructions import InstructionKind

pytestmark = pytest.mark.releases


@pytest.mark.parametrize("release", ["3.3", "3.6"])
def test_verify_compile_and_hover(kit, release):
    path = EXAMPLES / "matmul.ttir"
    builds = kit.builds(path, toolchain=release)
    assert [(str(each.target), each.version[:3]) for each in builds] == [
        ("cuda:90", release),
        ("hip:gfx942", release),
    ]
    for build in builds:
        assert build.resources.usage.registers > 0
        assert {op.name for op in build.machine.owners_of(InstructionKind.MATRIX)} == {"tt.dot"}
    broken = path.read_text().replace("arith.truncf", "arith.extf")
    assert [each[:2] for each in found(kit.check(broken, toolchain=release))] == [
        ("verifier", "error")
    ]


@pytest.mark.parametrize("release", ["3.3", "3.6"])
def test_tensor_memory_has_a_map(kit, release):
    results = kit.findings(EXAMPLES / "matmul.ttir", toolchain=release, targets=["sm_100"])
    (build,) = results.finished_builds()
    sizes = [each.size for each in build.lowered.tensor_memory.values()]
    assert sizes == [build.data.tensor_memory_columns] == [128]


def test_findings_and_fixes_on_3_6(kit):
    (build,) = kit.findings(CASES / "reduce_hidden_smem.ttgir", toolchain="3.6").finished_builds()
    assert max(each.end for each in buffer_map(build.lowered)) == build.resources.shared_bytes > 0
    for path, code in [
        (CASES / "mask_blocks_vector.ttgir", "narrow-access"),
        (CASES / "bank_conflict_column_read.ttgir", "bank-conflict"),
        (CASES / "convert_three_kinds.ttgir", "noop-convert"),
        (REWRITES / "branch-elementwise.sm90.before.ttgir", "uniform-branch"),
    ]:
        analysis = kit.complete(path, toolchain="3.6")
        assert analysis.checked_with.startswith("3.6")
        assert code in {each.code for each in analysis.fixes()}


def test_each_file_gets_the_release_that_reads_it(kit, tmp_path):
    path = shutil.copy(CASES / "mask_blocks_vector.ttgir", tmp_path / "k.ttgir")
    assert kit.check(path).checked_with.startswith("3.9")
    path.with_suffix(".json").write_text('{"name": "scale", "triton_version": "3.6.0"}')
    assert kit.check(path).checked_with == "3.6.0"
    old = kit.check(KERNELS / "matmul_3_3.gfx942.ttgir")
    assert (old.checked_with[:3], old.is_upgraded) == ("3.3", False)


def test_a_release_that_accepts_a_file_but_cannot_compile_it_gives_way(kit, tmp_path):
    path = shutil.copy(EXAMPLES / "layer_norm.ttir", tmp_path / "k.ttir")
    path.with_suffix(".json").write_text('{"triton_version": "3.6.0"}')
    assert kit.check(path).checked_with == "3.6.0"
    analysis = kit.complete(path, targets=["gfx906"])
    shown = [each for each in found(analysis) if each[1] != "hint"]
    assert (analysis.checked_with, shown, len(analysis.figures())) == ("3.9.0", [], 1)


def test_diff_shows_what_a_release_changed():
    flags = ("--toolchain", "3.6", "--toolchain", "3.9", "--format", "json")
    kernels = json.loads(warplens("diff", *flags, EXAMPLES / "attention.ttir").stdout)["kernels"]
    assert [(k["before"]["triton"], k["after"]["triton"]) for k in kernels] == [
        ("3.6.0", "3.9.0")
    ] * 2
    assert "registers" in {change["figure"] for each in kernels for change in each["changes"]}


def test_list_add_and_remove(tmp_path):
    python, env = registered()[0].python, {"WARPLENS_HOME": str(tmp_path)}
    assert "verify, compile and hover" in warplens("toolchain", "list").stdout
    assert warplens("toolchain", "add", python, env=env).returncode == 0
    assert python in warplens("toolchain", "list", env=env).stdout
    assert warplens("toolchain", "remove", python, env=env).returncode == 0
    assert python not in warplens("toolchain", "list", env=env).stdout
    assert shutil.which(python), "an interpreter that Warplens didn't build there is left alone"
    done = warplens("toolchain", "add", "3.99", env=env)
    assert (done.returncode, list((tmp_path / "toolchains").iterdir())) == (2, [])
    assert "pip failed" in done.stderr


_GONE = ("tensor_desc_to_tma_ptr", "instruction_sched_hint")


def outline(module):
    """Each op's last name, its results' shapes and element types, and their linear layouts."""
    for op in module.ops:
        name = re.sub(
            r"experimental_|(?<=memdesc_)(index|subview|subslice)", "", op.name.partition(".")[2]
        )
        if name not in _GONE:
            # An array of N barriers has become Nx1.
            shapes = [
                ([n for n in v.type.shape if n > 1], v.type.element.text.split("<")[0])
                for v in op.results
            ]
            yield name, shapes, [module.layout(v.type) for v in op.results]


def test_an_upgraded_dump_is_what_its_own_release_reads(kit, corpus):
    paths, compared, layouts = dumps(corpus), 0, 0
    pairs = zip(paths, verify_all(kit, paths, toolchain="3.9"), verify_all(kit, paths), strict=True)
    for path, new, old in pairs:
        if not (new.is_upgraded and old.checked_with and not old.is_upgraded):
            continue
        ours, theirs = (outline(next(iter(each.readings.values())).module) for each in (new, old))
        for one, other in zip(ours, theirs, strict=True):
            assert one[:2] == other[:2], path.name
            known = [pair for pair in zip(one[2], other[2], strict=True) if all(pair)]
            assert all(
                classify(a, b) is Movement.IDENTICAL if a.lane else a == b for a, b in known
            ), (path.name, one[0])
            layouts += len(known)
        compared += 1
    print(compared, "dumps and", layouts, "layouts compared")
    assert compared >= 40
    assert layouts >= 1000


@pytest.mark.parametrize("release", ["3.3", "3.6"])
@pytest.mark.parametrize("target", ["cuda:90", "gfx942"])
def test_every_snapshot_of_a_trace_parses(kit, release, target):
    assert unparsed_snapshots(kit, EXAMPLES / "matmul.ttir", target, toolchain=release) == []


@pytest.mark.parametrize("release", [Version("3.3"), Version("3.6")], ids=str)
def test_each_refusal_names_a_release_that_does_not_give_it(kit, release):
    rows = [row for row in REFUSALS if row.release is None or release <= row.release]
    silent = [row for row in rows if complaint_about(kit, row, release=release)[1] is None]
    assert silent == [row for row in rows if row.release]
