"""Each op's and each loop's instructions, and their shares of the time."""

import pytest

from support.kit import line_with
from support.launching import launch_of, saved
from support.looping import SUMMING, looping
from warplens_passes.cost.frequencies import ASSUMED_TRIPS, Frequencies
from warplens_passes.cost.ranking import ranking_of, steady_ranking
from warplens_passes.targets.instructions import InstructionKind
from warplens_passes.targets.rates import Pipe

IN_DOUBLES = SUMMING.replace(
    "%grown = math.exp %tile : $floats",
    """%wide = arith.extf %tile : $floats to $doubles
    %tenth = arith.constant dense<0.1> : $doubles
    %root = math.sqrt %wide : $doubles
    %part = arith.mulf %root, %tenth : $doubles
    %grown = arith.truncf %part : $doubles to $floats""",
)
WITH_A_SINE = SUMMING.replace(
    "math.exp %tile : $floats",
    'tt.extern_elementwise %tile {libname = "", libpath = "", pure = true, symbol = "__nv_sinf"} : ($floats) -> $floats',
)


def named(ranking, name):
    (found,) = (each for each in ranking.ops if each.op.name == name)
    return found


def test_an_unrolled_loop_is_counted_for_one_iteration_of_the_source(kit):
    (build,) = kit.builds(looping())
    ranking = ranking_of(build)
    (loop,) = ranking.loops
    code = [each for each in build.machine.instructions if each.loop_depth]
    specials = sum(each.kind is InstructionKind.SPECIAL for each in code)
    # A thread has four elements, and so an iteration has four exponentials.
    assert ranking.listing == "SASS" and specials >= 4 * loop.unrolled
    assert loop.instructions * loop.unrolled <= len(code) + loop.unrolled
    assert named(ranking, "tt.load").instructions == pytest.approx(1, abs=0.5)
    assert named(ranking, "arith.addf").instructions == pytest.approx(4, abs=1)
    assert [each.op.name for each in loop.top[:2]] == ["tt.load", "math.exp"]
    assert loop.trips is None and 0.9 < loop.share < 1
    assert sum(each.share for each in ranking.ops) == pytest.approx(1, abs=0.01)
    load = named(ranking, "tt.load")
    assert ranking.share(loop.op) == pytest.approx(loop.share)
    assert ranking.share_of_loop(load.op) == pytest.approx(load.share / loop.share)


def test_rules_see_the_same_shares_with_and_without_sass(kit):
    (whole,), (bare,) = kit.builds(looping()), kit.builds(looping(), listings=False)
    assert bare.machine is None and ranking_of(bare).listing == "PTX"
    shares = [[each.share for each in steady_ranking(build).ops] for build in (whole, bare)]
    assert shares[0] == shares[1]
    exact, rough = (named(ranking_of(build), "math.exp").share for build in (whole, bare))
    assert rough == pytest.approx(exact, abs=0.05)


def test_a_loop_that_is_unrolled_away_is_still_a_loop_of_the_source(kit):
    for build in kit.builds(looping(upper="%c4", is_ttir=True), listings=False):
        assert not any(each.loop_depth for each in build.listing.instructions)
        (loop,) = ranking_of(build).loops
        assert (loop.trips, loop.unrolled) == (4, 4)
        elements = 512 // (4 * build.target.warp_size)
        adds = named(ranking_of(build), "arith.addf").instructions
        assert elements / 2 <= adds <= elements


def test_a_launch_gives_the_trips(kit, tmp_path):
    shares = []
    for trips in (1, 100):
        path = saved(tmp_path, looping(), launch_of([8], range(1 << 20), trips))
        (build,) = kit.builds(path, listings=False)
        (loop,) = ranking_of(build).loops
        assert loop.trips == trips
        shares.append(named(ranking_of(build), "tt.store").share)
    assert shares[0] > 0.05 and shares[1] < shares[0] / 20


def test_loads_share_a_wait_unless_one_needs_the_other(kit, tmp_path):
    second = """%beside = tt.addptr %next, OFFSETS : $pointers, $integers
    %other = tt.load %beside : $pointers
    %both = arith.addf %tile, %other : $floats
    %grown = math.exp %both"""
    chained = "%at = arith.fptosi %tile : $floats to $integers\n    " + second
    waits = []
    for body, grid in [
        (second.replace("OFFSETS", "%stride"), 8),
        (chained.replace("OFFSETS", "%at"), 8),
        (chained.replace("OFFSETS", "%at"), 1 << 16),
    ]:
        text = looping(SUMMING.replace("%grown = math.exp %tile", body))
        (build,) = kit.builds(saved(tmp_path, text, launch_of([grid], range(8), 9)), listings=False)
        ranking = ranking_of(build)
        loads = [op for op in build.plan.kernel.walk() if op.name == "tt.load"]
        waits.append([ranking.share(op, pipe=Pipe.LATENCY) for op in loads])
        assert ranking.part_of_work(Pipe.GLOBAL) > 0.6
    beside, alone, crowded = waits
    assert beside[0] > 0.6 and beside[1] == 0
    assert alone[0] == pytest.approx(alone[1], rel=0.1) and sum(alone) > sum(beside)
    # With many blocks on each unit, other warps work while one waits.
    assert 0 < sum(crowded) < sum(alone) / 2


