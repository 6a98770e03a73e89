"""What Warplens tells the user about a file. Spans are offsets in the whole file's text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from .files import TextFile
from .source_file import SourceFile

# A cost with a remedy is a warning from the first of these shares, and a note from the second.
REAL_SHARE, NOTED_SHARE = 0.10, 0.03


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    HINT = "hint"

    @property
    def rank(self) -> int:
        """The gravest has the least."""
        return list(Severity).index(self)

    def at_most(self, ceiling: Severity) -> Severity:
        return max(self, ceiling, key=lambda each: each.rank)


@dataclass(frozen=True)
class Share:
    """The time that a finding costs, and that its remedy would save. Each figure is from 0 to 1."""

    of_kernel: float
    # An estimate guesses how often loops run, so it also has the share of a main loop.
    of_loop: float = 0.0
    is_measured: bool = False
    # This is where that loop starts in its module.
    loop: int | None = None

    @staticmethod
    def total(shares: Sequence[Share]) -> Share:
        """Shares of two loops don't add up, so it keeps the loop in which they are largest."""
        loops: dict[int | None, float] = defaultdict(float)
        for each in shares:
            loops[each.loop] += each.of_loop
        loop = max(loops, key=loops.__getitem__)
        return Share(
            min(sum(each.of_kernel for each in shares), 1.0),
            min(loops[loop], 1.0),
            all(each.is_measured for each in shares),
            loop,
        )


def rank_of(severity: Severity, share: Share | None) -> tuple[int, float]:
    """The worst has the least. A warning with no share may be of a wrong result, so it leads."""
    unknown = 1.0 if severity.rank <= Severity.WARNING.rank else 0.0
    return severity.rank, -(share.of_kernel if share else unknown)


@dataclass(frozen=True)
class Grading:
    """How the severity of a finding on speed follows from its share."""

    has_remedy: bool = True
    ceiling: Severity = Severity.WARNING
    floor: Severity = Severity.HINT
    # Its fix is proved and has a good price, so taking it is worth while for a smaller share.
    is_ready: bool = False

    def severity(self, share: Share) -> Severity:
        return min(self._by(share), self.floor.at_most(self.ceiling), key=lambda each: each.rank)

    def _by(self, share: Share) -> Severity:
        largest = max(share.of_kernel, share.of_loop)
        if largest >= (NOTED_SHARE if self.is_ready and self.has_remedy else REAL_SHARE):
            return (Severity.WARNING if self.has_remedy else Severity.INFO).at_most(self.ceiling)
        is_noted = self.has_remedy and largest >= NOTED_SHARE
        return (Severity.INFO if is_noted else Severity.HINT).at_most(self.ceiling)


@dataclass(frozen=True)
class Related:
    span: Span
    message: str
    # None for the file that was analysed.
    file: SourceFile | None = None


class Standing(StrEnum):
    # Preferred in the editor, and part of fix-all.
    RECOMMENDED = "recommended"
    # Applied when asked for by its rule or its line.
    OPTIONAL = "optional"
    # Priced worse, or proved only up to rounding: applied with --force.
    DOUBTFUL = "doubtful"
    # It changes rounding, or is a promise, so it is applied only by its rule's name.
    NAMED = "named"
    # The same, but sure enough of its gain to be preferred in the editor.
    PREFERRED = "preferred"
    # Only ever applied by hand in the editor.
    MANUAL = "manual"
    # It mends a wrong result, so it is applied only with --repair, or by its rule's name.
    REPAIR = "repair"
    # It has no edits yet: it is proved and priced when the user asks for it.
    UNVETTED = "unvetted"


@dataclass(frozen=True)
class Rewritten:
    """The whole new text of another file than the one that was analysed."""

    path: Path
    # It is None for a file that isn't there yet.
    old: TextFile | None
    text: str


@dataclass(frozen=True)
class Fix:
    code: str
    title: str
    # Where the cursor must be for it to be offered.
    span: Span
    edits: tuple[Edit, ...]
    standing: Standing
    refactoring: bool = False
    beside: Rewritten | None = None

    @property
    def preferred(self) -> bool:
        return self.standing in (Standing.RECOMMENDED, Standing.PREFERRED)

    @property
    def recommended(self) -> bool:
        return self.standing is Standing.RECOMMENDED

    def answers(self, finding: Finding) -> bool:
        return finding.code == self.code and any(
            each.file is None and self.span.start <= each.span.start < self.span.end
            for each in finding.places
        )


@dataclass(frozen=True)
class Tried:
    """A neighbouring config that was compiled for a finding."""

    # These differ from the present config.
    options: tuple[tuple[str, int], ...]
    outcome: str
    cures: bool
    # It is an estimate, and None for a config that doesn't help or can't be compared.
    speedup: float | None
    recommended: bool
    in_autotuner: bool


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    span: Span
    message: str
    related: tuple[Related, ...] = ()
    # The file that the span is in. None for the file that was analysed.
    file: SourceFile | None = None
    share: Share | None = None
    # Without this, the severity is fixed, whatever the share.
    grading: Grading | None = None
    # In one kernel, findings of one code with equal causes are shown as one. None has no equal.
    cause: Hashable = None
    # One that stands for several has each of them here, with its own place and share.
    parts: tuple[Finding, ...] = ()
    tried: tuple[Tried, ...] = ()

    @property
    def places(self) -> tuple[Finding, ...]:
        return self.parts or (self,)

    @property
    def rank(self) -> tuple[int, float]:
        return rank_of(self.severity, self.share)

    def without_remedy(self) -> Finding:
        """It is graded again, as a cost that this user can do nothing about."""
        if self.grading is None or self.share is None:
            return self.at_most(Severity.INFO)
        grading = replace(self.grading, has_remedy=False)
        parts = tuple(each.without_remedy() for each in self.parts)
        return replace(self, severity=grading.severity(self.share), grading=grading, parts=parts)

    def at_most(self, ceiling: Severity) -> Finding:
        """It stays under the ceiling whatever its share comes to."""
        grading = self.grading
        if grading:
            grading = replace(grading, ceiling=grading.ceiling.at_most(ceiling))
        parts = tuple(each.at_most(ceiling) for each in self.parts)
        return replace(self, severity=self.severity.at_most(ceiling), grading=grading, parts=parts)
