"""The layouts that tuning tries, held against Triton's verifier and the prover."""

import pytest

from support.kit import EXAMPLES
from warplens_grammar.edits import apply_edits
from warplens_passes.gpu.tune.heat import heat_of
from warplens_passes.gpu.tune.layouts import LayoutChanges
from warplens_passes.gpu.tune.neighbours import blocked_neighbours
from warplens_passes.ir.layout_groups import layout_groups
from warplens_passes.ir.layouts.blocked import Blocked
from warplens_passes.proof.prover import prove
from warplens_passes.proof.verdict import Outcome

ROWS = Blocked((1, 4), (4, 8), (4, 1), (1, 0))
TILE, SUMS = "tensor<32x32xf32, #a>", "tensor<32xf32, #ttg.slice<{dim = 0, parent = #a}>>"
FLIPPED, OTHER = TILE.replace("#a", "#t"), TILE.replace("#a", "#b")
# The loop carries two groups that share an alias. One is transposed, and the other is reduced.
TEXT = f"""
#a = {ROWS.text}
#t = {ROWS.transposed((1, 0)).text}
#b = {Blocked((1, 1), (1, 32), (4, 1), (1, 0)).text}
module attributes {{"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"}} {{
  tt.func public @k(%n: i32, %f: f32) {{
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %x = tt.splat %f : f32 -> {TILE}
    %y = arith.constant dense<2.0> : {TILE}
    %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x, %q = %y) -> ({TILE}, {TILE}) : i32 {{
      %p2 = math.exp %p : {TILE}
      %q2 = math.sqrt %q : {TILE}
      scf.yield %p2, %q2 : {TILE}, {TILE}
    }}
    %t = tt.trans %r#0 {{order = array<i32: 1, 0>}} : {TILE} -> {FLIPPED}
    %c = ttg.convert_layout %t : {FLIPPED} -> {OTHER}
    %d = math.log %c : {OTHER}
    %s = "tt.reduce"(%r#1) <{{axis = 0 : i32}}> ({{
    ^bb0(%u: f32, %v: f32):
      %w = arith.addf %u, %v : f32
      tt.reduce.return %w : f32
    }}) : ({TILE}) -> {SUMS}
    tt.return
  }}
}}
"""


def changes_of(reading):
    return sorted(LayoutChanges(reading, heat_of(reading, None)), key=lambda each: -each.weight)


def changed(kit, reading, *changes):
    edits = [edit for each in changes for edit in each.edits]
    after = kit.reading(apply_edits(reading.unit.tree.text, edits))
    assert after.module, [each.step.title for each in changes]
    return after.module


def encoding(module, name):
    return next(op for op in module.ops if op.name == name).result.type.encoding


def test_groups_go_by_connection_and_not_by_alias(kit):
    reading = kit.reading(TEXT)
    groups = layout_groups(reading.module)
    assert [
        [v.name for v in g.values if v.name in ("%x", "%y", "%t", "%d", "%s")] for g in groups
    ] == [
        ["%x", "%t"],
        ["%y", "%s"],
        ["%d"],
    ]
    changes = [each for each in changes_of(reading) if len(each.slots) == 1]
    transposed = next(e for e in changes if "math.exp" in e.step.title and "lanes" in e.step.title)
    within_warp = next(
        e for e in changes if "math.sqrt" in e.step.title and "[1, 4] warps" in e.step.title
    )
    alone = changed(kit, reading, transposed)
    assert (
        Blocked.of(encoding(alone, "math.sqrt")) == ROWS != Blocked.of(encoding(alone, "math.exp"))
    )
    both = changed(kit, reading, transposed, within_warp)
    assert Blocked.of(encoding(both, "math.sqrt")).warps == (1, 4)


def test_either_side_of_a_convert_can_take_the_others_layout(kit):
    reading = kit.reading(TEXT)
    merges = [each for each in changes_of(reading) if "across the convert" in each.step.title]
    assert len(merges) == 2
    for each in merges:
        module = changed(kit, reading, each)
        assert encoding(module, "tt.trans") == encoding(module, "math.log")
        assert len(layout_groups(module)) == 2


def test_no_neighbour_changes_the_threads_or_repeats_work():
    found = blocked_neighbours(ROWS, (16, 32), [])
    assert len(found) > 5
    for each in found:
        assert (each.lanes[0] * each.lanes[1], each.warps[0] * each.warps[1]) == (32, 4)
        assert each.copies((16, 32)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sm90/matmul", "gfx942/matmul"])
def test_a_matrix_layouts_warps_change_and_are_proved(kit, name):
    reading = kit.reading(EXAMPLES / f"{name}.ttgir")
    dot = next(op.name for op in reading.module.ops if op.name in ("tt.dot", "ttng.warp_group_dot"))
    own = [e for e in changes_of(reading) if any(dot in [op.name for op in g.ops] for g in e.slots)]
    module = changed(kit, reading, own[0])
    assert encoding(module, dot) != encoding(reading.module, dot)
    assert prove(reading.module, module, fusion=True).outcome is Outcome.ROUNDING
