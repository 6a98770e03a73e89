"""The Python edits that answer a cause of slowness."""

import ast
import sys
import textwrap

import pytest

from support.capturing import dump_program, write_program
from support.kit import ROOT, warplens
from warplens_grammar.edits import apply_edits
from warplens_grammar.lines import LineIndex
from warplens_passes.base.settings import Settings
from warplens_passes.base.source_file import SourceFile
from warplens_passes.inputs.python_file import PythonFile
from warplens_passes.inputs.settings_file import updated
from warplens_passes.rewrite.python import addressing, pipelining
from warplens_passes.rewrite.python.flow import NameFlow
from warplens_passes.rewrite.python.script import Script, UnsafeEditError
from warplens_passes.rules.framework.registry import all_rules
from warplens_passes.session.python import fixing
from warplens_passes.session.python.launches import Launches

PROGRAM = (ROOT / "tests/data/python_fixes/causes.py").read_text()
SLOW, LONG = pytest.mark.slow, pytest.mark.long
HEAD = "import triton.language as tl\ndef k(p, n, s, B: tl.constexpr, G: tl.constexpr):\n"


def edited(body, edit, kind=ast.Call):
    """It edits the last load of a kernel's body, or its first statement of another kind."""
    text = HEAD + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
    script = Script(PythonFile.of(SourceFile(LineIndex(text), None)))
    nodes = [each for each in ast.walk(script.tree) if isinstance(each, kind)]
    loads = [each for each in nodes if ast.unparse(each).startswith("tl.load(")]
    node = max(loads, key=script.span) if loads else nodes[0]
    edits = edit(NameFlow(script, script.function_of(node)), node)
    return textwrap.dedent(apply_edits(text, edits).removeprefix(HEAD)).strip("\n").split("\n")


def scalar_load(flow, node):
    return addressing.scalar_load(flow, node, is_float=True)


def test_a_name_that_serves_only_the_load_becomes_a_scalar():
    body = """
        at = (n * B + tl.arange(0, B)) % s
        group = at // G
        x = tl.load(p + group[None, :])
        tl.store(p + at, x)
    """
    assert edited(body, scalar_load) == [
        "at = (n * B + tl.arange(0, B)) % s",
        "tl.static_assert(G % B == 0)",
        "group = n * B % s // G",
        "x = tl.load(p + group).broadcast_to(1, B)",
        "tl.store(p + at, x)",
    ]


def test_a_name_behind_one_that_stays_stays_too():
    body = """
        lanes = tl.arange(0, B)
        at = n * B + lanes
        x = tl.load(p + at // s, at < n, 0)
    """
    assert edited(body, scalar_load) == [
        "lanes = tl.arange(0, B)",
        "at = n * B + lanes",
        "x = tl.where(at < n, tl.load(p + n * B // s, n * B < n, 0).broadcast_to(B), 0)",
    ]


def test_a_carried_pointer_is_carried_as_a_scalar():
    body = """
        tile = p + (n - tl.arange(0, B))[:, None] * s
        for _ in range(n):
            x = tl.load(tile)
            tile += B
    """
    assert edited(body, addressing.rebased) == [
        "tile = p + n * s",
        "for _ in range(n):",
        "    x = tl.load(tile + ((-tl.arange(0, B))[:, None] * s))",
        "    tile += B",
    ]


@pytest.mark.parametrize(
    ("edit", "body", "why"),
    [
        (scalar_load, "i = n + tl.arange(0, B)\nn += 1\ntl.load(p + i // G, i < s)", "changed"),
        (scalar_load, "q = p + tl.arange(0, B) // G\nq += 1\ntl.store(q, tl.load(q))", "else"),
        (scalar_load, "i = tl.arange(0, B)\nif n:\n  i = i + 1\ntl.load(p + i // G)", "several"),
        (scalar_load, "i = tl.arange(0, B)\ntl.load(p + i // G, i < n, s)", "type"),
        (addressing.rebased, "tl.load(p + tl.arange(0, B) % n)", "fixed distance"),
    ],
)
def test_no_edit_of_an_address_that_might_mean_something_else(edit, body, why):
    with pytest.raises(UnsafeEditError, match=why):
        edited(body, edit)


