"""The table of ops: each one's operand roles, traits and old names.

Roles are listed in the order of the operands. `?` marks an optional one, and `*` a list. A row has
a constant only if some code means that very op. The proof keeps a table of its own.
"""

from __future__ import annotations

import re
from functools import lru_cache

from warplens_grammar.tokens import dialect_of

from .model import OpKind
from .traits import Trait as T

AMD_DIALECT, _OLD_AMD_DIALECT = "amdg", "amdgpu"
# Every op of a dialect has these traits, whether or not it has a row.
_DIALECTS = {
    **dict.fromkeys(("arith", "cf", "math", "tt", "ub"), (T.PORTABLE,)),
    **dict.fromkeys(("gluon", "nvws"), (T.MID_PIPELINE,)),
    "scf": (T.PORTABLE, T.STRUCTURE),
}

# Every row is here under its name and under each of its old names.
ROWS: dict[str, OpKind] = {}


def _row(name: str, roles: str, *traits: T, old: tuple[str, ...] = ()) -> OpKind:
    dialect = dialect_of(name)
    if dialect == AMD_DIALECT:
        old += (_OLD_AMD_DIALECT + name.removeprefix(dialect),)
    kind = OpKind(
        name, tuple(roles.split()), frozenset((*traits, *_DIALECTS.get(dialect, ()))), old
    )
    ROWS.update(dict.fromkeys((name, *old), kind))
    return kind


# fmt: off
# Structure.
MODULE = _row("builtin.module", "", old=("module",))
FUNCTION = _row("tt.func", "")
_row("tt.call", "arguments*", T.CALL, T.SYNCHRONISES, T.UNPROCESSED)
_row("tt.return", "values*")
FOR = _row("scf.for", "lower_bound upper_bound step initial*")
WHILE = _row("scf.while", "initial*")
IF = _row("scf.if", "condition")
YIELD = _row("scf.yield", "values*")
_row("scf.condition", "condition values*")
WARP_SPECIALIZE = _row("ttg.warp_specialize", "captures*", T.SPECIALISES, T.SYNCHRONISES)
_row("ttg.warp_specialize.partitions", "captures*", T.SPECIALISES, T.SYNCHRONISES)
_row("ttg.mask", "predicate", T.MID_PIPELINE)
_row("ttg.mask.return", "values*", T.MID_PIPELINE)
_row("ttg.predicate_stage", "counter upper_bound step", T.MID_PIPELINE)

# Sources and shapes.
CONSTANT = _row("arith.constant", "", T.SOURCE)
MAKE_RANGE = _row("tt.make_range", "", T.SOURCE)
SPLAT = _row("tt.splat", "source", T.SOURCE)
_row("tt.get_program_id", "", T.PURE)
_row("tt.get_num_programs", "", T.PURE)
BROADCAST = _row("tt.broadcast", "source", T.PURE, T.RENAMES)
EXPAND_DIMS = _row("tt.expand_dims", "source", T.PURE, T.RENAMES)
RESHAPE = _row("tt.reshape", "source", T.PURE)
TRANSPOSE = _row("tt.trans", "source", T.PURE)
_row("tt.join", "left right", T.PURE)
_row("tt.split", "source", T.PURE)
CONVERT = _row("ttg.convert_layout", "source", T.PURE, T.KEEPS_VALUES,
               old=("triton_gpu.convert_layout",))
IN_THREAD_TRANSPOSE = _row("amdg.in_thread_transpose", "source", T.PURE, T.KEEPS_VALUES)

