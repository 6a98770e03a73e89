"""Heat in the margin and the lens on a loop, in real VS Code."""

import base64
import re
import shutil
import sys

import pytest

from editors.harness import paths
from editors.harness.text import Place, find
from editors.test_vscode_python import MATMUL, capture
from support.measuring import write_profile

pytestmark = pytest.mark.editor

_BARS = """() => [...document.querySelectorAll('.glyph-margin-widgets > *')]
    .map((each) => getComputedStyle(each).backgroundImage)"""


def opacities(editor):
    """Each bar in sight is pale if it is an estimate."""
    found = (re.search(r'base64,([^"]+)', each) for each in editor.page.evaluate(_BARS))
    pictures = (
        base64.b64decode(each[1].replace("%3D", "=").replace("%2B", "+")) for each in found if each
    )
    return {re.search(rb'fill-opacity="([\d.]+)', each)[1].decode() for each in pictures}


@pytest.mark.long
def test_heat_is_estimated_then_measured_and_goes_with_an_edit_or_the_setting(vscode, workspace):
    kernel, python = workspace / "attention.ttgir", workspace / "matmul.py"
    for suffix in (".ttgir", ".json"):
        shutil.copy(paths.ROOT / f"examples/sm90/attention{suffix}", workspace)
    python.write_text(MATMUL)
    editor = vscode()
    editor.open(kernel)
    editor.status("cuda:90")
    editor.go_to(find(kernel, r"(ttng\.warp_group_dot) "))
    editor.until(lambda: opacities(editor) == {"0.35"})
    editor.page.locator(".codelens-decoration", has_text="per iteration").first.wait_for()
    editor.screenshot("heat-ir")
    write_profile(kernel, "attention", {"ttng.warp_group_dot": {"gmma": 70}})
    editor.until(lambda: opacities(editor) == {"1"})
    editor.replace(Place(90, 1, ""), "\n")
    editor.until(lambda: not opacities(editor))

    editor.open(python)
    capture(editor, f"{sys.executable} matmul.py")
    editor.status(r"^proved equal to the capture.*cuda:90")
    editor.until(lambda: opacities(editor) == {"0.35"})
    editor.page.locator(".codelens-decoration", has_text="per iteration").first.wait_for()
    editor.screenshot("heat")
    editor.hover(find(python, r"def (matmul)"), containing="Loop on line 16")
    editor.screenshot("heat-hover")
    (workspace / ".vscode").mkdir()
    (workspace / ".vscode/settings.json").write_text('{"warplens.heat": false}')
    editor.until(lambda: not opacities(editor))