def test_programs_that_return_early_do_none_of_the_rest(kit, tmp_path):
    leaving = """
        %program = tt.get_program_id x : i32
        %is_spare = arith.cmpi sge, %program, %c4 : i32
        cf.cond_br %is_spare, ^leave, ^work
        ^leave:
        tt.return
        ^work:
    """
    rankings = []
    for grid in (4, 16):
        path = saved(tmp_path, looping(before=leaving), launch_of([grid], range(8), 100))
        rankings.append(ranking_of(kit.builds(path, listings=False)[0]))
    every, quarter = rankings
    # Only 32 programs are tried.
    assert quarter.executed / every.executed == pytest.approx(0.25, abs=0.07)
    assert quarter.loops[0].trips == 100
    assert quarter.loops[0].instructions == every.loops[0].instructions


def test_trips_that_depend_on_the_program_are_averaged_over_the_grid(kit):
    text = looping(upper="%upper", before="%upper = tt.get_program_id x : i32")
    reading = kit.reading(text)
    (kernel,) = reading.module.functions
    (loop,) = (op for op in kernel.walk() if op.is_loop)
    often = Frequencies(reading.module, kernel, launch_of([101], range(512), 0))
    assert often.trips(loop) == pytest.approx(50, abs=3) and not often.assumed
    often = Frequencies(reading.module, kernel, None)
    assert often.trips(loop) == ASSUMED_TRIPS and often.assumed == {loop}


@pytest.mark.slow
def test_a_librarys_rare_path_is_no_loop_and_costs_nothing(kit):
    text = looping(WITH_A_SINE)
    (build,) = kit.builds(text)
    assert max(each.loop_depth for each in build.machine.instructions) == 2
    for ranking in (ranking_of(build), steady_ranking(build)):
        assert [build.line_of(each.op) for each in ranking.loops] == [line_with(text, "scf.for")]
        # The usual path is a reduction by three multiply-adds, and a short polynomial.
        assert 4 * 10 < named(ranking, "tt.extern_elementwise").instructions < 4 * 35
        assert ranking.spent_on(Pipe.SPILL) == 0


@pytest.mark.slow
def test_fp64_is_counted_as_such_and_weighs_what_the_target_makes_it(kit):
    text, shares = looping(IN_DOUBLES, is_ttir=True), {}
    for build in kit.builds(text, listings=False, targets=["cuda:90", "cuda:89", "hip:gfx942"]):
        product = named(ranking_of(build), "arith.mulf")
        own = build.listing.own(product.op.statement)
        assert InstructionKind.DOUBLE in {each.kind for each in own}
        root = named(ranking_of(build), "math.sqrt")
        assert root.pipes[Pipe.DOUBLE] > 4 * product.pipes[Pipe.DOUBLE]
        shares[str(build.target)] = ranking_of(build).spent_on(Pipe.DOUBLE)
    assert shares["cuda:89"] > 0.75 > 0.6 > shares["cuda:90"] > 0 < shares["hip:gfx942"]


@pytest.mark.slow
def test_a_buffer_access_is_global_memory_like_any_other(kit):
    plain, clocks = looping(is_ttir=True), {}
    promised = plain.replace("16 : i32}", "16 : i32, tt.pointer_range = 32 : i32}")
    for text in (plain, promised):
        (build,) = kit.builds(text, targets=["hip:gfx942"])
        ranking = ranking_of(build)
        load = named(ranking, "tt.load").op
        (code,) = {each.opcode for each in build.listing.own(load.statement) if each.bits}
        clocks[code] = ranking.part_of_work(Pipe.GLOBAL) * ranking.clocks
    assert clocks["buffer_load_dwordx2"] == pytest.approx(clocks["global_load_dwordx2"], rel=0.05)


@pytest.mark.slow
def test_an_fp64_dot_goes_at_the_matrix_units_rate_for_fp64(kit):
    text = """module {
  tt.func public @k(%x: !tt.ptr<f64>) {
    %p = tt.splat %x : !tt.ptr<f64> -> tensor<32x32x!tt.ptr<f64>>
    %a = tt.load %p : tensor<32x32x!tt.ptr<f64>>
    %d = tt.dot %a, %a, %a : tensor<32x32xf64> * tensor<32x32xf64> -> tensor<32x32xf64>
    tt.store %p, %d : tensor<32x32x!tt.ptr<f64>>
    tt.return
  }
}"""
    for build in kit.builds(text, listings=False, targets=["cuda:90", "hip:gfx942"]):
        ranking = ranking_of(build)
        clocks = ranking.part_of_work(Pipe.MATRIX) * ranking.clocks
        assert clocks == pytest.approx(32**3 / 32, rel=0.15)
