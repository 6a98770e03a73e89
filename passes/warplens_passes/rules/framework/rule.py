"""What a rule is. Each file in `rules` makes one, named `RULE`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...base.findings import Finding
from ...ir.model import Op, Value
from ...rewrite.rewrite import Action, Rewrite
from ...safety.coverage import Coverage
from ...safety.repairs import Repair
from .context import BuildContext, ChangeContext, ModuleContext
from .tunable import Tunable


class Promise(NamedTuple):
    """An op that would be faster if the caller vouched for the alignment of these arguments."""

    op: Op
    arguments: tuple[Value, ...]


class Repairable(NamedTuple):
    """A fault, with what would mend it."""

    finding: Finding
    repair: Repair


@dataclass(frozen=True)
class Example:
    """A module in which lines marked `-` give the finding, and lines marked `+` don't."""

    marked: str
    # This is the JSON beside the module, for a rule that reads it.
    json: Example | None = None
    # This is the `launch.json` beside the module, for a rule that needs one.
    launch: str | None = None

    def _without(self, mark: str) -> str:
        lines = (line for line in self.marked.strip("\n").split("\n") if not line.startswith(mark))
        # A mark takes the place of a line's first blank, if it has one.
        return "".join(re.sub(r"^[+-]( ?)", r"\1\1", line) + "\n" for line in lines)

    @property
    def bad(self) -> str:
        return self._without("+")

    @property
    def good(self) -> str:
        return self._without("-")

    @property
    def changes(self) -> str:
        lines = (self.json or self).marked.split("\n")
        return "".join(f"{line}\n" for line in lines if line.startswith(("+", "-")))


@dataclass(frozen=True, kw_only=True)
class Rule:
    code: str
    # Markdown for users, whose first line is the summary. It is the docstring of the rule's file.
    page: str | None
    example: Example
    # Its causes are the same on every target, so the worst target's finding speaks for the rest.
    joins_targets: bool = False
    # These rules explain the same cost better. It leaves them an op on which they are as grave.
    yields_to: tuple[str, ...] = ()
    # What follows from TTGIR without a compile.
    layout_findings: Callable[[ModuleContext], Iterable[Finding]] | None = None
    # What stops a launch. It is also asked about a trap, and about a build with no `lowered`.
    limits: Callable[[BuildContext], Iterable[Finding]] | None = None
    # What follows from a compile.
    findings: Callable[[BuildContext], Iterable[Finding]] | None = None
    # What would hang, race or overrun, and how far that could be checked. It runs after the rest.
    safety: Callable[[BuildContext], Iterable[Finding | Repairable | Coverage]] | None = None
    # What follows from a compile and an earlier one.
    regressions: Callable[[ChangeContext], Iterable[Finding]] | None = None
    # The fixes that it proposes. Each is verified, proved and priced before a user sees it.
    rewrites: Callable[[ModuleContext], Iterable[Rewrite]] | None = None
    # Other forms of those, for `warplens tune` to try.
    variants: Callable[[ModuleContext], Iterable[Rewrite]] | None = None
    # What answers its `findings`, under a label. Each is compiled and priced on request.
    actions: Callable[[BuildContext], Iterable[Action]] | None = None
    # With this, the neighbouring configs are compiled for its findings, where there is TTIR.
    tunable: Tunable | None = None
    promises: Callable[[BuildContext], Iterable[Promise]] | None = None
