"""The quick fixes that edit Python, as both front ends ask for them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from warplens_grammar.tree import Span

from ...base.findings import Finding, Fix, Severity, Standing
from ...base.sharing import SharedWork
from ...base.tasks import all_of
from ...fixes.applying import Considered, FixOutcome, Selection
from ...fixes.python.framework import PythonFix, Warrant, python_fixes_by_code
from ...fixes.python.remedies import after_trials, remedy
from ...inputs.python_file import PythonFile
from ...rules.framework.registry import all_rules
from .proposals import PythonProposal as PythonProposal
from .proposals import survey
from .snapshot import PythonSnapshot
from .vetting import Vetted, launches_reached, vet

# Each fix compiles every launch again, so only this many are tried for one request.
_MOST_FIXES = 4
# A fix that reaches more launches than this waits to be asked for.
_MOST_LAUNCHES = 4
# So many of an autotuner's configs are proved for a quick fix, and for fix-all.
_QUICK_CONFIGS, _THOROUGH_CONFIGS = 4, 16


@dataclass
class _Memo:
    known: dict[object, Vetted | str] = field(default_factory=dict)
    running: SharedWork[None] = field(default_factory=SharedWork)


_MEMOS: WeakKeyDictionary[PythonSnapshot, _Memo] = WeakKeyDictionary()


def proposed(snapshot: PythonSnapshot) -> list[PythonProposal]:
    """These follow from the results so far, without those that are known to fail."""
    found = survey(snapshot.results).proposals
    return [each for each in found if not why_not(snapshot, each)]


async def vetted(snapshot: PythonSnapshot, proposal: PythonProposal) -> Fix | None:
    """Where it gives None, `why_not` has the reason."""
    found = await _vet(snapshot, proposal, _QUICK_CONFIGS)
    return replace(found.fix, span=proposal.span) if isinstance(found, Vetted) else None


async def python_fixes(snapshot: PythonSnapshot, span: Span | None = None) -> list[Fix]:
    """It vets a few fixes that touch the span or, without one, a few that may be recommended."""
    every = proposed(snapshot)
    if span:
        wanted = [each for each in every if each.span.touches(span)]
    else:
        urged = (each for each in every if each.is_urged or each.is_preferred)
        wanted = [e for e in urged if len(launches_reached(snapshot, e)) <= _MOST_LAUNCHES]
    return list(filter(None, await all_of(vetted(snapshot, e) for e in wanted[:_MOST_FIXES])))


async def listed_fixes(snapshot: PythonSnapshot) -> list[Fix]:
    """It gives every fix for a report. Those that aren't vetted unasked have no edits."""
    done = await python_fixes(snapshot) if snapshot.settings.compile else []
    places = {(each.code, each.span) for each in done}
    waiting = (each for each in proposed(snapshot) if (each.code, each.span) not in places)
    return [*done, *(Fix(e.code, e.title, e.span, (), Standing.UNVETTED) for e in waiting)]


def advice(snapshot: PythonSnapshot, finding: Finding) -> str:
    """It says what to write, unless a quick fix is on offer. It may be empty."""
    found, is_own = survey(snapshot.results), finding.file is None
    place = finding.code, finding.span
    own = [each for each in found.proposals if is_own and (each.code, each.span) == place]
    reasons = [why_not(snapshot, each) for each in own]
    if not all(reasons):
        return ""
    reason = next(iter(reasons), found.refusals.get(place, "") if is_own else "")
    python = PythonFile.of(finding.file or snapshot.file)
    around = (each for each in python.kernels if python.span(each.node).touches(finding.span))
    text = remedy(finding.code, any(each.is_gluon for each in around))
    if finding.tried:
        text = "" if any(each.cures for each in finding.tried) else after_trials(finding.code)
    sentences = [text, f"There is no quick fix, as {reason}" if reason else ""]
    return ". ".join(filter(None, sentences))


def why_not(snapshot: PythonSnapshot, proposal: PythonProposal) -> str:
    """It is empty unless the proposal has been vetted and has failed."""
    known = _MEMOS.setdefault(snapshot, _Memo()).known
    found = (known.get((proposal.key, each)) for each in (_QUICK_CONFIGS, _THOROUGH_CONFIGS))
    return next((each for each in found if isinstance(each, str)), "")


async def _vet(snapshot: PythonSnapshot, proposal: PythonProposal, configs: int) -> Vetted | str:
    memo, key = _MEMOS.setdefault(snapshot, _Memo()), (proposal.key, configs)

    async def answer() -> None:
        memo.known[key] = await vet(snapshot, proposal, configs)

    if key not in memo.known:
        await memo.running.run(key, answer)
    return memo.known[key]


def for_fixing(snapshot: PythonSnapshot, selection: Selection) -> PythonSnapshot:
    """It turns off the rules that can lead to no edit here, as each would cost proofs on the IR."""
    settings = snapshot.settings
    has_gluon = any(each.is_gluon for each in PythonFile.of(snapshot.file).kernels)
    chosen = selection.rules or list(filter(settings.wants, all_rules()))
    usable = {each.code for each in _applicable() if has_gluon or not each.needs_gluon}
    ignore = tuple(code for code in all_rules() if code not in usable or code not in chosen)
    return replace(snapshot, settings=replace(settings, select=(), ignore=ignore))


def named_rules() -> list[str]:
    """These have a fix that is applied only by their name."""
    return list(dict.fromkeys(each.code for each in _applicable() if each.is_named))


def _applicable() -> list[PythonFix]:
    fixes = (each for own in python_fixes_by_code().values() for each in own)
    return [each for each in fixes if not each.is_manual]


