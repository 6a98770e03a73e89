"""Findings whose neighbouring configs are tried, and the actions that remove them."""

import json
import shutil

import pytest

from support.kit import ROOT, found, warplens
from support.partitions import holding, module, specialise
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.fixes.applying import Selection
from warplens_passes.rules.framework.registry import all_rules

PROBLEMS = ROOT / "tests/data/problems"
SPILL = "register-spill"
DECAY = """\
!tile = tensor<8192xf32>
!pointers = tensor<8192x!tt.ptr<f32>>
module {
  tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %steps: i32) {
    %one = arith.constant 1 : i32
    %i = tt.make_range {start = 0 : i32, end = 8192 : i32} : tensor<8192xi32>
    %base = tt.splat %x : !tt.ptr<f32> -> !pointers
    %p = tt.addptr %base, %i : !pointers, tensor<8192xi32>
    %first = tt.load %p : !pointers
    %last = scf.for %n = %one to %steps step %one iter_args(%held = %first) -> (!tile) : i32 {
      %next = tt.load %p {isVolatile = true} : !pointers
      %sum = arith.addf %held, %next : !tile
      scf.yield %sum : !tile
    }
    tt.store %p, %last : !pointers
    tt.return
  }
}
"""
PRODUCT = """\
!tile = tensor<64x64xf16>
!pointers = tensor<64x64x!tt.ptr<f16>>
module {
  tt.func public @k(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %steps: i32) {
    %one = arith.constant 1 : i32
    %i = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
    %at = tt.reshape %i : tensor<4096xi32> -> tensor<64x64xi32>
    %base = tt.splat %x : !tt.ptr<f16> -> !pointers
    %p = tt.addptr %base, %at : !pointers, tensor<64x64xi32>
    %a = tt.load %p : !pointers
    %last = scf.for %n = %one to %steps step %one iter_args(%held = %a) -> (!tile) : i32 {
      %next = tt.dot %a, %a, %held : !tile * !tile -> !tile
      scf.yield %next : !tile
    }
    tt.store %p, %last : !pointers
    tt.return
  }
}
"""
CAPPED = {"num_warps": 4, "num_stages": 1, "maxnreg": 32}


def saved(folder, text, options, **others):
    """It writes TTIR with its options, and a JSON file for each keyword."""
    for name, data in {"k": options, **others}.items():
        (folder / f"{name}.json").write_text(json.dumps(data))
    (folder / "k.ttir").write_text(text)
    return folder / "k.ttir"


def tried(kit, path, code, target="cuda:90"):
    """It gives the snapshot, and its one finding once the neighbours are in."""
    snapshot = kit.snapshot(path, listings=False, select=[code], targets=[target])
    kit.run(snapshot.compile())
    (finding,) = (each for each in kit.run(snapshot.try_configs()).findings() if each.code == code)
    return snapshot, finding


def changes(finding):
    return [dict(each.options) for each in finding.tried]


