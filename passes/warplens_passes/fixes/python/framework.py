"""What a fix in Python is, what it is given, and how the fixes are found."""

from __future__ import annotations

import ast
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from warplens_grammar.edits import Edit

from ...compiler.build import Build
from ...ir.model import Module, Op
from ...rewrite.python.configuring import LaunchSite
from ...rewrite.python.flow import NameFlow
from ...rewrite.rewrite import Advice
from ...rewrite.warrant import Warrant as Warrant
from ...safety.repairs import Repair
from ..actions import rules_with_actions
from ..reconfiguring import Remedy


@dataclass(frozen=True)
class HostLaunch:
    """What the capture saw of the call that launched the kernel."""

    site: LaunchSite
    # It is empty if the call is in the file that is being fixed.
    other_file: str
    # These name the keywords that the call passed, and those that the kernel's wrappers added.
    passed: frozenset[str]
    supplied: frozenset[str]

    @classmethod
    def of(cls, record: Mapping[str, Any], is_in_file: bool) -> HostLaunch:
        """It takes a source.json, and whether the call is in the file that is being fixed."""
        site = record["site"]
        return cls(
            LaunchSite(site["function"], site["callee"], site["line"]),
            "" if is_in_file else site["file"],
            frozenset(record["call"]["keywords"]),
            frozenset(record["supplied"]),
        )


@dataclass(frozen=True)
class Occasion:
    """A finding on the IR of one launch, with the Python behind its op."""

    op: Op
    module: Module
    # It is None until the launch is compiled.
    build: Build | None
    node: ast.AST
    # These are of the function that holds the node, and of the kernel if it is in the same file.
    flow: NameFlow
    kernel: NameFlow | None
    # It gives the nodes of this file that an op comes from, from the innermost call outwards.
    nodes_of: Callable[[Op], list[ast.AST]]
    is_gluon: bool = False
    # A check of safety asks for this.
    repair: Repair | None = None
    # These are the other places of the finding's cause.
    related: tuple[Op, ...] = ()
    # This is what the neighbouring configs showed, once they have been tried.
    remedy: Remedy | None = None
    launch: HostLaunch | None = None


@dataclass(frozen=True)
class PythonDraft:
    """Edits that nothing has checked yet. Their offsets count from the start of the file."""

    title: str
    edits: tuple[Edit, ...]
    advice: Advice = Advice.USERS_CALL
    # Without a proof, this is the identity that it uses, or what a broken promise does.
    caveat: str = ""
    # Given the builds before and after, this says why the edit is of no use, or is empty.
    idle: Callable[[Build, Build], str] | None = None
    skips_work: bool = False
    # Each is a parameter of the kernel, and what it must be a multiple of in every known launch.
    multiples: tuple[tuple[str, int], ...] = ()
    # Given each known launch's build, this says how that rules the edit out, or is empty.
    broken: Callable[[Build], str] | None = None
    # It gives masked lanes this value, which every known launch must agree with.
    fill: int | float | None = None
    # It gives the launch the options that this offers.
    remedy: Remedy | None = None


@dataclass(frozen=True, kw_only=True)
class PythonFix:
    # This is the rule whose findings it answers.
    code: str
    warrant: Warrant
    # It gives variants, of which the best priced is offered, and none where it doesn't apply.
    # Where it applies but can't edit safely, it raises UnsafeEditError.
    drafts: Callable[[Occasion], Sequence[PythonDraft]]
    needs_gluon: bool = False
    # With this, `warplens fix` never applies it, even by its rule's name.
    is_manual: bool = False

    @property
    def is_named(self) -> bool:
        """Whether it answers a finding of a compile, and is applied only by its rule's name."""
        is_labelled = self.warrant in (Warrant.IDENTITY, Warrant.PROMISE, Warrant.OPTIONS)
        return not self.is_manual and (is_labelled or self.code in rules_with_actions())

    @property
    def needs_no_promise(self) -> bool:
        """Whether it may say a step of `warplens tune`, for which nobody vouches."""
        return self.warrant in (Warrant.PROVED, Warrant.IDENTITY) and not self.is_manual


@cache
def python_fixes_by_code() -> dict[str, list[PythonFix]]:
    files = pkgutil.iter_modules([str(Path(__file__).parent)])
    modules = (importlib.import_module(f"{__package__}.{each.name}") for each in files)
    found: dict[str, list[PythonFix]] = {}
    for module in modules:
        for fix in [module.FIX] if hasattr(module, "FIX") else getattr(module, "FIXES", ()):
            found.setdefault(fix.code, []).append(fix)
    return found
