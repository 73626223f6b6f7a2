"""Maps from Mental Modeler, CSV and workbooks: as people save them, and as nobody should."""

import io
import json
import math
import zipfile
from pathlib import Path

import networkx as nx
import openpyxl
import pytest

import cognimat
from cognimat import InputError
from cognimat.cognitive_map import (
    centrality,
    compose,
    from_networkx,
    hierarchy,
    map_of,
    read_map,
    to_networkx,
)
from cognimat.spec.cognitive_map import markup

EDGES = {("Rain", "Crop"): 0.62, ("Crop", "Price"): -0.25, ("Price", "Crop"): 1.0}
MATRIX = ",Rain,Crop,Price\nRain,0,0.62,0\nCrop,0,0,-0.25\nPrice,0,1,0\n"
LIST = "source,target,weight\nRain,Crop,0.62\nCrop,Price,-0.25\nPrice,Crop,1\n"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="map.csv", sheet=None):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_map(name, sheet)


def model(weights=("0.62", "-0.25", "1"), names=("Rain", "Crop", "Price")):
    ids, targets = ("7", "x", "2"), ("x", "2", "x")
    concepts = [
        {"id": id_, "name": name, "x": "1", "y": "2", "preferredState": "-1" * (id_ == "2")}
        | {"relationships": [{"id": target, "influence": weight}]}
        for id_, name, target, weight in zip(ids, names, targets, weights, strict=True)
    ]
    clamps = [{"id": id_, "influence": x} for id_, x in zip(ids, ("H-", "", "0"), strict=True)]
    return {"concepts": concepts, "scenarios": [{"name": "Drought", "concepts": clamps}]}


