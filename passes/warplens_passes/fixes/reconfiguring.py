"""Says in a finding what its neighbouring configs showed, and offers the best one as an action."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from warplens_grammar.edits import Edit, line_edits
from warplens_grammar.lines import newline_of

from ..base.causes import as_one
from ..base.files import InputError, read_text
from ..base.findings import NOTED_SHARE, Finding, Fix, Rewritten, Severity, Standing
from ..base.options import Options
from ..base.wording import change, listed
from ..compiler.build import Build
from ..rewrite.comments import comments_in, with_comments_of
from ..rewrite.warrant import Warrant
from ..rules.framework.registry import all_rules
from .trying import ConfigTrial, Search

CAVEAT = "other options may reorder a sum"


def tunable_rules() -> list[str]:
    return [code for code, rule in all_rules().items() if rule.tunable]


def wanting_trials(code: str, findings: Iterable[Finding]) -> list[Finding]:
    """It gives those of a rule's findings that options bear on, unless they are too small."""
    tunable = all_rules()[code].tunable
    own = [e for e in findings if e.code == code and tunable and tunable.answers(e)]
    return own if any(map(_matters, own)) else []


def _matters(finding: Finding) -> bool:
    share, grading = finding.share, finding.grading
    if share is None or grading is None or finding.severity is not Severity.HINT:
        return True
    return (
        grading.ceiling is not Severity.HINT and max(share.of_kernel, share.of_loop) >= NOTED_SHARE
    )


def spelled(options: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())


@dataclass(frozen=True, eq=False)
class Remedy:
    """The outcome of a search, for the findings that it answers."""

    build: Build
    findings: list[Finding]
    search: Search

    @property
    def is_settled(self) -> bool:
        """Whether this config is the one that runs. An autotuner may yet choose another."""
        tuning = self.build.plan.reading.unit.file.autotuning
        if tuning is None or tuning.is_measured:
            return True
        others = [each for each in self.search.trials if each.is_in_autotuner]
        is_beaten = any(each.cures or each.is_faster for each in others)
        return len(others) == len(tuning.configs) - 1 and not is_beaten

    @property
    def better(self) -> ConfigTrial | None:
        """It is the best neighbour, if the whole kernel gains by it."""
        best = self.search.best
        is_enough = (
            best and best.cures and (self._is_fatal or (best.is_in_autotuner and not best.speedup))
        )
        return best if best and (best.is_faster or is_enough) else None

    @property
    def offered(self) -> ConfigTrial | None:
        """A config that the autotuner has needs no action. One that is no faster must cure."""
        cures = [each for each in self.search.trials if each.cures]
        best = self.better or max(cures, key=lambda each: each.rank, default=None)
        return best if best and not best.is_in_autotuner else None

    @property
    def is_recommended(self) -> bool:
        trial = self.offered
        is_sure = trial is not None and (trial.is_sure or (trial.cures and self._is_fatal))
        graded = (self._graded(each, True).severity for each in self.findings)
        is_grave = any(each.rank <= Severity.WARNING.rank for each in graded)
        return is_sure and is_grave and self.is_settled

    @property
    def _is_fatal(self) -> bool:
        return self.build.is_trap or bool(self.build.occupancy and not self.build.occupancy.blocks)

    def told(self, finding: Finding) -> Finding:
        """It adds what was tried to a finding. That never makes the finding less grave."""
        if finding not in self.findings or not (self.search.trials or self.search.timed):
            return finding
        chosen = self.offered if self.is_recommended else None
        tried = tuple(each.as_tried(each is chosen) for each in self.search.trials)
        graded = self._graded(finding, chosen is not None) if self.better else finding
        words = self._words()
        return as_one(
            [replace(e, message=f"{e.message}; {words}", tried=tried) for e in graded.places]
        )

    @staticmethod
    def _graded(finding: Finding, is_sure: bool) -> Finding:
        """A remedy that isn't sure makes a note at most, unless the finding is graver already."""

        def graded(place: Finding) -> Finding:
            if place.grading is None or place.grading.has_remedy or place.share is None:
                return place
            ceiling = place.grading.ceiling.at_most(Severity.WARNING if is_sure else Severity.INFO)
            grading = replace(place.grading, has_remedy=True, ceiling=ceiling)
            return replace(place, grading=grading, severity=grading.severity(place.share))

        return as_one([graded(each) for each in finding.places])

    def _words(self) -> str:
        timed = listed([spelled(each) for each in self.search.timed])
        timed = f"its autotuner has {timed} too, and chose this config" if timed else ""
        if better := self.better:
            doubt = "" if better.is_sure or not better.speedup else ", but time it"
            return "; ".join(filter(None, [_said(better) + doubt, timed]))
        if not self.search.trials:
            return timed
        shown = self.offered or self.search.best
        others = "; ".join(spelled(each.changes) for each in self.search.trials)
        detail = _said(shown) if shown else f"tried {others}"
        return "; ".join(filter(None, [f"no neighbouring config is better ({detail})", timed]))

    @property
    def standing(self) -> Standing:
        if self.is_recommended:
            return Standing.PREFERRED
        return Standing.DOUBTFUL if self.offered and self.offered.is_slower else Standing.NAMED

    @cached_property
    def fixes(self) -> list[Fix]:
        """These act on IR: TTGIR is made anew, and other options go into the JSON beside it."""
        trial, unit = self.offered, self.build.plan.reading.unit
        if not (trial and trial.build and unit.policy.is_editable) or unit.file.is_unedited:
            return []
        if any(self.build.plan.origins.get(name) == "flag" for name in trial.changes):
            return []
        edits = _remade(self.build, trial.build) if unit.stage == "ttgir" else ()
        needs_json = unit.stage == "ttir" or "waves_per_eu" in trial.changes
        beside = _json_with(self.build, trial) if needs_json else None
        if needs_json and beside is None:
            return []
        options = spelled(trial.changes)
        what = f"Set {options} in {beside.path.name}" if beside else f"Remake with {options}"
        price = price_of(self.build, trial) + (f" on {self.build.target}" if not edits else "")
        title = f"{what} ({price}; {Warrant.OPTIONS.label(CAVEAT)})"
        return [
            Fix(place.code, title, place.span, edits, self.standing, beside=beside)
            for finding in self.findings
            for place in finding.places
        ]


