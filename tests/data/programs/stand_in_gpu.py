"""Runs a script on stock Triton and CPU tensors, with a driver that launches nothing.

Kernels are really compiled, for STAND_IN_ARCH. Each launch adds a JSON line to STAND_IN_LOG.
"""

import hashlib
import json
import os
import runpy
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

ARCH = os.environ.get("STAND_IN_ARCH", "90")
TARGET = GPUTarget("cuda", int(ARCH), 32) if ARCH.isdigit() else GPUTarget("hip", ARCH, 64)


class Launcher:
    def __init__(self, source, metadata):
        self.own = {
            "name": metadata.name,
            "signature": list(source.signature.values()),
            "descriptors": getattr(metadata, "tensordesc_meta", None),
            "options": {k: v for k, v in metadata._asdict().items() if isinstance(v, (int, str))},
        }

    def __call__(self, x, y, z, stream, function, packed, _, enter, leave, *arguments):
        assert len(arguments) == len(self.own["signature"])
        if self.own["name"].endswith("in_place"):
            arguments[0].add_(1)
        launch = {**self.own, "grid": [x, y, z], "function": function, "packed": packed}
        launch["scalars"] = [each for each in arguments if isinstance(each, (int, float))]
        with open(os.environ.get("STAND_IN_LOG", os.devnull), "a") as log:
            log.write(json.dumps(launch) + "\n")


class Driver:
    launcher_cls = Launcher

    def __init__(self):
        self.utils, self.timed = self, 0

    def get_device_properties(self, device):
        return {"max_shared_mem": 232448}

    def load_binary(self, name, binary, shared, device):
        return 1, hashlib.sha256(binary).hexdigest(), 32, 0, 1024

    def unload_module(self, module):
        pass

    def get_current_target(self):
        return TARGET

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_active_torch_device(self):
        return torch.device("cpu")

    def get_benchmarker(self):
        return self.time

    def time(self, launch, **_):
        """The last config always wins."""
        launch()
        launch()
        self.timed += 1
        return [1 / self.timed] * 3


torch.cuda.synchronize = lambda: None
torch.cuda.is_current_stream_capturing = lambda: False
triton.runtime.driver.set_active(Driver())
del sys.argv[0]
sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
runpy.run_path(sys.argv[0], run_name="__main__")
