"""`check`, `compile`, `diff`, `sweep` and baselines on Python files, with no GPU and no PyTorch."""

import json
import shutil

import pytest

from support.capturing import captured
from support.kit import EXAMPLES, line_with, warplens

pytestmark = pytest.mark.slow

HELPERS = """\
import triton
import triton.language as tl


@triton.jit
def column(x_ptr, rows):
    größe = 1.0; values = tl.load(x_ptr + rows * 64)
    return values * größe
"""
PROGRAM = """\
import triton
import triton.language as tl

from helpers import column
from tensors import Tensor


@triton.jit
def spread(x_ptr, y_ptr, BLOCK: tl.constexpr):
    rows = tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.float32)
    for step in range(64):
        total += column(x_ptr + step, rows)
    tl.store(y_ptr + rows, total)


@triton.autotune([triton.Config({"TILE": n}, num_warps=w) for n, w in ((32, 2), (256, 8))], key=[])
@triton.jit
def square(x_ptr, y_ptr, TILE: tl.constexpr):
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    x = tl.load(x_ptr + at)
    tl.store(y_ptr + at, tl.dot(x, x).to(tl.float16))


@triton.jit
def idle(x_ptr):
    tl.store(x_ptr, 0.0)


def main():
    x, y = Tensor(1 << 22, dtype="fp32"), Tensor(1 << 22, dtype="fp32")
    spread[(1,)](x, y, BLOCK=256, num_warps=4, maxnreg=32)
    square[(1,)](Tensor(65536), Tensor(65536))


if __name__ == "__main__":
    main()
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory, private_folders):
    folder = tmp_path_factory.mktemp("library")
    return captured(folder, PROGRAM, helpers=HELPERS)[0].parent


@pytest.fixture
def checkout(original, tmp_path):
    """A copy of the program together with its dump, as on another machine."""
    return shutil.copytree(original, tmp_path / "checkout")


def edit(path, old, new, to=None):
    assert old in path.read_text()
    (to or path).write_text(path.read_text().replace(old, new))


def diagnostics(done):
    return [each for file in json.loads(done.stdout)["files"] for each in file["diagnostics"]]


def test_a_finding_stands_on_its_expression_in_the_helper(checkout):
    done = warplens("check", "program.py", "--format=json", cwd=checkout)
    (found,) = (each for each in diagnostics(done) if each["code"] == "uncoalesced-access")
    assert found["path"] == str(checkout / "helpers.py")
    line = HELPERS.splitlines()[found["line"] - 1]
    assert line[found["column"] - 1 : found["end_column"] - 1] == "tl.load(x_ptr + rows * 64)"
    assert found["related"][0]["line"] == line_with(PROGRAM, "total += column")
    assert done.returncode == 0 and "for want of a launch: `idle`" in done.stderr

    edit(
        checkout / "program.py",
        "step, rows)",
        "step, rows)  # warplens: ignore[uncoalesced-access]",
    )
    done = warplens("check", "program.py", "--format=json", "--strict", cwd=checkout)
    assert "uncoalesced-access" not in {each["code"] for each in diagnostics(done)}
    assert [each["fails"] for each in json.loads(done.stdout)["unchecked"]] == [True]


STATING = """\
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from tensors import Tensor


@gluon.jit
def stating(x_ptr):
    flat: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    same: gl.constexpr = gl.SliceLayout(1, gl.BlockedLayout([1, 1], [32, 1], [4, 1], [1, 0]))
    x = gl.load(x_ptr + gl.arange(0, 128, layout=flat))
    y = gl.convert_layout(x, same, assert_trivial=True)
    gl.store(x_ptr + gl.arange(0, 128, layout=same), y)


if __name__ == "__main__":
    stating[(1,)](Tensor(128))
