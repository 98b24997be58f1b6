"""A node beside its likeliest partners, as a person needs to see them to decide."""

from typing import Any

import numpy as np
from rapidfuzz import fuzz, process

from kb.names import name_key
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching

NEIGHBOURS_SHOWN = 40
_LEAST_LIKENESS = 60


class Viewer:
    def __init__(
        self, graphs: Graphs, labels: Labels, matching: Matching, threshold: float
    ) -> None:
        self._graphs, self._labels, self._matching = graphs, labels, matching
        self._links = np.concatenate([labels.matches, matching.inferred(threshold).pairs])

    def compare(
        self, side: int, node: int, limit: int, partner: int | None = None
    ) -> dict[str, Any]:
        """With `partner`, that node is the one candidate."""
        offered = self._matching.where(self._matching.pairs[:, side] == node).best(side, 1 << 20)
        scores = dict(
            zip(offered.pairs[:, 1 - side].tolist(), offered.scores.tolist(), strict=True)
        )
        others = list(scores)[:limit] if partner is None else [partner]
        if not others and (name := self._graphs[side].names[node]):
            free = self._labels.unlabelled(self._graphs)[1 - side]
            others = [other for other in self._similar(1 - side, name, 4 * limit) if free[other]][
                :limit
            ]
        own = self._edges(side, node)
        # Rows of `_links` that start at one of the node's neighbours.
        known = np.flatnonzero(np.isin(self._links[:, side], own[:, 0]))
        candidates = []
        shared_with_any: set[int] = set()
        for other in others:
            edges = self._edges(1 - side, other)
            shared = known[np.isin(self._links[known, 1 - side], edges[:, 0])]
            shared_with_any.update(shared.tolist())
            candidates.append(
                self._summary(1 - side, other)
                | {"score": scores.get(other), "shared": len(shared)}
                | {"neighbours": self._neighbours(1 - side, edges, shared.tolist())}
            )
        neighbours = self._neighbours(side, own, list(shared_with_any))
        return self._summary(side, node) | {"neighbours": neighbours, "candidates": candidates}

    def search(self, side: int, text: str, limit: int) -> list[dict[str, Any]]:
        exact = self._graphs[side].positions.get(text.strip())
        found = dict.fromkeys(([] if exact is None else [exact]) + self._similar(side, text, limit))
        return [self._summary(side, node) for node in list(found)[:limit]]

    def _similar(self, side: int, text: str, limit: int) -> list[int]:
        """Names that contain the text come first, and among equals the closest in length."""
        if not (key := name_key(text)):
            return []
        graph = self._graphs[side]
        # Unlike `extract`, `cdist` lets other threads run.
        whole = process.cdist([key], graph.keys, scorer=fuzz.token_sort_ratio)[0]
        likeness = whole + 100 * np.fromiter((key in other for other in graph.keys), bool)
        found = np.flatnonzero(likeness >= _LEAST_LIKENESS)
        return found[np.lexsort((-graph.degrees[found], -likeness[found]))][:limit].tolist()

    def _summary(self, side: int, node: int) -> dict[str, Any]:
        graph, matches = self._graphs[side], self._labels.matches
        partners = matches[matches[:, side] == node, 1 - side].tolist()
        exclusive = node in self._labels.exclusive[side]
        return {
            "side": SIDES[side],
            "node": graph.nodes[node],
            "name": graph.names[node],
            "triples": int(graph.degrees[node]),
            "status": "matched" if partners else "exclusive" if exclusive else "unlabelled",
            "partners": [self._graphs[1 - side].nodes[partner] for partner in partners],
        }

    def _edges(self, side: int, node: int) -> np.ndarray:
        """Rows of (neighbour, relation, 1 if the neighbour is the head)."""
        triples = self._graphs[side].triples
        outgoing, incoming = triples[triples[:, 0] == node], triples[triples[:, 2] == node]
        ends = np.concatenate([outgoing[:, :0:-1], incoming[:, :2]])
        return np.column_stack([ends, np.arange(len(ends)) >= len(outgoing)])

    def _neighbours(self, side: int, edges: np.ndarray, shared: list[int]) -> list[dict[str, Any]]:
        """The shared ones first, in an order that both sides have in common."""
        graph, other = self._graphs[side], self._graphs[1 - side]
        link_of = {int(self._links[link, side]): link for link in sorted(shared, reverse=True)}
        nodes = dict.fromkeys([*sorted(link_of, key=link_of.__getitem__), *edges[:, 0].tolist()])
        shown = []
        for node in list(nodes)[:NEIGHBOURS_SHOWN]:
            relations = [
                {"relation": graph.relations[relation], "direction": "in" if incoming else "out"}
                for _, relation, incoming in edges[edges[:, 0] == node].tolist()
            ]
            twin = None
            if (link := link_of.get(node)) is not None:
                status = "confirmed" if link < len(self._labels.matches) else "inferred"
                twin = {"node": other.nodes[self._links[link, 1 - side]], "status": status}
            name = graph.names[node]
            shown.append(
                {"node": graph.nodes[node], "name": name, "relations": relations, "shared": twin}
            )
        return shown
