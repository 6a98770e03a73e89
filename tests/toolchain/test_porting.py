"""TTGIR on the other vendor."""

import json
import re
import shutil

import pytest

from support.kernels import ir_of, matmul
from support.kit import CASES, EXAMPLES, KERNELS, warplens
from warplens_passes.rewrite.samples import family
from warplens_passes.targets.instructions import InstructionKind

KINDS = {
    "tt.load": {InstructionKind.GLOBAL_LOAD, InstructionKind.ASYNC_COPY},
    "tt.store": {InstructionKind.GLOBAL_STORE},
    "tt.dot": {InstructionKind.MATRIX},
}


def ported(kit, what):
    """The port, and how the code of its loads, dots and stores was got, once each is seen to have some."""
    snapshot = kit.snapshot(what, listings=False)
    kit.run(snapshot.compile())
    analysis = kit.run(snapshot.explore())
    ((port,),) = analysis.ports.values()
    assert port.target.backend != analysis.finished_builds()[0].target.backend
    sources = set()
    for op in (each for each in port.kernel.walk() if family(each) in KINDS):
        code = port.code_for(op)
        assert {each.kind for each in code.instructions(code.build.machine, op.statement)} & KINDS[
            family(op)
        ], op
        sources.add(code.stand_in.kind)
    return port, sources


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(each, marks=[pytest.mark.slow] if each.stem == "attention" else [])
        for each in sorted(EXAMPLES.glob("*/*.ttgir"))
    ],
    ids=str,
)
def test_each_example_shows_the_other_vendor_from_its_ttir(kit, path):
    assert ported(kit, path)[1] == {"ttir"}


@pytest.mark.parametrize(
    "what",
    [
        lambda: (EXAMPLES / "gfx942/rare_arm.ttgir").read_text(),
        lambda: (CASES / "dot_mmav2_on_hopper.ttgir").read_text(),
        lambda: (KERNELS / "epilogue.gfx942.ttgir").read_text(),
        lambda: ir_of(matmul, "sm_90", num_stages=1),
    ],
    ids=["library calls and buffer ops", "staging", "an mfma epilogue", "a warp-group dot"],
)
def test_a_lone_kernel_is_lifted(kit, what):
    port, sources = ported(kit, what())
    assert sources == {"lifted"}
    assert "Edits to layouts don't carry over" in port.whole.stand_in.explanation


@pytest.mark.parametrize("target", ["sm_100", "gfx942"])
@pytest.mark.slow
def test_a_lone_pipelined_kernel_gets_samples(kit, target):
    port, sources = ported(kit, ir_of(matmul, target, num_stages=2))
    assert sources == {"sample"}
    view = next(op for op in port.kernel.walk() if op.name == "ttg.local_alloc")
    assert "can't be lifted" in port.code_for(view)


@pytest.mark.slow
def test_compile_for_another_target(tmp_path):
    def entries(path, *flags):
        done = warplens("compile", path, "--format", "json", *flags)
        assert done.returncode == 0
        return json.loads(done.stdout)["targets"]

    path = EXAMPLES / "sm90/attention.ttgir"
    assert [each["target"] for each in entries(path)] == ["cuda:90"]
    (whole,) = entries(path, "--target", "gfx942")
    assert (whole["target"], whole["source"], whole["registers"] > 0) == (
        "hip:gfx942",
        "ttir",
        True,
    )
    lines = path.read_text().split("\n")
    assert all(op["name"] in lines[op["line"] - 1] for op in whole["ops"])
    for name in ("math.exp2", "tt.reduce"):
        line = next(n for n, text in enumerate(lines, 1) if name in text)
        (alone,) = entries(shutil.copy(path, tmp_path), "--target", "gfx942", "--line", line)
        (op,) = (each for each in alone["ops"] if each["line"] == line)
        assert (alone["source"], alone["registers"], op["sample"]) == ("sample", None, True)
        assert re.search("v_exp_f32|v_max", " ".join(op["instructions"]))
