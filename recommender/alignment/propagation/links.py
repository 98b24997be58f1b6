"""A graph's adjacency in the form that the inner loops read."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.graphs import Graph

# Rarer relations are pooled, which bounds the table of how relations agree.
MAX_RELATIONS = 512


class Links(NamedTuple):
    """A link joins a node to one neighbour, by one or more directed relations.

    Relation r of the graph is 2r from its head and 2r + 1 from its tail.
    """

    starts: np.ndarray
    """Node n has the links starts[n] to starts[n + 1]."""
    neighbours: np.ndarray
    relation_starts: np.ndarray
    """Link k has the entries relation_starts[k] to relation_starts[k + 1] of `relations`."""
    relations: np.ndarray
    main_relations: np.ndarray
    """Each link's most frequent relation."""
    rarity: np.ndarray
    """For each link, 1 / sqrt(how many nodes the neighbour has in the same role)."""
    weights: np.ndarray
    """For each node, how much it says to have it as a neighbour. Hubs say little."""


def frequent_relations(graph: Graph) -> np.ndarray:
    """The relations that are told apart, the most frequent first."""
    counts = np.bincount(graph.triples[:, 1], minlength=len(graph.relations))
    return np.argsort(-counts, kind="stable")[: MAX_RELATIONS - 1]


def build_links(graph: Graph) -> Links:
    size, width = len(graph), 2 * MAX_RELATIONS
    frequent = frequent_relations(graph)
    codes = np.full(len(graph.relations), MAX_RELATIONS - 1)
    codes[frequent] = np.arange(len(frequent))
    heads, relations, tails = graph.triples.astype(np.int64).T
    forward = (heads * size + tails) * width + 2 * codes[relations]
    backward = (tails * size + heads) * width + 2 * codes[relations] + 1
    joined, directed = np.divmod(np.sort(np.concatenate([forward, backward])), width)
    firsts = np.flatnonzero(np.diff(joined, prepend=-1))
    nodes, neighbours = np.divmod(joined[firsts], size)
    _, role, holders = np.unique(
        joined % size * width + directed, return_inverse=True, return_counts=True
    )
    starts = np.searchsorted(nodes, np.arange(size + 1))
    return Links(
        starts.astype(np.int32),
        neighbours.astype(np.int32),
        np.append(firsts, len(joined)).astype(np.int32),
        directed.astype(np.int16),
        directed[firsts].astype(np.int16),
        (np.minimum.reduceat(holders[role], firsts) ** -0.5).astype(np.float32),
        (np.log(2 + np.diff(starts)) ** -0.5).astype(np.float32),
    )


class Structure:
    """What propagation reads from one graph, whatever the labels are."""

    def __init__(self, graph: Graph) -> None:
        self.size = size = len(graph)
        self.links = links = build_links(graph)
        self.relations = [graph.relations[relation] for relation in frequent_relations(graph)]
        self.width = 2 * (len(self.relations) + 1)
        degrees = np.diff(links.starts)
        self.owners = np.repeat(np.arange(size, dtype=np.int32), degrees)
        self.log_degrees = np.log1p(degrees, dtype=np.float32)
        self.adjacency = csr_array(
            (links.weights[links.neighbours], links.neighbours, links.starts), shape=(size, size)
        )
        holders = np.repeat(self.owners, np.diff(links.relation_starts))
        ones = np.ones(len(holders), np.float32)
        self.profiles = csr_array((ones, (holders, links.relations)), shape=(size, self.width))
        """For each node, the TF-IDF weights of its directed relations."""
        self.roles = self.profiles.sign()
        rarity = np.log1p(size / (1 + self.roles.sum(axis=0)), dtype=np.float32)
        self.profiles.data = (1 + np.log(self.profiles.data)) * rarity[self.profiles.indices]
