"""The commands for cognitive maps."""

from typing import Annotated, Any

from typer import Option

from cognimat.cli.shared import Json, Out, Seed, Set, SpecFile, failures, flow_of
from cognimat.errors import InputError


def scenario(
    spec: SpecFile,
    clamp: Annotated[
        list[str] | None,
        Option(metavar="CONCEPT=VALUE", help="Hold it at a number, a word or +N%. Repeatable."),
    ] = None,
    impulse: Annotated[
        list[str] | None, Option(metavar="CONCEPT=VALUE", help="Move it once. Repeatable.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="One of the spec's. Default: all.")
    ] = None,
    backend: Annotated[str, Option(metavar="NAME", help="float or fixed.")] = "float",
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Tell what impulses and clamps do to a cognitive map."""
    with failures(as_json):
        actions = {"clamp": _actions(clamp, "--clamp"), "impulse": _actions(impulse, "--impulse")}
    flow = flow_of("scenario", spec, out, seed, settings, as_json)
    flow(name=name, backend=backend.lower(), **actions)


def _actions(texts: list[str] | None, option: str) -> dict[str, Any]:
    from cognimat.spec.reader import parse_settings

    actions = {}
    for text in texts or ():
        concept, _, value = text.rpartition("=")
        if not concept.strip() or concept in actions:
            raise InputError(f"give each concept once, like Cost=-4%, got {text!r}", key=option)
        actions[concept] = parse_settings([f"value={value}"])["value"]
    return actions


def fit(
    spec: SpecFile, out: Out = None, seed: Seed = None, settings: Set = None, as_json: Json = False
) -> None:
    """Reconstruct a cognitive map's weights from its log."""
    flow_of("fit", spec, out, seed, settings, as_json)()


def analyse(
    spec: SpecFile, out: Out = None, seed: Seed = None, settings: Set = None, as_json: Json = False
) -> None:
    """Rank a cognitive map's concepts, and propose a hierarchy."""
    flow_of("analyse", spec, out, seed, settings, as_json)()


COMMANDS = (scenario, fit, analyse)
