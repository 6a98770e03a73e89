"""Tunes the kernels of four libraries, each as its library launches it.

    python benchmarks/tune_on_gpu.py dump FOLDER [LIBRARY...]
    warplens profile FOLDER/liger FOLDER/fla
    python benchmarks/tune_on_gpu.py tune FOLDER [LIBRARY...] [--seconds 30]
    python benchmarks/tune_on_gpu.py table FOLDER

All but `table` need what `library_kernels.py` does.
"""

import argparse
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, geometric_mean

from warplens_passes.base.tuned import TUNED_FILE, TUNED_FORMAT, Gain, TuningResult
from warplens_passes.gpu.saved import Saved

HERE = Path(__file__).parent
WARPLENS = [sys.executable, "-m", "warplens_server"]
LIBRARIES = "liger", "fla", "inductor", "sage"


def program(library: str) -> list:
    configs = ["--configs", HERE / "fla_configs_h100.json"] if library == "fla" else []
    return [sys.executable, HERE / "library_kernels.py", library, *configs]


def dump(folder: Path, library: str) -> None:
    output = ["-o", folder / library, "--max-data", "1024"]
    subprocess.run([*WARPLENS, "dump", *output, "--", *program(library)], check=True)


def tune(folder: Path, library: str, seconds: float) -> None:
    """A second run takes up any kernel that the first didn't reach."""
    kernels = Saved.launched_within(folder / library)
    for _ in range(2):
        if left := sum(not (each.folder / TUNED_FILE).exists() for each in kernels):
            command = [*WARPLENS, "tune", folder / library, f"--budget={seconds * left}"]
            assert subprocess.run(command, check=False).returncode in (0, 1)


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def speed_up(gain: Gain | None) -> float:
    return gain.speed_up if gain else 1.0


def table(folder: Path) -> None:
    found = {e.parent: TUNED_FORMAT.read(e) for e in sorted(folder.glob(f"*/*/{TUNED_FILE}"))}
    print(row("Library", "Kernel", "µs", "Trials", "Plain", "In Python", "Best", "Changes"))
    print("|---|---|--:|--:|--:|--:|--:|---|")
    for path, each in sorted(found.items(), key=lambda e: (e[0].parent, -e[1].microseconds)):
        name = re.sub(r"^triton_|_fused_*(?=_)", "", path.name)
        name = name if len(name) < 42 else f"{name[:20]}…{name[-20:]}"
        gains = (f"{e.speed_up:.2f}" if e else "" for e in (each.plain, each.in_python, each.best))
        steps = each.best.steps if each.best else []
        words = (", ".join(f"{k}={v}" for k, v in e.options.items()) for e in steps)
        changes = (
            f"{said} in a loop" if e.rule == "loop-option" else said or e.rule
            for e, said in zip(steps, words, strict=True)
        )
        figures = f"{each.microseconds:.0f}", each.trials, *gains
        print(row(path.parent.name, f"`{name}`", *figures, ", ".join(dict.fromkeys(changes))))
    print("\n" + row("Kernels", "Count", "5% or more", "Plain", "In Python", "Best", "Seconds"))
    print("|---|--:|--:|--:|--:|--:|--:|")
    for library in LIBRARIES:
        summary(library, [each for path, each in found.items() if path.parent.name == library])
    modest = summary("All", list(found.values()))
    plain, best = (sum(math.log(speed_up(vars(e)[k])) for e in modest) for k in ("plain", "best"))
    print(f"\nPlain warps and stages give {plain / best:.0%} of the gain, by logarithms.")
    print(f"With gains above 2x: {geometric_mean(speed_up(e.best) for e in found.values()):.3f}")


def summary(name: str, results: list[TuningResult]) -> list[TuningResult]:
    """The means leave out gains above 2x."""
    if modest := [each for each in results if speed_up(each.best) <= 2]:
        kinds = "plain", "in_python", "best"
        means = (f"{geometric_mean(speed_up(vars(e)[k]) for e in modest):.3f}" for k in kinds)
        gaining = sum(speed_up(each.best) >= 1.05 for each in results)
        print(row(name, len(results), gaining, *means, f"{fmean(e.seconds for e in results):.0f}"))
    return modest


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("step", choices=("dump", "tune", "table"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("libraries", nargs="*", default=LIBRARIES)
    parser.add_argument("--seconds", type=float, default=30, help="for a kernel, on average")
    given = parser.parse_args()
    if given.step == "dump":
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda each: dump(given.folder, each), given.libraries))
    elif given.step == "table":
        table(given.folder)
    else:
        for each in given.libraries:
            tune(given.folder, each, given.seconds)


if __name__ == "__main__":
    main()
