"""Renamed library calls must compile, with the signature that Triton gave the original."""

import ast
import re
from pathlib import Path

import pytest
import triton
from triton.backends.compiler import GPUTarget

from warplens_passes.targets.libdevice import counterpart

Call = tuple[str, tuple[str, ...], str]


def declared_calls(vendor: str) -> list[Call]:
    """Symbol, operand types and result type of each entry in one of Triton's libdevice.py files."""
    source = (Path(triton.__file__).parent / "language/extra" / vendor / "libdevice.py").read_text()
    text = re.sub(r"core\.dtype\('u?(\w)[a-z]*(\d+)'\)", r"\1\2", ast.unparse(ast.parse(source)))
    entries = re.findall(r"\(([\w, ]*)\): \('(\w+)', (\w+)\)", text)
    return [(name, tuple(re.findall(r"\w+", types)), result) for types, name, result in entries]


def renamed(calls: list[Call], backend: str) -> list[Call]:
    return [
        (other, operands, result)
        for symbol, operands, result in calls
        if (other := counterpart(symbol, backend, operands[0]))
    ]


def kernel_calling(calls: list[Call]) -> str:
    types = ("f32", "f64", "i32", "i64")
    lines = [f"tt.func public @calls({', '.join(f'%{t}: !tt.ptr<{t}>' for t in types)}) {{"]
    for index, (symbol, operands, result) in enumerate(calls):
        names = [f"%x{index}_{place}" for place in range(len(operands))]
        lines += [
            f"{name} = tt.load %{kind} {{isVolatile = true}} : !tt.ptr<{kind}>"
            for name, kind in zip(names, operands, strict=True)
        ]
        lines += [
            f'%y{index} = tt.extern_elementwise {", ".join(names)} {{libname = "", libpath = "", pure = false, symbol = "{symbol}"}} : ({", ".join(operands)}) -> {result}',
            f"tt.store %{result}, %y{index} : !tt.ptr<{result}>",
        ]
    return "\n".join(["module {", *lines, "tt.return", "}", "}"])


# In both libraries, but not in Triton's tables.
UNDECLARED: list[Call] = [
    ("__nv_fmaxf", ("f32", "f32"), "f32"),
    ("__nv_fmax", ("f64", "f64"), "f64"),
    ("__nv_fminf", ("f32", "f32"), "f32"),
    ("__nv_fmin", ("f64", "f64"), "f64"),
]


@pytest.mark.parametrize(
    ("origin", "target"),
    [("cuda", GPUTarget("hip", "gfx942", 64)), ("hip", GPUTarget("cuda", 90, 32))],
    ids=["for AMD", "for NVIDIA"],
)
@pytest.mark.parametrize("width", ["32", "64"])
@pytest.mark.slow
def test_renamed_calls_compile(origin, target, width, tmp_path, monkeypatch):
    """One kernel per width, since Triton can't lower an overloaded symbol at two types at once."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    calls = renamed(declared_calls(origin) + UNDECLARED, target.backend)
    calls = [call for call in calls if call[1][0].endswith(width)]
    assert len(calls) > 50
    path = tmp_path / "calls.ttir"
    path.write_text(kernel_calling(calls))

    llvm_ir = triton.compile(str(path), target=target).asm["llir"]

    # A missing symbol stays declared, and a call with the wrong signature is never inlined.
    assert re.findall(r"declare .*@(__(?:nv|ocml|ockl|triton)_\w+)", llvm_ir) == []
    called = set(re.findall(r"call .*?(\w+ @__(?:nv|ocml|ockl)_\w+)\(", llvm_ir))
    defined = set(re.findall(r"define .*?(\w+ @\w+)\(", llvm_ir))
    # Triton's own AMD table gives this function a narrower result than the library does.
    assert called - defined <= {"i32 @__ockl_popcount_u64"}


def test_everything_triton_offers_on_amd_has_an_nvidia_counterpart():
    missing = [
        symbol
        for symbol, operands, _ in declared_calls("hip")
        if counterpart(symbol, "cuda", operands[0]) is None
    ]
    assert missing == ["__ockl_clz_u64"]  # It returns 64 bits, and __nv_clzll returns 32.


def test_pairs_agree_with_tritons_signatures():
    nvidia = {symbol: signature for symbol, *signature in declared_calls("cuda")}
    pairs = [call for call in renamed(declared_calls("hip"), "cuda") if call[0] in nvidia]
    assert len(pairs) > 100
    for symbol, *signature in pairs:
        assert nvidia[symbol] == signature, symbol


@pytest.mark.parametrize(
    ("symbol", "backend", "expected"),
    [
        ("__nv_powf", "hip", "__ocml_pow_f32"),
        ("__nv_erf", "hip", "__ocml_erf_f64"),
        ("__nv_erff", "hip", "__ocml_erf_f32"),
        ("__nv_fadd_ru", "hip", "__ocml_add_rtp_f32"),
        ("__ocml_pown_f64", "cuda", "__nv_powi"),
        ("__nv_powf", "cuda", "__nv_powf"),
        ("__ocml_pow_f32", "hip", "__ocml_pow_f32"),
        ("my_function", "hip", "my_function"),
        ("__nv_byte_perm", "hip", None),
        ("__nv_sad", "hip", None),
        ("__ocml_exp_f16", "cuda", None),
        ("__triton_hip_fabs", "cuda", None),
        ("__nv_powf", "xpu", None),
    ],
)
def test_counterpart(symbol, backend, expected):
    assert counterpart(symbol, backend) == expected
