"""Drawing a graph whose edges have signed weights."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

_SIGNS = {1: "#c2410c", 0: "#6b7280", -1: "#1d4ed8"}


def draw_graph(
    axes: Any, places: Mapping[str, Any], edges: Mapping[tuple[str, str], float], **style: Any
) -> None:
    """Red is positive and blue negative. A node's rim is its edge to itself."""
    graph = nx.DiGraph()
    graph.add_nodes_from(places)
    graph.add_edges_from(edge for edge in edges if edge[0] != edge[1])
    arrows = [edges[edge] for edge in graph.edges]
    rims = [edges.get((node, node), 0.0) for node in graph]
    scale = 2.4 / max(map(abs, edges.values()), default=1)
    nx.draw_networkx(
        graph,
        places,
        ax=axes,
        font_size=9,
        edgecolors=[_SIGNS[np.sign(weight)] for weight in rims],
        linewidths=0.4 + scale * np.abs(rims),
        edge_color=[_SIGNS[np.sign(weight)] for weight in arrows],
        width=0.4 + scale * np.abs(arrows),
        connectionstyle="arc3,rad=0.1",
        **style,
    )
    axes.set_axis_off()
