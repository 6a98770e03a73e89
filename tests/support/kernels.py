"""Python kernels with one known problem each, and their IR for any target."""

import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend

from warplens_passes.base.target import parse_target


@triton.jit
def matmul(a, b, c, n, sa, sb, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, P: tl.constexpr):
    rows, columns, depth = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    a += rows[:, None] * sa + depth[None, :]
    b += depth[:, None] * sb + columns[None, :]
    acc = tl.zeros((M, N), tl.float32)
    for _ in range(n):
        acc = tl.dot(tl.load(a), tl.load(b), acc, input_precision=P)
        a += K
        b += K * sb
    tl.store(c + rows[:, None] * N + columns[None, :], acc.to(c.dtype.element_ty))


@triton.jit
def copy(a, c, n, sa, SHIFT: tl.constexpr, STEP: tl.constexpr, WRAP: tl.constexpr):
    at = tl.arange(0, 2048)
    source = (at % n if WRAP else at) * STEP + tl.program_id(0) * sa + SHIFT
    tl.store(c + at, tl.load(a + source, at < n))


@triton.jit
def gather(a, c, index):
    at = tl.arange(0, 2048)
    tl.store(c + at, tl.load(a + tl.load(index + at)))


@triton.jit
def batched(a, b, c):
    side = tl.arange(0, 16)
    at = tl.arange(0, 4)[:, None, None] * 256 + side[None, :, None] * 16 + side[None, None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)).to(c.dtype.element_ty))


_CONSTANTS = {"M": 64, "N": 64, "K": 32, "P": "ieee", "SHIFT": 0, "STEP": 1, "WRAP": False}


def ir_of(kernel, target, element="fp16", unaligned=(), stage="ttgir", types=(), **settings):
    """`settings` are the kernel's constants in capitals, and compile options."""
    parsed = parse_target(target)
    arch = int(parsed.arch) if parsed.backend == "cuda" else parsed.arch
    gpu = GPUTarget(parsed.backend, arch, parsed.warp_size)
    names = kernel.arg_names
    constants = {name: settings.pop(name, _CONSTANTS.get(name)) for name in names if name.isupper()}
    types = {
        "index": "*i32",
        **dict.fromkeys("abc", f"*{element}"),
        **dict.fromkeys(constants, "constexpr"),
        **dict(types),
    }
    aligned = (n for n, name in enumerate(names) if name not in (*unaligned, *constants))
    promises = {(n,): [["tt.divisibility", 16]] for n in aligned}
    source = ASTSource(
        kernel, {name: types.get(name, "i32") for name in names}, constants, promises
    )
    backend, stages, context = make_backend(gpu), {}, ir.context()
    options = backend.parse_options(settings)
    backend.add_stages(stages, options, source.language)
    ir.load_dialects(context)
    backend.load_dialects(context)
    code = backend.get_codegen_implementation(options)
    module = source.make_ir(gpu, options, code, backend.get_module_map(), context)
    for each in ("ttir", "ttgir")[: 1 + (stage == "ttgir")]:
        module = stages[each](module, dict(vars(options)))
    return str(module)