async def fix_python(snapshot: PythonSnapshot, selection: Selection) -> FixOutcome:
    """It applies fixes one at a time, each proved and priced against the text of the last."""
    fixer = _Fixer(selection, FixOutcome(snapshot.file.text), {snapshot.file.text})
    while taken := await fixer.next_fix(snapshot):
        fixer.outcome.applied.append(_considered(snapshot, taken.fix))
        fixer.outcome.withheld, fixer.outcome.refused = [], []
        snapshot = taken.after
        fixer.outcome.text = snapshot.file.text
        fixer.seen.add(snapshot.file.text)
        if selection.line is not None:
            break
    if selection.lists_all and not (fixer.outcome.applied or selection.takes(Standing.REPAIR)):
        await fixer.list_repairs(snapshot)
    if selection.lists_all and not (fixer.outcome.applied or selection.rules):
        await fixer.list_named(snapshot)
    return fixer.outcome


@dataclass
class _Fixer:
    selection: Selection
    outcome: FixOutcome
    seen: set[str]
    # This says why an edit failed, so that it isn't tried again after each fix to another kernel.
    _failed: dict[object, str] = field(default_factory=dict)

    async def next_fix(self, snapshot: PythonSnapshot) -> Vetted | None:
        """Recommended fixes go first, so that --force adds to fix-all and doesn't displace it."""
        selection, fallback = self.selection, None
        mends = selection.takes(Standing.REPAIR) and await self._examine(snapshot)
        fixes = [
            each for each in _applicable() if each.code in selection.rules or not each.is_named
        ]
        if snapshot.settings.compile and any(each.is_named for each in fixes):
            await snapshot.compile()
            await snapshot.try_configs()
        found = survey(await snapshot.check())
        codes = {each.code for each in fixes if mends or each.warrant is not Warrant.REPAIR}
        refusals = {place: why for place, why in found.refusals.items() if place[0] in codes}
        for proposal in sorted(found.proposals, key=lambda e: (not e.is_repair, not e.is_urged)):
            place = proposal.code, proposal.span
            refusals.pop(place, None)
            if proposal.fix.is_manual and proposal.code in selection.rules:
                refusals[place] = f"it is a promise, which only the editor offers: {proposal.title}"
            is_wanted = proposal.is_urged or (selection.wants_hints and not fallback)
            is_wanted = mends if proposal.is_repair else is_wanted
            if not (is_wanted and proposal.fix in fixes and self._wants(snapshot, *place)):
                continue
            made = await self._vet(snapshot, proposal)
            if isinstance(made, str):
                refusals[place] = made
            elif made.after.file.text in self.seen:
                continue
            elif made.fix.recommended or proposal.is_repair:
                return made
            elif selection.takes(made.fix.standing):
                fallback = fallback or made
            else:
                self.outcome.withheld.append(_considered(snapshot, made.fix))
        self.outcome.refused = [
            Considered(code, reason, Standing.MANUAL, snapshot.file.lines.line_of(span.start))
            for (code, span), reason in sorted(refusals.items(), key=lambda each: each[0][1])
            if self._wants(snapshot, code, span)
        ]
        return fallback

    async def list_repairs(self, snapshot: PythonSnapshot) -> None:
        """They are only named, so none is compiled."""
        for each in proposed(snapshot) if await self._examine(snapshot) else ():
            if each.is_repair and self._wants(snapshot, each.code, each.span):
                fix = Fix(each.code, each.title, each.span, (), Standing.REPAIR)
                self.outcome.withheld.append(_considered(snapshot, fix))

    async def list_named(self, snapshot: PythonSnapshot) -> None:
        """It names the fixes that wait for their rule's name, but for those of hints."""
        settings = snapshot.settings
        if settings.compile and any(map(settings.wants, named_rules())):
            await snapshot.compile()
            await snapshot.try_configs()
        for each in {e.key: e for e in reversed(proposed(snapshot))}.values():
            is_shown = each.severity is not Severity.HINT or self.selection.line is not None
            if each.is_named and is_shown and self._wants(snapshot, each.code, each.span):
                fix = Fix(each.code, each.title, each.span, (), Standing.NAMED)
                self.outcome.withheld.append(_considered(snapshot, fix))
        self.outcome.withheld.sort(key=lambda each: each.line)

    async def _examine(self, snapshot: PythonSnapshot) -> bool:
        """It compiles only if a rule with repairs is selected, and says whether it did."""
        if not (snapshot.settings.compile and self.selection.repaired_rules(snapshot.settings)):
            return False
        await snapshot.examine()
        return True

    def _wants(self, snapshot: PythonSnapshot, code: str, span: Span) -> bool:
        rules, line = self.selection.rules, self.selection.line
        first, last = map(snapshot.file.lines.line_of, span)
        return (line is None or first <= line <= last) and (code in rules or not rules)

    async def _vet(self, snapshot: PythonSnapshot, proposal: PythonProposal) -> Vetted | str:
        python = PythonFile.of(snapshot.file)
        edited = [each for each in python.functions if each.name in proposal.functions]
        offset = proposal.span.start - python.span(edited[0]).start
        key = proposal.fix, offset, *map(python.text_of, edited)
        # A fix that will only be named needs no more proofs than a quick fix does.
        may_be_taken = proposal.is_urged or self.selection.takes(Standing.OPTIONAL)
        configs = _THOROUGH_CONFIGS if may_be_taken else _QUICK_CONFIGS
        made = self._failed.get(key) or await _vet(snapshot, proposal, configs)
        if isinstance(made, str):
            self._failed[key] = made
        return made


def _considered(snapshot: PythonSnapshot, fix: Fix) -> Considered:
    line = snapshot.file.lines.line_of(fix.span.start)
    return Considered(fix.code, fix.title, fix.standing, line)
