"""On AMD, a load or store that isn't a buffer op, as its pointer lacks `tt.pointer_range`.

**Finds** the tensor loads and stores through an argument with no `tt.pointer_range = 32`, as one
finding for each argument. Triton adds that promise at launch for a tensor whose whole storage is
under 2 GiB. So it is missing for a large tensor, or where the kernel was compiled ahead of time. In
TTIR where no argument has it, as in that made for NVIDIA, there is one hint for them all. Gluon,
which has buffer ops of its own, is left out.

**Harm.** Each lane needs a 64-bit address in two registers. A mask becomes a branch around each
instruction, where a buffer op only gets an offset that is out of range.

**Remedy.** For a small tensor, add the attribute; in IR the action does, unless a saved launch
refutes it. For a large one, add all that the lanes share to the scalar pointer first, and bound the
strides with `tl.assume`, so that Triton can see that one tile spans under 2 GiB. In Python the
action does that.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..base.findings import Finding, Severity
from ..base.recorded import as_variables
from ..base.wording import listed
from ..compiler.build import Build
from ..cost.plain_accesses import (
    PROMISE,
    REACH,
    PointerAccess,
    launched_bytes,
    plain_accesses,
    stride_limits,
)
from ..ir.model import Op, Value
from ..ir.traits import is_global_access
from ..rewrite.editor import Editor
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from ..targets.rates import Pipe
from .framework.authorship import is_from_gluon
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "no-buffer-access"
_CONVERTER = ("add_canonicalize_pointers",)


def _causes(build: Build) -> list[dict[Op, PointerAccess]]:
    is_off = as_variables(build.plan.recorded).get("AMDGCN_USE_BUFFER_OPS") in ("0", "false")
    if build.target.backend != "hip" or is_off or is_from_gluon(build.plan.reading):
        return []
    groups: dict[Value | None, dict[Op, PointerAccess]] = {}
    for each in plain_accesses(build):
        groups.setdefault(each.base if _has_promises(build) else None, {})[each.op] = each
    return list(groups.values())


def _has_promises(build: Build) -> bool:
    """If no argument has one, the IR wasn't made by a launch on AMD."""
    return any(PROMISE in each.attributes for each in build.plan.kernel.body.arguments)


def _bases(group: dict[Op, PointerAccess]) -> list[Value]:
    return sorted({each.base for each in group.values()}, key=lambda each: each.index)


def _is_large(build: Build, base: Value) -> bool:
    return (launched_bytes(build, base) or 0) >= REACH


def _findings(context: BuildContext) -> Iterator[Finding]:
    build = context.build
    for group in _causes(build):
        is_large = any(_is_large(build, each) for each in _bases(group))
        can_split = all(stride_limits(each.access) is not None for each in group.values())
        found = context.slowdown(
            CODE,
            group,
            partial(_message, build, group),
            saved=partial(_saved, context),
            has_remedy=can_split or not is_large,
            rests_on=(),
        )
        is_foreign = build.plan.reading.unit.stage == "ttir" and not _has_promises(build)
        yield found.at_most(Severity.HINT) if is_foreign and not is_large else found


def _saved(context: BuildContext, access: Op) -> float:
    """A buffer op moves the same data, with no 64-bit sums and no branches."""
    ranking, adder = context.ranking, access.operand("pointer").op
    moving = ranking.share(access, pipe=Pipe.GLOBAL)
    return ranking.work(access, *([adder] if adder and not adder.regions else [])) - moving


def _message(build: Build, group: dict[Op, PointerAccess], op: Op) -> str:
    plain, bases = group[op], _bases(group)
    cost = "a 64-bit address for each lane"
    if plain.has_branches:
        cost += " and branches for its mask"
    lack = f"{_names(bases)} {'has' if len(bases) == 1 else 'have'} no `{PROMISE} = 32`"
    remedy = "Triton promises that at launch for a tensor under 2 GiB"
    if _is_large(build, plain.base):
        size = (launched_bytes(build, plain.base) or 0) / (1 << 30)
        remedy = (
            f"Its storage has {size:.1f} GiB, and the limit is 2. Add what the lanes share to the "
            "scalar pointer first, and bound the strides with `tl.assume`"
        )
    return f"this {plain.access.noun} is no buffer op, and takes {cost}: {lack}. {remedy}"


def _names(bases: list[Value]) -> str:
    return listed([f"`{each.name}`" for each in bases])


def _actions(context: BuildContext) -> Iterator[Action]:
    build = context.build
    for group in _causes(build):
        if bases := [each for each in _bases(group) if not _is_large(build, each)]:
            claim = "points into a tensor" if len(bases) == 1 else "point into tensors"
            yield Action(
                op=next(iter(group)),
                also=tuple(group),
                title=f"Promise that {_names(bases)} {claim} under 2 GiB",
                warrant=Warrant.PROMISE,
                caveat="wrong results for a larger one, or a negative offset",
                change=partial(_promise, build=build, bases=bases),
                idle=no_more_buffer_ops,
                resumes=_CONVERTER,
            )


def _promise(editor: Editor, build: Build, bases: list[Value]) -> None:
    # The pass that prepares pointers refuses those that already have buffer ops.
    if build.plan.reading.unit.stage == "ttgir":
        editor.set_aside(build.plan.kernel, PROMISE)
    for each in bases:
        editor.set_argument_integer(each, PROMISE, 32)


def no_more_buffer_ops(before: Build, after: Build) -> str:
    old, new = (
        sum(is_global_access(op) and "offsets" in op.roles for op in each.lowered.ops)
        for each in (before, after)
        if each.lowered
    )
    return "" if new > old else "Triton still makes no buffer op of it"


_EXAMPLE = """
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
!pointers = tensor<256x!tt.ptr<f32>, #one>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
- tt.func public @k(%x: !tt.ptr<f32>) {
+ tt.func public @k(%x: !tt.ptr<f32> {tt.pointer_range = 32 : i32}) {
    %i = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #one>
    %zeros = arith.constant dense<0.0> : tensor<256xf32, #one>
-   %base = tt.splat %x : !tt.ptr<f32> -> !pointers
-   %p = tt.addptr %base, %i : !pointers, tensor<256xi32, #one>
-   tt.store %p, %zeros : !pointers
+   amdg.buffer_store %zeros, %x[%i] : !tt.ptr<f32> -> tensor<256xf32, #one>
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), findings=_findings, actions=_actions
)
