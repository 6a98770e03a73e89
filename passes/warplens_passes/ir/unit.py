"""One module of a file: its tree, the map back to the file, and what its text alone says."""

from __future__ import annotations

import contextlib
import hashlib
import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from warplens_grammar.document import parse_module
from warplens_grammar.edits import Edit, apply_edits, blanked
from warplens_grammar.limits import COMPILED_STATEMENTS, TENSOR_TOO_LARGE
from warplens_grammar.tree import Problem, Span, Statement, Tree

from ..base.files import is_binary
from ..base.findings import Finding, Severity
from ..base.source_file import SourceFile
from ..base.target import Target, TargetError, parse_target
from ..base.versions import Version
from ..base.wording import count, listed
from .policy import Policy

_TARGET = re.compile(r'(?:ttg|triton_gpu)\.target"?\s*=\s*"([^"]*)"')
_LAYOUTS = re.compile(r"#(?:ttg|triton_gpu|ttng)\.|(?:ttg|triton_gpu)\.num-warps")
_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(//[^\r\n]*)')
_IGNORE = re.compile(r"//\s*warplens:\s*ignore\[([^\]\r\n]*)\]")
_ANY_OP = re.compile(r'%[\w$.-]+(?::\d+)? *= *"?\w+\.\w|\.func\b|^#\w+ *=', re.MULTILINE)
_TRITONS = re.compile(r"\b(?:tt|ttg|ttng|amdg|nvws|gluon|triton_\w*gpu)\.")
_VALUE = re.compile(r"%[\w$.-]+")
_INVISIBLE = re.compile(r"[\u00a0\u2009\u200b\u202f\u2060]")
_MAX_PROBLEMS = 100
# Fewer uses of undefined aliases than this are slips, and each gets its own error.
_LOST_USES = 3
_LISTED_ALIASES = 4

_Placed = TypeVar("_Placed", Span, Edit)


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda found: "" if found[1] else found[0], text) if "//" in text else text


