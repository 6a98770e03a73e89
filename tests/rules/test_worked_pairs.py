"""Each worked "before" gets its fix, with the advice that a run on a GPU bears out."""

import pytest

from support.kit import CASES, EXAMPLES, KERNELS, REWRITES, found
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.targets.instructions import InstructionKind


def fix_of(analysis, code):
    (fix,) = {fix.edits: fix for fix in analysis.fixes() if fix.code == code}.values()
    return fix


@pytest.mark.parametrize(
    ("name", "code", "severity", "standing", "said"),
    [
        (
            "noop.sm90",
            "noop-convert",
            "hint",
            Standing.RECOMMENDED,
            "no change in the compiled cost",
        ),
        (
            "hoist-convert.sm90",
            "hoist-convert",
            "warning",
            Standing.RECOMMENDED,
            "-1 barrier per iteration",
        ),
        (
            "hoist-local-load.sm90",
            "hoist-convert",
            "warning",
            Standing.RECOMMENDED,
            "shared accesses per iteration",
        ),
        (
            "epilogue.sm90",
            "epilogue-convert",
            None,
            Standing.DOUBTFUL,
            "narrows stores from 128 to 32 bits",
        ),
        ("branch-elementwise.sm90", "uniform-branch", "hint", Standing.OPTIONAL, "warp-uniform"),
        ("branch-elementwise.gfx942", "uniform-branch", "hint", Standing.OPTIONAL, "warp-uniform"),
        ("branch-fa-rescale.sm90", "uniform-branch", "hint", Standing.OPTIONAL, "warp-uniform"),
        (
            "branch-fma-trap.sm90",
            "uniform-branch",
            "hint",
            Standing.DOUBTFUL,
            "proved up to rounding",
        ),
    ],
)
def test_each_before_gets_its_fix(kit, name, code, severity, standing, said):
    analysis = kit.complete(REWRITES / f"{name}.before.ttgir")
    fix = fix_of(analysis, code)
    assert {each[1] for each in found(analysis, code)} == {severity} - {None}
    assert fix.standing is standing
    assert said in fix.title
    assert fix.refactoring == (code == "epilogue-convert")
    assert found(kit.check(apply_edits(analysis.source.text, fix.edits)), code) == []


@pytest.mark.parametrize(
    ("fusion", "standing"), [(True, Standing.DOUBTFUL), (False, Standing.OPTIONAL)]
)
def test_a_fix_that_only_changes_fusion_is_exact_when_fusion_is_off(kit, fusion, standing):
    path = REWRITES / "branch-fma-trap.sm90.before.ttgir"
    (offer,) = next(iter(kit.check(path, options={"enable_fp_fusion": fusion}).offers.values()))
    assert offer.standing is standing


def test_attentions_rescale_gets_one_vote_for_its_rows(kit):
    analysis = kit.complete(REWRITES / "branch-fa-rescale.sm90.before.ttgir")
    (build,) = kit.builds(
        apply_edits(analysis.source.text, fix_of(analysis, "uniform-branch").edits)
    )
    assert len(build.ptx.owners_of(InstructionKind.VOTE)) == 1


def test_selects_on_one_condition_share_a_branch_on_their_false_side(kit):
    analysis = kit.complete(KERNELS / "two_selects.sm90.ttgir")
    fixed = apply_edits(analysis.source.text, fix_of(analysis, "uniform-branch").edits)
    assert (fixed.count("scf.if"), fixed.count("arith.xori")) == (1, 1)
    assert '%y, %z = "tt.map_elementwise"' in fixed
    assert "`%small` is true in all its lanes" in analysis.findings()[0].message


@pytest.mark.parametrize(
    "change",
    [
        {
            "tt.store %z_at, %z :": "tt.store %z_at, %cos :",
            "tt.store %y_at, %y :": "tt.store %y_at, %sin :",
        },
        {"math.log": "math.absf", "math.sin": "math.floor", "math.cos": "math.ceil"},
    ],
    ids=["an arm with another use", "a cheap arm"],
)
def test_no_branch(kit, change):
    text = (KERNELS / "two_selects.sm90.ttgir").read_text()
    for old, new in change.items():
        text = text.replace(old, new)
    assert found(kit.complete(text)) == []


def test_a_branch_that_the_compiler_removes_is_not_offered(kit):
    text = (
        (KERNELS / "two_selects.sm90.ttgir")
        .read_text()
        .replace("arith.cmpf olt", "arith.cmpf true")
    )
    assert kit.check(text).offers.popitem()[1], "the rule proposes it"
    assert found(kit.complete(text)) == []


