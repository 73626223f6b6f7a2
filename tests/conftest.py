import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from cognimat import backends
from cognimat.cli import app
from cognimat.tools import verilator

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "verilator: needs Verilator")


def pytest_runtest_setup(item):
    if item.get_closest_marker("verilator") and isinstance(reason := verilator.find(), str):
        (pytest.fail if os.environ.get("COGNIMAT_REQUIRE_TOOLS") else pytest.skip)(reason)


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in a folder with a space in its name. A traceback fails the test."""
    (folder := tmp_path / "my work").mkdir()
    monkeypatch.chdir(folder)

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        return Answer(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """An empty PATH, and no Verilator in the cache. Returns the one folder on that PATH."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(verilator, "INSTALLED", "0.0")
    for remembered in (verilator.find, backends.has_verilator):
        remembered.cache_clear()
    yield folder
    for remembered in (verilator.find, backends.has_verilator):
        remembered.cache_clear()
