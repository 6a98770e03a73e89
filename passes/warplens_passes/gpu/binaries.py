"""Compiles a kernel in a worker, so that the process on the GPU has only to load it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..base.launch import DescriptorArgument, Launch, ScalarArgument
from ..base.target import Target
from ..compiler.build import Resources
from ..compiler.messages import read_failure
from ..compiler.toolchain import Toolchain
from ..compiler.worker.protocol import BinaryJob, BinaryReport, CompileSetting, FirstStage
from ..targets.limits import occupancy
from ..targets.usage import read_amd_metadata, read_ptxas_log
from .child.signature import parameters
from .saved import Kernel

_FLOATS = {"f16": "fp16", "f32": "fp32", "f64": "fp64"}


class KernelFaultError(Exception):
    """A kernel didn't compile, launch or finish."""


@dataclass(frozen=True, eq=False)
class Binary:
    kernel: Kernel
    data: BinaryReport
    resources: Resources | None

    @property
    def ttgir(self) -> str:
        return self.data.ttgir or self.kernel.text

    @cached_property
    def digest(self) -> str:
        """Two with the same digest run alike."""
        metadata = json.loads(self.data.metadata)
        launching = [metadata.get(key) for key in ("shared", "num_warps", "tensordesc_meta")]
        return hashlib.sha256(f"{launching}{self.data.binary}".encode()).hexdigest()

    def for_child(self, launch: Launch) -> dict[str, Any]:
        return {
            "digest": self.digest,
            "binary": self.data.binary,
            "metadata": self.data.metadata,
            "parameters": self.parameters,
            "types": self._types(launch),
        }

    @cached_property
    def parameters(self) -> list[tuple[str, str, int]]:
        return parameters(self.kernel.text)

    def _types(self, launch: Launch) -> list[str]:
        """Gives each argument's type for Triton's launcher.

        The IR's types won't do: they have no sign, and a descriptor takes several parameters.
        """
        fitted = launch.fitted_to(len(self.parameters))
        if fitted is None:
            raise KernelFaultError("its parameters don't fit the saved launch")
        own, types = set(map(id, launch.arguments)), []
        for each, (_, type_, _) in zip(fitted.arguments, self.parameters, strict=True):
            if isinstance(each, DescriptorArgument):
                types.append(f"tensordesc<i8[{','.join('1' for _ in each.descriptor.shape)}]>")
            elif not isinstance(each, ScalarArgument) or type_.startswith("!tt.ptr"):
                types.append("*i8")
            elif id(each) in own:
                types.append(_scalar_type(type_, each.value))
        return types


def _scalar_type(type_: str, value: object) -> str:
    bits = type_.removeprefix("i")
    if bits.isdigit() and isinstance(value, int) and value >= 1 << int(bits) - 1:
        return f"u{bits}"
    return _FLOATS.get(type_, type_)


async def binary_of(kernel: Kernel, target: Target, toolchain: Toolchain, seconds: float) -> Binary:
    """It raises KernelFaultError if the kernel doesn't compile."""
    setting = CompileSetting(
        backend=target.backend,
        arch=target.arch,
        warp_size=target.warp_size,
        options=kernel.options,
        environment=kernel.variables,
    )
    reply = await toolchain.run(BinaryJob(kernel.text, _first_stage(kernel), setting), seconds)
    if reply.end != "ok":
        reason = read_failure(reply, seconds).messages[0].text.partition("\n")[0]
        raise KernelFaultError(f"it doesn't compile: {reason}")
    data, metadata = reply.data, json.loads(reply.data.metadata)
    name, shared, warps = metadata["name"], metadata["shared"], metadata["num_warps"]
    usage = read_amd_metadata(data.amdgcn) if data.amdgcn else read_ptxas_log(reply.log, name)
    if usage is None:
        return Binary(kernel, data, None)
    fits = occupancy(target, usage, shared, warps, metadata.get("tmem_size") or 0)
    return Binary(kernel, data, Resources(usage, shared, warps, fits))


def _first_stage(kernel: Kernel) -> FirstStage:
    """Loops are unrolled by the stage that makes TTIR."""
    if kernel.stage == "ttgir":
        return "llir"
    return "ttir" if "tt.loop_unroll_factor" in kernel.text else "ttgir"
