"""Collects changes to a module's ops, and gives them back as edits of its text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal

from warplens_grammar.attributes import DialectAttribute
from warplens_grammar.edits import Edit, apply_edits
from warplens_grammar.lines import newline_of
from warplens_grammar.spans import terms_at, written_type
from warplens_grammar.terms import entry_end
from warplens_grammar.tree import Name, Span, Statement
from warplens_grammar.values import parse_type

from ..compiler.reading import Reading
from ..ir.model import Op, Value
from ..ir.spelling import expand_aliases, is_location
from ..ir.traits import is_removable
from .comments import without_comments
from .placing import Lines

# Given a tensor type's place among those of its op, its rank and its encoding as written:
# the encoding that it should have, in Triton's spelling, or None to leave it.
Retype = Callable[[int, int, str], DialectAttribute | Literal["scalar"] | None]
# In place of an encoding: the tensor type becomes its element type.
SCALAR: Final = "scalar"

# Passes that run again don't know an attribute with this prefix, which it loses afterwards.
SET_ASIDE = "warplens.aside."

_RESULT_NUMBER = re.compile(r"[ \t]*#\d+")
_DICTIONARY = re.compile(r"\s*\{")


class CannotEditError(Exception):
    """The text lacks something that the change needs, such as a name for a value."""


@dataclass
class _OpEdit:
    """These are the changes to one op's text."""

    operands: dict[Value, str] = field(default_factory=dict)
    retype: Retype | None = None
    result: str | None = None
    integers: dict[str, int] = field(default_factory=dict)
    # This replaces the types after the op's colon.
    signature: str | None = None
    # These are ready-made edits, with offsets in the module.
    more: list[Edit] = field(default_factory=list)


