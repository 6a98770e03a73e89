"""Compiles a dump's IR just as it will run, with no translation and for its own target."""

from __future__ import annotations

from dataclasses import replace

from ..base.files import InputError
from ..base.settings import Settings
from ..compiler.build import Build, compile_plan
from ..compiler.compilers import Compilers
from ..compiler.plan import kernels_of, plans_for
from ..inputs.source import Source
from .saved import Kernel


async def build_of(kernel: Kernel, compilers: Compilers, settings: Settings) -> Build:
    """It raises InputError unless there is code to run."""
    units = Source.of(kernel.text, kernel.path).units
    if len(units) != 1 or units[0].tree.text != kernel.text:
        raise InputError(f"{kernel.path}: this needs a file of one module")
    reading = await compilers.verify(units[0], settings)
    refusal = f"{kernel.path}: Triton {reading.release.version} doesn't compile it as it is"
    functions = [] if reading.translation.steps else kernels_of(reading)
    if not functions:
        raise InputError(refusal)
    sidecar = reading.unit.file.sidecar(functions[0].symbol)
    if sidecar and sidecar.target:
        settings = replace(settings, targets=(sidecar.target,))
    build = await compile_plan(plans_for(reading, functions[0], settings)[0], settings.timeout)
    if build.resources is None:
        raise InputError(refusal)
    return build
