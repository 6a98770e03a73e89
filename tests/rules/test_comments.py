"""No fix loses or repeats a comment, and each comment stays with its code."""

import itertools
import re

import pytest

from support.kit import CASES, KERNELS, REWRITES, ROOT
from warplens_grammar.edits import apply_edits
from warplens_passes.base.settings import Settings
from warplens_passes.fixes import offers
from warplens_passes.fixes.applying import Selection
from warplens_passes.rules.framework.registry import all_rules, ask_rules

INNER = ROOT / "tests/data/fixes/fix-inner-comments.ttgir"
INPUTS = {
    "bank-conflict": [CASES / "bank_conflict_column_read.ttgir"],
    "epilogue-convert": [
        KERNELS / "epilogue.gfx942.ttgir",
        REWRITES / "epilogue.sm90.before.ttgir",
    ],
    "hoist-convert": [
        KERNELS / "late_converts.sm90.ttgir",
        REWRITES / "hoist-local-load.sm90.before.ttgir",
    ],
    "noop-convert": [REWRITES / "noop.sm90.before.ttgir", CASES / "convert_three_kinds.ttgir"],
    "uniform-branch": [
        KERNELS / "two_selects.sm90.ttgir",
        REWRITES / "branch-fa-rescale.sm90.before.ttgir",
    ],
}


def commented(text, style):
    """Each line gets a numbered comment above it and after it, and some styles add more."""
    lines = [
        line for line in text.splitlines() if line.strip() and not line.strip().startswith("//")
    ]
    if style == "shared lines":
        lines = [" ".join(lines[at : at + 2]) for at in range(0, len(lines), 2)]
    text = "".join(f"// note @@\n{line} // note @@\n" for line in lines)
    if style in ("inside", "CRLF"):
        text = re.sub(r"(?<= :)(?= tensor)|(?<=,)(?= #\w+>)|(?<=loc\()", " // note @@\n", text)
    numbers = itertools.count()
    text = re.sub("@@", lambda _: str(next(numbers)), text)
    return text.replace("\n", "\r\n") if style == "CRLF" else text


def comments(text):
    return sorted(re.findall(r"//[^\r\n]*", text))


def test_every_rule_with_a_fix_has_inputs():
    assert INPUTS.keys() == {code for code, rule in all_rules().items() if rule.rewrites}


@pytest.mark.parametrize("style", ["around", "inside", "shared lines", "CRLF"])
@pytest.mark.parametrize(("code", "path"), [(c, p) for c, paths in INPUTS.items() for p in paths])
def test_every_comment_is_there_once(kit, code, path, style):
    text = commented(path.read_text(), style)
    reading = kit.reading(text)
    context = offers.rule_context(reading, Settings())
    rewrites = ask_rules(lambda r: r.rewrites, context) + ask_rules(lambda r: r.variants, context)
    results = {apply_edits(text, each.edits) for each in rewrites if each.code == code}
    assert results
    for result in results:
        assert comments(result) == comments(text)
        assert all(each.module for each in kit.verify(result).readings.values())


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("operation", ["math.absf", "math.floor"])
def test_comments_stay_with_their_code(kit, force, operation):
    # After `absf` the condition is never true, and the compiler would remove the branch.
    text = INNER.read_text().replace("math.absf", operation)
    fixed = kit.run(kit.snapshot(text).fix_all(Selection(force=force))).text
    assert comments(fixed) == comments(text)
    lines = [line.strip() for line in fixed.splitlines()]
    start = lines.index("// why we convert: é")
    assert lines[start + 1 : start + 4] == [
        "// inner comment one",
        "// inner comment two",
        "// trailing y",
    ]
    assert ("scf.if" in fixed) == (force and operation == "math.floor")
    start = lines.index("// The slow path:")
    assert re.fullmatch(
        r"%\S+ = math.erf .* // erf first\n// then the log\n"
        r"%\S+ = math.log .* // log second\n%\S+ = arith.select .* // pick",
        "\n".join(lines[start + 1 : start + 5]),
    )


def test_tritons_pass_keeps_comments_too(kit):
    text = commented((CASES / "convert_three_kinds.ttgir").read_text(), "around")
    snapshot = kit.snapshot(text, listings=False)
    kit.run(snapshot.complete())
    (fix,) = (f for f in kit.run(snapshot.explore()).fixes() if "Triton's remove-layout" in f.title)
    fixed = apply_edits(text, fix.edits)
    assert comments(fixed) == comments(text)
    before, after = (
        re.search(r"(//.*)\n.*tt\.load.*(//.*)", each).groups() for each in (text, fixed)
    )
    assert after == before
    assert kit.check(fixed).checked_with
