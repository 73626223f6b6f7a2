"""A map as a graph: to and from networkx, the centrality of its concepts, and a hierarchy."""

import math
from typing import Any

import networkx as nx

from cognimat.cognitive_map.resolve import resolved
from cognimat.errors import InputError
from cognimat.spec.cognitive_map.drawing import Map, weight_of
from cognimat.spec.cognitive_map.roster import Roster
from cognimat.spec.schema import Spec

_NOTES = ("better", "group", "place")


def map_of(spec: Spec) -> Map:
    """A spec's whole map, with the fitted weights if it has been fitted."""
    graph, roster = (spec := resolved(spec)).graph, Roster(spec)
    names = list(graph.names)
    edges = {
        (names[a], names[b]): math.nan if sign == "?" and not graph.fitted else weight
        for a, b, sign, weight in zip(
            graph.sources, graph.targets, graph.signs, graph.weights, strict=True
        )
    }
    notes = {
        name: note
        for j, name in enumerate(names)
        if (note := {key: said for key in _NOTES if (said := roster.said(j, key))})
    }
    return Map(names, edges, notes, {each.name: dict(each.clamp) for each in graph.scenarios})


def to_networkx(drawn: Map) -> Any:
    """A DiGraph. Each edge has a `weight`, and a node may have `better`, `group` and `place`."""
    graph = nx.DiGraph()
    graph.add_nodes_from((name, drawn.notes.get(name, {})) for name in drawn.names)
    graph.add_weighted_edges_from((*edge, weight) for edge, weight in drawn.edges.items())
    return graph


def from_networkx(graph: Any, weight: str = "weight") -> Map:
    if not graph.is_directed():
        raise InputError("has no directions; give a DiGraph", key="graph")
    drawn = Map()
    names = {node: drawn.add_new(str(node), "graph") for node in graph}
    for node, said in graph.nodes(data=True):
        if note := {key: said[key] for key in _NOTES if key in said}:
            drawn.notes[names[node]] = note
    for source, target, given in graph.edges(data=weight):
        where = f"`{weight}` of the edge from {source!r:.40} to {target!r:.40}"
        unknown = isinstance(given, float) and math.isnan(given)
        drawn.link(names[source], names[target], weight_of("?" if unknown else given, where), where)
    return drawn


def centrality(drawn: Map) -> list[dict[str, Any]]:
    """Kosko's: the sizes of the weights into and out of each concept. The most central is first."""
    inward, outward = (dict.fromkeys(drawn.names, 0.0) for _ in range(2))
    for (source, target), weight in drawn.edges.items():
        if not math.isnan(weight):
            outward[source] += abs(weight)
            inward[target] += abs(weight)
    linked = [edge for edge, weight in drawn.edges.items() if weight]  # unknown ones too
    causes, effects = ({edge[end] for edge in linked} for end in (0, 1))
    roles = (("isolated", "driver"), ("receiver", "ordinary"))
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "role": roles[name in effects][name in causes],
            "indegree": inward[name],
            "outdegree": outward[name],
            "centrality": inward[name] + outward[name],
        }
        for name in drawn.names
    ]
    return sorted(rows, key=lambda row: -row["centrality"])


def hierarchy(drawn: Map, seed: int = 1) -> list[dict[str, Any]]:
    """Levels of groups, the finest first, by Louvain's method on the sizes of the weights.

    Each level has its `groups`, named after their most central concepts, its `modularity`, and
    the `edges` of the map between those groups: the sum of the weights from one to another.
    """
    ranked = [row["name"] for row in centrality(drawn)]
    rank = {name: n for n, name in enumerate(ranked)}
    known = {edge: weight for edge, weight in drawn.edges.items() if abs(weight) > 0}
    ties = nx.Graph()  # of numbers, since the order of a set of names differs between runs
    ties.add_nodes_from(range(len(ranked)))
    for (source, target), weight in known.items():
        a, b = rank[source], rank[target]
        ties.add_edge(a, b, weight=abs(weight) + ties.get_edge_data(a, b, {"weight": 0})["weight"])

    levels = []
    for parts in nx.community.louvain_partitions(ties, seed=seed) if known else ():
        groups = {
            ranked[min(part)]: [ranked[n] for n in sorted(part)] for part in sorted(parts, key=min)
        }
        heads = {name: head for head, members in groups.items() for name in members}
        between: dict[tuple[str, str], float] = {}
        for (source, target), weight in known.items():
            if (edge := (heads[source], heads[target]))[0] != edge[1]:
                between[edge] = between.get(edge, 0) + weight
        edges = [[*edge, weight] for edge, weight in between.items()]
        modularity = nx.community.modularity(ties, parts)
        levels.append({"groups": groups, "modularity": modularity, "edges": edges})
    return levels
