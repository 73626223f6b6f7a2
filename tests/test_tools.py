"""Outside programs that are old, missing or failing must never look like success."""

import operator
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from support import ROOT, write

from cognimat import ToolError
from cognimat.hdl.cog import Cog
from cognimat.hdl.director import Director
from cognimat.sim.cocotb_runner import run_under_cocotb
from cognimat.spec.formats import Format
from cognimat.tools import verilator, yowasp


def stub(folder, name, line):
    (folder / name).write_text(f"#!/bin/sh\n{line}\n")
    (folder / name).chmod(0o755)


@pytest.mark.parametrize(("old", "found"), [(True, "is Verilator 5.006"), (False, "not on PATH")])
def test_an_old_or_missing_verilator(cli, bare_path, old, found):
    if old:
        stub(bare_path, "verilator", "echo Verilator 5.006 2023-01-22")
    answer = cli("verify", write(), "--level", "cocotb")
    assert answer.status == 1
    for text in (answer.err, cli("doctor").out):
        assert found in text
        assert "Install Verilator 5.036 or later" in text


def test_installing_can_be_forbidden(cli, bare_path, monkeypatch):
    stub(bare_path, "micromamba", ": > installed")
    monkeypatch.setenv("COGNIMAT_NO_INSTALL", "1")
    assert "COGNIMAT_NO_INSTALL" in cli("verify", write(), "--level", "cocotb").err
    assert not Path("installed").exists()


def test_a_damaged_verilator_is_fetched_again(bare_path, tmp_path, monkeypatch):
    monkeypatch.setenv("COGNIMAT_CACHE", str(tmp_path))
    monkeypatch.delenv("COGNIMAT_NO_INSTALL", raising=False)
    stub(tmp_path, "verilator", "echo Verilator 5.052")
    stub(bare_path, "conda", f'/bin/mkdir -p "$4/bin"; /bin/cp "{tmp_path}/verilator" "$4/bin"')
    verilator.require().program.write_bytes(b"")
    verilator.find.cache_clear()
    assert verilator.require().version == "5.052"


def test_a_yosys_on_the_path_is_not_used(bare_path, tmp_path):
    stub(bare_path, "yosys", "echo Yosys 0.9")
    assert f"Yosys {yowasp.version('yosys')[:4]}" in yowasp.run("yosys", "-V", cwd=tmp_path)


@pytest.mark.verilator
@pytest.mark.parametrize(
    "testbench",
    [
        "import cocotb\n@cocotb.test()\nasync def fails(dut): assert False",
        "import cocotb",
        "import cocotb, os\n@cocotb.test()\nasync def leaves_no_results(dut): os._exit(0)",
        "import cocotb\n@cocotb.test()\nasync def checks_nothing(dut): pass",
    ],
    ids=["assertion", "no tests", "no results", "no job"],
)
def test_a_testbench_that_did_not_pass_fails(cli, monkeypatch, testbench):
    write(testbench, "broken.py")
    write('<testsuites><testsuite><testcase name="stale"/></testsuite></testsuites>', "results.xml")
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    job = operator.attrgetter("sample_words")
    with pytest.raises(ToolError, match="cocotb testbench"):
        run_under_cocotb(Cog(Director(Format(9, 7))), job, testbench="broken")


@pytest.mark.verilator
def test_verilog_that_does_not_compile_fails():
    with pytest.raises(ToolError, match="syntax error"):
        run_under_cocotb(Cog(Director(Format(9, 7))), id, verilog="module cog(; endmodule")


def test_only_the_installed_version_of_each_tool_is_allowed():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = dict(need.split("==") for need in needs if need.startswith("yowasp"))
    assert len(pins) == 4
    assert pins == {name: metadata.version(name) for name in pins}
