"""Other options for a launch, from the capture to the edit in Python."""

import sys

import pytest

from support.capturing import captured
from support.kit import ROOT
from warplens_grammar.edits import apply_edits
from warplens_passes.base.settings import Settings
from warplens_passes.session.python import fixing
from warplens_passes.session.python.launches import Launches

PROGRAM = (ROOT / "tests/data/python_fixes/configs.py").read_text()
LAUNCHES = ("    decay[", "    tuned[", "    specialised[")


def explored(kit, folder, launch, text=PROGRAM):
    """It captures the program with just this one of its launches."""
    others = tuple(each for each in LAUNCHES if launch not in each)
    text = "".join(each for each in text.splitlines(keepends=True) if not each.startswith(others))
    program, dump = captured(folder, text)
    settings = Settings(select=("register-spill",))
    snapshot = kit.host.python(
        text, program, settings, Launches.read(dump), runs=sys.executable, listings=False
    )
    kit.run(snapshot.complete(compares=False))
    (finding,) = kit.run(snapshot.try_configs()).findings()
    return snapshot, finding, text


@pytest.mark.parametrize(
    ("launch", "title", "old", "new"),
    [
        pytest.param(
            "decay",
            "Launch with num_warps=16, maxnreg=128 (no spills",
            "N=8192, maxnreg=32",
            "N=8192, maxnreg=128, num_warps=16",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "specialised",
            "Give partition 0 232 registers",
            "[4], [48]",
            "[4], [232]",
            marks=pytest.mark.long,
        ),
    ],
)
def test_the_edit_is_made_where_the_option_is_set(kit, tmp_path, launch, title, old, new):
    snapshot, finding, text = explored(kit, tmp_path, launch)
    (fix,) = kit.run(fixing.python_fixes(snapshot, finding.span))
    assert fix.title.startswith(title) and "not proved" in fix.title
    assert apply_edits(text, fix.edits) == text.replace(old, new) != text


@pytest.mark.long
def test_a_computed_option_is_left_to_the_user(kit, tmp_path):
    text = PROGRAM.replace("N=8192, maxnreg=32", "N=8192, maxnreg=2 * 16")
    snapshot, finding, _ = explored(kit, tmp_path, "decay", text)
    assert fixing.proposed(snapshot) == []
    assert "`maxnreg` is computed" in fixing.advice(snapshot, finding)
    assert fixing.advice(snapshot, finding).endswith("set num_warps=16, maxnreg=128 there")


@pytest.mark.long
def test_an_autotuner_that_has_yet_to_choose_is_given_another_config(kit, tmp_path):
    snapshot, finding, text = explored(kit, tmp_path, "tuned")
    assert finding.severity == "info"
    (fix,) = kit.run(fixing.python_fixes(snapshot, finding.span))
    assert "the autotuner times it against the rest" in fix.title and not fix.preferred
    added = text.replace(
        "})], key", '}), triton.Config({"N": 8192}, maxnreg=128, num_warps=16)], key'
    )
    assert apply_edits(text, fix.edits) == added
