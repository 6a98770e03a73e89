"""Replays saved launches under Nsight Compute. It writes a JSON line, and then one for each."""

from __future__ import annotations

import json
from typing import Any

from .running import fault_of, launcher, replier, start_gpu


def main(path: str) -> None:
    reply = replier()
    with open(path, encoding="utf-8") as file:
        jobs = json.load(file)
    machine = start_gpu()
    reply(machine)
    for job in () if "unavailable" in machine else jobs:
        try:
            if job["target"] == machine["target"]:
                _replay(job)
        except Exception as error:
            # A kernel that faults leaves the process unable to use the GPU.
            reply(fault_of(error))
            return
        reply({})


def _replay(job: dict[str, Any]) -> None:
    import torch

    from .launches import load

    values, _ = load(job["launch"], job["folder"], "cuda")
    launch = launcher(job["kernel"], job["launch"]["grid"], values)
    # The profiler saves and restores all that is allocated, for each of its passes.
    torch.cuda.empty_cache()
    with torch.cuda.profiler.profile():
        launch(*values)
        torch.cuda.synchronize()
