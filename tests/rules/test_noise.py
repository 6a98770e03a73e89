"""One cause is one finding, and its severity follows from its share of the time."""

import json
import re

import pytest

from support.kit import CASES, REWRITES, found, line_of, line_with, warplens
from support.measuring import AT_THE_ROOF, FAR_FROM_THE_ROOF, write_profile
from warplens_passes.base.findings import Share
from warplens_passes.rules.framework.registry import all_rules

NARROW = "narrow-access"
COPY = """\
#row = #ttg.blocked<{sizePerThread = [8], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
!indices = tensor<1024xi32, #row>
!pointers = tensor<1024x!tt.ptr<f16>, #row>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f16>, %y: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
    %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : !indices
    %j = tt.make_range {start = 1024 : i32, end = 2048 : i32} : !indices
    %xs = tt.splat %x : !tt.ptr<f16> -> !pointers
    %ys = tt.splat %y : !tt.ptr<f16> -> !pointers
    %p = tt.addptr %xs, %i : !pointers, !indices
    %q = tt.addptr %xs, %j : !pointers, !indices
    %r = tt.addptr %ys, %i : !pointers, !indices
    %a = tt.load %p : !pointers
    %b = tt.load %q : !pointers
    %sum = arith.addf %a, %b : tensor<1024xf16, #row>
    tt.store %r, %sum : !pointers
    tt.return
  }
}
"""
FIRST, SECOND = line_with(COPY, "%a ="), line_with(COPY, "%b =")


def profiled(folder, text, percents, excess=0, roofs=FAR_FROM_THE_ROOF):
    """It saves the text with a profile in which the ops on these lines take so much of the time."""
    path = folder / "k.ttgir"
    path.write_text(text)
    stalls = {line: {"long_scoreboard": samples} for line, samples in percents.items()}
    write_profile(path, "k", stalls, excess, roofs)
    return path


def only(analysis, code):
    (finding,) = (each for each in analysis.findings() if each.code == code)
    return finding


def related_lines(analysis, finding):
    return [line_of(analysis, each.span.start) for each in finding.related]


def test_one_argument_behind_two_accesses_is_one_finding_with_a_fix_at_each(kit):
    analysis = kit.complete(COPY)
    finding = only(analysis, NARROW)
    lines = [line_of(analysis, finding.span.start), *related_lines(analysis, finding)]
    assert (sorted(lines), finding.severity) == ([FIRST, SECOND], "warning")
    fixes = [each for each in analysis.fixes() if each.answers(finding)]
    assert [line_of(analysis, each.span.start) for each in fixes] == [FIRST, SECOND]


def test_two_arguments_are_two_findings(kit):
    text = COPY.replace(" {tt.divisibility = 16 : i32}", "")
    findings = [each for each in kit.findings(text).findings() if each.code == NARROW]
    assert [len(each.places) for each in findings] == [2, 1]


def test_a_product_is_blamed_on_the_factor_that_needs_a_promise_anyway(kit):
    text = COPY.replace(
        "%x: !tt.ptr<f16>", "%a0: i32, %b0: i32, %w: !tt.ptr<f16> {tt.divisibility = 16 : i32}"
    )
    offset = "%ab = arith.muli %a0, %b0 : i32\n    %at = arith.addi %ab, %b0 : i32\n"
    text = text.replace(
        "%xs =", f"{offset}    %x = tt.addptr %w, %at : !tt.ptr<f16>, i32\n    %xs ="
    )
    said = only(kit.findings(text), NARROW).message
    assert "`%b0`" in said and "`%a0`" not in said


# Widening 16 bits to 128 is taken to save 44% of an access's time.
@pytest.mark.parametrize(
    ("first", "second", "severity", "line"),
    [(14, 16, "warning", SECOND), (9, 5, "info", FIRST), (1, 2, "hint", SECOND)],
)
def test_the_costliest_place_leads_and_the_sum_sets_the_severity(
    kit, tmp_path, first, second, severity, line
):
    analysis = kit.findings(profiled(tmp_path, COPY, {FIRST: first, SECOND: second}))
    assert found(analysis, NARROW) == [(NARROW, severity, line)]
    share = only(analysis, NARROW).share
    assert share.is_measured and share.of_kernel == pytest.approx((first + second) * 0.004375)


