"""An atomic whose result isn't used, and that still pays for the default ordering.

**Finds** an `acq_rel` atomic that compiled with fences for the whole GPU. It leaves out what
plainly signals to other programs: an exchange, and a flag or a counter that follows a store. In a
kernel that has such a signal, a lock or a volatile load, the other atomics get only a hint. So does
one whose tensor the kernel also loads or stores.

**Harm.** Before each atomic instruction the thread waits for all its earlier writes, and after it
the cache is invalidated. On AMD's MI300 the L2 cache is written back too.

**Remedy.** `sem="relaxed"`. The update stays atomic, and the next kernel sees it. The action is a
promise that nothing in this launch takes the atomic as a sign that earlier writes are done.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..base.findings import Finding, Severity
from ..base.wording import listed
from ..compiler.build import Build
from ..cost.fences import fenced_atomics
from ..ir.model import Op
from ..rewrite.editor import Editor
from ..rewrite.rewrite import Action
from ..rewrite.warrant import Warrant
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "fenced-atomic"
CAVEAT = "a race if anything relies on it to order other accesses"


def _findings(context: BuildContext) -> Iterator[Finding]:
    for fenced in fenced_atomics(context.build):
        if context.target.backend == "hip":
            cost = f"comes with {listed([f'`{each}`' for each in fenced.fences])}"
        else:
            cost = "waits for all earlier writes and invalidates the L1 cache"
        message = (
            f"this atomic {cost}, as it has the default ordering, though its result isn't used. "
            'If it orders nothing else, use `sem="relaxed"`'
        )
        signal = fenced.signal if fenced.signal is not fenced.op else None
        related = [(signal, "this may rely on the ordering")] if signal else []
        found = context.slowdown(
            CODE, [fenced.op], message, related=related, rests_on=(), cause=CODE
        )
        yield found.at_most(Severity.HINT) if fenced.signal else found


def _actions(context: BuildContext) -> Iterator[Action]:
    for fenced in fenced_atomics(context.build):
        yield Action(
            op=fenced.op,
            title="Make the atomic relaxed",
            warrant=Warrant.PROMISE,
            caveat=CAVEAT,
            change=partial(_relax, atomic=fenced.op),
            idle=still_fenced,
        )


def _relax(editor: Editor, atomic: Op) -> None:
    editor.replace_text(editor.written(atomic), r",\s*(acq_rel)\s*,", "relaxed")


def still_fenced(before: Build, after: Build) -> str:
    old, new = (len(list(fenced_atomics(each))) for each in (before, after))
    return "" if new < old else "the fences stay"


_EXAMPLE = """
tt.func public @k(%x: !tt.ptr<f32>, %total: !tt.ptr<f32>) {
  %v = tt.load %x : !tt.ptr<f32>
- %old = tt.atomic_rmw fadd, acq_rel, gpu, %total, %v : (!tt.ptr<f32>, f32) -> f32
+ %old = tt.atomic_rmw fadd, relaxed, gpu, %total, %v : (!tt.ptr<f32>, f32) -> f32
  tt.return
}
"""

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), findings=_findings, actions=_actions
)
