"""The lines that views lead to, and the pictures of multi-buffers, through LSP."""

import re
import shutil

import pytest

from support.kit import EXAMPLES


async def test_views_lead_to_the_right_lines_and_to_none_when_stale(session, tmp_path):
    for name in ("matmul.ttir", "matmul.json"):
        shutil.copy(EXAMPLES / name, tmp_path)
    path = tmp_path / "matmul.ttir"
    uri, text = path.as_uri(), path.read_text()
    session.open(uri, text)
    await session.settled(uri)

    passes = await session.ask("warplens/passes", uri)
    assert (passes.target, passes.targets) == ("cuda:90", ["cuda:90", "hip:gfx942"])
    adding = [step for step in passes.steps if step.converts[1] > step.converts[0]]
    assert adding
    for step in adding:
        assert "convert_layout" in step.after.split("\n")[step.line], step.name
    (step,) = (await session.ask("warplens/passes", uri, "tt.store")).steps
    made = step.after.split("\n")[step.line].split()[0]
    assert re.search(rf"tt\.store [^:]*{made}\b", step.after)

    (_, amd) = await session.ask("warplens/resources", uri)
    assert "tt.pointer_range" in dict(amd["rows"])["Note"]

    async def views():
        stage = await session.ask("warplens/stage", uri, stage="ptx")
        (panel, _) = await session.ask("warplens/resources", uri)
        return stage.stale, any(stage.lines), panel["stale"], "data-line" in str(panel["pictures"])

    assert await views() == (False, True, False, True)
    session.replace(uri, "module", "\n\nmodule")
    assert await views() == (True, False, True, False)


@pytest.mark.slow
async def test_a_multi_buffer_is_drawn_as_one_slice(session):
    for target, slices in (("sm90", 3), ("gfx942", 2)):
        path = EXAMPLES / target / "matmul.ttgir"
        uri, text = path.as_uri(), path.read_text()
        session.open(uri, text)
        await session.settled(uri)
        (whole,) = (await session.ask("warplens/layout", uri, "ttg.local_alloc")).sides
        (one,) = (await session.ask("warplens/layout", uri, "ttg.memdesc_index")).sides
        assert (whole.shape, whole.offset) == ([128, 32], one.offset)
        assert whole.title.startswith("One slice of")
        assert f"{slices} slices of 8 KiB" in whole.words
