"""Runs programs as on a real GPU, with a driver that only logs what would be launched."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support.kit import ROOT, warplens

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
