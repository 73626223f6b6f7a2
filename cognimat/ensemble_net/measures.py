"""The paper's measures of a net's structure, on a networkx graph."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from cognimat.errors import InputError
from cognimat.spec.ensemble_net.design import EnsembleDesign
from cognimat.spec.state import State

#: The first letter of a neuron's name, by its field.
LETTERS = {"input": "x", "output": "y", "emotion": "e", "normal": "n"}
#: Added to each link's cost, so that of two paths that conduct equally the shorter is the best.
_TOLL = 1e-12


class Ensemble(NamedTuple):
    determinant: str
    atoms: list[str]
    volume: int
    integrity: float  #: The mean conductance of its links.
    excitability: float  #: 1 over the mean Scp of its determinant and its atoms.
    type: tuple[str, ...]  #: The fields that its atoms lie in.


class Measures:
    """Neurons are named like "x3", "y0", "e1" and "n12". A path may run either way along a link.

    In `graph`, a node has its `field` and its `critical` point, and an edge its `conductance` and
    whether it `inverts`.
    """

    def __init__(self, design: EnsembleDesign, state: State) -> None:
        table, sizes = design.layout.state, design.fields | {"normal": design.neurons}
        fields = {f"{LETTERS[f]}{i}": f for f, size in sizes.items() for i in range(size)}
        critical, weight = (table[n].reals(state[n]) for n in ("neuron.critical", "link.weight"))
        names, target = list(fields), state["link.target"]
        self.graph = nx.DiGraph()
        for (name, field), point in zip(fields.items(), critical.tolist(), strict=True):
            self.graph.add_node(name, field=field, critical=point)
        for row, slot in np.argwhere((weight > 0) & (target < design.size)).tolist():
            self.graph.add_edge(
                names[design.atoms + row],
                names[target[row, slot]],
                conductance=min(weight.item(row, slot), 1.0),
                inverts=bool(state["link.inverts"][row, slot]),
            )

    def closeness(self, one: str, other: str) -> float:
        """The conductance of the best path between two neurons, or 0 if there is none."""
        return self._conductance(path) if (path := self._path(one, other)) else 0.0

    def distance(self, one: str, other: str) -> float:
        """The number of links in that path, or infinity."""
        return len(path) - 1 if (path := self._path(one, other)) else math.inf

    def level(self, neuron: str) -> int | None:
        """Its abstraction level: its distance from the input and output fields, if it has one."""
        path = self._from_interface.get(self._known(neuron))
        return len(path) - 1 if path else None

    def membership(self, neuron: str) -> float:
        """How firmly it belongs to its level: the conductance of the path that gives the level."""
        path = self._from_interface.get(self._known(neuron))
        return self._conductance(path) if path else 0.0

    @property
    def depth(self) -> int:
        return len(self.layers) - 1

    @cached_property
    def layers(self) -> list[list[str]]:
        """The neurons of each level."""
        paths = self._from_interface
        layers: list[list[str]] = [[] for _ in range(max(map(len, paths.values())))]
        for neuron in filter(paths.__contains__, self.graph):
            layers[len(paths[neuron]) - 1].append(neuron)
        return layers

    def coordinates(self, neuron: str) -> list[list[float]]:
        """The conductance of its link with each neuron of `layers`, or 0 where there is none."""
        links = self._paths[self._known(neuron)]
        return [
            [links[other]["conductance"] if other in links else 0.0 for other in layer]
            for layer in self.layers
        ]

    @cached_property
    def ensembles(self) -> list[Ensemble]:
        nodes, found = self.graph.nodes, []
        for determinant, links in self.graph.adjacency():
            if links:
                fields = {nodes[atom]["field"] for atom in links}
                critical = np.mean([nodes[n]["critical"] for n in (determinant, *links)])
                found.append(
                    Ensemble(
                        determinant,
                        list(links),
                        len(links),
                        float(np.mean([link["conductance"] for link in links.values()])),
                        float(1 / critical),
                        tuple(field for field in LETTERS if field in fields),
                    )
                )
        return found

    @cached_property
    def _paths(self) -> Any:
        """Undirected, with costs whose least sum marks the highest product of conductances."""
        graph = nx.Graph()
        graph.add_nodes_from(self.graph)
        # Of two links between the same neurons, the better comes last and stays.
        for one, other, w in sorted(self.graph.edges.data("conductance"), key=lambda e: e[2]):
            graph.add_edge(one, other, conductance=w, weight=_TOLL - math.log(w))
        return graph

    @cached_property
    def _from_interface(self) -> dict[str, list[str]]:
        interface = [n for n, f in self.graph.nodes.data("field") if f in ("input", "output")]
        return dict(nx.multi_source_dijkstra_path(self._paths, interface))

    def _path(self, one: str, other: str) -> list[str]:
        try:
            return list(nx.dijkstra_path(self._paths, self._known(one), self._known(other)))
        except nx.NetworkXNoPath:
            return []

    def _conductance(self, path: list[str]) -> float:
        links = (self._paths.edges[pair] for pair in nx.utils.pairwise(path))
        return math.prod((link["conductance"] for link in links), start=1.0)

    def _known(self, neuron: str) -> str:
        if neuron not in self.graph:
            ends = {field: name for name, field in self.graph.nodes.data("field")}.values()
            spans = ", ".join(f"{last[0]}0 to {last}" for last in ends)
            raise InputError(f"is no neuron of this net; use {spans}", key=str(neuron))
        return neuron
