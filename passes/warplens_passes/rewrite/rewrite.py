"""What a rule proposes. Nothing is offered to the user until it has been checked."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto

from warplens_grammar.edits import Edit

from ..compiler.build import Build
from ..ir.model import Op
from .editor import Editor
from .warrant import Warrant


class Advice(Enum):
    """When a rewrite is recommended, given that it is proved and does no harm."""

    ALWAYS = auto()
    IF_CHEAPER = auto()
    # Never: whether it pays can't be told from a compile.
    USERS_CALL = auto()
    # Never, and an editor lists it among its refactorings.
    REFACTORING = auto()


@dataclass(frozen=True, eq=False)
class Rewrite:
    """Several on one op from one rule are variants, of which the best priced is offered."""

    code: str
    # The op that the finding is shown on.
    op: Op
    title: str
    # Empty where the rule reports a finding of its own.
    message: str
    # Offsets count from the start of the module.
    edits: tuple[Edit, ...]
    # Other ops that it removes or changes. The fix is offered on them too.
    also: tuple[Op, ...] = ()
    advice: Advice = Advice.IF_CHEAPER
    # Added to the message once there is a price from a compile.
    caveat: str = ""
    # For a rewrite that is only worth offering if the compiler keeps it.
    survives: Callable[[Build], bool] | None = None
    # Whether it lets a run skip instructions, so that their count says nothing of its cost.
    skips_work: bool = False
    # It saves this part of the time that these ops take. With none, that is the time of `op`.
    spared: tuple[Op, ...] = ()
    part_spared: float = 1.0
    # The findings of rewrites with one cause are shown as one.
    cause: Hashable = None

    @property
    def is_urged(self) -> bool:
        """Whether it can ever be recommended. If not, its finding is always a hint."""
        return self.advice in (Advice.ALWAYS, Advice.IF_CHEAPER)


@dataclass(frozen=True, eq=False, kw_only=True)
class Action:
    """A change that a compiled kernel calls for, in TTIR or TTGIR. It is never part of fix-all."""

    # Its rule must have a finding on this op. These ops may be those of the lowered module.
    op: Op
    # The action is offered on these too.
    also: tuple[Op, ...] = ()
    title: str
    warrant: Warrant
    # This is the identity that it uses, or what goes wrong if its promise is broken.
    caveat: str = ""
    # It runs only once somebody wants the action, and may raise CannotEditError.
    change: Callable[[Editor], None]
    # Given the builds before and after, this says why the change is of no use, or is empty.
    idle: Callable[[Build, Build], str]
    # TTGIR is lowered as it stands, so its passes run again from the first with such a name.
    resumes: tuple[str, ...] = ()
