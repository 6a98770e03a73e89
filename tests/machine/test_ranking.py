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
    %part = arith.mulf %wide, %tenth : $doubles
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
    assert shares[0] > 0.15 and shares[1] < 0.02


def test_trips_that_depend_on_the_program_are_averaged_over_the_grid(kit):
    text = looping(upper="%upper", before="%upper = tt.get_program_id x : i32")
    (reading,) = kit.verify(text).readings.values()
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
        shares[str(build.target)] = ranking_of(build).spent_on(Pipe.DOUBLE)
    assert shares["cuda:89"] > 0.75 > 0.5 > shares["cuda:90"] > 0 < shares["hip:gfx942"]
