"""`run --override` and shipped kernels, with real compiles and a driver that only logs."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.kit import ROOT
from support.stand_in import PROGRAMS, edit_modern, on_stand_in, ship_edits
from warplens_passes.base.files import InputError
from warplens_passes.gpu.child import signature
from warplens_passes.gpu.saved import Saved
from warplens_passes.gpu.shipping import ship

UPDATE = Saved.read(ROOT / "tests/data/formats/dump-1/update")
STOCK = UPDATE.stock().read_text()


def by_name(launches):
    return {each["name"]: each for each in launches}


@pytest.fixture(scope="module")
def modern(torch_python, tmp_path_factory):
    """An edited dump, and each kernel's last stock launch."""
    dump = tmp_path_factory.mktemp("dump")
    done, launches = on_stand_in(torch_python, "modern.py", "dump", "-o", dump)
    assert done.returncode == 0, done.stderr
    edit_modern(dump)
    return dump, by_name(launches)


def assert_edited(launches, stock):
    for name, own in by_name(launches).items():
        assert own["function"] != stock[name]["function"]
        assert [own[key] for key in ("signature", "scalars", "grid")] == [
            stock[name][key] for key in ("signature", "scalars", "grid")
        ]
    assert [each["swizzle"] for each in by_name(launches)["matmul"]["descriptors"]] == [2] * 3
    assert (by_name(launches)["scalars"]["packed"][0], stock["scalars"]["packed"][0]) == (2, 4)


@pytest.mark.torch
def test_an_override_keeps_the_signature_and_takes_the_edits_layouts(
    modern, torch_python, tmp_path
):
    dump = shutil.copytree(modern[0], tmp_path / "dump")
    matmul = Saved.read(dump / "matmul")
    assert matmul.replayable().arguments[0].descriptor.strides == [256, 1]
    names = [name for name, _, _ in signature.parameters(matmul.stock().read_text())]
    assert matmul.argument_names(2, names) == ["%c"]
    options = dump / "laid_out/laid_out.json"
    options.write_text(json.dumps({**json.loads(options.read_text()), "DISABLE_PTXAS_OPT": "1"}))
    (dump / "doubled/doubled.ttgir").write_text(
        (dump / "doubled/doubled.ttgir").read_text().replace("tt.return", "tt.nothing")
    )
    done, launches = on_stand_in(torch_python, "modern.py", "run", "--override", dump)
    assert_edited(launches, modern[1])
    assert "DISABLE_PTXAS_OPT" in by_name(launches)["laid_out"]["options"]
    assert "DISABLE_PTXAS_OPT" not in by_name(launches)["scalars"]["options"]
    assert f"doubled: 3 launches used {dump}/doubled-2/doubled.ttgir" in done.stderr
    assert "doubled/doubled.ttgir was refused: it can't be compiled and loaded" in done.stderr
    assert (done.returncode, "nanobind" in done.stderr) == (1, False)


def importing(folder, program, first=""):
    """Writes a script that imports the shipped kernels, and then runs the program."""
    run = f"runpy.run_path({str(PROGRAMS / program)!r}, run_name='__main__')"
    (folder / "main.py").write_text(f"import runpy\n{first}\nimport tuned_kernels\n{run}\n")
    return folder / "main.py"


@pytest.mark.torch
def test_the_loader_swaps_kernels_and_minds_no_known_trial(modern, torch_python, tmp_path):
    ship_edits(tmp_path / "tuned_kernels", Saved.launched_within(modern[0]))
    # The import comes after a kernel has run, and the later launches are of that same kernel.
    (tmp_path / "main.py").write_text(
        f"import sys; sys.path.append({str(PROGRAMS)!r})\n"
        "import modern; modern.main(); import tuned_kernels; modern.main()\n"
        "print(len(tuned_kernels.loaded), [m for m in sys.modules if 'warplens' in m])\n"
    )
    done, launches = on_stand_in(torch_python, tmp_path / "main.py")
    assert done.stdout.endswith("4 []\n"), done.stderr
    assert "tuned_kernels" not in done.stderr
    assert_edited(launches, modern[1])


