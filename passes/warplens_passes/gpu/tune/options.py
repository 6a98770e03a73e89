"""The changes that Python can ask for: launch options, a loop's options and a register cap."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from warplens_grammar.edits import Edit
from warplens_grammar.spans import terms_at
from warplens_grammar.tree import Span

from ...base.target import Target
from ...base.tuned import CAP, LOOP_OPTION, OPTION, TuningStep
from ...compiler.build import Resources
from ...compiler.reading import Reading
from ...ir import ops
from ...ir.model import Op
from ...ir.traits import Trait
from ...rewrite.editor import CannotEditError, Editor
from ...targets.limits import MAX_THREADS_PER_BLOCK, limits_for
from .heat import place_of, where
from .trials import Change

_STAGES, _UNROLLINGS = (1, 2, 3, 4, 5), (2, 4)
_AMD_OPTIONS = {"waves_per_eu": (0, 1, 2, 3, 4)}
_AMD_DOT_OPTIONS = {"matrix_instr_nonkdim": (16, 32), "kpack": (1, 2)}
# A longer loop gains little from unrolling, and takes long to compile.
_MOST_UNROLLED_OPS = 200
_LEAST_REGISTERS = 24
_LOADS = Trait.GLOBAL_LOAD, Trait.TILE_LOAD


def launch_options(ttir: Reading, given: Mapping[str, int], target: Target) -> Iterator[Change]:
    assert ttir.module is not None
    dots = [op for op in ttir.module.ops if op.has(Trait.DOT)]
    counts = range((MAX_THREADS_PER_BLOCK // target.warp_size).bit_length())
    choices = {"num_warps": tuple(1 << each for each in counts)}
    # The launch's stages bear only on loops with a dot or a descriptor.
    if any(op.loops for op in ttir.module.ops if op.has(Trait.DOT, Trait.TILE_LOAD)):
        choices["num_stages"] = _STAGES
    if target.backend == "hip":
        choices |= _AMD_OPTIONS | (_AMD_DOT_OPTIONS if dots else {})
    for name, values in choices.items():
        own = given.get(name)
        for value in (each for each in values if each != own):
            distance = abs(math.log2(value / own)) if own and value else 1
            step = TuningStep(OPTION, f"{name}={value}", {name: value})
            weight = 2 / (1 + distance)
            yield Change(step, frozenset([name]), weight, needs_proof=False, is_in_python=True)


def loop_options(ttir: Reading, heat: Mapping[Op, float]) -> Iterator[Change]:
    assert ttir.module is not None
    for loop in (op for op in ttir.module.ops if op.kind is ops.FOR):
        inside = list(loop.walk())[1:]
        if any(op.is_loop for op in inside):
            continue
        wanted = [("num_stages", n) for n in _STAGES[:-1] if any(op.has(*_LOADS) for op in inside)]
        wanted += [
            ("loop_unroll_factor", n) for n in _UNROLLINGS if len(inside) < _MOST_UNROLLED_OPS
        ]
        weight, place = sum(heat[op] for op in inside) / 2, place_of(ttir, loop)
        for name, value in wanted:
            editor, present = Editor(ttir), loop.integer(f"tt.{name}")
            title = f"{name}={value} for the loop at {where(ttir, loop)}"
            step = TuningStep(LOOP_OPTION, title, {name: value}, place)
            with suppress(CannotEditError):
                if present is None:
                    editor.add_loop_attribute(loop, f"tt.{name} = {value} : i32")
                elif present != value:
                    editor.set_integer(loop, f"tt.{name}", value)
                if edits := editor.edits():
                    yield Change(step, frozenset([loop]), weight, edits, False, place is not None)


def register_caps(ttgir: Reading, resources: Resources | None, target: Target) -> Iterator[Change]:
    """Each cap is the most registers that let some number of blocks fit an SM.

    One above the present count frees ptxas from its own guess at how many blocks should fit.
    """
    limits, tree = limits_for(target), ttgir.unit.tree
    module = next((op for op in tree.ops if ops.kind_of(op.name) is ops.MODULE), None)
    header = terms_at(tree.text, tree.header(module)) if module else None
    attributes = next((e for e in header.walk() if e.kind == "brace"), None) if header else None
    if not (limits and resources and resources.occupancy) or target.backend != "cuda":
        return
    if attributes is None or any(ops.kind_of(op.name) is ops.WARP_SPECIALIZE for op in tree.ops):
        return
    present, inside = attributes.literal("ttg.maxnreg"), attributes.span.start + 1
    fitting = limits.shared_per_unit // max(resources.shared_bytes + limits.shared_reserved, 1)
    most = min(fitting, limits.max_warps // resources.num_warps, limits.max_blocks)
    caps = set()
    for blocks in range(1, most + 1):
        share = limits.register_file // -(-blocks * resources.num_warps // 4)
        caps.add(min(share - share % limits.register_granule, limits.max_registers))
    own = resources.usage.registers
    below = sorted(
        (each for each in caps if max(own / 2, _LEAST_REGISTERS) <= each < own), reverse=True
    )
    above = sorted(each for each in caps if each >= own)
    for rank, cap in (*enumerate(below[:3]), *enumerate(above[:3], 1)):
        edit = Edit(Span(inside, inside), f"ttg.maxnreg = {cap} : i32, ")
        edit = Edit(present.span, str(cap)) if present else edit
        step = TuningStep(CAP, f"Cap registers at {cap}", {"maxnreg": cap})
        yield Change(step, frozenset([CAP]), 1 / (1 + rank), (edit,), is_in_python=True)
