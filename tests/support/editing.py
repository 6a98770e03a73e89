"""Makes an edit to Python at the place that `¦` marks."""

import ast

from warplens_grammar.edits import apply_edits
from warplens_grammar.lines import LineIndex
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_file import PythonFile
from warplens_passes.rewrite.python.flow import NameFlow
from warplens_passes.rewrite.python.script import Script

TRITON = """\
import triton
import triton.language as tl


@triton.jit
def k(p, n, scale, C: tl.constexpr):
"""


def edited(change, marked):
    text = marked.replace("¦", "")
    python = PythonFile.of(SourceFile(LineIndex(text)))
    assert python.error is None
    script, node = Script(python), python.node_at(marked.index("¦"))
    after = apply_edits(text, change(NameFlow(script, script.function_of(node)), node))
    ast.parse(after)
    return after