def test_a_masked_branch_keeps_the_old_value_unless_it_adds_zeros():
    body = """
        x = y = p
        if n:
            a = tl.load(p, s > 0)
            x = tl.dot(a, a, x)
            if G:
                y += tl.dot(a, y)
    """
    assert edited(body, pipelining.masked_branch, ast.If) == [
        "x = y = p",
        "wanted = n != 0",
        "a = tl.load(p, wanted & (s > 0), other=0.0)",
        "x = tl.dot(a, a, x)",
        "if G:",
        "    y = tl.where(wanted, y + (tl.dot(a, y)), y)",
    ]
    with pytest.raises(UnsafeEditError, match="other constants"):
        edited(
            body.replace("tl.dot(a, y)", "tl.atomic_add(p, 1)"), pipelining.masked_branch, ast.If
        )


@pytest.mark.parametrize(
    ("kernel", "target", "code", "written"),
    [
        pytest.param("scatter", "sm_90", "fenced-atomic", 'sem="relaxed")', marks=LONG),
        pytest.param("squares", "gfx942", "no-buffer-access", "assume(pitch >= 0)", marks=SLOW),
        pytest.param("block_scaled", "gfx942", "uniform-load", "broadcast_to(BLOCK)", marks=SLOW),
        pytest.param("dequantise", "sm_90", "uniform-load", "mask=start < n", marks=LONG),
        pytest.param("sparse", "sm_90", "unpipelined-load", "mask=wanted", marks=LONG),
        pytest.param("row_major", "sm_90", "unpipelined-load", "columns * depth", marks=LONG),
        pytest.param("summing", "sm_90", "unpipelined-load", "num_stages=3", marks=LONG),
        pytest.param("calling", "sm_90", "compiler-remark", "noinline=False", marks=LONG),
        pytest.param("printing", "sm_90", "compiler-remark", "constexpr):\n    rows,", marks=LONG),
    ],
)
def test_the_edit_is_priced_and_its_finding_goes(kit, tmp_path, kernel, target, code, written):
    program = write_program(tmp_path, PROGRAM)
    assert dump_program(program, targets=[target], arguments=[kernel]).returncode == 0
    others = [each for each in all_rules() if each != code]
    settings = updated(Settings(), {"ignore": others, "targets": [target]}, "the test")
    launches = Launches.read(tmp_path / "warplens-dump")

    def compiled(text):
        made = kit.host.python(
            text, program, settings, launches, runs=sys.executable, listings=False
        )
        kit.run(made.compile())
        assert all(each.build.has_code for each in made.results.instances)
        return made, [each for each in made.results.findings() if each.code == code]

    snapshot, findings = compiled(PROGRAM)
    (proposal,) = {each.key: each for each in fixing.proposed(snapshot)}.values()
    fix = kit.run(fixing.vetted(snapshot, proposal))
    assert len(findings) == 1 and fix, fixing.why_not(snapshot, proposal)
    assert not fix.recommended and (
        "not proved: " in fix.title or "changes rounding: " in fix.title
    )
    text = apply_edits(PROGRAM, fix.edits)
    assert text.count(written) > PROGRAM.count(written) and compiled(text)[1] == []


@SLOW
def test_fix_names_an_edit_that_only_the_editor_makes(tmp_path):
    program = write_program(tmp_path, PROGRAM)
    assert dump_program(program, targets=["sm_90"], arguments=["row_major"]).returncode == 0
    before = program.read_text()
    done = warplens("fix", program, "--rule", "unpipelined-load", cwd=tmp_path)
    assert "only the editor offers: Promise that the caller passes `b` K-major" in done.stdout
    assert (done.returncode, program.read_text()) == (1, before)
