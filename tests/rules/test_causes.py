"""The causes of slowness that have a labelled action: each is found, removed, and not imagined."""

import json
import runpy
import shutil

import pytest

from support.kernels import ir_of
from support.kit import ROOT, found, line_of, line_with
from warplens_passes.fixes.applying import Selection
from warplens_passes.rules.framework.registry import all_rules

PROBLEMS = ROOT / "tests/data/problems"
KERNELS = runpy.run_path(str(ROOT / "tests/data/python_fixes/causes.py"))
SLOW, LONG = pytest.mark.slow, pytest.mark.long
ATOMIC, BUFFER, REMARK = "fenced-atomic", "no-buffer-access", "compiler-remark"
STALL, UNIFORM = "unpipelined-load", "uniform-load"


def only(code):
    """Selecting a rule would also compile its actions."""
    return {"ignore": [each for each in all_rules() if each != code]}


def said(kit, what, code, **settings):
    results = kit.findings(what, **only(code), **settings)
    assert results.finished_builds() and all(e.has_code for e in results.finished_builds())
    return [each for each in results.findings() if each.code == code]


def fixed(kit, what, code, **settings):
    snapshot = kit.snapshot(what, listings=False, **only(code), **settings)
    return kit.run(snapshot.fix_all(Selection([code], force=True)))


def problem(name):
    return (PROBLEMS / f"{name}.ttgir").read_text()


def kernel(name, target, stage="ttgir", types=(), **settings):
    return ir_of(KERNELS[name], target, stage=stage, types=types, **settings)


@pytest.mark.parametrize(
    ("name", "code", "severity", "line", "cause", "related"),
    [
        ("atomic_fenced_gfx942", ATOMIC, "warning", 22, "`buffer_wbl2` and `buffer_inv`", []),
        ("no_buffer_loads_gfx942", BUFFER, "info", 33, "`%src` has no `tt.pointer_range", []),
        ("loop_not_pipelined", STALL, "warning", 51, "num_stages=4. It is under a br", [42, 61]),
        ("fp8_operand_not_k_major", STALL, "warning", 81, "8-bit operand isn't K-major", [84, 97]),
        ("wgmma_serialized", REMARK, "warning", 96, "(C7510)", [20]),
    ],
)
def test_a_reported_problem_is_found_with_its_cause(
    kit, name, code, severity, line, cause, related
):
    results = kit.findings(PROBLEMS / f"{name}.ttgir", **only(code))
    assert found(results) == [(code, severity, line)]
    (finding,) = results.findings()
    assert cause in finding.message
    assert [line_of(results, each.span.start) for each in finding.related] == related


@SLOW
@pytest.mark.parametrize("path", sorted(PROBLEMS.glob("*.ok.ttgir")), ids=lambda each: each.name)
def test_its_twin_is_quiet(kit, path):
    assert found(kit.findings(path), ATOMIC, BUFFER, REMARK, STALL, UNIFORM) == []


@SLOW
@pytest.mark.parametrize(
    ("name", "code", "label", "sign"),
    [
        ("atomic_fenced_gfx942", ATOMIC, "not proved", "fadd, relaxed"),
        ("no_buffer_loads_gfx942", BUFFER, "not proved", "amdg.buffer_load %src["),
        ("loop_not_pipelined", STALL, "changes rounding", "ttg.async_copy_global_to_local"),
        ("wgmma_serialized", REMARK, "not proved", "ttng.warp_group_dot"),
    ],
)
def test_its_action_removes_it(kit, name, code, label, sign):
    outcome = fixed(kit, PROBLEMS / f"{name}.ttgir", code)
    (applied,) = outcome.applied
    assert applied.standing == "named" and f"; {label}: " in applied.title
    assert " instructions" in applied.title and sign in outcome.text
    assert outcome.text.count("tt.pointer_range") >= problem(name).count("tt.pointer_range")
    assert said(kit, outcome.text, code) == []


@SLOW
def test_an_operand_is_read_k_major_in_ttir(kit):
    text = kernel("row_major", "sm_90", "ttir", {"a": "*fp8e4nv", "b": "*fp8e4nv"})
    # Triton's own remark on this would say it twice.
    assert said(kit, text, REMARK, targets=["sm_90"]) == []
    outcome = fixed(kit, text, STALL, targets=["sm_90"])
    assert outcome.applied[0].title.startswith("Promise that the caller passes `%b` K-major")
    assert said(kit, outcome.text, STALL, targets=["sm_90"]) == []


