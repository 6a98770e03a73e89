"""A tensor load whose lanes all fetch one value.

**Finds** a load whose address is the same in every lane, as with `scales + offsets // GROUP` where
a tile lies inside one group, if a thread loads it several times or a convert then moves the copies.
The loads from one argument are one finding. Where the group's size, or a size at which the index
wraps around, is an argument, a saved launch must agree. With no launch the message names the
condition, and one on the group's size makes it a hint.

**Harm.** Each copy takes an instruction, an address and a register, and all that is computed from
the copies is repeated too.

**Remedy.** Load one scalar, from the first lane's address. The action is a promise that the
conditions hold and that no index is negative. In Python it adds a `tl.static_assert` where other
constants could break it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..base.findings import Finding, Severity
from ..base.wording import listed
from ..compiler.build import Build
from ..cost.uniform_loads import UniformLoad, uniform_loads
from ..ir.model import Op
from ..ir.pointers import bases_of
from ..ir.traits import Trait
from ..rewrite.rewrite import Action
from ..rewrite.scalar_loads import load_scalars
from ..rewrite.warrant import Warrant
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "uniform-load"
TITLE = "Load one scalar"


def _causes(build: Build) -> Iterator[dict[Op, UniformLoad]]:
    groups: dict[object, dict[Op, UniformLoad]] = {}
    for each in uniform_loads(build):
        groups.setdefault(frozenset(bases_of(each.op) or [each.op.result]), {})[each.op] = each
    yield from groups.values()


def _findings(context: BuildContext) -> Iterator[Finding]:
    for group in _causes(context.build):
        quotients = dict.fromkeys(op for each in group.values() for op in each.quotients)
        found = context.slowdown(
            CODE,
            group,
            partial(_message, group),
            saved=partial(_saved, context, group),
            related=[(op, "every lane gets the same quotient here") for op in quotients],
            rests_on=["num_warps"],
        )
        doubts = (need for each in group.values() if not each.is_confirmed for need in each.needs)
        yield found if all(each.is_modulus for each in doubts) else found.at_most(Severity.HINT)


def _saved(context: BuildContext, group: dict[Op, UniformLoad], op: Op) -> float:
    load, work = group[op], context.ranking.work
    repeated = work(op, *load.addressing)
    return work(op, *load.addressing, *load.converts) - repeated / max(load.loads, 1)


def _message(group: dict[Op, UniformLoad], op: Op) -> str:
    load = group[op]
    costs = [f"each thread loads it {load.loads} times"] if load.loads > 1 else []
    costs += ["the copies go through shared memory"] if load.converts else []
    conditions = _conditions(load)
    proviso = f", as {conditions} at launch" if load.is_confirmed else f" if {conditions}"
    proviso = proviso if conditions else ""
    return (
        f"all {op.result.type.size} lanes of this load fetch one value{proviso}, yet "
        f"{listed(costs)}. Load one scalar"
    )


def _conditions(load: UniformLoad) -> str:
    return listed([f"`{each.name}` is a multiple of {each.number}" for each in load.needs])


def caveat_of(load: UniformLoad) -> str:
    if load.needs:
        return f"wrong results unless {_conditions(load)}"
    doubt = "an index is negative" if load.quotients else "the addresses differ"
    return f"wrong results if {doubt}"


def _actions(context: BuildContext) -> Iterator[Action]:
    for group in _causes(context.build):
        loads = list(group)
        yield Action(
            op=loads[0],
            also=tuple(loads),
            title=TITLE,
            warrant=Warrant.PROMISE,
            caveat="; ".join(dict.fromkeys(map(caveat_of, group.values()))),
            change=partial(load_scalars, loads=loads),
            idle=still_a_tensor,
        )


def still_a_tensor(before: Build, after: Build) -> str:
    old, new = (
        sum(op.has(Trait.GLOBAL_LOAD) and op.result.type.size > 1 for op in each.lowered.ops)
        for each in (before, after)
        if each.lowered
    )
    return "" if new < old else "the load still has several lanes"


_EXAMPLE = """
!pointers = tensor<2048x!tt.ptr<f32>>
tt.func public @k(%scales: !tt.ptr<f32>, %y: !tt.ptr<f32>, %n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 2048 : i32} : tensor<2048xi32>
- %id = tt.get_program_id x : i32
- %tile = arith.constant 2048 : i32
- %start = arith.muli %id, %tile : i32
- %starts = tt.splat %start : i32 -> tensor<2048xi32>
- %at = arith.addi %starts, %i : tensor<2048xi32>
- %size = arith.constant dense<2048> : tensor<2048xi32>
- %group = arith.divsi %at, %size : tensor<2048xi32>
- %base = tt.splat %scales : !tt.ptr<f32> -> !pointers
- %p = tt.addptr %base, %group : !pointers, tensor<2048xi32>
- %scale = tt.load %p : !pointers
+ %id = tt.get_program_id x : i32
+ %p = tt.addptr %scales, %id : !tt.ptr<f32>, i32
+ %one = tt.load %p : !tt.ptr<f32>
+ %scale = tt.splat %one : f32 -> tensor<2048xf32>
  %ys = tt.splat %y : !tt.ptr<f32> -> !pointers
  %q = tt.addptr %ys, %i : !pointers, tensor<2048xi32>
  tt.store %q, %scale : !pointers
  tt.return
}
"""

RULE = Rule(
    code=CODE, page=__doc__, example=Example(_EXAMPLE), findings=_findings, actions=_actions
)