def _said(trial: ConfigTrial) -> str:
    whose = ", which its autotuner also tries" if trial.is_in_autotuner else ""
    said = f"with {spelled(trial.changes)}{whose}: {trial.outcome}"
    return ", ".join(filter(None, [said, _speed(trial)]))


def _speed(trial: ConfigTrial) -> str:
    if trial.speedup is None:
        return ""
    if trial.is_faster or trial.is_slower:
        return f"an estimated {trial.speedup.likely:.1f} times the speed"
    return "about the same estimated speed"


def price_of(before: Build, trial: ConfigTrial) -> str:
    """Counts of instructions are left out, as a thread's work changes with the warps."""
    old, new = before.resources, trial.build.resources if trial.build else None
    parts = [trial.outcome, _speed(trial)]
    if old and new and old.usage.registers != new.usage.registers:
        parts.append(change(new.usage.registers - old.usage.registers, "register"))
    was, now = before.occupancy, new.occupancy if new else None
    if was and now and was.warps and was.warps != now.warps:
        parts.append(f"{was.warps} to {now.warps} warps per {now.unit}")
    return ", ".join(filter(None, parts))


def _remade(before: Build, after: Build) -> tuple[Edit, ...]:
    unit, text = before.plan.reading.unit, after.plan.reading.unit.tree.text
    old = unit.tree.text
    if comments_in(old) and not comments_in(text):
        text = with_comments_of(old, text)
    text = text.replace("\r\n", "\n").replace("\n", newline_of(old))
    return tuple(map(unit.to_file, line_edits(old, text)))


def has_binary(path: Path) -> bool:
    """Triton launches a binary of its cache with the options in its JSON, so those must stay."""
    return any(os.path.exists(path.with_suffix(each)) for each in (".cubin", ".hsaco"))


def _json_with(build: Build, trial: ConfigTrial) -> Rewritten | None:
    path, sidecar = build.plan.reading.unit.file.path, build.plan.sidecar
    if path is None or (sidecar and sidecar.fault):
        return None
    if has_binary(path):
        return None
    place = path.with_name(sidecar.name) if sidecar else path.with_suffix(".json")
    if sidecar is None:
        return None if os.path.lexists(place) else Rewritten(place, None, _dumped(trial.changes))
    with suppress(InputError, ValueError, RecursionError):
        file = read_text(place)
        if isinstance(data := json.loads(file.text), dict):
            data |= trial.changes
            if "shared" in data and trial.build and sidecar.target in (None, build.target):
                data["shared"] = trial.build.data.shared_bytes
            text = _dumped(data, is_flat="\n" not in file.text.strip())
            return Rewritten(place, file, text.replace("\n", newline_of(file.text)))
    return None


def _dumped(data: Options, is_flat: bool = False) -> str:
    return json.dumps(data, indent=None if is_flat else 2) + "\n"