_ATOMICS = """
tt.func public @k(%x: !tt.ptr<f32>, %total: !tt.ptr<f32>, %flag: !tt.ptr<i32>) {{
  %one = arith.constant 1 : i32
  %v = tt.load %x : !tt.ptr<f32>
  {before}
  %old = tt.atomic_rmw fadd, acq_rel, gpu, %total, %v : (!tt.ptr<f32>, f32) -> f32
  {after}
  tt.return
}}
"""
_FLAG = "%f = tt.atomic_rmw {}, acq_rel, gpu, %flag, %one : (!tt.ptr<i32>, i32) -> i32"


@pytest.mark.parametrize(
    ("before", "after", "severities"),
    [
        ("", "", ["warning"]),
        ("", "tt.store %x, %old : !tt.ptr<f32>", []),
        ("tt.store %total, %v : !tt.ptr<f32>", "", ["hint"]),
        ("", _FLAG.format("add"), ["hint"]),
        pytest.param(_FLAG.format("exch"), "", ["hint"], marks=LONG),
    ],
    ids=["alone", "used", "also stored", "before a counter", "in a lock"],
)
def test_an_atomic_that_may_order_something_is_no_warning(kit, before, after, severities):
    text = _ATOMICS.format(before=before, after=after)
    findings = said(kit, text, ATOMIC, targets=["sm_90"])
    assert [each.severity for each in findings] == severities
    # The flag or the counter itself is never among the places.
    assert all(text[: each.span.start].count("\n") == 5 for each in findings)
    assert all(len(each.places) == 1 for each in findings)


SCALES = {"a_scales": "*fp32", "b_scales": "*fp32"}


def block_scaled(target, stage="ttgir", group=128):
    return kernel("block_scaled", target, stage, SCALES, BLOCK=128, GROUP=group)


@pytest.mark.parametrize(
    ("target", "stage"),
    [
        pytest.param("gfx942", "ttgir", marks=SLOW),
        pytest.param("gfx942", "ttir", marks=LONG),
        pytest.param("sm_90", "ttgir", marks=LONG),
    ],
)
def test_a_block_scaled_gemm_is_told_to_load_one_scalar(kit, target, stage):
    text = block_scaled(target, stage)
    (finding,) = said(kit, text, UNIFORM, targets=[target])
    assert finding.severity != "hint" and "%b_scale" in text[: finding.span.end].rsplit("\n", 1)[1]
    assert "all 128 lanes of this load fetch one value if `n` is a multiple of 128" in (
        finding.message
    )
    outcome = fixed(kit, text, UNIFORM, targets=[target])
    (applied,) = outcome.applied
    before, _, after, *_ = applied.title.removeprefix("Load one scalar (").split()
    assert int(after) < int(before) and applied.standing == "named"
    assert said(kit, outcome.text, UNIFORM, targets=[target]) == []


_INDEXED = """
!index = tensor<1024xi32>
!pointers = tensor<1024x!tt.ptr<f32>>
tt.func public @k(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %size: i32) {{
  %id = tt.get_program_id x : i32
  %tile = arith.constant {tile} : i32
  %start = arith.muli %id, %tile : i32
  %starts = tt.splat %start : i32 -> !index
  %i = tt.make_range {{start = 0 : i32, end = 1024 : i32}} : !index
  %at = arith.addi %starts, %i : !index
  %sizes = tt.splat %size : i32 -> !index
  %number = arith.constant dense<{number}> : !index
  %group = arith.{op} %at, {by} : !index
  %mask = arith.cmpi {test}, %at, %sizes : !index
  %xs = tt.splat %x : !tt.ptr<f32> -> !pointers
  %p = tt.addptr %xs, %group : !pointers, !index
  %ones = arith.constant dense<1.0> : tensor<1024xf32>
  %v = tt.load %p, %mask, %ones : !pointers
  %ys = tt.splat %y : !tt.ptr<f32> -> !pointers
  %q = tt.addptr %ys, %at : !pointers, !index
  tt.store %q, %v : !pointers
  tt.return
}}
"""


def indexed(tile=1024, op="divsi", number=2048, by="%number", test="slt"):
    return _INDEXED.format(tile=tile, op=op, number=number, by=by, test=test)


@pytest.mark.parametrize(
    ("changes", "severities"),
    [
        ({}, ["warning"]),
        ({"number": 512}, []),
        ({"number": 1536}, []),
        ({"tile": 1000}, []),
        ({"op": "shrsi", "number": 10}, ["warning"]),
        ({"op": "shrsi", "number": 9}, []),
        ({"by": "%sizes"}, ["hint"]),
    ],
    ids=str,
)
def test_lanes_agree_only_inside_one_group(kit, changes, severities):
    findings = said(kit, indexed(**changes), UNIFORM, targets=["sm_90"], options={"num_warps": 4})
    assert [each.severity for each in findings] == severities


