"""Reads a kernel's parameters and identity from the text of its IR."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*"'
_KERNEL = re.compile(r"tt\.func\s+(?:public\s+)?@[\w$.]+\s*\(")
_TOKEN = re.compile(rf"{_STRING}|->|[(\[{{<,>}}\])]")
_COMMENT = re.compile(rf"({_STRING})|//.*")
_NAME = re.compile(r"%[\w$.-]+")
_DESCRIPTOR = re.compile(r"(![\w.]*tensordesc\w*)<(?:tensor<)?([^,>]+).*", re.DOTALL)
# These parts of a kernel's metadata are results, variables, or have had their effect on the TTIR.
_NO_OPTION = re.compile(
    r"name|hash|target|arch|backend_name|triton_version|shared|tmem_size|\w+_scratch_\w+|[A-Z]\w+"
    r"|num_(?:warps|stages|ctas)|maxnreg|default_dot_input_precision"
)
_UNSET: tuple[object, ...] = (None, "", 0, [], "none", "wgp")


def without_locations(text: str) -> str:
    text = _COMMENT.sub(lambda found: found[1] or "", re.sub(r"(?m)^#loc\w* = .*\n?", "", text))
    parts, at = [], 0
    for found in re.finditer(r" loc\(", text):
        if found.start() >= at:
            parts.append(text[at : found.start()])
            at = _entries(text, found.end())[1]
    return "".join([*parts, text[at:]])


def _entries(text: str, start: int) -> tuple[list[str], int]:
    """Splits the list that opened just before `start`, and also gives the offset after its end."""
    entries, depth = [], 0
    for found in _TOKEN.finditer(text, start):
        if depth == 0 and found[0] in ",)":
            entries.append(text[start : found.start()].strip())
            start = found.end()
            if found[0] == ")":
                break
        depth += (found[0] in "([{<") - (found[0] in ")]}>")
    return [each for each in entries if each], start


def attributes(text: str) -> list[tuple[str, str]]:
    """Gives each parameter's name, and the text of its type and attributes."""
    plain = without_locations(text)
    found = _KERNEL.search(plain)
    entries = _entries(plain, found.end())[0] if found else ()
    return [(name.strip(), rest) for name, _, rest in (each.partition(":") for each in entries)]


def parameters(text: str) -> list[tuple[str, str, int]]:
    """Gives each parameter's name, its type, and the number it is promised to be a multiple of."""
    listed = []
    for name, rest in attributes(text):
        promise = re.search(r"tt\.divisibility = (\d+)", rest)
        type_ = re.sub(r"\s*\{.*\}$", "", rest.strip(), flags=re.DOTALL)
        listed.append((name, type_, max(int(promise[1]), 1) if promise else 1))
    return listed


def misfit(text: str, types: list[str]) -> str:
    """Says why this IR can't take arguments of those types, or returns "" if it can."""
    own = parameters(text)
    if len(own) != len(types):
        return f"it takes {len(own)} arguments, and the program passes {len(types)}"
    for (name, type_, _), wanted in zip(own, types):
        # The host builds a descriptor for whichever layout the IR gives it.
        if _DESCRIPTOR.sub(r"\1<\2>", type_) != _DESCRIPTOR.sub(r"\1<\2>", wanted):
            return f"its `{name}` is {type_}, and the program passes {wanted}"
    return ""


def flattened(types: Any, values: Any) -> Iterator[Any]:
    for type_, value in zip(types, values):
        if isinstance(type_, tuple):
            yield from flattened(type_, value)
        elif type_ != "constexpr":
            yield value


def is_descriptor(value: object) -> bool:
    return all(hasattr(value, each) for each in ("base", "shape", "strides", "padding"))


def _spread(types: list[str], values: list[Any]) -> list[Any]:
    """Gives a value for each parameter. A descriptor fills several, and more once it is lowered."""
    spread: list[Any] = []
    for value in values:
        if not is_descriptor(value):
            spread.append(value)
            continue
        extent = [*value.shape, *value.strides]
        is_lowered = "tensordesc" not in "".join(types[len(spread) :][:1])
        spread += [value.base, *extent]
        if is_lowered:
            spread += [*[None] * types[len(spread) :][:2].count("i1"), *extent]
    return spread


def broken_promise(promised: list[tuple[str, str, int]], values: list[Any]) -> str:
    spread = _spread([type_ for _, type_, _ in promised], values)
    for (name, _, multiple), value in zip(promised, spread):
        number = value.data_ptr() if hasattr(value, "data_ptr") else value
        if isinstance(number, int) and number % multiple:
            return f"it promises that `{name}` is a multiple of {multiple}, and here it isn't"
    return ""


def identity(ttir: str, options: Mapping[str, object]) -> str:
    """Gives a hash that tells a kernel's specialisations apart, wherever its source lies."""
    numbers: dict[str, str] = {}
    plain = _NAME.sub(
        lambda m: numbers.setdefault(m[0], f"%{len(numbers)}"), without_locations(ttir)
    )
    tiling = [options.get(key) for key in ("num_warps", "num_stages", "num_ctas", "maxnreg")]
    return hashlib.sha256(f"{plain.split()}{tiling}".encode()).hexdigest()[:32]


def identity_of(stages: Mapping[str, str], options: Mapping[str, object]) -> str:
    """Gluon has no TTIR, so its TTGIR stands for it."""
    return identity(stages.get("ttir") or stages.get("ttgir", ""), options)


def code_options(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the options that are set, may change the code, and aren't part of the identity."""
    return {
        name: value
        for name, value in metadata.items()
        if (isinstance(value, (int, float, str)) or name == "llvm_fn_attrs")
        and value not in _UNSET
        and not _NO_OPTION.fullmatch(name)
    }


def has_options(metadata: Mapping[str, Any], recorded: Mapping[str, Any]) -> bool:
    """Says whether a kernel has the options in a dump's JSON. The first dumps have only numbers."""
    own = code_options(metadata)
    if not isinstance(recorded.get("backend_name"), str):
        own = {name: value for name, value in own.items() if isinstance(value, (int, float))}
    return own == code_options(recorded)
