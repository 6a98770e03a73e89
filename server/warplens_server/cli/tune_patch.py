"""`warplens tune --patch`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from warplens_passes.base.files import (
    InputError,
    is_python,
    read_python,
    write_file,
)
from warplens_passes.base.tuned import TuningResult
from warplens_passes.base.wording import count
from warplens_passes.gpu.tune.retiming import Retimer
from warplens_passes.session.host import Host
from warplens_passes.session.python.launches import Launches
from warplens_passes.session.python.patching.choosing import PythonPatch, patch_of
from warplens_passes.session.python.patching.winners import TunedLaunch

from ..render.patches import patch_for
from ..render.text import printable
from .common import complain


def check_patch_path(path: Path) -> None:
    """It is asked before the search, which is too long to lose to a slip."""
    if is_python(path) or is_python(Path(os.path.realpath(path))):
        raise InputError(f"--patch {path}: this names the diff to write, and not a Python file")
    if os.path.isdir(path) or not os.path.isdir(path.absolute().parent):
        raise InputError(f"--patch {path}: it must be a file in a folder that exists")


async def write_patch(
    path: Path, results: Mapping[Path, TuningResult], host: Host, retimer: Retimer
) -> set[Path]:
    """Gives the folders of the kernels that it changes. Its heading also goes to standard error."""
    gains = {folder.resolve(): each for folder, each in results.items() if each.in_python}
    patch, lines, diff = PythonPatch(), [], b""
    if gains:
        launches = Launches.read(Path(os.path.abspath(next(iter(results)))).parent)
        wanted = [
            TunedLaunch(recipe, result, result.in_python)
            for recipe in launches.recipes
            if (result := gains.pop(recipe.folder.resolve(), None)) and result.in_python
        ]
        python = retimer.bench.toolchain.python
        snapshot = host.python("", launches.folder, retimer.settings, launches, runs=python)
        patch = await patch_of(snapshot, wanted, retimer)
        lines = [*_in_words(patch)]
        lines += [f"{each.name}: left out, as it has no record of its Python" for each in gains]
        lines += [f"Not checked against this launch: {each}" for each in launches.problems]
    if patch.files:
        folder, result = _root_of(patch), next(iter(results.values()))
        # A file may have been saved since it was read, and the diff must not undo that.
        files = [replace(read_python(e), text=patch.originals[e].text) for e in sorted(patch.files)]
        diff = b"".join(patch_for(each, patch.files[each.path].text, folder) for each in files)
        named = shlex.quote(str(path.absolute()))
        lines += [
            f"It was measured on {result.gpu} with Triton {result.triton}, for the saved launches, "
            "and assumes that the other types, shapes and GPUs that it reaches are like those.",
            f"To change {count(len(files), 'file')}, run `git apply {named}` or "
            f"`patch -p0 < {named}` in {folder}",
        ]
    else:
        lines.append(f"{path} changes nothing, as no gain could be said in Python.")
    heading = "".join(f"# {printable(each)}\n" for each in lines)
    write_file(path, heading.encode(errors="replace") + diff)
    for each in lines:
        complain(each)
    return {each.folder.resolve() for each in patch.effects}


def _in_words(patch: PythonPatch) -> Iterator[str]:
    for recipe, effect in patch.effects.items():
        title = effect.tuned.title if effect.tuned else "an edit that it shares"
        yield f"{recipe.folder.name}: {effect.speed_up:.2f}x by {title} ({effect.how})"
        yield from (f"  {each}" for each in patch.assumptions.get(recipe, ()))
    for tuned, why in patch.left_out.items():
        yield f"{tuned.recipe.folder.name}: left out {tuned.title}, as {why}"


def _root_of(patch: PythonPatch) -> Path:
    """It is the folder that the packages are imported from, so the patch fits a checkout too."""
    roots = [each.resolve().parent for each in patch.files]
    for number, folder in enumerate(roots):
        packages = [each for each in (folder, *folder.parents) if (each / "__init__.py").is_file()]
        roots[number] = packages[-1].parent if packages else folder
    return Path(os.path.commonpath(roots))