def launched(folder, text, *arguments, storage=1 << 20):
    """It saves a kernel beside a launch, in which None stands for a tensor."""
    tensor = {"storage": 0, "dtype": "float32", "shape": [8], "strides": [1], "offset": 0}
    launch = {
        "grid": [1, 1, 1],
        "arguments": [tensor if each is None else {"value": each} for each in arguments],
        "storages": [{"bytes": storage, "saved": False}],
    }
    name = text.partition("public @")[2].partition("(")[0]
    record = {"version": 1, "kernel": name, "identity": "", "parameters": [], "launch": launch}
    (folder / "launch.json").write_text(json.dumps(record))
    path = folder / ("k.ttgir" if "ttg.target" in text else "k.ttir")
    path.write_text(text)
    return path


@pytest.mark.parametrize(("size", "severities"), [(4096, ["warning"]), (128, [])])
def test_a_launch_settles_the_size_of_a_group(kit, tmp_path, size, severities):
    path = launched(tmp_path, indexed(by="%sizes"), None, None, size)
    findings = said(kit, path, UNIFORM, targets=["sm_90"], options={"num_warps": 4})
    assert [each.severity for each in findings] == severities


def test_the_scalar_takes_the_mask_only_if_the_first_lane_leads(kit):
    kept = fixed(kit, indexed(), UNIFORM, targets=["sm_90"]).text
    assert "tt.load %p_first, %mask_first" in kept and "arith.select %mask, %all, %ones" in kept
    refused = fixed(kit, indexed(test="sge"), UNIFORM, targets=["sm_90"])
    assert not refused.applied and "first lane" in refused.refused[0].title


def test_no_promise_of_a_range_that_the_launch_refutes(kit, tmp_path):
    text = problem("no_buffer_loads_gfx942")
    path = launched(tmp_path, text, None, None, 4096, 4096, storage=3 << 30)
    (finding,) = said(kit, path, BUFFER)
    assert "Its storage has 3.0 GiB" in finding.message
    assert fixed(kit, path, BUFFER).text == text


@LONG
def test_ttir_that_has_no_range_at_all_gets_one_hint(kit):
    text = kernel("squares", "sm_90", "ttir")
    (finding,) = said(kit, text, BUFFER, targets=["gfx942"])
    assert finding.severity == "hint" and "`%a` and `%c` have no" in finding.message


@LONG
def test_a_loop_with_no_dot_gets_a_hint_and_stages(kit):
    text = kernel("summing", "sm_90", "ttir", element="fp32")
    results = kit.findings(text, targets=["sm_90"], **only(STALL))
    assert found(results) == [(STALL, "hint", line_with(text, "tt.load"))]
    assert "tt.num_stages = 3" in fixed(kit, text, STALL, targets=["sm_90"]).text


@LONG
def test_a_print_in_the_loop_is_the_cause(kit):
    text = kernel("printing", "sm_80", "ttir", INSIDE=True)
    (finding,) = said(kit, text, STALL, targets=["sm_80"])
    assert "pipelines no loop that has a print" in finding.message
    assert fixed(kit, text, STALL, targets=["sm_80"]).text.count("tt.print") == 1


@pytest.mark.parametrize(("depth", "severities"), [(256, ["warning"]), (128, ["info"]), (64, [])])
def test_a_short_loop_has_little_to_gain_from_a_pipeline(kit, tmp_path, depth, severities):
    path = launched(tmp_path, problem("loop_not_pipelined"), None, None, None, None, depth, 64)
    shutil.copy(PROBLEMS / "loop_not_pipelined.json", path.with_suffix(".json"))
    assert [each.severity for each in said(kit, path, STALL)] == severities


@LONG
def test_calls_that_serialise_the_dots_go_one_kind_at_a_time(kit):
    outcome = fixed(kit, kernel("calling", "sm_90", "ttir", PRINTS=True), REMARK, targets=["sm_90"])
    titles = [each.title.partition(" (")[0] for each in outcome.applied]
    assert titles == ["Remove the print", "Let the functions be inlined"]
    assert said(kit, outcome.text, REMARK, targets=["sm_90"]) == []


@LONG
def test_one_stage_asks_for_no_pipelining(kit):
    text = kernel("sparse", "gfx942", "ttir")
    for stages, expected in ((1, 0), (2, 1)):
        settings = {"targets": ["gfx942"], "options": {"num_stages": stages}}
        assert len(said(kit, text, STALL, **settings)) == expected
