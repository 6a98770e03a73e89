"""Times each action that Warplens prefers, or offers on a warning or a note, in some dumps.

    python benchmarks/actions_on_gpu.py make FOLDER DUMP...
    python benchmarks/actions_on_gpu.py time FOLDER DUMP...

`make` needs no GPU, only the dumps' Triton, and writes each edited kernel into FOLDER.
`time` exits with 1 if an action that is preferred, or offered on a warning, loses more than 3%.
"""

import asyncio
import json
import sys
from dataclasses import replace
from pathlib import Path

from warplens_grammar.edits import apply_edits
from warplens_passes.base.findings import Severity, Standing
from warplens_passes.base.settings import Settings
from warplens_passes.gpu.binaries import KernelFaultError
from warplens_passes.gpu.saved import Kernel, Saved
from warplens_passes.session.host import Host


async def make(host: Host, saved: Saved, path: Path) -> None:
    text = saved.file("ttgir").read_text()
    snapshot = host.snapshot(text, saved.file("ttgir"), Settings(), listings=False)
    await snapshot.complete()
    await snapshot.try_configs()
    shown = [e for e in snapshot.results.findings() if e.severity is not Severity.HINT]
    for each in shown:
        await snapshot.request_fixes(each.span)
        await snapshot.request_actions(each.span)
    made = {}
    for fix in snapshot.results.fixes():
        severities = [each.severity for each in shown if fix.answers(each)]
        is_offered = severities and fix.standing not in (Standing.DOUBTFUL, Standing.REPAIR)
        if fix.edits and (fix.preferred or is_offered):
            kind = "preferred" if fix.preferred else min(severities, key=lambda each: each.rank)
            own = {"rule": fix.code, "title": fix.title, "kind": kind}
            made[fix.edits] = {**own, "text": apply_edits(text, fix.edits)}
    path.write_text(json.dumps(list(made.values())))


async def time(host: Host, launches: dict[Path, Saved]) -> bool:
    print("| Kernel | Rule | Action | Shown as | Speed-up | Error |\n|---|---|---|---|--:|--:|")
    is_sound, work = True, []
    for path, saved in launches.items():
        stock = Kernel.read(saved.stock(), saved)
        listed = json.loads(path.read_text()) if path.exists() else []
        work += [(saved, stock, each, replace(stock, text=each["text"])) for each in listed]
    async with host.bench(Settings()) as bench:
        await bench.start()
        compiles = (bench.compile(kernel) for _, a, _, b in work for kernel in (a, b))
        await asyncio.gather(*compiles, return_exceptions=True)
        for saved, stock, action, edited in work:
            try:
                found = await bench.compare_files(saved, stock, edited)
                speed, figures = found.speed_up, f"{found.speed_up:.3f} | {found.error:.1g}"
            except KernelFaultError as error:
                speed, figures = 0, f"failed: {error} |"
            is_sound &= speed >= 0.97 or action["kind"] == Severity.INFO
            title = action["title"].partition(" (")[0]
            cells = f"`{saved.folder.name}`", f"`{action['rule']}`", title, action["kind"], figures
            print(f"| {' | '.join(cells)} |", flush=True)
    return is_sound


async def main(step: str, folder: Path, dumps: list[Path]) -> int:
    found = (each for dump in dumps for each in Saved.launched_within(dump))
    launches = {folder / f"{each.folder.name}.json": each for each in found}
    async with Host() as host:
        if step == "time":
            return int(not await time(host, launches))
        folder.mkdir(exist_ok=True)
        for path, saved in launches.items():
            await make(host, saved, path)
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1], Path(sys.argv[2]), [*map(Path, sys.argv[3:])])))