def attention_reading_q_at_each_dot():
    """The AMD example, with Q read from shared memory in the loop and in the peeled iteration."""
    lines = (EXAMPLES / "gfx942/attention.ttgir").read_text().splitlines(keepends=True)
    read = next(line for line in lines if "ttg.local_load %q" in line)
    name = read.split()[0]
    dots = [line for line in lines if f"tt.dot {name}," in line]
    assert len(dots) == 2
    text = "".join(lines).replace(read, "")
    for dot in dots:
        text = text.replace(dot, "  " + read + dot)
    return text


def test_q_is_hoisted_on_amd_and_its_shared_memory_is_freed(kit):
    text = attention_reading_q_at_each_dot()
    analysis = kit.complete(text)
    fix = fix_of(analysis, "hoist-convert")
    fixed = apply_edits(text, fix.edits)
    assert fix.recommended
    assert fixed.count("ttg.local_load %q") == 1
    assert fixed.index("ttg.local_load %q") < fixed.index("ttg.local_alloc : ()")
    (before,), (after,) = analysis.finished_builds(), kit.builds(fixed)
    assert before.resources.shared_bytes - after.resources.shared_bytes == 128 * 64 * 2
    assert "-16 KiB shared" in fix.title


def test_a_hoist_that_spills_is_an_action_with_no_diagnostic(kit):
    analysis = kit.complete(
        REWRITES / "hoist-local-load.sm90.before.ttgir", options={"maxnreg": 200}
    )
    fix = fix_of(analysis, "hoist-convert")
    assert (found(analysis, "hoist-convert"), fix.standing) == ([], Standing.DOUBTFUL)
    assert "of spills" in fix.title
    # A fix in Python starts from these.
    assert [fix.answers(each) for each in analysis.unreported() if each.code == fix.code] == [True]


def test_an_amd_epilogue_of_several_ops_is_stored_with_no_shared_memory(kit):
    analysis = kit.complete(KERNELS / "epilogue.gfx942.ttgir")
    fix = fix_of(analysis, "epilogue-convert")
    (finding,) = (each for each in analysis.findings() if each.code == "epilogue-convert")
    assert (finding.severity, fix.recommended) == ("warning", True)
    assert "from the compile, not from a run" in finding.message
    (after,) = kit.builds(apply_edits(analysis.source.text, fix.edits))
    assert analysis.finished_builds()[0].resources.shared_bytes > 0
    assert after.resources.shared_bytes == 0


def test_a_promise_of_contiguity_never_outlives_its_layout(kit):
    text = (KERNELS / "epilogue.gfx942.ttgir").read_text()
    text = text.replace(
        "sizePerThread = [1, 4], threadsPerWarp = [4, 16]",
        "sizePerThread = [1, 8], threadsPerWarp = [8, 8]",
    )
    text = text.replace("%mask {contiguity = 4", "%mask {contiguity = 8")
    (offer,) = next(iter(kit.check(text).offers.values()))
    promised = {
        v.rewrite.title: v.after.module.ops[-2].integer("contiguity") for v in offer.variants
    }
    assert promised == {
        "Store through a shuffle from the mfma layout": 8,
        "Store straight from the mfma layout": 4,
    }
    assert "through a shuffle" in fix_of(kit.complete(text), "epilogue-convert").title


def test_a_function_that_cannot_be_compiled_gets_an_estimate(kit):
    text = (
        (REWRITES / "hoist-convert.sm90.before.ttgir")
        .read_text()
        .replace("tt.func public", "tt.func private")
    )
    fix = fix_of(kit.complete(text), "hoist-convert")
    assert (
        fix.title
        == "Hoist convert out of loop (estimated: -1 convert across warps per iteration, +1 convert across warps)"
    )


def test_tritons_pass_is_offered_too_and_keeps_names(kit):
    snapshot = kit.snapshot(CASES / "convert_three_kinds.ttgir", listings=False)
    kit.run(snapshot.complete())
    analysis = kit.run(snapshot.explore())
    (fix,) = (
        each for each in analysis.fixes() if "Triton's remove-layout-conversions" in each.title
    )
    fixed = apply_edits(analysis.source.text, fix.edits)
    assert fix.standing is Standing.MANUAL
    assert "-2 KiB shared" in fix.title
    assert "convert_layout" not in fixed
    assert "%x = tt.load %p : tensor<32x16x!tt.ptr<f32>, #src>\n" in fixed
    assert kit.check(fixed).checked_with
