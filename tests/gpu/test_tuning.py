"""The search and its statistics, on real rewrites and compiles, with scripted timings."""

import json
import random
import shutil
import sys
from dataclasses import replace

import pytest

from support.kit import EXAMPLES, ROOT
from warplens_passes.base.launch import ScalarArgument
from warplens_passes.base.settings import Settings
from warplens_passes.gpu.bench import Bench
from warplens_passes.gpu.binaries import KernelFaultError
from warplens_passes.gpu.measurement import Measurement, Output
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.gpu.tune.confirming import confirmed
from warplens_passes.gpu.tune.judging import Judge, Strictness
from warplens_passes.gpu.tune.program import share_of_budget
from warplens_passes.gpu.tune.subject import TuningSubject
from warplens_passes.gpu.tune.tuner import Ending, Goal, Tuner

EQUAL = Output(("%y",), 0, 0, 0)
OFF = Output(("%y",), 5, 0.5, 1e-3)


def timed(speed_up, jitter=0.0, output=EQUAL, own_error=0.0, seed=0):
    chance = random.Random(seed)
    rounds = tuple((speed_up * chance.gauss(1, jitter), chance.gauss(1, jitter)) for _ in range(25))
    return Measurement((output,), own_error, rounds)


def test_noise_is_called_no_difference_and_a_gain_is_seen_through_it():
    assert sum(timed(1, 0.05, seed=seed).is_significant for seed in range(200)) <= 16
    assert all(timed(1.2, 0.05, seed=seed).speed.startswith("faster") for seed in range(200))
    assert timed(1.01).speed == "no difference (1.010x ± 0.015)"
    assert timed(0.5).speed.startswith("slower: 0.500x")


def test_outputs_must_be_equal_unless_a_tolerance_or_the_kernels_own_error_allows():
    differing = timed(1, output=OFF)
    assert [differing.agrees(each) for each in (0, 1e-4, 1e-3)] == [False, False, True]
    assert timed(1, output=OFF, own_error=6e-4).agrees(0)
    assert not timed(1, output=OFF, own_error=float("inf")).agrees(0)
    assert not timed(1, output=Output(("%y",), 1, 0, 0)).agrees(0), "0.0 and -0.0 differ"


def test_a_gain_must_be_twice_the_noise():
    assert [timed(each).is_clear_gain for each in (1.016, 1.029, 1.035)] == [False, False, True]
    assert not timed(1.05, jitter=0.1).is_clear_gain


class ScriptedBench(Bench):
    """It compiles for real. `script` gets a binary, whether the process is fresh, and the grid."""

    def __init__(self, kit, script):
        super().__init__(kit.compilers.under(sys.executable), 60)
        self.machine = {"gpu": "Scripted", "triton": "3", "target": "cuda:90"}
        self._script, self._fresh = script, False

    async def load(self, saved, launch=None):
        self._grid = (launch or saved.launch).grid

    async def renew(self):
        self._fresh = True

    async def compare(self, a, b, rounds):
        return self._script(b, self._fresh, self._grid)


@pytest.fixture(scope="module")
def subject(kit, tmp_path_factory):
    """It is launched with two grids, and has Python."""
    folder = tmp_path_factory.mktemp("dump") / "update"
    saved = Saved.read(shutil.copytree(ROOT / "tests/data/formats/dump-1/update", folder))
    (folder / "source.json").touch()
    # A load and a store of one address must keep their layouts, so the result goes to `x`.
    text = saved.stock("ttir").read_text().replace("tt.store %old_6", "tt.store %1")
    ttir = replace(Kernel.read(saved.stock("ttir"), saved), text=text)
    saved.stock("ttir").write_text(text)
    for path in (saved.stock(), saved.file("ttgir")):
        path.write_text(kit.run(ScriptedBench(kit, None).compile(ttir)).ttgir)
    other = replace(saved.launch, grid=[1, 1, 1], count=3)
    return TuningSubject.read(replace(saved, more_launches=(other,), count=4))


def warps_of(binary):
    return binary.resources.num_warps


def landscape(binary, *_):
    """Two warps gain, and a layout gains more on top of them. Eight are fast and wrong."""
    if warps_of(binary) == 8:
        return timed(3, output=OFF)
    return timed(1.2 * (1.1 if "#tuned" in binary.ttgir else 1) if warps_of(binary) == 2 else 0.8)


@pytest.fixture(scope="module")
def tuned(kit, subject):
    tuner = Tuner(subject, ScriptedBench(kit, landscape), Goal(600), Settings(), lambda: None)
    return kit.run(tuner.run(kit.compilers))


