"""Decides what to compile: which functions, for which targets, with which options."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from warplens_grammar.attributes import DialectAttribute, SymbolAttribute
from warplens_grammar.document import parse_module
from warplens_grammar.edits import Edit, apply_edits
from warplens_grammar.spans import dialect_attributes, terms_at
from warplens_grammar.tree import Span, Statement
from warplens_grammar.types import FunctionType
from warplens_grammar.values import parse_attribute

from ..base.launch import Launch
from ..base.options import Options, Sidecar
from ..base.recorded import Recorded, as_options, as_variables
from ..base.settings import Settings
from ..base.target import Target
from ..ir import ops
from ..ir.layouts.names import MFMA, TENSOR_MEMORY, WMMA
from ..ir.model import Module, Op, module_integer
from ..ir.traits import Trait
from ..targets.libdevice import counterpart
from ..targets.table import target_with_layout
from .front_end import UNINSTRUMENTED, is_from_front_end, needs_gluon_passes, profiler_marks
from .reading import Reading
from .shadow import Spaced
from .worker.protocol import CompileJob, CompileSetting, FirstStage

DEFAULT_TARGETS = (Target("cuda", "90"), Target("hip", "gfx942"))
_FROM_MODULE = {"num_warps": "ttg.num-warps", "num_ctas": "ttg.num-ctas", "maxnreg": "ttg.maxnreg"}


@dataclass(frozen=True, eq=False)
class Plan:
    """One kernel for one target."""

    reading: Reading
    kernel: Op
    target: Target
    # Whether the user or the file named this target. A failure on any other is only a note.
    chosen: bool
    options: Options = field(default_factory=dict)
    # Where each option came from: "module", "settings", "flag", or the name of a dump's JSON.
    origins: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # Why it can't be compiled at all; empty when it can.
    obstacle: str = ""
    sidecar: Sidecar | None = None

    @property
    def recorded(self) -> list[Recorded]:
        """These are the JSON's further options and variables that bear on this target."""
        sidecar, backend = self.sidecar, self.target.backend
        if sidecar is None or (sidecar.target and sidecar.target.backend != backend):
            return []
        return [each for each in sidecar.recorded if each.backend in ("", backend)]

    @property
    def launch(self) -> Launch | None:
        """A saved launch has an argument for each of the kernel's parameters."""
        found = self.reading.unit.file.launch(self.kernel.symbol)
        return found.fitted_to(len(self.kernel.body.arguments)) if found else None

    @property
    def key_options(self) -> tuple[str, ...]:
        """These options change the figures, and so count as assumed when nobody gave them."""
        own = ("waves_per_eu",) if self.target.backend == "hip" else ()
        tiling = ("num_stages",) if self.reading.unit.stage == "ttir" else ()
        return ("num_warps", *tiling, *own, "enable_fp_fusion")

    @property
    def setting(self) -> CompileSetting:
        """The target and the options, as a worker's job names them."""
        backend, arch, warp_size = self.target.backend, self.target.arch, self.target.warp_size
        return CompileSetting(
            backend=backend,
            arch=arch,
            warp_size=warp_size,
            options={**self.options, **as_options(self.recorded)},
            environment=as_variables(self.recorded),
        )

    def job(self, located: bool = False) -> tuple[CompileJob, Spaced]:
        """With `located`, Triton gets the text with its own locations, and not the shadow."""
        unit, target = self.reading.unit, self.target
        shadow = Spaced.of(self.reading.translation, self._other_kernels() | profiler_marks(unit))
        first_stage: FirstStage = "glir" if needs_gluon_passes(unit) else "llir"
        text = self.reading.translation.tree.text if located else shadow.text
        if unit.stage == "ttir":
            is_raw = is_from_front_end(unit) or any(map(_is_unprocessed, _ops_of(self.reading)))
            first_stage = "ttir" if is_raw else "ttgir"
            if _calls_other_library(self.reading, target):
                text = apply_edits(text, _renames(text, target))
        capped = unit.stage == "ttgir" and self.origins.get("maxnreg") in ("settings", "flag")
        # TTGIR takes its register cap from the module, and ignores the option.
        attributes = {"ttg.maxnreg": self.options["maxnreg"]} if capped else {}
        return CompileJob(text, first_stage, self.setting, attributes), shadow

    def _other_kernels(self) -> set[Statement]:
        """Triton compiles one kernel to a module, so the rest are left out."""
        assert self.reading.module is not None
        needed = called_by(self.reading.module, self.kernel)
        unused = [op for op in self.reading.module.functions if op not in needed]
        unused += [
            op
            for op in self.reading.module.ops
            if op.kind is ops.MODULE and not self.kernel.is_inside(op)
        ]
        return {op.statement for op in unused if op.statement}


def _ops_of(reading: Reading) -> list[Op]:
    return reading.module.ops if reading.module else []


def _is_unprocessed(op: Op) -> bool:
    return op.has(Trait.UNPROCESSED) or "tt.loop_unroll_factor" in op.attributes


