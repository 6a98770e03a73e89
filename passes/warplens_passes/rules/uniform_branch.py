"""A select that computes an expensive arm for every element, needed or not.

**Finds** a tensor `arith.select`, or several on one condition, with an arm that is expensive and
used by nothing else. In a loop a cheap arm counts too if the condition is per row, as attention's
rescale is.

**Harm.** Both arms of a select run for every element. If few elements take the expensive one, most
of that work is thrown away.

**Fix.** A warp vote and a real branch, so that a warp skips the arm unless one of its lanes needs
it; a per-row condition gets one vote per row group. It is offered only if the branch survives in
the machine code. The gain depends on the data, so it is a hint and never part of fix-all. An op
that can trap, and assembly that may see its lane, stay outside the branch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from ..base.wording import count, listed
from ..compiler.build import Build
from ..ir import ops
from ..ir.model import Module, Op, Value
from ..ir.traits import work_per_element
from ..rewrite.branching import Branch, BranchWriter
from ..rewrite.editor import CannotEditError
from ..rewrite.lanes import is_per_element, may_trap
from ..rewrite.rewrite import Advice, Rewrite
from ..targets.instructions import InstructionKind
from .framework.context import ModuleContext
from .framework.rule import Example, Rule

CODE = "uniform-branch"
_EXPENSIVE = 12
_LARGEST_PACK = 256


def _rewrites(context: ModuleContext) -> Iterator[Rewrite]:
    module = context.module
    for branch in branches(module):
        with suppress(CannotEditError):
            yield _rewrite(context, branch, _pack(module, branch.condition), vote=True)


def _variants(context: ModuleContext) -> Iterator[Rewrite]:
    """Tuning also tries no vote, and more elements under one branch."""
    module = context.module
    for branch in branches(module):
        layout, natural = module.layout(branch.condition.type), _pack(module, branch.condition)
        most = min(layout.elements_per_thread if layout else 1, _LARGEST_PACK)
        for pack, vote in product({natural, min(4 * natural, most), most}, (True, False)):
            title = (
                f"Branch {'on a vote' if vote else 'per thread'} for each {count(pack, 'element')}"
            )
            with suppress(CannotEditError):
                yield replace(_rewrite(context, branch, pack, vote), title=title)


def branches(module: Module) -> Iterator[Branch]:
    groups: dict[object, list[Op]] = {}
    for op in module.ops:
        if op.kind is ops.SELECT and op.operand("condition").type.is_tensor and op.result.uses:
            groups.setdefault((op.operand("condition"), op.block), []).append(op)
    for selects in groups.values():
        together = _best_branch(selects)
        for branch in [together] if together else [_best_branch([each]) for each in selects]:
            per_row = branch and selects[0].loops and _pack(module, branch.condition) > 1
            if branch and (per_row or _work(branch.arm) >= _EXPENSIVE):
                yield branch


def _work(arm: tuple[Op, ...]) -> int:
    return sum(map(work_per_element, arm))


def _best_branch(selects: list[Op]) -> Branch | None:
    side, arm = max(((side, _arm(selects, side)) for side in (1, 2)), key=lambda p: _work(p[1]))
    fed = tuple(select for select in selects if select.operands[side].op in arm)
    block = selects[0].block
    users = [user.ancestor_in(block) for select in fed for user in select.result.users]
    if not fed or any(user in (*fed, *arm) for user in users):
        return None
    place = min((op for op in (fed[-1], *users) if op is not None), key=lambda op: op.order)
    branch = Branch(fed, side, arm, place)
    ready = all(
        v.op is None or v.block is not block or v.op.order < place.order for v in branch.inputs
    )
    return branch if ready else None


def _arm(selects: list[Op], side: int) -> tuple[Op, ...]:
    """The elementwise ops that nothing but this side of these selects needs."""
    arm: set[Op] = set()

    def serves_only_arm(value: Value) -> bool:
        uses = value.uses
        return bool(uses) and all(op in arm or (op in selects and at == side) for op, at in uses)

    for op in reversed(selects[0].block.ops):
        safe = is_per_element(op) and not may_trap(op)
        movable = safe and len(op.results) == 1 and op.result.type.is_tensor
        if movable and op not in selects and serves_only_arm(op.result):
            arm.add(op)
    return tuple(sorted(arm, key=lambda op: op.order))


def _pack(module: Module, condition: Value) -> int:
    """How many of a thread's elements make a group of rows; 1 unless the condition is per row."""
    op, layout = condition.op, module.layout(condition.type)
    if op is None or op.kind is not ops.BROADCAST or layout is None:
        return 1
    narrow = op.operands[0].type.shape
    repeats = [
        index
        for index, basis in enumerate(filter(None, layout.register))
        if all(
            at == 0 or size == 1 for at, size in zip(layout.coordinates(basis), narrow, strict=True)
        )
    ]
    return min(2 << repeats[-1], layout.elements_per_thread, _LARGEST_PACK) if repeats else 1


