"""Holds a division by multiplying against NumPy's."""

import re

import numpy as np

_INTEGER_OPS = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.divui": np.floor_divide,
    "arith.maxui": np.maximum,
    "arith.select": np.where,
    "arith.extui": np.asarray,
    "tt.splat": np.asarray,
    "tt.mulhiui": lambda a, b: a * b >> np.uint64(32),
}


def evaluated(value, given):
    """It runs the unsigned 32-bit ops that lead from the named values to this one."""
    if value.name in given:
        return given[value.name]
    op = value.op
    operands = [evaluated(each, given) for each in op.operands]
    if op.name == "arith.constant":
        constant = op.attributes["value"]
        return np.uint64(getattr(constant, "splat", constant).value % 2**32)
    if op.name == "arith.cmpi":
        assert op.integer("predicate") == 9, "it isn't uge"
        return np.greater_equal(*operands).astype(np.uint64)
    return _INTEGER_OPS[op.name](*operands) % np.uint64(2**32)


def assert_exact(kit, text):
    """The text is the IR of the kernel `unflatten`, after the action."""
    reading = kit.reading(text)
    (both,) = (op for op in reading.module.ops if op.name == "arith.xori")
    edges = [2**bits + step for bits in range(32) for step in (-1, 0, 1)][:-2]
    numbers = np.array([*edges, *np.random.default_rng(0).integers(0, 2**31, 200)], np.uint64)
    n, d = np.meshgrid(numbers, numbers[numbers > 0])
    dividend = re.search(r"tt\.mulhiui (%\w+)", text)[1]
    results = [evaluated(each, {dividend: n, "%width": d}) for each in both.operands]
    assert np.array_equal(results, np.divmod(n, d))
