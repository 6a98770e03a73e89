"""Each kind of costly arithmetic: where it is found, what is left alone, and what its action does."""

import json
import re
import runpy

import pytest
import triton
import triton.language as tl

from support.dividing import assert_exact
from support.kernels import ir_of
from support.kit import ROOT, found, line_of, line_with
from warplens_passes.fixes.applying import Selection

CODE = "costly-arithmetic"
PROBLEMS = ROOT / "tests/data/problems"
KERNELS = runpy.run_path(str(ROOT / "tests/data/python_fixes/arithmetic.py"))


def opened(kit, text, target):
    return kit.snapshot(text, listings=False, targets=[target], options={"num_warps": 4})


def findings(kit, snapshot):
    results = kit.run(snapshot.compile())
    assert results.finished_builds() and all(each.has_code for each in results.finished_builds())
    return [each for each in results.findings() if each.code == CODE]


def acted(kit, snapshot):
    """Gives the text after every action, and their titles."""
    outcome = kit.run(snapshot.fix_all(Selection([CODE])))
    return outcome.text, [each.title for each in outcome.applied]


def in_loops(title):
    return map(int, re.search(r"(\d+) to (\d+) instructions in loops", title).groups())


def test_an_fp64_scalar_is_named_and_narrowed(kit):
    snapshot = kit.snapshot(PROBLEMS / "fp64_scalar.ttgir", listings=False)
    results = kit.run(snapshot.compile())
    assert found(results) == [(CODE, "warning", 18)]
    (finding,) = results.findings()
    assert "`%beta` is f64" in finding.message
    assert [line_of(results, each.span.start) for each in finding.related] == [3]
    text, (title,) = acted(kit, snapshot)
    assert "fp64 instructions; changes rounding: " in title
    assert "xf64" not in text and "arith.truncf %beta : f64 to f32" in text
    assert not findings(kit, kit.snapshot(text, listings=False))
    assert not found(kit.findings(PROBLEMS / "fp64_scalar.ok.ttgir"))


@pytest.mark.parametrize(
    ("kernel", "target", "element", "op", "written", "left"),
    [
        ("attend", "gfx942", "bf16", "arith.truncf %p", "rounding = rtz", 0.75),
        ("cross_entropy", "sm_100", "fp16", "arith.divf", "_inverse", 0.6),
        ("scan", "sm_90", "fp32", "math.exp ", "math.exp2", 0.8),
    ],
)
def test_the_edit_is_suggested_and_cuts_the_loop(kit, kernel, target, element, op, written, left):
    text = ir_of(KERNELS[kernel], target, element)
    snapshot = opened(kit, text, target)
    (finding,) = findings(kit, snapshot)
    assert finding.severity != "hint" and text.startswith(op, finding.span.start)
    assert "math.exp" not in op or finding.severity == "info"
    after, (title,) = acted(kit, snapshot)
    was, now = in_loops(title)
    assert now < left * was and "; changes rounding: " in title and written in after
    # PTX has a division for each element, which says nothing of the machine code.
    assert "special-function" not in title


def test_a_division_by_multiplying_is_exact(kit):
    snapshot = opened(kit, ir_of(KERNELS["unflatten"], "gfx942", stage="ttir"), "gfx942")
    (finding,) = findings(kit, snapshot)
    assert "`%width` isn't known until run time" in finding.message and len(finding.places) == 2
    text, (title,) = acted(kit, snapshot)
    was, now = in_loops(title)
    assert now < 0.6 * was and "; not proved: " in title
    assert_exact(kit, text)


def test_a_launch_with_a_negative_divisor_gets_no_promise(kit, tmp_path):
    (path := tmp_path / "unflatten.ttgir").write_text(ir_of(KERNELS["unflatten"], "gfx942"))
    tensor = {"storage": 0, "dtype": "int32", "shape": [1024], "strides": [1], "offset": 0}
    launch = {
        "grid": [1, 1, 1],
        "arguments": [tensor, {"value": -16}, {"value": 32768}],
        "storages": [{"bytes": 4096, "saved": False}],
    }
    manifest = {"version": 1, "kernel": "unflatten", "identity": "", "parameters": []}
    path.with_name("launch.json").write_text(json.dumps({**manifest, "launch": launch}))
    snapshot = opened(kit, path, "gfx942")
    assert findings(kit, snapshot) and not acted(kit, snapshot)[1]


@triton.jit
def widened(a, n, P: tl.constexpr):
    at = tl.arange(0, 256)
    x = tl.load(a + at)
    scale = 1.0 / n.to(tl.float64)
    if P == "cast":
        z = tl.where(x > scale, x * scale, float("-inf"))
        y = tl.log(tl.max(z, 0) - z)
    elif P == "constant":
        least = 1e-45
        y = tl.log(x + least)
    elif P == "by hand":
        y = tl.log(scale * x.to(tl.float64))
    else:
        y = tl.zeros([256], tl.float64)
        for _ in range(n):
            y += x * scale
    tl.store(a + at, y)


def test_a_cast_scalar_is_narrowed_through_a_reduction(kit):
    text = ir_of(widened, "gfx942", "fp32", P="cast")
    snapshot = opened(kit, text, "gfx942")
    (finding,) = findings(kit, snapshot)
    assert "a scalar is cast to f64" in finding.message and finding.severity == "info"
    (source,) = finding.related
    assert text.count("\n", 0, source.span.start) + 1 == line_with(text, "arith.sitofp")
    after, _ = acted(kit, snapshot)
    assert "xf64" not in after and "dense<0xFF800000>" in after


def test_a_constant_that_fp32_cant_hold_is_named_and_kept(kit):
    snapshot = opened(kit, ir_of(widened, "sm_90", "fp32", P="constant"), "sm_90")
    (finding,) = findings(kit, snapshot)
    assert "fp32 can't hold the constant 1e-45" in finding.message
    assert not acted(kit, snapshot)[1]


@pytest.mark.parametrize(
    ("form", "element"), [("by hand", "fp32"), ("accumulator", "fp32"), ("cast", "fp64")]
)
def test_fp64_that_is_meant_is_left_alone(kit, form, element):
    assert not findings(kit, opened(kit, ir_of(widened, "gfx942", element, P=form), "gfx942"))


@triton.jit
def careful(a, b, n):
    at, step = tl.arange(0, 1024), tl.load(b)
    x = tl.load(a + at)
    for i in range(n):
        x = tl.floor(x / step) + tl.div_rn(x, step) + x / (x + 1) + (at + i) // 7
    tl.store(a + at, x)


def test_divisions_with_no_safe_cheaper_form_are_left_alone(kit):
    assert not findings(kit, opened(kit, ir_of(careful, "gfx942", "fp32"), "gfx942"))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gfx950", "sm_90"])
def test_a_target_that_rounds_in_hardware_is_quiet(kit, target):
    assert not findings(kit, opened(kit, ir_of(KERNELS["attend"], target, "bf16"), target))


@pytest.mark.long
@pytest.mark.parametrize(
    ("kernel", "target"), [("cross_entropy", "gfx942"), ("scan", "gfx942"), ("unflatten", "sm_90")]
)
def test_the_edits_cut_the_loop_for_the_other_vendor(kit, kernel, target):
    _, (title,) = acted(kit, opened(kit, ir_of(KERNELS[kernel], target, "fp32"), target))
    was, now = in_loops(title)
    assert now < 0.6 * was
