"""What the views' requests answer. `docs/views.md` describes it, and `protocol.ts` mirrors it.

A stale answer was compiled from an older text than the one on screen, so it leads to no line.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuildItem:
    function: str
    target: str
    stages: list[str]


@dataclass(frozen=True)
class StageText:
    text: str
    # Each line of the text has the IR lines, from 0, that it came from.
    lines: list[list[int]]
    stale: bool


@dataclass(frozen=True)
class LayoutSide:
    title: str
    words: str
    bits: int
    banks: int
    shape: tuple[int, ...]
    register: tuple[int, ...]
    lane: tuple[int, ...]
    warp: tuple[int, ...]
    block: tuple[int, ...]
    offset: tuple[int, ...]
    # Only tensor memory has these. A column is as wide as an element.
    row: tuple[int, ...]
    column: tuple[int, ...]


@dataclass(frozen=True)
class LayoutView:
    summary: str
    sides: list[LayoutSide]


@dataclass(frozen=True)
class ResourcesView:
    title: str
    rows: list[tuple[str, str]]
    pictures: list[str]
    stale: bool


@dataclass(frozen=True)
class HeatLine:
    line: int
    # This is its share of the kernel's time, from 0 to 1.
    share: float
    estimated: bool
    function: str
    target: str
    text: str


@dataclass(frozen=True)
class HeatView:
    # The lines are those of this version of the document, and the hottest come first.
    version: int
    lines: list[HeatLine]
    stale: bool


@dataclass(frozen=True)
class PassItem:
    name: str
    converts: tuple[int, int]
    before: str
    after: str
    # This is the line of `after`, from 0, where the pass made or removed a convert.
    line: int | None
    # It is empty unless a log holds several compiles.
    kernel: str


@dataclass(frozen=True)
class PassesView:
    title: str
    steps: list[PassItem]
    # A log has no target that it was traced for, and none to offer.
    target: str | None
    targets: list[str]
    # This is set when the TTIR that was traced doesn't give the user's TTGIR.
    caveat: str


@dataclass(frozen=True)
class KernelItem:
    name: str
    target: str
    triton: str
    time: float
    path: str
    # It reads like "8 warps, 3 stages, 49,152 B shared", and is empty with no JSON.
    variant: str


@dataclass(frozen=True)
class KernelList:
    # This is Triton's own cache, which is the first of `folders`.
    folder: str
    kernels: list[KernelItem]
    folders: list[str]
    # This counts the older kernels that were left out too.
    total: int