def xml_of(tag, node):
    if isinstance(node, str):
        return f"<{tag} ><![CDATA[{node}]]></{tag}>"
    children = node.items() if isinstance(node, dict) else ((tag[:-1], each) for each in node)
    return f"<{tag} >{''.join(xml_of(*child) for child in children)}</{tag}>"


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Expert {number}")
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def repacked(part, change):
    """A sound workbook with one part changed."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(CELLS))) as old:
        with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if part in name else old.read(name))
    return saved.getvalue()


CELLS = [
    ["The farm"],
    [],
    [None, "Effect of", "Rain", "Crop", "Price"],
    [None, "Price", 0, "H+"],
    [None, "Rain", None, 0.62],
    [None, "Crop", 0, 0, "-0,25"],
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(model()),
        json.dumps(model((0.62, -0.25, 1))),
        xml_of("mentalmodeler", model()),
        "\ufeff<?xml version='1.0'?>" + xml_of("mentalModeler", model(("M+", "L-", "H+"))),
    ],
    ids=["json", "json with numbers", "xml", "older xml with symbols"],
)
def test_every_save_of_mental_modeler_gives_one_map(content):
    drawn = read(content, "map.MMP")
    assert (drawn.names, drawn.edges) == (["Rain", "Crop", "Price"], EDGES)
    assert drawn.scenarios == {"Drought": {"Rain": -1}}
    assert drawn.notes["Price"] == {"place": [1, -2], "better": "less"}


def test_concepts_that_differ_by_a_space_stay_two():
    drawn = read(json.dumps(model(names=("Fire", "Crop", "Fire "))), "map.mmp")
    assert drawn.edges == {
        ("Fire", "Crop"): 0.62,
        ("Crop", "Fire (3)"): -0.25,
        ("Fire (3)", "Crop"): 1,
    }


@pytest.mark.parametrize(
    "content",
    [
        MATRIX,
        ",Rain,Crop,Price\nPrice,0,1,0\nRain,0,0.62,0\nCrop,0,0,-0.25\n",  # rows in another order
        "\ufeffFarm\r\n\r\nx; Rain;Crop;Price\r\nRAIN;;0,62;\r\ncrop ;0;0;−0,25\r\nPrice;-;H+;\r\n",
        MATRIX.replace(",", "\t") + "Total\t0\t1.62\t-0.25\nDrawn in May\n",
        MATRIX[1:],  # from R's write.table
        "Rain,Crop,Price\n0,0.62,0\n0,0,-0.25\n0,1,0\n",  # as R's fcm takes it
        ",Rain,Crop,Price\n0,0,0.62,0\n1,0,0,-0.25\n2,0,1,0\n",  # from pandas
        LIST,
        "Notes;Weight;To;From\n;M+;Crop;Rain\n;-0,25;Price;crop\n;;;\nsure;1;Crop;Price\n",
    ],
)
def test_tables_as_people_save_them(content):
    assert read(content).edges == EDGES


def test_a_workbook():
    assert read(workbook(CELLS), "map.xlsx").edges == EDGES
    both = workbook([["Notes", "on it"]], CELLS)
    assert read(both, "map.xlsx", "expert 1").edges == EDGES
    with pytest.raises(InputError, match="set `sheet` to one of: Expert 0, Expert 1"):
        read(both, "map.xlsx")


LAUGHS = '<!DOCTYPE m [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;&a;">]><m>&b;</m>'
OUTSIDE = '<!DOCTYPE m [<!ENTITY x SYSTEM "beside.txt">]><m>&x;</m>'
REFUSED = [
    ("csv", MATRIX.replace("\nCrop", "\nCorp"), "line 3: 'Corp' is not among the columns; did"),
    ("csv", MATRIX.replace("Rain,0,0.62,0\n", ""), "has a column for 'Rain' and no row"),
    ("csv", MATRIX + "rain,0,0,0\n", "line 5: is a second row for 'rain'"),
    ("csv", MATRIX.replace("0,0.62", "0.62"), "line 2: has too few cells"),
    ("csv", MATRIX.replace("0.62", "0,62"), "line 2: has a cell under no concept"),
    ("csv", MATRIX.replace("0.62", "strong"), "line 2, column 'Crop': 'strong' is no weight"),
    ("csv", LIST + "Rain,Crop,0.5\n", "line 5: gives the edge from 'Rain' to 'Crop' a second"),
    ("csv", LIST + "Rain,Price,\n", "line 5: '' is no weight"),
    ("csv", LIST + "Rain,Price,1e99\n", "line 5: '1e99' is no weight"),
    ("csv", LIST + "Rain.,Price,1\n", "has 'Rain' and 'Rain.'; spell them alike"),
    ("csv", LIST + "Rain\u200b,Price,1\n", "has 'Rain' and 'Rain\\u200b'; spell them alike"),
    ("csv", LIST + "# Rain,Price,1\n", "has 'Rain' and '# Rain'; spell them alike"),
    ("csv", "from,to,Polarity,strength\na,b,+,1\nb,c,-,1\n", "line 3: has a negative sign beside"),
    ("csv", ",a,b,Total\na,0,1,1\nb,0,0,0\nTotal,0,1,1\n", "a row and a column of 'Total'"),
    ("csv", "0,1\n1,0\n", "is neither a matrix"),
    ("csv", "", "is neither a matrix"),
    ("csv", MATRIX.encode("utf-16"), "is not UTF-8"),
    ("xls", "", "save it as .xlsx"),
    ("mmp", json.dumps(model(("", "1", "1"))), "the edge from 'Rain' to 'Crop': '' is no weight"),
    ("mmp", json.dumps(model()).replace('"7"', '"x"'), "concept 2: has the id 'x' of another"),
    ("mmp", json.dumps(model()).replace('"2", "inf', '"9", "inf'), "leads to the id '9'"),
    ("mmp", '{"concepts": [1]}', "concepts: is not a list of entries"),
    ("mmp", "[]", "has no concepts"),
    ("mmp", "<a><b></a>", "is not valid XML"),
    ("mmp", LAUGHS, "has a DOCTYPE"),
    ("mmp", OUTSIDE.encode("utf-16"), "has a DOCTYPE"),
    ("mmp", "<a>" * 100_000, "is nested over 32 deep"),
    ("mmp", "[" * 40 + "]" * 40, "is nested over 32 deep"),
    ("mmp", "[" * 100_000, "is nested over 32 deep"),
    ("mmp", lambda: "<a>" + "<b/>" * (1 << 22), "has over 2,097,152 elements"),
    ("mmp", lambda: " " * (markup.MAX_BYTES + 1), "is over 32 MiB"),
    ("xlsx", MATRIX, "no workbook"),
    ("xlsx", lambda: workbook(CELLS)[:-200], "no workbook"),
    ("xlsx", lambda: workbook([*CELLS[:-1], [None, "Crop", "=1/4"]]), "cell C6: has a formula"),
    ("xlsx", lambda: repacked("sheet2", lambda _: LAUGHS), "has a DOCTYPE"),
    ("xlsx", lambda: repacked("workbook.xml", lambda _: OUTSIDE), "has a DOCTYPE"),
    ("xlsx", lambda: repacked("styles", lambda _: "<a>" * 99), "is nested over 32 deep"),
    ("xlsx", lambda: repacked("theme", lambda old: old + b" " * (1 << 25)), "unpacks to over 32"),
    (
        "xlsx",
        lambda: repacked("sheet2", lambda old: old.replace(b'row r="6"', b'row r="9999999999"')),
        "cells or 1,048,576 rows",
    ),
]


@pytest.mark.parametrize(("suffix", "content", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_bad_file_is_refused_with_its_cause(suffix, content, message):
    with pytest.raises(InputError) as refusal:
        read(content() if callable(content) else content, f"map.{suffix}")
    assert str(refusal.value).startswith(f"map.{suffix}: ")
    assert message in str(refusal.value)


def test_to_and_from_networkx():
    drawn = read(json.dumps(model(("?", "L-", "0"))), "map.mmp")
    graph = to_networkx(drawn)
    assert (graph["Crop"]["Price"]["weight"], graph.nodes["Price"]["better"]) == (-0.25, "less")
    back = from_networkx(graph)
    assert (back.keys(), back.notes) == (drawn.keys(), drawn.notes)
    through = map_of(cognimat.load({"kind": "cognitive-map", "map": back.keys()}))
    assert math.isnan(through.edges["Rain", "Crop"])
    assert through.keys() == drawn.keys()
    with pytest.raises(InputError, match="`weight` of the edge from 0 to 1: None is no weight"):
        from_networkx(nx.DiGraph([(0, 1)]))


def test_fragments_join_by_name():
    Path("farm.csv").write_text(LIST)
    Path("market.csv").write_text("from,to,weight\ncrop,Price,-0.75\nPrice,Demand,-1\n")
    keys = {"file": ["farm.csv", "market.csv"], "edges": [["Rain", "Crop", 0.5]]}
    keys |= {"fragments": [{"file": "farm.csv", "name": "North", "shared": "price"}]}
    whole = map_of(cognimat.load({"kind": "cognitive-map", "map": keys}))
    assert whole.edges == {
        ("Rain", "Crop"): 0.5,
        ("Crop", "Price"): -0.5,
        ("Price", "Crop"): 1,
        ("Price", "Demand"): -1,
        ("North/Rain", "North/Crop"): 0.62,
        ("North/Crop", "Price"): -0.25,
        ("Price", "North/Crop"): 1,
    }
    groups = [whole.notes[name]["group"] for name in ("Price", "Demand", "North/Crop")]
    assert groups == ["farm", "market", "North"]


def test_clustering_finds_the_fragments_again():
    clique = from_networkx(nx.DiGraph((a, b, {"weight": -0.5}) for a in "abcd" for b in "abcd"))
    whole = compose(*(clique.under(name) for name in "XYZ"))
    whole.edges |= {("X/a", "Y/a"): 0.25, ("X/b", "Y/b"): 0.125, ("Y/a", "Z/a"): -0.25}
    top = hierarchy(whole)[-1]
    assert sorted(map(sorted, top["groups"].values())) == [
        [f"{name}/{letter}" for letter in "abcd"] for name in "XYZ"
    ]
    assert top["edges"] == [["X/a", "Y/a", 0.375], ["Y/a", "Z/a", -0.25]]


def test_names_stay_text_in_the_tables_and_come_back(cli):
    Path("m.csv").write_text(LIST.replace("Rain", "=cmd()\x1b[2J"))
    Path("m.toml").write_text('kind = "cognitive-map"\nmap.file = "m.csv"')
    answer = cli("analyse", "m.toml")
    assert (answer.status, "\x1b" in answer.out) == (0, False)
    assert "\n'=cmd()" in Path("build/m/edges.csv").read_text()
    assert read_map("build/m/edges.csv") == read_map("m.csv")
    first = cli("analyse", "m.toml", "--json").json["centrality"][0]
    assert (first["name"], first["indegree"], first["outdegree"]) == ("Crop", 1.62, 0.25)


@pytest.mark.parametrize(
    ("command", "name"), [("analyse", "edges"), ("scenario", "scenarios"), ("fit", "fitted")]
)
def test_no_command_writes_over_the_map(cli, command, name):
    Path(f"{name}.csv").write_text(LIST)
    Path("m.toml").write_text(f'kind = "cognitive-map"\nmap.file = "{name}.csv"')
    assert f"{name}.csv: is read by the spec" in cli(command, "m.toml", "--out", ".").err
    assert Path(f"{name}.csv").read_text() == LIST


def test_an_edge_of_unknown_weight_gives_its_concepts_their_roles():
    ranked = centrality(read("source,target,weight\na,b,?\nb,c,1\nc,d,0\n"))
    roles = {row["name"]: row["role"] for row in ranked}
    assert roles == {"a": "driver", "b": "ordinary", "c": "receiver", "d": "isolated"}


def test_a_part_of_a_map_is_never_lost_among_the_others(cli):
    Path("a.csv").write_text(LIST)
    Path("empty.csv").write_text("source,target,weight\n")
    twice = {"fragments": [{"file": "a.csv", "name": name} for name in ("farm", "Farm")]}
    for keys, message in ((twice, "rename one"), ({"file": ["a.csv", "empty.csv"]}, "no concepts")):
        with pytest.raises(InputError, match=message):
            cognimat.resolve(cognimat.load({"kind": "cognitive-map", "map": keys}))
