"""What to write in Python for each rule, where no edit is made for the user."""

from __future__ import annotations

_ALIGNING = (
    "the size or stride to a multiple of 16, which Triton notices at launch, or wrap an offset "
    "that is always aligned in `{tl}.multiple_of`"
)
_BOTH = {
    "undefined-lanes": (
        "Pass `other=` to the load, or write `{tl}.where(mask, value, identity)` as the "
        "reduction's operand"
    ),
    "offset-overflow": "Make the index wide before it is scaled, with `.to({tl}.int64)`",
    "uniform-branch": (
        "Move the costly arm into a `jit` function of scalars with an `if`, and call that through "
        "`{tl}.map_elementwise`. It pays only if few elements take the arm"
    ),
}
_TRITON = {
    "global-race": "Call `tl.debug_barrier()` between the store and the load",
    "narrow-access": f"Pad {_ALIGNING}",
    "hoist-convert": "Try another `num_warps` or other block sizes, or write the kernel in Gluon",
    "convert-in-loop": (
        "The layouts follow from `num_warps` and the block sizes, so compare some with "
        "`warplens sweep`"
    ),
    "epilogue-convert": (
        "Only Gluon can choose the layout of a store. Casting to the output's type before "
        "`tl.store` keeps what is moved small"
    ),
    "bank-conflict": (
        "Triton chooses the swizzle from the tile's shape and order. Try other block sizes, or "
        "load the tile in the order in which it is used"
    ),
    "register-spill": (
        "Raise `num_warps` or shrink a block size, so that each thread holds less; "
        "`warplens sweep` compares configs"
    ),
    "shared-memory-limit": "Lower `num_stages` or shrink a block size",
    "launch-limit": "Shrink a block size, or lower `num_warps`, `num_stages` or `maxnreg`",
}
_GLUON = {
    "global-race": "Call `gl.barrier()` between the store and the load",
    "narrow-access": (
        "If the layout is the cause, raise its `size_per_thread` along the contiguous axis. "
        f"Otherwise pad {_ALIGNING}"
    ),
    "hoist-convert": (
        "Give the value a name before the loop if it is the same on every iteration. Otherwise "
        "convert before the cast or broadcast, or make the value in the layout that is needed"
    ),
    "noop-convert": (
        "Use one layout on both sides and drop the convert. If other constants need it, keep it "
        "and add `# warplens: ignore[noop-convert]`"
    ),
    "convert-in-loop": (
        "Give both layouts the same `warps_per_cta` and let each warp keep its own elements, or "
        "load the value in the layout that is needed"
    ),
    "epilogue-convert": (
        "Build the pointers and the mask in the accumulator's layout, and store without the "
        "convert. On NVIDIA that often narrows the stores and is slower"
    ),
    "bank-conflict": (
        "Change `vec`, `per_phase` and `max_phase` of the buffer's `gl.SwizzledSharedLayout`, or "
        "pad it; `gl.bank_conflicts` checks a choice"
    ),
    "uncoalesced-access": (
        "Put the contiguous axis first in the layout's `order`, and spread `threads_per_warp` "
        "along it"
    ),
    "register-spill": (
        "Use more warps or smaller tiles, keep a long-lived tensor in shared memory, or give a "
        "partition more registers"
    ),
    "shared-memory-limit": "Allocate fewer or smaller buffers",
    "launch-limit": "Ask for fewer or smaller buffers, warps or registers",
}


def remedy(code: str, is_gluon: bool) -> str:
    """It is empty where there is nothing to add to the finding."""
    text = (_GLUON if is_gluon else _TRITON).get(code) or _BOTH.get(code, "")
    return text.format(tl="gl" if is_gluon else "tl")


def after_trials(code: str) -> str:
    """It leaves out the options, for a finding that none of them removed."""
    is_too_large = code in ("register-spill", "shared-memory-limit", "launch-limit")
    return "Shrink a block size; `warplens sweep` compares configs" if is_too_large else ""
