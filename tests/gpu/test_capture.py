"""`dump --target` on programs that need no PyTorch."""

import asyncio
import json
import os
import shutil
import sys

import pytest

from support.capturing import SCALE, captured, dump_program, write_program
from support.kit import ROOT, warplens
from warplens_passes.base.target import parse_target
from warplens_passes.gpu.programs import capture
from warplens_passes.gpu.recipes import read_recipes
from warplens_passes.gpu.saved import Saved

PROGRAMS = ROOT / "tests/data/programs"
SM_90 = parse_target("sm_90")


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """One run of a program with many kinds of launch: its output, and its recipes by kernel."""
    helpers = (PROGRAMS / "varied_helpers.py").read_text()
    text = (PROGRAMS / "varied.py").read_text()
    program = write_program(tmp_path_factory.mktemp("varied"), text, varied_helpers=helpers)
    done = dump_program(program)
    recipes, problems = read_recipes(program.parent / "warplens-dump")
    assert problems == []
    return done, {each.kernel: each for each in recipes}, program


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    return captured(tmp_path_factory.mktemp("scale"), targets=("sm_90", "gfx942"))


def line_of(path, text):
    return next(n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def test_each_target_gets_the_call_as_it_was_written(scale):
    program, dump = scale
    (nvidia, amd), _ = read_recipes(dump)
    assert [str(each.target) for each in (nvidia, amd)] == ["cuda:90", "hip:gfx942"]
    assert (nvidia.key, nvidia.file, nvidia.label) == (amd.key, program, "fp16[4096], BLOCK=1024")
    site = nvidia.data["site"]
    assert (site["line"], site["grid"]) == (line_of(program, "scale[("), "(4,)")
    assert (site["arguments"], site["keywords"]) == (["x", "y", "4096", "2.0"], {"BLOCK": "1024"})
    assert "tt.pointer_range = 32" in Saved.read(amd.folder).stock().read_text()
    launch = Saved.read(nvidia.folder).launch
    assert (launch.grid, [each.value for each in launch.arguments[2:]]) == ([4, 1, 1], [4096, 2.0])
    assert [(each.bytes, each.saved) for each in launch.storages] == [(8192, False)] * 2
    assert Saved.read(amd.folder).misfit_on("cuda:90").endswith("this GPU is cuda:90")
    assert not Saved.read(nvidia.folder).misfit_on("cuda:90")
    assert not list(dump.glob("*/*.safetensors"))


def test_the_ir_is_what_the_whole_compile_gives(varied):
    done, recipes, _ = varied
    seen = json.loads(done.stdout)
    saved = Saved.read(recipes["warmed"].folder)
    assert [saved.stock(stage).read_text() for stage in ("ttir", "ttgir")] == seen["stages"]
    assert 0 < seen["registers"] < 64
    assert (saved.launch.grid, recipes["warmed"].data["launches"]) == ([3, 1, 1], 2)


def test_an_autotuner_shows_its_first_config_that_compiles_and_fits(varied):
    done, recipes, program = varied
    recipe = recipes["tuned"]
    assert (len(recipe.configs), recipe.shown) == (4, 2)
    assert recipe.configs[2] == "BLOCK=32, num_warps=2, num_stages=3"
    assert "showing config 3 of 4 (BLOCK=32, num_warps=2, num_stages=3)" in done.stderr
    assert f"passed over 2 configs; the first: {program}:" in done.stderr
    assert len(list(recipe.folder.parent.glob("tuned*"))) == 1
    assert json.loads(done.stdout)["tried"] == [24, 512, 32, 32]
    assert recipe.data["call"]["keywords"] == {}
    assert {"EVEN": True, "BLOCK": 32}.items() <= recipe.data["supplied"].items()
    assert set(recipe.digests) == {program, program.with_name("varied_helpers.py")}


def test_a_kernel_that_fails_or_crashes_is_named_by_line_and_the_rest_are_kept(varied):
    done, recipes, program = varied
    helpers = program.with_name("varied_helpers.py")
    assert f"{helpers}:{line_of(helpers, 'arange(0, 3)')}: arange's range must be" in done.stderr
    assert (
        f"{program}:{line_of(program, 'def crashing')}: the compiler crashed (SIGABRT)"
        in done.stderr
    )
    assert "the program ended with status 3" in done.stderr
    assert (done.returncode, list(recipes)) == (1, ["tuned", "laid_out", "only_warmed", "warmed"])
    assert json.loads(done.stdout)["fell back"]


def test_gluon_has_no_ttir_and_a_kernel_that_was_only_warmed_up_no_launch(varied):
    _, recipes, _ = varied
    gluon = Saved.read(recipes["laid_out"].folder)
    assert (gluon.stock().exists(), gluon.stock("ttir").exists()) == (True, False)
    assert Saved.read(recipes["only_warmed"].folder).launch is None


def test_a_checkout_that_is_copied_with_its_dump_is_followed(scale, tmp_path):
    program, dump = scale
    copy = shutil.copytree(program.parent, tmp_path / "copy")
    recipe = read_recipes(copy / dump.name)[0][0]
    assert (recipe.file, list(recipe.digests)) == (copy / program.name, [copy / program.name])
    assert recipe.data["kernel"]["root"] == str(copy)
    alone = shutil.copytree(dump, tmp_path / "alone")
    assert read_recipes(alone / "scale")[0][0].file == program


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version": 1', '"version": 2', "this release reads version 1, not 2"),
        ('"shown": null', '"shown": 3', "`shown` is none of its configs"),
        ('"kind": "pointer"', '"kin": "pointer"', "it is damaged"),
        ('"arch": "90"', '"arch": "new"', "Unknown target"),
        ('"call": {', '"call": [', "it is damaged"),
    ],
)
def test_a_damaged_recipe_costs_only_itself(scale, tmp_path, old, new, said):
    path = shutil.copytree(scale[1], tmp_path / "dump") / "scale/source.json"
    path.write_text(path.read_text().replace(old, new))
    recipes, (problem,) = read_recipes(tmp_path / "dump")
    assert (len(recipes), problem.startswith(f"{path}: "), said in problem) == (1, True, True)


