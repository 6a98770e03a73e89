"""Edits that set an option only for the constants that it was measured with. Nothing is compiled."""

import ast

import pytest

from warplens_grammar.edits import apply_edits
from warplens_grammar.lines import LineIndex
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_file import PythonFile
from warplens_passes.rewrite.python.guarding import Specialisation, guarded_launch, guarded_loop
from warplens_passes.rewrite.python.script import Script, UnsafeEditError

KERNEL = """\
import triton.language as tl
def k(x, N: tl.constexpr, B: tl.constexpr, ODD: tl.constexpr):
    for i in {loop}:
        tl.store(x + i + tl.arange(0, B), N)
"""
MEASURED = Specialisation({"N": 100, "B": 64, "ODD": False})


def script_of(text):
    return Script(PythonFile.of(SourceFile(LineIndex(text))))


def launched(call, measured=MEASURED, **options):
    script = script_of(KERNEL.format(loop="range(N)") + call)
    kernel, statement = script.tree.body[1:]
    _, edits = guarded_launch(script, statement.value, kernel, measured, options)
    return apply_edits(script.text, edits).splitlines()[-1]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x, n, b, o, num_warps=w", "x, n, b, o, num_warps=8 if b == 64 else w"),
        ("x, n, B=b or c", "x, n, B=b or c, num_warps=8 if (b or c) == 64 else 4"),
        ("x, 100, 64, False, num_warps=2", "x, 100, 64, False, num_warps=8"),
        ("x, n, B=sizes.pop()", "x, n, B=sizes.pop(), num_warps=8 if n == 100 else 4"),
        ("*more, n, b", "*more, n, b, num_warps=8"),
        ("x, B=b, **kw", 'x, B=b, **({**kw, "num_warps": 8} if b == 64 else kw)'),
    ],
)
def test_a_launch_is_guarded_by_the_arguments_that_size_its_tile(before, after):
    assert launched(f"k[g]({before})", num_warps=8) == f"k[g]({after})"


def test_other_sizes_are_launched_just_as_they_were():
    call = launched("k[g](x, B=b, num_stages=s)", num_stages=5, maxnreg=96)
    names = {"k": {1: lambda x, **given: given}, "g": 1, "x": 0, "s": 2}
    assert eval(call, {**names, "b": 64}) == {"B": 64, "num_stages": 5, "maxnreg": 96}
    assert eval(call, {**names, "b": 32}) == {"B": 32, "num_stages": 2}


def test_a_rival_with_the_same_tile_is_told_apart():
    measured = Specialisation(MEASURED.constants, [{"N": 100, "B": 64, "ODD": True}, {"B": 32}])
    assert "8 if b == 64 and not o else 4" in launched("k[g](x, n, b, o)", measured, num_warps=8)


@pytest.mark.parametrize("call", ["k[g](x, B=64, num_warps=pick(x))", "k[g](x, **kw)"])
def test_a_computed_option_is_never_replaced_without_a_guard(call):
    with pytest.raises(UnsafeEditError, match="may compute `num_warps`"):
        launched(call, num_warps=8)


def looped(loop, measured=MEASURED, line=3):
    script = script_of(KERNEL.format(loop=loop))
    _, edits = guarded_loop(script, line, measured, {"num_stages": 4})
    return ast.unparse(ast.parse(apply_edits(script.text, edits)).body[1].body[0].iter)


def test_a_loop_becomes_a_range_of_tritons_and_keeps_its_own_value_for_other_sizes():
    assert looped("range(N)") == "tl.range(N, num_stages=4 if B == 64 else None)"
    assert looped("tl.range(N, num_stages=S)") == "tl.range(N, num_stages=4 if B == 64 else S)"
    assert looped(looped("range(N)")) == looped("range(N)")
    assert looped("range(0,\n  N,\n)", Specialisation({}), 4) == "tl.range(0, N, num_stages=4)"
    with pytest.raises(UnsafeEditError, match="isn't over a plain `range`"):
        looped("tl.range(N, **more)")
