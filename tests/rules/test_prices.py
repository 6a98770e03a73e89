"""What a price counts, and which findings it makes warnings."""

import pytest

from support.kit import CASES, KERNELS, REWRITES, ROOT, found
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.fixes.applying import Selection
from warplens_passes.fixes.price import Harm, HarmKind

FIXES = ROOT / "tests/data/fixes"
IN_PLACE = (FIXES / "fix-replicated-math.ttgir").read_text()
# With a barrier of its own, the update in place doesn't rest on the barriers of the converts.
REPLICATED = IN_PLACE.replace("    tt.store", "    ttg.barrier all\n    tt.store")


def offer_of(analysis, code):
    return next(o for each in analysis.offers.values() for o in each if o.best.rewrite.code == code)


def plainly_fixed(kit, what, **settings):
    return kit.run(kit.snapshot(what, **settings).fix_all(Selection()))


@pytest.mark.parametrize("compiled", [True, False])
def test_math_that_every_thread_would_repeat_is_a_harm(kit, compiled):
    analysis = kit.complete(REPLICATED, compile=compiled)
    offer = offer_of(analysis, "noop-convert")
    subject = "special-function instructions per iteration"
    assert offer.best.price.harms == (Harm(HarmKind.WORK, 6, 192, subject),)
    assert (offer.best.price.estimated, offer.best.price.cheaper) == (not compiled, False)
    assert f"from 6 to 192 {subject}" in offer.title
    assert found(analysis, "noop-convert") == []
    assert plainly_fixed(kit, REPLICATED, compile=compiled).text == REPLICATED


def test_plain_fix_leaves_the_spread_math_alone(kit):
    assert plainly_fixed(kit, IN_PLACE).text == IN_PLACE


def test_forced_replication_is_still_the_same_math(kit):
    fixed = kit.run(kit.snapshot(REPLICATED).fix_all(Selection(force=True)))
    assert [each.standing for each in fixed.applied] == [Standing.DOUBTFUL]
    assert "convert_layout" not in fixed.text
    assert "%e1 = math.exp %m : tensor<128xf32, #ttg.slice" in fixed.text


@pytest.mark.parametrize(("target", "harmful"), [("cuda:90", False), ("cuda:89", True)])
def test_fp64_weighs_what_it_does_on_the_target(kit, target, harmful):
    text = REPLICATED.replace("f32", "f64").replace("cuda:90", target)
    lines = [
        line
        for line in text.split("\n")
        if not line.strip().startswith(("%e2", "%e3", "%e4", "%e5", "%e6"))
    ]
    text = "\n".join(lines).replace("math.exp %e0", "arith.mulf %e0, %e0").replace("%e6", "%e1")
    harms = offer_of(kit.complete(text), "noop-convert").best.price.harms
    dearer = [each.subject for each in harms if each.kind is HarmKind.WORK]
    assert dearer == (["fp64 instructions per iteration"] if harmful else [])


@pytest.mark.parametrize("compiled", [True, False])
def test_a_new_bank_conflict_is_a_harm(kit, compiled):
    text = (FIXES / "fix-makes-conflict.ttgir").read_text()
    analysis = kit.complete(text, compile=compiled)
    offer = offer_of(analysis, "noop-convert")
    assert [(h.kind, h.after) for h in offer.best.price.harms] == [(HarmKind.CONFLICT, 4)]
    assert offer.standing is Standing.DOUBTFUL
    assert "but adds 4-way bank conflicts" in offer.title
    assert found(analysis, "bank-conflict") == []
    assert found(kit.check(apply_edits(text, offer.fixes()[0].edits)), "bank-conflict")


@pytest.mark.parametrize("compiled", [True, False])
def test_a_fix_with_no_gain_is_a_hint_and_stays_in_fix_all(kit, compiled):
    path = REWRITES / "noop.sm90.before.ttgir"
    assert {each[1] for each in found(kit.complete(path, compile=compiled), "noop-convert")} == {
        "hint"
    }
    fixed = plainly_fixed(kit, path, compile=compiled)
    assert fixed.text == (REWRITES / "noop.sm90.after.ttgir").read_text()


