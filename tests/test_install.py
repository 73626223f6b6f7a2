"""cognimat as a user gets it: installed by pip, and run far from the checkout."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT

from cognimat.kinds import BUILT_IN


def test_every_file_of_the_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    for folder, _, names in os.walk(ROOT / "cognimat", followlinks=True):
        package = ".".join(Path(folder).relative_to(ROOT).parts)
        for name in names if "__pycache__" not in package else ():
            assert package in listed["packages"]
            assert any(map(Path(name).match, ["*.py", *listed["package-data"]["*"]])), name


def call(*command, cwd):
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=outside, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A clone of the last commit, and an empty virtual environment."""
    folder = tmp_path_factory.mktemp("install")
    call("git", "clone", "--quiet", ROOT, "clone", cwd=folder)
    call(sys.executable, "-m", "venv", "venv", cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def program(request, home):
    pip, source = home / "venv/bin/pip", f"git+{(home / 'clone').as_uri()}"
    if request.param == "wheel":
        call(pip, "wheel", "--no-deps", "./clone", cwd=home)
        (source,) = home.glob("*.whl")
    call(pip, "install", "--no-compile", source, cwd=home)
    yield home / "venv/bin/cognimat"
    call(pip, "uninstall", "--yes", "cognimat", cwd=home)


@pytest.mark.slow
@pytest.mark.verilator
@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_starter_runs_after_a_plain_install(program, kind, tmp_path):
    (folder := tmp_path / "my work").mkdir()
    call(program, "new", kind, "--out", "mine.toml", cwd=folder)
    result = json.loads(call(program, "run", "mine.toml", "--workers=1", "--json", cwd=folder))
    assert result["verify"]["mismatches"] == result["verify"]["netlist"]["mismatches"] == 0
    assert result["compare"]["verdict"] in ("equivalent", "better")
    assert (folder / result["build"]["bitstream"]).stat().st_size > 100_000
    assert result["build"]["tools"]["yosys"] in (folder / result["report"]).read_text()
