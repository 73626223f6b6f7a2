"""Cognitive maps, and their Python interface. `docs/cognitive-map.md` shows it in use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cognimat.cognitive_map.fitting import fit
    from cognimat.cognitive_map.structure import (
        centrality,
        from_networkx,
        hierarchy,
        map_of,
        to_networkx,
    )
    from cognimat.cognitive_map.study import Study
    from cognimat.spec.cognitive_map.drawing import Map, compose
    from cognimat.spec.cognitive_map.reading import read_map

__all__ = [
    "Map",
    "Study",
    "centrality",
    "compose",
    "fit",
    "from_networkx",
    "hierarchy",
    "map_of",
    "read_map",
    "to_networkx",
]
_HOMES = {
    "fit": "cognitive_map.fitting",
    "Study": "cognitive_map.study",
    "Map": "spec.cognitive_map.drawing",
    "compose": "spec.cognitive_map.drawing",
    "read_map": "spec.cognitive_map.reading",
}


def __getattr__(name: str) -> Any:
    # Late, so that a command loads only the libraries that it needs.
    if name in __all__:
        home = _HOMES.get(name, "cognitive_map.structure")
        return getattr(import_module(f"cognimat.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
