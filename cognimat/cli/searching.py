"""The commands that run a spec many times."""

from typing import Annotated

from typer import Option

from cognimat.cli.shared import (
    Json,
    Margin,
    Out,
    Scheduler,
    Seed,
    Seeds,
    Set,
    SpecFile,
    Workers,
    failures,
    flow_of,
)


def evolve(
    spec: SpecFile,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Search for a net's weights, coefficients and structure."""
    flow_of("evolve", spec, out, seed, settings, as_json)(workers=workers, scheduler=scheduler)


def compare(
    spec: SpecFile,
    seeds: Seeds = None,
    margin: Margin = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Tell whether fixed point learns as well as float, and why not."""
    flow = flow_of("compare", spec, out, seed, settings, as_json, reports=("seeds", "margin"))
    flow(seeds=seeds, margin=margin, workers=workers, scheduler=scheduler)


def shrink(
    spec: SpecFile,
    seeds: Annotated[
        int | None, Option(metavar="N", min=4, max=10_000, help="Seeds of the search. Default: 24.")
    ] = None,
    margin: Margin = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Find the cheapest formats that learn as float does."""
    flow = flow_of("shrink", spec, out, seed, settings, as_json, reports=("seeds", "margin"))
    flow(seeds=seeds, margin=margin, workers=workers, scheduler=scheduler)


def sweep(
    spec: SpecFile,
    over: Annotated[
        list[str] | None, Option(metavar="KEY=A,B,...", help="A key and its values. Repeatable.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, help="Runs at each point. Default: 5.")
    ] = None,
    backend: Annotated[str, Option(metavar="NAME", help="fixed or float.")] = "fixed",
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Score every combination of some keys' values."""
    from cognimat.spec.reader import parse_grid

    with failures(as_json):
        grid = parse_grid(over or ())
    flow = flow_of("sweep", spec, out, seed, settings, as_json, resolved=False)
    flow(grid=grid, backend=backend.lower(), seeds=seeds, workers=workers, scheduler=scheduler)


COMMANDS = (evolve, compare, shrink, sweep)
