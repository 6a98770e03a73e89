import json
import os
import pty
import shutil
import subprocess

import pytest

from support.kit import CASES, EXAMPLES, REWRITES, WARPLENS, warplens

NOOP = (REWRITES / "noop.sm90.before.ttgir").read_text()
FIXED = (REWRITES / "noop.sm90.after.ttgir").read_text()
ONLY_NOOP = ("--rule", "noop-convert")


def test_check_prints_like_a_compiler_and_searches_folders(tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/k.ttgir").write_text(FIXED.replace("math.sin %x_5", "math.sin %x_55"))
    done = warplens("check", ".", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "a b/k.ttgir:18:21: error: the value `%x_55` is not defined; did you mean `%x_5`? [undefined-name]",
        "   18 |     %e_8 = math.sin %x_55 : tensor<1024xf32, #blocked>",
        "      |                     ^~~~~",
        "Checked 1 file: 1 error.",
    ]


def test_check_as_json_and_strict():
    path = CASES.parent / "fixes/fix-inner-comments.ttgir"
    done = warplens("check", path, "--format", "json", "--no-compile")
    report = json.loads(done.stdout)
    (file,) = report["files"]
    assert (done.returncode, report["version"], file["checked_with"], file["upgraded"]) == (
        0,
        1,
        "3.9.0",
        False,
    )
    first = file["diagnostics"][0]
    assert [first[key] for key in ("code", "severity", "line", "column")] == [
        "noop-convert",
        "warning",
        17,
        10,
    ]
    assert warplens("check", path, "--no-compile", "--strict").returncode == 1


def test_check_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [*WARPLENS, "check", "--no-compile", CASES / "mask_blocks_vector.ttgir"]
    subprocess.run(
        command,
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    os.close(theirs)
    assert b"Checking" in os.read(ours, 4096)
    os.close(ours)


def test_compile_as_json():
    done = warplens("compile", EXAMPLES / "layer_norm.ttir", "--format", "json")
    nvidia, amd = json.loads(done.stdout)["targets"]
    assert (nvidia["target"], amd["target"], nvidia["triton"]) == ("cuda:90", "hip:gfx942", "3.9.0")
    assert (nvidia["assumed"], amd["assumed"]) == ([], ["waves_per_eu"])
    lines = (EXAMPLES / "layer_norm.ttir").read_text().splitlines()
    for target, opcode in ((nvidia, "STG"), (amd, "global_store")):
        stores = [op for op in target["ops"] if any(opcode in each for each in op["instructions"])]
        assert stores
        assert all(
            op["name"] == "tt.store" and "tt.store" in lines[op["line"] - 1] for op in stores
        )


def test_emitted_stages_name_the_lines_of_the_file():
    done = warplens("compile", CASES / "reduce_hidden_smem.ttgir", "--emit", "ptx")
    before_the_load = done.stdout.partition("ld.global")[0]
    assert before_the_load.rpartition(".loc")[2].split()[:2] == ["1", "19"]


def test_compile_fails_on_a_crash():
    done = warplens("compile", CASES / "crash_zero_phase.ttgir")
    assert (done.returncode, done.stdout) == (1, "")
    assert "[compiler-crash]" in done.stderr


@pytest.mark.parametrize(
    "stored",
    [
        lambda text: text.encode(),
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: b"// caf\xe9\n" + text.rstrip().encode(),
    ],
    ids=["plain", "bom and crlf", "utf-16", "latin-1 comment"],
)
@pytest.mark.slow
def test_fix_keeps_the_encoding_the_line_ends_and_the_mode(tmp_path, stored):
    path = tmp_path / "k.ttgir"
    path.write_bytes(stored(NOOP))
    path.chmod(0o640)
    assert warplens("fix", path, *ONLY_NOOP).returncode == 0
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (stored(FIXED), 0o640)
    assert os.listdir(tmp_path) == ["k.ttgir"]


def test_fix_with_diff_writes_a_patch_and_not_the_file(tmp_path):
    path = tmp_path / "k.ttgir"
    path.write_text(NOOP)
    assert warplens("fix", path, "--line", "5").returncode == 1
    done = warplens("fix", "k.ttgir", "--line", "24", "--diff", *ONLY_NOOP, cwd=tmp_path)
    assert path.read_text() == NOOP
    subprocess.run(["git", "apply", "-p0"], input=done.stdout, text=True, cwd=tmp_path, check=True)
    assert path.read_text() == FIXED


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "no such file"), (b"", "it is empty"), (b"\x7fELF\x02\x01\0\0\xff" * 9, "binary file")],
)
@pytest.mark.parametrize("command", ["check", "compile", "fix"])
def test_an_unreadable_file_gets_one_line(tmp_path, command, content, said):
    if content is not None:
        (tmp_path / "k.ttir").write_bytes(content)
    done = warplens(command, tmp_path / "k.ttir")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--target", "tpu"], "Unknown target"),
        (["--option", "num_warps=3"], "power of two"),
        (["--option", "ptx_options=1"], "isn't a compile option"),
    ],
)
def test_a_wrong_flag_gets_one_line(flags, said):
    done = warplens("check", EXAMPLES, *flags)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert said in done.stderr


