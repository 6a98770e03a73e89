"""The edits to Python as pure functions of its text. `¦` marks where an op's place begins."""

import ast
from textwrap import dedent, indent

import pytest

from support.editing import TRITON, edited
from warplens_passes.rewrite.python.arms import Arm
from warplens_passes.rewrite.python.branching import branched
from warplens_passes.rewrite.python.dropping import dropped
from warplens_passes.rewrite.python.hoisting import hoisted
from warplens_passes.rewrite.python.promising import promised_load, promised_parameter
from warplens_passes.rewrite.python.reach import reachable
from warplens_passes.rewrite.python.script import UnsafeEditError

GLUON = """\
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def k(p, n, given, A: gl.constexpr, B: gl.constexpr, FLAG: gl.constexpr):
"""


def hoist(flow, node):
    return hoisted(flow, node)[0]


def drop(flow, node):
    return dropped(flow, node).edits


def branch(flow, node):
    return branched(flow, node, Arm(range(1000), {"n": True, "scale": False}))


def whole(head, body):
    return head + indent(dedent(body).lstrip("\n"), "    ")


def cases(text):
    """Each is a title, a body, and after `=>` either another body or a part of the refusal."""
    parts = [each.partition("\n") for each in text.split("\n== ")[1:]]
    return [pytest.param(*f"{rest}\n".split("=>"), id=title) for title, _, rest in parts]


def check(change, head, before, after):
    if after.startswith("\n"):
        assert edited(change, whole(head, before)) == whole(head, after.rstrip() + "\n")
    else:
        with pytest.raises(UnsafeEditError, match=after.strip()):
            edited(change, whole(head, before))


HOISTS = """
== a statement with its comments
# The loop.
for i in range(n):
    # Über alles.
    q = ¦gl.convert_layout(given, B)  # Moved.
    gl.store(p, q)
=>
# Über alles.
q = gl.convert_layout(given, B)  # Moved.
# The loop.
for i in range(n):
    gl.store(p, q)
== a part of an expression, after wide characters
for i in range(n):
    größe = i + ¦gl.convert_layout(given, B)
=>
given_hoisted = gl.convert_layout(given, B)
for i in range(n):
    größe = i + given_hoisted
== a layout and a cast that the loop defines
while n > 0:
    L: gl.constexpr = gl.DotOperandLayout(0, A, 2)
    half = given.to(gl.float16)
    q = ¦gl.convert_layout(
        half,
        L,
    )
    n -= 1
=>
L: gl.constexpr = gl.DotOperandLayout(0, A, 2)
half = given.to(gl.float16)
q = gl.convert_layout(
    half,
    L,
)
while n > 0:
    n -= 1
== a name that is assigned again
for i in range(n):
    q = given * 2
    q = ¦gl.convert_layout(q, B)
    q = q + i
=>
q_hoisted = given * 2
q_hoisted_2 = gl.convert_layout(q_hoisted, B)
for i in range(n):
    q = q_hoisted_2
    q = q + i
== a name that is read after a loop that may not run
q = gl.zeros([8], gl.float32, B)
for i in range(n):
    q = ¦gl.convert_layout(given, B)
gl.store(p, q)
=>
q = gl.zeros([8], gl.float32, B)
q_hoisted = gl.convert_layout(given, B)
for i in range(n):
    q = q_hoisted
gl.store(p, q)
== a layout whose name another loop uses too
for i in range(n):
    L: gl.constexpr = gl.SliceLayout(0, A)
    gl.store(p + gl.arange(0, 8, L), ¦gl.convert_layout(given, L))
for i in range(n):
    L: gl.constexpr = B
=>
L_hoisted: gl.constexpr = gl.SliceLayout(0, A)
given_hoisted = gl.convert_layout(given, L_hoisted)
for i in range(n):
    L: gl.constexpr = L_hoisted
    gl.store(p + gl.arange(0, 8, L), given_hoisted)
for i in range(n):
    L: gl.constexpr = B
== only as far as it is invariant
for i in range(n):
    x = gl.load(p + i)
    for j in range(n): y = ¦gl.convert_layout(x, B); gl.store(p, y)
=>
for i in range(n):
    x = gl.load(p + i)
    y_hoisted = gl.convert_layout(x, B)
    for j in range(n): y = y_hoisted; gl.store(p, y)
== a shared load beside writes to another buffer
s = gl.allocate_shared_memory(gl.float16, [8], A, given)
t = gl.allocate_shared_memory(s.dtype, s.shape, A)
for i in range(n):
    q = ¦s.permute((0,)).load(B)
    t.store(q)
=>
s = gl.allocate_shared_memory(gl.float16, [8], A, given)
t = gl.allocate_shared_memory(s.dtype, s.shape, A)
q = s.permute((0,)).load(B)
for i in range(n):
    t.store(q)
== not a buffer that other constants refill through a view
s = gl.allocate_shared_memory(gl.float16, [2, 8], A)
part = s.index(0)
for i in range(n):
    q = ¦s.index(0).load(B)
    if FLAG:
        part.store(q)
=> may write the buffer
== not past a wait that other constants add
s = gl.allocate_shared_memory(gl.float16, [8], A)
for i in range(n):
    if FLAG:
        gl.nvidia.hopper.mbarrier.wait(given, 0)
    q = ¦s.load(B)
=> may let the buffer change
== not a parameter's buffer beside a write to another parameter
for i in range(n):
    q = ¦given.load(B)
    p.store(q)
=> may let the buffer change
== not a value that other constants change
for i in range(n):
    q = ¦gl.convert_layout(given, B)
    if FLAG:
        given += 1
=> `given` may change
== not from under a condition
for i in range(n):
    if FLAG:
        q = ¦gl.convert_layout(given, B)
=> under a condition
== not from a conditional expression
for i in range(n):
    q = ¦gl.convert_layout(given, B) if FLAG else given
=> under a condition
== not from a static_range
for i in range(n):
    for j in gl.static_range(FLAG):
        q = ¦gl.convert_layout(given, B)
=> static_range
== not with a call that may touch memory
for i in range(n):
    q = ¦gl.convert_layout(mine(given), B)
=> `mine` may touch memory
== not with assert_trivial
for i in range(n):
    q = ¦gl.convert_layout(given, B, assert_trivial=True)
=> assert_trivial
== not from a caller's loop
return ¦gl.convert_layout(given, B)
=> in a caller
"""

