"""Pairs the functions of NVIDIA's and AMD's device libraries, so that TTIR compiles for both.

A pair has the same signature and computes the same function, each to its own library's accuracy.
"""

from collections.abc import Iterator

_PREFIXES = {"cuda": ("__nv_",), "hip": ("__ocml_", "__ockl_", "__triton_hip_")}

# NVIDIA spells these NAMEf and NAME; AMD spells them NAME_f32 and NAME_f64.
_SAME_NAME = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv "
    "erfcx erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb j0 j1 ldexp "
    "lgamma log log10 log1p log2 logb nearbyint nextafter pow rcbrt remainder rhypot rint round "
    "rsqrt scalbn sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1"
)
_OTHER_NAME = {
    "cyl_bessel_i0": "i0",
    "cyl_bessel_i1": "i1",
    "norm3d": "len3",
    "norm4d": "len4",
    "normcdf": "ncdf",
    "normcdfinv": "ncdfinv",
    "powi": "pown",
    "rnorm3d": "rlen3",
    "rnorm4d": "rlen4",
}
_ROUNDING = {"rn": "rte", "rz": "rtz", "ru": "rtp", "rd": "rtn"}
_IRREGULAR = {
    "__nv_finitef": "__ocml_isfinite_f32",
    "__nv_isfinited": "__ocml_isfinite_f64",
    "__nv_isinff": "__ocml_isinf_f32",
    "__nv_isinfd": "__ocml_isinf_f64",
    "__nv_isnanf": "__ocml_isnan_f32",
    "__nv_isnand": "__ocml_isnan_f64",
    "__nv_signbitf": "__ocml_signbit_f32",
    "__nv_signbitd": "__ocml_signbit_f64",
    "__nv_clz": "__ockl_clz_u32",
    "__nv_popc": "__ockl_popcount_u32",
    "__nv_popcll": "__ockl_popcount_u64",
    "__nv_mul24": "__ockl_mul24_i32",
    "__nv_umul24": "__ockl_mul24_u32",
    "__nv_mulhi": "__ockl_mul_hi_i32",
    "__nv_umulhi": "__ockl_mul_hi_u32",
    "__nv_mul64hi": "__ockl_mul_hi_i64",
    "__nv_umul64hi": "__ockl_mul_hi_u64",
    "__nv_fast_cosf": "__ocml_native_cos_f32",
    "__nv_fast_sinf": "__ocml_native_sin_f32",
    "__nv_fast_exp10f": "__ocml_native_exp10_f32",
    "__nv_fast_logf": "__ocml_native_log_f32",
    "__nv_fast_log2f": "__ocml_native_log2_f32",
    "__nv_fast_log10f": "__ocml_native_log10_f32",
    "__nv_fast_expf": "__triton_hip_fast_expf",
    "__nv_fast_fdividef": "__triton_hip_fast_fdividef",
    "__nv_fast_tanhf": "__triton_hip_fast_tanhf",
}
# Triton's own AMD symbols that serve several operand types, where NVIDIA has one for each.
_OVERLOADED = {
    "__triton_hip_fabs": {"f32": "__nv_fabsf", "f64": "__nv_fabs"},
    "__triton_hip_iabs": {"i32": "__nv_abs", "i64": "__nv_llabs"},
    "__triton_hip_llrint": {"f32": "__nv_llrintf", "f64": "__nv_llrint"},
    "__triton_hip_rint": {"f32": "__nv_rintf", "f64": "__nv_rint"},
}


def _pairs() -> Iterator[tuple[str, str]]:
    for nvidia, amd in ({name: name for name in _SAME_NAME.split()} | _OTHER_NAME).items():
        yield f"__nv_{nvidia}f", f"__ocml_{amd}_f32"
        yield f"__nv_{nvidia}", f"__ocml_{amd}_f64"
    for nvidia, amd in _ROUNDING.items():
        for name in ("add", "sub", "mul"):
            yield f"__nv_f{name}_{nvidia}", f"__ocml_{name}_{amd}_f32"
            yield f"__nv_d{name}_{nvidia}", f"__ocml_{name}_{amd}_f64"
        yield f"__nv_fmaf_{nvidia}", f"__ocml_fma_{amd}_f32"
        yield f"__nv_fma_{nvidia}", f"__ocml_fma_{amd}_f64"
    yield from _IRREGULAR.items()


_TO_NVIDIA = {amd: nvidia for nvidia, amd in _pairs()}
_TO_AMD = {
    nvidia: amd for amd, by_type in _OVERLOADED.items() for nvidia in by_type.values()
} | dict(_pairs())


def counterpart(symbol: str, backend: str, operand_type: str = "") -> str | None:
    """The symbol that `backend` ("cuda" or "hip") has for the same function, or None.

    A symbol that is already that vendor's, or is neither vendor's, comes back unchanged.
    `operand_type` is the element type of the call's first operand, such as "f32". Without it,
    the overloaded `__triton_hip_` forms of fabs, iabs, rint and llrint have no counterpart.
    """
    owner = next((name for name, starts in _PREFIXES.items() if symbol.startswith(starts)), backend)
    if owner == backend:
        return symbol
    if backend == "hip":
        return _TO_AMD.get(symbol)
    if backend != "cuda":
        return None
    if symbol in _OVERLOADED:
        return _OVERLOADED[symbol].get(operand_type)
    return _TO_NVIDIA.get(symbol)


def in_single_precision(symbol: str) -> str | None:
    """The same vendor's fp32 form of an fp64 function, or None."""
    forms = (symbol + "f", symbol.removesuffix("_f64") + "_f32")
    return next((each for each in forms if each in _TO_AMD or each in _TO_NVIDIA), None)