"""


def test_a_convert_that_is_asserted_to_be_trivial_is_left_alone(tmp_path):
    program, _ = captured(tmp_path, STATING)

    def codes():
        done = warplens("check", "program.py", "--format=json", cwd=tmp_path)
        return [each["code"] for each in diagnostics(done)]

    assert "noop-convert" not in codes()
    edit(program, ", assert_trivial=True", "")
    assert "noop-convert" in codes()


def test_an_error_of_the_front_end_fails_the_check_on_its_line(checkout):
    edit(checkout / "program.py", "tl.arange(0, BLOCK)", "tl.arange(0, 100)")
    done = warplens("check", "program.py", "--format=json", cwd=checkout)
    (found,) = (each for each in diagnostics(done) if each["severity"] == "error")
    assert (found["code"], found["line"]) == (
        "compile-error",
        line_with(PROGRAM, "rows = tl.arange"),
    )
    assert "power of 2" in found["message"] and done.returncode == 1


def test_compile_gives_pythons_lines_for_both_vendors(checkout):
    flags = "--target=sm_90", "--target=gfx942", "--format=json"
    done = warplens("compile", "program.py::spread", *flags, cwd=checkout)
    entries = json.loads(done.stdout)["targets"]
    assert [each["target"] for each in entries] == ["cuda:90", "hip:gfx942"]
    for entry, opcode in zip(entries, ("LDG", "buffer_load"), strict=True):
        (load,) = (op for op in entry["ops"] if any(opcode in i for i in op["instructions"]))
        assert load["line"] == line_with(PROGRAM, "total += column")
        helper = str(checkout / "helpers.py")
        assert load["python"] == {"path": helper, "line": line_with(HELPERS, "tl.load")}
    listed = warplens(
        "compile", "program.py::square", "--line", line_with(PROGRAM, "tl.dot"), cwd=checkout
    )
    assert "HMMA" in listed.stdout and "LDG" not in listed.stdout and "TILE=32" in listed.stdout


def test_a_larger_block_fails_the_baseline_and_the_diff(checkout):
    assert not warplens(
        "check", "program.py", "--write-baseline=base.json", cwd=checkout
    ).returncode
    assert not warplens("check", "program.py", "--baseline=base.json", cwd=checkout).returncode
    shutil.copy(checkout / "program.py", checkout / "old.py")
    edit(checkout / "program.py", "BLOCK=256", "BLOCK=8192")

    done = warplens("check", "program.py", "--baseline=base.json", "--format=json", cwd=checkout)
    found = {each["code"]: each for each in diagnostics(done)}
    assert done.returncode == 1
    assert found["resource-regression"]["line"] == line_with(PROGRAM, "def spread")
    assert "`total`" in found["register-spill"]["message"]
    assert "%" not in found["register-spill"]["message"]

    done = warplens("diff", "old.py", "program.py", "--format=json", cwd=checkout)
    changed = {e["after"]["function"]: e["changes"] for e in json.loads(done.stdout)["kernels"]}
    (spills,) = (each for each in changed["spread"] if each["figure"] == "spill_bytes")
    assert done.returncode == 1 and not changed["square"] and spills["regression"]
    body = range(line_with(PROGRAM, "def spread"), line_with(PROGRAM, "@triton.autotune"))
    assert spills["causes"] and all(
        e["after_line"] in body for e in spills["causes"] if e["after_line"]
    )


def test_a_sweep_marks_what_cannot_launch(checkout):
    done = warplens("sweep", "program.py::square", "--target=gfx942", "--format=json", cwd=checkout)
    small, large = json.loads(done.stdout)["configs"]
    assert small["current"] and small["can_launch"] and small["matrix"][0].startswith("v_mfma")
    assert not large["can_launch"] and "shared memory" in large["problem"]
    done = warplens("sweep", "program.py::spread", "--vary=BLOCK=128,100", cwd=checkout)
    assert done.returncode == 0 and "power of 2" in done.stdout.partition("BLOCK=100")[2]
    done = warplens("sweep", "program.py::spread", "--vary=BLOK=128", cwd=checkout)
    assert done.returncode == 2 and "BLOCK" in done.stderr


def test_a_sweep_of_ttir_gives_what_compile_does():
    path, flags = EXAMPLES / "layer_norm.ttir", ("--target=sm_90", "--format=json")
    rows = json.loads(warplens("sweep", path, "--vary=num_warps=4,16", *flags).stdout)["configs"]
    done = warplens("compile", path, "--option=num_warps=16", *flags)
    assert [each["current"] for each in rows] == [True, False]
    assert rows[1]["registers"] == json.loads(done.stdout)["targets"][0]["registers"]
    assert rows[0]["registers"] > rows[1]["registers"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("check", "tensors.py"), "no Triton or Gluon kernel"),
        (("check", "program.py", "--launches=nowhere"), "no such folder"),
        (("compile", "program.py::idle"), "no launch of `idle`"),
        (("compile", "program.py::absent"), "no function `absent`"),
        (("sweep", "program.py"), "program.py::KERNEL"),
    ],
)
def test_what_cannot_be_checked_fails_and_says_why(original, arguments, words):
    done = warplens(*arguments, cwd=original)
    assert done.returncode == 2 and words in done.stderr


def test_a_folder_search_runs_no_python(tmp_path):
    (tmp_path / "k.py").write_text("open('ran', 'w')\n")
    done = warplens("check", ".", cwd=tmp_path)
    assert done.returncode == 2 and not (tmp_path / "ran").exists()


def test_results_on_ir_name_the_python_line(original):
    path = original / "warplens-dump/spread/spread.ttgir"
    wanted = {"path": str(original / "helpers.py"), "line": line_with(HELPERS, "tl.load")}
    found = diagnostics(warplens("check", path, "--format=json"))
    assert [each["python"] for each in found if each["code"] == "uncoalesced-access"] == [wanted]
    assert f"= from {wanted['path']}:{wanted['line']}" in warplens("check", path).stdout
    (entry,) = json.loads(warplens("compile", path, "--format=json").stdout)["targets"]
    assert [op["python"] for op in entry["ops"] if op["name"] == "tt.load"] == [wanted]


DESCRIBED = """\
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from tensors import Tensor


@triton.jit
def tops(x_desc, y_ptr):
    first = tl.program_id(0) * 64
    tl.store(y_ptr + first + tl.arange(0, 64), tl.max(x_desc.load([first, 0]), 1))


if __name__ == "__main__":
    x = Tensor(256, 64, dtype=tl.float32)
    x.element_size = lambda: 4
    tops[(4,)](TensorDescriptor(x, [256, 64], [64, 1], [64, 64]), Tensor(250, dtype="fp32"))
"""


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_a_launch_with_a_host_descriptor_is_held_against_its_tensors(tmp_path, target):
    _, dump = captured(tmp_path, DESCRIBED, targets=[target])
    for path in ("program.py", dump / "tops/tops.ttgir"):
        done = warplens("check", path, "--format=json", cwd=tmp_path)
        (found,) = (each for each in diagnostics(done) if each["severity"] == "error")
        assert found["code"] == "out-of-bounds" and "element 250 of" in found["message"]
