"""Writes the cheaper form of the arithmetic that `costly-arithmetic` finds."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from warplens_grammar.edits import Edit

from ...compiler.build import Build
from ...cost.arithmetic import Costly, Excess, divides_negative
from ...ir.doubles import Promotion, Widener, has_double_data
from ...ir.model import Op
from ...ir.repeats import float_constant
from ...ir.traits import Trait
from ...rewrite.python import arithmetic
from ...rewrite.python.flow import NameFlow
from ...rewrite.python.script import UnsafeEditError
from ...rules.costly_arithmetic import CHEAPER, CODE, causes_in, idle
from .framework import Occasion, PythonDraft, PythonFix, Warrant

_Change = Callable[[NameFlow, ast.AST], list[Edit]]


def _drafts(warrant: Warrant, occasion: Occasion) -> list[PythonDraft]:
    build, statement = occasion.build, occasion.op.statement
    groups = causes_in(build) if build and build.has_code else []
    group = next((e for e in groups if any(each.op.statement is statement for each in e)), None)
    cheaper = CHEAPER.get(group[0].excess) if group else None
    if group is None or cheaper is None or cheaper.warrant is not warrant:
        return []
    excess, promotion = group[0].excess, group[0].promotion
    if promotion and promotion.culprit is Widener.CONSTANT:
        return []
    if promotion:
        variants = [_narrowed(occasion, promotion)]
    elif excess in (Excess.ROUNDING, Excess.STORED_ROUNDING):
        # It is slower on NVIDIA. Gluon and older releases can't ask for the vendor.
        forms = [False] if occasion.is_gluon else [True, False]
        variants = [_edits(occasion, group, is_for_amd=each) for each in forms]
    else:
        variants = [_edits(occasion, group)]
    return [
        PythonDraft(
            cheaper.title,
            tuple(edits),
            caveat=cheaper.caveat,
            idle=partial(idle, excess),
            broken=partial(_broken, excess),
        )
        for edits in variants
    ]


def _broken(excess: Excess, build: Build) -> str:
    kernel = build.plan.kernel
    if excess in (Excess.DOUBLE, Excess.FLOAT_DIVISION) and has_double_data(kernel):
        return "it would also narrow fp64 data"
    divisions = (op for op in kernel.walk() if op.has(Trait.INTEGER_DIVISION))
    if excess is Excess.SIGNED_DIVISION and any(divides_negative(build, op) for op in divisions):
        return "an operand is negative at launch"
    return ""


def _edits(occasion: Occasion, group: list[Costly], is_for_amd: bool = False) -> list[Edit]:
    """A place that can't be edited is left, unless that is true of them all."""
    shown = {each.statement for each in (occasion.op, *occasion.related)}
    script, excess = occasion.flow.script, group[0].excess
    places = {
        nodes[0]: each.op
        for each in group
        if each.op.statement in shown and (nodes := occasion.nodes_of(each.op))
    }
    helper, edits = "", list[Edit]()
    if excess is Excess.SIGNED_DIVISION:
        # The helper is seen only by the functions that are beside this one.
        helper, edits = arithmetic.divmod_helper(occasion.flow)
        scope = script.parent(occasion.flow.function)
        places = {n: op for n, op in places.items() if script.is_inside(n, scope)}
    made, refusals = [], []
    for node, op in places.items():
        try:
            change = _change(excess, op, helper, is_for_amd)
            made.append((node, change(_flow_at(occasion, node), node)))
        except UnsafeEditError as error:
            refusals.append(error)
    if not made:
        raise refusals[0] if refusals else UnsafeEditError("it isn't written in this file")
    return [*edits, *_nested(occasion, made)]


def _change(excess: Excess, op: Op, helper: str, is_for_amd: bool) -> _Change:
    if excess is Excess.SIGNED_DIVISION:
        return partial(arithmetic.divided_by_helper, helper=helper)
    if excess is Excess.FLOAT_DIVISION:
        is_constant = float_constant(op.operands[1]) is not None
        return partial(arithmetic.multiplied_by_reciprocal, is_constant=is_constant)
    if excess is Excess.EXPONENTIAL:
        return arithmetic.with_exp2
    return partial(arithmetic.rounded_toward_zero, is_for_amd=is_for_amd)


def _flow_at(occasion: Occasion, node: ast.AST) -> NameFlow:
    flow = occasion.flow
    function = flow.script.function_of(node)
    return flow if function is flow.function else NameFlow(flow.script, function)


def _nested(occasion: Occasion, made: list[tuple[ast.AST, list[Edit]]]) -> Iterator[Edit]:
    """Where two add text at one offset, the outer opens first and closes last."""
    script = occasion.flow.script
    keyed = []
    for node, edits in made:
        depth = len(list(script.ancestors(node)))
        for each in edits:
            closes = each.text.startswith((")", ",", " *"))
            keyed.append(((each.span, not closes, -depth if closes else depth), each))
    return (each for _, each in sorted(keyed, key=lambda pair: pair[0]))


def _narrowed(occasion: Occasion, promotion: Promotion) -> list[Edit]:
    """It casts each fp64 scalar where it meets a tensor, or else the argument where it comes in."""
    inlets = [(op, at) for op, at in promotion.inlets if float_constant(op.operands[at]) is None]
    # In IR, `x.to(tl.float64) * beta` has the same ops and places as `x * beta`.
    widened = (node for op in promotion.widenings for node in occasion.nodes_of(op)[:1])
    if any(map(_casts_to_double, widened)):
        raise UnsafeEditError("the tensor is cast to fp64 by hand")
    try:
        places = {(_node_of(occasion, op), at) for op, at in inlets}
        made = [
            (node, arithmetic.in_single_precision(_flow_at(occasion, node), node, at))
            for node, at in places
        ]
        return list(_nested(occasion, made))
    except UnsafeEditError:
        if promotion.culprit is not Widener.ARGUMENT or occasion.kernel is None:
            raise
    return arithmetic.single_parameter(occasion.kernel, promotion.value.name.removeprefix("%"))


def _casts_to_double(node: ast.AST) -> bool:
    first = node.left if isinstance(node, ast.BinOp) else node
    given = first.args if isinstance(first, ast.Call) else []
    return any(getattr(each, "attr", "") == "float64" for each in given)


def _node_of(occasion: Occasion, op: Op) -> ast.AST:
    if not (nodes := occasion.nodes_of(op)):
        raise UnsafeEditError("the fp64 scalar is used in another file")
    return nodes[0]


FIXES = [
    PythonFix(code=CODE, warrant=each, drafts=partial(_drafts, each))
    for each in (Warrant.IDENTITY, Warrant.PROMISE)
]
