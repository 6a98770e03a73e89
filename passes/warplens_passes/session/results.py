"""What is known about one text at one moment. Reading it never waits and starts no work."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from ..base.findings import Finding, Fix
from ..base.settings import Settings
from ..compiler.build import Build
from ..compiler.plan import Plan, kernels_of, kernels_running
from ..compiler.reading import Reading
from ..compiler.shrinking import Reproducer
from ..cost.figures import Figures
from ..fixes.actions import Acted, ActionDraft, distinct_actions
from ..fixes.reconfiguring import Remedy
from ..fixes.repairing import RepairDraft, Repaired, distinct
from ..inputs.faults import faults, with_one_mismatch
from ..inputs.source import Source
from ..ir.model import Op
from ..ir.unit import Unit
from ..rules.framework.context import BuildContext, ChangeContext
from ..rules.framework.examining import Examined
from ..rules.framework.registry import ask_rules
from ..safety.coverage import Coverage
from . import queries
from .answers import Answers
from .merging import across_targets, best_explained, merged, without_remedy_at
from .ports import Port, known_ports, refusal
from .trials import known_remedies


@dataclass(frozen=True)
class Earlier:
    """The figures that each kernel is held against, by function and target."""

    figures: Mapping[tuple[str, str], Figures] = field(default_factory=dict)
    is_baseline: bool = False
    # This says what they are the figures of, in words that fit after "since".
    name: str = "the baseline"


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    source: Source
    settings: Settings
    earlier: Earlier
    # Why there is no Triton to ask; empty when there is.
    unavailable: str
    readings: Mapping[Unit, Reading]
    # Each kernel's plans, and for each its build once there is one.
    builds: Mapping[Op, Mapping[Plan, Build | None]]
    # Each TTGIR kernel on other targets than its own, once that has been asked for.
    ports: Mapping[Op, list[Port]]
    _faults: Mapping[Unit, list[Finding]]
    _checked: Mapping[Unit, queries.Checked]
    offers: Mapping[Unit, list[queries.Proposed]]
    _explained: Mapping[Plan, list[Finding]]
    # This has what the checks of safety said of each plan, once they have run.
    examined: Mapping[Plan, Examined]
    # These say that a TTGIR kernel can't launch on another target that was named.
    _refusals: list[tuple[Unit, Finding]]
    # This has a small module for each plan that crashed, once it has been shrunk.
    reproducers: Mapping[Plan, Reproducer]
    # These are the repairs that may work, each with its fix once that is confirmed.
    repairs: Mapping[RepairDraft, Fix | None]
    # These are the labelled actions that may work, each with its result once it is priced.
    actions: Mapping[ActionDraft, Acted | None]
    # This is what the neighbouring configs showed for each plan and rule, once they are tried.
    remedies: Mapping[tuple[Plan, str], Remedy]
    # These fixes come with no offer: promises, and Triton's own passes.
    _other_fixes: list[Fix]

    @property
    def is_verified(self) -> bool:
        units = self.source.units
        return bool(self.unavailable) or all(u in self.readings or u.is_past_limit for u in units)

    @property
    def is_checked(self) -> bool:
        return self.is_verified and all(unit in self._checked for unit in self.readings)

    @property
    def checked_with(self) -> str | None:
        """The release whose verifier accepted every module, if one did."""
        results = [self.readings.get(unit) for unit in self.source.units]
        versions = {str(r.release.version) if r and r.accepted else None for r in results}
        return versions.pop() if len(versions) == 1 else None

    @property
    def is_upgraded(self) -> bool:
        return any(each.accepted and each.translation.is_upgrade for each in self.readings.values())

    def kernels(self) -> list[tuple[Reading, Op]]:
        return [(each, kernel) for each in self.readings.values() for kernel in kernels_of(each)]

    def finished_builds(self) -> list[Build]:
        return [build for plans in self.builds.values() for build in plans.values() if build]

    def coverage(self, build: Build) -> list[Coverage]:
        """It says how far each check of safety got, and is empty until they have run."""
        return self.examined[build.plan].coverage if build.plan in self.examined else []

    def failure_of(self, build: Build) -> Finding | None:
        """A crash moves from the kernel to an op once it has been shrunk."""
        finding, reproducer = build.failure_finding(), self.reproducers.get(build.plan)
        return reproducer.added_to(finding) if finding and reproducer else finding

    def figures(self) -> list[Figures]:
        return [Figures.of(build) for build in self.finished_builds() if build.resources]

    def earlier_figures(self, build: Build) -> Figures | None:
        key = build.plan.kernel.symbol, str(build.target)
        return self.earlier.figures.get(key) if build.resources else None

    def findings(self) -> list[Finding]:
        """There is one for each cause."""
        return list(self._findings)

    def unreported(self) -> list[Finding]:
        """A fix that does harm is still offered, but what it answers is no diagnostic."""
        offers = (each for unit in self.source.units for each in self._shown_offers(unit))
        return [each.finding() for each in offers if each.is_harmful and each.rewrite.message]

    @cached_property
    def _findings(self) -> list[Finding]:
        shown, chosen = [], self.settings.severity
        for unit in self.source.units:
            shown += [
                replace(each, severity=chosen.get(each.code, each.severity))
                for each in dict.fromkeys(self._findings_in(unit))
            ]
        return sorted(with_one_mismatch(shown), key=lambda finding: finding.span)

    def _findings_in(self, unit: Unit) -> list[Finding]:
        builds = self.finished_builds() if unit.policy.compiles_unasked else []
        own = {b: self._findings_of(b) for b in builds if b.plan.reading.unit is unit}
        rest = [each for where, each in self._refusals if where is unit]
        told = (place for each in chain(rest, *own.values()) for place in each.places)
        placed = {(each.code, each.span) for each in told}
        unbuilt = self._checked[unit].findings if unit in self._checked else []
        rest += [e for e in self._faults[unit] + unbuilt if (e.code, e.span) not in placed]
        offers = self._shown_offers(unit)
        sound = (each for each in offers if each.rewrite.message and not each.is_harmful)
        rest += [each.finding(self._context_of(each, own)) for each in sound]
        harmful = {(e.rewrite.code, e.finding().span) for e in offers if e.is_harmful}

        def as_shown(findings: list[Finding]) -> list[Finding]:
            wanted = (each for each in findings if self.settings.wants(each.code))
            return [without_remedy_at(each, harmful) for each in merged(unit, wanted)]

        found = across_targets({build: as_shown(each) for build, each in own.items()})
        return best_explained(found + as_shown(rest))

    def _context_of(self, offer: queries.Proposed, builds: Iterable[Build]) -> BuildContext | None:
        kernels = kernels_running(offer.before, offer.rewrite.op)
        ready = (each for each in builds if each.plan in self._explained and each.has_code)
        return next(
            (BuildContext(b, self.settings) for b in ready if b.plan.kernel in kernels), None
        )

    def _findings_of(self, build: Build) -> list[Finding]:
        found = list(filter(None, [self.failure_of(build)]))
        if figures := self.earlier_figures(build):
            earlier = self.earlier
            context = ChangeContext(
                build, self.settings, figures, earlier.is_baseline, earlier.name
            )
            found += ask_rules(lambda rule: rule.regressions, context)
        examined = self.examined.get(build.plan)
        for each in self._explained.get(build.plan, []):
            remedy = self.remedies.get((build.plan, each.code))
            found.append(remedy.told(each) if remedy else each)
        return found + (examined.findings if examined else [])

    def fixes(self) -> list[Fix]:
        offers = (offer for unit in self.source.units for offer in self._shown_offers(unit))
        upgrades = filter(None, (each.upgrade for each in self._checked.values()))
        repairs = (fix or draft.fix() for draft, fix in self.repairs.items())
        proved = (fix for offer in offers for fix in offer.fixes())
        labelled = (fix for draft, done in self.actions.items() for fix in draft.fixes(done))
        configs = (fix for each in self.remedies.values() for fix in each.fixes)
        return [*repairs, *proved, *configs, *labelled, *self._other_fixes, *upgrades]

    def _shown_offers(self, unit: Unit) -> list[queries.Proposed]:
        offers = self.offers.get(unit, ())
        return [each for each in offers if not unit.is_silenced(each.finding())]


def gather_results(source: Source, earlier: Earlier, answers: Answers) -> Results:
    """Where several queries speak of one thing, it takes the fullest answer so far."""
    first, settled = answers.given(queries.first_reading), answers.given(queries.compiling_reading)
    read = ((unit, first.get((unit,))) for unit in source.units)
    readings = {unit: settled.get((r,), r) for unit, r in read if isinstance(r, Reading)}
    planned = answers.given(queries.plans)
    plans = {
        kernel: planned[reading, kernel]
        for reading in (readings.values() if planned else ())
        for kernel in kernels_of(reading)
        if (reading, kernel) in planned
    }
    explained = answers.given(queries.explained)
    builds = {
        **answers.given(queries.built),
        **{key: each.build for key, each in explained.items()},
        **answers.given(queries.with_live_registers),
    }
    vetted = answers.given(queries.checked)
    checked = {unit: vetted[(r,)] for unit, r in readings.items() if (r,) in vetted}
    promised, passes = answers.given(queries.promised), answers.given(queries.pass_actions)
    actions = [fix for own in plans.values() for plan in own for fix in promised.get((plan,), ())]
    actions += [fix for reading in readings.values() for fix in passes.get((reading,), ())]
    return Results(
        source,
        answers.settings,
        earlier,
        unavailable=next((each for each in first.values() if isinstance(each, str)), ""),
        readings=readings,
        builds={kernel: {p: builds.get((p,)) for p in own} for kernel, own in plans.items()},
        ports=known_ports(answers, plans),
        _faults={unit: answers.recall(faults, unit, readings.get(unit)) for unit in source.units},
        _checked=checked,
        offers={unit: queries.fullest_offers(answers, each) for unit, each in checked.items()},
        _explained={plan: each.findings for (plan,), each in explained.items()},
        examined={plan: each for (plan,), each in answers.given(queries.examined).items()},
        _refusals=[(key[0].unit, each) for key, each in answers.given(refusal).items() if each],
        reproducers={plan: e for (plan,), e in answers.given(queries.shrunk).items() if e},
        repairs=_repairs(answers),
        actions=_actions(answers),
        remedies=known_remedies(answers),
        _other_fixes=actions,
    )


def _actions(answers: Answers) -> dict[ActionDraft, Acted | None]:
    drafts = [each for own in answers.given(queries.action_drafts).values() for each in own]
    tried = answers.given(queries.acted)
    outcomes = ((each, tried.get((each,))) for each in distinct_actions(drafts))
    return {draft: made for draft, made in outcomes if not isinstance(made, str)}


def _repairs(answers: Answers) -> dict[RepairDraft, Fix | None]:
    drafts = [each for own in answers.given(queries.repair_drafts).values() for each in own]
    tried = answers.given(queries.repaired)
    outcomes = {each: tried.get((each,)) for each in distinct(drafts) if each.variants}
    return {
        draft: made.fix if isinstance(made, Repaired) else None
        for draft, made in outcomes.items()
        if not isinstance(made, str)
    }