# Arithmetic. The rest of `arith` and `math` is left to the fallback.
SELECT = _row("arith.select", "condition if_true if_false", T.ELEMENTWISE)
COMPARE = _row("arith.cmpi", "left right", T.ELEMENTWISE)
ADD = _row("arith.addi", "left right", T.ELEMENTWISE)
SUBTRACT = _row("arith.subi", "left right", T.ELEMENTWISE)
MULTIPLY = _row("arith.muli", "left right", T.ELEMENTWISE)
SHIFT_LEFT = _row("arith.shli", "left right", T.ELEMENTWISE)
RIGHT_SHIFTS = (
    _row("arith.shrsi", "left right", T.ELEMENTWISE),
    _row("arith.shrui", "left right", T.ELEMENTWISE),
)
QUOTIENTS = (
    _row("arith.divsi", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION),
    _row("arith.divui", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION),
)
REMAINDERS = (
    _row("arith.remsi", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION),
    _row("arith.remui", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION),
)
_row("arith.ceildivsi", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION)
_row("arith.ceildivui", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION)
_row("arith.floordivsi", "left right", T.ELEMENTWISE, T.SLOW, T.INTEGER_DIVISION)
_row("arith.divf", "left right", T.ELEMENTWISE, T.SLOW)
_row("arith.remf", "left right", T.ELEMENTWISE, T.SLOW)
EXTREMES = (
    _row("arith.minsi", "left right", T.ELEMENTWISE),
    _row("arith.minui", "left right", T.ELEMENTWISE),
    _row("arith.maxsi", "left right", T.ELEMENTWISE),
    _row("arith.maxui", "left right", T.ELEMENTWISE),
)
BITWISE = (
    _row("arith.andi", "left right", T.ELEMENTWISE),
    _row("arith.ori", "left right", T.ELEMENTWISE),
    _row("arith.xori", "left right", T.ELEMENTWISE),
)
INTEGER_CASTS = (
    _row("arith.extsi", "source", T.ELEMENTWISE),
    _row("arith.extui", "source", T.ELEMENTWISE),
    _row("arith.trunci", "source", T.ELEMENTWISE),
    _row("arith.index_cast", "source", T.ELEMENTWISE),
)
_row("math.exp", "source", T.ELEMENTWISE, T.SLOW)
_row("math.exp2", "source", T.ELEMENTWISE, T.SLOW)
_row("math.rsqrt", "source", T.ELEMENTWISE, T.SLOW)
_row("math.sqrt", "source", T.ELEMENTWISE, T.SLOW)
ADD_POINTER = _row("tt.addptr", "pointer offsets", T.ELEMENTWISE)
_row("tt.bitcast", "source", T.ELEMENTWISE)
_row("tt.clampf", "source least most", T.ELEMENTWISE)
_row("tt.fp_to_fp", "source", T.ELEMENTWISE)
_row("tt.int_to_ptr", "source", T.ELEMENTWISE)
_row("tt.ptr_to_int", "source", T.ELEMENTWISE)
_row("tt.mulhiui", "left right", T.ELEMENTWISE)
_row("tt.approx_divf", "left right", T.ELEMENTWISE, T.SLOW)
_row("tt.precise_divf", "left right", T.ELEMENTWISE, T.SLOW)
_row("tt.precise_sqrt", "source", T.ELEMENTWISE, T.SLOW)
LIBRARY_CALL = _row("tt.extern_elementwise", "arguments*", T.FOREIGN, T.VERY_SLOW)
ASSEMBLY = _row("tt.elementwise_inline_asm", "arguments*", T.FOREIGN, T.VERY_SLOW)
MAP_ELEMENTWISE = _row("tt.map_elementwise", "sources*")

# Ops across threads, and dots.
REDUCE = _row("tt.reduce", "sources*", T.CROSSES_THREADS)
SCAN = _row("tt.scan", "sources*", T.CROSSES_THREADS)
_row("tt.gather", "source indices", T.CROSSES_THREADS)
_row("tt.histogram", "source mask?", T.CROSSES_THREADS)
DOT = _row("tt.dot", "a b accumulator", T.DOT, T.GIVES_DATA)
_row("tt.dot_scaled", "a b accumulator a_scale? b_scale?", T.DOT, T.SCALED, T.GIVES_DATA)
WARP_GROUP_DOT = _row("ttng.warp_group_dot", "a b accumulator accumulates?",
                      T.DOT, T.GIVES_DATA, T.ASYNC, T.READS_SHARED, T.KEEPS_BUFFERS)
DOT_WAIT = _row("ttng.warp_group_dot_wait", "values*",
                T.KEEPS_VALUES, T.GIVES_DATA, T.KEEPS_BUFFERS)
TENSOR_CORE_DOT = _row("ttng.tc_gen5_mma",
     "a b accumulator token? accumulates predicate barriers* barrier_predicates*",
     T.DOT, T.ASYNC, T.READS_SHARED, T.ON_TENSOR_CORE_QUEUE)
_row("ttng.tc_gen5_mma_scaled",
     "a b accumulator token? a_scale b_scale accumulates predicate barriers* barrier_predicates*",
     T.DOT, T.SCALED, T.ASYNC, T.READS_SHARED, T.ON_TENSOR_CORE_QUEUE)
