"""The price of a change: what it alters, what harm it does, and how it ranks."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from ..base.wording import listed, size
from ..cost.banks import NOTABLE_WAYS
from ..cost.work import NOTABLE_SHARE, Work


class HarmKind(Enum):
    """Each value is the phrase that users read."""

    SPILLS = "adds {growth} B of spills"
    SHARED_LIMIT = "passes the shared-memory limit of {limit}"
    OCCUPANCY = "lowers occupancy from {before} to {after} warps per {subject}"
    NARROWER = "narrows {subject} from {before} to {after} bits"
    CONFLICT = "adds {after}-way bank conflicts"
    WORK = "costs more than it saves, going from {before} to {after} {subject}"


@dataclass(frozen=True)
class Harm:
    """A reason not to recommend a change."""

    kind: HarmKind
    # For a limit, `before` is the limit itself.
    before: int
    after: int
    # What the numbers are about, where the kind leaves that open.
    subject: str = ""

    def __str__(self) -> str:
        growth, limit = self.after - self.before, size(self.before)
        return self.kind.value.format(growth=growth, limit=limit, **vars(self))


@dataclass(frozen=True)
class Price:
    # Each reads like "-2 barriers per iteration". The weightiest comes first.
    changes: tuple[str, ...]
    harms: tuple[Harm, ...]
    cheaper: bool
    estimated: bool
    # Of two variants without harm, the one with the lesser rank is the better.
    rank: tuple[int, ...] = ()
    # The share of the weighted cost that it saves. A loss is negative.
    gain: float = 0.0
    # The kernel mostly waits for global memory, and the gain is small enough to hide behind that.
    is_hidden: bool = False

    def __str__(self) -> str:
        changes = ", ".join(self.changes)
        if self.estimated:
            return f"estimated: {changes or 'no change in cost'}"
        return changes or "no change in the compiled cost"

    @property
    def harms_in_words(self) -> str:
        return listed([str(harm) for harm in self.harms])

    @property
    def remarks(self) -> list[str]:
        """These go into a fix's title."""
        return [str(self), f"but {self.harms_in_words}"] if self.harms else [str(self)]


def gain_of(old: Work, new: Work) -> float:
    return (old.total - new.total) / max(old.total, 1)


def conflict_harms(old: Work, new: Work) -> list[Harm]:
    """A swizzle may trade a bad conflict for a lesser one, so their cost must grow in all."""
    grown = [ways for ways in new.conflicts - old.conflicts if ways >= NOTABLE_WAYS]
    if not grown or new.conflicts.total() <= old.conflicts.total():
        return []
    return [Harm(HarmKind.CONFLICT, max(old.conflicts, default=1), max(grown))]


def work_harms(old: Work, new: Work) -> list[Harm]:
    """The harm names the class of instructions that adds the most to the cost."""
    grown = [place for place, _ in (new.costs - old.costs).most_common()]
    if gain_of(old, new) > -NOTABLE_SHARE:
        return []
    counted = (each for each in grown if new.counts[each] > old.counts[each])
    effort, looped = place = next(counted, grown[0])
    subject = effort.plural + (" per iteration" if looped else "")
    return [Harm(HarmKind.WORK, old.counts[place], new.counts[place], subject)]
