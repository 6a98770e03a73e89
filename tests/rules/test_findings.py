"""Each kind of finding: the known case with the compiler's figures, then the other vendor."""

import json
import re

import pytest

from support import kernels
from support.kernels import ir_of
from support.kit import CASES, EXAMPLES, KERNELS, found, line_of
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.cost.registers import pressure
from warplens_passes.cost.shared_memory import buffer_map
from warplens_passes.cost.transfers import transfers
from warplens_passes.targets.table import TARGETS, matrices_for

EXPECTED = json.loads((CASES / "expected.json").read_text())
BOTH = pytest.mark.parametrize("target", ["sm_80", "gfx942"])


def messages(kit, what, code, **settings):
    analysis = kit.findings(what, **settings)
    return [f"{each.severity}: {each.message}" for each in analysis.findings() if each.code == code]


def on_amd(case):
    """The case for gfx942: each blocked layout gets twice the lanes, and half the warps."""

    def widen(layout):
        lanes, warps = (json.loads(each) for each in layout.groups())
        axis = warps.index(max(warps))
        lanes[axis], warps[axis] = lanes[axis] * 2, warps[axis] // 2
        return f"threadsPerWarp = {lanes}, warpsPerCTA = {warps}"

    text = (CASES / f"{case}.ttgir").read_text().replace("cuda:90", "hip:gfx942")
    text = text.replace('warp" = 32', 'warp" = 64').replace('warps" = 4', 'warps" = 2')
    return re.sub(r"threadsPerWarp = (\[.*?\]), warpsPerCTA = (\[.*?\])", widen, text)


@pytest.mark.parametrize(
    ("case", "severity", "facts"),
    [
        (
            "attn_spill_gfx942",
            "info",
            [
                "32 B per thread",
                "256 VGPRs",
                "0 B are stored and 20 B reloaded",
                "`%acc_23` (128x256xf32) takes 64",
                "assumes waves_per_eu=0",
            ],
        ),
        (
            "smem_over_limit_sm89",
            "error",
            ["147456 B", "101376 B", "98304 B at offset 0", "49152 B at offset 98304"],
        ),
        ("mask_blocks_vector", "warning", ["32 bits wide", "`%n` in the mask"]),
        (
            "wide_but_uncoalesced",
            "warning",
            ["4096 B apart", "32 separate 32 B sectors", "16 B of each"],
        ),
        ("load_not_pipelined", "warning", ["16 bits wide", "`%sa`"]),
        ("dot_mmav2_on_hopper", "info", ["16 `mma.sync.m16n8k16`", "M is 32"]),
        ("bank_conflict_column_read", "warning", ["32-way"]),
        ("crash_zero_phase", "error", ["`maxPhase`", "AllocateSharedMemoryNv"]),
    ],
)
def test_each_case_gives_its_code_on_its_line(kit, case, severity, facts):
    analysis, expected = kit.findings(CASES / f"{case}.ttgir"), EXPECTED[case]
    (finding,) = (
        each
        for each in analysis.findings()
        if (each.code, line_of(analysis, each.span.start)) == (expected["code"], expected["line"])
    )
    said = " ".join([finding.message, *(each.message for each in finding.related)])
    assert finding.severity == severity
    assert [fact for fact in facts if fact not in said] == []


def hints(kit, what):
    analysis = kit.findings(what)
    (build,) = analysis.finished_builds()
    return {line_of(analysis, op.start): str(cost) for op, cost in transfers(build).items()}


def test_the_cost_of_each_movement(kit):
    assert hints(kit, CASES / "convert_three_kinds.ttgir") == {
        12: "free",
        14: "shuffle ×4",
        16: "shared 2 KiB, 1 barrier",
        18: "shared 2 KiB, 2 barriers",
    }
    assert hints(kit, CASES / "reduce_hidden_smem.ttgir") == {
        20: "shared 2 KiB, 3 barriers",
        25: "shared 512 B, 2 barriers",
    }
    amd = hints(kit, CASES / "attn_spill_gfx942.ttgir")
    assert amd[89] == "shared 512 B, 2 barriers"
    assert amd[92].startswith("shared 16 KiB")
    assert amd[60].startswith("shuffle")


