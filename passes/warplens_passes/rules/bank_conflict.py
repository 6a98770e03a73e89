"""A shared-memory access in which many lanes want different words of one bank.

**Finds** a `local_load`, `local_store` or `local_alloc` with a conflict of four ways or more, from
its register layout and its buffer's layout, given the widest instruction that those allow. Padded
buffers, parts of a tile and gfx950's transposing reads aren't judged. The accesses to buffers of
one layout are one finding.

**Harm.** An n-way conflict makes the access take n passes through the banks. With a profile, the
passes that the GPU counted are what is at stake. It is at most a note where Triton chose the
layouts and no swizzle helps, or the one that does has a harmful price.

**Fix.** Changes `vec`, `perPhase` and `maxPhase` of the buffer's swizzle, where that saves a
quarter of the passes over all the accesses that use it. The buffer's size stays the same. It is
recommended when the passes that it saves outweigh the instructions that it adds.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ..base.findings import Finding, Grading, Severity, Share
from ..base.target import Target
from ..compiler.plan import kernels_running
from ..cost.banks import NOTABLE_WAYS, banking
from ..cost.work import estimated_work
from ..ir.model import Module, Op
from ..ir.staging import SharedAccess, shared_access
from ..rewrite.rewrite import Advice, Rewrite
from ..rewrite.swizzling import better_swizzle
from ..targets.rates import Pipe
from .framework.context import BuildContext, ModuleContext
from .framework.rule import Example, Rule

CODE = "bank-conflict"


def _conflicts(
    module: Module, ops: Iterable[Op], target: Target, least: int = NOTABLE_WAYS
) -> Iterator[tuple[SharedAccess, int]]:
    for access in filter(None, (shared_access(module, op) for op in ops)):
        layout = module.layout(access.buffer.type)
        found = banking(access, layout, target) if layout else None
        if found and found.ways >= least:
            yield access, found.ways


def _message(access: SharedAccess, ways: int) -> str:
    verb = "read" if access.is_read else "write"
    return f"this shared-memory {verb} has {ways}-way bank conflicts, going by its layouts"


def _own(
    context: ModuleContext, least: int = NOTABLE_WAYS
) -> Iterator[tuple[SharedAccess, int, Target]]:
    """It passes over a test, whose layouts may conflict on purpose."""
    reading, module = context.reading, context.module
    for function in () if reading.unit.policy.is_contrived else module.functions:
        target = context.target_of(function)
        if kernels_running(reading, function):
            yield from (
                (*each, target) for each in _conflicts(module, function.walk(), target, least)
            )


def _layout_findings(context: ModuleContext) -> Iterator[Finding]:
    reading = context.reading
    found = list(_own(context))
    functions = {access.op.function or access.op: target for access, _, target in found}
    works = {op: estimated_work(context.module, op, target) for op, target in functions.items()}
    for access, ways, _ in found:
        work = works[access.op.function or access.op]
        share = Share(work.conflicts_by_op[access.op] / max(work.total, 1))
        is_hidden = work.hides(work.conflicts.total())
        grading = Grading(ceiling=Severity.HINT if is_hidden else Severity.WARNING)
        yield Finding(
            CODE,
            grading.severity(share),
            reading.span_of(access.op),
            _message(access, ways),
            share=share,
            grading=grading,
            cause=access.buffer.type.encoding,
        )


def _findings(context: BuildContext) -> Iterator[Finding]:
    """These replace the findings from the layouts. In TTIR there is no layout to edit."""
    build, lowered, reading = context.build, context.lowered, context.build.plan.reading
    is_editable = lowered.module is reading.module and not reading.translation.steps
    helped, price = set(), partial(banking, target=build.target)
    for access, ways in _conflicts(lowered.module, lowered.ops, build.target):
        layout, message = access.buffer.type.encoding, _message(access, ways)
        has_remedy = context.has_own_layouts or layout in helped
        if (
            not has_remedy
            and is_editable
            and better_swizzle(reading, lowered.module, access, price)
        ):
            has_remedy = True
            helped.add(layout)
        cost = context.ranking.cost_of(access.op.statement)
        if cost and cost.measured and not any(e.excess_wavefronts for e in cost.measured):
            message += ", but the GPU counted none"
        yield context.slowdown(
            CODE,
            [access.op],
            message.replace("this", "this op's", 1) if reading.unit.stage == "ttir" else message,
            saved=context.ranking.share(access.op, pipe=Pipe.CONFLICT),
            has_remedy=has_remedy,
            cause=layout,
        )


def _rewrites(context: ModuleContext) -> Iterator[Rewrite]:
    return _swizzles(context, NOTABLE_WAYS, Advice.IF_CHEAPER)


def _variants(context: ModuleContext) -> Iterator[Rewrite]:
    """Tuning also tries a swizzle against two-way conflicts."""
    return _swizzles(context, 2, Advice.USERS_CALL)


def _swizzles(context: ModuleContext, least: int, advice: Advice) -> Iterator[Rewrite]:
    for access, ways, target in _own(context, least):
        if found := better_swizzle(
            context.reading, context.module, access, partial(banking, target=target)
        ):
            left = "no conflict" if found.ways == 1 else f"{found.ways}-way"
            title = f"Swizzle with {found.parameters}: from {ways}-way to {left}"
            yield Rewrite(CODE, access.op, title, "", found.edits, advice=advice)


_EXAMPLE = """
#down = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
-#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
+#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 32, order = [1, 0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%out: !tt.ptr<f32>) {
    %buffer = ttg.local_alloc : () -> !ttg.memdesc<32x32xf32, #shared, #ttg.shared_memory, mutable>
    %tile = ttg.local_load %buffer : !ttg.memdesc<32x32xf32, #shared, #ttg.shared_memory, mutable> -> tensor<32x32xf32, #down>
    %p = tt.splat %out : !tt.ptr<f32> -> tensor<32x32x!tt.ptr<f32>, #down>
    tt.store %p, %tile : tensor<32x32x!tt.ptr<f32>, #down>
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(
    code=CODE,
    page=__doc__,
    example=Example(_EXAMPLE),
    joins_targets=True,
    layout_findings=_layout_findings,
    findings=_findings,
    rewrites=_rewrites,
    variants=_variants,
)
