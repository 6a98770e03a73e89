"""`warplens layout`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from warplens_grammar.attributes import (
    ArrayAttribute,
    Attribute,
    DialectAttribute,
    DictionaryAttribute,
    integers_of,
)
from warplens_grammar.values import parse_type
from warplens_passes.base.files import InputError, write_file
from warplens_passes.base.settings import Settings
from warplens_passes.compiler.reading import Reading
from warplens_passes.compiler.written import statement_on, type_with_alias, values_of
from warplens_passes.ir.layouts.names import MFMA
from warplens_passes.session.host import Host

from ..pictures.layouts import Side, as_svg, as_text, sides_of, slice_of, what_moves
from ..render.text import printable
from .common import available, load, with_flags


async def run(arguments: argparse.Namespace, host: Host) -> int:
    subject, what = arguments.subject, arguments.what
    if subject.startswith(("tensor<", "!ttg.memdesc<")):
        sides = [
            await side_of_type(each, with_flags(Settings(), arguments), host)
            for each in (subject, what)
            if each
        ]
    else:
        sides = await _in_file(Path(subject), what, arguments, host)
    output = arguments.output
    if (arguments.format or ("svg" if output and output.suffix == ".svg" else "text")) == "svg":
        text = as_svg(sides) + "\n"
    else:
        lines = [what_moves(sides) or sides[-1].words, "", *as_text(sides)]
        text = "".join(f"{printable(line)}\n" for line in lines)
    if output is None:
        print(text, end="")
        return 0
    write_file(output, text.encode())
    return 0


async def _in_file(
    path: Path, what: str | None, arguments: argparse.Namespace, host: Host
) -> list[Side]:
    _, snapshot = load(host, path, arguments)
    if what is None:
        raise InputError("name a layout's alias, a value or a line, as in '#blocked', %x or 12")
    readings = (await available(snapshot.verify())).readings.values()
    for reading in readings:
        if len(readings) == 1 and not reading.accepted:
            raise InputError(f"{path}: Triton doesn't accept it; `warplens check` says why")
        if sides := _named(reading, what):
            return sides
    raise InputError(f"{path}: {what} has no layout here")


def _named(reading: Reading, what: str) -> list[Side]:
    if what.isdecimal():
        statement = statement_on(reading, int(what) - 1)
        if op := statement and reading.op_of(statement):
            return sides_of(reading, op)
        what = statement.name if statement else what
    values = (v for op in reading.module.ops for v in values_of(op)) if reading.module else ()
    type_ = next((v.type for v in values if v.name == what and v.type.encoding), None)
    type_ = type_ or type_with_alias(reading, "#" + what.removeprefix("#"))
    return [Side.of(reading, type_)] if type_ else []


def _threads(parameters: Mapping[str, Attribute], sizes: str, bases: str) -> int | None:
    if sizes in parameters:
        return math.prod(integers_of(parameters[sizes]))
    listed = parameters.get(bases)
    return 1 << len(listed.elements) if isinstance(listed, ArrayAttribute) else None


async def side_of_type(text: str, settings: Settings, host: Host) -> Side:
    side = await _read_alone(text, settings, host)
    if side.layout is None and (one := slice_of(side.type)):
        # Triton refuses the slice if the buffer's encoding covers its first axis too.
        with suppress(InputError):
            side = replace(side, layout=(await _read_alone(one.text, settings, host)).layout)
    return side


async def _read_alone(text: str, settings: Settings, host: Host) -> Side:
    """It reads the type in a module with as many warps and lanes as the layout has."""
    parameters: dict[str, Attribute] = {}
    is_mfma = False
    for part in parse_type(text).walk():
        if isinstance(part, DialectAttribute):
            parameters |= part.parameters
            is_mfma |= part.name == MFMA
        elif isinstance(part, DictionaryAttribute):
            parameters |= part.entries
    warps = _threads(parameters, "warpsPerCTA", "warp") or 4
    lanes = _threads(parameters, "threadsPerWarp", "lane") or (64 if is_mfma else 32)
    module = (
        f'module attributes {{"ttg.num-warps" = {warps} : i32, '
        f'"ttg.threads-per-warp" = {lanes} : i32}} {{\n'
        f"tt.func @f(%x: {text}) -> {text} {{\ntt.return %x : {text}\n}}\n}}\n"
    )
    results = await available(host.snapshot(module, None, settings).verify())
    reading = next(iter(results.readings.values()), None)
    if reading is None or reading.module is None:
        raise InputError(f"Triton doesn't take this type: {results.findings()[0].message}")
    return Side.of(reading, reading.module.functions[0].body.arguments[0].type)
