"""Stock Triton at its best against `warplens tune`, and how often the compiled price was right.

    python benchmarks/tune_on_gpu.py [NAME...]

It needs an NVIDIA GPU, PyTorch, and Triton 3.6 or later, and takes about six minutes.
The tables go to standard output, and each kernel's whole report to standard error.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import triton

import gpu_kernels
from warplens_passes.gpu.bench import ROUNDS, Measurement
from warplens_passes.gpu.child.replay import Replay
from warplens_passes.gpu.saved import Kernel, Saved

WARPLENS = [sys.executable, "-m", "warplens_server"]


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def compile_all(name: str) -> None:
    gpu_kernels.timings(name, timed=False)


def dump(name: str, folder: Path) -> list[Path]:
    program = [sys.executable, gpu_kernels.__file__, name]
    only = ["--kernel", "triton_"] * name.startswith("inductor")
    command = [*WARPLENS, "dump", "-o", str(folder / name), *only, "--", *program]
    subprocess.run(command, check=True, env={**os.environ, "BEST": str(folder / "best.json")})
    return [each.folder for each in Saved.launched_within(folder / name)]


def fastest(dumps: list[Path]) -> tuple[Path, Measurement]:
    """Inductor launches a kernel with each setting that it tries."""
    runs = {each: against_itself(each) for each in dumps}
    return min(runs.items(), key=lambda each: each[1].milliseconds(0))


def against_itself(dump_folder: Path) -> Measurement:
    """Timed as `warplens bench` does, but in this process, which has PyTorch loaded."""
    saved, replay = Saved.read(dump_folder), Replay()
    assert saved.launch
    replay.start(asdict(saved.launch), str(dump_folder))
    kernel = Kernel.read(saved.stock(), saved).written_to(dump_folder / ".stock/control")
    replay.compare(kernel, kernel)
    return Measurement((), 0, tuple(replay.time(kernel, kernel, ROUNDS)["rounds"]))


def tuned(dump_folder: Path) -> dict[str, Any]:
    flags = ["--no-prune", "--budget", "40", "--tolerance", "0.001"]
    done = subprocess.run([*WARPLENS, "tune", dump_folder, *flags], stdout=sys.stderr, check=False)
    assert done.returncode in (0, 1)
    report = json.loads(next(dump_folder.glob("*.report.json")).read_text())
    print(json.dumps(report), file=sys.stderr, flush=True)
    return report


def price_table(reports: dict[str, dict[str, Any]]) -> list[str]:
    """Of single changes to the stock kernel: what the price said, against what the run gave."""
    tally: Counter[tuple[str, str]] = Counter()
    recommended = []
    for trial in (each for report in reports.values() for each in report["trials"]):
        if len(trial["steps"]) == 1 and (run := trial["measured"]):
            (step,) = trial["steps"]
            said = "Harmful" if step["harms"] else "Cheaper" if step["cheaper"] else "No verdict"
            got = (
                "same" if not run["significant"] else "faster" if run["speed_up"] > 1 else "slower"
            )
            tally[said, got] += 1
            recommended += [run["speed_up"]] * step["recommended"]
    rows = ["| The price said | Faster | No difference | Slower |", "|---|--:|--:|--:|"]
    for said in ("Cheaper", "No verdict", "Harmful"):
        rows.append(row(said, *(tally[said, got] for got in ("faster", "same", "slower"))))
    return [
        *rows,
        "",
        f"Recommended fixes ran at: {[round(each, 3) for each in sorted(recommended)]}",
    ]


def main(names: list[str], folder: Path) -> None:
    with multiprocessing.get_context("spawn").Pool(min(len(names), os.cpu_count() or 1)) as pool:
        pool.map(compile_all, [name for name in names if not name.startswith("inductor")], 1)
    best = {
        name: gpu_kernels.timings(name, True)[0]
        for name in names
        if not name.startswith("inductor")
    }
    (folder / "best.json").write_text(json.dumps({name: each[1] for name, each in best.items()}))
    names = [name for name in names if gpu_kernels.CASES[name].family]
    with ThreadPoolExecutor(8) as threads:
        dumps = list(threads.map(lambda name: dump(name, folder), names))
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}\n")
    print(row("Kernel", "Best stock setting", "Stock, us", "Tuned", "By hand", "Change"))
    print("|---|---|--:|--:|--:|---|")
    reports, families, controls = {}, defaultdict(list), []
    for name, own in zip(names, dumps, strict=True):
        chosen, control = fastest(own)
        controls.append(control)
        print(f"{name} against itself: {control.speed}", file=sys.stderr)
        report = reports[name] = tuned(chosen)
        won = report["winner"] is not None
        ratio = report["confirmation"]["speed_up"] if won else 1.0
        stock = control.milliseconds(0)
        steps = report["trials"][report["winner"]]["steps"] if won else []
        change = "; ".join(step["title"].partition(", line")[0] for step in steps)
        change += " (not bitwise)" * (won and not report["confirmation"]["bitwise"])
        hand = f"{best[name][0] / best[key][0]:.2f}" if (key := f"{name}_by_hand") in best else ""
        setting = (
            " ".join(f"{k.removeprefix('num_')}={v}" for k, v in best[name][1].items())
            if name in best
            else ""
        )
        tried = f"None of {len(report['trials'])}"
        cells = f"`{name}`", setting, f"{stock * 1000:.0f}", f"{ratio:.2f}", hand, change or tried
        print(row(*cells), flush=True)
        families[gpu_kernels.CASES[name].family].append(ratio)
    print("\n| Family | Geometric mean |\n|---|--:|")
    for family, ratios in families.items():
        print(row(family, f"{statistics.geometric_mean(ratios):.2f}"))
    print("", *price_table(reports), sep="\n")
    ratios, differing = [c.speed_up for c in controls], sum(c.is_significant for c in controls)
    print(f"Against itself: {min(ratios):.3f} to {max(ratios):.3f}; {differing} called different")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or list(gpu_kernels.CASES), Path(scratch))