TENSOR_CORE_COMMIT = _row("ttng.tc_gen5_commit", "barrier predicate? buffers*")

# Global memory, with an address for each element. AMD's buffer ops add offsets to one pointer.
LOAD = _row("tt.load", "pointer mask? other?", T.GLOBAL_LOAD, T.GIVES_DATA)
STORE = _row("tt.store", "pointer value mask?", T.GLOBAL_STORE)
ATOMIC = _row("tt.atomic_rmw", "pointer value mask?", T.ATOMIC)
COMPARE_AND_SWAP = _row("tt.atomic_cas", "pointer expected value")
_row("ttg.async_copy_global_to_local", "pointer buffer mask? other?",
     T.ASYNC_LOAD, T.ASYNC, T.WRITES_SHARED)
BUFFER_LOAD = _row("amdg.buffer_load", "pointer offsets stride? mask? other?",
                   T.GLOBAL_LOAD, T.GIVES_DATA)
BUFFER_STORE = _row("amdg.buffer_store", "value pointer offsets stride? mask?", T.GLOBAL_STORE)
BUFFER_ATOMIC = _row("amdg.buffer_atomic_rmw", "pointer offsets value stride? mask?", T.ATOMIC)
_row("amdg.buffer_load_to_local", "buffer pointer offsets mask? other? stride?",
     T.ASYNC_LOAD, T.ASYNC, T.WRITES_SHARED)

# Global memory, through a descriptor.
MAKE_DESCRIPTOR = _row("tt.make_tensor_descriptor", "pointer shape* strides*", T.UNPROCESSED)
_row("tt.make_tensor_ptr", "pointer shape* strides* offsets*", T.UNPROCESSED)
_row("tt.descriptor_load", "descriptor indices*",
     T.TILE_LOAD, T.GIVES_DATA, T.UNPROCESSED, T.MID_PIPELINE)
_row("tt.descriptor_store", "descriptor value indices*",
     T.TILE_STORE, T.UNPROCESSED, T.MID_PIPELINE)
_row("tt.descriptor_reduce", "descriptor value indices*", T.UNPROCESSED, T.MID_PIPELINE)
_row("tt.descriptor_gather", "descriptor rows column", T.UNPROCESSED, T.MID_PIPELINE)
_row("tt.descriptor_scatter", "descriptor rows column value", T.UNPROCESSED, T.MID_PIPELINE)
_row("ttng.async_tma_copy_global_to_local", "descriptor indices* offsets* barrier buffer predicate",
     T.TILE_LOAD, T.ASYNC, T.WRITES_SHARED)
_row("ttng.async_tma_copy_local_to_global", "descriptor indices* buffer",
     T.TILE_STORE, T.ASYNC, T.READS_SHARED, T.ON_STORE_QUEUE)
_row("ttng.async_tma_reduce", "descriptor indices* buffer",
     T.ASYNC, T.READS_SHARED, T.ON_STORE_QUEUE)
_row("ttng.async_tma_gather", "descriptor rows column barrier buffer predicate",
     T.ASYNC, T.WRITES_SHARED)
_row("ttng.async_tma_scatter", "descriptor rows column buffer",
     T.ASYNC, T.READS_SHARED, T.ON_STORE_QUEUE)

# Shared and tensor memory.
SHARED_ALLOC = _row("ttg.local_alloc", "value?",
                    T.ALLOCATES, T.STAGES, T.WRITES_SHARED, T.IMMEDIATE)
SHARED_DEALLOC = _row("ttg.local_dealloc", "buffer", T.IMMEDIATE, T.SCHEDULES)
SHARED_LOAD = _row("ttg.local_load", "buffer token?",
                   T.STAGES, T.READS_SHARED, T.KEEPS_BUFFERS, T.GIVES_DATA)
SHARED_STORE = _row("ttg.local_store", "value buffer", T.STAGES, T.WRITES_SHARED, T.IMMEDIATE)
_row("ttg.local_gather", "buffer indices token?", T.READS_SHARED)
_row("ttg.local_scatter", "buffer value indices token?", T.WRITES_SHARED)
_row("ttg.local_atomic_scatter_rmw", "buffer value indices mask?", T.READS_SHARED, T.WRITES_SHARED)
_row("amdg.local_load_packed_transposed", "buffer token?",
     T.READS_SHARED, T.KEEPS_BUFFERS, T.GIVES_DATA)
