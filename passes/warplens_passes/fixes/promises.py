"""The action that adds `tt.divisibility` to arguments. No proof can cover it, so it says so."""

from __future__ import annotations

import asyncio

from ..base.findings import Fix, Standing
from ..base.settings import Settings
from ..base.tasks import all_of
from ..base.wording import listed
from ..compiler.build import Build
from ..ir.model import Op, Value
from ..rewrite.editor import CannotEditError, Editor
from ..rules.framework.context import BuildContext
from ..rules.framework.registry import all_rules
from .compiled_price import access_widths, compiled_price
from .rebuilding import rebuilt, reread


async def promise_fixes(build: Build, settings: Settings) -> list[Fix]:
    """A promise is offered only where a compile shows that an access does get wider."""
    context = BuildContext(build, settings)
    groups: dict[tuple[str, tuple[Value, ...]], list[Op]] = {}
    for code, rule in all_rules().items():
        if rule.promises and settings.wants(code):
            for op, arguments in await asyncio.to_thread(list, rule.promises(context)):
                groups.setdefault((code, arguments), []).append(op)
    found = await all_of(_priced(build, *key, ops, settings) for key, ops in groups.items())
    return [fix for fixes in found for fix in fixes]


async def _priced(
    build: Build, code: str, arguments: tuple[Value, ...], ops: list[Op], settings: Settings
) -> list[Fix]:
    before, unit = build.plan.reading, build.plan.reading.unit
    if before.translation.steps:
        return []
    editor = Editor(before)
    try:
        for each in arguments:
            editor.set_argument_integer(each, "tt.divisibility", 16)
    except CannotEditError:
        return []
    edits = editor.edits()
    promised = await rebuilt(build, await reread(before, edits, settings), settings)
    if not promised or access_widths(promised) == access_widths(build):
        return []
    subject = listed([f"`{each.name}`" for each in arguments])
    claim = "is a multiple" if len(arguments) == 1 else "are multiples"
    price = compiled_price(build, promised)
    title = f"Promise that {subject} {claim} of 16 ({price}; wrong results if a caller breaks it)"
    placed = tuple(unit.to_file(edit) for edit in edits)
    spans = [unit.to_file(op.statement.span) for op in ops if op.statement]
    return [Fix(code, title, span, placed, Standing.MANUAL) for span in spans]
