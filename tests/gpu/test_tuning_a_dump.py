"""`warplens tune DUMP` through the command line, on a GPU that finds each variant twice as fast."""

import json
import shutil

import pytest

from interface.inputs import dump_in, python_with_pretend_gpu
from support.kit import warplens

pytestmark = pytest.mark.slow


def copied(folder, name, **changes):
    manifest = shutil.copytree(folder, folder.with_name(name)) / "launch.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), **changes}))


def test_it_goes_by_gpu_time_resumes_and_ships(tmp_path):
    (python, log), dump = python_with_pretend_gpu(tmp_path), tmp_path / "dump"
    first = dump_in(dump)
    copied(first, "hot", count=9)
    copied(first, "tried", is_trial=True)
    copied(first, "only-ir", launch=None)

    def tune(*flags):
        return warplens("tune", dump, "--python", python, *flags)

    done = tune("--budget", "0")
    assert (done.returncode, done.stdout.count("not reached")) == (1, 2), done.stderr
    assert "only-ir: it holds IR but no launch" in done.stderr and "tried" not in done.stdout
    assert warplens("tune", dump / "hot", "--python", python).returncode == 0

    log.write_text("")
    report = json.loads(tune("--budget", "0", "--format", "json").stdout)
    assert [each["folder"] for each in report["kernels"]] == [str(dump / "hot")]
    assert report["not_reached"] == [str(first)]
    assert str(dump / "hot") not in log.read_text()
    assert (report["stock_microseconds"], report["best_microseconds"]) == (20000, 11000)
    assert json.loads(tune("--budget", "0", "--exact", "--format", "json").stdout)["kernels"] == []

    done = tune("--ship", tmp_path / "tuned_kernels")
    assert "tuned IR 10,000 us more (50.0%)" in done.stdout
    assert (done.returncode, "update: 2.00x" in done.stderr, "hot:" in done.stderr) == (
        0,
        True,
        False,
    )
    assert (tmp_path / "tuned_kernels/__init__.py").exists(), done.stderr

    (first / "update.tuned.ttgir").write_text((first / "update.ttgir").read_text() + "\nmodule {}")
    (dump / "hot/tuned.json").write_text("{")
    done = tune("--budget", "0", "--ship", tmp_path / "other")
    assert "has changed since it won" in done.stderr and "not reached" in done.stdout
    assert not (tmp_path / "other").exists()
