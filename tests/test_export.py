"""An export, in the hands of the tools that its users have."""

import json
import re
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from programs import need, run
from support import KIND, ROOT, resolved, write

from cognimat.backends import Blueprint
from cognimat.export import verilog
from cognimat.flows.export import export
from cognimat.hdl import axi
from cognimat.tools import yowasp
from cognimat.vectors import golden_vectors

NAME, STEPS = "cognimat_tiny", 200


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return resolved(Path(write(name=tmp_path_factory.mktemp("spec") / "tiny.toml")))


@pytest.fixture
def folder(spec, tmp_path):
    export(spec, tmp_path, steps=STEPS)
    return tmp_path / "export"


def icarus(folder, name=NAME, language="-g2005"):
    need("iverilog", "vvp")
    built = run(
        "iverilog", language, "-Wall", "-o", "bench", f"{name}_tb.v", f"{name}.v", cwd=folder
    )
    assert (built.returncode, built.stdout) == (0, "")
    return run("vvp", "bench", cwd=folder)


def verilator(folder):
    files = {path.name: path.read_text() for path in folder.glob("*.v")}
    return run(verilog.compile_testbench(NAME, files), cwd=folder)


SIMULATORS = [icarus, pytest.param(verilator, marks=pytest.mark.verilator)]


def edit(path, change):
    before = path.read_text()
    path.write_text(after := change(before))
    assert after != before


def flip(folder, start, nth, bit):
    """One bit of what a line of the vectors expects."""
    lines = (folder / f"{NAME}.vectors").read_text().splitlines()
    number = [n for n, line in enumerate(lines) if line.startswith(start)][nth]
    *given, expected = lines[number].split()
    lines[number] = " ".join([*given, f"{int(expected, 16) ^ 1 << bit:x}"])
    (folder / f"{NAME}.vectors").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("simulate", [*SIMULATORS, partial(icarus, language="-g2012")])
def test_the_testbench_passes(folder, spec, simulate):
    done, elements = simulate(folder), sum(array.size for array in KIND.layout(spec).state)
    assert done.returncode == 0
    assert done.stdout.startswith(f"PASS: {STEPS} results and {elements} elements")


@pytest.mark.parametrize("simulate", SIMULATORS)
def test_a_flipped_bit_of_a_result_fails(folder, spec, simulate):
    value = int(golden_vectors(Blueprint.of(spec), STEPS).stretches[0][2][36, -1])
    flip(folder, "S", 36, bit=KIND.layout(spec).result.fields["action"].format.width)
    done = simulate(folder)
    assert done.returncode != 0
    said = f"FAIL at step 37: result value is {value} in the design and {value ^ 1} in the vectors"
    assert said in done.stdout
    assert "PASS" not in done.stdout


@pytest.mark.parametrize("simulate", SIMULATORS)
def test_a_flipped_bit_of_the_state_fails(folder, spec, simulate):
    table = KIND.layout(spec).state
    weights = golden_vectors(Blueprint.of(spec), STEPS).state["actor.weight"]
    element, code = int(weights.argmin()), int(weights.min())
    flip(folder, f"R {axi.offset_of(table, table['actor.weight'].addresses()[element]):x} ", 0, 0)
    done = simulate(folder)
    assert done.returncode != 0
    assert code < 0
    assert (
        f"FAIL at step {STEPS}: {table['actor.weight'].label(element)} is {code} in the design and "
        f"{code ^ 1} in the vectors"
    ) in done.stdout


@pytest.mark.parametrize("simulate", SIMULATORS)
@pytest.mark.parametrize("kept", [None, slice(0), slice(-1), slice(None, None, 2)])
def test_missing_vectors_are_no_pass(folder, simulate, kept):
    vectors = folder / f"{NAME}.vectors"
    if kept is None:
        vectors.unlink()
    else:
        edit(vectors, lambda text: "".join(text.splitlines(keepends=True)[kept]))
    done = simulate(folder)
    assert done.returncode != 0
    assert done.stdout.startswith("FAIL")


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (r"(logistic_0\[128\] = 9'h)\w+", r"\g<1>010", "FAIL at step"),
        (r"\.s_axis_tvalid\(sample_valid\)", ".s_axis_tvalid(1'b0)", "stopped answering"),
    ],
)
def test_a_broken_design_fails(folder, before, after, said):
    [path] = [path for path in folder.glob("*.v") if re.search(before, path.read_text())]
    edit(path, lambda text: re.sub(before, after, text))
    done = icarus(folder)
    assert done.returncode != 0
    assert said in done.stdout


