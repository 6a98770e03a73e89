"""Repairs of IR: their edits, and what keeps a wrong one from being offered."""

from dataclasses import replace

import pytest

from support.kit import found, warplens
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.base.settings import Settings
from warplens_passes.fixes.applying import Selection
from warplens_passes.fixes.repairing import draft_repair, vet_repair
from warplens_passes.rewrite.editor import CannotEditError, Editor
from warplens_passes.rewrite.mending import fill_masked_lanes
from warplens_passes.rewrite.widening import widen
from warplens_passes.rules.framework.registry import all_rules
from warplens_passes.rules.framework.rule import Example

WRITES = {
    "undefined-lanes": "tt.load %p, %mask, %other :",
    "offset-overflow": "arith.muli %slab_i64, %size_i64 : i64",
    "global-race": "    ttg.barrier all\n    %back = ",
    "barrier-deadlock": "%landed, 8192, %true",
}


def bad(code):
    return all_rules()[code].example.bad


@pytest.mark.parametrize("code", WRITES)
def test_each_rules_example_is_repaired_on_request(kit, code):
    snapshot = kit.snapshot(bad(code), listings=False)
    (waiting,) = (each for each in kit.run(snapshot.complete()).fixes() if each.code == code)
    assert (waiting.standing, waiting.edits) == (Standing.UNVETTED, ())
    (fix,) = (each for each in kit.run(snapshot.request_repairs()).fixes() if each.code == code)
    assert fix.standing is Standing.REPAIR and fix.title.startswith("Repair: ")
    text = apply_edits(bad(code), fix.edits)
    assert WRITES[code] in text
    after = kit.complete(text)
    assert after.finished_builds()[0].resources and not found(after, code)


def test_an_edit_that_leaves_the_fault_is_not_offered(kit):
    results = kit.complete(bad("barrier-deadlock"))
    (build,) = results.finished_builds()
    ((finding, repair),) = results.examined[build.plan].repairable
    draft = draft_repair(build, (finding, replace(repair, count=4096)))
    assert kit.run(vet_repair(draft, Settings())) == "the finding stays after the edit"


def test_only_asking_for_repairs_applies_them(kit):
    text = bad("undefined-lanes")

    def fixed(text, **selection):
        return kit.run(kit.snapshot(text).fix_all(Selection(**selection))).text != text

    assert not (fixed(text) or fixed(text, force=True) or fixed(text, line=8))
    assert fixed(text, repairs=True, line=8) and fixed(text, rules=["undefined-lanes"])
    assert not fixed(text, repairs=True, line=7)
    silenced = text.replace("    %v = ", "    // warplens: ignore[undefined-lanes]\n    %v = ")
    assert not fixed(silenced, repairs=True)


@pytest.mark.long
def test_the_command_names_a_repair_and_then_makes_it(tmp_path):
    path = tmp_path / "k.ttgir"
    path.write_bytes(bad("barrier-deadlock").replace("\n", "\r\n").encode())
    assert "not applied without --repair: Repair: expect 8192 B" in warplens("fix", path).stdout
    assert warplens("fix", path, "--repair").returncode == 0
    good = all_rules()["barrier-deadlock"].example.good
    assert path.read_bytes() == good.replace("\n", "\r\n").encode()


def edited(kit, text, name, change):
    reading = kit.reading(text)
    (op,) = (op for op in reading.module.ops if any(each.name == name for each in op.results))
    editor = Editor(reading)
    change(editor, op)
    after = apply_edits(text, editor.edits())
    assert kit.verify(after).checked_with
    return after


CARRIED = Example("""
tt.func public @k(%x: !tt.ptr<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
+ %zero_i64 = arith.constant 0 : i64
- %last = scf.for %i = %zero to %n step %one iter_args(%at = %zero) -> (i32) : i32 {
+ %last = scf.for %i = %zero to %n step %one iter_args(%at = %zero_i64) -> (i64) : i32 {
+   %n_i64 = arith.extsi %n : i32 to i64 loc("a.py":1:2)
-   %next = arith.addi %at, %n : i32 loc("a.py":1:2)  // It wraps.
+   %next = arith.addi %at, %n_i64 : i64 loc("a.py":1:2)  // It wraps.
-   %p = tt.addptr %x, %next : !tt.ptr<i32>, i32
+   %p = tt.addptr %x, %next : !tt.ptr<i32>, i64
-   %hash = arith.shrui %next, %one : i32
+   %next_i32 = arith.trunci %next : i64 to i32
+   %hash = arith.shrui %next_i32, %one : i32
    tt.store %p, %hash : !tt.ptr<i32>
-   scf.yield %next : i32
+   scf.yield %next : i64
  }
  tt.return
}
""")


def test_a_carried_offset_is_widened_and_a_hash_of_it_is_not(kit):
    assert edited(kit, CARRIED.bad, "%next", widen) == CARRIED.good


COPIES = """
#b = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
#s = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!tile = !ttg.memdesc<256xbf16, #s, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @k(%x: !tt.ptr<bf16>, %p: tensor<256x!tt.ptr<bf16>, #b>, %i: tensor<256xi32, #b>,
                    %m: tensor<256xi1, #b>, %n: i32, %tile: !tile) {
    %far = arith.muli %i, %i : tensor<256xi32, #b>
    %plain = amdg.buffer_load %x[%far], %m stride = %n : !tt.ptr<bf16> -> tensor<256xbf16, #b>
    %direct = amdg.buffer_load_to_local %x[%i] mask = %m into %tile : !tt.ptr<bf16>[tensor<256xi32, #b>] -> !tile
    %copy = ttg.async_copy_global_to_local %p, %tile mask %m : tensor<256x!tt.ptr<bf16>, #b> -> !tile
    tt.return
  }
}
"""


@pytest.mark.parametrize(
    ("name", "value", "written"),
    [
        ("%plain", float("-inf"), "dense<0xFF80> : tensor<256xbf16, #b>"),
        ("%direct", 0.0, "mask = %m other = %other"),
        ("%copy", 0.0, "mask %m other %other"),
    ],
)
def test_each_kind_of_load_takes_an_other(kit, name, value, written):
    assert written in edited(kit, COPIES, name, lambda e, op: fill_masked_lanes(e, op, value))


def test_what_the_hardware_cannot_do_is_refused(kit):
    with pytest.raises(CannotEditError, match="only fill with zero"):
        edited(kit, COPIES, "%copy", lambda editor, op: fill_masked_lanes(editor, op, 1.0))
    with pytest.raises(CannotEditError, match="32-bit offsets"):
        edited(kit, COPIES, "%far", widen)
