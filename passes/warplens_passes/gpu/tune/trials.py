"""Changes, the texts that they apply to, and the trials that combine them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from warplens_grammar.edits import Edit, apply_edits

from ...base.tuned import OPTION, TuningStep
from ...fixes.price import Price
from ...proof.verdict import Outcome
from ..binaries import Binary
from ..measurement import Measurement
from ..saved import Kernel

_PLAIN_OPTIONS = {"num_warps", "num_stages"}
_STEP_COST = 0.003


@dataclass(frozen=True, eq=False)
class Change:
    step: TuningStep
    # Two changes that share one of these exclude each other.
    slots: frozenset[object]
    # The heaviest are tried first.
    weight: float
    edits: tuple[Edit, ...] = ()
    # Options, and actions that change rounding, are checked by their outputs alone.
    needs_proof: bool = True
    is_in_python: bool = False
    # It can't be combined with other changes to the same text.
    stands_alone: bool = False
    # Whether `warplens fix` would apply it unasked, if it proves cheaper and does no harm.
    is_urged: bool = False

    @property
    def is_plain(self) -> bool:
        return self.step.rule == OPTION and self.step.options.keys() <= _PLAIN_OPTIONS

    def excludes(self, other: Change) -> bool:
        return self.stands_alone or other.stands_alone or not self.slots.isdisjoint(other.slots)


@dataclass(eq=False)
class Start:
    """A text that changes apply to: the kernel's TTIR or TTGIR, or the TTGIR of a good trial."""

    kernel: Kernel
    origin: Trial | None = None
    changes: list[Change] = field(default_factory=list)

    @property
    def speed_up(self) -> float:
        return self.origin.speed_up if self.origin else 1.0

    def changed(self, changes: tuple[Change, ...]) -> Kernel:
        """It raises ValueError if their edits overlap."""
        text = apply_edits(self.kernel.text, [edit for each in changes for edit in each.edits])
        launching = (each.step.options for each in changes if each.step.rule == OPTION)
        options = {name: value for each in launching for name, value in each.items()}
        return replace(self.kernel, text=text, options={**self.kernel.options, **options})


@dataclass(eq=False)
class Trial:
    start: Start
    changes: tuple[Change, ...]
    kernel: Kernel
    binary: Binary | None = None
    # These two are against the original, and are None if it didn't get so far.
    price: Price | None = None
    comparison: Measurement | None = None
    # It is None until the trial is good enough to be worth proving, or if nothing needs a proof.
    proof: Outcome | None = None
    # This says why it is out, and is empty if it could win.
    rejection: str = ""

    @property
    def speed_up(self) -> float:
        return self.comparison.speed_up if self.comparison else 0.0

    def merit(self, speed_up: float) -> float:
        """Each step must earn its place, or changes that do nothing would pile up."""
        return speed_up * (1 - _STEP_COST * len(self.steps))

    @property
    def is_good(self) -> bool:
        return self.comparison is not None and not self.rejection

    @property
    def steps(self) -> list[Change]:
        """Gives every change from the original on, without those that a later one replaced."""
        earlier = self.start.origin.steps if self.start.origin else []
        kept = (e for e in earlier if all(e.slots.isdisjoint(own.slots) for own in self.changes))
        return [*kept, *self.changes]

    @property
    def title(self) -> str:
        return "; ".join(each.step.title for each in self.steps)