INDEX_VIEW = _row("ttg.memdesc_index", "buffer index", T.VIEW)
TRANSPOSED_VIEW = _row("ttg.memdesc_trans", "buffer", T.VIEW)
RESHAPED_VIEW = _row("ttg.memdesc_reshape", "buffer", T.VIEW)
_row("ttg.memdesc_subslice", "buffer", T.VIEW)
OFFSET_VIEW = _row("ttg.memdesc_subview", "buffer offsets*", T.VIEW)
_row("ttg.memdesc_reinterpret", "buffer", T.VIEW)
TENSOR_MEMORY_ALLOC = _row("ttng.tmem_alloc", "value?", T.ALLOCATES)
_row("ttng.tmem_load", "buffer token?", T.GIVES_DATA)
TENSOR_MEMORY_STORE = _row("ttng.tmem_store", "buffer token? value predicate")

# Waits, barriers and hints.
GPU_BARRIER = _row("gpu.barrier", "", T.SYNCHRONISES, T.BARRIER, T.PORTABLE)
BARRIER = _row("ttg.barrier", "", T.SYNCHRONISES, T.BARRIER, T.PORTABLE)
COMMIT_GROUP = _row("ttg.async_commit_group", "tokens*")
COPY_WAIT = _row("ttg.async_wait", "tokens*", T.SYNCHRONISES)
AMD_COPY_WAIT = _row("amdg.async_wait", "tokens*", T.SYNCHRONISES)
STORE_WAIT = _row("ttng.async_tma_store_wait", "", T.SYNCHRONISES)
_row("ttng.fence_async_shared", "", T.SYNCHRONISES, T.SCHEDULES)
_row("ttng.init_barrier", "barrier", T.SYNCHRONISES, T.BARRIER)
INVALIDATE_BARRIER = _row("ttng.inval_barrier", "barrier", T.SYNCHRONISES, T.BARRIER)
_row("ttng.barrier_expect", "barrier predicate", T.SYNCHRONISES, T.BARRIER)
_row("ttng.arrive_barrier", "barrier predicate?", T.SYNCHRONISES, T.BARRIER)
WAIT_BARRIER = _row("ttng.wait_barrier", "barrier phase predicate? buffers*",
                    T.SYNCHRONISES, T.BARRIER)
_row("amdg.cond_barrier", "predicate", T.SYNCHRONISES, T.BARRIER, T.SCHEDULES)
_row("amdg.instruction_sched_hint", "", T.SCHEDULES)
_row("llvm.intr.assume", "condition bundles*", T.PORTABLE)
# fmt: on

# The fallback. Releases and dialects have more ops than any table, and Triton's names are regular,
# so an op without a row has no roles, and gets the traits of every pattern found in its name.
_FALLBACK = {
    r"^(?:arith|math)\.": [T.ELEMENTWISE],
    r"^math\.(?!abs|fma|ceil|floor|copysign|trunc|round|is)": [T.VERY_SLOW],
    r"load|dot": [T.GIVES_DATA],
    r"^(?!.*(?:atomic|\.local_|\.tmem_)).*(?:load|_to_local)$": [T.TILE_LOAD],
    r"^(?!.*(?:atomic|\.local_|\.tmem_)).*(?:store|local_to_global)$": [T.TILE_STORE],
    r"\.async_(?!.*wait)": [T.ASYNC],
    r"\.tmem_copy$": [T.ASYNC, T.ON_TENSOR_CORE_QUEUE],
    r"wait|barrier|fence|arrive": [T.SYNCHRONISES],
    r"barrier": [T.BARRIER],
    r"\.call$": [T.CALL, T.SYNCHRONISES],
    r"^rocdl\.(?:sched\.|s\.(?:setprio|barrier))": [T.SCHEDULES],
    r"^tt\.\w*descriptor": [T.UNPROCESSED],
}


def kind_of(name: str) -> OpKind:
    """The row for an op's name, old or new, or else what the fallback makes of the name."""
    return ROWS.get(name) or _guessed(name)


@lru_cache(maxsize=1024)
def _guessed(name: str) -> OpKind:
    traits = [
        each for pattern, own in _FALLBACK.items() if re.search(pattern, name) for each in own
    ]
    return OpKind(name, (), frozenset((*traits, *_DIALECTS.get(dialect_of(name), ()))))


def is_amds(name: str) -> bool:
    """Whether an op's or an attribute's name is of AMD's own dialect."""
    return dialect_of(name) in (AMD_DIALECT, _OLD_AMD_DIALECT)
