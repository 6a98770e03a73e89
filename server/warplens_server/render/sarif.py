"""Reports as SARIF 2.1.0, which code-scanning services read."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from warplens_passes.base.findings import Severity
from warplens_passes.rules.framework.manual import explanations

from .reports import Diagnostic, FileReport, Gap, LineRange
from .stakes import share_json

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
_ROOT = "%SRCROOT%"
# These change when other lines do: blanks, locations, comments, and the numbers in names.
_INCIDENTAL = re.compile(r"\s+|\bloc\(.*|//.*")
_NUMBERED = re.compile(r"([%#^][\w.$-]*?)_?\d+\b")


def sarif(reports: list[FileReport], gaps: Mapping[Gap, bool]) -> dict[str, Any]:
    """`gaps` says of each thing that wasn't checked whether it fails the run."""
    root = _root(reports)
    invocation = {
        "executionSuccessful": not any(gaps.values()),
        "toolExecutionNotifications": [_notice(*each, root) for each in gaps.items()],
    }
    rules = [_rule(code, page) for code, page in explanations().items()]
    run = {
        "tool": {"driver": {"name": "Warplens", "version": version("warplens"), "rules": rules}},
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [result for report in reports for result in _results(report, root)],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _root(reports: list[FileReport]) -> Path:
    """Takes the repository that the command runs in, else its first file's, else the folder."""
    here = Path.cwd()
    starts = [here, *(Path(each.path).resolve().parent for each in reports[:1])]
    folders = (folder for start in starts for folder in (start, *start.parents))
    return next((each for each in folders if os.path.exists(each / ".git")), here)


def _rule(code: str, page: str) -> dict[str, Any]:
    plain = page.replace("**", "")
    opening = " ".join("\n".join(plain.split("\n\n")[:2]).split())
    return {
        "id": code,
        "shortDescription": _message(page.splitlines()[0]),
        "fullDescription": _message(opening),
        "help": {**_message(plain), "markdown": _message(page)["text"]},
    }


def _notice(gap: Gap, fails: bool, root: Path) -> dict[str, Any]:
    notice = {"level": "error" if fails else "warning", "message": _message(gap.message)}
    if not gap.path:
        return notice
    location = {"physicalLocation": {"artifactLocation": _artifact(gap.path, root)}}
    return {**notice, "locations": [location]}


def _results(report: FileReport, root: Path) -> Iterator[dict[str, Any]]:
    """A fingerprint is made of the rule, the file and the line's text. Equal ones are numbered."""
    uri, seen = _artifact(report.path, root)["uri"], Counter[str]()
    for each in report.diagnostics:
        text = _INCIDENTAL.sub("", _NUMBERED.sub(r"\1", each.source_line))
        digest = hashlib.sha256(ascii((each.code, uri, text)).encode()).hexdigest()[:32]
        seen[digest] += 1
        fingerprints = {"statementHash/v1": f"{digest}:{seen[digest]}"}
        yield {**_result(report.path, each, root), "partialFingerprints": fingerprints}


def _result(path: str, diagnostic: Diagnostic, root: Path) -> dict[str, Any]:
    return {
        "ruleId": diagnostic.code,
        "ruleIndex": list(explanations()).index(diagnostic.code),
        "level": _LEVELS.get(diagnostic.severity, "note"),
        "message": _message(diagnostic.message),
        "locations": [_location(path, diagnostic.place, root)],
        "relatedLocations": [
            {"id": number, **_location(path, place, root), "message": _message(text)}
            for number, (place, text) in enumerate(diagnostic.related)
        ],
        **({"properties": {"share": share_json(diagnostic.share)}} if diagnostic.share else {}),
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces mark placeholders and `[text](target)` is a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _artifact(path: str, root: Path) -> dict[str, str]:
    """A link that leads out of the repository is known by its name inside it."""
    real = Path(os.path.realpath(path))
    for file in (real, Path(os.path.abspath(path))):
        if file.is_relative_to(root):
            return {"uri": quote(os.fsencode(file.relative_to(root))), "uriBaseId": _ROOT}
    return {"uri": real.as_uri()}


def _location(path: str, place: LineRange, root: Path) -> dict[str, Any]:
    artifact = _artifact(place.path or path, root)
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
