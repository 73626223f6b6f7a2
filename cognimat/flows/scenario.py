"""`cognimat scenario`: what impulses and clamps do to a cognitive map."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cognimat.cognitive_map.findings import ending, findings
from cognimat.cognitive_map.study import Study
from cognimat.errors import InputError, suggest
from cognimat.files import replace_keeping
from cognimat.report.tables import aligned, csv_of, printable, table_of
from cognimat.spec.cognitive_map.reading import spare_inputs
from cognimat.spec.cognitive_map.schema import Scenario
from cognimat.spec.schema import Spec
from cognimat.spec.table import plain

_SHOWN = 20


def scenario(
    spec: Spec,
    out: Path,
    *,
    name: str | None = None,
    clamp: Mapping[str, Any] | None = None,
    impulse: Mapping[str, Any] | None = None,
    backend: str = "float",
) -> dict[str, Any]:
    """The one that `clamp` and `impulse` make up; else the spec's that is named; else all."""
    spare_inputs(spec, out / "scenarios.csv")
    studies = {backend: Study(spec, backend)}
    ideal, fixed = (studies.get(each) or Study(spec, each) for each in ("float", "fixed"))
    chosen = list(ideal.scenarios())
    if clamp or impulse:
        chosen = [
            Scenario(name=name or "scenario", clamp={**(clamp or {})}, impulse={**(impulse or {})})
        ]
    elif name is not None:
        known = [each.name for each in chosen]
        if not (chosen := [each for each in chosen if plain(each.name) == plain(name)]):
            hint = suggest(name, known) if known else "add [[scenarios]], or give --clamp"
            raise InputError(f"there is no scenario '{name}'; {hint}", key="--name")
    result = findings(ideal, fixed, chosen, backend)
    records = [
        {"scenario": each["name"], "status": each["status"], **concept}
        for each in (result["baseline"], *result["scenarios"])
        for concept in each["concepts"]
    ]
    replace_keeping(out / "scenarios.csv", csv_of(table_of(records)).encode())
    return result | {"table": str(out / "scenarios.csv")}


def lines(r: dict[str, Any]) -> Iterator[str]:
    for each in (r["baseline"], *r["scenarios"]):
        yield f"{printable(each['name'])}: {ending(each)}"
        columns = ["name", "baseline", "least", "expected", "most", "word", "change_word"]
        if each is r["baseline"]:
            if r["scenarios"]:
                continue
            columns = ["name", "least", "expected", "most", "word"]
        moved = sorted(
            each["concepts"], key=lambda concept: -round(abs(concept["change_share"]), 6)
        )
        headings = [{"name": "", "word": "", "change_word": ""}.get(key, key) for key in columns]
        rows = ([_shown(concept[key]) for key in columns] for concept in moved[:_SHOWN])
        yield from (f"  {line}" for line in aligned([headings, *rows]))
        if len(moved) > _SHOWN:
            yield f"  and {len(moved) - _SHOWN:,} more"
    yield r["table"]


def _shown(cell: Any) -> Any:
    return round(cell, 9) + 0.0 if isinstance(cell, float) else cell