def test_without_triton_the_text_is_still_checked(tmp_path, python_without_triton):
    (tmp_path / "k.ttgir").write_text(FIXED.replace("math.sin %x_5", "math.sin %gone"))
    env = {"WARPLENS_PYTHON": python_without_triton}
    done = warplens("check", tmp_path, env=env)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "[undefined-name]" in done.stdout
    assert "pip install triton" in done.stderr
    assert warplens("compile", tmp_path / "k.ttgir", env=env).returncode == 2
    assert warplens("doctor", env=env).returncode == 1


def test_doctor_compiles_for_both_vendors():
    done = warplens("doctor")
    assert done.returncode == 0
    assert "SASS for cuda:90" in done.stdout
    assert "AMDGCN for hip:gfx942" in done.stdout


def test_flags_win_over_the_settings_file(tmp_path):
    shutil.copy(EXAMPLES / "layer_norm.ttir", tmp_path)
    (tmp_path / "warplens.toml").write_text(
        'targets = ["gfx90a"]\n[options]\nnum_warps = 8\nnum_stages = 1\n'
    )
    done = warplens(
        "compile", tmp_path / "layer_norm.ttir", "--format", "json", "--option", "num_warps=2"
    )
    (target,) = json.loads(done.stdout)["targets"]
    assert (target["target"], target["options"]["num_warps"], target["options"]["num_stages"]) == (
        "hip:gfx90a",
        2,
        1,
    )


def test_text_from_a_file_cannot_control_the_terminal(tmp_path):
    (tmp_path / "k.ttir").write_text("tt.func @f() {\n  tt.return %gone // \x1b[2J\n}\n")
    done = warplens("check", tmp_path, "--no-compile")
    assert "%gone" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("branch-elementwise", ["--rule", "uniform-branch"]),
        ("branch-fma-trap", ["--force"]),
        ("epilogue", ["--force"]),
    ],
)
def test_fix_names_the_flag_that_a_withheld_fix_needs(tmp_path, name, flags):
    before = REWRITES / f"{name}.sm90.before.ttgir"
    path = shutil.copy(before, tmp_path)
    done = warplens("fix", path)
    assert f"not applied without {' '.join(flags)}" in done.stdout
    assert warplens("fix", path, *flags).returncode == 0
    assert warplens("verify", before, path).returncode == 0
    assert warplens("fix", path, *flags).returncode == 1


def test_shards_split_the_files_between_them(tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.ttir").write_text("module {}")
    shards = [warplens("check", tmp_path, "--format=json", f"--shard={n}/2") for n in (1, 2)]
    names = [[each["path"][-6] for each in json.loads(done.stdout)["files"]] for done in shards]
    assert names == [["0", "2", "4"], ["1", "3"]]
    assert warplens("check", tmp_path, "--shard", "3/2").returncode == 2


def test_a_cached_report_is_the_same_and_follows_the_json_and_the_settings(tmp_path):
    shutil.copy(CASES / "mask_blocks_vector.ttgir", tmp_path / "k.ttgir")
    (tmp_path / "odd.ttir").write_text("tt.func @f() {\n  tt.frobnicate\n}")

    def checked():
        return warplens("check", tmp_path, "--target=sm_90", "--format=sarif").stdout.partition(
            '"results"'
        )[2]

    first = checked()
    assert ("narrow-access" in first, "toolchain-mismatch" in first, checked()) == (
        True,
        False,
        first,
    )
    (tmp_path / "f.json").write_text('{"triton_version": "3.0.0"}')
    assert "toolchain-mismatch" in checked()
    (tmp_path / "warplens.toml").write_text('ignore = ["narrow-access"]')
    assert "narrow-access" not in checked()
