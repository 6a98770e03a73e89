"""Makes one finding of those that have one cause."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from .findings import Finding, Related, Share

_T = TypeVar("_T")
_SAME = "the same here"


def as_one(places: Sequence[Finding]) -> Finding:
    """The worst place speaks for the rest, which become related information. Shares add up."""
    # A place with no remedy adds nothing to the weight of those that have one.
    totals = {
        grading: _total([each for each in places if each.grading == grading])
        for grading in {each.grading for each in places}
    }
    graded = (_graded(each, totals[each.grading]) for each in places)
    first, *others = sorted(graded, key=lambda each: each.rank)
    return replace(with_places(first, others), share=_total(places))


def _graded(place: Finding, total: Share | None) -> Finding:
    grading = place.grading
    return replace(place, severity=grading.severity(total)) if grading and total else place


def _total(places: Sequence[Finding]) -> Share | None:
    shares = [each.share for each in places if each.share]
    return Share.total(shares) if shares else None


def with_places(first: Finding, others: Sequence[Finding]) -> Finding:
    """It adds each place that isn't listed yet to the related information."""
    if not others:
        return first
    related, listed = list(first.related), {(each.span, each.file) for each in first.places}
    for each in others:
        if (each.span, each.file) not in listed:
            listed.add((each.span, each.file))
            message = _SAME if each.message == first.places[0].message else each.message
            related += [Related(each.span, message, each.file), *each.related]
    return replace(first, related=tuple(dict.fromkeys(related)), parts=(*first.places, *others))


def speaking_for(first: Finding, others: Sequence[Finding], quoted: Iterable[Finding]) -> Finding:
    """One finding stands for those of other builds, whose shares are of other times."""
    news = (each for each in quoted if each.message != first.message)
    quotes = [Related(each.span, each.message, each.file) for each in news]
    first = with_places(first, [place for each in others for place in each.places])
    return replace(first, related=tuple(dict.fromkeys((*first.related, *quotes))))


def linked(items: Iterable[_T], keys_of: Callable[[_T], Iterable[Hashable]]) -> list[list[_T]]:
    """Items that share a key are in one group, also by way of other items. Order is kept."""
    listed, owners = list(items), dict[Hashable, int]()
    leaders = list(range(len(listed)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            index = leaders[index]
        return index

    for index, item in enumerate(listed):
        for key in keys_of(item):
            leaders[leader(index)] = leader(owners.setdefault(key, index))
    groups: dict[int, list[_T]] = {}
    for index, item in enumerate(listed):
        groups.setdefault(leader(index), []).append(item)
    return list(groups.values())
