"""Keeps each file's whole report, so that checking an unchanged file needs no parse."""

from __future__ import annotations

import hashlib
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import warplens_grammar
import warplens_passes
import warplens_server
from warplens_grammar.lines import LineIndex
from warplens_passes.base.autotuning import autotuning_beside
from warplens_passes.base.files import InputError, read_text
from warplens_passes.base.findings import Severity, Share, Tried
from warplens_passes.base.launch import launch_beside
from warplens_passes.base.options import sidecar_paths
from warplens_passes.base.profile import profile_beside
from warplens_passes.base.settings import Settings
from warplens_passes.base.source_file import SourceFile
from warplens_passes.compiler.process import UnavailableError
from warplens_passes.fixes.reconfiguring import has_binary
from warplens_passes.inputs.python_source import python_files
from warplens_passes.session.host import Host
from warplens_passes.session.results import Results

from ..render.reports import Diagnostic, FileReport, LineRange

_SYMBOL = re.compile(r'@"?(\w+)')


@cache
def _own_code() -> str:
    digest = hashlib.sha256()
    for package in (warplens_grammar, warplens_passes, warplens_server):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            digest.update(path.read_bytes() if path.suffix in (".py", ".toml", ".lark") else b"")
    return digest.hexdigest()


async def report_key(path: Path, text: str, settings: Settings, host: Host) -> str | None:
    """The key covers all that the report depends on. Without Triton, there is no key."""
    try:
        releases = await host.identities(settings)
    except (UnavailableError, InputError):
        return None
    kernels = {"", *_SYMBOL.findall(text)}
    sidecars = sorted({sidecar for each in kernels for sidecar in sidecar_paths(path, each)})
    beside = [
        (each.name, _text_or_fault(each))
        for sidecar in filter(os.path.isfile, sidecars)
        for each in filter(os.path.isfile, (sidecar, sidecar.with_suffix(".ttgir")))
    ]
    # These decide which other configs are tried, and whether their action may write the JSON.
    ttir = filter(os.path.isfile, [path.with_suffix(".ttir")])
    beside += [(each.name, _text_or_fault(each)) for each in ttir]
    beside += [(repr(autotuning_beside(path.absolute())), repr(has_binary(path)))]
    named = filter(os.path.isfile, python_files(SourceFile(LineIndex(text), path.absolute())))
    python = [(each, os.stat(each).st_ctime_ns) for each in named]
    launch, profile = launch_beside(path.absolute()), profile_beside(path.absolute())
    parts = _own_code(), releases, settings, path.name, text, beside, python, launch, profile
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _text_or_fault(path: Path) -> str:
    try:
        return read_text(path).text
    except InputError as error:
        return str(error)


def is_repeatable(results: Results) -> bool:
    """Says whether every job ran to its end. A crash may be the work of a signal from outside."""
    builds, readings = results.finished_builds(), results.readings.values()
    tried = [each for reading in readings for each in (reading, *reading.tried)]
    failures = [each.failure for each in builds] + [each.failure for each in tried]
    failures += [each.layout_crash for each in tried]
    lacking = (b for b in builds if b.has_compiled and (b.lowered is None or b.disassembly_fault))
    return not (any(each and each.crashed for each in failures) or any(lacking))


def restored(path: Path, data: dict[str, Any]) -> FileReport:
    diagnostics = [
        Diagnostic(
            each["code"],
            Severity(each["severity"]),
            LineRange(**each["place"]),
            each["message"],
            each["source_line"],
            tuple((LineRange(**place), text) for place, text in each["related"]),
            tuple((title, good) for title, good in each["fixes"]),
            (each["python"][0], each["python"][1]) if each["python"] else None,
            Share(**each["share"]) if each["share"] else None,
            tuple(
                Tried(**{**e, "options": tuple(map(tuple, e["options"]))}) for e in each["tried"]
            ),
        )
        for each in data["diagnostics"]
    ]
    verdict = data["checked_with"], data["upgraded"]
    return FileReport(str(path), *verdict, tuple(diagnostics), tuple(data["safety"]))
