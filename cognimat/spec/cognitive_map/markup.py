"""XML, JSON and workbooks from strangers, within limits on size and nesting."""

import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from cognimat.errors import InputError, suggest
from cognimat.spec.reader import MAX_DEPTH, is_too_deep
from cognimat.spec.table import MAX_CELLS, Rows, plain, reading

#: Of a file, and of all that a workbook unpacks to.
MAX_BYTES = 1 << 25
MAX_ELEMENTS = 1 << 21
MAX_PARTS = 1000
_MAX_ROWS = 1 << 20  # a spreadsheet's own limit
#: A cell with a formula and no result. One whose result is empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>'
)


def read_bytes(file: Path) -> bytes:
    with reading(file), file.open("rb") as opened:
        content = opened.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise _beyond("is over 32 MiB")
    return content


def _beyond(problem: str) -> InputError:
    return InputError(f"{problem}, the limit; save so large a map as an edge list in CSV")


def _too_deep() -> InputError:
    return InputError(f"is nested over {MAX_DEPTH} deep, which no map is; check the file")


def check_xml(content: bytes) -> None:
    """Entities are declared in a DOCTYPE, so without one nothing expands or is fetched."""
    parser, depth = expat.ParserCreate(), 0

    def doctype(*_: Any) -> None:
        raise InputError("has a DOCTYPE, which no map needs and which is unsafe; remove it")

    def start(*_: Any) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise _too_deep()

    def end(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartDoctypeDeclHandler = doctype
    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        parser.Parse(content, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"is not valid XML ({error}); save it again") from None


def _check_elements(content: bytes) -> None:
    if content.count(b"<") + content.count(b"=") > 2 * MAX_ELEMENTS:
        raise _beyond(f"has over {MAX_ELEMENTS:,} elements")


def parse_xml(content: bytes) -> ElementTree.Element:
    _check_elements(content)
    check_xml(content)
    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError as error:  # such as a namespace that is not declared
        raise InputError(f"is not valid XML ({error}); save it again") from None


def parse_json(content: bytes) -> Any:
    if content.count(b"{") + content.count(b"[") > MAX_ELEMENTS:
        raise _beyond(f"has over {MAX_ELEMENTS:,} elements")
    try:
        whole = json.loads(content)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InputError(f"is neither XML nor valid JSON ({error}); save it again") from None
    if is_too_deep(whole):
        raise _too_deep()
    return whole


def _vetted(content: bytes) -> io.BytesIO:
    """A workbook with only its checked XML parts, so that no size in its index can lie."""
    copy, room = io.BytesIO(), MAX_BYTES
    with zipfile.ZipFile(io.BytesIO(content)) as packed, zipfile.ZipFile(copy, "w") as unpacked:
        if len(packed.infolist()) > MAX_PARTS:
            raise _beyond(f"has over {MAX_PARTS:,} parts")
        parts = {}
        for part in packed.infolist():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("its compression is not a spreadsheet's")
            if part.filename.endswith((".xml", ".rels")):
                with packed.open(part) as opened:
                    parts[part.filename] = data = opened.read(room + 1)
                if (room := room - len(data)) < 0:
                    raise _beyond("unpacks to over 32 MiB")
        _check_elements(b"".join(parts.values()))
        for name, data in parts.items():
            check_xml(data)
            unpacked.writestr(name, data)
    return copy


def read_sheet(content: bytes, name: str | None) -> Rows:
    """The results of formulas as they were saved. Nothing is calculated, and no link followed."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions
            vetted = _vetted(content)
            book = openpyxl.load_workbook(vetted, read_only=True, data_only=True, keep_links=False)
            sheet = _chosen(book.worksheets, name)
            if found := _UNCALCULATED.search(zipfile.ZipFile(vetted).read(sheet._worksheet_path)):
                raise InputError(
                    "has a formula with no saved result; save the file from a spreadsheet",
                    key=f"cell {found[1].decode()}",
                )
            sheet.reset_dimensions()  # a file may claim any size
            return _rows(sheet.values)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file
        damaged = isinstance(error, zipfile.BadZipFile | zlib.error)
        raise InputError(
            f"is {'damaged, locked or ' * damaged}no workbook ({error!s:.100}); save it as .xlsx"
        ) from None


def _chosen(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        for sheet in sheets:
            if plain(sheet.title) == plain(name):
                return sheet
        hint = suggest(name, (sheet.title for sheet in sheets))
        raise InputError(f"has no sheet '{name}'; {hint}")
    used = [sheet for sheet in sheets if (sheet.max_row, sheet.max_column) != (1, 1)]
    if len(used) > 1:
        titles = ", ".join(sheet.title for sheet in used)
        raise InputError(f"has several sheets; set `sheet` to one of: {titles}")
    return (used or sheets)[0]


def _rows(values: Iterable[tuple[Any, ...]]) -> Rows:
    """All as wide as the widest."""
    rows: Rows = []
    width = count = 0
    for line, row in enumerate(values, 1):
        width, count = max(width, len(row)), count + bool(row)
        if width * count > MAX_CELLS or line > _MAX_ROWS:
            raise _beyond(f"has over {MAX_CELLS:,} cells or {_MAX_ROWS:,} rows")
        texts = ["" if cell is None else str(cell).strip() for cell in row]
        if any(texts):
            rows.append((line, texts))
    return [(line, row + [""] * (width - len(row))) for line, row in rows]