def test_a_released_dump_has_no_recipes():
    assert read_recipes(ROOT / "tests/data/formats/dump-1") == ([], [])


@pytest.mark.slow
def test_capturing_again_replaces_old_launches_and_spares_edits(tmp_path):
    program, dump = captured(tmp_path)

    def again(text, *arguments):
        program.write_text(text)
        done = dump_program(program, arguments=arguments)
        return done.stderr, {each.folder.name: each.label for each in read_recipes(dump)[0]}

    assert again(SCALE.replace("=1024", "=512"))[1] == {"scale": "fp16[4096], BLOCK=512"}
    edited = dump / "scale/scale.ttgir"
    mine = edited.read_text() + "// mine\n"
    edited.write_text(mine)
    said, _ = again("\n\n" + SCALE.replace("=1024", "=512"))
    assert "keeping your edits to scale.ttgir" in said
    assert f'program.py":{line_of(program, "tl.store")}:' in (dump / "scale/scale.ttir").read_text()
    assert f'program.py":{line_of(program, "tl.store")}:' not in mine
    by_argument = "import sys\n" + SCALE.replace("=1024", "=64 * len(sys.argv)")
    said, labels = again(by_argument)
    assert labels == {"scale-2": "fp16[4096], BLOCK=64"}
    assert (edited.read_text(), "scale is from before the program changed" in said) == (mine, True)
    assert list(again(by_argument, "another")[1]) == ["scale-2", "scale-3"]


@pytest.mark.slow
def test_a_failed_check_under_pytest_keeps_what_was_captured(tmp_path):
    tests = "from program import main\ndef test_one(): main(); assert 0\ndef test_two(): assert 0\n"
    write_program(tmp_path, test_it=tests)
    command = [sys.executable, "-m", "pytest", "-k", "one"]
    done = warplens("dump", "--target", "gfx950", "--", *command, cwd=tmp_path)
    assert (done.returncode, "the program ended with status 1" in done.stderr) == (0, True)
    assert [each.kernel for each in read_recipes(tmp_path / "warplens-dump")[0]] == ["scale"]


def test_a_dropped_hook_and_an_unknown_target_are_named(tmp_path):
    command = [sys.executable, "-I", "-c", "pass"]
    done = warplens("dump", "--target", "sm_72", "--", *command, cwd=tmp_path)
    assert "cuda:72 isn't in the table of targets" in done.stderr
    assert (done.returncode, "the hook comes through PYTHONPATH" in done.stderr) == (1, True)


@pytest.mark.slow
async def test_cancelling_kills_the_process_group_and_keeps_the_kernels(tmp_path):
    waiting = "import subprocess\nchild = subprocess.Popen(['sleep', '600'])\n"
    program = write_program(tmp_path, f"{SCALE}{waiting}print(child.pid, flush=True)\nchild.wait()")
    lines = asyncio.Queue()
    command, dump = [sys.executable, str(program)], tmp_path / "dump"
    told = []
    task = asyncio.create_task(
        capture(command, [SM_90], dump, log=lines.put_nowait, on_cancel=told.append)
    )
    child = os.pidfd_open(int(await lines.get()))
    ended = asyncio.Event()
    asyncio.get_running_loop().add_reader(child, ended.set)
    task.cancel()
    await asyncio.wait([task])
    await asyncio.wait_for(ended.wait(), 60)
    assert [each.kernel for each in read_recipes(dump)[0]] == ["scale"]
    assert [(each.status, each.folders) for each in told] == [(130, (dump / "scale",))]


@pytest.mark.slow
def test_on_a_real_gpu_each_trial_is_saved_and_the_winner_has_the_recipe(tmp_path):
    """The program puts a driver of its own in, so the hook takes the path of a real GPU."""
    driver = "from warplens_child import pretend\n"
    driver += "pretend.install({'backend': 'cuda', 'arch': '90', 'warp_size': 32})\n"
    tuning = "times = iter([2, 1])\n"
    tuning += "def timed(launch, quantiles): launch(); return [next(times)] * 3\n"
    tuning += (
        "@triton.autotune([triton.Config({'BLOCK': n}) for n in (64, 128)], [], do_bench=timed)\n"
    )
    text = SCALE.replace("@triton.jit", f"{tuning}@triton.jit").replace(", BLOCK=1024", "")
    done = dump_program(write_program(tmp_path, driver + text), targets=())
    (recipe,), _ = read_recipes(tmp_path / "warplens-dump")
    assert (done.returncode, done.stderr.count("warplens: saved ")) == (0, 1)
    assert "also saved 1 config that an autotuner only tried" in done.stderr
    assert (recipe.folder.name, recipe.shown, recipe.data["is_pretend"]) == ("scale-2", 1, False)
