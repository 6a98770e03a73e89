"""Only a few fixes are proved and compiled unasked, and the rest when the user asks."""

from collections import Counter

import pytest

from support.kit import REWRITES, ROOT, found
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.compiler.toolchain import Toolchain
from warplens_passes.fixes.applying import Selection

BRANCH = REWRITES / "branch-elementwise.sm90.before.ttgir"
HEADER, BODY = (ROOT / "tests/data/kernels/many_fixes.ttgir").read_text().split("    %k0_cst", 1)


@pytest.fixture
def jobs(monkeypatch):
    """It counts the distinct texts that Triton is given for each kind of job."""
    counts, seen, run = Counter(), set(), Toolchain.run

    async def counted(self, job, seconds):
        counts[type(job).__name__] += str(job) not in seen
        seen.add(str(job))
        return await run(self, job, seconds)

    monkeypatch.setattr(Toolchain, "run", counted)
    return counts


def repeated(times):
    """Each copy has two converts that do nothing."""
    body, end = f"    %k0_cst{BODY}".split("    tt.return")
    return HEADER + "".join(body.replace("%k0", f"%k{n}") for n in range(times)) + "tt.return" + end


@pytest.mark.slow
def test_the_work_is_bounded_and_every_finding_is_still_given(kit, jobs):
    results = kit.run(kit.snapshot(repeated(24), listings=False).complete())
    (finding,) = (each for each in results.findings() if each.code == "noop-convert")
    assert len(finding.places) == 2 * 24
    assert jobs["CompileJob"] == 1 and jobs["VerifyJob"] <= 2 + 16
    last = results.fixes()[-1]
    assert (last.standing, last.edits) == (Standing.UNVETTED, ())


def test_a_fix_that_may_be_worth_having_is_priced_unasked(kit, jobs):
    results = kit.run(kit.snapshot(REWRITES / "hoist-convert.sm90.before.ttgir").complete())
    assert any(fix.recommended and "estimated" not in fix.title for fix in results.fixes())
    assert 1 < jobs["CompileJob"] <= 1 + 4


def test_a_hint_is_proved_and_priced_only_on_request(kit, jobs):
    snapshot = kit.snapshot(BRANCH, listings=False)
    (waiting,) = kit.run(snapshot.complete()).fixes()
    assert [each[:2] for each in found(snapshot.results)] == [("uniform-branch", "hint")]
    assert (waiting.edits, jobs["CompileJob"]) == ((), 1)
    outcome = kit.run(snapshot.fix_all(Selection()))
    assert (outcome.applied, jobs["CompileJob"]) == ([], 1)
    (fix,) = kit.run(snapshot.request_fixes(waiting.span)).fixes()
    assert fix.standing is Standing.OPTIONAL and "registers" in fix.title
    assert "vote.sync" in apply_edits(snapshot.source.text, fix.edits)


def test_naming_a_rule_asks_for_its_fixes(kit):
    (fix,) = kit.run(kit.snapshot(BRANCH, select=["uniform-branch"]).complete()).fixes()
    assert fix.edits and "registers" in fix.title
