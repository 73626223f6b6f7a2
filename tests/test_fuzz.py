"""Seeded mutations of every kind of input. Each is read, or refused with an `InputError`."""

import io
import json
import random
import re
import tomllib
import zipfile
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest
from support import MOTOR, ROOT, declared

import cognimat
from cognimat import InputError
from cognimat.boards import host, protocol
from cognimat.checkpoint import Checkpoint
from cognimat.kinds import find_kind
from cognimat.spec.cognitive_map.ratings import RatingTable
from cognimat.spec.cognitive_map.reading import read_map
from cognimat.spec.reader import parse_grid, parse_settings
from cognimat.spec.state import state_sha256
from cognimat.spec.table import read_table

TOKENS = [
    *",;\t|\"'\n\r#.-+=[]{}<>/%&?\\ \0\xa0\u202f\u2212\ufeff²٣é",
    *("", "0", "1,234", "1e999", "nan", "9" * 5000, "true", "null", "Total", "H+", "source"),
    *("[]", "{}", "<a/>", "&#0;", "\\ud800", "2026-01-01"),
]
VALUES = [
    *(0, 1, -1, 2, 3, 4097, 2**31, 2**64, 10**400, 0.5, 1e-320, 1e-12, 1e12, 1e308, -1e308),
    *(
        np.inf,
        np.nan,
        True,
        "",
        "x",
        "\0",
        "x:y",
        ":",
        "Q1.1",
        "Q40.8",
        "Q1.47",
        "UQ0.2",
        "Q-40.44",
    ),
    *([], [[]], {}, [{}], {"x": 1}),
]

CONCEPTS = [
    {"id": "1", "name": "a", "x": "4", "y": 5, "relationships": [{"id": "2", "influence": "H+"}]},
    {"id": "2", "name": "b", "preferredState": "1"},
]
SCENARIOS = [{"name": "s", "concepts": [{"id": "1", "influence": "0.5"}]}]
XML = """<?xml version="1.0" encoding="UTF-8"?><mentalmodeler><concepts><concept><id>1</id>
<name>a</name><x>4</x><relationships><relationship><id>1</id><influence>-0.5</influence>
</relationship></relationships></concept></concepts><scenarios><scenario><name>s</name><concepts>
<concept><id>1</id><influence>1</influence></concept></concepts></scenario></scenarios>
</mentalmodeler>"""
MAPS = {
    "edges.csv": 'A title\nsource,target,weight,sign\na,b,0.5,+\nb,"c, d",M-,-\n',
    "matrix.csv": ";a;b;Total\na;0;0,5;0,5\nb;-1;;-1\n",
    "unlabelled.csv": "a,b\n0,1\n1,0\n",
    "json.mmp": json.dumps({"concepts": CONCEPTS, "scenarios": SCENARIOS}),
    "xml.mmp": XML,
}

SPACES = {"inputs": {"low": [-1.0, 0.0], "high": [1.0, 5.0]}, "actions": {"discrete": 3}}
RANGES = {
    "inputs": {"columns": ["a", "b"], "low": 0, "high": 1},
    "decisions": {"low": 0, "high": 1},
}
SPECS = {
    "sparse": {"kind": "actor-critic", "task": SPACES},
    "dense": {"kind": "actor-critic", "task": SPACES, "features": {"encoder": "raw"}},
    "net": {"kind": "dynamic-net", "task": SPACES},
    "map": tomllib.loads(find_kind("cognitive-map").starter),
    "rules": {"kind": "situational", "task": RANGES},
    "ensembles": tomllib.loads(find_kind("ensemble-net").starter),
    "pins": tomllib.loads(MOTOR.read_text()),
}


@pytest.fixture(params=[1, pytest.param(20, marks=pytest.mark.slow)], ids=["short", "long"])
def effort(request):
    return request.param


def mutants(text, count):
    """The text, and then copies with a few words or signs replaced, or the end cut off."""
    draw = random.Random(text)
    yield text
    for _ in range(count):
        parts = re.findall(r"\w+|\W", text)
        for _ in range(draw.choice((1, 1, 2, 4))):
            start, other = draw.randrange(len(parts)), draw.randrange(len(parts))
            new = draw.choice([draw.choice(TOKENS), "".join(parts[other:][: draw.randint(1, 8)])])
            parts[start : start + draw.choice((0, 1, 1, 1, 3, len(parts)))] = [new]
        yield "".join(parts)


def outcomes(read, cases):
    """What was read. Some cases must be read and some refused, or they reach too little."""
    results, refusals = [], 0
    for case in cases:
        try:
            results.append(read(case))
        except InputError as error:
            refusals += bool(str(error))
        except Exception as error:
            error.add_note(f"on {case!r:.2000}")
            raise
    assert results
    assert refusals
    return results


def saved(file, content):
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def check_map(drawn):
    assert {name for edge in drawn.edges for name in edge} <= set(drawn.names)
    assert not np.isinf(list(drawn.edges.values())).any()
    json.dumps(drawn.keys(), ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "text", ['t,a,b\ns,m,V\n0,1.5,"2,000.5"\n1,,-3e2\n', "b;a\n1,5;1.000\n2;NA"]
)
def test_a_table(tmp_path, effort, text):
    def read(text):
        table = read_table(saved(tmp_path / "log.csv", text), ["a", "b"], labelled=True)
        columns = np.column_stack([table.numbers(name) for name in "ab"])
        assert (len(columns), np.isinf(columns).any()) == (len(table.lines), False)

    outcomes(read, mutants(text, 200 * effort))