DROPS = """
== an identity through a load and a loop
x = gl.load(p + gl.arange(0, 8, layout=A))
for i in range(n):
    x += 1
y = 2 * ¦gl.convert_layout(x - 1, A)
=>
x = gl.load(p + gl.arange(0, 8, layout=A))
for i in range(n):
    x += 1
y = 2 * (x - 1)
== a round trip under one name, with comments
L: gl.constexpr = gl.SliceLayout(1, A)
x = gl.load(p + gl.arange(0, 8, L)[:, None])
x = gl.convert_layout(x, B)  # There.
x = gl.exp(x) * 2
y = ¦gl.convert_layout(
    x,  # And back.
    A,
)
=>
L: gl.constexpr = gl.SliceLayout(1, A)
x = gl.load(p + gl.arange(0, 8, L)[:, None])
# There.
x = gl.exp(x) * 2
# And back.
y = x
== a round trip to the value's own layout
y = ¦gl.convert_layout(gl.convert_layout(given, B) + 1, given.type.layout)
=>
y = given + 1
== the last convert stays if only these constants make a round trip
x = gl.arange(0, 8, A)
y = ¦gl.convert_layout(gl.convert_layout(x, B) + 1, FLAG)
=>
x = gl.arange(0, 8, A)
y = gl.convert_layout(x + 1, FLAG)
== a first leg that has another user
x = gl.arange(0, 8, A)
y = gl.convert_layout(x, B)
gl.store(p, y)
z = ¦gl.convert_layout(y, A)
=>
x = gl.arange(0, 8, A)
y = gl.convert_layout(x, B)
gl.store(p, y)
z = x
== not if the source has changed since
x = gl.arange(0, 8, A)
y = gl.convert_layout(x, B)
x = x + 1
z = ¦gl.convert_layout(y, A) + y
=> `y` is used elsewhere
== not if other constants use a value on the way
y = gl.convert_layout(gl.arange(0, 8, A), B) + 1
if FLAG:
    gl.store(p, y)
z = ¦gl.convert_layout(y, A)
=> `y` is used elsewhere
== not between two layout arguments
y = ¦gl.convert_layout(gl.arange(0, 8, A), B)
=> for other constants
== not between layouts that are equal for this num_warps
x = gl.arange(0, 8, gl.BlockedLayout([1], [32], [4], [0]))
y = ¦gl.convert_layout(x, gl.BlockedLayout([1], [32], [gl.num_warps()], [0]))
=> for other constants
== not if a condition picks the layout
if FLAG:
    x = gl.arange(0, 8, A)
else:
    x = gl.arange(0, 8, B)
y = ¦gl.convert_layout(x, A)
=> may be another value
== not with assert_trivial
y = ¦gl.convert_layout(gl.arange(0, 8, A), A, assert_trivial=True)
=> assert_trivial
"""


@pytest.mark.parametrize(("before", "after"), cases(HOISTS))
def test_hoist(before, after):
    check(hoist, GLUON, before, after)


@pytest.mark.parametrize(("before", "after"), cases(DROPS))
def test_drop(before, after):
    check(drop, GLUON, before, after)


WHERE = """
x = tl.load(p)
# The slow part.
t = tl.exp(x) * scale
shared = tl.log(x)
y = ¦tl.where(x > 3, tl.sin(t) + shared, 0.0)
tl.store(p, y + shared)
"""
BRANCHED = """\
import triton
import triton.language as tl


@triton.jit
def _y_where(condition, x, scale, shared):
    # The slow part.
    t = tl.exp(x) * scale
    return tl.where(condition, tl.sin(t) + shared, 0.0)


@triton.jit
def _y_branch(condition, x, scale, shared):
    # With a constant condition, the compiler drops the arm that isn't taken.
    if condition:
        result = _y_where(True, x, scale, shared)
    else:
        result = _y_where(False, x, scale, shared)
    return result


@triton.jit
def k(p, n, scale, C: tl.constexpr):
    x = tl.load(p)
    shared = tl.log(x)
    y = tl.map_elementwise(_y_branch, x > 3, x, scale, shared)
    tl.store(p, y + shared)
"""


