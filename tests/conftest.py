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


#: Left to `make test-all`. Each takes a minute or so, mostly on paths that others take too.
SLOW = {
    "test_a_member_is_bit_exact[sparse team]",
    "test_a_net_and_a_learner_in_one_cog[raw]",
    "test_a_net_under_cocotb",
    "test_an_example_resumes_in_rtl[homeostasis]",
    "test_an_example_resumes_in_rtl[team]",
    "test_lanes_change_the_time_and_no_result",
    "test_run_offers_no_bitstream_of_a_wrong_netlist",
    "test_the_dense_store_under_cocotb",
    "test_the_main_job_for_a_predictor",
    "test_the_main_job_ships_the_evolved_net",
    "test_the_motor_example_is_placed_and_routed",
    "test_the_netlist_of_a_part_with_no_dsp_blocks_equals_the_model",
    "test_too_much_logic_is_refused_before_placement_but_can_be_counted",
    "test_a_trained_netlist_equals_the_model[tang-nano-9k]",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name in SLOW:
            item.add_marker("slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test`")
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
