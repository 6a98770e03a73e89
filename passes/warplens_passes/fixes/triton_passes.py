"""Triton's own passes as actions: run on TTGIR, and offered when the result is priced better."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence

from warplens_grammar.document import parse_module
from warplens_grammar.edits import Edit, apply_edits, line_edits
from warplens_grammar.lines import newline_of
from warplens_grammar.terms import entry_end
from warplens_grammar.tree import Span, Tree
from warplens_grammar.values import replace_aliases

from ..base.findings import Fix, Standing
from ..base.settings import Settings
from ..compiler.plan import Plan, kernels_of, may_fuse
from ..compiler.reading import Reading, verify
from ..compiler.worker.protocol import PassJob, ResumeJob
from ..ir.spelling import expand_aliases
from ..proof.prover import prove
from ..rewrite.comments import comments_in, with_comments_of
from ..rewrite.editor import SET_ASIDE
from .compiled_price import compiled_price
from .offers import own_build

CODE = "triton-pass"
PASSES = {
    "remove-layout-conversions": "passes.ttgpuir.add_remove_layout_conversions",
    "coalesce": "passes.ttgpuir.add_coalesce",
    "canonicalize": "passes.common.add_canonicalizer",
    "CSE": "passes.common.add_cse",
    "LICM": "passes.ttir.add_triton_licm",
}
_OWN_PLACE = re.compile(r'"input\.mlir":\d+:\d+')


async def pass_fixes(before: Reading, settings: Settings) -> list[Fix]:
    """The module must have one kernel, as a pass changes them all and each would need a price."""
    if before.unit.stage != "ttgir" or len(kernels_of(before)) != 1:
        return []
    found = await asyncio.gather(*(_try_pass(before, name, settings) for name in PASSES))
    return list({fix.edits: fix for fix in reversed(found) if fix}.values())[::-1]


async def _try_pass(before: Reading, name: str, settings: Settings) -> Fix | None:
    unit, (kernel,) = before.unit, kernels_of(before)
    located = any(op.shape.locations for op in unit.tree.ops)
    job = PassJob(PASSES[name], unit.tree.text if located else _named(unit.tree))
    reply = await before.toolchain.run(job, settings.timeout)
    if reply.end != "ok" or not reply.data.text:
        return None
    text = _restyled(reply.data.text, before, located)
    after = await verify(unit.with_text(text), before.toolchain, settings.timeout)
    old, new = await asyncio.gather(
        *(own_build(v, kernel.symbol, settings) for v in (before, after))
    )
    if not (old and new and before.module and after.module and kernel.statement):
        return None
    price = compiled_price(old, new)
    if price.harms or not price.cheaper:
        return None
    fusion = may_fuse(before, settings)
    verdict = await asyncio.to_thread(prove, before.module, after.module, fusion=fusion)
    title = f"Run Triton's {name} pass ({price}; {verdict.outcome})"
    edits = tuple(unit.to_file(edit) for edit in line_edits(unit.tree.text, text))
    return Fix(CODE, title, unit.to_file(kernel.statement.span), edits, Standing.MANUAL, True)


async def resumed(
    edited: Reading, plan: Plan, first_passes: Sequence[str], seconds: float
) -> str | None:
    """It gives the text after the rest of the backend's passes, or None if they fail."""
    tree = edited.unit.tree
    located = any(op.shape.locations for op in tree.ops)
    job = ResumeJob(list(first_passes), tree.text if located else _named(tree), plan.setting)
    reply = await edited.toolchain.run(job, seconds)
    if reply.end != "ok":
        return None
    return _restyled(reply.data.text.replace(SET_ASIDE, ""), edited, located)


def _extent(tree: Tree) -> Span:
    return Span(tree.root.statements[0].start, tree.root.statements[-1].end)


def _named(tree: Tree) -> str:
    """Triton names a value after its location, so these keep the user's names through a pass."""
    edits = []
    for op in tree.ops:
        if op.shape.results and not op.shape.results[0].text[1].isdigit():
            edits.append(Edit(Span(op.end, op.end), f' loc("{op.shape.results[0].text[1:]}")'))
        for name in op.regions[0].arguments if op.is_function and op.regions else ():
            end = entry_end(tree.text, name.span(op).end)
            edits.append(Edit(Span(end, end), f' loc("{name.text[1:]}")'))
    return apply_edits(tree.text, edits)


def _restyled(printed: str, before: Reading, located: bool) -> str:
    """Gives Triton's output the user's aliases, comments and line ends, and no new locations."""
    tree = parse_module(_OWN_PLACE.sub("unknown", printed))
    text = tree.text
    if not located:
        spans = [s.shifted(op.start) for op in tree.statements for s in op.shape.locations]
        text = apply_edits(text, (Edit(Span(span.start - 1, span.end), "") for span in spans))
        text = re.sub(r"^#loc\d* = .*\n", "", text, flags=re.MULTILINE)
    ours = {name: before.spelling.short(full) for name, full in expand_aliases(tree).items()}
    renamed = {name: alias for name, alias in ours.items() if alias in before.unit.tree.aliases}
    # An alias that keeps Triton's name must not clash with one that gets the user's.
    renamed |= {name: f"{name}_new" for name in ours.keys() - renamed if name in renamed.values()}
    text = replace_aliases(text, renamed.get).strip()
    original = before.unit.tree.text
    start, end = _extent(before.unit.tree)
    if comments_in(original[start:end]):
        text = with_comments_of(original[start:end], text)
    return original[:start] + text.replace("\n", newline_of(original)) + original[end:]
