"""`examples/lms` is a package of its own, which adds a kind as the manual says."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT

import cognimat
from cognimat.search.journal import key_of

EXAMPLE = ROOT / "examples" / "lms"
AFTER_AN_EDIT = """
import json, pathlib, cognimat
from cognimat.flows.verify import verify
from cognimat.search.journal import key_of

spec = cognimat.resolve(cognimat.load("lms.toml"))
print(json.dumps([key_of(spec), verify(spec, pathlib.Path(), steps=100)]))
"""


def python(site, *arguments):
    path = os.pathsep.join([str(site), str(ROOT)])
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder with the package and its entry point, as pip would leave them."""
    shutil.copytree(EXAMPLE / "cognimat_lms", tmp_path / "site" / "cognimat_lms")
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    ((group, points),) = groups.items()
    (info := tmp_path / "site" / "cognimat_lms-1.0.dist-info").mkdir()
    lines = (f"{name} = {target}\n" for name, target in points.items())
    (info / "entry_points.txt").write_text(f"[{group}]\n{''.join(lines)}")
    monkeypatch.syspath_prepend(info.parent)
    return info.parent


@pytest.mark.verilator
def test_it_gets_the_commands_and_an_edit_is_never_missed(cli, site):
    def result(*arguments):
        answer = cli(*arguments, "--json")
        assert answer.status == 0, answer.err
        return answer.json

    spec = result("new", "lms", "--out", "lms.toml")["spec"]
    whole = result("train", spec)
    assert whole["score"] > 39  # the noise is 40 dB down
    start = result("train", spec, "--steps", 70)["checkpoint"]
    assert result("train", spec, "--resume", start)["state_sha256"] == whole["state_sha256"]
    assert result("verify", spec, "--steps", 10_000)["mismatches"] == 0
    assert result("compare", spec, "--seeds", 4, "--workers", 1)["verdict"] == "equivalent"
    assert Path(result("build", spec)["bitstream"]).stat().st_size > 100_000

    model = site / "cognimat_lms" / "golden.py"
    model.write_text(model.read_text().replace("w[k] + step", "w[k] - step"))
    key, verified = json.loads(python(site, "-c", AFTER_AN_EDIT))
    assert verified["mismatch"]["field"] == "weight[0]"
    assert key != key_of(cognimat.resolve(cognimat.load(spec)))


@pytest.mark.slow
@pytest.mark.verilator
def test_pip_installs_it_for_the_main_job(cli, tmp_path):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    python(site, "-m", "pip", "install", "--no-deps", "--target", site, source)
    python(site, "-m", "cognimat", "new", "lms", "--out", "lms.toml")
    result = json.loads(python(site, "-m", "cognimat", "run", "lms.toml", "--json"))
    assert result["verify"]["netlist"]["mismatches"] == 0
