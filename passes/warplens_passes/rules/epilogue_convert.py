"""A matrix result that is converted only to be stored.

**Finds** a convert from an mfma, wmma or mma layout that leads, through any chain of elementwise
ops, to stores or atomics and to nothing else.

**Harm.** The whole tile goes through shared memory, between barriers, and the scratch space counts
towards the kernel's peak.

**Fix.** Runs the chain and the store in the matrix layout, with pointers and masks recomputed in
it. On AMD, where that would narrow the stores, it goes through a layout that differs only within a
warp. It is recommended on AMD when the price is good; that advice is from the compile, not from a
run. On NVIDIA it usually loses, because the stores get narrower, so there it is only a refactoring,
with no diagnostic unless a price shows no harm.
It isn't offered where the kernel may touch the stored memory again with no barrier between.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from warplens_grammar.edits import Edit

from ..base.wording import size
from ..compiler.reading import Reading
from ..ir.converts import converts, layout_of, movement_of
from ..ir.layouts.derived import Layout, spelled_out, widened
from ..ir.layouts.movement import Movement
from ..ir.layouts.names import LINEAR, MATRIX
from ..ir.model import Module, Op, Value
from ..ir.traits import Trait, is_elementwise
from ..rewrite.editor import CannotEditError, Editor
from ..rewrite.ordering import can_change_threads
from ..rewrite.relayout import Need, Relayout, insert_convert, limit_contiguity
from ..rewrite.rewrite import Advice, Rewrite
from ..rewrite.scratch import Scratch
from .framework.context import ModuleContext
from .framework.rule import Example, Rule

CODE = "epilogue-convert"
_WIDEST_BITS = 128


def _rewrites(context: ModuleContext) -> Iterator[Rewrite]:
    reading, module = context.reading, context.module
    for op in converts(module):
        matrix, movement = layout_of(module, op.operands[0]), movement_of(module, op)
        name = MATRIX.get(matrix.encoding.name) if matrix else None
        if name is None or matrix is None or movement is None or movement.is_free:
            continue
        # A shuffle into a linear layout is this rule's own work, or Triton's: it widens the stores.
        if movement is Movement.LANES and op.result.type.has_encoding(LINEAR):
            continue
        chain, stores = _chain(op)
        if not stores:
            continue
        message = (
            f"this convert moves {size(op.result.type.bytes)} {movement.words} only to be stored"
        )
        advice = Advice.REFACTORING if name == "mma" else Advice.IF_CHEAPER
        caveat = "" if name == "mma" else "This advice is from the compile, not from a run"
        seen = set()
        for how, stored in _store_layouts(matrix, name, stores, chain):
            for loads in (True, False) if name != "mma" else (True,):
                with suppress(CannotEditError):
                    edits = _edits(reading, module, op, stores, chain, (matrix, stored), loads)
                    if edits and edits not in seen:
                        seen.add(edits)
                        title = f"Store {how} the {name} layout"
                        yield Rewrite(
                            CODE, op, title, message, edits, tuple(stores), advice, caveat
                        )


def _chain(convert: Op) -> tuple[set[Value], list[Op]]:
    """The values that follow from it, and the stores they end in; none if any ends elsewhere."""
    chain, pending, stores = {convert.result}, [convert.result], set()
    while pending:
        for user in pending.pop().users:
            if user.has(Trait.GLOBAL_STORE) or (user.has(Trait.ATOMIC) and not user.result.uses):
                stores.add(user)
            elif not is_elementwise(user) or len(user.results) != 1:
                return chain, []
            elif user.result not in chain:
                chain.add(user.result)
                pending.append(user.result)
    return chain, sorted(stores, key=lambda op: op.order)


def _store_layouts(
    matrix: Layout, name: str, stores: list[Op], chain: set[Value]
) -> Iterator[tuple[str, Layout]]:
    if name != "mma" and all(store.has(Trait.GLOBAL_STORE) for store in stores):
        stored = [value for store in stores for value in store.operands if value in chain]
        bits = max(max(value.type.element_bits for value in stored), 8)
        if wide := widened(matrix.linear, _WIDEST_BITS // bits):
            yield "through a shuffle from", spelled_out(wide)
    yield "straight from", matrix


def _edits(
    reading: Reading,
    module: Module,
    convert: Op,
    stores: list[Op],
    chain: set[Value],
    layouts: tuple[Layout, Layout],
    loads: bool,
) -> tuple[Edit, ...]:
    matrix, stored = layouts
    needs = [
        Need(store, value, matrix if value in chain else stored)
        for store in stores
        for value in dict.fromkeys(store.operands)
        if value.type.is_tensor
    ]
    plan = Relayout(module, needs, loads)
    if convert not in plan.dying or not can_change_threads([*stores, *plan.changed_loads]):
        return ()
    if stored is not matrix and not all(Scratch(op).can_replace(convert, op) for op in stores):
        return ()
    editor = Editor(reading)
    if stored is not matrix:
        editor.alias(stored.encoding, "#wide", convert)
    for need, name in zip(needs, plan.write(editor, "_st"), strict=True):
        if need.layout is not stored:
            source, name = name, editor.fresh(need.value.name, "_wide")
            type_ = need.value.type.with_encoding(matrix.encoding)
            insert_convert(editor, name, source, type_, stored, need.user)
        editor.use(need.user, need.value, name)
    for store in stores:
        editor.retype(store, lambda *_: stored.encoding)
        limit_contiguity(editor, module, store, stored)
    return editor.edits()


_EXAMPLE = """
#row = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#mfma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = true}>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 64 : i32, ttg.target = "hip:gfx942"} {
  tt.func @f(%acc: tensor<64x64xf32, #mfma>, %out: !tt.ptr<f32>) {
-   %p = tt.splat %out : !tt.ptr<f32> -> tensor<64x64x!tt.ptr<f32>, #row>
-   %tile = ttg.convert_layout %acc : tensor<64x64xf32, #mfma> -> tensor<64x64xf32, #row>
-   tt.store %p, %tile : tensor<64x64x!tt.ptr<f32>, #row>
+   %p = tt.splat %out : !tt.ptr<f32> -> tensor<64x64x!tt.ptr<f32>, #mfma>
+   tt.store %p, %acc : tensor<64x64x!tt.ptr<f32>, #mfma>
    tt.return
  }
}
"""  # noqa: E501

RULE = Rule(code=CODE, page=__doc__, example=Example(_EXAMPLE), rewrites=_rewrites)
