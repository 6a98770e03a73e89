"""What `dump`, `run`, `bench` and `tune` do before any kernel runs."""

import importlib.util
import json
import shutil
import sys

import pytest

from support.client import start
from support.kit import EXAMPLES, ROOT, warplens
from warplens_passes.base.files import InputError
from warplens_passes.compiler.compilers import Compilers
from warplens_passes.gpu.bench import Bench
from warplens_passes.gpu.child import signature
from warplens_passes.gpu.overrides import report
from warplens_passes.gpu.saved import Kernel, Saved

NORM = f"{EXAMPLES / 'kernels.py'}::layer_norm"
SIGNATURE = "*fp16:16, *fp16:16, *fp16:16, *fp16:16, i32:16, fp32, BLOCK=256"
without_torch = pytest.mark.skipif(
    bool(importlib.util.find_spec("torch")), reason="it needs an interpreter without PyTorch"
)


@pytest.fixture
def folder(tmp_path):
    """A dump of format version 1, saved on a GPU."""
    return shutil.copytree(ROOT / "tests/data/formats/dump-1/update", tmp_path / "update")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_version_1_dump_opens_whole(folder):
    saved = Saved.read(folder)
    assert (saved.launch.grid, saved.edited()) == ([16, 1, 1], None)
    assert saved.argument_names(0, ["%x", "%y", "%stride", "%n", "%gain"]) == ["%x", "%y"]
    kernel = Kernel.read(saved.stock(), saved)
    assert (kernel.stage, kernel.options["num_warps"]) == ("ttgir", 4)
    # An override finds its kernel by this, so it may never change.
    options = json.loads(saved.file("json").read_text())
    assert signature.identity(saved.file("ttir").read_text(), options) == saved.identity
    assert warplens("check", folder).returncode == 0


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version": 1', '"version": 3', "this release reads version 2, not 3"),
        ('"grid"', '"grit"', "it is damaged"),
        ('"launch": {', '"launch": [', "it is damaged"),
    ],
)
def test_a_manifest_that_cant_be_read_says_why(folder, old, new, said):
    edit(folder / "launch.json", old, new)
    done = warplens("bench", folder)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_ir_from_source_for_both_vendors_keeps_the_users_edits(tmp_path):
    flags = ["--signature", SIGNATURE, "-o", tmp_path, "--option", "num_warps=2"]
    assert warplens("dump", NORM, *flags).returncode == 0
    nvidia, amd = tmp_path / "layer_norm", tmp_path / "layer_norm-2"
    assert (
        '"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"'
        in Saved.read(nvidia).file("ttgir").read_text()
    )
    assert "amdg.buffer_load" in Saved.read(amd).file("ttgir").read_text()
    edit(nvidia / "layer_norm.ttgir", "tt.return", "tt.return // mine")
    assert "saved before" in warplens("dump", NORM, *flags).stderr
    assert Saved.read(nvidia).edited() == nvidia / "layer_norm.ttgir"
    assert "it holds IR but no launch" in warplens("bench", nvidia).stderr


def test_the_same_ttir_for_two_targets_gets_two_folders(tmp_path):
    flags = ["--signature", SIGNATURE, "-o", tmp_path, "--target", "sm_80", "--target", "sm_90"]
    assert warplens("dump", NORM, *flags).returncode == 0
    found = [
        json.loads(p.read_text())["target"]["arch"] for p in tmp_path.glob("*/layer_norm.json")
    ]
    assert sorted(found) == [80, 90]


def test_a_wrong_signature_names_the_parameters(tmp_path):
    done = warplens("dump", NORM, "--signature", "*fp16", "-o", tmp_path)
    assert (done.returncode, "one entry for each of x_ptr, weight_ptr" in done.stderr) == (2, True)


def test_a_program_runs_as_itself_and_keeps_its_status(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    program = [
        sys.executable,
        "-c",
        "import sys, triton; print(sys.argv[1:]); sys.exit(7)",
        "--",
        "-o",
    ]
    done = warplens("dump", "--", *program, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (7, "mine\nmine\n['--', '-o']\n")
    assert done.stderr.endswith("that needs a GPU, or a pretend one, as with --target sm_90\n")


def test_run_refuses_a_signature_that_doesnt_fit_before_the_program_starts(folder):
    program = ["--", sys.executable, "-c", "print('ran')"]
    assert (
        "no kernel in it has been edited" in warplens("run", "--override", folder, *program).stderr
    )
    edit(folder / "update.ttgir", "%gain: f32", "%gain: f16")
    done = warplens("run", "--override", folder, *program)
    assert (done.returncode, done.stdout) == (2, "")
    assert "its `%gain` is f16, and the program passes f32" in done.stderr
    edit(folder / "update.ttgir", "%gain: f16", "%gain:  f32")
    done = warplens("run", "--override", folder.parent, *program)
    assert (done.returncode, done.stdout, "was never launched" in done.stderr) == (1, "ran\n", True)


def test_run_takes_the_edited_one_of_two_folders_with_one_identity(folder):
    shutil.copytree(folder, folder.with_name("update-2"))
    edit(folder / "update.ttgir", "%gain: f32", "%gain:  f32")
    done = warplens("run", "--override", folder.parent, "--", sys.executable, "-c", "")
    assert f"{folder / 'update.ttgir'} was never launched" in done.stderr


async def test_bench_refuses_a_gpu_of_the_other_vendor(folder, tmp_path):
    child = tmp_path / "child"
    child.write_text("""#!/bin/sh\nread line; echo '{"target": "hip:gfx942"}'; read line\n""")
    child.chmod(0o755)
    async with Bench(Compilers().under(str(child)), 10) as bench:
        with pytest.raises(InputError, match="its IR is for cuda:90, and this GPU is hip:gfx942"):
            await bench.load(Saved.read(folder))


def test_the_report_adds_up_processes_and_takes_each_ones_last_count(folder):
    saved = Saved.read(folder)
    own = {"event": "launched", "name": "update", "folder": str(folder)}
    events = [
        {**own, "by": "1", "counts": {"edited": 2}},
        {**own, "by": "1", "counts": {"edited": 3}},
        {**own, "by": "2", "counts": {"edited": 4}},
        {**own, "name": "other", "folder": "", "by": "3", "counts": {"stock": 1}},
    ]
    path = saved.file("ttgir")
    edited = {folder: Kernel.read(path, saved)}
    assert report(events, [saved], edited, 0) == (
        [f"update: 7 launches used {path}", "other: 1 launch ran unedited"],
        False,
    )
    crash = [{**own, "event": "compiling"}]
    assert report(crash, [saved], edited, 134) == (
        [f"the program died while it compiled {path}"],
        True,
    )


@without_torch
@pytest.mark.parametrize("command", ["bench", "tune"])
def test_without_pytorch_a_command_says_so_in_a_line(folder, command):
    done = warplens(command, folder)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "this needs a GPU, PyTorch and Triton, but" in done.stderr


@without_torch
@pytest.mark.slow
async def test_the_editor_runs_a_kernel_only_from_the_lens_or_the_setting(folder):
    path = folder / "update.ttgir"
    uri = path.as_uri()
    async with start(bench=True) as session:
        session.open(uri, path.read_text())
        assert "not run" not in (await session.settled(uri)).text
        lenses = await session.ask("textDocument/codeLens", uri)
        assert "Run against stock" in [each["command"]["title"] for each in lenses]
        session.save(uri)
        await session.until(lambda: any("has no `torch`" in s.detail for s in session.statuses))
