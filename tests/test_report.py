"""The report, in a real browser."""

import os
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright
from support import ROOT, write

#: It would run if any of it were taken as markup.
NAME = "<img src=x onerror=\"document.title='run'\"> $\\frac$"
PHONE = {"width": 360, "height": 740}


@pytest.fixture
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        (pytest.fail if os.environ.get("COGNIMAT_REQUIRE_TOOLS") else pytest.skip)("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.verilator
def test_the_report_in_chromium(cli, browser):
    write((ROOT / "examples" / "room.csv").read_text(), f"{NAME}.csv")
    keys = (
        'kind = "dynamic-net"\ntask = { inputs = ["heater", "room"], target = "room", steps = 999 }'
    )
    spec = write(f'{keys}\nevolve.evaluations = 200\nhardware.board = "icebreaker"', f"{NAME}.toml")
    answer = cli(
        "run", spec, "--set", f"task.csv={NAME}.csv", "--seeds", 4, "--workers", 1, "--json"
    )
    assert answer.status == 0, answer.err
    report = Path(shutil.copy(answer.json["report"], "sent alone.html")).absolute()

    page, complaints, requests = browser.new_page(viewport=PHONE), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    for details in page.locator("summary").all():
        details.click()
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]

    assert page.locator("h1").inner_text() == NAME
    assert page.title().startswith(NAME)
    assert page.locator("img, script").count() == 0
    assert f"{NAME}.csv" in page.locator("body").inner_text()
    verdict = page.locator("#verdict")
    assert verdict.text_content() == answer.json["compare"]["verdict"]
    assert verdict.evaluate("e => e.getBoundingClientRect().bottom + scrollY") < PHONE["height"] / 2
    command = shlex.split(page.locator("#command").inner_text())
    assert command == ["cognimat", "run", spec, "--seeds=4", "--set", f"task.csv={NAME}.csv"]

    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    sizes = page.locator("svg text").evaluate_all(
        "all => all.map(t => parseFloat(getComputedStyle(t).fontSize)"
        " * Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b))"
    )
    assert min(sizes) >= 8.5  # pixels

    links = page.locator("figcaption a").all()
    assert len(links) == 12
    for link in links[:4]:
        with page.expect_download() as download:
            link.click()
        beside = (
            Path(answer.json["report"]).with_name("report-figures")
            / download.value.suggested_filename
        )
        assert download.value.path().read_bytes() == beside.read_bytes()
    for file in beside.parent.glob("*.svg"):
        assert ElementTree.parse(file).getroot().tag.endswith("svg")
