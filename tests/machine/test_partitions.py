"""Each partition's registers and spills, and the map and the layouts of tensor memory."""

import re

import pytest

from support.kit import found, line_with
from support.partitions import allocating, holding, in_tensor_memory, module, specialise
from warplens_passes.cost.executed import Executed
from warplens_passes.cost.partitions import partition_usage
from warplens_passes.cost.shared_memory import at_peak
from warplens_passes.cost.tensor_memory import tensor_memory_map
from warplens_passes.ir.ops import LOAD
from warplens_server.pictures.layouts import Side, as_text
from warplens_server.pictures.resources import resource_pictures
from warplens_server.render import figures
from warplens_server.render.builds import as_json

# The second worker shares a group of four warps with the third, and so gets as many registers.
SPILLING = module(
    specialise((4, 48, holding(32)), (1, 24, holding(4)), (1, 64), default=holding(16)), maxnreg=128
)
SCALES = (
    "!ttg.memdesc<128x8xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>"
)


def test_each_partition_is_held_against_its_own_cap(kit):
    (build,) = kit.builds(SPILLING)
    usage = partition_usage(build)
    assert [each.cap for each in usage] == [256, 48, 64, 64]
    for each in usage:
        named = [int(n) for one in each.code for n in re.findall(r"\bR(\d+)", one.text)]
        assert max(named) < each.cap and 0 < each.live <= each.cap
    # ptxas counts the spills for itself. A few are in the code that sends a warp to its partition.
    stores = [each for each in build.machine.instructions if each.opcode.startswith("STL")]
    elsewhere = sum(each.bits // 8 for each in stores if each.register_cap != 48)
    assert usage[1].spills.stored == build.resources.usage.spill_bytes - elsewhere > elsewhere
    assert [each.spills.stored for each in (usage[0], *usage[2:])] == [0, 0, 0]
    assert "of its 48 registers live, spills" in dict(figures.partition_rows(build))["Partition 0"]
    assert [each["requested_registers"] for each in as_json(build)["partitions"]] == [
        None,
        48,
        24,
        64,
    ]
    assert any(
        "partition 0, up to its cap of 48" in each for each in resource_pictures(build, True)
    )


def test_the_finding_is_on_the_loop_of_the_partition_that_spills(kit):
    results = kit.findings(SPILLING, select=["register-spill"])
    assert found(results) == [("register-spill", "info", line_with(SPILLING, "(%held32 = "))]
    (message,) = (each.message for each in results.findings())
    assert message.startswith("partition 0 spills") and "its cap of 48 registers" in message


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 4], ids=["comparisons", "an indirect jump"])
@pytest.mark.parametrize("is_repeated", [False, True])
def test_only_the_users_loops_count(kit, workers, is_repeated):
    body = specialise(
        *[(4, 64, holding(4 << n)) for n in range(workers)][:2], *[(1, 24)] * (workers - 2)
    )
    if is_repeated:
        bounds = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (0, 1, 1000))
        body = f"{bounds}scf.for %round = %c0 to %c1000 step %c1 : i32 {{\n{body}}}\n"
    (build,) = kit.builds(module(body))
    assert ("brx.idx" in build.texts["ptx"]) == (workers > 1)
    loads = [op for op in build.lowered.ops if op.kind is LOAD]
    for listing in (build.ptx, build.machine):
        depths = [max(i.loop_depth for i in listing.own(op.statement) if i.bits) for op in loads]
        assert depths == [0, 1] * min(workers, 2)
    runs = {
        run.times for run in Executed(build).runs if run.op is loads[0] and run.instruction.bits
    }
    assert runs == {1000 if is_repeated else 1}


def test_an_op_with_scratch_space_in_a_partition_of_other_warps_is_measured(kit):
    def reducing(pointer, warps):
        layout = f"#ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [{warps}], order = [0]}}>"
        data, pointers = (f"tensor<64x{each}, {layout}>" for each in ("f32", "!tt.ptr<f32>"))
        return f"""%q = tt.splat {pointer} : !tt.ptr<f32> -> {pointers}
%v = tt.load %q : {pointers}
%sum = "tt.reduce"(%v) <{{axis = 0 : i32}}> ({{
^bb0(%l: f32, %r: f32):
%both = arith.addf %l, %r : f32
tt.reduce.return %both : f32
}}) : ({data}) -> f32
tt.store {pointer}, %sum : !tt.ptr<f32>
"""

    (build,) = kit.findings(module(specialise((2, 48, reducing)))).finished_builds()
    sizes = {op.name: place.size for op, place in build.lowered.allocations.items()}
    assert sizes["tt.reduce"] == 8


def test_the_map_of_tensor_memory_agrees_with_the_layouts(kit):
    half, packed = in_tensor_memory("64x64xf32", block_m=64), in_tensor_memory("3x128x64xf16")
    text = allocating(half, half, packed, in_tensor_memory("128x64xf16", stride=2), SCALES)
    (build,) = kit.findings(text).finished_builds()
    buffers = tensor_memory_map(build.lowered)[:-1]
    places = [(each.offset, each.size, each.half) for each in buffers]
    assert places == [(0, 64, 0), (0, 64, 1), (64, 96, None), (160, 64, None), (224, 8, None)]
    assert len(at_peak(buffers)) == 5
    assert figures.rows(build)["Tensor memory"] == "256 columns (232, rounded up) of 512"
    assert "Tensor memory" in resource_pictures(build, True)[1]
    first, _, ring, spaced, scales = (
        Side.of(build.plan.reading, b.op.result.type) for b in buffers
    )
    assert "It takes 64 columns in half of the 128 lanes" in first.words
    assert "Each of its 3 slices takes 32 columns in 128 lanes, with 2 elements" in ring.words
    assert "64 columns in 128 lanes, with 1 element" in spaced.words
    assert "8 columns" in scales.words and "Each 32 lanes hold a copy" in scales.words
    # As PTX has it for 64 rows, each 16 of them start a group of 32 lanes.
    rows = [re.split(r"  +", each)[:2] for each in as_text([first])[4:8]]
    assert rows == [["0", "[0-15, 0-15]"], ["16", "-"], ["32", "[16-31, 0-15]"], ["48", "-"]]
