"""Small kernels with loops, whose work for each iteration is plain from the text."""

from textwrap import dedent, indent

LAYOUT = (
    "#ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>"
)
# It loads a tile, and adds the tile's exponential to a sum.
SUMMING = """
    %next = tt.addptr %from, %stride : $pointers, $integers
    %tile = tt.load %from : $pointers
    %grown = math.exp %tile : $floats
    %more = arith.addf %sum, %grown : $floats
    scf.yield %more, %next : $floats, $pointers
"""


def looping(body=SUMMING, upper="%n", before="", is_ttir=False):
    """The body takes `%sum` and `%from`, and yields both."""
    module = (
        "module {"
        if is_ttir
        else f'#b = {LAYOUT}\nmodule attributes {{"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"}} {{'
    )
    text = f"""{module}
  tt.func public @k(%x: !tt.ptr<f32> {{tt.divisibility = 16 : i32}}, %n: i32) {{
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %zero = arith.constant dense<0.0> : $floats
    %stride = arith.constant dense<512> : $integers
    %range = tt.make_range {{end = 512 : i32, start = 0 : i32}} : $integers
    %base = tt.splat %x : !tt.ptr<f32> -> $pointers
    %first = tt.addptr %base, %range : $pointers, $integers
{indent(dedent(before).strip(), "    ")}
    %all:2 = scf.for %i = %c0 to {upper} step %c1 iter_args(%sum = %zero, %from = %first) -> ($floats, $pointers) : i32 {{
{indent(dedent(body).strip(), "      ")}
    }}
    tt.store %first, %all#0 : $pointers
    tt.return
  }}
}}
"""
    layout = "" if is_ttir else ", #b"
    elements = {"floats": "f32", "doubles": "f64", "integers": "i32", "pointers": "!tt.ptr<f32>"}
    for name, element in elements.items():
        text = text.replace(f"${name}", f"tensor<512x{element}{layout}>")
    return text