@pytest.mark.parametrize(("silenced", "left"), [(FIRST, SECOND), (SECOND, FIRST)])
def test_a_silenced_place_goes_with_its_share(kit, tmp_path, silenced, left):
    lines = COPY.split("\n")
    lines[silenced - 1] += f" // warplens: ignore[{NARROW}]"
    analysis = kit.findings(profiled(tmp_path, "\n".join(lines), {FIRST: 16, SECOND: 14}))
    assert found(analysis, NARROW) == [(NARROW, "info", left)]
    assert only(analysis, NARROW).related == ()


@pytest.mark.parametrize(("second_line", "findings"), [(7, 1), (8, 2)])
def test_copies_of_one_source_line_are_one_finding(kit, second_line, findings):
    text = COPY.replace("%x: !tt.ptr<f16>", "%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}")
    text = text.replace("start = 0 : i32, end = 1024", "start = 1 : i32, end = 1025")
    text = text.replace("start = 1024 : i32, end = 2048", "start = 1025 : i32, end = 2049")
    text = re.sub(r"(%a = .*)", r'\1 loc("k.py":7:4)', text)
    text = re.sub(r"(%b = .*)", rf'\1 loc("k.py":{second_line}:4)', text)
    loads = [each for each in found(kit.findings(text), NARROW) if each[2] in (FIRST, SECOND)]
    assert len(loads) == findings
    # No promise mends a constant, so however much it costs, it is no warning.
    assert "warning" not in [severity for _, severity, _ in loads]


def test_check_hides_hints_and_follows_the_profile(tmp_path):
    path = profiled(tmp_path, COPY, {FIRST: 1, SECOND: 2})
    assert warplens("check", path).stdout == "Checked 1 file: 1 hint (hidden; use --hints).\n"
    assert f"k.ttgir:{SECOND}:10: hint:" in warplens("check", path, "--hints").stdout
    assert f"k.ttgir:{SECOND}:10: hint:" in warplens("check", path, "--select", NARROW).stdout
    # The report has been cached by now.
    profiled(tmp_path, COPY, {FIRST: 60, SECOND: 20})
    for _ in range(2):
        (file,) = json.loads(warplens("check", path, "--format=json").stdout)["files"]
        shares = [(each["severity"], each["share"]) for each in file["diagnostics"]]
        assert shares == [("warning", {"of_kernel": 0.35, "measured": True})]


def test_check_ends_with_the_worst_findings(tmp_path):
    text = COPY.replace(" {tt.divisibility = 16 : i32}", "")
    profiled(tmp_path, text, {FIRST: 16, SECOND + 2: 80})
    (tmp_path / "later.ttgir").write_text(COPY.replace("addf %a", "addf %none"))
    assert warplens("check", "k.ttgir", "later.ttgir", cwd=tmp_path).stdout.splitlines()[-5:] == [
        "Worst findings, with their share of the kernel's time:",
        "  error                  undefined-name  later.ttgir:15",
        "  warning  35% measured  narrow-access   k.ttgir:16",
        "  info     7% measured   narrow-access   k.ttgir:13",
        "Checked 2 files: 1 error, 1 warning, 1 note.",
    ]


def test_shares_of_two_loops_dont_add_up():
    shares = [Share(0.03, 0.06, loop=10), Share(0.02, 0.05, loop=90), Share(0.01, 0.02, loop=10)]
    total = Share.total(shares)
    assert (total.of_kernel, total.of_loop, total.loop) == pytest.approx((0.06, 0.08, 10))


def test_a_kernel_at_the_memorys_roof_gets_only_a_note(kit, tmp_path):
    analysis = kit.findings(profiled(tmp_path, COPY, {FIRST: 60}, roofs=AT_THE_ROOF))
    assert found(analysis, NARROW) == [(NARROW, "info", FIRST)]


def test_targets_share_a_finding_which_quotes_each(kit):
    ttir = re.sub(r"#row = .*|, #row| attributes \{.*?\}", "", COPY)
    finding = only(kit.findings(ttir, targets=["cuda:90", "hip:gfx942"]), NARROW)
    said = finding.message, *(each.message for each in finding.related)
    assert {target for each in said for target in re.findall(r"\((\w+):", each)} == {"cuda", "hip"}


