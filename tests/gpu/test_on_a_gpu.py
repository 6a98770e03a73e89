"""The whole loop on a real GPU."""

import json
import shutil
import subprocess
import sys

import pytest

from support.kit import ROOT, warplens
from support.stand_in import PROGRAMS, edit_modern, ship_edits
from warplens_passes.gpu.saved import Saved

pytestmark = pytest.mark.gpu

PROGRAM = [sys.executable, ROOT / "tests/data/programs/train.py"]


@pytest.fixture(scope="module")
def gpu():
    probe = [sys.executable, "-c", "import torch; assert torch.cuda.is_available()"]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("it needs PyTorch and an NVIDIA GPU")


@pytest.fixture(scope="module")
def dumped(gpu, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    done = warplens("dump", "-o", folder, "--", *PROGRAM)
    assert (done.returncode, done.stdout) == (0, "4.0\n"), done.stderr
    return folder


@pytest.fixture
def kernel(dumped, tmp_path):
    """The TTGIR of a copy of the dump, with a function that edits it."""
    path = shutil.copytree(dumped, tmp_path / "dump") / "update/update.ttgir"
    stock = path.read_text()

    def edit(old, new):
        assert old in stock
        path.write_text(stock.replace(old, new))

    return path, edit


def test_a_launch_keeps_its_strides_and_aliasing(dumped):
    assert sorted(each.name for each in dumped.iterdir()) == ["double", "update", "update-2"]
    launch = json.loads((dumped / "update/launch.json").read_text())["launch"]
    x, y, *scalars = launch["arguments"]
    assert (x["storage"], y["storage"], y["strides"], y["offset"]) == (0, 0, [2], 4096)
    assert ([each["value"] for each in scalars], launch["grid"]) == ([2, 4096, 0.5], [16, 1, 1])
    assert (dumped / f"update/data/{launch['data'][0]}.bin").stat().st_size == 3 * 4096 * 4


def test_an_override_picks_up_each_edit_and_says_what_it_missed(kernel):
    path, edit = kernel
    for factor, printed in (("4.0", "6.0\n"), ("6.0", "8.0\n")):
        edit("dense<2.000000e+00>", f"dense<{factor}>")
        done = warplens("run", "--override", path.parent, "--", *PROGRAM)
        assert (done.returncode, done.stdout) == (0, printed), done.stderr
    assert f"update: 2 launches used {path}" in done.stderr
    assert "update: 1 launch ran unedited: other constants" in done.stderr
    edit("%stride: i32", "%stride: i32 {tt.divisibility = 16 : i32}")
    done = warplens("run", "--override", path.parent, "--", *PROGRAM)
    assert (done.returncode, done.stdout) == (1, "4.0\n")
    assert "promises that `%stride` is a multiple of 16" in done.stderr


def test_bench_compares_outputs_and_survives_a_fault_and_a_hang(kernel):
    path, edit = kernel
    done = warplens("bench", path)
    assert done.returncode == 0, done.stderr
    assert "outputs equal bit for bit" in done.stdout
    edit("dense<2.000000e+00>", "dense<4.0>")
    done = warplens("bench", path)
    assert done.returncode == 1
    assert "outputs differ: 4096 elements of %x or %y, by up to 1 " in done.stdout
    assembly = 'tt.elementwise_inline_asm "{}" {{constraints = "=r", packed_element = 1 : i32, pure = false}} -> i32\ntt.return'
    edit("tt.return", "%stop = " + assembly.format("trap; mov.b32 $0, 0;"))
    done = warplens("bench", path)
    assert (done.returncode, "a kernel failed" in done.stderr) == (1, True)
    # It ends by itself after about half a minute, so that a failing test can't hold the GPU.
    count = "add.s32 $0, $0, 1; setp.lt.s32 more, $0, 30000; @more bra spin;"
    slow = f"{{ .reg .pred more; mov.b32 $0, 0; spin: nanosleep.u32 1000000; {count} }}"
    edit("tt.return", "%stop = " + assembly.format(slow))
    assert "didn't finish in 8 s" in warplens("bench", path, "--timeout", 8).stderr


def test_a_missing_store_shows_though_the_saved_output_held_the_answer(kernel):
    path = kernel[0].parent.parent / "double/double.ttgir"
    path.write_text(path.read_text().replace("tt.store", "// tt.store"))
    done = warplens("bench", path)
    assert (done.returncode, "128 elements of %y" in done.stdout) == (1, True), done.stdout


def test_tune_writes_a_kernel_only_if_it_is_faster(kernel):
    path, _ = kernel
    done = warplens("tune", path)
    report = json.loads(path.with_suffix(".tuned.report.json").read_text())
    assert (
        (done.returncode == 0)
        == (report["winner"] is not None)
        == path.with_suffix(".tuned.ttgir").exists()
    )
    assert report["winner"] is None or report["confirmation"]["speed_up"] > 1


def test_a_profile_finds_the_known_hot_lines_and_outlives_a_fault(dumped, tmp_path):
    if not shutil.which("ncu"):
        pytest.skip("it needs Nsight Compute")
    program = ROOT / "tests/data/programs/hot_spots.py"
    assert warplens("dump", "-o", tmp_path, "--", sys.executable, program).returncode == 0
    wild = shutil.copytree(tmp_path / "stray", tmp_path / "j-wild") / "launch.json"
    wild.write_text(wild.read_text().replace('"value": 3', '"value": 2000000000'))
    done = warplens("profile", tmp_path, "--format", "json")
    found = {each["kernel"]: each for each in json.loads(done.stdout)["profiles"]}
    assert (done.returncode, sorted(found)) == (1, ["iterate", "stream"]), done.stderr
    assert "j-wild: " in done.stderr and "stray: it is too small to profile" in done.stderr
    for kernel, text in (("stream", "values = tl.load"), ("iterate", "tl.rsqrt")):
        hottest = max(found[kernel]["ops"], key=lambda op: sum(op["stalls"].values()))
        assert text in program.read_text().split("\n")[hottest["python"]["line"] - 1]
    assert found["stream"]["roofs"]["dram"] > 0.8 > found["iterate"]["roofs"]["dram"]


MODERN = [sys.executable, PROGRAMS / "modern.py"]


def modern_results(factor):
    scalars = (2.0**-40 + 16) * factor
    return {
        "matmul": [128.0 * factor],
        "laid_out": [factor],
        "scalars": [scalars],
        "doubled": [factor],
    }


@pytest.fixture(scope="module")
def modern(gpu, tmp_path_factory):
    """A dump with TMA, Gluon, wide scalars and an autotuner, in which every kernel is edited."""
    folder = tmp_path_factory.mktemp("modern")
    done = warplens("dump", "-o", folder, "--", *MODERN)
    assert (done.returncode, json.loads(done.stdout or "0")) == (0, modern_results(2)), done.stderr
    edit_modern(folder)
    return folder


def test_modern_launches_are_saved_and_counted(modern):
    saved = {each.kernel: each for each in Saved.launched_within(modern)}
    assert {name: [launch.count for launch in each.launches] for name, each in saved.items()} == {
        "matmul": [1], "laid_out": [1], "scalars": [1], "doubled": [1, 2],
    }  # fmt: skip
    assert (saved["doubled"].is_chosen, len(Saved.within(modern))) == (True, 5)
    assert saved["matmul"].replayable().arguments[2].descriptor.shape == [256, 256]
    assert saved["scalars"].launch.arguments[2].value == 2**63 + 5
    # The trials wrote to the output, and what was saved of it is from before them.
    output = saved["doubled"].folder / f"data/{saved['doubled'].launch.data[1]}.bin"
    assert (output.read_bytes(), output.stat().st_nlink > 1) == (bytes(4 * 8192), True)


def test_modern_kernels_are_overridden(modern):
    done = warplens("run", "--override", modern, "--", *MODERN)
    assert (done.returncode, json.loads(done.stdout or "0")) == (0, modern_results(4)), done.stderr
    assert "nanobind" not in done.stderr


def test_modern_kernels_are_shipped(modern, tmp_path):
    ship_edits(tmp_path / "tuned_kernels", Saved.within(modern))
    code = f"import tuned_kernels, runpy; runpy.run_path({str(MODERN[1])!r}, run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert json.loads(done.stdout or "0") == modern_results(4), done.stderr
    assert "tuned_kernels" not in done.stderr


def test_modern_kernels_are_benched_and_tuned(modern, tmp_path):
    for name in ("matmul", "laid_out", "scalars"):
        done = warplens("bench", modern / name, "--format", "json")
        (output,) = json.loads(done.stdout or "{}").get("outputs", [done.stderr])
        # Each edit doubles the result.
        assert (done.returncode, output["relative"]) == (1, pytest.approx(1, rel=0.01))
    dump = shutil.copytree(modern, tmp_path / "dump")
    for each in Saved.within(dump):
        shutil.copy(each.stock(), each.file("ttgir"))
    done = warplens("tune", dump, "--budget", 40, "--format", "json")
    report = json.loads(done.stdout)
    assert (len(report["kernels"]), report["not_tuned"]) == (4, []), done.stderr
    for name in ("matmul", "laid_out"):
        trials = json.loads((dump / name / f"{name}.tuned.report.json").read_text())["trials"]
        assert any(each["measured"] and each["measured"]["bitwise"] for each in trials)
