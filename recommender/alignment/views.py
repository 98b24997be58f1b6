"""Nodes, pairs and decisions as a person needs to see them, in the shapes of the HTTP API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from recommender.alignment.decisions import Batch, Decisions, relation_of
from recommender.alignment.explanation import explain
from recommender.alignment.graphs import SIDES, Graphs, short_name
from recommender.alignment.labels import NOBODY, Verdict
from recommender.alignment.matching import Matching
from recommender.alignment.search import search_of

NEIGHBOURS_SHOWN = 40
_SUMMARY_LENGTH = 200

View = dict[str, Any]


class Viewer:
    def __init__(self, graphs: Graphs, decisions: Decisions) -> None:
        self._graphs, self._decisions = graphs, decisions

    def brief(self, side: int, node: int) -> View:
        """Enough to tell namesakes apart in a list: short values, such as dates, come first."""
        graph = self._graphs[side]
        values = sorted((value for _, value in graph.records[node].fields), key=_is_prose)
        return {
            "node": graph.nodes[node],
            "name": graph.names[node],
            "summary": " · ".join(values)[:_SUMMARY_LENGTH],
        }

    def node(self, side: int, node: int) -> View:
        graph, other = self._graphs[side], self._graphs[1 - side]
        record, about = graph.records[node], self._decisions.about(side, node)
        rows = self._decisions.rows[about]
        partners = rows[rows[:, 2] == Verdict.MATCH, 1 - side].tolist()
        status = "exclusive" if NOBODY in partners else "matched" if partners else "unlabelled"
        return self.brief(side, node) | {
            "side": SIDES[side],
            "names": record.names,
            "types": [short_name(each) for each in record.types],
            "fields": [(short_name(field), value) for field, value in record.fields],
            "triples": int(graph.degrees[node]),
            "status": status,
            "partners": [other.nodes[partner] for partner in partners if partner != NOBODY],
            "decisions": [self.decision(row) for row in about],
        }

    def pair(self, row: Sequence[int]) -> View:
        ends = {
            name: None if row[side] == NOBODY else self.brief(side, row[side])
            for side, name in enumerate(SIDES)
        }
        return ends | {"relation": relation_of(*row)}

    def decision(self, row: int) -> View:
        batch = self._decisions.batch_of(row)
        status = "confirmed" if batch.origin == "person" else "stated"
        return self.pair(self._decisions.rows[row].tolist()) | {"status": status} | signature(batch)


class PairViewer(Viewer):
    """Also knows a fit, which may be older than the decisions."""

    def __init__(
        self, graphs: Graphs, decisions: Decisions, matching: Matching, inferred: Matching
    ) -> None:
        super().__init__(graphs, decisions)
        self._matching, self._inferred = matching, inferred

    def compare(self, side: int, node: int, limit: int, partner: int | None = None) -> View:
        """The node beside its candidates or, with `partner`, beside that one."""
        offered = self._matching.where(self._matching.pairs[:, side] == node).best(side, 1 << 20)
        current = offered.given(self._decisions.labels)
        scores = dict(
            zip(current.pairs[:, 1 - side].tolist(), current.scores.tolist(), strict=True)
        )
        others = [] if partner is None else [partner]
        if not others:
            others = self._candidates(side, node, offered.pairs[:, 1 - side].tolist(), limit)
        own = self._edges(side, node)
        # Rows of `_links` that start at one of the node's neighbours.
        known = np.flatnonzero(np.isin(self._links[:, side], own[:, 0]))
        candidates = []
        shared_with_any: set[int] = set()
        for other in others:
            edges = self._edges(1 - side, other)
            shared = known[np.isin(self._links[known, 1 - side], edges[:, 0])].tolist()
            shared_with_any.update(shared)
            left, right = (other, node) if side else (node, other)
            candidates.append(
                self.node(1 - side, other)
                | {"score": scores.get(other), "shared": len(shared)}
                | {"evidence": explain(self._graphs, self._matching, left, right, len(shared))}
                | {"neighbours": self._neighbours(1 - side, edges, shared)}
            )
        neighbours = self._neighbours(side, own, list(shared_with_any))
        return self.node(side, node) | {"neighbours": neighbours, "candidates": candidates}

    def inferred_link(self, pair: np.ndarray, score: float) -> View:
        left, right = pair.tolist()
        reason = explain(self._graphs, self._matching, left, right).reason
        found = {"status": "inferred", "confidence": round(score, 4), "reason": reason}
        return self.pair((left, right, Verdict.MATCH)) | found

    def _candidates(self, side: int, node: int, offered: list[int], limit: int) -> list[int]:
        """Its partners, the likeliest others, and those that were ruled out.

        The fit rates a taken node low, so a namesake is listed anyway: its match may be a mistake.
        """
        rows = self._decisions.rows[self._decisions.about(side, node)]
        rows = rows[rows[:, 1 - side] != NOBODY]
        partners, barred = (
            rows[(rows[:, 2] == Verdict.MATCH) == wanted, 1 - side].tolist()
            for wanted in (True, False)
        )
        search, names = search_of(self._graphs[1 - side]), self._graphs[side].records[node].names
        namesakes = search.namesakes(names)
        if names and not offered and not namesakes:
            offered = search.ranked(names[0])[: limit + len(rows)]
        matched = set(np.intersect1d(namesakes, self._decisions.labels.rows[:, 1 - side]).tolist())
        decided = {*partners, *barred}
        taken = [other for other in namesakes if other in matched and other not in decided]
        rest = [other for other in dict.fromkeys(offered + namesakes) if other not in decided]
        likeliest = rest[: limit - min(len(set(taken) - set(rest[:limit])), limit // 2)]
        return [*partners, *list(dict.fromkeys(likeliest + taken + rest))[:limit], *barred[:limit]]

    @cached_property
    def _links(self) -> np.ndarray:
        return np.concatenate([self._decisions.labels.matches, self._inferred.pairs])

    def _edges(self, side: int, node: int) -> np.ndarray:
        """Rows of (neighbour, relation, 1 if the neighbour is the head)."""
        triples = self._graphs[side].triples
        outgoing, incoming = triples[triples[:, 0] == node], triples[triples[:, 2] == node]
        ends = np.concatenate([outgoing[:, :0:-1], incoming[:, :2]])
        return np.column_stack([ends, np.arange(len(ends)) >= len(outgoing)])

    def _neighbours(self, side: int, edges: np.ndarray, shared: list[int]) -> list[View]:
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
                status = "confirmed" if link < len(self._decisions.labels.matches) else "inferred"
                twin = {"node": other.nodes[self._links[link, 1 - side]], "status": status}
            name = graph.names[node]
            shown.append(
                {"node": graph.nodes[node], "name": name, "relations": relations, "shared": twin}
            )
        return shown


def signature(batch: Batch) -> View:
    return {"batch": batch.number, "annotator": batch.annotator, "time": batch.stored}


def _is_prose(value: str) -> bool:
    return len(value) > 30
