"""Which other saved launches an edit for one launch reaches."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from contextlib import suppress

from ....gpu.recipes import Recipe
from ..launches import rests_on
from ..vetting import may_run
from .drafting import PatchDraft, site_of


def is_same_kernel(one: Recipe, other: Recipe) -> bool:
    return (one.file, one.kernel) == (other.file, other.kernel)


def is_reached(other: Recipe, draft: PatchDraft, own: Recipe) -> bool:
    if is_same_kernel(own, other) or site_of(own) == site_of(other):
        return True
    return any(
        rests_on(other, path) and may_run(draft.revision.snapshot(path), other, names)
        for path, names in draft.functions.items()
    )


def shares_a_choice(one: Recipe, other: Recipe, kernel: ast.FunctionDef) -> bool:
    """An autotuner times the first launch with each key, and gives the rest that one's config."""
    if not is_same_kernel(one, other) or (one.target, one.shown) != (other.target, other.shown):
        return False
    names = _key_names(kernel)
    return _key(one, names) == _key(other, names)


def _key_names(kernel: ast.FunctionDef) -> list[str]:
    """A key that isn't written out is taken to tell no launches apart."""
    for each in kernel.decorator_list:
        if isinstance(each, ast.Call) and "autotune" in ast.unparse(each.func):
            named = [keyword.value for keyword in each.keywords if keyword.arg == "key"]
            with suppress(ValueError, TypeError, IndexError):
                return list(map(str, ast.literal_eval([*named, *each.args[1:]][0])))
    return []


def _key(recipe: Recipe, names: list[str]) -> object:
    record = recipe.data
    placed = zip(record["kernel"]["parameters"], record["call"]["arguments"], strict=False)
    given = {**dict(placed), **record["call"]["keywords"], **record["supplied"]}
    tensors = (each for each in given.values() if isinstance(each, Mapping) and "dtype" in each)
    return [given.get(each) for each in names], [each["dtype"] for each in tensors]