class Editor:
    def __init__(self, reading: Reading) -> None:
        self._verified = reading
        self._tree = tree = reading.unit.tree
        self._lines = Lines(tree, newline_of(reading.unit.file.text))
        self._taken = {definition.name.text for definition in tree.definitions}
        self._changes: dict[Op, _OpEdit] = {}
        self._erased: set[Op] = set()
        self._moved: set[Op] = set()
        self._succeeded: set[Op] = set()
        # An op to stand beside, whether after it, and new text or an op to move there.
        self._placed: list[tuple[Op, bool, str | Op]] = []
        self._released: list[Value] = []
        self._kept: set[Value] = set()
        self._new_aliases: dict[str, str] = {}

    def written(self, op: Op) -> Op:
        """The op that was compiled may have been made by a pass, from one of the user's."""
        found = self._verified.op_of(op.statement) if op.statement else None
        if found is None:
            raise CannotEditError("the compiler adds this op itself")
        return found

    def name_of(self, value: Value) -> str:
        """Gives a name for use in new text. The value's definition is then kept."""
        self._kept.add(value)
        if value.op in self._changes and (renamed := self._changes[value.op].result):
            return renamed
        if not value.name:
            raise CannotEditError("a value has no name")
        return value.name

    def fresh(self, like: str, suffix: str = "") -> str:
        """Makes an unused name, from an existing one with its sigil."""
        stem = re.sub(r"[^\w$.-]", "_", like[1:])
        stem = like[0] + ("v" if stem[:1].isdigit() else "") + stem + suffix
        numbered = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(1)))
        name = next(each for each in numbered if each not in self._taken)
        self._taken.add(name)
        return name

    def spelled(self, text: str, at: Op) -> str:
        """Writes a type or an encoding with the aliases that this file has for it."""
        for encoding, alias in self._new_aliases.items():
            text = text.replace(encoding, alias)
        return self._verified.spelling.short(text, _statement(at))

    def alias(self, encoding: DialectAttribute, like: str, at: Op) -> None:
        """Gives an encoding an alias, unless it has one."""
        if self.spelled(encoding.text, at) == encoding.text:
            self._new_aliases[encoding.text] = self.fresh(like)

    def use(self, op: Op, old: Value, new: Value | str) -> None:
        self._change(op).operands[old] = new if isinstance(new, str) else self.name_of(new)
        self._released.append(old)

    def use_at(self, op: Op, place: int, new: str) -> None:
        """It changes one use of a value that the op takes several times."""
        statement, old = _statement(op), op.operands[place]
        uses = [name for name in statement.shape.operands if _names(name, old)]
        if len(uses) != op.operands.count(old):
            raise CannotEditError("an operand isn't named in the text")
        span = self._use_span(statement, uses[op.operands[:place].count(old)])
        self._change(op).more.append(Edit(span, new))

    def replace(self, old: Value, new: Value | str) -> None:
        for user in old.users:
            self.use(user, old, new)

    def retype(self, op: Op, retype: Retype) -> None:
        self._change(op).retype = retype

    def set_integer(self, op: Op, attribute: str, value: int) -> None:
        self._change(op).integers[attribute] = value

    def set_argument_integer(self, argument: Value, attribute: str, value: int) -> None:
        """It gives a function's argument an attribute such as `tt.divisibility`."""
        assert argument.block.owner is not None
        function = self.written(argument.block.owner)
        statement, text = _statement(function), self._tree.text
        names = () if statement.shape.generic else statement.regions[0].arguments
        ends = [each.span(statement).end for each in names if each.text == argument.name]
        terms = terms_at(text, Span(ends[0], entry_end(text, ends[0]))) if ends else None
        if terms is None or not terms.children:
            raise CannotEditError("the argument's declaration can't be read")
        pieces = terms.children[0].children[0].children
        *_, last = itertools.takewhile(lambda piece: piece.text != "loc", pieces)
        entry, end = f"{attribute} = {value} : i32", last.span.end
        if written := terms.literal(attribute):
            edit = Edit(written.span, str(value))
        elif last.kind != "brace":
            edit = Edit(Span(end, end), f" {{{entry}}}")
        else:
            edit = Edit(Span(end - 1, end - 1), f", {entry}" if last.children else entry)
        self._change(function).more.append(edit)

    def add_loop_attribute(self, loop: Op, entry: str) -> None:
        """It takes a name with its value, for the dictionary that follows a loop's body."""
        statement = _statement(loop)
        if statement.shape.generic:
            raise CannotEditError("the loop is written in generic form")
        end = statement.regions[-1].end
        opened = _DICTIONARY.match(self._tree.text, end, statement.end)
        at, text = (opened.end(), f"{entry}, ") if opened else (end, f" {{{entry}}}")
        self._change(loop).more.append(Edit(Span(at, at), text))

    def set_aside(self, op: Op, attribute: str) -> None:
        """It hides an attribute, wherever the op's header has it, from passes that run again."""
        header = self._tree.header(_statement(op))
        for found in re.compile(rf"(?<![\w.]){re.escape(attribute)}\b").finditer(
            self._tree.text, *header
        ):
            self._change(op).more.append(Edit(Span(found.start(), found.start()), SET_ASIDE))

    def set_signature(self, op: Op, types: str) -> None:
        """It replaces all that follows the colon of an op with no regions, but its location."""
        self._change(op).signature = self.spelled(types, op)

    def append_operand(self, op: Op, last: Value, text: str) -> None:
        """It puts text right after an operand."""
        statement = _statement(op)
        uses = [name for name in statement.shape.operands if _names(name, last)]
        if not uses:
            raise CannotEditError("an operand isn't named in the text")
        end = self._use_span(statement, uses[-1]).end
        self._change(op).more.append(Edit(Span(end, end), text))

    def replace_text(self, op: Op, pattern: str, text: str) -> None:
        """It replaces the first group of the pattern's first match in the op's own text."""
        found = re.compile(pattern).search(self._tree.text, *self._tree.header(_statement(op)))
        if found is None:
            raise CannotEditError("the op isn't written in its usual form")
        self._change(op).more.append(Edit(Span(*found.span(1)), text))

    def replace_everywhere(self, op: Op, pattern: str, text: str) -> None:
        """It replaces each match in the op and its regions."""
        matches = re.compile(pattern).finditer(self._tree.text, *_statement(op).span)
        self._change(op).more += (Edit(Span(*each.span()), text) for each in matches)

    def copy(self, op: Op, operands: Mapping[Value, str], retype: Retype | None, name: str) -> str:
        """Writes an op like this one, which has one result and no regions, with no comments."""
        return without_comments(self._copied(op, operands, retype, name))

    def succeed(self, op: Op, operands: Mapping[Value, str], retype: Retype, name: str) -> str:
        """Erases an op, and writes a copy that takes over its comments."""
        self.erase(op)
        self._succeeded.add(op)
        return self._lines.with_comments(_statement(op), self._copied(op, operands, retype, name))

    def _copied(
        self, op: Op, operands: Mapping[Value, str], retype: Retype | None, name: str
    ) -> str:
        self._kept.update(value for value in op.operands if value not in operands)
        return self._rewritten(op, _OpEdit(dict(operands), retype, name))

    def supplant(self, op: Op, text: str) -> None:
        """It puts new ops where this one stood, under its comments."""
        self.erase(op)
        self._succeeded.add(op)
        self.insert(self._lines.with_comments(_statement(op), text), op)

    def insert(self, text: str, beside: Op, after: bool = False) -> None:
        """Lines of `text` after its first are indented from the first."""
        self._placed.append((beside, after, text))

    def move(self, op: Op, beside: Op, after: bool = False) -> None:
        """It takes its comments along, and is renamed if its name would clash in the new place."""
        self._moved.add(op)
        self._placed.append((beside, after, op))
        for name in _statement(op).shape.results:
            if sum(each.name.text == name.text for each in self._tree.definitions) > 1:
                if len(op.results) > 1:
                    raise CannotEditError("its results would need new names")
                self._change(op).result = self.fresh(name.text)
                self.replace(op.result, op.result)

    def erase(self, op: Op) -> None:
        self._erased.add(op)
        self._released += op.operands

    def location_of(self, op: Op) -> str:
        """Gives its ` loc(...)`, for a new op that stands for it."""
        statement = _statement(op)
        spans = [span.shifted(statement.start) for span in statement.shape.locations]
        if not spans or spans[-1].end != statement.end:
            return ""
        return f" {without_comments(self._tree.text_of(spans[-1]))}"

    def edits(self) -> tuple[Edit, ...]:
        """The edits also drop the ops that these changes left unused."""
        self._erase_unused()
        edits = list(self._alias_edits())
        for beside, after, what in self._placed:
            if isinstance(what, Op):
                own = self._rewritten(what, self._changes.get(what, _OpEdit()))
                what = self._lines.with_comments(_statement(what), own)
            edits.append(self._lines.insertion(what, _statement(beside), after))
        for op in sorted(self._erased | self._moved, key=lambda op: op.order):
            if not self._erased.isdisjoint(op.ancestors()):
                continue
            taken = op in self._moved or op in self._succeeded
            edits.append(self._lines.removal(_statement(op), with_comments=taken))
        for op, change in self._changes.items():
            if op not in self._erased and op not in self._moved:
                edits += self._own_edits(op, change)
        return tuple(sorted(edits, key=lambda edit: edit.span))

    def _change(self, op: Op) -> _OpEdit:
        return self._changes.setdefault(op, _OpEdit())

    def _erase_unused(self) -> None:
        while self._released:
            op = self._released.pop().op
            removable = op is not None and op not in self._erased and is_removable(op)
            if op is not None and removable and not any(map(self._is_used, op.results)):
                self.erase(op)

    def _is_used(self, value: Value) -> bool:
        return value in self._kept or any(
            user not in self._erased and value not in self._changes.get(user, _OpEdit()).operands
            for user in value.users
        )

    def _alias_edits(self) -> Iterable[Edit]:
        first = self._tree.ops[0]
        above = [alias for alias in self._tree.aliases.values() if alias.start < first.start]
        above = [alias for alias in above if not is_location(self._tree, alias)]
        for encoding, name in self._new_aliases.items():
            yield self._lines.insertion(
                f"{name} = {encoding}", above[-1] if above else first, bool(above)
            )

    def _rewritten(self, op: Op, change: _OpEdit) -> str:
        statement = _statement(op)
        edits = (edit.shifted(-statement.start) for edit in self._own_edits(op, change))
        return apply_edits(self._tree.text_of(statement.span), edits)

    def _own_edits(self, op: Op, change: _OpEdit) -> list[Edit]:
        statement, edits = _statement(op), list(change.more)
        if change.result is not None:
            edits.append(Edit(statement.shape.results[0].span(statement), change.result))
        for value, text in change.operands.items():
            uses = [name for name in statement.shape.operands if _names(name, value)]
            if not uses:
                raise CannotEditError("an operand isn't named in the text")
            edits += [Edit(self._use_span(statement, name), text) for name in uses]
        for attribute, number in change.integers.items():
            header = terms_at(self._tree.text, self._tree.header(statement))
            written = header.literal(attribute) if header else None
            if written is None:
                raise CannotEditError(f"`{attribute}` isn't in the text")
            edits.append(Edit(written.span, str(number)))
        if change.signature is not None:
            span = self._signature_span(statement)
            edits.append(self._lines.replacement(span, change.signature, statement))
        if change.retype is not None:
            edits += self._type_edits(op, change.retype)
        return [edit for edit in edits if edit.text != self._tree.text_of(edit.span)]

    def _signature_span(self, statement: Statement) -> Span:
        shape = statement.shape
        if shape.colon is None:
            raise CannotEditError("its types aren't written out")
        end = min((each.start for each in shape.locations if each.start > shape.colon), default=0)
        start = statement.start + shape.colon + 1
        written = self._tree.text[start : statement.start + end if end else statement.end]
        return Span(start + len(written) - len(written.lstrip()), start + len(written.rstrip()))

    def _type_edits(self, op: Op, retype: Retype) -> Iterable[Edit]:
        statement = _statement(op)
        for index, (span, text) in enumerate(self._tensor_types(statement)):
            written = written_type(without_comments(text))
            if written is None:
                raise CannotEditError("one of its types can't be read")
            old = written.encoding.text if written.encoding else ""
            new = retype(index, len(written.shape), old)
            if isinstance(new, DialectAttribute):
                retyped = f"tensor<{written.head}, {self.spelled(new.text, op)}>"
                yield self._lines.replacement(span, retyped, statement)
            elif new == SCALAR:
                yield self._lines.replacement(span, written.element, statement)

    def _use_span(self, statement: Statement, name: Name) -> Span:
        span = name.span(statement)
        number = _RESULT_NUMBER.match(self._tree.text, span.end)
        return Span(span.start, number.end()) if number else span

    def _tensor_types(self, statement: Statement) -> list[tuple[Span, str]]:
        spans = [span.shifted(statement.start) for span in statement.shape.tensors]
        found = [(span, self._tree.text_of(span)) for span in spans]
        named = [name for name in statement.shape.references if name.text[0] == "!"]
        if named:
            expanded = expand_aliases(self._tree)
            found += [
                (name.span(statement), expanded[name.text])
                for name in named
                if name.text in expanded and parse_type(expanded[name.text]).is_tensor
            ]
        return sorted(found)


def _statement(op: Op) -> Statement:
    if op.statement is None:
        raise CannotEditError(f"{op.name} isn't written out in the text")
    return op.statement


def _names(use: Name, value: Value) -> bool:
    text, _, number = value.name.partition("#")
    return use.text == text and (use.number or 0) == int(number or 0)