def _symbols(op: Op, target: Target) -> tuple[str, str | None]:
    """The library function that an op calls, if any, and the target's own name for it."""
    symbol = op.string("symbol") or ""
    element = op.operands[0].type.element.text if op.operands else ""
    return symbol, counterpart(symbol, target.backend, element)


def _calls_other_library(reading: Reading, target: Target) -> bool:
    calls = (_symbols(op, target) for op in _ops_of(reading) if op.kind is ops.LIBRARY_CALL)
    return any(renamed and renamed != symbol for symbol, renamed in calls)


def _renames(text: str, target: Target) -> Iterator[Edit]:
    for call in parse_module(text).ops:
        terms = terms_at(text, call.span) if ops.kind_of(call.name) is ops.LIBRARY_CALL else None
        if terms and (symbol := terms.literal("symbol", "string")):
            # The first element type after the colon is that of the first operand.
            colon = call.start + (call.shape.colon or 0)
            types = (each for each in terms.walk() if each.span.start > colon)
            element = next((each.text for each in types if each.kind in ("element", "word")), "")
            if renamed := counterpart(symbol.text[1:-1], target.backend, element):
                yield Edit(symbol.span, f'"{renamed}"')


def is_kernel(function: Op) -> bool:
    """Whether it could be launched. Tests are full of functions that take or return tensors."""
    signature = function.attributes.get("function_type")
    if function.kind is not ops.FUNCTION or not isinstance(signature, FunctionType):
        return False
    public = function.string("sym_visibility") in (None, "public")
    return public and not signature.results and not any(t.is_shaped for t in signature.inputs)


def kernels_of(reading: Reading) -> list[Op]:
    return list(filter(is_kernel, reading.module.functions)) if reading.module else []


def called_by(module: Module, kernel: Op) -> set[Op]:
    """The kernel, and every function that it reaches."""
    functions = {function.symbol: function for function in module.functions}
    reached, pending = {kernel}, [kernel]
    while pending:
        for op in pending.pop().walk():
            named = op.attributes.get("callee")
            callee = functions.get(named.name) if isinstance(named, SymbolAttribute) else None
            if callee is not None and callee not in reached:
                reached.add(callee)
                pending.append(callee)
    return reached


def kernels_running(reading: Reading, op: Op) -> list[Op]:
    """The kernel that an op is in, or else the kernels that call its function."""
    function, module, kernels = op.function or op, reading.module, kernels_of(reading)
    if function in kernels or module is None:
        return [function] if module else []
    return [kernel for kernel in kernels if function in called_by(module, kernel)]


def plans_for(reading: Reading, kernel: Op, settings: Settings) -> list[Plan]:
    unit = reading.unit
    sidecar = unit.file.sidecar(kernel.symbol)
    recorded = sidecar.target if sidecar else None
    if unit.stage == "ttir":
        return [
            _plan(reading, kernel, target, bool(settings.targets) or target == recorded, settings)
            for target in settings.targets or DEFAULT_TARGETS
        ]
    own = own_target(reading, kernel, settings)
    named = own in (unit.target, recorded, *settings.targets)
    return [_plan(reading, kernel, own, named, settings)]


def may_fuse(reading: Reading, settings: Settings) -> bool:
    """Whether a multiply and an add may fuse anywhere in the module, which a proof must know.

    It is False only if every plan turns `enable_fp_fusion` off. A function that no kernel calls
    goes by the options that it would have as a kernel.
    """
    functions = reading.module.functions if reading.module else []
    entries = {entry for each in functions for entry in kernels_running(reading, each) or [each]}
    plans = [plan for entry in entries for plan in plans_for(reading, entry, settings)]
    return not plans or any(plan.options.get("enable_fp_fusion", True) for plan in plans)


def other_targets(reading: Reading, kernel: Op, settings: Settings, unasked: bool) -> list[Target]:
    """For TTGIR: those asked for besides its own; with `unasked`, the other vendor's if none is."""
    if reading.unit.stage != "ttgir":
        return []
    own = own_target(reading, kernel, settings)
    vendors = [each for each in DEFAULT_TARGETS if each.backend != own.backend and unasked]
    return [each for each in settings.targets or vendors if each != own]


def own_target(reading: Reading, function: Op, settings: Settings) -> Target:
    """A TTGIR module's target: the one that it names, or else one that its layouts fit."""
    unit = reading.unit
    if unit.target is not None:
        return unit.target
    sidecar = unit.file.sidecar(function.symbol)
    guess = _fitting_target(unit.code)
    if guess.backend != "hip" and _is_for_amd(reading, function):
        guess = DEFAULT_TARGETS[1]
    named = [*([sidecar.target] if sidecar and sidecar.target else []), *settings.targets]
    fits = (t for t in named if (t.backend, t.warp_size) == (guess.backend, guess.warp_size))
    return next(fits, guess)


