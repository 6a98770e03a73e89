"""How well the estimate of where the time goes, and the model of banks, agree with profiles.

`estimate_against_profile.py [--python PATH] FOLDER...` takes dumps that `warplens profile` has
measured, and needs no GPU. Name the Python of the Triton that made them. The kernels of each
folder are dealt into two halves by name: one to fit a model on, and the other to try it on.
"""

from __future__ import annotations

import argparse
import asyncio
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warplens_passes.base.profile import PROFILE_FILE
from warplens_passes.base.settings import Settings
from warplens_passes.compiler.build import Build
from warplens_passes.compiler.compilers import Compilers
from warplens_passes.compiler.measured import measured
from warplens_passes.cost.banks import NOTABLE_WAYS, banking
from warplens_passes.cost.ranking import Ranking, rank, ranking_of
from warplens_passes.ir.staging import shared_access
from warplens_passes.session.host import Host

HALVES = "fitted", "held out"
# Measured ways within this part of the model's agree with it.
_CLOSE = 0.1


@dataclass(frozen=True)
class Agreement:
    # This is the place in the estimate, from 1, of the op that was measured as hottest.
    place: int
    # This much of the time is given to the same ops by both.
    overlap: float
    # This is the estimated number of instructions that ran, over the counted number.
    executed: float

    @classmethod
    def of(cls, build: Build, estimate: Ranking) -> Agreement:
        truth, launch = ranking_of(build), build.plan.launch
        assert truth.profile is not None and launch is not None
        order = [each.op for each in estimate.ops]
        hottest = truth.ops[0].op
        shares = {each.op: each.share for each in estimate.ops}
        counted = sum(each.executed for each in truth.profile.ops)
        return cls(
            order.index(hottest) + 1 if hottest in order else len(order) + 1,
            sum(min(each.share, shares.get(each.op, 0.0)) for each in truth.ops),
            estimate.executed * math.prod(launch.grid) / counted,
        )


def summary(found: list[Agreement]) -> str:
    near = sum(0.9 <= each.executed <= 1.1 for each in found)
    return (
        f"{len(found)} kernels; hottest op first in {sum(each.place == 1 for each in found)}, "
        f"in the top three in {sum(each.place <= 3 for each in found)}; "
        f"median overlap {statistics.median(each.overlap for each in found):.0%}; "
        f"instructions run within 10% in {near}"
    )


@dataclass(frozen=True)
class Conflict:
    """The ways of one op that went through shared memory."""

    name: str
    # It is None where the model doesn't judge the op.
    modelled: int | None
    counted: float

    @property
    def is_notable(self) -> bool:
        return self.counted >= NOTABLE_WAYS * (1 - _CLOSE)


def conflicts(build: Build) -> Iterator[Conflict]:
    found, module = measured(build.plan), build.plan.reading.module
    assert found is not None and module is not None
    for op, counted in found.ops.items():
        if counted.shared_wavefronts:
            access = shared_access(module, op)
            layout = module.layout(access.buffer.type) if access else None
            model = banking(access, layout, build.target) if access and layout else None
            needed = max(counted.shared_wavefronts - counted.excess_wavefronts, 1)
            yield Conflict(
                op.name, model.ways if model else None, counted.shared_wavefronts / needed
            )


def banks_summary(found: list[Conflict]) -> str:
    judged = [(each.modelled, each) for each in found if each.modelled]
    same = sum(abs(each.counted / ways - 1) <= _CLOSE for ways, each in judged)
    verdicts = Counter((ways >= NOTABLE_WAYS, each.is_notable) for ways, each in judged)
    return (
        f"{len(judged)} accesses judged, {sum(e.counted > 1 + _CLOSE for _, e in judged)} with "
        f"conflicts; the same ways in {same}; {verdicts[True, True]} rightly reported, "
        f"{verdicts[True, False]} wrongly, {verdicts[False, True]} missed"
    )


async def profiled(host: Host, dump: Path, settings: Settings) -> dict[str, Build]:
    found = {}
    for profile in sorted(dump.absolute().glob(f"*/{PROFILE_FILE}")):
        for path in profile.parent.glob("*.ttgir"):
            snapshot = host.snapshot(path.read_text(encoding="utf-8"), path, settings)
            builds = (await snapshot.compile()).finished_builds()
            if builds and builds[0].machine and ranking_of(builds[0]).profile:
                found[path.parent.name] = builds[0]
            else:
                print(f"{path}: it doesn't compile, or its profile doesn't fit")
    return found


def report(dumps: list[dict[str, Build]]) -> None:
    agreements: dict[str, list[Agreement]] = defaultdict(list)
    accesses: dict[str, list[Conflict]] = defaultdict(list)
    print("Place Overlap Instructions")
    for builds in dumps:
        # Two launches of one kernel are alike, so they go in the same half.
        kernels = sorted({each.plan.kernel.symbol for each in builds.values()})
        for name, build in builds.items():
            assert build.machine is not None and build.ptx is not None
            half = HALVES[kernels.index(build.plan.kernel.symbol) % 2]
            own = Agreement.of(build, rank(build, build.machine, "SASS", estimates=True))
            print(f"{own.place:>5} {own.overlap:>7.0%} {own.executed:>12.2f}  {name} ({half})")
            for part in (half, "all"):
                agreements[part].append(own)
                accesses[part] += conflicts(build)
            by_ptx = rank(build, build.ptx, "PTX", estimates=True)
            agreements["all, by PTX"].append(Agreement.of(build, by_ptx))
    for part in filter(agreements.get, (*HALVES, "all", "all, by PTX")):
        print(f"Time, {part}: {summary(agreements[part])}")
    for part in filter(accesses.get, (*HALVES, "all")):
        print(f"Banks, {part}: {banks_summary(accesses[part])}")
    others = [each for each in accesses["all"] if each.modelled is None]
    for name, number in Counter(each.name for each in others).most_common():
        notable = sum(each.is_notable for each in others if each.name == name)
        print(f"Not judged: {number} of {name}, {notable} with {NOTABLE_WAYS} ways or more")


async def main(dumps: list[Path], python: str | None) -> None:
    host = Host(Compilers())
    try:
        report([await profiled(host, each, Settings(python=python)) for each in dumps])
    finally:
        await host.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--python")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.dumps, arguments.python))
