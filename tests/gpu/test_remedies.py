"""The rules' rewrites as changes for tuning."""

from pathlib import Path

from support.kit import ROOT
from warplens_passes.base.settings import Settings
from warplens_passes.gpu.saved import Kernel
from warplens_passes.gpu.tune.remedies import rewrites
from warplens_passes.gpu.tune.trials import Start

SECOND_STORE = """\
    %10 = arith.truncf %acc_78 : tensor<128x128xf32, #mma> to tensor<128x128xf16, #mma>
    %11 = ttg.convert_layout %10 : tensor<128x128xf16, #mma> -> tensor<128x128xf16, #blocked1>
    %d = tt.splat %D : !tt.ptr<f16> -> tensor<128x128x!tt.ptr<f16>, #blocked1>
    %12 = tt.addptr %d, %p_68 : tensor<128x128x!tt.ptr<f16>, #blocked1>, tensor<128x128xi32, #blocked1>
    tt.store %12, %11, %7 : tensor<128x128x!tt.ptr<f16>, #blocked1>
    tt.return
"""


def test_two_rewrites_that_recompute_one_value_can_be_combined(kit):
    text = (ROOT / "tests/data/rewrites/epilogue.sm90.before.ttgir").read_text()
    text = text.replace("    tt.return\n", SECOND_STORE).replace("@mm(", "@mm(%D: !tt.ptr<f16>, ")
    changes = rewrites(kit.reading(text), {}, Settings())
    both = tuple(each for each in changes if each.step.rule == "epilogue-convert")
    assert len(both) == 2
    after = kit.reading(Start(Kernel(text, "ttgir", {}, Path("k.ttgir"))).changed(both).text)
    assert after.accepted, after.failure
