"""Tables as people save them, and the predictor that learns from one."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, resolved, score_after, write

import cognimat
from cognimat.errors import InputError
from cognimat.spec.table import read_table
from cognimat.tasks.log import read_log

CLEAN = "date,flow,Level\n" + "".join(
    f"2026-03-{d + 1:02},{d % 5 * 0.25},{1200.5 + d % 7}\n" for d in range(24)
)
SPEC = """
kind = "actor-critic"
task = { csv = "log.csv", inputs = ["flow", "Level"], reward = "Level", steps = 500 }
"""


def read(text):
    Path("log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_log(cognimat.load(write(SPEC)).task, None, [])


@pytest.mark.parametrize(
    "save",
    [
        lambda t: t.replace(",", ";").replace(".", ","),
        lambda t: t.replace(",", "\t").replace(".", ","),
        lambda t: t.replace(",", ";").replace(".", ",").replace(";12", ";1.2"),
        lambda t: re.sub(r"1(2\d\d\.5)", r'"1,\1"', t),
        lambda t: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', t),
        lambda t: t.replace(",", ";").replace(".", ",").replace(";12", ";1\xa02"),
        lambda t: t.replace(",", ";").replace(".", ",").replace(";12", ";1\u202f2"),
        lambda t: t.upper().replace(",", " , "),
        lambda t: "\ufeff" + t.replace("\n", "\r\n"),
        lambda t: "Plant 7, exported on Monday\n\n" + t.replace("\n", "\n,,\n\n"),
        lambda t: t.replace("\n", ",,\n"),
        lambda t: t.replace("\n", "\n,m3/h,mm\n", 1) + "Total,12,28900\n",
    ],
    ids=range(12),
)
def test_a_table_reads_alike_however_it_was_saved(cli, save):
    clean = read(CLEAN).inputs
    assert clean[3].tolist() == [0.75, 1203.5]
    assert np.array_equal(read(save(CLEAN)).inputs, clean)


def test_a_gap_holds_the_last_value_and_is_counted(cli):
    log = read(
        CLEAN.replace("01,0.0", "01,").replace("04,0.75", "04,NA").replace("05,1.0,1204.5", "05")
    )
    assert log.inputs[:5].tolist() == [
        [0.25, 1201.5],
        [0.5, 1202.5],
        *[[0.5, 1203.5]] * 2,
        [0, 1205.5],
    ]
    answer = cli("train", "tiny.toml", "--json")
    assert (answer.json["rows"], answer.json["gaps"]) == (23, 4)
    assert "4 gaps" in answer.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("flow", "flows"), "has no column 'flow'; did you mean 'flows'?"),
        (CLEAN.replace("date", "FLOW"), "has two columns named 'flow'"),
        (CLEAN.replace("03,0.5", "03,off"), "line 4, column flow: 'off' is not a number"),
        (CLEAN.replace("03,0.5", "03,inf"), "line 4, column flow: 'inf' is not a number"),
        (CLEAN.replace(".", ","), "line 2: has 5 cells, and the header has 3"),
        (re.sub(r"1(2\d\d)\.5", r'"1,\1"', CLEAN), "may be a decimal or a number of thousands"),
        (CLEAN[:100], "usable rows; log at least 16"),
        (CLEAN.encode("utf-16"), "is not UTF-8 text"),
        ("", "has no column 'flow'"),
    ],
    ids=range(9),
)
def test_a_table_that_cannot_be_read_names_the_cause(cli, content, message):
    Path("log.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    answer = cli("train", write(SPEC))
    assert answer.status == 2
    assert answer.err.startswith("error: log.csv: ")
    assert message in answer.err


def test_the_score_is_the_explained_variance_of_the_last_quarter(cli):
    spec = resolved(ROOT / "examples" / "predict.toml")
    result = cli("train", spec.file, "--json").json
    agent, log = (
        cognimat.open(spec, checkpoint=result["checkpoint"]),
        read_log(spec.task, spec.file, []),
    )
    agent.freeze()
    predictions = np.array([agent.step(x, 0.0) for x in log.inputs[900:]])
    signal = np.append(log.rewards[900:, 0], np.full(400, log.rewards[900:].mean()))
    returns = np.array([signal[t + 1 : t + 400] @ 0.9 ** np.arange(399) for t in range(300)])
    assert result["score"] == pytest.approx(1 - np.var(returns - predictions) / np.var(returns))
    assert result["score"] > 0.8
    assert predictions.mean() == pytest.approx(returns.mean(), rel=0.05)
    assert score_after(spec, spec.task.steps, fixed=False) == pytest.approx(
        result["score"], abs=0.01
    )


def test_a_wild_reading_of_an_input_does_not_spoil_the_rest(cli):
    rows = (ROOT / "examples" / "room.csv").read_text().splitlines()
    rows[100] = re.sub(",[^,]*", ",-9999", rows[100], count=1)
    write("\n".join(rows), "room.csv")
    result = cli("train", write((ROOT / "examples" / "predict.toml").read_text()), "--json").json
    assert result["score"] > 0.8
    assert result["counters"]["clipped"] > 0


def test_points_are_thousands_where_the_file_has_decimal_commas(cli):
    rows = "".join(f"0,{n + 1};{'1.250' if n else '998'}\n" for n in range(20))
    assert read("flow;Level\n" + rows).inputs[:2].tolist() == [[0.1, 998], [0.2, 1250]]


def test_a_row_that_is_commented_out_is_skipped(cli):
    assert len(read(CLEAN.replace("2026-03-05", "#2026-03-05")).inputs) == 23


def test_an_open_quotation_in_any_column_is_refused(cli):
    Path("log.csv").write_text(CLEAN.replace("2026-03-20", '"valve stuck'))
    assert "line 21: opens a quotation" in cli("train", write(SPEC)).err


def test_a_wild_value_to_predict_is_pointed_out(cli):
    Path("log.csv").write_text(CLEAN.replace("23,0.5,1201.5", "23,0.5,-9999"))
    assert "-9999 on line 24" in cli("train", write(SPEC)).err


def test_a_trained_predictor_opens_without_its_log(cli):
    read(CLEAN)
    saved = cli("train", "tiny.toml", "--json").json["checkpoint"]
    Path("log.csv").unlink()
    assert cognimat.open("tiny.toml", checkpoint=saved).reset([0.5, 1203]) == pytest.approx(
        12035, abs=20
    )


@pytest.mark.parametrize("label", ["min", "#4"])
def test_a_labelled_case_is_never_taken_for_a_total_or_a_comment(tmp_path, label):
    (file := tmp_path / "cases.csv").write_text(f"case,x,y\nidle,1,2\n{label},3,4\n# a remark\n")
    with pytest.raises(InputError, match=f"line 3: starts with '{label}'"):
        read_table(file, ["x", "y"], labelled=True)
    assert read_table(file, ["x", "y"]).lines == [2]
