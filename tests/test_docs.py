"""The manual's examples run, and its links lead somewhere."""

import doctest
import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
from support import ROOT, write

import cognimat
from cognimat.cli import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL, NEW_KIND = (ROOT / "docs" / f"{name}.md" for name in ("tutorial", "new-kind"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


@pytest.mark.verilator
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p != NEW_KIND], ids=lambda p: p.name
)
def test_the_python_examples_run(page, cli, capsys):
    Path("examples").symlink_to(ROOT / "examples")
    for code in blocks(page, "python"):
        exec(code, {})
        assert capsys.readouterr().out


@pytest.mark.verilator
@pytest.mark.parametrize(
    "skipped", [("compare", "run"), pytest.param((), marks=pytest.mark.slow)], ids=["quick", "all"]
)
def test_the_tutorial_prints_what_it_shows(cli, skipped):
    write(*blocks(TUTORIAL, "toml"), "pole.toml")
    for block in blocks(TUTORIAL, "console"):
        command, _, shown = block.partition("\n")
        if (words := shlex.split(command)[2:])[0] not in skipped:
            answer = cli(*words)
            printed = answer.out + (answer.err.splitlines(True)[-1] if answer.status else "")
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_the_page_on_adding_a_kind_is_the_example():
    example = ROOT / "examples" / "lms"
    files = [example / "pyproject.toml", *example.glob("cognimat_lms/*.py")]
    shown = blocks(NEW_KIND, "toml") + blocks(NEW_KIND, "python")
    assert sorted(shown) == sorted(file.read_text() for file in files)


@each_page
def test_the_commands_parse_and_the_specs_load(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"(?m)^cognimat (.*)", "".join(blocks(page, "sh"))):
        name, *words = shlex.split(line, comments=True)
        commands[name].make_context(name, words)
    for spec in map(tomllib.loads, blocks(page, "toml")):
        if "kind" in spec:
            cognimat.load(spec)


@each_page
def test_links_and_names_lead_somewhere(page):
    text = page.read_text()
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    for path in re.findall(r"(?<![\w/])(?:benchmarks|examples|tests|hdl|sim)/[\w/.-]*\w", text):
        assert (ROOT / path).exists(), path
    for name in re.findall(r"`(cognimat(?:\.\w+)+)", text):
        pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", ["README.md", "docs/boards.md"])
def test_untried_boards_are_marked(page):
    assert "No bitstream has been tried on a physical board" in (ROOT / page).read_text()
