"""The names of the layouts that some code tells apart."""

BLOCKED = "ttg.blocked"
LINEAR = "ttg.linear"
SLICE = "ttg.slice"
SWIZZLED = "ttg.swizzled_shared"
NVMMA_SHARED = "ttg.nvmma_shared"
PADDED = "ttg.padded_shared"
PARTITIONED = "ttg.partitioned_shared"
MMA = "ttg.nvidia_mma"
MFMA = "ttg.amd_mfma"
WMMA = "ttg.amd_wmma"
# Each layout of a matrix instruction's result, with what a message calls it.
MATRIX = {MMA: "mma", MFMA: "mfma", WMMA: "wmma"}
TENSOR_MEMORY = ("ttng.tensor_memory_encoding", "ttng.tensor_memory_scales_encoding")
