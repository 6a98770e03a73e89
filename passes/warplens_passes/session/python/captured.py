"""The IR that a dump holds for a launch, which can be read without running anything."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from ...base.autotuning import autotuning_in
from ...base.files import InputError, read_text
from ...gpu.emitting import Emitted
from ...gpu.recipes import Recipe
from ...gpu.saved import Saved
from .launches import LaunchChoice


def as_captured(choice: LaunchChoice) -> Emitted | None:
    """It is None where the dump has no IR for this target and config."""
    recipe = choice.recipe
    if choice.target != recipe.target or choice.config not in (None, recipe.shown):
        return None
    with suppress(InputError, ValueError, RecursionError):
        saved = Saved.read(recipe.folder)
        metadata = json.loads(read_text(saved.stock("json")).text)
        has_ttir = saved.stock("ttir").is_file()
        return Emitted(
            ttir=read_text(saved.stock("ttir")).text if has_ttir else "",
            ttgir=read_text(saved.stock("ttgir")).text,
            metadata=metadata if isinstance(metadata, dict) else {},
            launch=saved.launch,
            configs=recipe.configs,
            config=recipe.shown,
            constants={},
            notes=(),
            is_stale=False,
            files=tuple(recipe.digests),
            autotuning=autotuning_in(recipe.data),
        )
    return None


def is_unchanged(recipe: Recipe) -> bool:
    """Whether each source file on disk is as it was when the launch was captured."""
    return bool(recipe.digests) and all(_digest(p) == own for p, own in recipe.digests.items())


def _digest(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
