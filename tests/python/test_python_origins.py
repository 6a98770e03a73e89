"""Each op of the example attention is traced to its own expression, and named as Python names it."""

import pytest

from support.kit import EXAMPLES
from warplens_grammar.lines import LineIndex
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_names import UsersWords
from warplens_passes.inputs.python_origins import Origins

KERNELS = SourceFile(LineIndex((EXAMPLES / "kernels.py").read_text()), EXAMPLES / "kernels.py")


@pytest.fixture(scope="module")
def origins(kit):
    reading = kit.reading(EXAMPLES / "sm90/attention.ttgir")
    return Origins(reading, lambda name: KERNELS if name == "kernels.py" else None)


@pytest.mark.parametrize(
    ("before", "expression", "op"),
    [
        ("scores = tl.d", "tl.dot(q, k)", "ttng.warp_group_dot"),
        ("tl.dot(q, k) ", "tl.dot(q, k) * scale", "arith.mulf"),
        ("        sco", "tl.dot(q, k) * scale", "arith.mulf"),
        ("tl.program_id(1) ", "tl.program_id(1) * seq_len", "arith.muli"),
        ("(1) * seq_len ", "tl.program_id(1) * seq_len * HEAD_DIM", "arith.muli"),
        ("+ tl.s", "tl.sum(weights, axis=1)", "tt.reduce"),
        ("k = tl.l", "tl.load(k_ptr + tile + key_offsets)", "ttg.async_copy_global_to_local"),
        ("tl.dot(weights.t", "weights.to(v.dtype)", "ttg.convert_layout"),
        ("    for sta", "for start in range(0, seq_len, BLOCK_N)", "scf.for"),
    ],
)
def test_the_cursor_finds_an_expression_and_its_ops(origins, before, expression, op):
    place, ops = origins.ops_at(KERNELS, KERNELS.text.index(before) + len(before))
    assert KERNELS.text[slice(*place.span)] == expression
    assert op in {each.name for each in ops}


def test_a_comment_has_no_ops(origins):
    assert origins.ops_at(KERNELS, KERNELS.text.index("K is loaded transposed")) is None


def test_messages_take_the_users_names_and_lines(origins):
    ops, words = origins.reading.module.ops, UsersWords(origins)
    load = next(op for op in ops if op.name == "tt.load")
    (loop,) = (op for op in ops if op.is_loop)
    said = f"`{load.operands[0].name}`, `{load.result.name}`, `{loop.arguments[1].name}`"
    said += f" on line {origins.reading.line_of(load)}, 50% of it"
    line = KERNELS.lines.line_of(KERNELS.text.index("q = tl.load")) + 1
    assert (
        words.reworded(said) == f"`q_ptr + row_offsets`, `q`, `row_max` on line {line}, 50% of it"
    )
