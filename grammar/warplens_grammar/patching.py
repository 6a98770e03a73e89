"""Brings a tree up to date with an edit, in place, by scanning again only the statements near it.

The result always equals a fresh parse. Where that isn't certain, it declines.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import islice

from . import limits, tokens
from .braces import mends
from .edits import Edit
from .names import resolve
from .rebinding import Rebinding
from .scanner import Scanner
from .tree import Name, Region, Span, Statement, Tree, start_of


def copied(tree: Tree) -> Tree:
    """The copy can be patched while this tree is still read. They share their shapes."""
    root = Region(0, len(tree.text), None)
    twins, statements = {tree.root: root}, []
    for each in tree.statements:
        twin = Statement(each.start, each.end, each.shape, twins[each.region])
        twin.region.statements.append(twin)
        statements.append(twin)
        if each.regions:
            twin.regions = tuple(Region(r.start, r.end, twin, r.arguments) for r in each.regions)
            twins.update(zip(each.regions, twin.regions, strict=True))
    copy = Tree(tree.text, root, statements, tree.faults, tree.balanced, mended=tree.mended)
    resolve(copy)
    return copy


@dataclass(frozen=True)
class _Window:
    """Statements of one region that are replaced. The span is in the old text."""

    region: Region
    siblings: slice
    span: Span
    scanner: Scanner


def patched(tree: Tree, edit: Edit, text: str) -> Tree | None:
    """`text` is the tree's after the edit. Unless this gives None, the old tree is used up."""
    written = Span(edit.span.start, edit.span.start + len(edit.text))
    if tree.mended or not tree.balanced:
        return None
    if limits.size_problem(text, written) or _has_open_label(tree):
        return None
    # A broken line may swallow a stray brace, which a fresh parse would put right.
    if text.count("{") != text.count("}") and mends(text):
        return None
    window = _rescan(tree, edit.span, text)
    if window is None:
        return None
    (start, end), shift, scanner = window.span, len(text) - len(tree.text), window.scanner
    first, last = (bisect_left(tree.statements, at, key=start_of) for at in window.span)
    come = scanner.statements[bisect_left(scanner.statements, start, key=start_of) :]
    owner = window.region.owner
    around = [owner, *owner.ancestors()] if owner else []
    rebinding = Rebinding(tree.bindings, window.region, tree.statements[first:last], come)
    for each in around:
        rebinding.moved(each, _stretch(each, end, shift))
    for each in islice(tree.statements, last, None) if shift else ():
        each.start += shift
        each.end += shift
        for region in each.regions:
            region.start += shift
            region.end += shift
    tree.root.end += shift
    window.region.statements[window.siblings] = [s for s in scanner.siblings if s.start >= start]
    faults = [each for each in tree.faults if each.span.start < start]
    faults += [each for each in scanner.problems if each.span.start >= start]
    faults += [each.shifted(shift) for each in tree.faults if each.span.start >= end]
    statements = tree.statements[:first] + come + tree.statements[last:]
    new = Tree(text, tree.root, statements, faults, True, tree.bindings)
    if not rebinding.finish(new):
        resolve(new)
    return new


def _has_open_label(tree: Tree) -> bool:
    """Whether `^name(` is a label depends on where it closes, which may be anywhere below."""
    broken = {tree.statement_at(each.span.start) for each in tree.faults}
    return any(each and tree.text.find("^", each.start, each.end) >= 0 for each in broken)


def _rescan(tree: Tree, edit: Span, text: str) -> _Window | None:
    region, first = _where_to_start(tree, edit, text)
    siblings, shift = region.statements, len(text) - len(tree.text)
    start = siblings[first].start if first else region.start + (region.owner is not None)
    touched = siblings[: bisect_right(siblings, edit.end, key=start_of)][-1:]
    if max((each.end for each in touched), default=0) - start > max(len(text) // 2, 10_000):
        return None
    # How a statement ends depends on its indentation, so the rest of the edited line is read too.
    line_end = text.find("\n", edit.end + shift)

    def stops_at(at: int) -> bool:
        index = bisect_left(siblings, at - shift, key=start_of)
        known = index < len(siblings) and siblings[index].start == at - shift
        return text[at] == "}" or (known and 0 <= line_end < at)

    scanner = Scanner(text, region)
    end = scanner.run(start, stops_at) - shift
    closes = text.startswith("}", end + shift) or end == len(tree.text)
    if not scanner.balanced or (closes and end != region.end - (region.owner is not None)):
        return None
    # Statements above the edit that came out as they were keep their identity, and their uses.
    for old, new in zip(islice(siblings, first, None), scanner.siblings, strict=False):
        if old.end >= edit.start or (old.span, old.shape) != (new.span, new.shape):
            break
        first, start = first + 1, old.end
    last = bisect_left(siblings, end, key=start_of)
    return _Window(region, slice(first, last), Span(start, end), scanner)


def _where_to_start(tree: Tree, edit: Span, text: str) -> tuple[Region, int]:
    """A region whose braces the edit leaves alone, and a statement that surely still starts one."""
    inner = tree.statement_at(edit.start)
    line_end = tree.text.find("\n", edit.end)
    for owner in (inner, *inner.ancestors()) if inner else ():
        for region in owner.regions:
            if region.start < edit.start and 0 <= line_end < region.end - 1:
                first = _anchor(region, edit, text)
                # What follows a brace decides whether it opens a region or a dictionary.
                if first or all(_assigns_at(each, region.start + 1) for each in (text, tree.text)):
                    return region, first
    return tree.root, _anchor(tree.root, edit, text)


def _anchor(region: Region, edit: Span, text: str) -> int:
    """A statement looks at the head of the next to see where it ends."""
    touched = bisect_left(region.statements, edit.start, key=start_of) - 1
    for index in range(touched, max(touched - 2, 0), -1):
        head = tokens.ASSIGNMENT.match(text, region.statements[index].start)
        if head and head.end() < edit.start:
            return index
    return max(touched - 2, 0)


def _assigns_at(text: str, at: int) -> bool:
    gap = tokens.GAP.match(text, at)
    return gap is not None and tokens.ASSIGNMENT.match(text, gap.end()) is not None


def _stretch(statement: Statement, at: int, shift: int) -> list[tuple[Name, Name]]:
    """Moves what it has from `at` on. Gives each name that moved, as it was and as it is."""
    shape, cut = statement.shape, at - statement.start
    moved: list[tuple[Name, Name]] = []

    def offset(old: int) -> int:
        return old + shift if old >= cut else old

    def names(own: tuple[Name, ...]) -> tuple[Name, ...]:
        new = tuple(name._replace(start=offset(name.start)) for name in own)
        moved.extend(pair for pair in zip(own, new, strict=True) if pair[0] != pair[1])
        return new

    def spans(own: tuple[Span, ...]) -> tuple[Span, ...]:
        return tuple(Span(offset(each.start), offset(each.end - 1) + 1) for each in own)

    statement.shape = shape._replace(
        operands=names(shape.operands),
        arguments=names(shape.arguments),
        references=names(shape.references),
        locations=spans(shape.locations),
        tensors=spans(shape.tensors),
        colon=shape.colon and offset(shape.colon),
    )
    statement.end += shift
    for region in statement.regions:
        region.arguments = names(region.arguments)
        region.start += shift * (region.start >= at)
        region.end += shift * (region.end > at)
    return moved