@lru_cache(maxsize=8)
def _fitting_target(code: str) -> Target:
    """Goes by the layouts in the text, including those that nothing uses."""
    written = dialect_attributes(code, Span(0, len(code)))
    layouts = map(
        parse_attribute, dict.fromkeys(name.text + inside.text for name, inside in written)
    )
    parts = [part for each in layouts for part in each.walk() if isinstance(part, DialectAttribute)]
    for each in parts:
        if each.name in (MFMA, WMMA):
            version = each.integer("version") or each.integer("versionMajor") or 0
            return target_with_layout(each.name.removeprefix("ttg."), version) or DEFAULT_TARGETS[1]
    if any(each.name in TENSOR_MEMORY for each in parts):
        return target_with_layout("tensor_memory") or DEFAULT_TARGETS[0]
    return DEFAULT_TARGETS[0]


def _is_for_amd(reading: Reading, function: Op) -> bool:
    if module_integer(function, "ttg.threads-per-warp") == 64:
        return True
    return any(ops.is_amds(op.name) for op in reading.unit.tree.ops)


def _plan(reading: Reading, kernel: Op, target: Target, chosen: bool, settings: Settings) -> Plan:
    unit = reading.unit
    sidecar = unit.file.sidecar(kernel.symbol)
    layers = [("settings", settings.options)]
    layers += [(sidecar.name, _recorded(sidecar, target))] if sidecar else []
    layers += [("flag", settings.forced_options)]
    if unit.stage == "ttgir":
        found = {name: module_integer(kernel, key) for name, key in _FROM_MODULE.items()}
        layers += [("module", {name: n for name, n in found.items() if n is not None and n >= 0})]
    options = {name: value for _, layer in layers for name, value in layer.items()}
    origins = {name: origin for origin, layer in layers for name in layer}
    if unit.stage == "ttgir" and origins.get("num_ctas") != "module":
        options.pop("num_ctas", None)
    if sidecar:
        origins |= {each.name: sidecar.name for each in sidecar.recorded if each.is_allowed}
    notes = _notes(reading, target, sidecar)
    obstacle = _obstacle(reading, kernel, target)
    # TTGIR that can't be lowered as it stands has nothing wrong with it.
    chosen = chosen and not (obstacle and unit.stage == "ttgir")
    return Plan(reading, kernel, target, chosen, options, origins, notes, obstacle, sidecar)


def _recorded(sidecar: Sidecar, target: Target) -> Options:
    """Clusters exist on some targets only, so their size stays with the one it was chosen for."""
    same = sidecar.target in (None, target)
    return {k: v for k, v in sidecar.options.items() if same or k not in ("num_ctas", "clc")}


def _notes(reading: Reading, target: Target, sidecar: Sidecar | None) -> tuple[str, ...]:
    unit, notes = reading.unit, []
    if reading.translation.is_upgrade:
        notes.append(
            f"This IR was translated for Triton {reading.release.version}: the figures are "
            "that release's, whichever one wrote it."
        )
    elif sidecar and sidecar.version and not reading.release.version.matches(sidecar.version):
        notes.append(f"Triton {sidecar.version} wrote this, and its figures may differ.")
    if profiler_marks(unit):
        notes.append(UNINSTRUMENTED)
    if unit.stage == "ttgir" and unit.target is None:
        notes.append(f"The module names no target, so {target} is assumed.")
    if unit.stage == "ttir":
        if sidecar and sidecar.target not in (None, target):
            notes.append(f"The options in {sidecar.name} were chosen for {sidecar.target}.")
        if _calls_other_library(reading, target):
            notes.append(f"Library calls were renamed for {target.vendor}.")
        arguments = (each for op in _ops_of(reading) for each in op.arguments)
        if target.backend == "hip" and not any(
            "tt.pointer_range" in v.attributes for v in arguments
        ):
            notes.append("No argument has `tt.pointer_range`, which AMD's buffer loads need.")
    return tuple(notes)


def _obstacle(reading: Reading, kernel: Op, target: Target) -> str:
    unit = reading.unit
    if unit.stage == "ttir":
        for op in kernel.walk():
            symbol, renamed = _symbols(op, target)
            if symbol and not renamed:
                return f"`{symbol}` has no counterpart in {target.vendor}'s device library"
        return ""
    if unit.named_target and unit.target is None:
        return f"its target, `{unit.named_target}`, is neither NVIDIA's nor AMD's"
    if needs_gluon_passes(unit):
        return ""
    if early := next((op for op in kernel.walk() if op.has(Trait.MID_PIPELINE)), None):
        return f"this is IR from the middle of the pipeline: a later pass replaces `{early.name}`"
    if any(v.type.is_tensor and not v.type.encoding for op in kernel.walk() for v in op.results):
        return "this is IR from the middle of the pipeline: some tensors have no layout yet"
    if module_integer(kernel, "ttg.num-warps") is None:
        return "the module has no `ttg.num-warps` attribute"
    lanes = module_integer(kernel, "ttg.threads-per-warp") or 32
    if lanes != target.warp_size:
        return f"its layouts are for {lanes} threads per warp, and {target} has {target.warp_size}"
    return ""
