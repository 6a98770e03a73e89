"""Runs programs as on a real GPU, with a driver that only logs what would be launched."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support.kit import ROOT, warplens
from warplens_passes.gpu.shipping import ship

PROGRAMS = ROOT / "tests/data/programs"


def on_stand_in(python, program, *command, arch="90", env=None):
    """`command` is Warplens's, if any. Gives the finished process and the launches."""
    words = [python, PROGRAMS / "stand_in_gpu.py", PROGRAMS / program]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        log.touch()
        env = {"STAND_IN_ARCH": arch, "STAND_IN_LOG": str(log), **(env or {})}
        if command:
            done = warplens(*command, "--", *words, env=env)
        else:
            env = {**os.environ, "TRITON_CACHE_DIR": scratch, **env}
            done = subprocess.run(words, env=env, capture_output=True, text=True)
        return done, [json.loads(line) for line in log.read_text().splitlines()]


def edit_modern(dump):
    """Makes each kernel of modern.py multiply by 4, two of them with another layout as well."""
    layouts = {
        "matmul": {"swizzlingByteWidth = 128": "swizzlingByteWidth = 64"},
        "scalars": {'num-warps" = 4': 'num-warps" = 2', "warpsPerCTA = [4]": "warpsPerCTA = [2]"},
    }
    for path in dump.glob("*/*.ttgir"):
        text = path.read_text()
        for old, new in {"2.000000e+00": "4.000000e+00", **layouts.get(path.stem, {})}.items():
            assert old in text
            text = text.replace(old, new)
        path.write_text(text)


def ship_edits(folder, kernels):
    return ship(folder, [(each, each.file("ttgir").read_text(), {}, "None.") for each in kernels])