@pytest.mark.slow
def test_options_and_a_layout_on_top_of_them_win_and_are_reported_apart(tuned):
    best, in_python = tuned.winners.best.gain, tuned.winners.in_python.gain
    assert [each.rule for each in best.steps] == ["option", "layout"]
    assert [each.options for each in in_python.steps] == [{"num_warps": 2}]
    assert (best.speed_up, in_python.speed_up) == pytest.approx((1.32, 1.2))
    assert "checked by their outputs, not proved; the IR's changes are proved" in best.checked
    assert any(each.rejection.startswith("outputs differ") for each in tuned.trials)
    assert tuned.ending is Ending.EXHAUSTED


def faulting(*_):
    raise KernelFaultError("an illegal memory access")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "said"),
    [
        (lambda *_: timed(1.016), "1.016x ± 0.015 doesn't clear the noise"),
        (lambda binary, fresh, grid: timed(1.5 if grid[0] == 1 else 1), "on another saved launch"),
        (lambda *_: timed(1.5, output=OFF), "in a fresh process, outputs differ"),
        (lambda *_: replace(timed(1.5), outputs=()), "there are no outputs to check it by"),
        (faulting, "it failed: an illegal memory access"),
    ],
    ids=["lucky", "one launch only", "differs later", "writes nothing", "faults"],
)
def test_nothing_wins_that_a_fresh_process_doesnt_confirm(kit, subject, tuned, script, said):
    trial, judge = replace(tuned.winners.in_python.trial), judge_of(kit, subject.original.path)
    winners = kit.run(confirmed(subject, trial.binary, [trial], ScriptedBench(kit, script), judge))
    assert winners.best is None
    assert said in trial.rejection


@pytest.mark.slow
def test_a_fast_edit_with_equal_outputs_loses_if_it_isnt_proved(kit, subject, tuned):
    won = tuned.winners.best.trial
    wrong = replace(won.kernel, text=won.kernel.text.replace("arith.addf", "arith.subf"))
    trial, judge = replace(won, kernel=wrong, proof=None), judge_of(kit, subject.original.path)
    bench = ScriptedBench(kit, landscape)
    assert kit.run(confirmed(subject, trial.binary, [trial], bench, judge)).best is None
    assert trial.rejection.startswith("not proved: ")


def judge_of(kit, path, **strictness):
    return Judge(kit.reading(path), Strictness(**strictness), Settings())


@pytest.mark.parametrize(
    ("name", "exact", "output", "passes"),
    [
        ("layer_norm", False, (2**-8, 2**-12, "bfloat16"), True),
        ("layer_norm", True, (2**-8, 2**-12, "bfloat16"), False),
        ("layer_norm", False, (2**-8, 2**-9, "bfloat16"), False),
        ("layer_norm", False, (2**-8, 2**-22, "float32"), False),
        ("layer_norm", False, (2**-30, 2**-40, "int32"), False),
        ("rare_arm", False, (2**-8, 2**-12, "bfloat16"), False),
    ],
)
def test_only_a_kernel_with_a_sum_may_differ_and_only_by_its_types_bound(
    kit, name, exact, output, passes
):
    judge = judge_of(kit, EXAMPLES / f"sm90/{name}.ttgir", exact=exact)
    found = timed(2, output=Output(("%y",), 5, 0.5, *output))
    assert (not judge.objection(None, found)) == passes


def test_the_budget_ends_the_search(kit, subject):
    bench = ScriptedBench(kit, lambda *_: timed(2))
    found = kit.run(Tuner(subject, bench, Goal(0), Settings(), lambda: None).run(kit.compilers))
    assert (found.ending, found.winners.best) == (Ending.OUT_OF_TIME, None)


def test_the_budget_goes_by_gpu_time(subject):
    kernels = [replace(subject, milliseconds=(each, each)) for each in (6, 3, 1)]
    assert kernels[0].total_milliseconds == 24
    assert [share_of_budget(kernels, each) for each in (115, 7, 4)] == [65, 7, None]


def test_scalars_reach_the_launcher_in_their_own_types(kit, subject):
    text = subject.original.text.replace("%gain: f32", "%a: f64, %b: i64, %c: i64, %gain: f32")
    binary = kit.run(ScriptedBench(kit, None).compile(replace(subject.original, text=text)))
    launch = subject.saved.launch
    more = [*launch.arguments[:4], *map(ScalarArgument, (0.5, -1, 2**63, 0.5))]
    loaded = binary.for_child(replace(launch, arguments=more))
    assert loaded["types"] == ["*i8", "*i8", "i32", "i32", "fp64", "i64", "u64", "fp32"]
    assert json.loads(loaded["metadata"])["name"] == "update"
