"""What `compile` says of loops and of where the time goes."""

import json

import pytest

from support.kit import line_with, warplens
from support.looping import looping
from support.measuring import write_profile
from warplens_passes.base.profile import profile_beside
from warplens_server.render.profiles import profile_as_text
from warplens_server.render.shares import Breakdown, summary

LOCATED = looping().replace(
    "math.exp %tile : tensor<512xf32, #b>", 'math.exp %tile : tensor<512xf32, #b> loc("k.py":7:3)'
)
LOOP, LOAD, EXP = (line_with(LOCATED, each) for each in ("scf.for", "tt.load", "math.exp"))


def targets(path, *more):
    return json.loads(warplens("compile", path, "--format", "json", *more).stdout)["targets"]


def test_a_profile_replaces_the_estimate_until_the_text_changes(tmp_path):
    path = tmp_path / "k.ttgir"
    path.write_text(LOCATED)
    (found,) = targets(path)
    (loop,) = found["loops"]
    assert (loop["line"], loop["estimated"], loop["iterations"]) == (LOOP, True, None)
    assert [each["line"] for each in loop["top"][:2]] == [LOAD, EXP]
    assert 0 < sum(each["instructions"] for each in loop["top"][:2]) < loop["instructions"]
    assert [(each["path"], each["line"]) for each in loop["python_lines"]] == [("k.py", 7)]
    assert sum(each["share"] for each in found["ops"]) == pytest.approx(1, abs=0.02)

    write_profile(path, "k", {"math.exp": {"math": 60, "wait": 10}, "tt.store": {"drain": 20}})
    path.write_text(f"// A comment changes no code.\n{LOCATED}")
    (found,) = targets(path)
    top = [(each["line"] - 1, each["share"]) for each in found["time"]["top"]]
    assert top == [(EXP, 0.7), (line_with(LOCATED, "tt.store"), 0.2)]
    assert (found["loops"][0]["estimated"], found["loops"][0]["share"]) == (False, 0.7)
    assert found["loops"][0]["instructions"] == loop["instructions"]
    text = warplens("compile", path).stdout
    assert "measured, 12.5" in text and "estimate" not in text
    assert "In Python: k.py:7 70%" in text
    # `profile` and `compile` use the same words.
    own = "\n".join(profile_as_text(tmp_path, profile_beside(path)))
    for words in ("It is at the memory roof", "a busy arithmetic unit 86%", "stores draining 100%"):
        assert words in text and words in own


def test_a_damaged_profile_is_told_in_a_line(kit, tmp_path):
    path, stored = tmp_path / "k.ttgir", tmp_path / "profile.json"
    path.write_text(LOCATED)
    write_profile(path, "k", {"math.exp": {"math": 40}})
    sound = json.loads(stored.read_text())
    for change, words in [
        ({"samples": "many"}, "expected a whole number"),
        ({"microseconds": float("nan")}, "not a number"),
        ({"ops": [{**sound["ops"][0], "stalls": {"math": -1}}]}, "negative"),
        ({"samples": 0, "ops": []}, "no samples"),
        ({"ops": sound["ops"] * 2}, "listed twice"),
        ({"samples": 39}, "more samples than the kernel"),
    ]:
        stored.write_text(json.dumps(sound | change))
        assert words in profile_beside(path) and "\n" not in profile_beside(path)
    (build,) = kit.builds(path, listings=False)
    assert summary(Breakdown.of(build)).startswith("estimate, from the PTX; the profile wasn't")
    (note,) = (each for each in kit.findings(path).findings() if each.code == "options-ignored")
    assert note.message.startswith(f"the profile wasn't used: {profile_beside(path)}")


@pytest.mark.long
def test_the_other_vendors_loops_are_on_the_users_lines(tmp_path):
    path = tmp_path / "k.ttgir"
    path.write_text(LOCATED)
    (found,) = targets(path, "--target", "hip:gfx942")
    assert found["source"] != "file" and found["time"]["listing"] == "AMDGCN"
    (loop,) = found["loops"]
    assert loop["line"] == LOOP and {LOAD, EXP} <= {each["line"] for each in loop["top"]}
