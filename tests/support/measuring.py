"""Makes up a profile for a dump."""

from warplens_passes.base.profile import PROFILE_FILE, PROFILE_FORMAT, MeasuredOp, Profile, Roofs
from warplens_passes.inputs.source import Source


def write_profile(path, kernel, stalls, excess=0):
    """`stalls` has the samples of the first op of each name, out of 100, by their reason."""
    (unit,) = Source.of(path.read_text(), path).units
    first = {op.name: (index, op) for index, op in reversed(list(enumerate(unit.tree.ops)))}
    ops = [
        MeasuredOp(
            first[name][0], name, unit.line_of(first[name][1]), None, own, 1, 4 * excess, excess
        )
        for name, own in stalls.items()
    ]
    roofs = Roofs(compute=0.25, memory=0.9, dram=0.85)
    made = Profile(
        kernel, unit.digest, "cuda:90", {}, "a GPU", "3.9.0", False, 12.5, roofs, 100, ops
    )
    PROFILE_FORMAT.write(path.with_name(PROFILE_FILE), made)
