"""A global load or store that moves fewer bits at once than its addresses would allow.

**Finds** an access to consecutive addresses that was compiled narrower than 128 bits, and names the
cause: an argument or value in the address or the mask that isn't known to be a multiple of the
vector's length, or a blocked layout that gives each thread too few neighbours. A gather, a small
tensor and an access in a matrix layout aren't reported. The accesses behind which the same
arguments or the same layout stand are one finding. A constant misalignment, or a layout that Triton
chose or that still gives 32 bits, is at most a note.

**Harm.** Several instructions do the work of one, and a load under 32 bits can't be pipelined.

**Remedy.** Triton adds `tt.divisibility = 16` to an argument whose value at launch is a multiple of
16, so pad the size or stride, or use `tl.multiple_of`. Where adding that attribute is enough, the
editor offers it. It is a promise about the caller, and a false one gives wrong results or a fault,
so neither fix-all nor `warplens fix` ever adds it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from ..base.findings import Finding
from ..compiler.build import Build
from ..cost.accesses import Access, accesses, why_narrow
from ..cost.addresses import is_argument
from ..ir.layouts.names import BLOCKED
from ..ir.model import Value
from ..ir.traits import Trait
from .framework.context import BuildContext
from .framework.rule import Example, Promise, Rule

CODE = "narrow-access"
# Beyond its data, an instruction is taken to cost each lane as much as moving this many bits.
_OVERHEAD_BITS = 16


def _narrow(build: Build) -> Iterator[Access]:
    for access in accesses(build):
        blocked = access.type.has_encoding(BLOCKED)
        if blocked and not access.op.has(Trait.ATOMIC) and 0 < access.bits < access.possible_bits:
            yield access


def _findings(context: BuildContext) -> Iterator[Finding]:
    for access in _narrow(context.build):
        why, held = why_narrow(access), access.layout_allows
        blamed = {each.value for each in access.blockers()}
        # Where the address is to blame, Triton chooses a layout to match; that is no second cause.
        if not why and held * access.element_bits == access.bits:
            why = f"its layout gives each thread {held} of {access.possible} neighbours"
        # At 32 bits a warp fills a cache line, and another layout may cost more than it saves.
        can_lay_out = access.bits < 32 and context.has_own_layouts
        if why:
            yield context.slowdown(
                CODE,
                [access.op],
                f"this {access.noun} is {access.bits} bits wide, "
                f"and could be {access.possible_bits}: {why}",
                saved=context.ranking.work(access.op) * _part_saved(access),
                has_remedy=None not in blamed if blamed else can_lay_out,
                cause=_cause(access, blamed),
            )


def _part_saved(access: Access) -> float:
    return 1 - (1 + _OVERHEAD_BITS / access.possible_bits) / (1 + _OVERHEAD_BITS / access.bits)


def _cause(access: Access, blamed: set[Value | None]) -> Hashable:
    """The copies of a computed value differ, so their accesses are left to be joined by source."""
    if not blamed:
        return access.type.encoding
    return frozenset(filter(is_argument, blamed)) or None


def _promises(context: BuildContext) -> Iterator[Promise]:
    """Only the kernel's arguments keep these accesses narrow."""
    build = context.build
    for access in _narrow(build):
        blamed = [each.value for each in access.blockers()]
        arguments = [value for value in dict.fromkeys(blamed) if value and is_argument(value)]
        if blamed and all(map(is_argument, blamed)):
            yield Promise(access.op, tuple(arguments))


_EXAMPLE = """
#four = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
- tt.func public @k(%x: !tt.ptr<f32>) {
+ tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
    %i = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32, #four>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #four>
    %p = tt.addptr %base, %i : tensor<512x!tt.ptr<f32>, #four>, tensor<512xi32, #four>
    %zeros = arith.constant dense<0.0> : tensor<512xf32, #four>
    tt.store %p, %zeros : tensor<512x!tt.ptr<f32>, #four>
    tt.return
  }
}
"""

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    joins_targets=True,
    findings=_findings,
    promises=_promises,
)
