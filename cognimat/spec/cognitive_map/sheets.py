"""Maps in tables: a labelled matrix, or a list of edges."""

import math
from collections.abc import Iterator
from pathlib import Path

from cognimat.errors import InputError, suggest
from cognimat.spec.cognitive_map.drawing import Map, symbol_of, weight_of
from cognimat.spec.table import PREAMBLE_ROWS, Rows, Table, is_aside, is_number, plain, unquoted

#: The headings of an edge list.
_HEADINGS = (
    ("source", "from", "cause"),
    ("target", "to", "effect"),
    ("weight", "influence", "strength", "value"),
)
#: The line, the source, the target and the weight's cell.
Edge = tuple[int, str, str, str]


def map_in(rows: Rows, file: Path, separator: str = ",") -> Map:
    drawn = Map()
    margin = min((next(n for n, cell in enumerate(row) if cell) for _, row in rows), default=0)
    rows = [(line, row[margin:]) for line, row in rows] if margin else rows
    listed = _headings(rows)
    edges = _edge_list(rows, *listed) if listed else list(_matrix(rows, drawn))

    symbols = [symbol_of(edge[3]) for edge in edges]
    cells = [
        edge[3] if symbol is None else "0" for edge, symbol in zip(edges, symbols, strict=True)
    ]
    table = Table(file, {"weight": cells}, [edge[0] for edge in edges], separator, False)
    numbers = table.numbers("weight").tolist()
    for (line, source, target, _), symbol, number in zip(edges, symbols, numbers, strict=True):
        where = f"line {line}"
        if listed and math.isnan(number):
            raise InputError("has no weight; give a number, or ? to leave it to `fit`", key=where)
        if symbol is not None or listed or abs(number) > 0:  # a matrix has a 0 for no edge
            weight = weight_of(number, where) if symbol is None else symbol
            drawn.link(unquoted(source), unquoted(target), weight, where)
    return drawn


def _headings(rows: Rows) -> tuple[int, list[int]] | None:
    """The place of an edge list's header among the rows, and those of its three columns."""
    for number, (_, row) in enumerate(rows[:PREAMBLE_ROWS]):
        header = list(map(plain, row))
        found = [[header.index(word) for word in words if word in header] for words in _HEADINGS]
        # A matrix may have concepts of these names, and then has rows of them too.
        if all(found) and not set(header[1:]) <= {plain(row[0]) for _, row in rows[number + 1 :]}:
            return number, [places[0] for places in found]
    return None


def _edge_list(rows: Rows, number: int, places: list[int]) -> list[Edge]:
    header = list(map(plain, rows[number][1]))
    edges = []
    for line, row in rows[number + 1 :]:
        source, target, weight = (row[n] if n < len(row) else "" for n in places)
        if not (source and target) and is_aside(row):
            continue
        if any(row[len(header) :]):
            raise InputError("has more cells than the header; quote them", key=f"line {line}")
        if list(map(plain, row)) != header:
            edges.append((line, source, target, weight))
    return edges


def _header(rows: Rows) -> tuple[int, bool]:
    """Its place among the rows, and whether the rows below it have names of their own."""
    labels = {plain(row[0]) for _, row in rows if row[0]}
    for number, (_, row) in enumerate(rows[:PREAMBLE_ROWS]):
        names = [plain(cell) for cell in row[1:] if cell]
        distinct = len(set(names)) > len(names) / 2
        weights = all(map(is_number, [row[0], *names]))
        if distinct and not weights and 2 * sum(name in labels for name in names) >= len(names):
            return number, True
    for number, (_, row) in enumerate(rows[:PREAMBLE_ROWS]):
        names = [cell for cell in row if cell]
        if len(names) == len(rows) - number - 1 > 1 and not any(map(is_number, names)):
            return number, False
    raise InputError(
        "is neither a matrix with the same concepts across its top and down its side, nor an edge "
        "list with the headings source, target and weight; label it in one of these ways"
    )


def _matrix(rows: Rows, drawn: Map) -> Iterator[Edge]:
    """A cell is the effect of its row on its column. Rows may come in any order."""
    number, labelled = _header(rows)
    (top, header), body = rows[number], rows[number + 1 :]
    if not labelled:
        body = _labelled(header, body)
    sides = {plain(row[0]) for _, row in body}
    if header[0] and plain(header[0]) in sides - set(map(plain, header[1:])):
        header = ["", *header]  # R writes no corner cell
    columns = {
        n: drawn.add_new(unquoted(name), f"line {top}")
        for n, name in enumerate(header)
        if n and name and (plain(name) in sides or not is_aside([name]))
    }
    unmet, names = {plain(name) for name in columns.values()}, list(columns.values())
    for line, row in body:
        source, where = unquoted(row[0]), f"line {line}"
        if source not in drawn:
            if is_aside(row) or not any(row[1:]) or row == header:
                continue
            hint = suggest(source[:200], names[:200])
            raise InputError(f"{source!r:.60} is not among the columns; {hint}", key=where)
        if plain(source) not in unmet:
            raise InputError(f"is a second row for {source!r:.60}; keep one", key=where)
        unmet.remove(plain(source))
        for n, cell in enumerate(row):
            if cell and n and cell != "0":
                if n in columns:
                    yield line, source, columns[n], cell
                elif n >= len(header) or not header[n]:
                    raise InputError("has a cell under no concept; name its column", key=where)
    for name in (name for name in names if plain(name) in unmet):
        raise InputError(f"has a column for {name!r:.60} and no row; add it, if only with zeros")


def _labelled(header: list[str], body: Rows) -> Rows:
    """Rows with no names, or with their numbers for names, are in the order of the columns."""
    names = [name for name in header if name]
    if header[0] and all(len(row) <= len(header) for _, row in body):
        return [(line, [name, *row]) for name, (line, row) in zip(names, body, strict=True)]
    sides = [row[0] for _, row in body]
    if sides not in ([str(first + n) for n in range(len(body))] for first in (0, 1)):
        return body
    return [(line, [name, *row[1:]]) for name, (line, row) in zip(names, body, strict=True)]