@pytest.mark.torch
@pytest.mark.long
def test_the_loader_says_once_why_it_runs_each_stock_kernel(modern, torch_python, tmp_path):
    folder = tmp_path / "tuned_kernels"
    ship_edits(folder, Saved.launched_within(modern[0]))
    index = json.loads((folder / "index.json").read_text())
    entries = by_name(index["kernels"])
    entries["laid_out"]["triton"], entries["scalars"]["target"] = "3.5.0", "cuda:80"
    entries["doubled"]["stock"]["identity"], entries["doubled"]["others"] = "", []
    (folder / entries["matmul"]["file"]).write_text("module {")
    (folder / "index.json").write_text(json.dumps(index))
    done, launches = on_stand_in(torch_python, importing(tmp_path, "modern.py"))
    said = [each for each in done.stderr.splitlines() if each.startswith("tuned_kernels: ")]
    reasons = [
        "can't be compiled",
        "triton 3.5.0, and",
        "cuda:80, and this is cuda:90",
        "its source",
    ]
    assert [reason in line for reason, line in zip(reasons, said, strict=True)] == [True] * 4
    assert {name: each["function"] for name, each in by_name(launches).items()} == {
        name: each["function"] for name, each in modern[1].items()
    }


@pytest.mark.torch
@pytest.mark.long
def test_torch_compiles_autotuner_is_dumped_and_takes_a_shipped_kernel(torch_python, tmp_path):
    _, stock = on_stand_in(torch_python, "inductors.py", "dump", "-o", tmp_path / "dump")
    trial, chosen = sorted(Saved.within(tmp_path / "dump"), key=lambda each: each.count)
    assert (trial.is_trial, trial.count, chosen.is_chosen, chosen.count) == (True, 0, True, 3)
    assert trial.launch.data == chosen.launch.data
    edit_modern(tmp_path / "dump")
    ship_edits(tmp_path / "tuned_kernels", Saved.launched_within(tmp_path / "dump"))
    script = importing(tmp_path, "inductors.py", first="import torch._inductor.config")
    done, launches = on_stand_in(torch_python, script)
    assert (done.stdout, "tuned_kernels" in done.stderr) == ("False\n", False), done.stderr
    assert launches[-1]["function"] != stock[-1]["function"]
    # It asks for this option, which no dump's JSON may set.
    assert (launches[-1]["options"]["debug"], launches[-1]["signature"][2]) == (True, "fp64")


@pytest.mark.torch
@pytest.mark.long
def test_trials_that_differ_in_one_option_have_their_own_overrides(torch_python, tmp_path):
    on_stand_in(torch_python, "counted.py", "dump", "-o", tmp_path, arch="gfx942")
    path = tmp_path / "in_place/in_place.ttgir"
    path.write_text(path.read_text().replace("arith.addf", "arith.subf"))
    done, _ = on_stand_in(torch_python, "counted.py", "run", "--override", tmp_path, arch="gfx942")
    assert f"4 launches used {path}, but only as an autotuner's trial" in done.stderr
    assert "in_place: 3 launches ran unedited\n" in done.stderr


@pytest.mark.torch
@pytest.mark.long
def test_a_version_1_dump_overrides(torch_python, tmp_path):
    program = tmp_path / "train.py"
    program.write_text((PROGRAMS / "train.py").read_text().replace('"cuda"', '"cpu"'))
    on_stand_in(torch_python, program, "dump", "-o", tmp_path / "today", "--kernel", "update")
    # The old folder is given this release's IR, and keeps its own manifest and options.
    today, old = (
        Saved.read(tmp_path / "today/update"),
        shutil.copytree(UPDATE.folder, tmp_path / "old"),
    )
    manifest = old / "launch.json"
    manifest.write_text(manifest.read_text().replace(UPDATE.identity, today.identity))
    (old / "update.ttgir").write_text(today.stock().read_text().replace("2.000000e+00", "4.0"))
    done, _ = on_stand_in(torch_python, program, "run", "--override", old)
    assert (done.returncode, "update: 2 launches used" in done.stderr) == (0, True), done.stderr


