"""Edits that set compile options in host code. Nothing is compiled here."""

import ast

import pytest

from warplens_grammar.edits import apply_edits
from warplens_grammar.lines import LineIndex
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_file import PythonFile
from warplens_passes.rewrite.python.configuring import (
    LaunchSite,
    add_to_autotuner,
    set_at_launch,
    set_in_autotuner,
)
from warplens_passes.rewrite.python.script import Script, UnsafeEditError

SHOWN = {"B": 64, "num_warps": 2, "num_ctas": 1, "num_stages": 3}


def edited(text, change):
    python = PythonFile.of(SourceFile(LineIndex(text)))
    result = apply_edits(text, change(Script(python), python.functions[:1]))
    ast.parse(result)
    return result


def launched(text, line=1, function="<module>", **options):
    site = LaunchSite(function, "k", line)
    return edited(text, lambda script, _: set_at_launch(script, site, options or {"num_warps": 8}))


def tuned(configs):
    return f"import triton\n@triton.autotune({configs}, key=[])\n@triton.jit\ndef k(B): ...\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k[g]()", "k[g](num_warps=8)"),
        ("k[g](x, B=4)", "k[g](x, B=4, num_warps=8)"),
        ("k[g]((x),)", "k[g]((x), num_warps=8)"),
        ("k[g](B=4, *rest)", "k[g](B=4, *rest, num_warps=8)"),
        ("k[g](x, num_warps=4, **more)", "k[g](x, num_warps=8, **more)"),
        ("k[g](\n    x,  # (é),\n)", "k[g](\n    x,  # (é),\n    num_warps=8,\n)"),
        ("k[g](\r\n\t(x)  # a,\r\n)", "k[g](\r\n\t(x),  # a,\r\n\tnum_warps=8,\r\n)"),
        ("k[g](x,\n     y)", "k[g](x,\n     y, num_warps=8)"),
    ],
)
def test_a_keyword_is_set_in_the_style_of_the_call(before, after):
    assert launched(before) == after


def test_the_launch_is_found_by_its_function_once_its_line_has_moved():
    text = "def f():\n    k[g](x)\ndef h():\n    k[g](y)\n"
    assert launched(text, 2, "h") == text.replace("(y)", "(y, num_warps=8)")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("\nk[g](x, num_warps=pick(x))", "`num_warps` is computed, on line 2"),
        ("k[g](x, **extra)", "may pass options in `\\*\\*extra`"),
        ("k.run(x, grid=g)", "isn't a plain"),
        ("\nk[g](x)\nk[g](y)", "isn't a plain"),
    ],
)
def test_a_launch_that_cannot_be_edited_safely_says_why(text, why):
    with pytest.raises(UnsafeEditError, match=why):
        launched(text)


def test_the_only_config_is_changed_in_place():
    def change(script, kernels):
        return set_in_autotuner(script, *kernels, {"num_warps": 8, "waves_per_eu": 1})

    after = tuned('[triton.Config({"B": 64, "waves_per_eu": 1}, num_warps=8)]')
    assert edited(tuned('[triton.Config({"B": 64})]'), change) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "[triton.Config({'B': 64}, num_warps=2, pre_hook=h), other]",
            "[triton.Config({'B': 64}, num_warps=2, pre_hook=h), other, "
            "triton.Config({'B': 64}, num_warps=8, pre_hook=h)]",
        ),
        (
            "configs=[triton.Config({'B': b}) for b in bs]",
            "configs=[*[triton.Config({'B': b}) for b in bs], "
            "triton.Config({'B': 64}, num_warps=8, num_stages=3)]",
        ),
        (
            "a if c else b",
            "[*(a if c else b), triton.Config({'B': 64}, num_warps=8, num_stages=3)]",
        ),
    ],
)
def test_a_config_is_added_at_the_end_of_the_list(before, after):
    def change(script, kernels):
        return add_to_autotuner(script, *kernels, SHOWN, {"num_warps": 8})

    assert edited(tuned(before), change) == tuned(after)


def test_no_config_is_made_up_where_the_others_may_have_a_hook():
    text = tuned("[triton.Config({'B': b}, pre_hook=h) for b in bs]")
    with pytest.raises(UnsafeEditError, match="list on line 2 is computed"):
        edited(text, lambda script, ks: add_to_autotuner(script, *ks, SHOWN, {"num_warps": 8}))
