"""Runs Warplens from plain tests, on one event loop and one set of workers."""

import asyncio
import os
import sys
from pathlib import Path

from support.forking import run_warplens
from warplens_grammar.edits import apply_edits
from warplens_passes.base.settings import Settings
from warplens_passes.compiler.compilers import Compilers
from warplens_passes.inputs.settings_file import updated
from warplens_passes.session.host import Host
from warplens_passes.session.results import Earlier

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
CASES = ROOT / "tests/data/cases"
REWRITES = ROOT / "tests/data/rewrites"
KERNELS = ROOT / "tests/data/kernels"
WARPLENS = [sys.executable, "-m", "warplens_server"]
# Marks the line on which a test asks for a fix.
CURSOR = "// <- here"


class Kit:
    def __init__(self):
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.compilers = Compilers()
        self.host = Host(self.compilers)

    def run(self, coroutine):
        # Not `Runner.run`: resetting its signal handler takes the repr of the result, whole trees too.
        return self._runner.get_loop().run_until_complete(coroutine)

    def close(self):
        self.run(self.host.close())
        self._runner.close()

    def snapshot(self, what, listings=True, earlier=(), **settings):
        """It takes a path or a text. Nothing has been asked of it yet."""
        path = what if isinstance(what, Path) else None
        chosen = updated(Settings(), settings, "the test")
        held = Earlier({each.key: each for each in earlier})
        return self.host.snapshot(path.read_text() if path else what, path, chosen, held, listings)

    def verify(self, what, **settings):
        return self.run(self.snapshot(what, **settings).verify())

    def reading(self, what):
        (only,) = self.verify(what).readings.values()
        return only

    def check(self, what, **settings):
        """Every fix is proved, as if the user had asked for each."""
        return self.run(self.snapshot(what, **settings).request_fixes(compiles=False))

    def complete(self, what, **settings):
        """Every fix is priced, as if the user had asked for each."""
        snapshot = self.snapshot(what, listings=False, **settings)
        self.run(snapshot.complete())
        return self.run(snapshot.request_fixes())

    def findings(self, what, **settings):
        """It has every finding, but no price and no SASS that isn't needed."""
        snapshot = self.snapshot(what, listings=False, **settings)
        checked = self.run(snapshot.check())
        return self.run(snapshot.compile()) if snapshot.source.policy.compiles_unasked else checked

    def builds(self, what, **settings):
        return self.run(self.snapshot(what, **settings).compile()).finished_builds()

    def fixed(self, text, code):
        """The text after a rule's fix on the marked line, without the mark; None if it has none."""
        before, mark, _ = text.partition(CURSOR)
        assert mark, "the text has no cursor mark"
        text = text.replace(f" {CURSOR}", "")
        analysis = self.check(text)
        assert analysis.checked_with, analysis.findings()
        fixes = [f for f in analysis.fixes() if f.code == code]
        here = [f for f in fixes if line_of(analysis, f.span.start) == before.count("\n") + 1]
        return apply_edits(text, here[0].edits) if here else None


def line_of(analysis, offset):
    return analysis.source.lines.line_of(offset) + 1


def found(analysis, *codes):
    """(code, severity, line) of each finding, or of those with these codes."""
    return [
        (each.code, each.severity, line_of(analysis, each.span.start))
        for each in analysis.findings()
        if not codes or each.code in codes
    ]


def line_with(text, part):
    (line,) = [n for n, each in enumerate(text.split("\n"), 1) if part in each]
    return line


def warplens(*arguments, cwd=None, env=None):
    done = run_warplens([*map(str, arguments)], cwd, {**os.environ, **(env or {})})
    assert "Traceback" not in done.stderr
    return done
