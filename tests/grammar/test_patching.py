import random

import pytest

from support.kit import CASES, EXAMPLES, ROOT
from support.mutations import check_edits, problems_of, summary
from warplens_passes.inputs.source import Source
from warplens_passes.inputs.working_copy import WorkingCopy

SAMPLES = [
    CASES / "reduce_hidden_smem.ttgir",
    EXAMPLES / "rare_arm.ttir",
    ROOT / "tests/data/scopes.mlir",
]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_after_any_edits_the_tree_equals_a_fresh_parse(path):
    patched = sum(check_edits(random.Random(seed), path.read_text(), 20) for seed in range(15))
    assert patched > 150, "most edits should be patched, or this tests little"


def test_an_edit_keeps_every_other_statement_and_leaves_the_original_alone():
    text = (EXAMPLES / "attention.ttir").read_text()
    original = Source.of(text)
    before, copy = summary(original), WorkingCopy(original)
    draft = copy.revise(original.lines)
    earlier, at = set(draft.units[0].tree.statements), text.index("tt.dot %q") + len("tt.dot %q")
    revised = copy.revise(draft.lines.replaced(at, at, "typo"))
    assert [each.code for each in problems_of(revised)] == ["undefined-name"]
    assert [s.name for s in revised.units[0].tree.statements if s not in earlier] == ["tt.dot"]
    assert summary(original) == before


def test_a_brace_left_open_above_an_alias_reads_as_in_a_fresh_parse():
    text = (ROOT / "tests/data/scopes.mlir").read_text()
    copy, at = WorkingCopy(original := Source.of(text)), text.index("#row =")
    lines = original.lines.replaced(at, at, "  tt.func private @other(%a: i32) -> i32 {\n")
    assert summary(copy.revise(lines)) == summary(Source.of(lines.text))
