"""`tune --patch`, on real captures and recompiles, with scripted timings."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from interface.inputs import python_with_pretend_gpu
from support.capturing import SCALE, captured, dump_program
from support.kit import line_with, warplens
from support.patching import KERNELS, captured_library, digest_of, result_for, store, with_gain
from warplens_passes.base.files import InputError
from warplens_passes.base.settings import Settings
from warplens_passes.base.tuned import (
    OPTION,
    Gain,
    StepPlace,
    TuningResult,
    TuningStep,
    read_tuned,
)
from warplens_passes.gpu.bench import Bench
from warplens_passes.gpu.measurement import Measurement, Output
from warplens_passes.gpu.tune.judging import Strictness
from warplens_passes.gpu.tune.retiming import Retimer
from warplens_passes.inputs.source import Source
from warplens_server.cli.tune_patch import check_patch_path, write_patch


class ScriptedBench(Bench):
    """`speeds` has the speed-up of any edit, by its kernel's folder. It notes what it has timed."""

    def __init__(self, kit, speeds, error):
        super().__init__(kit.compilers.under(sys.executable), 60)
        self.machine, self.timed = {"target": "cuda:90"}, []
        self._speeds, self._output = speeds, Output(("%y",), int(bool(error)), error, error)

    async def load(self, saved, launch=None):
        self._name = saved.folder.name

    async def compile(self, kernel):
        return kernel

    async def compare(self, a, b, rounds):
        self.timed.append(self._name)
        return Measurement((self._output,), 0, ((0.01, 0.01 / self._speeds[self._name]),) * rounds)


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return captured_library(tmp_path_factory.mktemp("library"))


@pytest.fixture
def patched(kit, dump, tmp_path):
    def patched(results, speeds=None, error=0.0):
        bench, path = ScriptedBench(kit, speeds, error), tmp_path / "tuned.diff"
        results = {dump / name: each for name, each in results.items()}
        kit.run(write_patch(path, results, kit.host, Retimer(bench, Strictness(), Settings())))
        return path.read_text(), bench.timed

    return patched


@pytest.fixture(scope="module")
def won(kit, dump):
    return lambda name, *more, **options: kit.run(
        result_for(kit.compilers, dump / name, *more, **options)
    )


@pytest.mark.slow
def test_a_new_capture_of_the_patched_source_has_the_winner(dump, patched, won, tmp_path):
    results = {
        "total-3": won("total-3", num_warps=2, maxnreg=96, loop={"num_stages": 3}),
        "rare": won("rare", num_warps=8),
    }
    text, timed = patched(results, {"rare-2": 1.0})
    assert timed == ["rare-2"], "it has the same key, and the guards spare the other totals"
    assert "num_warps=2 if size == 1024 else warps" in text
    assert "triton.Config({'BLOCK': 256}, num_warps=8, num_stages=3)" in text
    assert text.count("gives the winning kernel") == 2
    assert (dump.parent / "kernels.py").read_text() == KERNELS
    for tool in (["git", "apply", "../tuned.diff"], ["patch", "-p0", "-i", "../tuned.diff"]):
        ignored = shutil.ignore_patterns("warplens-dump", "__pycache__")
        copy = shutil.copytree(dump.parent, tmp_path / tool[0], ignore=ignored)
        subprocess.run(tool, cwd=copy, check=True, capture_output=True)
    assert dump_program(copy / "program.py").returncode == 0
    before, after = (
        [digest_of((each / name / "total.ttgir").read_text()) for name in ("total", "total-3")]
        for each in (dump, copy / "warplens-dump")
    )
    assert after == [before[0], results["total-3"].in_python.digest]


@pytest.mark.slow
def test_a_launch_that_no_guard_tells_apart_is_never_made_slower(patched, won):
    results = {"total": won("total", num_warps=8)}
    text, _ = patched(results, {"total-2": 0.9})
    assert "left out num_warps=8, as the edit also changes `total-2`, which would be slower" in text
    assert "@@" not in text
    assert "its outputs differ" in patched(results, {"total-2": 1.0}, error=0.5)[0]
    # Two warps save the most for their own launch, and eight save the most in all.
    results["total-2"] = won("total-2", 1.3, num_warps=2)
    text, _ = patched(results, {"total": 1.0, "total-2": 1.2})
    assert "num_warps=8 if size == 512 else warps" in text
    assert "total-2: 1.20x by an edit that it shares" in text