def test_a_shipped_folder_stands_alone_and_grows(tmp_path):
    folder = tmp_path / "tuned_kernels"
    other = shutil.copytree(UPDATE.folder, tmp_path / "update")
    (other / "launch.json").write_text(
        (other / "launch.json").read_text().replace(UPDATE.identity, "0")
    )
    for saved, gain in ((UPDATE, "First."), (Saved.read(other), "Other."), (UPDATE, "Again.")):
        ship(folder, [(saved, STOCK, {"launch_pdl": True}, gain)])
    entries = json.loads((folder / "index.json").read_text())["kernels"]
    assert [each["gain"] for each in entries] == ["Again.", "Other."]
    assert entries[0]["options"] == {"launch_pdl": True, "num_warps": 4}
    assert not entries[0]["is_torch_compiled"]

    def imported():
        code = "import os, sys, tuned_kernels; print('triton' in sys.modules, len(tuned_kernels._waiting), 'INDUCTOR' in str(os.environ))"
        done = subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, env={"PATH": os.defpath}, capture_output=True, text=True)  # fmt: skip
        return done.stdout, done.stderr

    assert imported() == ("False 1 False\n", "")
    (folder / "index.json").write_text('{"version": 2}')
    assert imported()[1].endswith("index.json can't be read: it has version 2, not 1\n")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("%stride: i32", "%stride: i32 {tt.divisibility = 2 : i32}", "`tt.divisibility = 2` of `%stride`"),
        ("tt.divisibility = 16", "tt.divisibility = 32", "`tt.divisibility = 32` of `%x`"),
        ("tt.divisibility = 16", "tt.pointer_range = 32", "`tt.pointer_range = 32` of `%x`"),
        ("tt.return", "llvm.intr.assume %true : i1\ntt.return", "`llvm.intr.assume`"),
        ("{end =", "{tt.contiguity = dense<[1, 8]> : tensor<2xi32>, end =", "`tt.contiguity = 8`"),
        ("%gain: f32", "%gain: f16", "its `%gain` is f16"),
    ],
)  # fmt: skip
def test_ir_that_assumes_more_than_the_stock_kernel_isnt_shipped(tmp_path, old, new, said):
    with pytest.raises(InputError, match=said):
        ship(
            tmp_path / "tuned", [(UPDATE, STOCK, {}, ""), (UPDATE, STOCK.replace(old, new), {}, "")]
        )
    assert not (tmp_path / "tuned").exists()


@pytest.mark.parametrize("name", ["mine/__init__.py", "mine/index.json", "mine", "not-a-name/x"])
def test_a_folder_of_the_users_is_never_written(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"version": 1, "kernels": []}')
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=r"name a new folder|can't import that name"):
        ship(tmp_path / name.split("/")[0], [(UPDATE, STOCK, {}, "")])
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("types", [["!tt.tensordesc<8xf32>", "i32", "i64"], ["!tt.ptr<f32>", "i64", "i64", "i1", "i32", "i64"], ["!tt.ptr<f32>", "i64", "i64", "i1", "i1", "i32", "i64"]])  # fmt: skip
def test_a_promise_after_a_descriptor_is_held_against_its_own_argument(types):
    descriptor = type("Descriptor", (), {"base": 0, "shape": [3], "strides": [1], "padding": ""})
    promised = [*(("%d", each, 1) for each in types), ("%n", "i32", 16)]
    assert not signature.broken_promise(promised, [descriptor, 32])
    assert "`%n`" in signature.broken_promise(promised, [descriptor, 33])