@pytest.mark.parametrize("example", [None, "cliff"])
def test_no_result_depends_on_a_collision_in_a_ram(spec, tmp_path, example):
    def spoil(module):
        """A read of the row that is being written gets neither the old word nor the new."""
        writes = re.findall(r"if \((.*)\)\n +rows\[(.*?)\](?:\[[\d:]+\])? <=", module[0])

        def read(port):
            hit = " || ".join(f"({enable}) && {row} == {port[1]}" for enable, row in writes)
            return f"= rows[{port[1]}] ^ {{99{{{hit}}}}};"

        return re.sub(r"= rows\[(.*)\];", read, module[0])

    spec = resolved(ROOT / "examples" / f"{example}.toml") if example else spec
    name = export(spec, tmp_path, steps=60)["module"]
    path = tmp_path / "export" / f"{name}.v"
    edit(path, lambda text: re.sub(r"no_rw_check.*?endmodule", spoil, text, flags=re.S))
    assert path.read_text().count("^ {99{") == path.read_text().count("no_rw_check")
    assert icarus(path.parent, name).stdout.startswith("PASS")


def test_the_ports_pass_under_cocotbext_axi(folder, spec, monkeypatch):
    need("iverilog")
    layout, sheet = KIND.layout(spec), (folder / f"{NAME}.md").read_text()
    table, weights = layout.state, layout.state["actor.weight"]
    last = max(array.base for array in table)
    job = {
        "vectors": str(folder / f"{NAME}.vectors"),
        "id": layout.fingerprint(),
        "setting": axi.offset_of(table, table["critic.alpha"].base),
        "counter": axi.offset_of(table, table["samples"].base),
        "strays": [
            8,
            *(axi.offset_of(table, a) for a in (weights.base + weights.shape[-1], last + 1)),
        ],
        "initial": [
            pair
            for array in table
            for pair in zip(
                axi.offset_of(table, array.addresses()).tolist(),
                array.initial_bits().ravel().tolist(),
                strict=True,
            )
        ],
        "latency": int(re.search(r"offer of its result \| (\d+)", sheet)[1]),
        "interval": int(re.search(r"at full rate \| (\d+)", sheet)[1]),
    }
    monkeypatch.syspath_prepend(ROOT / "tests")
    runner, where = get_runner("icarus"), {"hdl_toplevel": NAME, "build_dir": folder / "cocotb"}
    runner.build(sources=[folder / f"{NAME}.v"], timescale=("1ns", "1ps"), **where)
    environment = {"AXI_JOB": json.dumps(job), "COCOTB_LOG_LEVEL": "WARNING"}
    results = runner.test(test_module="axi_bench", extra_env=environment, **where)
    assert get_results(results) == (5, 0)


PROGRAM = r"""
#include <inttypes.h>
#include <stdio.h>
#include "cognimat_tiny.h"
#define P(name) COGNIMAT_TINY_##name
#define PUT(field, at, code) \
    cognimat_tiny_put(sample, P(SAMPLE_##field##_BIT) at, P(SAMPLE_##field##_WIDTH), code)

int main(void) {
    static uint32_t registers[P(SPAN) / 4];
    uint8_t sample[P(SAMPLE_BYTES)] = {0xff}, result[P(RESULT_BYTES)] = {RESULT_BYTES};
    SAMPLE_CODES
    for (int i = P(SAMPLE_BYTES); i--;) printf("%02x", sample[i]);
    uint64_t bits = cognimat_tiny_get(result, P(RESULT_VALUE_BIT), P(RESULT_VALUE_WIDTH));
    printf(" %" PRId64, cognimat_tiny_code(bits, P(RESULT_VALUE_WIDTH), P(RESULT_VALUE_SIGNED)));
    cognimat_tiny_write(registers, P(STATE_SAMPLES_OFFSET), P(STATE_SAMPLES_WIDTH), 1234567890123);
    printf(" %" PRIu64, cognimat_tiny_read(registers, P(STATE_SAMPLES_OFFSET), 64));
    printf(" %" PRIu32, (uint32_t)P(STATE_ACTOR_WEIGHT_OFFSET)(1, 0, 7));
    printf(" %.17g\n", P(SAMPLE_OBSERVATION_LSB)(1));
    return 0;
}
"""


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("g++", "-std=c++11")])
def test_the_header_packs_as_the_vectors_do(folder, spec, compiler):
    need(compiler[0])
    layout = KIND.layout(spec)
    _, samples, results = golden_vectors(Blueprint.of(spec), STEPS).stretches[0]
    step = int(results[:, -1].argmin())  # one with a negative value
    lines = re.findall(r"(?m)^S (\w+) (\w+)", (folder / f"{NAME}.vectors").read_text())
    sample, result = (int(word, 16) for word in lines[step])
    puts = [
        f"PUT({field.name.upper()}, {f'({element})' * bool(field.shape)}, {code});"
        for (field, element), code in zip(layout.sample.columns, samples[step], strict=True)
        if field.format.width
    ]
    octets = ", ".join(map(str, result.to_bytes(axi.bytes_of(layout.result), "little")))
    program = PROGRAM.replace("SAMPLE_CODES", "".join(puts)).replace(
        "{RESULT_BYTES}", f"{{{octets}}}"
    )
    (folder / "main.c").write_text(program)
    strict = "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"
    built = run(*compiler, *strict, "main.c", "-o", "main", cwd=folder)
    assert built.returncode == 0, built.stdout

    packed, value, count, offset, lsb = run("./main", cwd=folder).stdout.split()
    weights = layout.state["actor.weight"]
    assert (int(packed, 16), int(value), int(count)) == (sample, results[step, -1], 1234567890123)
    assert int(value) < 0
    assert int(offset) == axi.offset_of(
        layout.state, weights.addresses().reshape(weights.shape)[1, 0, 7]
    )
    assert float(lsb) == layout.sample.fields["observation"].lsb[1]


