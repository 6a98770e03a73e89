"""Writes tuned IR as a folder that a program imports. docs/gpu.md describes it."""

from __future__ import annotations

import hashlib
import json
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..base.files import InputError, read_text, write_atomically
from ..base.stored import StoredFormat
from .bundling import bundled
from .child.loader import INDEX, INDEX_VERSION
from .child.signature import attributes, code_options, misfit, without_locations
from .overrides import changed_options, stock_metadata
from .saved import Kernel, Saved

_WRITER = "warplens"
_HINT = re.compile(r"(tt\.(?:divisibility|contiguity|constancy)) = dense<\[?([\d, ]+)")
_PROMISE = re.compile(r"(tt\.(?:divisibility|contiguity|constancy|pointer_range)) = (\d+)")
# torch.compile names its kernels so, and copies the user's own into files that it names so.
_INDUCTORS = re.compile(r'@triton_(?:poi|red|per|tem|for|spl|unk)_|/\w\w/c[a-z2-7]{51}\.py"')


class _Tuned(NamedTuple):
    saved: Saved
    ttgir: str
    options: Mapping[str, Any]
    # This is a sentence for whoever reads the index.
    gain: str


@dataclass(frozen=True)
class _Specialisation:
    identity: str
    options: dict[str, Any]


@dataclass(frozen=True)
class _Entry:
    name: str
    file: str
    gain: str
    triton: str
    target: str
    is_torch_compiled: bool
    # These are the options that differ from the stock kernel's, and Triton's variables.
    options: dict[str, Any]
    variables: dict[str, str]
    stock: _Specialisation
    # These are the dump's other specialisations of the kernel, which run as they are, unremarked.
    others: list[_Specialisation]


@dataclass(frozen=True)
class _Index:
    written_by: str
    kernels: list[_Entry]


INDEX_FORMAT = StoredFormat(_Index, INDEX_VERSION, lambda damage: f"it is damaged ({damage})")


def check_destination(folder: Path) -> None:
    """Raises InputError unless `ship` may write there, so that a caller can ask before it tunes."""
    _shipped_in(folder)


def ship(folder: Path, kernels: Sequence[tuple[Saved, str, Mapping[str, Any], str]]) -> list[Path]:
    """Adds the kernels to those that the folder has, and gives their files.

    It raises InputError before it writes anything, if the folder or a kernel can't be used.
    """
    entries = {each.file: each for each in _shipped_in(folder)}
    texts = {}
    for tuned in map(_Tuned._make, kernels):
        if why := refusal(tuned.saved, tuned.ttgir):
            raise InputError(f"{tuned.saved.folder}: its tuned IR can't be shipped: {why}")
        entry = _entry(tuned)
        entries[entry.file], texts[entry.file] = entry, tuned.ttgir
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The index comes first, since it is what makes the folder ours.
        INDEX_FORMAT.write(folder / INDEX, _Index(_WRITER, list(entries.values())))
        for name, text in {**texts, "__init__.py": f"{bundled('loader')}\n\ninstall()\n"}.items():
            write_atomically(folder / name, text.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"{folder}: can't write it: {error.strerror}") from None
    return [folder / each for each in texts]


def _shipped_in(folder: Path) -> list[_Entry]:
    name = folder.resolve().name
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"{folder}: Python can't import that name; try one like tuned_kernels")
    try:
        if not folder.exists() or not any(folder.iterdir()):
            return []
        is_ours = json.loads((folder / INDEX).read_bytes())["written_by"] == _WRITER
    except (OSError, ValueError, LookupError, TypeError):
        is_ours = False
    if not is_ours:
        raise InputError(f"{folder}: it exists, and has no {INDEX} of ours; name a new folder")
    return INDEX_FORMAT.read(folder / INDEX).kernels


def refusal(saved: Saved, ttgir: str) -> str:
    """The loader checks nothing at a launch, so the IR may assume only what the stock one does."""
    if "ttg.num-warps" not in ttgir:
        return "it isn't TTGIR"
    if why := misfit(ttgir, saved.parameters):
        return why
    stock = read_text(saved.stock()).text
    for (name, own), (_, given) in zip(attributes(ttgir), attributes(stock), strict=False):
        promised = {kind: int(number) for kind, number in _PROMISE.findall(given)}
        for kind, number in _PROMISE.findall(own):
            if promised.get(kind, 1) % max(int(number), 1):
                return f"it promises `{kind} = {number}` of `{name}`, and the stock kernel doesn't"
    ttir = read_text(saved.stock("ttir")).text if saved.stock("ttir").exists() else ""
    added = _hints_in(ttgir) - _hints_in(stock) - _hints_in(ttir)
    return f"it promises `{min(added)}`, and the stock kernel doesn't" if added else ""


def _hints_in(text: str) -> set[str]:
    """Unrolling copies hints and layouts reorder them, so only their kinds and values count."""
    plain = without_locations(text)
    pairs = ((kind, n) for kind, ns in _HINT.findall(plain) for n in re.findall(r"\d+", ns))
    hints = {f"{kind} = {number}" for kind, number in pairs if number != "1"}
    return hints | set(re.findall(r"llvm\.intr\.assume", plain))


def _specialisation(saved: Saved) -> _Specialisation:
    metadata = stock_metadata(saved)
    # This tells `has_options` that the options that are words were recorded.
    marker = {key: metadata[key] for key in ("backend_name",) if key in metadata}
    return _Specialisation(saved.identity, {**code_options(metadata), **marker})


def _others(saved: Saved) -> list[_Specialisation]:
    found = []
    for folder in sorted(saved.folder.resolve().parent.glob(f"{saved.kernel}*")):
        try:
            other = Saved.read(folder)
            if other.kernel == saved.kernel and folder != saved.folder.resolve():
                found.append(_specialisation(other))
        except InputError:
            continue
    return found


def _entry(tuned: _Tuned) -> _Entry:
    saved, metadata = tuned.saved, stock_metadata(tuned.saved)
    try:
        name, release = str(metadata["name"]), str(metadata["triton_version"])
        target = "{backend}:{arch}".format(**metadata["target"])
    except (KeyError, TypeError):
        raise InputError(f"{saved.stock('json')}: it lacks a name, release or target") from None
    stock, own = Kernel.read(saved.stock(), saved), _specialisation(saved)
    key = json.dumps([release, target, own.identity, own.options], sort_keys=True)
    return _Entry(
        name=name,
        file=f"{saved.kernel}-{hashlib.sha256(key.encode()).hexdigest()[:8]}.ttgir",
        gain=tuned.gain,
        triton=release,
        target=target,
        is_torch_compiled=bool(_INDUCTORS.search(stock.text)),
        options=changed_options(stock.options, {**stock.options, **tuned.options}),
        variables=stock.variables,
        stock=own,
        others=_others(saved),
    )
