"""Mental Modeler's .mmp files, which are XML or JSON with the same fields."""

import logging
import math
from typing import Any
from xml.etree.ElementTree import Element

from cognimat.errors import InputError
from cognimat.spec.cognitive_map.drawing import Map, unused, weight_of
from cognimat.spec.cognitive_map.markup import parse_json, parse_xml

log = logging.getLogger(__name__)

_LISTS = ("concepts", "relationships", "scenarios")


def read_mmp(content: bytes) -> Map:
    """Edges and scenarios name their concepts by id. The names beside those may be stale."""
    is_xml = content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    model = _as_json(parse_xml(content.lstrip(b" \t\r\n"))) if is_xml else parse_json(content)
    if not (concepts := _list(model, "concepts")):
        raise InputError("has no concepts; give a map that Mental Modeler saved")
    drawn, names, renamed = Map(), {}, []
    for number, concept in enumerate(concepts, 1):
        identity, where = _text(concept, "id"), f"concept {number}"
        if identity in names:
            raise InputError(
                f"has the id {identity!r:.40} of another; give each its own", key=where
            )
        name = _text(concept, "name") or f"Concept {identity}"
        names[identity] = new = drawn.add(unused(name, drawn, number), where)
        renamed += [new] * (new != " ".join(name.split()))
        drawn.notes[new] = _note(concept)
    if renamed:
        log.warning("Some concepts share a name, so the later are: %s.", ", ".join(renamed[:20]))

    def named(item: Any, where: str) -> str:
        if (identity := _text(item, "id")) not in names:
            raise InputError(
                f"leads to the id {identity!r:.40}, which no concept has; remove it", key=where
            )
        return names[identity]

    for concept, source in zip(concepts, names.values(), strict=True):
        for edge in _list(concept, "relationships"):
            target = named(edge, f"an edge from {source!r:.60}")
            where = f"the edge from {source!r:.60} to {target!r:.60}"
            drawn.link(source, target, weight_of(_text(edge, "influence"), where), where)
    for number, scenario in enumerate(_list(model, "scenarios"), 1):
        title = _text(scenario, "name")[:200] or "Scenario"
        where, clamps = f"scenario {title!r:.60}", {}
        for item in _list(scenario, "concepts"):
            # Mental Modeler reads both an empty influence and 0 as not clamped.
            if abs(level := weight_of(_text(item, "influence") or 0, where)) > 0:
                clamps[named(item, where)] = level
        if clamps:
            drawn.scenarios[unused(title, drawn.scenarios, number)] = clamps
    return drawn


def _as_json(element: Element) -> Any:
    if element.tag in _LISTS:
        return [_as_json(child) for child in element]
    return {child.tag: _as_json(child) for child in element} or element.text or ""


def _list(node: Any, key: str) -> list[dict[str, Any]]:
    items = node.get(key) or [] if isinstance(node, dict) else []
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise InputError("is not a list of entries; save the map again", key=key)
    return items


def _text(node: dict[str, Any], key: str) -> str:
    if isinstance(value := node.get(key), dict | list):
        raise InputError("is nested where text should be; save the map again", key=key)
    # JSON can spell half of a surrogate pair, which no file that we write could hold.
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def _note(concept: dict[str, Any]) -> dict[str, Any]:
    """Its place and its preferred state. The map is whole without them."""

    def number(key: str) -> float:
        try:
            return value if abs(value := float(_text(concept, key))) < 1e9 else math.nan
        except ValueError:
            return math.nan

    place, preferred = [number("x"), -number("y")], number("preferredState")
    note: dict[str, Any] = {} if math.isnan(sum(place)) else {"place": place}
    return note | ({"better": "more" if preferred > 0 else "less"} if abs(preferred) > 0 else {})
