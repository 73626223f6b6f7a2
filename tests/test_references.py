"""The reference pages are in step with the schemas, the commands and the Python interface."""

import inspect
import pkgutil
import re
from typing import get_args

import pytest
import typer
from test_docs import PAGES, ROOT

import cognimat
from cognimat import cognitive_map
from cognimat.cli import app
from cognimat.kinds import BUILT_IN, Kind, find_kind
from cognimat.spec.section import Section

COMMANDS = typer.main.get_command(app).commands
COMMON_OPTIONS = {"--out", "--seed", "--set", "--json"}


def text_of(*pages):
    return "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages)


def words_in_code(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))))


def keys_of(annotation, prefix=""):
    for part in get_args(annotation):
        yield from keys_of(part, prefix)
    if inspect.isclass(annotation) and issubclass(annotation, Section):
        for name, field in annotation.model_fields.items():
            yield (key := prefix + (field.alias or name))
            if key != "graph":  # only resolving writes it
                yield from keys_of(field.annotation, f"{key}.")


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@pytest.mark.parametrize("kind", BUILT_IN)
def test_every_key_is_described(kind):
    pages = ["spec", "pins", "motor", "fast", kind]
    pages += ["dynamic-net"] * (kind in ("actor-critic", "ensemble-net"))  # [net], or [evolve]
    words = words_in_code(text_of(*pages))
    assert [k for k in keys_of(find_kind(kind).schema) if k.split(".")[-1] not in words] == []


def test_every_key_in_a_table_exists():
    known = {f".{key}" for kind in BUILT_IN for key in keys_of(find_kind(kind).schema)}
    text = "".join(page.read_text() for page in PAGES).replace(".NAME", "")
    tables = re.findall(r"(?m)^\| (?:key(?: of )?)?(?:`\[([\w.]+)\]`)? \|.*\n((?:\|.*\n)+)", text)
    for section, rows in tables:
        cells = " ".join(row.split("|")[1] for row in rows.splitlines())
        for key in re.findall(r"`([a-z_][\w.]*)`", cells):
            ending = f".{section}.{key}" if section else f".{key}"
            assert any(each.endswith(ending) for each in known), ending
    assert len(tables) > 20


def test_every_command_has_a_row_with_its_options():
    rows = dict(re.findall(r"(?m)^\| `(\w+)([^`]*)`", text_of("commands").partition("\n## ")[0]))
    assert rows.keys() == COMMANDS.keys()
    for name, command in COMMANDS.items():
        options = {option for each in command.params for option in each.opts if "--" in option}
        if "SPEC" in rows[name]:
            assert options >= COMMON_OPTIONS
        expected = options - (COMMON_OPTIONS if "SPEC" in rows[name] else {"--json"})
        assert set(re.findall(r"--[\w-]+", rows[name])) == expected, name


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("actor_critic.agent:ActorCriticAgent", "python"),
        ("dynamic_net.agent:NetAgent", "dynamic-net"),
        ("cognitive_map.agent:MapAgent", "cognitive-map"),
        ("cognitive_map.study:Study", "cognitive-map"),
        ("situational.agent:SituationalAgent", "situational"),
        ("ensemble_net.agent:Memory", "ensemble-net"),
        ("ensemble_net.measures:Measures", "ensemble-net"),
    ],
)
def test_every_member_is_described(name, page):
    members = public(pkgutil.resolve_name(f"cognimat.{name}"))
    assert members - words_in_code(text_of("python", page)) == set()


def test_every_public_name_is_described():
    for names, page in (
        (cognimat.__all__, "python"),
        (cognitive_map.__all__, "cognitive-map"),
        (public(Kind), "new-kind"),
    ):
        assert set(names) - words_in_code(text_of(page)) == set()
    for name in ("load", "resolve", "open", "component"):
        (shown,) = re.findall(rf"\| `{name}\((.*?)\)`", text_of("python"))
        parameters = inspect.signature(getattr(cognimat, name)).parameters
        assert re.findall(r"(?:^| )(\w+)", shown) == list(parameters)


def test_every_listed_block_exists():
    table = text_of("blocks").partition("| in `cognimat.hdl`")[2].partition("\n\n")[0]
    for name in re.findall(r"`(\w+)\.(\w+)`", table):
        assert pkgutil.resolve_name("cognimat.hdl.{}:{}".format(*name)).elaborate
        pkgutil.resolve_name(f"cognimat.golden.{name[0]}")


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w-]+\.md)\)", PAGES[0].read_text().partition("## Manual")[2])
    assert sorted(ROOT / name for name in listed) == PAGES[1:]