def test_the_map_has_each_buffer_and_scratch_space_with_its_lifetime(kit):
    analysis = kit.findings(CASES / "smem_over_limit_sm89.ttgir")
    buffers = buffer_map(analysis.finished_builds()[0].lowered)
    lines = [[line_of(analysis, op.statement.start) for op in (b.op, b.last)] for b in buffers]
    assert [(b.offset, b.size) for b in buffers] == [(98304, 49152), (0, 98304), (0, 8192)]
    assert [first for first, _ in lines] == [43, 44, 140]
    assert all(
        "local_dealloc" in analysis.source.text.split("\n")[last - 1] for _, last in lines[:2]
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/*.ttgir")), ids=str)
def test_the_map_and_the_live_registers_agree_with_the_totals(kit, path):
    (build,) = kit.builds(path)
    ends = [each.end for each in buffer_map(build.lowered)]
    assert max(ends, default=0) == build.resources.shared_bytes
    peak, allocated = pressure(build), build.resources.usage.registers
    assert not peak.estimated
    assert 0.6 * allocated <= peak.most <= allocated


def test_a_spill_on_nvidia(kit):
    text = ir_of(kernels.matmul, "sm_80", M=128, N=128)
    assert messages(kit, text, "register-spill") == []
    (said,) = messages(kit, text, "register-spill", options={"maxnreg": 96})
    assert re.match(r"warning: \d+ B per thread spill at 96 registers; inside loops", said)
    assert "(128x128xf32) takes 128" in said


def test_too_much_shared_memory_on_amd(kit):
    text = ir_of(kernels.matmul, "gfx942", K=256, num_stages=3)
    (said,) = messages(kit, text, "shared-memory-limit")
    assert said.startswith("error: the kernel can't launch: it needs 131072 B")
    assert "the limit is 65536 B" in said


def test_a_finding_on_assumed_options_is_a_note(kit):
    text = ir_of(kernels.matmul, "gfx942", K=512, stage="ttir")
    (said,) = messages(kit, text, "shared-memory-limit", targets=["gfx942"])
    assert said.startswith("info:")
    assert "assumes num_warps=4, num_stages=2" in said
    given = {"num_warps": 4, "num_stages": 2}
    (said,) = messages(kit, text, "shared-memory-limit", targets=["gfx942"], options=given)
    assert said.startswith("error:")


def test_a_convert_in_a_loop(kit):
    assert ("convert-in-loop", "hint", 89) in found(kit.findings(CASES / "attn_spill_gfx942.ttgir"))
    text = (KERNELS / "convert_in_loop.sm90.ttgir").read_text()
    (said,) = messages(kit, text, "convert-in-loop")
    assert "on every iteration: 2 KiB, 4 barriers" in said
    # Invariant, it is the other rule's to report.
    invariant = kit.findings(text.replace("convert_layout %acc", "convert_layout %x"))
    assert [code for code, *_ in found(invariant, "convert-in-loop", "hoist-convert")] == [
        "hoist-convert"
    ]


@BOTH
@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {"unaligned": ["n"]},
            "warning: this load is 16 bits wide, and could be 128: `%n` in the mask has no",
        ),
        (
            {"unaligned": ["sa"]},
            "warning: this load is 16 bits wide, and could be 128: `%sa` in the address has no",
        ),
        (
            {"unaligned": ["a"]},
            "warning: this load is 16 bits wide, and could be 128: `%a` in the address has no",
        ),
        ({"unaligned": ["n"], "WRAP": True}, "`%n` in the address and mask has no"),
        (
            {"SHIFT": 2},
            "this load is 32 bits wide, and could be 128: a constant in the address",
        ),
    ],
    ids=["a bound", "a stride", "a pointer", "a modulus", "a constant"],
)
def test_what_makes_an_access_narrow(kit, target, settings, said):
    (message,) = messages(kit, ir_of(kernels.copy, target, **settings), "narrow-access")
    assert said in message
    # No promise can mend a constant.
    assert "SHIFT" not in settings or message.startswith(("info", "hint"))


@BOTH
def test_an_access_that_cannot_be_wider_is_left_alone(kit, target):
    for text in (
        ir_of(kernels.copy, target),
        ir_of(kernels.copy, target, STEP=2),
        ir_of(kernels.gather, target),
    ):
        assert found(kit.findings(text), "narrow-access", "uncoalesced-access") == []


@pytest.mark.parametrize("stage", ["ttir", "ttgir"])
def test_the_promise_is_offered_and_never_applied_unasked(kit, stage):
    text = ir_of(kernels.copy, "sm_90", unaligned=["n"], stage=stage)
    fixes = kit.complete(text, targets=["sm_90"]).fixes()
    (fix,) = {each.edits: each for each in fixes if each.code == "narrow-access"}.values()
    assert fix.title.startswith("Promise that `%n` is a multiple of 16 (")
    assert "loads widen from 16 to 128 bits" in fix.title
    assert fix.standing is Standing.MANUAL
    assert apply_edits(text, fix.edits).count("tt.divisibility") == 4


def test_lanes_far_apart_on_amd(kit):
    text = on_amd("wide_but_uncoalesced").replace(
        "[32, 2], warpsPerCTA = [1, 2]", "[64, 1], warpsPerCTA = [1, 2]"
    )
    (finding,) = (e for e in kit.findings(text).findings() if e.code == "uncoalesced-access")
    assert len(finding.places) == 2
    (said,) = messages(kit, ir_of(kernels.copy, "gfx942", STEP=256), "uncoalesced-access")
    assert "4096 B apart, so one instruction touches 64 separate" in said


def test_an_unknown_pitch_proves_nothing(kit):
    text = (CASES / "wide_but_uncoalesced.ttgir").read_text().replace("32}) {", "32}, %s: i32) {")
    text = text.replace("arith.constant dense<1024> :", "tt.splat %s : i32 ->")
    assert {each[1] for each in found(kit.findings(text), "uncoalesced-access")} == {"info"}


@pytest.mark.parametrize(
    ("path", "title"),
    [
        (
            CASES / "bank_conflict_column_read.ttgir",
            "Swizzle with maxPhase = 32: from 32-way to no conflict",
        ),
        (
            KERNELS / "attention_8_warps.gfx942.ttgir",
            "Swizzle with vec = 4, maxPhase = 16: from 16-way to no conflict",
        ),
    ],
    ids=["NVIDIA", "AMD"],
)
def test_a_better_swizzle_removes_the_conflict(kit, path, title):
    analysis = kit.check(path)
    (fix,) = {
        each.edits: each for each in analysis.fixes() if each.code == "bank-conflict"
    }.values()
    assert fix.title.startswith(title)
    assert found(analysis, "bank-conflict")
    assert found(kit.check(apply_edits(analysis.source.text, fix.edits))) == []


def test_an_unpipelined_load_on_amd(kit):
    text = ir_of(kernels.matmul, "gfx942")
    assert found(kit.findings(text), "unpipelined-load") == []
    # With no pipelining at all, no load stands out.
    assert (
        found(kit.findings(ir_of(kernels.matmul, "gfx942", num_stages=1)), "unpipelined-load") == []
    )
    # B's tile is converted straight for the dot, not stored for the next iteration.
    loop = text[text.index("scf.for") :]
    _, (tile, source) = re.findall(r"ttg.local_store (%\w+), %\w+ : (tensor<.*?>) ->", loop)
    operand, wanted = re.findall(r"(%\w+) = ttg.local_load .* -> (tensor<.*>) loc", loop)[1]
    dot = re.search(r"%\w+ = tt.dot .*", loop)[0]
    direct = (
        f"%now = ttg.convert_layout {tile} : {source} -> {wanted}\n{dot.replace(operand, '%now')}"
    )
    (said,) = messages(kit, text.replace(dot, direct), "unpipelined-load")
    # No cause is known, and so no remedy.
    assert said.startswith("info: the dot waits for this load")


@pytest.mark.parametrize(
    ("target", "settings", "said"),
    [
        (
            "sm_80",
            {"element": "fp32"},
            "multiply-adds, not matrix instructions: its inputs are f32 with IEEE",
        ),
        ("sm_80", {"element": "fp32", "P": "tf32"}, None),
        ("sm_90", {"num_warps": 2}, "not `wgmma`: it has 2 warps"),
        ("sm_100", {"M": 32}, "not `tcgen05.mma`: M is 32"),
        ("sm_120", {"M": 32}, None),
        ("gfx1100", {"element": "fp32", "M": 32, "N": 32}, "no matrix instruction for f32"),
        ("gfx942", {"element": "fp32"}, None),
        ("gfx950", {"K": 8}, "twice the depth: K is 8, under 16"),
    ],
)
def test_slow_dots(kit, target, settings, said):
    reported = messages(kit, ir_of(kernels.matmul, target, num_stages=1, **settings), "slow-dot")
    assert [said in each for each in reported] == [True] * bool(said)


@pytest.mark.parametrize(
    ("case", "old", "new", "compiled"),
    [
        (CASES / "bank_conflict_column_read.ttgir", "perPhase = 1", "perPhase = 0", False),
        (CASES / "load_not_pipelined.ttgir", "vec = 8", "vec = 3", True),
        (
            CASES / "dot_mmav2_on_hopper.ttgir",
            "warpsPerCTA = [1, 4]",
            "warpsPerCTA = [1, 3]",
            False,
        ),
        (CASES / "attn_spill_gfx942.ttgir", "maxPhase = 1,", "maxPhase = 0,", True),
    ],
)
def test_a_crash_is_put_on_the_parameter(kit, case, old, new, compiled):
    unused = "#unused = #ttg.swizzled_shared<{vec = 3, perPhase = 1, maxPhase = 1, order = [0]}>\n"
    text = unused + case.read_text().replace(old, new, 1)
    analysis = kit.findings(text) if compiled else kit.check(text)
    (error,) = (each for each in analysis.findings() if each.severity == "error")
    assert (error.code, text[slice(*error.span)], error.related) == (
        "compiler-crash",
        new.rstrip(","),
        (),
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ttir")), ids=lambda path: path.name)
def test_the_examples_have_no_warnings_on_any_target_with_matrix_units(kit, path, stride):
    targets = [str(each) for each in TARGETS if matrices_for(each)][::stride]
    analysis = kit.findings(path, targets=targets)
    assert len(analysis.figures()) == len(targets)
    assert [each for each in found(analysis) if each[1] in ("warning", "error")] == []


def test_select_ignore_and_severity(kit):
    path = CASES / "load_not_pipelined.ttgir"
    assert {each[0] for each in found(kit.findings(path, select=["narrow-access"]))} == {
        "narrow-access"
    }
    analysis = kit.findings(
        path, ignore=["narrow-access", "epilogue-convert"], severity={"unpipelined-load": "error"}
    )
    assert found(analysis) == [("unpipelined-load", "error", 61)]
    broken = path.read_text().replace("tt.load %ap_40", "tt.load %none")
    assert found(kit.check(broken, select=["slow-dot"])) == [("undefined-name", "error", 61)]


def test_a_tile_that_is_written_read_and_pipelined_counts_once(kit):
    (build,) = kit.builds(EXAMPLES / "attention.ttir", targets=["gfx942"])
    loads = [cost.shared_bytes for op, cost in transfers(build).items() if op.name == "tt.load"]
    assert sorted(loads) == [64 * 64 * 2, 64 * 64 * 2, 128 * 64 * 2]
