"""Maps in tables: a labelled matrix, or a list of edges."""

import unicodedata

from cognimat.errors import InputError, suggest
from cognimat.spec.cognitive_map.drawing import Map, weight_of
from cognimat.spec.table import GAPS, PREAMBLE_ROWS, REMARK, SUMMARY, Rows, is_number, plain

#: The headings of an edge list.
_HEADINGS = (
    ("source", "from", "cause"),
    ("target", "to", "effect"),
    ("weight", "influence", "strength", "value"),
)
_SIGNS = ("sign", "polarity")
_NO_EDGE = (GAPS - {"?"}) | {"0"}


def map_in(rows: Rows) -> Map:
    rows = _without_margin(rows)
    listed = _headings(rows)
    return _edge_list(rows, *listed) if listed else _matrix(rows)


def _without_margin(rows: Rows) -> Rows:
    """Columns left of the table are empty, but for a title or a note on a row of its own."""
    wide = (row for _, row in rows if len(row) - row.count("") > 1)
    margin = min((row.index(next(filter(None, row))) for row in wide), default=0)
    return [(line, row[margin:]) for line, row in rows if any(row[margin:])] if margin else rows


def _name(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _is_aside(cell: str) -> bool:
    return bool(REMARK.match(cell) or SUMMARY.fullmatch(cell))


def _headings(rows: Rows) -> tuple[int, list[int]] | None:
    """The place of an edge list's header among the rows, and those of its three columns."""
    for number, (_, row) in enumerate(rows[:PREAMBLE_ROWS]):
        header = list(map(plain, row))
        found = [[header.index(word) for word in words if word in header] for words in _HEADINGS]
        # A matrix may have concepts of these names, and then has rows of them too.
        if all(found) and not set(header[1:]) <= {plain(row[0]) for _, row in rows[number + 1 :]}:
            return number, [places[0] for places in found]
    return None


def _edge_list(rows: Rows, number: int, places: list[int]) -> Map:
    drawn, header = Map(), rows[number][1]
    signs = [n for n, heading in enumerate(header) if plain(heading) in _SIGNS]
    for line, row in rows[number + 1 :]:
        source, target, weight = (row[n] if n < len(row) else "" for n in places)
        if row == header or (not (source and target) and _is_aside(row[0])):
            continue
        where = f"line {line}"
        if any(row[len(header) :]):
            raise InputError("has more cells than the header; quote a decimal comma", key=where)
        size = weight_of(weight, where)
        if size > 0 and any(
            plain(row[n]).startswith(("-", "−", "'-", "neg")) for n in signs if n < len(row)
        ):
            raise InputError(
                "has a negative sign beside its weight; put it in the weight", key=where
            )
        drawn.link(_name(source), _name(target), size, where)
    # Nothing else lists the concepts, so a slip of the pen would make a new one.
    alike: dict[str, str] = {}
    for name in drawn.names:
        visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name)))
        first = alike.setdefault(plain(visible).rstrip(".,;:").lstrip("# "), name)
        if first != name:
            raise InputError(f"has {first!r:.60} and {name!r:.60}; spell them alike, or rename one")
    return drawn


def _header(rows: Rows) -> tuple[list[str], Rows]:
    """The header with a cell for its corner, and the rows below it, each with its name first."""
    labels = {plain(row[0]) for _, row in rows if row[0]}
    for number, (_, row) in enumerate(rows[:PREAMBLE_ROWS]):
        names, body = [plain(cell) for cell in row[1:] if cell], rows[number + 1 :]
        distinct = len(set(names)) > len(names) / 2 and not is_number(row[0])
        if distinct and 2 * sum(name in labels for name in names) >= len(names):
            sides = {plain(row[0]) for _, row in body} - {"", *names}
            return [""] * (plain(row[0]) in sides) + row, body  # R writes no corner

    # Rows with no names, or with their numbers for names, are in the order of the columns.
    for number, (_, row) in enumerate(rows[:PREAMBLE_ROWS]):
        names, body = [cell for cell in row if cell], rows[number + 1 :]
        if len(names) == len(body) > 1 and not any(map(is_number, names)):
            counts = ([str(first + n) for n in range(len(body))] for first in (0, 1))
            if row[0] or [cells[0] for _, cells in body] in counts:
                skipped, named = int(not row[0]), zip(names, body, strict=True)
                return ["", *names], [(n, [name, *cells[skipped:]]) for name, (n, cells) in named]
    raise InputError(
        "is neither a matrix with the same concepts in its top row and its first column, nor an "
        "edge list with the headings source, target and weight; label it in one of these ways"
    )


def _matrix(rows: Rows) -> Map:
    """A cell is the effect of its row on its column. Rows may come in any order."""
    drawn, (header, body) = Map(), _header(rows)
    sides = {plain(row[0]) for _, row in body}
    columns = {
        n: drawn.add_new(_name(cell), "the header")
        for n, cell in enumerate(header)
        if n and cell and (plain(cell) in sides or not _is_aside(cell))
    }
    for name in filter(SUMMARY.fullmatch, drawn.names):
        raise InputError(f"has a row and a column of {name!r}; delete them, or rename the concept")
    unmet, last = set(map(plain, drawn.names)), max(columns, default=0)
    unnamed = [n for n in range(1, len(header)) if not header[n]]
    for line, row in body:
        source, where = _name(row[0]), f"line {line}"
        if source not in drawn:
            if _is_aside(row[0]) or not any(row[1:]) or row == header:
                continue
            hint = suggest(source[:200], drawn.names[:200])
            raise InputError(f"{source!r:.60} is not among the columns; {hint}", key=where)
        if plain(source) not in unmet:
            raise InputError(f"is a second row for {source!r:.60}; keep one", key=where)
        unmet.remove(plain(source))
        if any(row[len(header) :]) or any(row[n] for n in unnamed if n < len(row)):
            raise InputError(
                "has a cell under no concept; name its column, or quote a decimal comma", key=where
            )
        if 1 < len(row) <= last:
            raise InputError("has too few cells; give one for each column, if only 0", key=where)
        for n, cell in enumerate(row):
            if n in columns and cell.lower() not in _NO_EDGE:
                where = f"line {line}, column {columns[n]!r:.60}"
                if weight := weight_of(cell, where):
                    drawn.link(source, columns[n], weight, where)
    for name in (name for name in drawn.names if plain(name) in unmet):
        raise InputError(f"has a column for {name!r:.60} and no row; add one, or delete the column")
    return drawn
