"""The one loader of versioned files, through each format that uses it."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass

import pytest

from support.kit import CASES, ROOT
from warplens_passes.base.files import InputError
from warplens_passes.base.stored import StoredFormat
from warplens_passes.compiler.registry import registered, store
from warplens_passes.cost.baseline import Baseline
from warplens_passes.gpu.saved import Saved
from warplens_passes.inputs.settings_file import project_settings

FORMATS = ROOT / "tests/data/formats"
SAMPLES = {
    "baseline.json": (FORMATS / "baseline-1.json", Baseline.read),
    "launch.json": (FORMATS / "dump-1/update/launch.json", lambda path: Saved.read(path.parent)),
    "toolchains.json": (FORMATS / "toolchains-1.json", lambda path: registered()),
}
GONE = object()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLENS_HOME", str(tmp_path))


def read_with(folder, name, keys, value):
    sample, read = SAMPLES[name]
    place = whole = json.loads(sample.read_text())
    for key in keys[:-1]:
        place = place[key]
    if value is GONE:
        del place[keys[-1]]
    else:
        place[keys[-1]] = value
    (folder / name).write_text(json.dumps(whole))
    return read(folder / name)


@pytest.mark.parametrize(
    ("name", "keys", "value", "said"),
    [
        ("baseline.json", ["kernels", 0, "registers"], "3", "'kernels[0].registers': expected a whole number or null"),
        ("baseline.json", ["kernels", 0, "registers"], True, "'kernels[0].registers': expected a whole number"),
        ("baseline.json", ["kernels", 0, "spill_bytes"], 1.5, "'kernels[0].spill_bytes': expected a whole number"),
        ("baseline.json", ["kernels", 0, "target"], GONE, "it lacks 'kernels[0].target'"),
        ("baseline.json", ["kernels", 0, "options"], [], "'kernels[0].options': expected an object"),
        ("baseline.json", ["kernels", 0, "options", "num_warps"], 4.5, "'kernels[0].options.num_warps': expected"),
        ("baseline.json", ["kernels", 0], "k", "'kernels[0]': expected an object"),
        ("baseline.json", ["kernels"], {}, "'kernels': expected a list"),
        ("baseline.json", ["version"], True, "reads baselines of version 1, not True"),
        ("baseline.json", ["version"], [1], "reads baselines of version 1, not [1]"),
        ("launch.json", ["parameters"], "i32", "'parameters': expected a list"),
        ("launch.json", ["launch"], GONE, "it lacks 'launch'"),
        ("launch.json", ["launch", "grid", 1], "1", "'launch.grid[1]': expected a whole number"),
        ("launch.json", ["launch", "storages", 0, "saved"], 1, "'launch.storages[0].saved': expected true or false"),
        ("launch.json", ["launch", "arguments", 1, "dtype"], GONE, "it lacks 'launch.arguments[1].dtype'"),
        ("launch.json", ["launch", "arguments", 2], 2, "'launch.arguments[2]': expected an object"),
        ("launch.json", ["launch", "arguments", 2, "value"], None, "'launch.arguments[2].value': expected"),
        ("toolchains.json", ["toolchains", 1, "triton"], 3.6, "'toolchains[1].triton': expected a string); delete it"),
        ("toolchains.json", ["version"], 0, "reads version 1, not 0"),
    ],
)  # fmt: skip
def test_damage_gets_one_line_with_the_file_and_the_field(tmp_path, name, keys, value, said):
    with pytest.raises(InputError) as raised:
        read_with(tmp_path, name, keys, value)
    (line,) = str(raised.value).splitlines()
    assert line.startswith(f"{tmp_path / name}: ")
    assert said in line


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("text", ["", "[]", "null", "[" * 100_000, "9" * 5000], ids=range(5))
def test_what_is_not_a_json_object_is_damage(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"damaged|isn't a Warplens baseline"):
        SAMPLES[name][1](tmp_path / name)


def test_files_are_written_back_as_they_were(tmp_path):
    for name in ("baseline.json", "toolchains.json"):
        shutil.copy(SAMPLES[name][0], tmp_path / name)
    Baseline.read(tmp_path / "baseline.json").write()
    store(registered())
    for name in ("baseline.json", "toolchains.json"):
        assert (tmp_path / name).read_bytes() == SAMPLES[name][0].read_bytes()


@pytest.mark.parametrize("value", [True, 2**64 - 1, 0.5, "inf"])
def test_a_scalar_argument_keeps_its_type(tmp_path, value):
    saved = read_with(tmp_path, "launch.json", ["launch", "arguments", 2, "value"], value)
    written = json.loads((tmp_path / "launch.json").read_text())["launch"]
    assert json.dumps(asdict(saved.launch)) == json.dumps({**written, "count": 1, "data": []})


def test_a_baseline_may_leave_a_figure_null_and_have_other_keys(tmp_path):
    nulled = read_with(tmp_path, "baseline.json", ["kernels", 0, "registers"], None)
    assert nulled.files["k.ttgir"][0].registers is None
    noted = read_with(tmp_path, "baseline.json", ["kernels", 0, "note"], "ours")
    assert noted.files["k.ttgir"][0].registers == 22


@dataclass
class Sizes:
    sizes: list[int]


def test_an_older_file_goes_through_each_migration(tmp_path):
    migrations = {
        1: lambda old: {"size": old["kib"] * 1024},
        2: lambda old: {"sizes": [old["size"]]},
    }
    third = StoredFormat(Sizes, 3, str, migrations=migrations)
    tables = [
        {"version": 1, "kib": 2},
        {"version": 2, "size": 2048},
        {"version": 3, "sizes": [2048]},
    ]
    assert [third.load(table, tmp_path) for table in tables] == [Sizes([2048])] * 3
    with pytest.raises(InputError, match="reads version 3, not 4"):
        third.load({"version": 4}, tmp_path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('timeout = "5"\ncompile = 1', "timeout: expected a number of seconds, above 0 and at most 86400"),
        ("compile = 1\ntimeot = 5", "compile: expected true or false"),
        ("timeot = 5\ncompile = 1", "`timeot` isn't a setting; did you mean `timeout`?"),
        ("bench = true", "a project's file can't have kernels run; set `bench` in your editor"),
        ("[forced_options]", "`forced_options` isn't a setting; did you mean `options`?"),
    ],
)  # fmt: skip
def test_the_first_wrong_setting_is_named(tmp_path, text, said):
    (path := tmp_path / "warplens.toml").write_text(text)
    with pytest.raises(InputError) as raised:
        project_settings(tmp_path)
    assert str(raised.value) == f"{path}: {said}"


def test_cattrs_is_imported_only_to_read_such_a_file(tmp_path):
    kernel = shutil.copy(CASES / "mask_blocks_vector.ttgir", tmp_path)

    def imports_cattrs():
        command = [sys.executable, "-X", "importtime", "-m", "warplens_server", "check", kernel]
        done = subprocess.run(
            [*command, "--ignore", "noop-convert"], capture_output=True, text=True
        )
        assert "Checked 1 file" in done.stdout
        return "cattrs" in done.stderr

    assert not imports_cattrs()
    (tmp_path / "warplens.toml").write_text("timeout = 60")
    assert imports_cattrs()
