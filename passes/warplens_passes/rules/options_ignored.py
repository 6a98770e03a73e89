"""Figures that may not be those of the kernel that really ran.

**Finds**, as a warning, a dump's JSON that doesn't parse, and each option or variable in it that
changes the code but wasn't [passed on](compiling.md#options). A note says when the JSON records
another amount of shared memory than this compile needs, which an edit also brings about. Another
says when a dump's [profile](profile.md), `launch.json` or `source.json` can't be read, and what
is lost by that.

**Harm.** Registers and spills may be far off. A register cap in `ptx_options` can make a kernel
spill that doesn't without it.

**Remedy.** Repair the JSON, or compile with the release that wrote it (`warplens toolchain add`).
If the option doesn't matter here, delete it from the JSON.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..base.findings import Finding, Severity
from .framework.context import BuildContext
from .framework.rule import Example, Rule

CODE = "options-ignored"


def _findings(context: BuildContext) -> Iterator[Finding]:
    build, kernel = context.build, context.build.plan.kernel
    unread = build.plan.reading.unit.file.unread
    notes = ((each, Severity.INFO) for each in (build.discrepancy, *unread))
    for said, severity in (build.ignored, Severity.WARNING), *notes:
        if said:
            yield context.finding(CODE, kernel, said, severity=severity, rests_on=())


_EXAMPLE = """
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: !tt.ptr<f32>, %v: f32) {
    tt.store %x, %v : !tt.ptr<f32>
    tt.return
  }
}
"""
_JSON = """
-{"name": "k", "ptx_options": "--apply-controls tuned.bin"}
+{"name": "k", "ptx_options": "--maxrregcount=96"}
"""

RULE = Rule(code=CODE, page=__doc__, example=Example(_EXAMPLE, Example(_JSON)), findings=_findings)
