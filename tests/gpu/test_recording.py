"""`dump` as on a real GPU: counts, shapes, trials and shared data."""

import json
import shutil
import subprocess
from dataclasses import asdict

import pytest

from support.kit import ROOT, warplens
from support.stand_in import on_stand_in
from warplens_passes.base.files import InputError
from warplens_passes.gpu.child import signature
from warplens_passes.gpu.child.contents import StorageCopy
from warplens_passes.gpu.saved import Saved

VERSION_1 = ROOT / "tests/data/formats/dump-1/update"
LOADING = """
import json, sys
from warplens_passes.gpu.child.launches import load
for launch, folder in json.load(sys.stdin):
    print([each[-1].item() for each in load(launch, folder, "cpu")[1]])
"""


@pytest.fixture(scope="module")
def counted(torch_python, tmp_path_factory):
    dump = tmp_path_factory.mktemp("dump")
    done, _ = on_stand_in(torch_python, "counted.py", "dump", "-o", dump, arch="gfx942")
    assert done.returncode == 0, done.stderr
    return dump, done.stderr


@pytest.mark.torch
def test_launches_are_counted_by_shape_and_trials_are_not(counted):
    dump, said = counted
    assert sorted(each.name for each in dump.iterdir()) == ["copy", "in_place", "in_place-2"]
    assert {
        each.folder.name: (each.count, [launch.count for launch in each.launches], each.is_trial, each.is_chosen)
        for each in Saved.within(dump)
    } == {
        "copy": (8, [2, 2, 1, 1], False, False),
        "in_place": (0, [0], True, False),
        "in_place-2": (3, [2, 1], False, True),
    }  # fmt: skip
    assert [line.split("/")[-1] for line in said.splitlines()] == [
        "in_place-2, launched 3 times as its autotuner's choice, with 2 shapes",
        "copy, launched 8 times, with 4 shapes, and not 2 launches of other shapes",
        "warplens: also saved 1 config that an autotuner only tried",
    ]
    assert [each.folder.name for each in Saved.launched_within(dump)] == ["copy", "in_place-2"]
    assert Saved.launched_within(dump / "in_place")[0].is_trial
    listed = warplens("kernels", dump).stdout
    assert ("in_place-2/" in listed, "in_place/" in listed) == (True, False)


@pytest.mark.torch
def test_equal_data_is_stored_once_as_it_was_before_the_trials(counted, torch_python, tmp_path):
    dump, _ = counted
    sizes = {each.stat().st_ino: each.stat().st_size for each in dump.glob("*/data/*")}
    assert sorted(sizes.values()) == [128, 192, 256, 4000, 8000, 12000, 16000]
    moved = Saved.read(shutil.copytree(dump / "in_place-2", tmp_path / "moved"))
    old = Saved.read(VERSION_1)
    jobs = [(asdict(each), str(saved.folder)) for saved in (moved, old) for each in saved.launches]
    done = subprocess.run(
        [torch_python, "-c", LOADING], cwd=ROOT / "passes", input=json.dumps(jobs), capture_output=True, text=True
    )  # fmt: skip
    assert done.stdout.splitlines() == ["[0.0, 63.0]", "[0.0, 63.0]", "[1.0]"], done.stderr


@pytest.mark.torch
@pytest.mark.long
def test_dumping_again_keeps_the_data_and_says_what_has_no_room(counted, torch_python, tmp_path):
    dump = tmp_path / "dump"
    shutil.copytree(counted[0] / "in_place-2", dump / "in_place")
    before = Saved.read(dump / "in_place")
    flags = ["-o", dump, "--max-data", 0.015, "--max-total", 0.005]
    done, _ = on_stand_in(torch_python, "counted.py", "dump", *flags, arch="gfx942")
    assert Saved.read(dump / "in_place") == before
    assert "in_place was saved before, launched 3 times" in done.stderr
    assert "of 2 tensors (--max-total), without the data of 1 tensor (--max-data)" in done.stderr
    kept = [
        [each.saved for each in launch.storages] for launch in Saved.read(dump / "copy").launches
    ]
    assert kept == [[True, True], *[[True, False]] * 3]


def test_without_hard_links_only_the_programs_launches_get_copies(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "no links here")

    monkeypatch.setattr("os.link", refuse)
    snapshot = StorageCopy(str(tmp_path), str(tmp_path / ".scratch"), 100, 100)
    snapshot.take([3], lambda _: b"abc")
    assert snapshot.put_in(str(tmp_path / "trial"), may_copy=False)[0] == [""]
    (name,), _ = snapshot.put_in(str(tmp_path / "winner"), may_copy=True)
    assert (tmp_path / f"winner/data/{name}.bin").read_bytes() == b"abc"


@pytest.mark.parametrize("data", [["../../x"], ["/" + "0" * 31], [""], ["0" * 32] * 2])
def test_a_name_that_isnt_a_hash_is_refused(tmp_path, data):
    manifest = json.loads((VERSION_1 / "launch.json").read_text())
    manifest["launch"]["data"] = data
    (tmp_path / "launch.json").write_text(json.dumps({**manifest, "version": 2}))
    with pytest.raises(InputError, match="it is damaged"):
        Saved.read(tmp_path)


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"shared": 0, "hash": "x", "global_scratch_size": 128, "MLIR_ENABLE_DUMP": "1"}, True),
        ({"sched4reg": False, "ptx_options": None}, True),
        ({"enable_fp_fusion": False}, False),
        ({"kpack": 2}, False),
        ({"ptx_options": "-O1"}, False),
        ({"llvm_fn_attrs": [["noinline", ""]]}, False),
    ],
)
def test_options_that_change_code_tell_kernels_apart(change, is_same):
    first = json.loads((VERSION_1 / "update.json").read_text())
    today = {**first, "backend_name": "cuda", "default_dot_input_precision": "tf32"}
    assert signature.has_options({**today, **change}, today) == is_same
    assert signature.has_options(today, first)