@pytest.mark.slow
def test_a_pruned_config_gives_way_to_the_plain_one_and_an_old_result_is_left_out(patched, won):
    pruned = replace(won("rare", 1.5, num_warps=16), plain=won("rare", num_warps=8).in_python)
    old = replace(pruned, digest="0")
    text, _ = patched({"rare": pruned, "total": old}, {"rare-2": 1.0})
    assert "the autotuner prunes this config" in text
    assert "rare: 1.25x by num_warps=8" in text
    assert "as its source gives another kernel than the one that was tuned" in text


@pytest.mark.long
@pytest.mark.parametrize(("speed", "said"), [(1.4, "rare: 1.40x"), (1.02, "clear the noise")])
def test_a_source_fix_that_gives_other_ir_is_timed(dump, patched, won, speed, said):
    place = StepPlace(str(dump.parent / "kernels.py"), line_with(KERNELS, "tl.where"), 1)
    steps = [TuningStep("uniform-branch", "Turn select into a branch", place=place)]
    text, timed = patched(
        {"rare": with_gain(won("rare", num_warps=8), steps=steps)}, {"rare": speed, "rare-2": 1.0}
    )
    assert said in text and "rare" in timed
    assert ("+    if " in text) == (speed > 1.1)


@pytest.mark.long
def test_the_command_patches_what_its_search_found_and_does_so_again_from_its_results(tmp_path):
    program, dump = captured(tmp_path / "project")
    python, _ = python_with_pretend_gpu(tmp_path)
    for name in ("first.diff", "resumed.diff"):
        flags = ("--python", python, "--budget", 40, "--format", "json")
        done = warplens("tune", dump, *flags, "--patch", tmp_path / name)
        (kernel,) = json.loads(done.stdout)["kernels"]
        assert "gives the winning kernel" in done.stderr and str(program.parent) in done.stderr
        ((option, value),) = kernel["in_python"]["steps"][0]["options"].items()
        assert f"BLOCK=1024, {option}={value})" in (tmp_path / name).read_text()
    assert program.read_text() == SCALE
    warplens("tune", dump, *flags, "--patch", tmp_path / name, "--ship", tmp_path / "shipped")
    assert "BLOCK=1024, " in (tmp_path / name).read_text() and not (tmp_path / "shipped").exists()


def test_a_winner_is_known_whichever_names_its_loops_share():
    def unit(second, used):
        loops = (
            f'scf.for {own} = %n to %n step %n : i32 {{\n tt.print "" : {shown} : i32\n }}'
            for own, shown in (("%i", "%i"), (second, used))
        )
        return Source.of("tt.func @f(%n: i32) {{\n{}\n{}\n}}".format(*loops), None).units[0]

    assert unit("%i", "%i").structure == unit("%j", "%j").structure != unit("%j", "%n").structure


@pytest.mark.parametrize(
    "damage",
    [
        {"speed_up": 0.0},
        {"speed_up": float("nan")},
        {"steps": []},
        {"steps": [TuningStep(OPTION, "", {"x=exit(), num_warps": 8})]},
        {"steps": [TuningStep("loop-option", "", {"num_stages": -1})]},
    ],
)
def test_an_impossible_result_is_damaged(tmp_path, damage):
    gain = Gain(1.2, 0.015, [TuningStep(OPTION, "", {"num_warps": 8})], "", "")
    result = TuningResult("k", "", "", "cuda:90", "", "", 1.0, 1, 1, 1.0, "", gain, gain, None)
    store(tmp_path, result)
    assert read_tuned(tmp_path) == result
    store(tmp_path, with_gain(result, **damage))
    with pytest.raises(InputError, match="it is damaged"):
        read_tuned(tmp_path)


@pytest.mark.parametrize("name", ["kernels.py", ".", "missing/tuned.diff"])
def test_a_patch_is_never_written_over_source(tmp_path, name):
    with pytest.raises(InputError, match="--patch"):
        check_patch_path(tmp_path / name)
