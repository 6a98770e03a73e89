"""Where the time goes, through LSP: the heat, the lens on a loop, and the hovers."""

import asyncio
import re

import pytest
from pytest_lsp import client_capabilities

from lsp.python_session import HELPERS, KERNELS, python_session
from support.client import start
from support.kit import line_with
from support.looping import looping
from support.measuring import write_profile

TEXT = looping()
LOOP, LOAD, EXP = (line_with(TEXT, each) - 1 for each in ("scf.for", "tt.load", "math.exp"))


async def heat_when(session, uri, estimated):
    async with asyncio.timeout(120):
        while True:
            heat = await session.ask("warplens/heat", uri)
            if heat.lines and heat.lines[0].estimated == estimated:
                return heat.lines
            await asyncio.sleep(0.1)


async def loop_lenses(session, uri):
    found = await session.ask("textDocument/codeLens", uri)
    lenses = [(each["range"]["start"]["line"], each["command"]["title"]) for each in found]
    return [each for each in lenses if re.match("cuda:90.* per iteration", each[1])]


@pytest.mark.slow
async def test_ir_shows_the_estimate_then_the_profile_and_neither_once_edited(tmp_path):
    path, capabilities, told = tmp_path / "k.ttgir", client_capabilities("visual-studio-code"), []
    path.write_text(TEXT)
    capabilities.experimental = {"warplensHeat": True}
    async with start(capabilities) as session:
        session.client.feature("warplens/heatChanged")(lambda params: told.append(params))
        session.open(uri := path.as_uri(), TEXT)
        assert [each.line for each in (await heat_when(session, uri, True))[:2]] == [LOAD, EXP]
        ((line, title),) = await loop_lenses(session, uri)
        assert line == LOOP and "(estimate), most in tt.load" in title
        assert "Loop on line" in await session.hover(uri, "tt.func")
        assert "per iteration" in await session.hover(uri, "scf.for")
        assert "special functions" in await session.hover(uri, "math.exp")

        await session.settled(uri)
        told.clear()
        write_profile(path, "k", {"math.exp": {"math": 60, "wait": 20}})
        (hot,) = await heat_when(session, uri, False)
        assert (hot.line, round(hot.share, 2)) == (EXP, 0.8) and await session.until(lambda: told)
        assert "80% of the time (measured)" in (await loop_lenses(session, uri))[0][1]
        assert "a busy arithmetic unit 75%, dependent instructions 25%" in await session.hover(
            uri, "math.exp"
        )

        session.replace(uri, "    %c4 =", "    %c5 = arith.constant 5 : i32\n    %c4 =")
        heat = await session.ask("warplens/heat", uri)
        assert (heat.stale, heat.lines, heat.version) == (True, [], 2)
        ((line, title),) = await loop_lenses(session, uri)
        assert line == LOOP + 1 and title.endswith("(stale)")
        session.write(path)
        assert (await heat_when(session, uri, True))[0].line == LOAD + 1
        assert "profile.json is stale" in await session.hover(uri, "tt.func")


@pytest.mark.slow
async def test_python_shows_the_estimate_and_then_the_profile(project):
    loop, call, store = (line_with(KERNELS, e) - 1 for e in ("for step", "+= gather", "total * 2"))
    async with python_session(project) as (session, user):
        uri = user.open(project / "kernels.py")
        await user.status(uri, "no Python has run")
        spread = [each for each in await heat_when(session, uri, True) if each.function == "spread"]
        assert spread[0].line == call and spread[0].share > 0.8
        assert [line for line, _ in await loop_lenses(session, uri)] == [loop]
        assert "64 iterations" in await session.hover(uri, "spread")
        helpers = user.open(project / "helpers.py")
        assert (await heat_when(session, helpers, True))[0].line == line_with(
            HELPERS, "tl.load"
        ) - 1

        for path in project.glob("warplens-dump/spread*/spread.ttgir"):
            write_profile(path, "spread", {"tt.store": {"drain": 100}})
        assert (await heat_when(session, uri, False))[0].line == store
        assert "stores draining 100%" in await session.hover(uri, "tl.store(y_ptr")

        session.replace(uri, "import triton\n", "import triton\n\n")
        assert (await session.ask("warplens/heat", uri)).lines == []
        ((line, title),) = await loop_lenses(session, uri)
        assert line == loop + 1 and title.endswith("(stale)")