BANKS = "bank-conflict"
ONE_READ = (
    all_rules()[BANKS]
    .example.bad.replace(
        "    tt.store %p, %tile", "    %read = tt.load %p : !pointers\n    tt.store %p, %tile"
    )
    .replace("module ", "!pointers = tensor<32x32x!tt.ptr<f32>, #down>\nmodule ")
)
READ = line_with(ONE_READ, "%tile =")


@pytest.mark.parametrize(
    ("samples", "excess", "severity"), [(90, 3, "warning"), (2, 3, "hint"), (90, 0, "hint")]
)
def test_a_conflict_is_graded_by_what_the_gpu_counted(kit, tmp_path, samples, excess, severity):
    analysis = kit.findings(profiled(tmp_path, ONE_READ, {READ: samples}, excess))
    assert found(analysis, BANKS) == [(BANKS, severity, READ)]
    assert ("the GPU counted none" in only(analysis, BANKS).message) == (not excess)


def test_a_conflict_stays_silenced_once_it_is_compiled(kit):
    text = re.sub(r"(%tile = .*)", rf"\1 // warplens: ignore[{BANKS}]", ONE_READ)
    assert found(kit.findings(text), BANKS) == []


LOOPED = "convert-in-loop"
IN_A_LOOP = all_rules()[LOOPED].example.bad
MOVED = line_with(IN_A_LOOP, "%moved =")


@pytest.mark.parametrize(
    ("is_dump", "samples", "severity"),
    [(False, 30, "warning"), (True, 30, "info"), (True, 5, "hint")],
)
def test_a_layout_that_triton_chose_has_no_remedy(kit, tmp_path, is_dump, samples, severity):
    if is_dump:
        (tmp_path / "k.ttir").write_text("module {}\n")
    analysis = kit.findings(profiled(tmp_path, IN_A_LOOP, {MOVED: samples}))
    assert found(analysis, LOOPED) == [(LOOPED, severity, MOVED)]


def test_a_round_trip_in_a_loop_is_one_finding(kit):
    trip = """\
      %there = ttg.convert_layout %tile : tensor<512xf32, #four> -> tensor<512xf32, #sum>
      %moved = ttg.convert_layout %there : tensor<512xf32, #sum> -> tensor<512xf32, #four>
      %next = arith.addf %sum, %moved : tensor<512xf32, #four>
      scf.yield %next : tensor<512xf32, #four>
    }
    tt.store %p, %total"""
    head, rest = IN_A_LOOP.split("      %moved =")
    text = head.replace("f32, #sum>", "f32, #four>") + trip + rest.split("%p, %back")[1]
    codes = LOOPED, "noop-convert"
    assert found(kit.complete(text), *codes) == [("noop-convert", "warning", MOVED + 1)]
    finding = only(kit.findings(text, ignore=["noop-convert"]), LOOPED)
    assert len(finding.places) == 2


@pytest.mark.parametrize(("samples", "severity"), [(10, "warning"), (1, "hint")])
def test_a_proved_fix_is_graded_by_the_profile(kit, tmp_path, samples, severity):
    text = (CASES / "convert_three_kinds.ttgir").read_text()
    kernel = re.search(r"@(\w+)", text)[1]
    (tmp_path / "k.ttgir").write_text(text)
    write_profile(tmp_path / "k.ttgir", kernel, {16: {"barrier": samples}}, 0, FAR_FROM_THE_ROOF)
    finding = only(kit.complete(tmp_path / "k.ttgir"), "noop-convert")
    assert (finding.severity, finding.share.is_measured) == (severity, True)
    assert finding.share.of_kernel == pytest.approx(samples / 100)


def test_a_refactoring_is_offered_with_no_diagnostic_before_it_has_a_price(kit):
    results = kit.run(kit.snapshot(REWRITES / "epilogue.sm90.before.ttgir").check())
    assert found(results, "epilogue-convert") == []
    assert "epilogue-convert" in [each.code for each in results.fixes()]
