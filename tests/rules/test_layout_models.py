"""What Warplens works out from layouts, held against what Triton makes of them."""

import random
from collections import Counter
from itertools import product

import pytest
from triton._C.libtriton import gluon_ir, ir

from support.generator import Tile, Writer, module
from warplens_passes.base.target import parse_target
from warplens_passes.cost.banks import banking
from warplens_passes.cost.transfers import transfers
from warplens_passes.ir.converts import converts, movement_of
from warplens_passes.ir.layouts.derived import spelled_out
from warplens_passes.ir.layouts.linear import LinearLayout
from warplens_passes.ir.layouts.movement import Movement
from warplens_passes.ir.layouts.swizzles import swizzled, swizzled_tile
from warplens_passes.ir.staging import shared_access
from warplens_passes.targets.instructions import InstructionKind

TARGETS = {"cuda:80": 5, "hip:gfx942": 6}
NAMED = ("#row", "#col", "#wide", "#matrix")
PAIRS_PER_KERNEL = 25


def layout_pair(chance, lane_bits):
    """Two named layouts, or a random one and the same with some of its bits traded."""
    if chance.random() < 0.1:
        return chance.sample(NAMED, 2)
    bases = [1 << bit for bit in range(10)] + [0] * (chance.random() < 0.3)
    registers = 8 - lane_bits + len(bases) - 10
    bases = chance.sample(bases[:10], 10) + bases[10:]
    if len(bases) > 10:  # A lane or a warp that holds copies.
        bases.insert(chance.randrange(registers, 11), bases.pop())
    reach = chance.choice([registers, registers + lane_bits, registers + lane_bits, len(bases)])
    other = list(bases)
    for _ in range(chance.randint(1, 3)):
        a, b = chance.sample(range(reach), 2)
        if other[a] and other[b]:
            other[a], other[b] = other[b], other[a]
    split = [
        (tuple(each[:registers]), tuple(each[registers:-2]), tuple(each[-2:]))
        for each in (bases, other)
    ]
    return [spelled_out(LinearLayout((32, 32), *each)).encoding.text for each in split]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "seeds", [range(1), pytest.param(range(1, 21), marks=pytest.mark.long)], ids=str
)
def test_the_class_of_a_convert_agrees_with_the_compiled_code(kit, target, seeds):
    outcomes = Counter()
    for seed in seeds:
        writer = Writer(seed)
        for _ in range(PAIRS_PER_KERNEL):
            source, wanted = layout_pair(writer.random, TARGETS[target])
            address, pointers, _ = writer.access("%a", source)
            loaded = Tile(
                writer.define(f"tt.load {address} {{isVolatile = true}} : {pointers}"), source
            )
            moved = writer.define(
                f"ttg.convert_layout {loaded.name} : {loaded.type} -> {Tile('', wanted).type}"
            )
            address, pointers, _ = writer.access("%x", wanted)
            writer.say(f"tt.store {address}, {moved} : {pointers}")
        analysis = kit.run(kit.snapshot(module(writer, target), listings=False).compile())
        (build,) = analysis.finished_builds()
        hints = transfers(build)
        for op in converts(build.lowered.module):
            movement, hint = movement_of(build.lowered.module, op), hints[op.statement].kind
            kinds = {each.kind for each in build.listing.own(op.statement)}
            assert (hint == "shared") == (InstructionKind.SHARED_LOAD in kinds), (
                seed,
                op.result.name,
            )
            assert hint in {Movement.WARPS: ["shared"], Movement.LANES: ["shuffle", "shared"]}.get(
                movement, ["free"]
            ), (seed, op.result.name)
            outcomes[movement.name, hint] += 1
    print(target, dict(outcomes))
    assert outcomes.total() == PAIRS_PER_KERNEL * len(seeds)
    assert {hint for _, hint in outcomes} == {"free", "shuffle", "shared"}


