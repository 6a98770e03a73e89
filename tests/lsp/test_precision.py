"""A dot's hover says when its f32 inputs lose bits."""

import pytest

from support import kernels
from support.kernels import ir_of
from warplens_passes.ir.traits import Trait
from warplens_server.render.hover import describe_op
from warplens_server.render.markdown import Page

LONG = pytest.mark.long


@pytest.mark.parametrize(
    ("target", "stage", "element", "precision", "said"),
    [
        ("sm_80", "ttgir", "fp32", "tf32", "cut to tf32"),
        ("gfx942", "ttir", "fp32", "tf32", "cut to xf32"),
        ("sm_90", "ttgir", "fp32", "tf32x3", None),
        pytest.param("sm_90", "ttgir", "fp32", "tf32", "cut to tf32", marks=LONG),
        pytest.param("sm_100", "ttgir", "fp32", "tf32", "cut to tf32", marks=LONG),
        pytest.param("sm_100", "ttgir", "fp32", "tf32x3", None, marks=LONG),
        pytest.param("sm_80", "ttgir", "fp32", "tf32x3", None, marks=LONG),
        pytest.param("sm_80", "ttir", "fp32", "tf32x3", None, marks=LONG),
        pytest.param("sm_80", "ttgir", "fp32", "ieee", None, marks=LONG),
        pytest.param("sm_80", "ttgir", "fp16", "tf32", None, marks=LONG),
    ],
)
def test_a_dots_hover_says_what_is_cut(kit, target, stage, element, precision, said):
    sizes = {"N": 16, "K": 16, "num_stages": 1}
    text = ir_of(kernels.matmul, target, element, stage=stage, P=precision, **sizes)
    (build,) = kit.findings(text, targets=[target]).finished_builds()
    dots = [op for op in build.plan.kernel.walk() if op.has(Trait.DOT)]
    page = Page(markdown=False)
    for dot in dots:
        describe_op(page, {build.plan: build}, [], dot, lambda: None)
    assert "matrix" in str(page) or precision == "ieee"
    assert said in str(page) if said else "Precision" not in str(page)