@pytest.mark.parametrize(
    ("name", "expected", "cause", "title"),
    [
        pytest.param(
            "replicated_dot_gfx942",
            ("replicated-work", "info", 64),
            "all 8 warps compute the same dot",
            "Remake with num_warps=1 (no work is repeated",
            id="replicated",
        ),
        pytest.param(
            "partition_spill",
            (SPILL, "warning", 18),
            "at its cap of 48 registers; inside loops, 196 B are stored and 208 B reloaded",
            "Give partition 0 232 registers",
            id="partition",
        ),
        pytest.param(
            "tmem_over_limit_sm100",
            ("launch-limit", "error", 50),
            "rounds up to 576, and the limit is 512",
            "Keep the left operand `%result_6` (256x32xf16) in shared memory (it launches",
            id="tensor memory",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_problem_is_found_its_action_removes_it_and_its_twin_is_quiet(
    kit, tmp_path, name, expected, cause, title
):
    code = expected[0]
    shutil.copy(PROBLEMS / f"{name}.json", tmp_path)
    path = tmp_path / f"{name}.ttgir"
    shutil.copy(PROBLEMS / path.name, path)
    snapshot = kit.snapshot(path, listings=False, select=[code])
    kit.run(snapshot.compile())
    results = kit.run(snapshot.try_configs())
    assert found(results) == [expected]
    assert cause in results.findings()[0].message
    outcome = kit.run(snapshot.fix_all(Selection(rules=(code,))))
    assert [each.title[: len(title)] for each in outcome.applied] == [title]
    path.write_text(outcome.text)
    for sound in (path, PROBLEMS / f"{name}.ok.ttgir"):
        results = kit.findings(sound, select=[code])
        assert found(results) == [] and results.finished_builds()[0].occupancy.blocks


@pytest.mark.long
def test_a_left_operand_in_shared_memory_races_with_nothing(kit):
    snapshot = kit.snapshot(PROBLEMS / "tmem_over_limit_sm100.ttgir")
    text = kit.run(snapshot.fix_all(Selection(rules=("launch-limit",)))).text
    assert text.count("ttg.local_store") == 2 and "ttg.local_dealloc %result_6" in text
    assert found(kit.complete(text), "async-race", "barrier-deadlock", "launch-limit") == []


@pytest.mark.long
def test_the_default_partition_gets_what_a_worker_does_not_need(kit):
    text = module(specialise((4, 232, holding(4)), default=holding(64)), maxnreg=136)
    outcome = kit.run(kit.snapshot(text).fix_all(Selection(rules=(SPILL,))))
    assert outcome.applied[0].title.startswith("Leave the default partition more registers")
    left = found(kit.findings(outcome.text), SPILL, "launch-limit")
    assert [each for each in left if each[1] != "hint"] == []


@pytest.mark.long
def test_no_registers_are_taken_from_a_partition_that_needs_them(kit):
    text = module(specialise((4, 48, holding(64)), default=holding(64)), maxnreg=48)
    results = kit.complete(text, select=[SPILL])
    assert found(results, SPILL) and results.fixes() == []


@pytest.mark.slow
def test_a_spill_names_the_config_without_it_and_fix_writes_that_beside_ttir(kit, tmp_path):
    path = saved(tmp_path, DECAY, CAPPED)
    flags = "--target", "sm_90", "--format", "json", "--select", SPILL
    ((finding,),) = (
        each["diagnostics"] for each in json.loads(warplens("check", path, *flags).stdout)["files"]
    )
    assert finding["severity"] == "warning"
    assert "; with num_warps=32: no spills, an estimated" in finding["message"]
    assert finding["tried"][0]["options"] == {"maxnreg": 255}
    (best,) = (each for each in finding["tried"] if each.pop("recommended"))
    assert best.pop("speedup") > 1.5
    assert best == {
        "options": {"num_warps": 32},
        "outcome": "no spills",
        "cures": True,
        "in_autotuner": False,
    }
    snapshot = kit.snapshot(path, targets=["sm_90"], select=[SPILL], listings=False)
    assert not kit.run(snapshot.fix_all(Selection())).applied
    assert warplens("fix", path, "--target", "sm_90", "--rule", SPILL).returncode == 0
    assert json.loads(path.with_suffix(".json").read_text()) == {**CAPPED, "num_warps": 32}
    assert path.read_text() == DECAY


@pytest.mark.slow
def test_ttgir_is_remade_from_its_ttir_unless_it_was_edited(kit, tmp_path):
    ttir = saved(tmp_path, PRODUCT, {"num_warps": 2})
    (build,) = kit.builds(ttir, targets=["sm_90"])
    path, text = ttir.with_suffix(".ttgir"), "// Mine.\n" + build.texts["ttgir"]
    path.write_text(text)
    snapshot, finding = tried(kit, path, "slow-dot")
    assert "it has 2 warps" in finding.message and "with num_warps=4: `wgmma`" in finding.message
    after = apply_edits(text, snapshot.results.fixes()[0].edits)
    assert after.startswith("// Mine.\n") and "ttng.warp_group_dot" in after

    path.write_text(text.replace("arith.constant 1 :", "arith.constant 2 :"))
    snapshot, finding = tried(kit, path, "slow-dot")
    assert (finding.severity, finding.tried, snapshot.results.fixes()) == ("info", (), [])


@pytest.mark.parametrize("is_pretend", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_config_that_the_autotuner_has_gets_no_warning_and_no_action(kit, tmp_path, is_pretend):
    configs = [{"num_warps": 2}, {"num_warps": 4}]
    source = {"configs": configs, "shown": 0, "is_pretend": is_pretend}
    snapshot, finding = tried(kit, saved(tmp_path, PRODUCT, configs[0], source=source), "slow-dot")
    assert (finding.severity, snapshot.results.fixes()) == ("info", [])
    if is_pretend:
        assert "with num_warps=4, which its autotuner also tries" in finding.message
    else:
        assert finding.message.endswith("has num_warps=4 too, and chose this config")
        assert finding.tried == ()


@pytest.mark.slow
def test_a_block_that_cannot_launch_is_given_the_nearest_config_that_can(kit, tmp_path):
    path = saved(tmp_path, all_rules()["slow-dot"].example.good, {"num_warps": 64})
    snapshot, finding = tried(kit, path, "launch-limit")
    assert (finding.severity, changes(finding)) == ("error", [{"num_warps": 32}])
    assert "with num_warps=32: it launches" in finding.message
    assert [each.standing for each in snapshot.results.fixes()] == [Standing.PREFERRED]

    # Triton would launch the binary of its cache with the changed options.
    path.with_suffix(".cubin").write_bytes(b"")
    assert tried(kit, path, "launch-limit")[0].results.fixes() == []


@pytest.mark.long
def test_too_much_shared_memory_is_given_the_most_stages_that_fit(kit, tmp_path):
    text = (ROOT / "examples/matmul.ttir").read_text()
    path = saved(tmp_path, text, {"num_warps": 4, "num_stages": 9})
    _, finding = tried(kit, path, "shared-memory-limit", "cuda:89")
    (chosen,) = (dict(each.options) for each in finding.tried if each.recommended)
    for more, codes in ((0, 0), (1, 1)):
        saved(tmp_path, text, {"num_warps": 4, "num_stages": chosen["num_stages"] + more})
        assert len(found(kit.findings(path, targets=["sm_89"]), "shared-memory-limit")) == codes


@pytest.mark.long
def test_a_tile_too_large_for_its_warps_gets_one_warning_with_enough_warps(kit, tmp_path):
    path = saved(tmp_path, DECAY.replace("8192", "32768"), {"num_warps": 2, "num_stages": 1})
    snapshot, finding = tried(kit, path, SPILL)
    assert [dict(each.options) for each in finding.tried if each.cures] == [{"num_warps": 8}]
    assert finding.severity == "warning" and "with num_warps=8: no spills" in finding.message
    assert "num_warps=8" in snapshot.results.fixes()[0].title