def test_bank_conflicts_and_swizzles_agree_with_tritons_own(kit):
    chance, writer, asked = random.Random(0), Writer(0), []
    # No `vec = 1`: Triton's count takes a swizzle within one 4-byte word for a change of bank.
    swizzles = list(product((2, 4, 8), (1, 2, 4), (1, 2, 4, 8)))
    for element, layout in product(("f16", "f32"), ("#row", "#col", "#wide", "#lhs", "#rhs")):
        for numbers in chance.sample(swizzles, 12):
            order = chance.choice([(1, 0), (0, 1)])
            shared = "#ttg.swizzled_shared<{{vec = {}, perPhase = {}, maxPhase = {}, order = {}}}>"
            buffer = f"!ttg.memdesc<32x32x{element}, {shared.format(*numbers, list(order))}, #smem, mutable>"
            name = writer.define(f"ttg.local_alloc : () -> {buffer}")
            writer.define(f"ttg.local_load {name} : {buffer} -> tensor<32x32x{element}, {layout}>")
            asked.append((numbers, order))
    analysis = kit.verify(module(writer, "cuda:80"))
    read = next(iter(analysis.readings.values())).module
    accesses = list(filter(None, (shared_access(read, op) for op in read.ops)))
    context = ir.context()
    ir.load_dialects(context)
    builder = gluon_ir.GluonOpBuilder(context)
    home = builder.create_module()
    home.set_attr("ttg.target", builder.get_string_attr("cuda:80"))
    function = builder.get_or_insert_function(
        home, "f", builder.get_function_ty([], []), "public", False
    )
    home.push_back(function)
    builder.set_insertion_point_to_start(function.add_entry_block())
    ways = Counter()
    for access, (numbers, order) in zip(accesses, asked, strict=True):
        layout, threads = read.layout(access.buffer.type), access.threads
        assert swizzled((32, 32), order, numbers) == layout
        bases = [
            [list(threads.coordinates(b)) for b in each]
            for each in (threads.register, threads.lane, threads.warp, ())
        ]
        extra = builder.get_shared_bank_conflicts(
            builder.get_distributed_linear_layout(*bases, [32, 32]),
            builder.get_swizzled_shared_layout(*numbers, list(order), []),
            [32, 32],
            access.tensor.type.element_bits,
        )
        ours = banking(access, layout, parse_target("sm_80")).ways
        # Triton's function leaves ldmatrix out, which can only do better.
        assert ours == extra + 1 or (
            ours <= extra and access.tensor.type.has_encoding("ttg.dot_op")
        ), (
            numbers,
            order,
            access.tensor.type,
        )
        ways[ours] += 1
    assert {1, 2, 4, 8} <= ways.keys()


def test_the_shared_layouts_that_triton_3_6_cant_give_agree_with_a_later_ones(kit):
    writer, plain = (
        Writer(0),
        "#ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [0]}>",
    )
    writer.define(f"ttg.local_alloc : () -> !ttg.memdesc<64xf32, {plain}, #smem, mutable>")
    shapes, elements = ("64x128", "256x128", "128x256"), {"i8": 8, "f16": 16, "f32": 32}
    for shape, element, span, turned in product(shapes, elements, (32, 64, 128), ("true", "false")):
        if (shape, element, span, turned) != ("64x128", "i8", 128, "true"):
            shared = f"#ttg.nvmma_shared<{{swizzlingByteWidth = {span}, transposed = {turned}, elementBitWidth = {elements[element]}}}>"
            writer.define(
                f"ttg.local_alloc : () -> !ttg.memdesc<{shape}x{element}, {shared}, #smem, mutable>"
            )
    reading = kit.reading(module(writer, "cuda:80"))
    buffers = [op.result.type for op in reading.module.ops if op.name == "ttg.local_alloc"]
    assert len(buffers) >= 54
    for each in buffers:
        assert swizzled_tile(each) == reading.module.layout(each) is not None, each.text


_BY_MATRICES = """
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 32, 8]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%out: !tt.ptr<bf16>) {
    %buffer = ttg.local_alloc : () -> BUFFER
    %tile = ttg.local_load %buffer : BUFFER -> tensor<64x64xbf16, LHS>
    %p = tt.splat %out : !tt.ptr<bf16> -> tensor<64x64x!tt.ptr<bf16>, LHS>
    tt.store %p, %tile : tensor<64x64x!tt.ptr<bf16>, LHS>
    tt.return
  }
}
""".replace("LHS", "#ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 1}>")


def test_a_read_is_judged_as_the_ldmatrix_that_it_becomes(kit):
    """An H100 counted these two ways, which plain loads wouldn't have had."""
    shared = "#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 4, order = [0, 1]}>"
    buffer = f"!ttg.memdesc<64x64xbf16, {shared}, #ttg.shared_memory, mutable>"
    (build,) = kit.builds(_BY_MATRICES.replace("BUFFER", buffer), listings=False)
    read = build.lowered.module
    (access,) = filter(None, (shared_access(read, op) for op in read.ops))
    assert any("ldmatrix" in each.opcode for each in build.listing.own(access.op.statement))
    assert banking(access, read.layout(access.buffer.type), build.target).ways == 2
