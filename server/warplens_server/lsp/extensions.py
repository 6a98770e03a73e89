"""Warplens's own LSP messages. `docs/editors.md` describes them, and `protocol.ts` mirrors them.

Parameters are attrs classes, because lsprotocol's converter reads those from camel case.
"""

from dataclasses import dataclass
from typing import Literal

import attrs
from lsprotocol import types

BUILDS = "warplens/builds"
STAGE = "warplens/stage"
LAYOUT = "warplens/layout"
RESOURCES = "warplens/resources"
PASSES = "warplens/passes"
CACHED_KERNELS = "warplens/cachedKernels"
TARGETS = "warplens/targets"
REFERENCE = "warplens/reference"
HEAT = "warplens/heat"
STATUS = "warplens/status"
# This notification goes only to a client that says that it draws heat.
HEAT_CHANGED = "warplens/heatChanged"
# The server sends these two requests, and only to our own extension.
PICK = "warplens/pick"
INPUT = "warplens/input"


@attrs.frozen
class FileParams:
    text_document: types.TextDocumentIdentifier


@attrs.frozen
class StageParams(FileParams):
    stage: str
    # Where one of these is left out, the first build that fits is taken.
    function: str | None = None
    target: str | None = None


@attrs.frozen
class LayoutParams(FileParams):
    position: types.Position


@attrs.frozen
class PassesParams(FileParams):
    # With a position, only the passes that made the converts there are given.
    position: types.Position | None = None
    target: str | None = None


PARAMS: dict[str, type] = {
    BUILDS: FileParams,
    STAGE: StageParams,
    LAYOUT: LayoutParams,
    RESOURCES: FileParams,
    REFERENCE: FileParams,
    HEAT: FileParams,
    PASSES: PassesParams,
}


@attrs.frozen
class ReferenceView:
    name: str
    # With no reference, this says why, and the text is None.
    description: str
    text: str | None
    has_stock: bool


State = Literal["checking", "compiling", "ok", "warning", "error", "stale", "unavailable", "none"]


@dataclass(frozen=True)
class StatusParams:
    uri: str
    version: int
    state: State
    text: str
    detail: str
    proof: str


@dataclass(frozen=True)
class PythonStatusParams(StatusParams):
    # This is the command that would take the file a step further. It is empty if there is none.
    command: str


@dataclass(frozen=True)
class PickItem:
    label: str
    description: str = ""


@dataclass(frozen=True)
class PickQuestion:
    title: str
    items: list[PickItem]


@dataclass(frozen=True)
class InputQuestion:
    uri: str
    title: str
    prompt: str
    value: str
    example: str
