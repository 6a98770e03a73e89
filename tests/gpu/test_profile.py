"""`warplens profile` with a stand-in for the profiler. test_on_a_gpu.py runs the real one."""

import json
import shutil
import sys
from collections import Counter

import pytest

from support.kit import ROOT, warplens
from warplens_passes.base.profile import Roofs
from warplens_passes.compiler.measured import measured
from warplens_passes.targets.counters import Counted, read_counters
from warplens_passes.targets.waits import Scoreboards, charged
from warplens_server.render.time_words import roofs_in_words

SOURCE = ROOT / "tests/data/programs/train.py"


@pytest.fixture
def dump(tmp_path):
    """It holds a launch that was saved on a GPU."""
    shutil.copytree(ROOT / "tests/data/formats/dump-1/update", tmp_path / "dump/update")
    return tmp_path / "dump"


@pytest.fixture
def profile(tmp_path):
    ncu = tmp_path / "my tools/ncu"
    ncu.parent.mkdir()
    ncu.write_text(f"#!{sys.executable}\n{SOURCE.with_name('stand_in_ncu.py').read_text()}")
    ncu.chmod(0o755)
    return lambda *given, trouble="": warplens(
        "profile", *given, "--ncu", ncu, env={"NCU": trouble}
    )


def copy_with_grid(dump, name, programs):
    path = shutil.copytree(dump / "update", dump / name) / "launch.json"
    manifest = json.loads(path.read_text())
    manifest["launch"]["grid"] = [programs, 1, 1]
    path.write_text(json.dumps(manifest))
    return path


@pytest.mark.slow
def test_a_wait_is_charged_to_its_load_and_holds_until_the_text_changes(dump, profile, kit):
    # The child reports the first fault, and the profiler the second.
    wild, later = copy_with_grid(dump, "a-wild", 666), copy_with_grid(dump, "z-wild", 667)
    done = profile(dump)
    assert (done.returncode, done.stderr) == (
        1,
        f"warplens: {wild.parent}: an illegal memory access\n"
        f"warplens: {later.parent}: its launch failed under the profiler: LaunchFailed\n",
    )
    assert "41.6 us" in done.stdout and "at the memory roof" in done.stdout
    assert not wild.with_name("profile.json").exists()
    path = dump / "update/update.ttgir"
    stock = path.read_text()

    def shares(text, **settings):
        path.write_text(text)
        found = measured(kit.builds(path, **settings)[0].plan)
        return found and {op.name for op, own in found.ops.items() if own.samples}

    assert shares(stock) == shares(f"// A remark.\n\n{stock}") == {"tt.load"}
    assert shares(stock.replace("dense<2.000000e+00>", "dense<3.0>")) is None
    options = path.with_suffix(".json")
    options.write_text(json.dumps({**json.loads(options.read_text()), "enable_fp_fusion": False}))
    assert shares(stock) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "status", "said"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", 2, "no right to read"),
        ("==ERROR== Failed to initialize the profiler", 2, "Failed to initialize the profiler"),
        ("other code", 1, "isn't the code that Warplens compiled"),
    ],
)
def test_what_stops_it_is_said_in_a_line_and_spares_the_last_profile(
    dump, profile, trouble, status, said
):
    earlier = dump / "update/profile.json"
    earlier.write_text("earlier")
    done = profile(dump, trouble=trouble)
    assert (done.returncode, done.stdout, earlier.read_text()) == (status, "", "earlier")
    assert said in done.stderr and done.stderr.count("\n") == 1


def test_without_the_profiler_it_says_so(dump):
    done = warplens("profile", dump, "--ncu", dump / "ncu")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "this needs Nsight Compute" in done.stderr


def test_a_real_report_is_read_up_to_the_launch_that_faulted():
    """The pages are Nsight Compute's for hot_spots.py on an H100, with fewer columns."""
    pages = [(ROOT / f"tests/data/nsight/{each}.csv").read_text() for each in ("raw", "source")]
    (launch,) = read_counters(*pages, finished=1)
    assert (launch.microseconds, launch.roofs) == (81.024, Roofs(0.9343, 0.0169, 0.0155))
    assert sum(each.executed for each in launch.instructions) == 14221312
    assert sum(sum(each.stalls.values()) for each in launch.instructions) == 9854


def charges(*rows):
    """Each row has its text, the scoreboards that it sets and awaits, and its stalls."""
    counted = [Counted(16 * n, row[0], row[3], 1, 0, 0) for n, row in enumerate(rows)]
    found = charged(counted, [Scoreboards(*row[1:3]) for row in rows])
    assert sum(found, Counter()).total() == sum(sum(row[3].values()) for row in rows)
    return {n: dict(each) for n, each in enumerate(found) if each}


def test_a_wait_goes_around_a_loop_and_stops_at_an_earlier_wait():
    assert charges(
        ("LDG.E R0, [R2]", 1, 0, {}),
        ("MOV R1, R0", 0, 1, {}),
        ("FADD R4, R4, R0", 0, 1, {"long_sb": 9, "wait": 1}),
        ("LDL R0, [R1]", 1, 0, {}),
        ("LDS R5, [R1]", 1, 0, {}),
        ("@P0 BRA 0x20", 0, 0, {}),
    ) == {2: {"wait": 1}, 3: {"local": 9}}


def test_waits_for_barriers_copies_and_matrix_units_go_to_those():
    assert charges(
        ("LDGSTS.E.128 [R1], [R2]", 0, 0, {}),
        ("DEPBAR.LE SB0, 0x0", 0, 0, {"long_sb": 5}),
        ("BAR.SYNC 0x0", 0, 0, {}),
        ("HGMMA.64x64x16.F32 R8, gdesc[UR4], R8", 0, 0, {"barrier": 3}),
        ("WARPGROUP.DEPBAR.LE gsb0, 0x0", 0, 0, {"other": 7}),
        ("EXIT", 0, 0, {"other": 2, "long_sb": 1}),
    ) == {0: {"long_sb": 5}, 2: {"barrier": 3}, 3: {"gmma": 7}, 5: {"other": 2, "long_sb": 1}}


def test_memory_that_is_busy_with_spills_is_no_roof():
    assert "It is at the memory roof" in roofs_in_words(Roofs(0.1, 0.9, 0.9))
    assert "It is at no roof: 92%" in roofs_in_words(Roofs(0.1, 0.9, 0.9, wasted=0.92))
    assert roofs_in_words(Roofs(0.1, 0.95, 0.2)).endswith("It is at no roof.")
