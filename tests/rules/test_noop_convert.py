import pytest

from support.kit import CASES, REWRITES, found
from support.snippets import function
from warplens_grammar.edits import apply_edits

CODE = "noop-convert"
F = "tensor<32x32xf32"

FIXES = {
    "same type": (
        f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #row> // <- here
        tt.store %prow, %a : tensor<32x32x!tt.ptr<f32>, #row>
        """,
        "tt.store %prow, %x : tensor<32x32x!tt.ptr<f32>, #row>",
    ),
    "another spelling": (
        f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #same> // <- here
        %b = math.exp %a : {F}, #same> loc("k.py":1:1) // kept
        %q = tt.splat %p : !tt.ptr<f32> -> tensor<32x32x!tt.ptr<f32>, #same>
        tt.store %q, %b : tensor<32x32x!tt.ptr<f32>, #same>
        """,
        f"""
        %b = math.exp %x : {F}, #row> loc("k.py":1:1) // kept
        %q = tt.splat %p : !tt.ptr<f32> -> tensor<32x32x!tt.ptr<f32>, #row>
        tt.store %q, %b : tensor<32x32x!tt.ptr<f32>, #row>
        """,
    ),
    "another spelling, carried by a loop": (
        f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #same> // <- here
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%v = %a) -> ({F}, #same>) : i32 {{
          %w = arith.mulf %v, %v : {F}, #same>
          scf.yield %w : {F}, #same>
        }}
        %b = ttg.convert_layout %r : {F}, #same> -> {F}, #col>
        tt.store %pcol, %b : tensor<32x32x!tt.ptr<f32>, #col>
        """,
        f"""
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> ({F}, #row>) : i32 {{
          %w = arith.mulf %v, %v : {F}, #row>
          scf.yield %w : {F}, #row>
        }}
        %b = ttg.convert_layout %r : {F}, #row> -> {F}, #col>
        tt.store %pcol, %b : tensor<32x32x!tt.ptr<f32>, #col>
        """,
    ),
    "round trip through ops": (
        f"""
        %one = arith.constant dense<1.0> : {F}, #col>
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #col> // why it was here
        %b = arith.addf %a, %one : {F}, #col>
        %c = ttg.convert_layout %b : {F}, #col> -> {F}, #row> // <- here
        tt.store %prow, %c : tensor<32x32x!tt.ptr<f32>, #row>
        """,
        f"""
        %one = arith.constant dense<1.0> : {F}, #row>
        // why it was here
        %b = arith.addf %x, %one : {F}, #row>
        tt.store %prow, %b : tensor<32x32x!tt.ptr<f32>, #row>
        """,
    ),
    "round trip whose first leg has another use": (
        f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #col>
        %c = ttg.convert_layout %a : {F}, #col> -> {F}, #row> // <- here
        tt.store %pcol, %a : tensor<32x32x!tt.ptr<f32>, #col>
        tt.store %prow, %c : tensor<32x32x!tt.ptr<f32>, #row>
        """,
        f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #col>
        tt.store %pcol, %a : tensor<32x32x!tt.ptr<f32>, #col>
        tt.store %prow, %x : tensor<32x32x!tt.ptr<f32>, #row>
        """,
    ),
    "chain": (
        f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #wide>
        %c = ttg.convert_layout %a : {F}, #wide> -> {F}, #col> // <- here
        tt.store %pcol, %c : tensor<32x32x!tt.ptr<f32>, #col>
        """,
        f"""
        %x_cvt = ttg.convert_layout %x : {F}, #row> -> {F}, #col>
        tt.store %pcol, %x_cvt : tensor<32x32x!tt.ptr<f32>, #col>
        """,
    ),
}

LEFT_ALONE = {
    "a real convert": f"""
        %c = ttg.convert_layout %x : {F}, #row> -> {F}, #col> // <- here
        tt.store %pcol, %c : tensor<32x32x!tt.ptr<f32>, #col>
        """,
    "a free convert that a dot needs": """
        %zero = arith.constant dense<0.0> : tensor<64x32xf32, #mma>
        %l = arith.constant dense<1.0> : tensor<64x32xf16, #lhs>
        %r = arith.constant dense<1.0> : tensor<32x32xf16, #rhs>
        %d = tt.dot %l, %r, %zero : tensor<64x32xf16, #lhs> * tensor<32x32xf16, #rhs> -> tensor<64x32xf32, #mma>
        %t = arith.truncf %d : tensor<64x32xf32, #mma> to tensor<64x32xf16, #mma>
        %a = ttg.convert_layout %t : tensor<64x32xf16, #mma> -> tensor<64x32xf16, #lhs> // <- here
        %e = tt.dot %a, %r, %zero : tensor<64x32xf16, #lhs> * tensor<32x32xf16, #rhs> -> tensor<64x32xf32, #mma>
        """,
    "a round trip through an expensive op that is needed in both layouts": f"""
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #col>
        %b = math.erf %a : {F}, #col>
        %c = ttg.convert_layout %b : {F}, #col> -> {F}, #row> // <- here
        tt.store %pcol, %b : tensor<32x32x!tt.ptr<f32>, #col>
        tt.store %prow, %c : tensor<32x32x!tt.ptr<f32>, #row>
        """,
    "an op that the user silenced": f"""
        // warplens: ignore[noop-convert]
        %a = ttg.convert_layout %x : {F}, #row> -> {F}, #row> // <- here
        tt.store %prow, %a : tensor<32x32x!tt.ptr<f32>, #row>
        """,
}


@pytest.mark.parametrize("name", FIXES)
def test_fix(kit, name):
    before, after = FIXES[name]
    assert kit.fixed(function(before), CODE) == function(after)


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_left_alone(kit, name):
    assert kit.fixed(function(LEFT_ALONE[name]), CODE) is None


def test_the_worked_pair(kit):
    analysis = kit.check(REWRITES / "noop.sm90.before.ttgir")
    assert found(analysis, CODE) == [(CODE, "hint", 23)]
    fix = next(fix for fix in analysis.fixes() if fix.code == CODE)
    assert (
        apply_edits(analysis.source.text, fix.edits)
        == (REWRITES / "noop.sm90.after.ttgir").read_text()
    )


def test_one_action_removes_a_whole_tour_of_layouts(kit):
    analysis = kit.check(CASES / "convert_three_kinds.ttgir")
    assert found(analysis, CODE) == [(CODE, "warning", 18)]
    assert "convert_layout" not in apply_edits(analysis.source.text, analysis.fixes()[0].edits)
