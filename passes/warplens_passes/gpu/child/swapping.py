"""Compiles IR to take the place of a kernel that Triton compiled from Python.

The stock kernel's signature stays, since only it tells a launcher of descriptors, tuples, doubles
and unsigned integers. `shipping.py` copies this into the loader that it writes.
"""

from __future__ import annotations

import os
from collections import namedtuple
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


def metadata_of(kernel: Any) -> dict[str, Any]:
    return {**kernel.metadata._asdict(), "target": vars(kernel.metadata.target)}


def stages_of(kernel: Any) -> dict[str, str]:
    return {stage: kernel.asm[stage] for stage in ("ttir", "ttgir") if stage in kernel.asm}


def replacement(
    stock: Any, path: str, options: Mapping[str, Any], variables: Mapping[str, str]
) -> dict[str, Any]:
    """Gives the attributes in which a CompiledKernel of this IR differs from the stock one.

    It has the stock kernel's options but for those given, where None stands for the default.
    """
    import triton

    own = stock.metadata._asdict()
    given = {name: _frozen(each) for name, each in {**own, "ir_override": None, **options}.items()}
    with _variables_set(variables):
        made = triton.compile(path, own["target"], given)
    fields = made.metadata._asdict()
    # Triton describes descriptors while it makes TTGIR, which it skips for a file of TTGIR.
    if own.get("tensordesc_meta") and "tensordesc_meta" not in fields:
        fields["tensordesc_meta"] = _descriptors_in(path, own["target"])
    fields = {**own, **fields}
    return {
        "metadata": namedtuple("KernelMetadata", fields)(**fields),
        "asm": type(stock.asm)({**stock.asm, **made.asm}),
        **{name: getattr(made, name) for name in ("kernel", "name", "packed_metadata")},
        "metadata_group": made.metadata_group,
        **dict.fromkeys(("module", "function", "_run")),
    }


def _frozen(value: Any) -> Any:
    """Triton hashes its options, whose tuples have become lists in JSON."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _descriptors_in(path: str, target: Any) -> Any:
    from triton._C.libtriton import ir
    from triton.compiler.compiler import IRSource, make_backend

    context = ir.context()
    return IRSource(path, context, make_backend(target)).module.get_tensordesc_metadata()


@contextmanager
def _variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
