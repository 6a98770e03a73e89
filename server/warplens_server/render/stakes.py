"""A finding's share of its kernel's time, for people and for programs."""

from __future__ import annotations

from typing import Any

from warplens_passes.base.findings import Share

from .time_words import percent


def basis(share: Share) -> str:
    return "measured" if share.is_measured else "estimated"


def share_in_words(share: Share) -> str:
    """It names the loop's share too where that is notably larger, as it may set the severity."""
    words = f"{percent(share.of_kernel)} of the kernel's time"
    if share.of_loop >= share.of_kernel + 0.02:
        words += f" and {percent(share.of_loop)} of its loop's"
    return f"at stake: {words} ({basis(share)})"


def share_json(share: Share) -> dict[str, Any]:
    return {"of_kernel": round(share.of_kernel, 4), "measured": share.is_measured}