def kernel(trips, work, lanes=32):
    """A loop that converts an invariant row, beside so many rounds of special functions."""
    one, four = (f"tensor<{16 * lanes}xf32, {name}>" for name in ("#one", "#four"))
    pointers = {name: f"tensor<{16 * lanes}x!tt.ptr<f32>, {name}>" for name in ("#one", "#four")}
    indices = f"tensor<{16 * lanes}xi32, #four>"
    rounds = "".join(f"      %v{n + 1} = math.exp2 %v{n} : {one}\n" for n in range(work))
    target = "cuda:90" if lanes == 32 else "hip:gfx942"
    return f"""
#one = #ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [{lanes}], warpsPerCTA = [4], order = [0]}}>
#four = #ttg.blocked<{{sizePerThread = [4], threadsPerWarp = [{lanes}], warpsPerCTA = [4], order = [0]}}>
module attributes {{"ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = {lanes} : i32, ttg.target = "{target}"}} {{
  tt.func public @k(%x: !tt.ptr<f32> {{tt.divisibility = 16 : i32}}, %n: i32) {{
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %many = arith.constant 64 : i32
    %few = arith.constant 8 : i32
    %i = tt.make_range {{start = 0 : i32, end = {16 * lanes} : i32}} : {indices}
    %base = tt.splat %x : !tt.ptr<f32> -> {pointers["#four"]}
    %p = tt.addptr %base, %i : {pointers["#four"]}, {indices}
    %row = tt.load %p : {pointers["#four"]}
    %zero = arith.constant dense<0.0> : {one}
    %sum = scf.for %k = %c0 to {trips} step %c1 iter_args(%s = %zero) -> {one} : i32 {{
      %c = ttg.convert_layout %row : {four} -> {one}
      %v0 = arith.addf %s, %c : {one}
{rounds}      scf.yield %v{work} : {one}
    }}
    %back = ttg.convert_layout %sum : {one} -> {four}
    tt.store %p, %back : {pointers["#four"]}
    tt.return
  }}
}}
"""


@pytest.mark.parametrize(("work", "severity"), [(1, "warning"), (100, "hint")])
def test_a_hoist_is_a_warning_only_if_it_saves_a_share_of_its_loop(kit, work, severity):
    text = kernel("%n", work)
    assert [each[1] for each in found(kit.complete(text), "hoist-convert")] == [severity]
    unpriced = found(kit.complete(text, compile=False), "hoist-convert")
    assert [each[1] for each in unpriced] == ["info" if severity == "warning" else "hint"]
    assert [each.code for each in plainly_fixed(kit, text).applied] == ["hoist-convert"]


@pytest.mark.parametrize("lanes", [32, 64])
@pytest.mark.parametrize("trips", ["%n", "%few", "%many"])
def test_a_loop_that_the_compiler_unrolls_after_a_hoist_is_no_harm(kit, trips, lanes):
    offer = offer_of(kit.complete(kernel(trips, 1, lanes)), "hoist-convert")
    assert (offer.best.price.harms, offer.standing) == ((), Standing.RECOMMENDED)


def test_savings_that_hide_behind_global_memory_are_hints(kit):
    analysis = kit.complete(KERNELS / "late_converts.sm90.ttgir")
    assert [each[1] for each in found(analysis, "hoist-convert")] == ["hint"] * 3
    assert all(fix.recommended for fix in analysis.fixes())


@pytest.mark.parametrize(
    ("path", "said"),
    [
        (CASES / "bank_conflict_column_read.ttgir", "+6 shared accesses, -248 bank passes"),
        (KERNELS / "attention_8_warps.gfx942.ttgir", "-960 bank passes per iteration"),
    ],
)
@pytest.mark.slow
def test_a_swizzle_is_priced_in_passes_through_the_banks(kit, path, said):
    assert offer_of(kit.check(path), "bank-conflict").standing is Standing.OPTIONAL
    offer = offer_of(kit.complete(path), "bank-conflict")
    assert offer.standing is Standing.RECOMMENDED
    assert said in offer.title


@pytest.mark.parametrize(("rounds", "severity"), [(0, "warning"), (800, "hint")])
def test_a_conflict_is_a_warning_only_if_it_is_a_share_of_the_cost(kit, rounds, severity):
    lines = (CASES / "bank_conflict_column_read.ttgir").read_text().split("\n")
    name, type_ = lines[12].split()[0], lines[12].rpartition("-> ")[2]
    lines[13:13] = [f"%more{n} = math.exp2 {name} : {type_}" for n in range(rounds)]
    assert found(kit.check("\n".join(lines)), "bank-conflict") == [("bank-conflict", severity, 13)]


def test_an_amd_atomic_is_priced_by_its_own_operands(kit):
    lines = (KERNELS / "epilogue.gfx942.ttgir").read_text().split("\n")
    (place,) = (n for n, line in enumerate(lines) if "amdg.buffer_store" in line)
    types = lines[place].rpartition(" : ")[2]
    lines[place] = f"%old = amdg.buffer_atomic_rmw fadd, relaxed, gpu, %half, %C[%at] : {types}"
    analysis = kit.check("\n".join(lines))
    (atomic,) = (op for op in next(iter(analysis.readings.values())).module.ops if "rmw" in op.name)
    assert [atomic.operand(role).name for role in ("pointer", "offsets", "value")] == [
        "%C",
        "%at",
        "%half",
    ]
    assert offer_of(analysis, "epilogue-convert").best.price.gain > 0