def _rewrite(context: ModuleContext, branch: Branch, pack: int, vote: bool) -> Rewrite:
    first = branch.selects[0]
    target = context.target_of(first) if vote else None
    writer = BranchWriter(context.reading, branch, target, pack)
    dearest = sorted(branch.arm, key=lambda op: -work_per_element(op))[:3]
    names = dict.fromkeys(f"`{op.string('symbol') or op.name}`" for op in dearest)
    skipped = listed(list(names))
    if len(branch.arm) > len(dearest):
        skipped = f"{count(len(branch.arm), 'op')}, with {skipped},"
    message = (
        f"a warp could skip {skipped} whenever `{branch.condition.name}` is "
        f"{'false' if branch.side == 1 else 'true'} in all its {'rows' if pack > 1 else 'lanes'}"
    )
    return Rewrite(
        CODE,
        first,
        "Make branch warp-uniform",
        message,
        writer.edits(),
        branch.selects[1:],
        Advice.USERS_CALL,
        "The gain depends on how often that is so in your data",
        _has_branch(writer.result),
        skips_work=True,
        spared=branch.arm,
    )


def _has_branch(name: str) -> Callable[[Build], bool]:
    """The compiler turns a cheap arm back into selects or predicated instructions."""

    def survives(build: Build) -> bool:
        written = build.plan.reading.unit.tree.ops
        found = next(op for op in written if any(each.text == name for each in op.shape.results))
        assert build.machine is not None
        control = [op for op in found.region.statements if op.start <= found.start]
        own = (each for op in (found.parent, *control) for each in build.machine.own(op))
        return any(each.kind is InstructionKind.BRANCH for each in own)

    return survives


_EXAMPLE = """
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32>) {
    %i = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #one>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<128x!tt.ptr<f32>, #one>
    %p = tt.addptr %base, %i : tensor<128x!tt.ptr<f32>, #one>, tensor<128xi32, #one>
    %v = tt.load %p : tensor<128x!tt.ptr<f32>, #one>
    %far = arith.constant dense<8.0> : tensor<128xf32, #one>
    %rare = arith.cmpf ogt, %v, %far : tensor<128xf32, #one>
-   %slow = math.sin %v : tensor<128xf32, #one>
-   %y = arith.select %rare, %slow, %v : tensor<128xi1, #one>, tensor<128xf32, #one>
+   %y = "tt.map_elementwise"(%rare, %v) <{pack = 1 : i32}> ({
+   ^bb0(%needed: i1, %own: f32):
+     %lanes = arith.constant -1 : i32
+     %any = nvvm.vote.sync any %lanes, %needed -> i1
+     %merged = scf.if %any -> f32 {
+       %slow = math.sin %own : f32
+       %chosen = arith.select %needed, %slow, %own : f32
+       scf.yield %chosen : f32
+     } else {
+       scf.yield %own : f32
+     }
+     tt.map_elementwise.return %merged : f32
+   }) : (tensor<128xi1, #one>, tensor<128xf32, #one>) -> tensor<128xf32, #one>
    tt.store %p, %y : tensor<128x!tt.ptr<f32>, #one>
    tt.return
  }
}
"""

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), rewrites=_rewrites, variants=_variants
)