@pytest.mark.parametrize(
    "restyle",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t"),
        lambda text: text.replace("tl.", "lang.").replace("as tl", "as lang"),
        lambda text: text.replace("@triton.jit", "@j").replace(
            "import triton\n", "from triton import jit as j\n"
        ),
        lambda text: text.replace("shared", "geteilt_ä"),
    ],
    ids=["plain", "crlf", "tabs", "alias", "bare decorator", "wide characters"],
)
def test_a_branch_is_written_in_the_style_of_the_file(restyle):
    assert edited(branch, restyle(whole(TRITON, WHERE))) == restyle(BRANCHED)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        # A constexpr takes the type of its partner, and an integer argument may be one.
        ("y = ¦tl.where(x > 0, tl.exp(x * C), x)", "x > 0, x, tl.full((), C, x.dtype))"),
        ("y = ¦tl.where(x > 0, C * tl.exp(x.to(tl.float32)), x)", "tl.full((), C, tl.float32), x)"),
        ("y = ¦tl.where(x > 0, tl.exp(x + n), x)", "x > 0, x, n + tl.full((), 0, tl.int32))"),
        ("y = ¦tl.where(x > 0, C * tl.exp(x / C), x)", "C, (x / C).dtype), x / C, x)"),
        ("y = ¦tl.where(x > 0, tl.exp(x).to(C), x)", "tl.exp(x).to(C.dtype), x)"),
        ("t = tl.exp(x)\nt *= C\ny = ¦tl.where(x > 0, t, x)", "x > 0, x, tl.full((), C, x.dtype))"),
        ("y = ¦tl.where(x > 0, tl.exp(x).to(x.dtype), x)", "_y_branch, x > 0, x)"),
        # What isn't elementwise, or is done once, stays outside.
        ("y = ¦tl.where(x > 0, tl.exp(x - tl.max(x)), x)", "x > 0, x, tl.max(x))"),
        ("y = ¦tl.where(x > 0, tl.exp(x[:, None] * (1 / scale)), 0)", "x[:, None], 1 / scale)"),
        # A statement stays if its inputs change, or if other constants use its value.
        ("t = tl.exp(x)\nx = tl.load(p)\ny = ¦tl.where(x > 0, tl.sin(t), x)", "x > 0, t, x)"),
        ("t = tl.exp(x)\nif C:\n    n = t\ny = ¦tl.where(x > 0, tl.sin(t), x)", "x > 0, t, x)"),
        ("condition = x > 0\n_y_where = ¦tl.where(condition, tl.exp(x), x)", "(condition_2, x):"),
        ("_y_where = 1\ny = ¦tl.where(x > 0, tl.exp(x), x)", "def _y_where_2("),
    ],
)
def test_what_a_branch_is_given(body, expected):
    assert expected in edited(branch, whole(TRITON, f"x = tl.load(p)\n{body}\n"))


def test_no_branch_where_the_type_of_a_constexpr_is_unclear():
    body = "x, z = tl.load(p), tl.load(p)\ny = ¦tl.where(x > 0, tl.exp((x + z) * C), x)\n"
    with pytest.raises(UnsafeEditError, match="constexpr `C`"):
        edited(branch, whole(TRITON, body))


@pytest.mark.parametrize("call", ["k(p, 1, 2.0)", "k(p, p, scale=2 * B)", "k(p, p)"])
def test_no_branch_in_a_helper_that_is_passed_a_constant(call):
    body = "y = ¦tl.where(p > 0, tl.exp(p * scale), p)\n"
    text = whole(TRITON, body) + f"def caller(p, B: tl.constexpr):\n    {call}\n"
    with pytest.raises(UnsafeEditError, match="line 9 makes `scale` a constexpr"):
        edited(lambda flow, node: branched(flow, node, Arm([7], {})), text)


def test_promises():
    before = whole(TRITON, '"""Words."""\n# First.\nat = ¦tl.load(p).to(tl.int64)\n')
    promise = "    tl.assume(n % 4 == 0)\n    n = tl.multiple_of(n // 4 * 4, 4)\n    # First."
    after = before.replace("¦", "").replace("    # First.", promise)
    assert edited(lambda flow, _: promised_parameter(flow, "n", 4), before) == after
    loaded = edited(lambda flow, node: promised_load(flow, node, 8)[1], before)
    assert "at = tl.multiple_of(tl.load(p), 8).to(tl.int64)" in loaded


def test_a_kernel_reaches_helpers_through_aliases_methods_and_conditions():
    text = """
        def a(): pass
        def b(): pass
        def unused(): pass
        alias = a
        class Pipe:
            def step(self): b()
        def kernel(pipe):
            if FLAG: alias()
            pipe.step()
    """
    assert reachable(ast.parse(dedent(text)), ["kernel"]) == {"kernel", "alias", "a", "step", "b"}
