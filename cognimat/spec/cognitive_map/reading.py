"""From the keys of ``[map]``, and the files that they name, to one map."""

import os
from pathlib import Path

from cognimat.errors import InputError, blame
from cognimat.spec.cognitive_map.drawing import Map, Names, compose, weight_of
from cognimat.spec.cognitive_map.markup import read_bytes, read_sheet
from cognimat.spec.cognitive_map.mmp import read_mmp
from cognimat.spec.cognitive_map.schema import MapKeys, MapSpec
from cognimat.spec.cognitive_map.sheets import map_in
from cognimat.spec.schema import Spec
from cognimat.spec.table import read_rows

#: The keys that say what the concepts and the edges are.
DRAWING_KEYS = {"file", "sheet", "fragments", "names", "matrix", "edges"}


def read_map(path: str | os.PathLike[str], sheet: str | None = None) -> Map:
    """A Mental Modeler file, or a labelled matrix or an edge list in CSV or in a workbook."""
    file = Path(path)
    with blame(file):
        match file.suffix.lower():
            case ".mmp" | ".json" | ".xml":
                return read_mmp(read_bytes(file))
            case ".xlsx" | ".xlsm":
                return map_in(read_sheet(read_bytes(file), sheet))
            case ".xls" | ".xlsb" | ".ods" | ".numbers":
                raise InputError("is in a format that is not read; save it as .xlsx or as CSV")
        return map_in(read_rows(file))


def spare_inputs(spec: Spec, *outputs: Path) -> None:
    """Refuse to write over a map's own files or its log."""
    if not isinstance(spec, MapSpec):
        return
    folder, keys = spec.task.folder_for(spec.file), spec.map
    names = (*(keys.file or ()), *(each.file for each in keys.fragments or ()), spec.task.csv)
    inputs = [folder / name for name in names if name and (folder / name).exists()]
    for path in outputs:
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(
                "is read by the spec, and would be replaced; give another --out", file=path
            )


def map_of_keys(keys: MapKeys, folder: Path) -> Map:
    """The spec's own edges join the files' fragments, and stand over theirs."""
    parts = [read_map(folder / file, keys.sheet) for file in keys.file or ()]
    if len(parts) > 1:
        for part, file in zip(parts, keys.file or (), strict=True):
            part.notes = {n: part.notes.get(n, {}) | {"group": Path(file).stem} for n in part.names}
    fragments = keys.fragments or []
    for n, fragment in enumerate(fragments):
        if fragment.name.casefold() in (other.name.casefold() for other in fragments[:n]):
            raise InputError(
                "is an earlier fragment's too; rename one", key=f"map.fragments[{n}].name"
            )
        part = read_map(folder / fragment.file, fragment.sheet)
        parts.append(part.under(fragment.name, fragment.shared, f"map.fragments[{n}].shared"))
    files = [*(keys.file or ()), *(fragment.file for fragment in fragments)]
    for part, file in zip(parts, files, strict=True):
        if not part.names:
            raise InputError("has no concepts; fill it in, or leave it out", file=folder / file)
    whole = parts[0] if len(parts) == 1 else compose(*parts)

    own = _written(keys, whole.names)
    names = {name: whole.add(name, "map") for name in own.names}
    whole.edges |= {(names[a], names[b]): weight for (a, b), weight in own.edges.items()}
    if not whole.edges:
        raise InputError("has no edges; give `file`, `edges`, or `names` with `matrix`", key="map")
    return whole


def _written(keys: MapKeys, read: list[str]) -> Map:
    own = Map()
    for name in keys.names or ():
        own.add_new(name, "map.names")
    if keys.matrix is not None:
        count = len(own.names)
        if len(keys.matrix) != count or any(len(row) != count for row in keys.matrix):
            raise InputError(
                f"needs a row and a column for each of the {count} map.names", key="map.matrix"
            )
        for source, row in zip(own.names, keys.matrix, strict=True):
            for target, cell in zip(own.names, row, strict=True):
                if weight := weight_of(cell, "map.matrix"):
                    own.link(source, target, weight, "map.matrix")
    # Where the concepts are listed anywhere, a name that is not among them is misspelt.
    known = Names([*read, *own.names]) if read or own.names else None
    for n, edge in enumerate(keys.edges or ()):
        where = f"map.edges[{n}]"
        if len(edge) != 3:
            raise InputError('give ["source", "target", weight]', key=where)
        if known:
            known.index(edge[0], where)
            known.index(edge[1], where)
        own.link(edge[0], edge[1], weight_of(edge[2], where), where)
    return own
