"""Makes up a profile for a dump."""

import re

from warplens_passes.base.profile import PROFILE_FILE, PROFILE_FORMAT, MeasuredOp, Profile, Roofs
from warplens_passes.inputs.source import Source

AT_THE_ROOF, FAR_FROM_THE_ROOF = Roofs(compute=0.25, memory=0.9, dram=0.85), Roofs(0.1, 0.1, 0.1)


def write_profile(path, kernel, stalls, excess=0, roofs=AT_THE_ROOF):
    """`stalls` has samples, out of 100, by their reason: of a line's op, or a name's first op."""
    (unit,) = Source.of(path.read_text(), path).units
    numbered = list(enumerate(unit.tree.ops))[::-1]
    first = {key: (index, op) for index, op in numbered for key in (op.name, unit.line_of(op))}
    ops = [
        MeasuredOp(index, op.name, unit.line_of(op), None, own, 1, 4 * excess, excess)
        for (index, op), own in ((first[key], own) for key, own in stalls.items())
    ]
    facts = "a GPU", "3.9.0", False, 12.5, roofs, 100
    made = Profile(kernel, unit.digest, "cuda:90", _options(unit, kernel), *facts, ops)
    PROFILE_FORMAT.write(path.with_name(PROFILE_FILE), made)


def _options(unit, kernel):
    """A profile holds only for the options of the dump's JSON and of its module."""
    sidecar = unit.file.sidecar(kernel)
    stated = re.findall(r'"ttg\.num-(warps|ctas)" = (\d+)', unit.tree.text)
    options = {**(sidecar.options if sidecar else {}), **{f"num_{k}": n for k, n in stated}}
    return {name: int(value) for name, value in options.items()}
