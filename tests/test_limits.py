"""Input beyond a limit of `docs/limits.md` is refused, by a process with little memory or time."""

import subprocess
import sys
import zipfile

import pytest

#: It reads one file, with 1 GiB of memory beyond its own code and 10 s of the processor.
READER = """
import resource, sys
import openpyxl, cognimat
from cognimat.spec.cognitive_map.reading import read_map
from cognimat.spec.reader import read_toml
from cognimat.spec.table import read_table
from pathlib import Path

readers = {".toml": read_toml, ".log": lambda file: read_table(file, ["a"]).numbers("a")}
held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + (1 << 30), -1))
for line in sys.stdin:
    file, spent = Path(line.strip()), resource.getrusage(resource.RUSAGE_SELF)
    resource.setrlimit(resource.RLIMIT_CPU, (int(spent.ru_utime + spent.ru_stime) + 10, -1))
    try:
        readers.get(file.suffix, read_map)(file)
        print("it was read", flush=True)
    except cognimat.InputError as error:
        print(repr(str(error)), flush=True)
"""


def sparse(size):
    def make(file):
        with file.open("wb") as opened:
            opened.truncate(size)

    return make


def endless(file):
    file.symlink_to("/dev/zero")


def text(start, part, times, end=""):
    return lambda file: file.write_text(start + part * times + end)


def workbook(parts, size):
    def make(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for number in range(parts):
                packed.writestr(f"{number}.xml", bytes(size))

    return make


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
CASES = {
    "large.toml": (sparse(10 << 30), "is over 128 MiB"),
    "endless.toml": (endless, "is over 128 MiB"),
    "tables.toml": (text("a = [", "{},", 3 << 20, "]"), "the limits for a spec"),
    "values.toml": (text("a = [", "1,", 9 << 20, "]"), "the limits for a spec"),
    "lists.toml": (text("a = ", "[", 5000), "nested too deeply"),
    "closed lists.toml": (text("a = ", "[", 200, "]" * 200), "nested too deeply"),
    "key.toml": (text("a", ".a", 400_000, " = 1"), "nested too deeply"),
    "quoted key.toml": (text("[a", ' . "\\"".\'\'', 100_000, "]"), "nested too deeply"),
    "large.log": (sparse(10 << 30), "is over 256 MiB"),
    "endless.log": (endless, "is over 256 MiB"),
    "digits.log": (text("a\n1\n", "1", 130_000, "x"), "is not a number"),
    "cell.log": (text("a\n1\n", "1", 200_000), "field larger than"),
    "cells.csv": (text("", "1," * 999 + "1\n", 17_000), "cells, the limit"),
    "lines.csv": (text("source,target,weight\n", "a,b,1\n", 3 << 20), "lines, the limit"),
    "large.mmp": (sparse(10 << 30), "is over 32 MiB"),
    "deep.mmp": (text("", "<a>", 100_000), "nested over 32 deep"),
    "deep.json": (text("", "[", 100_000), "nested over 32 deep"),
    "elements.mmp": (text("<a>", "<b/>", 5 << 20, "</a>"), "elements, the limit"),
    "elements.json": (text("[", "[],", 3 << 20, "1]"), "elements, the limit"),
    "entities.mmp": (
        text(f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]>', "<a>&e10;</a>", 1),
        "DOCTYPE",
    ),
    "packed.xlsx": (workbook(1, 40 << 20), "unpacks to over 32 MiB"),
    "parts.xlsx": (workbook(2000, 1), "parts, the limit"),
}


@pytest.fixture(scope="module")
def reader():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", READER], **pipes) as process:
        yield process


@pytest.mark.parametrize("name", CASES)
def test_an_oversized_file_is_refused(reader, tmp_path, name):
    make, message = CASES[name]
    make(file := tmp_path / name)
    print(file, file=reader.stdin, flush=True)
    answer = reader.stdout.readline()
    file.unlink()
    assert name in answer
    assert message in answer


def test_a_setting_that_nests_too_deeply_is_refused(cli):
    answer = cli("train", "any.toml", "--set", f"task.options{'.a' * 2000}=1")
    assert (answer.status, "nested too deeply" in answer.err) == (2, True)