@pytest.mark.parametrize("name", MAPS)
def test_a_map(tmp_path, effort, name):
    cases = mutants(MAPS[name], 200 * effort)
    outcomes(lambda text: check_map(read_map(saved(tmp_path / name, text))), cases)


def test_a_workbook(tmp_path, effort):
    book, whole = openpyxl.Workbook(), io.BytesIO()
    for row in ([None, "a", "b"], ["a", 0, 0.5], ["b", "H-", None]):
        book.active.append(row)
    book.save(whole)
    with zipfile.ZipFile(whole) as packed:
        parts = {name: packed.read(name).decode() for name in packed.namelist()}

    def read(changed):
        with zipfile.ZipFile(file := tmp_path / "map.xlsx", "w") as packed:
            for name, text in (parts | changed).items():
                packed.writestr(name, text)
        check_map(read_map(file))

    names = ("xl/worksheets/sheet1.xml", "xl/workbook.xml")
    outcomes(read, ({n: text} for n in names for text in mutants(parts[n], 30 * effort)))


def test_a_rating(effort):
    table = RatingTable(0.0, 400.0, "more")
    words = ("very high", "+4,5 % of range", "12% better", "slightly worse")
    cases = (text for word in words for text in mutants(word, 100 * effort))
    for least, expected, most in outcomes(lambda text: table.level(text, 100.0), cases):
        assert -1e15 < least <= expected <= most < 1e15


def test_a_setting(effort):
    def read(text):
        with suppress(InputError):
            assert all(parse_grid([text]).values())
        return declared().changed(parse_settings([text]))

    texts = ("features.tiles=[8, 8]", "numbers.weight=Q6.10", "task.options={a=[b, 1]}")
    outcomes(read, (text for each in texts for text in mutants(each, 15 * effort)))


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("cognimat/*/starter.toml")), ids=lambda p: p.parent.name
)
def test_the_text_of_a_spec(tmp_path, effort, path):
    cases = mutants(re.sub("#.*", "", path.read_text()), 100 * effort)
    outcomes(lambda text: cognimat.load(saved(tmp_path / "spec.toml", text)), cases)


def places(data, path=()):
    """Every key, and the first entry of every list."""
    entries = data.items() if isinstance(data, dict) else enumerate(data[:1])
    for key, value in entries:
        yield (*path, key)
        yield from places(value, (*path, key)) if isinstance(value, dict | list) else ()


def with_value(data, whole, path, value):
    """`data` with one value changed. What it lacks on the way comes from the `whole` spec."""
    key, *rest = path
    copy = data.copy()
    if rest:
        part = whole[key]
        own = data.get(key, {}) if isinstance(data, dict) and isinstance(part, dict) else part
        value = with_value(own if type(own) is type(part) else part, part, rest, value)
    copy[key] = value
    return copy


@pytest.mark.parametrize("name", SPECS)
def test_the_values_of_a_spec(effort, name):
    def read(case):
        spec = cognimat.resolve(cognimat.load(with_value(SPECS[name], whole, *case)))
        find_kind(spec.kind).layout(spec).state.initial()

    whole = cognimat.resolve(cognimat.load(SPECS[name])).everything()
    whole.pop("graph", None)
    cases = [(path, value) for path in places(whole) for value in VALUES]
    outcomes(read, random.Random(name).sample(cases, min(len(cases), 100 * effort**2)))


def test_a_checkpoint_is_refused_or_else_unchanged(tmp_path, effort):
    file = ROOT / "tests" / "stored" / "format-1.safetensors"
    whole, draw = file.read_bytes(), random.Random(0)

    def read(change):
        content = bytearray(whole)
        content[change[0]] ^= change[1]
        loaded = Checkpoint.load(saved(tmp_path / "saved", bytes(content)))
        return loaded.spec.given(), loaded.steps, *map(state_sha256, (loaded.state, loaded.task))

    flips = [(draw.randrange(len(whole)), 1 << draw.randrange(8)) for _ in range(200 * effort)]
    assert all(each == read((0, 0)) for each in outcomes(read, [(0, 0), *flips]))


def test_noise_on_the_link_hides_no_reply_and_makes_none(effort):
    draw, frames, waiting = random.Random(0), protocol.Frames(9, 8, 0x1234), bytearray()

    def write(request):
        reply = host._frame(bytes([request[0] | protocol.GREETED]) + request[1:9])
        if request[0] & 3 == protocol.HELLO:
            reply = host._frame(reply[:1] + frames.fingerprint.to_bytes(8, "little"))
        spoilt = bytearray(reply[: draw.randint(1, len(reply))])
        spoilt[draw.randrange(len(spoilt))] ^= 1 << draw.randrange(8)
        waiting.extend(draw.randbytes(draw.randrange(20)) + spoilt + reply)

    def read(count):
        taken = bytes(waiting[: draw.randint(1, count)])
        del waiting[: len(taken)]
        return taken

    link = host.Host(SimpleNamespace(write=write, read=read, in_waiting=0), frames, clock=lambda: 0)
    words = [draw.getrandbits(64) for _ in range(200 * effort)]
    assert [link.request(protocol.READ, word) for word in words] == words
