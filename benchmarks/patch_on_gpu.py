"""Times a library's whole program with and without a patch, and compares all that it computes.

    warplens tune FOLDER/liger --budget 0 --patch liger.patch
    python benchmarks/patch_on_gpu.py liger liger.patch [--batches 1 8]

The patch is applied to a copy. Both copies run in this process, in turns, on the same inputs.
It needs what `library_kernels.py` does.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from types import ModuleType

import torch

from library_kernels import Step, program

PACKAGES = {"liger": "liger_kernel", "fla": "fla", "sage": "sageattention"}


class Copy:
    """A package in some folder, whose modules are known only while it is in use."""

    def __init__(self, package: Path) -> None:
        self._package = package
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        sys.path.insert(0, str(self._package.parent))
        sys.modules.update(self._modules)
        yield
        sys.path.remove(str(self._package.parent))
        own = [each for each in sys.modules if each.partition(".")[0] == self._package.name]
        self._modules = {each: sys.modules.pop(each) for each in own}
        assert Path(self._modules[self._package.name].__file__).parent == self._package


def milliseconds(run: Step) -> float:
    """It is the time on the wall, with the host's work."""
    torch.cuda.synchronize()
    began = time.perf_counter()
    run()
    torch.cuda.synchronize()
    return (time.perf_counter() - began) * 1000


def errors(wanted: list[torch.Tensor], found: list[torch.Tensor]) -> str:
    pairs = enumerate(zip(wanted, found, strict=True))
    unequal = [
        f"output {number} by {(a.float() - b).abs().max() / a.abs().max():.2g}"
        for number, (a, b) in pairs
        if not torch.equal(a, b)
    ]
    return "; ".join([f"{len(wanted) - len(unequal)} of {len(wanted)} equal", *unequal])


def compare(library: str, stock: Copy, patched: Copy, batches: int, rounds: int) -> None:
    with stock.in_use():
        runs = {stock: program(library, batches)}
        wanted = runs[stock]()
        print(f"{batches}x the batch, stock again: {errors(wanted, runs[stock]())}")
    with patched.in_use():
        runs[patched] = program(library, batches)
        print(f"{batches}x the batch, patched: {errors(wanted, runs[patched]())}")
    times: dict[Copy, list[float]] = {stock: [], patched: []}
    for copy in [stock, patched, patched, stock] * (rounds // 2):
        with copy.in_use():
            times[copy].append(milliseconds(runs[copy]))
    low, middle, high = quantiles(a / b for a, b in zip(*times.values(), strict=True))
    print(
        f"{batches}x the batch: {median(times[stock]):.2f} ms stock, "
        f"{median(times[patched]):.2f} ms patched: "
        f"{middle:.3f}x (quartiles {low:.3f} and {high:.3f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("library", choices=PACKAGES)
    parser.add_argument("patch", type=Path)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--rounds", type=int, default=30)
    given = parser.parse_args()
    stock = Path(importlib.util.find_spec(PACKAGES[given.library]).origin).parent
    with tempfile.TemporaryDirectory() as folder:
        patched = shutil.copytree(stock, Path(folder, stock.name))
        subprocess.run(["patch", "-p0", "-i", given.patch.absolute()], cwd=folder, check=True)
        copies = Copy(stock), Copy(patched)
        for each in given.batches:
            compare(given.library, *copies, each, given.rounds)


if __name__ == "__main__":
    main()
