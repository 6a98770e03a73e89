"""The cheaper forms of arithmetic in Python: as edits to text, and from a launch to its price."""

import ast
import re
import runpy
import sys
from functools import partial

import pytest

from support.capturing import captured
from support.dividing import assert_exact
from support.editing import TRITON, edited
from support.kernels import ir_of
from support.kit import ROOT
from warplens_passes.base.settings import Settings
from warplens_passes.fixes.applying import Selection
from warplens_passes.rewrite.python import arithmetic
from warplens_passes.rewrite.python.script import UnsafeEditError
from warplens_passes.session.python import fixing
from warplens_passes.session.python.launches import Launches

CODE = "costly-arithmetic"
PROGRAM = (ROOT / "tests/data/python_fixes/arithmetic.py").read_text(encoding="utf-8")
E = "1.4426950408889634"
RECIPROCAL = partial(arithmetic.multiplied_by_reciprocal, is_constant=False)
BY_CONSTANT = partial(arithmetic.multiplied_by_reciprocal, is_constant=True)
TOWARD_ZERO = partial(arithmetic.rounded_toward_zero, is_for_amd=False)
DIVMOD = partial(arithmetic.divided_by_helper, helper="f")


def line_after(change, line, head=f"{TRITON}    x = tl.load(p)\n    "):
    """The change is made to the statement's value, or to all of an augmented assignment."""

    def at_statement(flow, node):
        whole = flow.script.statement_of(node)
        return change(flow, whole if isinstance(whole, ast.AugAssign) else whole.value)

    return edited(at_statement, f"{head}¦{line}\n").removeprefix(head).rstrip()


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        (RECIPROCAL, "y = x * 2 / n", "y = x * 2 * (1.0 / n)"),
        (RECIPROCAL, "y = (x + 1) / (n - 1)", "y = (x + 1) * (1.0 / (n - 1))"),
        (RECIPROCAL, "y = (x  # a / b\n / n)", "y = (x  # a / b\n * (1.0 / n))"),
        (RECIPROCAL, "x /= n * 2", "x *= 1.0 / (n * 2)"),
        (BY_CONSTANT, "y = x / C", "y = x * tl.cast(1.0 / C, tl.float32)"),
        (arithmetic.with_exp2, "y = tl.exp(x - n)", f"y = tl.exp2((x - n) * {E})"),
        (arithmetic.with_exp2, "y = tl.math.exp(-x)", f"y = tl.math.exp2(-x * {E})"),
        (arithmetic.with_exp2, "y = (x - n).exp()", f"y = tl.exp2((x - n) * {E})"),
        (arithmetic.with_exp2, "y = tl.sigmoid(x)", f"y = 1 / (1 + tl.exp2(x * -{E}))"),
        (TOWARD_ZERO, "y = x.to(tl.bfloat16)", 'y = x.to(tl.bfloat16, fp_downcast_rounding="rtz")'),
        (
            TOWARD_ZERO,
            "y = x.to(C)",
            'y = x.to(C, fp_downcast_rounding="rtz" if C == tl.bfloat16 else None)',
        ),
        (DIVMOD, "y = (x + 1) // n", "y = f((x + 1), n)[0]"),
        (DIVMOD, "x %= n + 1", "x = f(x, n + 1)[1]"),
    ],
)
def test_an_edit_keeps_the_order_of_operations(change, before, after):
    assert line_after(change, before) == after


def test_a_helper_keeps_its_spelling_of_the_language():
    head = TRITON.replace(", C: tl.constexpr", "") + "    "
    after = line_after(arithmetic.with_exp2, "return tl.sigmoid(scale)", head)
    assert after == f"return 1 / (1 + tl.exp2(scale * -{E}))"


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (RECIPROCAL, "y = tl.softmax(x)"),
        (arithmetic.with_exp2, "y = exp(x)"),
        (TOWARD_ZERO, "y = tl.store(p, x)"),
        (TOWARD_ZERO, 'y = x.to(tl.bfloat16, "rtne")'),
        (DIVMOD, "y = tl.cdiv(x, n)"),
    ],
)
def test_what_isnt_written_out_is_refused(change, line):
    with pytest.raises(UnsafeEditError):
        line_after(change, line)


def fixed(kit, folder, text, target):
    program, dump = captured(folder, text, targets=[target])
    launches = Launches.read(dump)
    snapshot = kit.host.python(
        text, program, Settings(), launches, runs=sys.executable, listings=False
    )
    selection = Selection([CODE])
    return kit.run(fixing.fix_python(fixing.for_fixing(snapshot, selection), selection))


@pytest.mark.slow
def test_each_action_is_written_and_shortens_the_code(kit, tmp_path):
    outcome = fixed(kit, tmp_path, PROGRAM, "gfx942")
    for written in [
        'p.to(tl.bfloat16, fp_downcast_rounding="rtz" if tl.target_info.is_hip() else None)',
        "tl.exp2(x) * (1.0 / total)\n        x *= 1.0 / (count + 1)  # Over the batch.",
        f"tl.exp2((g[:, None] - g[None, :]) * {E})",
        "(_divmod(flat, width)[0]) ^ (_divmod(flat, width)[1])",
        "* tl.cast(beta, tl.float32)",
    ]:
        assert written in outcome.text
    counts = [re.search(r"(\d+) to (\d+) instructions", each.title) for each in outcome.applied]
    assert len(counts) == 5 and all(int(each[2]) < 0.75 * int(each[1]) for each in counts)
    (path := tmp_path / "edited.py").write_text(outcome.text, encoding="utf-8")
    assert_exact(kit, ir_of(runpy.run_path(str(path))["unflatten"], "gfx942", stage="ttir"))


@pytest.mark.long
def test_a_tensor_that_is_widened_by_hand_isnt_edited(kit, tmp_path):
    text = PROGRAM.replace(".to(tl.float32) * beta", ".to(tl.float64) * beta")
    outcome = fixed(kit, tmp_path, text, "gfx942")
    assert "the tensor is cast to fp64 by hand" in [each.title for each in outcome.refused]


@pytest.mark.long
@pytest.mark.parametrize(
    ("launch", "reason"),
    [
        (
            "unflatten[(1,)](Tensor(1024, dtype='int32'), -16, 32768)",
            "an operand is negative at launch",
        ),
        ("softplus[(1,)](MockTensor(tl.float64), 2.0)", "it would also narrow fp64 data"),
    ],
)
def test_another_launch_can_rule_an_edit_out(kit, tmp_path, launch, reason):
    outcome = fixed(
        kit, tmp_path, f"{PROGRAM}    from tensors import Tensor\n    {launch}\n", "gfx942"
    )
    assert len(outcome.applied) == 4 and any(reason in each.title for each in outcome.refused)
