"""What a fix rests on, in IR and in Python alike."""

from __future__ import annotations

from enum import Enum, auto


class Warrant(Enum):
    """Only a fix that is proved can be part of fix-all. Any other says in its title what it is."""

    PROVED = auto()
    # It is equal in real numbers and rounds otherwise. Its caveat is the identity that it uses.
    IDENTITY = auto()
    # It holds only if the user vouches for something. Its caveat says what goes wrong if not.
    PROMISE = auto()
    # It compiles the same source with other options. Its caveat says what that may change.
    OPTIONS = auto()
    # It changes a wrong result on purpose, and the check that found the fault confirms it.
    REPAIR = auto()

    def label(self, caveat: str) -> str:
        """These words end the title of a fix."""
        unproved = "not proved" if self in (Warrant.PROMISE, Warrant.OPTIONS) else ""
        heading = "changes rounding" if self is Warrant.IDENTITY else unproved
        return ": ".join(filter(None, (heading, caveat)))
