"""One cause is one finding, and its severity follows from its share of the time."""

import json
import re

import pytest

from support.kit import found, line_of, line_with, warplens
from support.measuring import FAR_FROM_THE_ROOF, write_profile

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
    assert (line_of(analysis, finding.span.start), finding.severity) == (FIRST, "warning")
    assert related_lines(analysis, finding) == [SECOND]
    fixes = [each for each in analysis.fixes() if each.answers(finding)]
    assert [line_of(analysis, each.span.start) for each in fixes] == [FIRST, SECOND]


def test_two_arguments_are_two_findings(kit):
    text = COPY.replace(" {tt.divisibility = 16 : i32}", "")
    assert [line for *_, line in found(kit.findings(text), NARROW)] == [FIRST, SECOND + 2]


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
