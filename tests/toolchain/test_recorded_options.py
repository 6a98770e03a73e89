"""The options and variables in a dump's JSON, held against dumps that Triton itself wrote."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.kit import EXAMPLES, found, warplens
from warplens_passes.rules.framework.registry import all_rules

CODE = "options-ignored"
_COMPILE = """
import json, sys, triton
from triton.backends.compiler import GPUTarget
path, target, options = sys.argv[1], *map(json.loads, sys.argv[2:])
triton.compile(path, target=GPUTarget(*target), options=options)
"""
SM_90, GFX_942, GFX_950 = ("cuda", 90, 32), ("hip", "gfx942", 64), ("hip", "gfx950", 64)


def dumped(folder, ttir, target, options, variables):
    """It gives the TTIR in a cache that Triton filled, and what Triton printed meanwhile."""
    env = {**os.environ, **variables, "TRITON_CACHE_DIR": str(folder), "TRITON_DUMP_PTXAS_LOG": "1"}
    command = [sys.executable, "-c", _COMPILE, ttir, json.dumps(target), json.dumps(options)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    (ttgir,) = folder.glob("*/*.ttgir")
    return shutil.copyfile(ttir, ttgir.with_suffix(".ttir")), done.stdout


@pytest.mark.slow
def test_a_register_cap_in_ptx_options(kit, tmp_path):
    options = {"ptx_options": "-O1 --maxrregcount 96"}
    path, log = dumped(tmp_path, EXAMPLES / "attention.ttir", SM_90, options, {})
    results = kit.complete(path, targets=["sm_90"])
    (build,) = results.finished_builds()
    (plain,) = kit.builds(path.read_text(), targets=["sm_90"], listings=False)
    registers = int(re.search(r"Used (\d+) registers", log)[1])
    assert build.resources.usage.registers == registers != plain.resources.usage.registers
    assert build.options["ptx_options"] == options["ptx_options"] and not build.assumed
    assert not found(results, CODE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "options", "variables"),
    [
        (GFX_942, {"llvm_fn_attrs": "amdgpu-sched-strategy=max-ilp,amdgpu-num-vgpr=24"}, {}),
        (GFX_950, {}, {"TRITON_HIP_USE_ASYNC_COPY": "0"}),
    ],
    ids=["llvm_fn_attrs", "variable"],
)
def test_what_amd_was_told(kit, tmp_path, target, options, variables):
    def instructions(amdgcn):
        return re.findall(r"^\s+((?:[vs]|ds|buffer|global|scratch)_\w+)", amdgcn, re.MULTILINE)

    path, _ = dumped(tmp_path, EXAMPLES / "gfx942/matmul.ttir", target, options, variables)
    results = kit.complete(path, targets=[target[1]])
    (build,), (plain,) = (
        results.finished_builds(),
        kit.builds(path.read_text(), targets=[target[1]]),
    )
    real = sorted(instructions(path.with_suffix(".amdgcn").read_text()))
    assert real == sorted(instructions(build.texts["amdgcn"]))
    assert real != sorted(instructions(plain.texts["amdgcn"]))
    assert not found(results, CODE)


def beside(tmp_path, recorded):
    path = shutil.copyfile(EXAMPLES / "sm90/rare_arm.ttgir", tmp_path / "rare_arm.ttgir")
    own = json.loads((EXAMPLES / "sm90/rare_arm.json").read_text())
    text = recorded if isinstance(recorded, str) else json.dumps(own | recorded)
    path.with_suffix(".json").write_text(text)
    return path


@pytest.mark.parametrize(
    ("recorded", "severity", "said"),
    [
        ('{"num_warps": 4,', "warning", "rare_arm.json wasn't used"),
        (
            {"ptx_options": "--apply-controls a.bin"},
            "warning",
            "`ptx_options=--apply-controls a.bin`",
        ),
        ({"ptx_options": "-O3 /tmp/a.ptx"}, "warning", "`ptx_options=-O3 /tmp/a.ptx`"),
        ({"ptx_options": ["`[x](y)\n"]}, "warning", "`ptx_options=????x??y??n??`"),
        ({"TRITON_ENABLE_ASAN": "true"}, "warning", "`TRITON_ENABLE_ASAN=true`"),
        ({"LLVM_PASS_PLUGIN_PATH": "a.so"}, "warning", "`LLVM_PASS_PLUGIN_PATH=a.so`"),
        ({"extern_libs": [["mine", "a.bc"]]}, "warning", "`extern_libs=mine`"),
        ({"target": {"backend": "cuda", "arch": None}}, "warning", "`target=cuda:None`"),
        ({"maxnreg": 4000}, "warning", "`maxnreg=4000`"),
        ({"shared": 512}, "info", "records 512 B of shared memory, and this compile needs 0 B"),
    ],
)
def test_what_is_not_followed_is_named(kit, tmp_path, recorded, severity, said):
    results = kit.findings(beside(tmp_path, recorded))
    (finding,) = [each for each in results.findings() if each.code == CODE]
    assert finding.severity == severity and said in finding.message
    assert any(said in note for note in results.finished_builds()[0].notes)


def test_what_changes_nothing_is_not_named(kit, tmp_path):
    recorded = {"MLIR_ENABLE_DUMP": "true", "TRITON_ENABLE_ASAN": "false", "shared": 0}
    recorded |= {"ptx_options": None, "instrumentation_mode": "", "schedule_hint": "attention"}
    assert not found(kit.findings(beside(tmp_path, recorded)), CODE)


def test_a_baseline_keeps_options_that_are_words(tmp_path):
    path, baseline = beside(tmp_path, {"ptx_options": "-O2"}), tmp_path / "baseline.json"
    assert warplens("check", path, "--write-baseline", baseline).returncode == 0
    assert json.loads(baseline.read_text())["kernels"][0]["options"]["ptx_options"] == "-O2"
    assert warplens("check", path, "--baseline", baseline).returncode == 0


@pytest.mark.parametrize(
    ("name", "loss"), [("launch.json", "against the launch"), ("source.json", "any autotuner")]
)
def test_a_damaged_record_is_named_only_in_a_dump(kit, tmp_path, name, loss):
    path = tmp_path / "k.ttgir"
    path.write_text(all_rules()[CODE].example.bad)
    (tmp_path / name).write_text('{"version": 1, "ker')
    assert not found(kit.findings(path), CODE)
    (tmp_path / ".stock").mkdir()
    (note,) = (each for each in kit.findings(path).findings() if each.code == CODE)
    assert loss in note.message and f"{name}: it is damaged" in note.message
