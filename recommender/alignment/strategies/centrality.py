"""How central each node is in its own graph."""

import igraph
import numpy as np
from scipy.sparse import csr_array, triu

CENTRALITIES = ("degree", "betweenness", "closeness", "harmonic", "pagerank")
EXACT_UP_TO = 1_000
SAMPLED_SOURCES = 256
# igraph holds the interpreter while it runs, so other threads get a turn after this many searches.
_SOURCES_AT_ONCE = 8


def centrality(links: csr_array, name: str) -> np.ndarray:
    """Scaled as NetworkX does, so that graphs of different sizes compare; degree is a count."""
    if name == "degree":
        return np.diff(links.indptr).astype(float)
    size = links.shape[0]
    graph = igraph.Graph(size, np.column_stack(triu(links).coords).tolist())
    if name == "pagerank":
        return size * np.array(graph.pagerank())
    sources = np.random.default_rng(0).permutation(size)
    sources = sources if size <= EXACT_UP_TO else sources[:SAMPLED_SOURCES]
    groups = [
        part.tolist() for part in np.array_split(sources, -(-len(sources) // _SOURCES_AT_ONCE))
    ]
    if name == "betweenness":
        paths = sum(np.array(graph.betweenness(sources=group)) for group in groups)
        return 2 * paths * size / len(sources) / max(1, (size - 1) * (size - 2))
    reached, distance, nearness = np.zeros((3, size))
    for group in groups:
        steps = np.array(graph.distances(group), float)
        steps[steps == 0] = np.inf
        reached += np.isfinite(steps).sum(axis=0)
        distance += np.nan_to_num(steps, posinf=0).sum(axis=0)
        nearness += (1 / steps).sum(axis=0)
    others = np.maximum(1, len(sources) - np.isin(np.arange(size), sources))
    # Closeness is Wasserman and Faust's, or a node in a component of two would rank first.
    return (nearness if name == "harmonic" else reached**2 / np.maximum(distance, 1)) / others