@dataclass(frozen=True, eq=False)
class Unit:
    """Its tree's offsets count from the module. `to_file` and `to_module` map them."""

    file: SourceFile
    tree: Tree
    # The offset in the file at which the module starts.
    start: int = 0
    policy: Policy = field(default_factory=Policy)
    title: str = ""
    # The trees of all the modules of its file.
    peers: tuple[Tree, ...] = field(default=(), repr=False)

    def to_file(self, placed: _Placed) -> _Placed:
        return placed.shifted(self.start)

    def to_module(self, offset: int) -> int:
        return offset - self.start

    @property
    def extent(self) -> Span:
        """The part of the file that holds the module."""
        return self.to_file(Span(0, len(self.tree.text)))

    def span_of(self, statement: Statement) -> Span:
        """Where in the file a finding about this statement is shown."""
        symbol = statement.symbol if statement.is_function else None
        return self.to_file(symbol.span(statement) if symbol else statement.name_span)

    def line_of(self, statement: Statement) -> int:
        """The line of the file, counting from 1, on which a finding about it is shown."""
        return self.file.lines.line_of(self.span_of(statement).start) + 1

    @property
    def anchor(self) -> Span:
        """Where a finding about the whole module is shown."""
        ops = self.tree.ops
        chosen = next((op for op in ops if op.is_function), ops[0] if ops else None)
        return self.span_of(chosen) if chosen else self.to_file(Span(0, 0))

    def with_text(self, text: str) -> Unit:
        """The same module after an edit."""
        return replace(self, tree=parse_module(text))

    @cached_property
    def code(self) -> str:
        """This is its text without comments."""
        return _without_comments(self.tree.text)

    @cached_property
    def digest(self) -> str:
        """Texts that differ only in comments, locations, spacing and values' names share this."""
        tree, numbers = self.tree, dict[str, str]()
        places = [span.shifted(op.start) for op in tree.statements for span in op.shape.locations]
        places += [each.span for each in tree.aliases.values() if self._is_in_location(each.span)]
        plain = _VALUE.sub(
            lambda name: numbers.setdefault(name[0], f"%{len(numbers)}"),
            _without_comments(blanked(tree.text, places)),
        )
        return hashlib.sha256("".join(plain.split()).encode(errors="replace")).hexdigest()[:32]

    @cached_property
    def structure(self) -> str:
        """It is like `digest`, but doesn't mind which values of different regions share a name."""
        values = (each for each in self.tree.definitions if each.name.text.startswith("%"))
        edits = {
            Edit(span, f"%{number}")
            for number, each in enumerate(sorted(values, key=lambda each: each.span))
            for span in (each.span, *(name.span(statement) for statement, name in each.uses))
        }
        return self.with_text(apply_edits(self.tree.text, edits)).digest

    @cached_property
    def stage(self) -> str:
        """One of "ttir", "ttgir" and "llvm". It goes by content, because extensions lie."""
        if any(op.name == "llvm.func" and op.regions for op in self.tree.ops):
            return "llvm"
        return "ttgir" if _LAYOUTS.search(self.code) else "ttir"

    @cached_property
    def is_tritons(self) -> bool:
        """Whether anything of Triton's is in its file. Other projects have .mlir files too."""
        if self.file.path is not None and self.file.path.suffix in (".ttir", ".ttgir"):
            return True
        others = (_without_comments(tree.text) for tree in self.peers if _TRITONS.search(tree.text))
        return bool(_TRITONS.search(self.code)) or any(map(_TRITONS.search, others))

    @cached_property
    def named_target(self) -> str:
        found = _TARGET.search(self.code)
        return found[1] if found else ""

    @cached_property
    def target(self) -> Target | None:
        with contextlib.suppress(TargetError):
            return parse_target(self.named_target)
        return None

    @property
    def is_past_limit(self) -> bool:
        return any(problem.code == "limit" for problem in self.tree.problems)

    @property
    def is_too_long_to_compile(self) -> bool:
        return len(self.tree.statements) > COMPILED_STATEMENTS

    @property
    def recorded_release(self) -> Version | None:
        """The version that the dump's JSON names, if there is one."""
        symbol = next((op.symbol for op in self.tree.ops if op.is_function), None)
        sidecar = self.file.sidecar(symbol.text[1:] if symbol else "")
        return sidecar.version if sidecar else None

    def is_silenced(self, finding: Finding) -> bool:
        """A `// warplens: ignore[CODE]` counts after the op's first line, or alone above it."""
        if "warplens:" not in self.tree.text or finding.file is not None:
            return False
        lines = self.tree.lines
        line = lines.line_of(self.to_module(finding.span.start))
        above = lines.line_text(line - 1).strip() if line else ""
        comments = [lines.line_text(line), above if above.startswith("//") else ""]
        return any(
            finding.code in re.split(r"[\s,]+", codes)
            for comment in comments
            for codes in _IGNORE.findall(comment)
        )

    def text_findings(self) -> list[Finding]:
        """The errors that the scanner found, with no compiler."""
        problems = [
            each
            for each in self.tree.problems
            if each.message != TENSOR_TOO_LARGE or self.is_tritons
        ]
        text = self.tree.text
        if len(problems) > 2 and (is_binary(text) or not _ANY_OP.search(text)):
            span = self.to_file(problems[0].span)
            return [Finding("syntax", Severity.ERROR, span, "this text doesn't look like MLIR")]
        return self._findings(problems)

    @cached_property
    def missing_locations(self) -> list[Problem]:
        """The uses of undefined aliases in a `loc(...)`. Triton's copy has those blanked."""
        return [each for each in self._missing_aliases if self._is_in_location(each.span)]

    @cached_property
    def missing_layouts(self) -> set[str]:
        """The names of its other undefined aliases."""
        uses = set(self._missing_aliases) - set(self.missing_locations)
        return {self.tree.text_of(each.span) for each in uses}

    def location_findings(self) -> list[Finding]:
        return self._findings(self.missing_locations)

    @cached_property
    def _missing_aliases(self) -> list[Problem]:
        undefined = (each for each in self.tree.problems if each.code == "undefined-name")
        return [each for each in undefined if self.tree.text[each.span.start] in "#!"]

    def _is_in_location(self, span: Span) -> bool:
        statement = self.tree.statement_at(span.start)
        if statement is None:
            return False
        if statement.shape.kind == "alias":
            return self.tree.text.startswith("loc", self.tree.alias_value(statement).start)
        return any(
            span.touches(each.shifted(statement.start)) for each in statement.shape.locations
        )

    def _findings(self, problems: list[Problem]) -> list[Finding]:
        """All the uses of aliases that weren't copied along with the module make one error."""
        missing = set(self._missing_aliases)
        lost = [each for each in problems if each in missing]
        if len(lost) >= _LOST_USES:
            problems = [each for each in problems if each not in missing]
            problems = sorted([*problems, *self._lost_aliases(lost)], key=lambda each: each.span)
        return [
            Finding(each.code, Severity.ERROR, self.to_file(each.span), self._explained(each))
            for each in problems[:_MAX_PROBLEMS]
        ]

    def _lost_aliases(self, uses: list[Problem]) -> list[Problem]:
        tree, in_locations = self.tree, set(self.missing_locations)
        layouts: dict[str, Problem] = {}
        locations: dict[str, Problem] = {}
        for use in uses:
            (locations if use in in_locations else layouts).setdefault(tree.text_of(use.span), use)
        has_header = tree.statements[0].shape.kind == "alias"
        if layouts and not has_header:
            names = [f"`{name}`" for name in layouts]
            if len(names) > _LISTED_ALIASES:
                names[_LISTED_ALIASES:] = [f"{len(names) - _LISTED_ALIASES} more"]
            names += [count(len(locations), "location")] if locations else []
            message = (
                f"the aliases that belong above this IR are missing: {listed(names)}. "
                "Copy the lines that start with `#` too"
            )
            return [replace(next(iter(layouts.values())), message=message)]
        if len(locations) < 2:
            return [*layouts.values(), *locations.values()]
        name, first = next(iter(locations.items()))
        message = (
            f"`{name}` and {count(len(locations) - 1, 'other location')} are not defined, so "
            "Triton refuses the file. Copy the `#loc` lines above and below the module too"
        )
        return [*layouts.values(), replace(first, message=message)]

    def _explained(self, problem: Problem) -> str:
        """IR that is pasted from a web page may look right and not be."""
        if problem.code == "syntax" and not self.tree.text.isascii():
            lines = self.tree.lines
            if odd := _INVISIBLE.search(lines.line_text(lines.line_of(problem.span.start))):
                name = unicodedata.name(odd[0]).lower()
                return f"{problem.message}; this line has a {name} (U+{ord(odd[0]):04X})"
        return problem.message
