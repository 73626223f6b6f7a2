"""`cognimat analyse`: a cognitive map's centrality, and a hierarchy that clustering proposes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cognimat.cognitive_map.structure import centrality, hierarchy, map_of
from cognimat.files import replace_keeping
from cognimat.report.tables import aligned, csv_of, printable, table_of
from cognimat.spec.cognitive_map.reading import spare_inputs
from cognimat.spec.schema import Spec

_SHOWN = 10


def analyse(spec: Spec, out: Path) -> dict[str, Any]:
    drawn = map_of(spec)
    ranked, levels = centrality(drawn), hierarchy(drawn, spec.seed)
    rows = {row["name"]: row for row in ranked}
    for name, note in drawn.notes.items():
        rows[name] |= {"fragment": note["group"]} if "group" in note else {}
    for number, level in enumerate(levels, 1):
        for head, members in level["groups"].items():
            for name in members:
                rows[name][f"level {number}"] = head
    tables = {
        out / "concepts.csv": table_of(ranked),
        out / "edges.csv": [["source", "target", "weight"], *drawn.keys()["edges"]],
    }
    spare_inputs(spec, *tables)
    for path, table in tables.items():
        replace_keeping(path, csv_of(table).encode())
    return {
        "concepts": len(drawn.names),
        "edges": len(drawn.edges),
        "density": len(drawn.edges) / len(drawn.names) ** 2,
        "centrality": ranked,
        "hierarchy": levels,
        "files": list(map(str, tables)),
    }


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"{r['concepts']:,} concepts and {r['edges']:,} edges, a density of {r['density']:.3g}"
    columns = ("name", "role", "indegree", "outdegree", "centrality")
    rows = ([row[key] for key in columns] for row in r["centrality"][:_SHOWN])
    yield from (f"  {line}" for line in aligned([("", "", *columns[2:]), *rows]))
    for number, level in enumerate(r["hierarchy"], 1):
        groups = list(level["groups"].values())
        yield f"level {number}: {len(groups):,} groups, of modularity {level['modularity']:.2f}"
        for members in groups[:_SHOWN] if level is r["hierarchy"][-1] else ():
            more = f" and {len(members) - 4:,} more" * (len(members) > 4)
            yield f"  {printable(', '.join(members[:4]))}{more}"
    yield from r["files"]