def test_synthesis_for_xilinx_accepts_the_verilog(folder):
    script = f"read_verilog {NAME}.v; synth_xilinx -top {NAME}; check -assert; tee -o cells stat"
    yowasp.run("yosys", "-q", "-e", "Driver-driver", "-p", script, cwd=folder)
    assert "DSP48E1" in (folder / "cells").read_text()


def test_fusesoc_runs_the_testbench(folder):
    need("iverilog", "make")
    (folder / "fusesoc.conf").write_text("[main]\ncache_root = cache\n")
    command = "--config", "fusesoc.conf", "--cores-root", ".", "run", "--target", "sim"
    done = run(sys.executable, "-m", "fusesoc.main", *command, f"cognimat:cogs:{NAME}", cwd=folder)
    assert done.returncode == 0, done.stdout
    assert f"PASS: {STEPS} results" in done.stdout


@pytest.mark.parametrize("frozen", [(), ("--frozen",)])
def test_a_trained_cog_is_exported(cli, frozen):
    trained = cli("train", write(), "--json").json
    answer = cli(
        "export", "tiny.toml", "--checkpoint", trained["checkpoint"], "--steps", 50, *frozen
    )
    assert answer.status == 0, answer.err
    folder = Path("build/tiny/export")
    assert (trained["state_sha256"] in (folder / f"{NAME}.md").read_text()) != bool(frozen)
    assert ("\nR " in (folder / f"{NAME}.vectors").read_text()) != bool(frozen)
    assert icarus(folder).stdout.startswith("PASS: 50 results")


def test_another_kind_is_exported(cli):
    net = "net = { neurons = 2, weights = [[0.5, -1.0, 0.25], [1.0, 0.0, -0.5]] }"
    answer = cli(
        "export", write(f'kind = "dynamic-net"\ntask.plant = "boiler"\n{net}'), "--steps", 50
    )
    assert answer.status == 0, answer.err
    assert icarus(Path("build/tiny/export")).stdout.startswith("PASS: 50 results")


def test_an_export_needs_no_simulator_and_says_what_is_not_checked(cli, bare_path):
    answer = cli("export", write(), "--json")
    assert (answer.status, answer.json["verified_on"]) == (0, None)
    texts = {Path(file).suffix: Path(file).read_text() for file in reversed(answer.json["files"])}
    assert texts.keys() == {".v", ".h", ".core", ".vectors", ".ys", ".md"}
    assert "passed" not in texts[".md"]
    for suffix in (".v", ".md"):
        assert "Yosys 0.71 miscompiles" in texts[suffix]
    assert cli("export", "tiny.toml", "--verify").status == 1


@pytest.mark.verilator
def test_a_verified_export_says_so_and_a_wrong_one_is_not_written(cli, monkeypatch):
    assert cli("export", write(), "--verify").status == 0
    assert "passed under Verilator" in Path(f"build/tiny/export/{NAME}.md").read_text()

    def wrong(blueprint, steps):
        vectors = golden_vectors(blueprint, steps)
        vectors.state["samples"] += np.uint64(1)
        return vectors

    shutil.rmtree("build")
    monkeypatch.setattr("cognimat.flows.export.golden_vectors", wrong)
    answer = cli("export", "tiny.toml", "--verify")
    assert answer.status == 1
    assert "samples is 1000 in the design and 1001 in the vectors" in answer.err
    assert not Path("build").exists()


def test_a_file_of_the_users_is_not_overwritten(cli):
    assert [cli("export", write()).status for _ in range(2)] == [0, 0]
    (mine := Path(f"build/tiny/export/{NAME}.md")).write_text("my notes")
    answer = cli("export", "tiny.toml")
    assert (answer.status, mine.read_text()) == (2, "my notes")
    assert f"{mine}: is not from an earlier export" in answer.err


def test_a_users_text_stays_text(cli):
    Path("<i>a|b.csv").write_text("x,r\n" + "".join(f"{n % 7},{n % 3}\n" for n in range(200)))
    task = 'task = { csv = "<i>a|b.csv", inputs = ["x"], reward = "r" }'
    spec = write(f'kind = "actor-critic"\n{task}', '2 "é"; $stop: *\\\n#.toml')
    answer = cli("export", spec, "--steps", 10, "--out", ".", "--json")
    assert (answer.status, answer.json["module"]) == (0, "cognimat_2_stop")
    assert r"| Task | \<i\>a\|b.csv |" in Path("export/cognimat_2_stop.md").read_text()
    assert icarus(Path("export"), "cognimat_2_stop").stdout.startswith("PASS")


def test_the_data_sheet_says_what_a_collision_may_give(folder):
    assert "No result depends on a read" in (folder / f"{NAME}.md").read_text()
