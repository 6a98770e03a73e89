"""Actions that carry a label in place of a proof, tried with a rule that is made for the test."""

import pytest

from support import kernels
from support.kernels import ir_of
from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Standing
from warplens_passes.fixes.applying import Selection
from warplens_passes.gpu.tune.remedies import actions
from warplens_passes.rewrite.rewrite import Action
from warplens_passes.rewrite.warrant import Warrant
from warplens_passes.rules.framework.manual import explanations
from warplens_passes.rules.framework.registry import all_rules
from warplens_passes.rules.framework.rule import Example, Rule

CODE = "made-up"
TEXT = ir_of(kernels.copy, "gfx942", unaligned=["n"])


@pytest.fixture
def use_rule(monkeypatch):
    def use(warrant=Warrant.PROMISE, idle="", attribute="tt.divisibility"):
        def store(context):
            return next(op for op in context.lowered.ops if "store" in op.name)

        def size(context):
            return next(each for each in context.lowered.kernel.body.arguments if each.name == "%n")

        def findings(context):
            if attribute not in size(context).attributes:
                yield context.finding(CODE, store(context), "it is slow")

        def actions(context):
            argument = size(context)
            yield Action(
                op=store(context),
                title="Align it",
                warrant=warrant,
                caveat="a = b",
                change=lambda editor: editor.set_argument_integer(argument, attribute, 16),
                idle=lambda before, after: idle,
            )

        rule = Rule(code=CODE, page="", example=Example(""), findings=findings, actions=actions)
        monkeypatch.setitem(explanations(), CODE, "")
        monkeypatch.setitem(all_rules(), CODE, rule)

    return use


def own(results):
    return [each for each in results.fixes() if each.code == CODE]


@pytest.mark.parametrize(
    ("warrant", "label"), [(Warrant.PROMISE, "not proved"), (Warrant.IDENTITY, "changes rounding")]
)
def test_an_action_is_labelled_and_priced_on_request(kit, use_rule, warrant, label):
    use_rule(warrant)
    snapshot = kit.snapshot(TEXT, listings=False)
    (waiting,) = own(kit.run(snapshot.complete()))
    assert waiting.title == f"Align it (priced on request; {label}: a = b)"
    assert (waiting.standing, waiting.edits) == (Standing.UNVETTED, ())
    (fix,) = own(kit.run(snapshot.request_actions(waiting.span)))
    assert fix.standing is Standing.NAMED
    assert "widen from 16 to 128 bits" in fix.title and fix.title.endswith(f"; {label}: a = b)")
    assert apply_edits(TEXT, fix.edits).count("tt.divisibility") == 4


def test_only_the_name_of_its_rule_applies_it(kit, use_rule):
    use_rule()
    snapshot = kit.snapshot(TEXT, listings=False)
    forced = kit.run(snapshot.fix_all(Selection(force=True, lists_all=True)))
    assert forced.text == TEXT
    assert [each.standing for each in forced.withheld if each.code == CODE] == [Standing.NAMED]
    named = kit.run(snapshot.fix_all(Selection([CODE])))
    assert [each.code for each in named.applied] == [CODE]
    assert named.text.count("tt.divisibility") == 4


def test_one_that_leaves_its_cause_is_dropped(kit, use_rule):
    use_rule(idle="it changes nothing")
    snapshot = kit.snapshot(TEXT, listings=False, select=[CODE])
    assert own(kit.run(snapshot.complete())) == []
    outcome = kit.run(snapshot.fix_all(Selection([CODE])))
    assert (outcome.text, [e.title for e in outcome.refused]) == (TEXT, ["it changes nothing"])


def test_one_that_claims_a_proof_must_have_it(kit, use_rule):
    use_rule(Warrant.PROVED)
    outcome = kit.run(kit.snapshot(TEXT, listings=False).fix_all(Selection([CODE])))
    assert outcome.text == TEXT and outcome.refused[0].title.startswith("it isn't proved")


@pytest.mark.parametrize(
    ("warrant", "rounds", "tried"),
    [(Warrant.IDENTITY, True, [False]), (Warrant.IDENTITY, False, []), (Warrant.PROMISE, True, [])],
)
def test_tuning_tries_only_rounding_and_only_with_a_tolerance(
    kit, use_rule, warrant, rounds, tried
):
    use_rule(warrant)
    snapshot = kit.snapshot(TEXT, listings=False)
    (build,) = kit.run(snapshot.compile()).finished_builds()
    found = kit.run(actions(build, snapshot.settings, rounds))
    assert [each.needs_proof for each in found if each.step.rule == CODE] == tried
