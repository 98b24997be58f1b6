"""Candidates and exports from the stored fit, piece by piece because they may be large."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from recommender.alignment.formats.export import list_links, write_links
from recommender.alignment.graphs import SIDES
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.services.alignment.schemas import Candidates, Export
from recommender.services.alignment.state import State
from recommender.services.service import Service

_NODES_AT_ONCE = 500


def candidates(service: Service, name: str, order: Candidates) -> Iterator[bytes]:
    state, matching = _latest(service, name)
    side, free = SIDES.index(order.side), state.labels.unlabelled(state.graphs)
    own, other = state.graphs[side], state.graphs[1 - side]
    matching = matching.among(free)
    if order.nodes is None:
        nodes = np.flatnonzero(free[side])
    else:
        nodes = np.unique(own.locate(order.nodes, order.side))
        matching = matching.where(np.isin(matching.pairs[:, side], nodes))
    best = matching.best(side, order.limit)
    starts = np.searchsorted(best.pairs[:, side], np.arange(len(own) + 1))

    def offered(node: int) -> list[dict[str, Any]]:
        rows = slice(starts[node], starts[node + 1])
        scored = zip(best.pairs[rows, 1 - side].tolist(), best.scores[rows].tolist(), strict=True)
        return [{"node": other.nodes[partner], "score": score} for partner, score in scored]

    def pieces() -> Iterator[bytes]:
        yield b'{"candidates":{'
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            part = {
                own.nodes[n]: offered(n) for n in nodes[start : start + _NODES_AT_ONCE].tolist()
            }
            yield (b"," if start else b"") + msgspec.json.encode(part)[1:-1]
        yield b"}}"

    return pieces()


def export(service: Service, name: str, order: Export) -> Iterator[str]:
    state, matching = _latest(service, name)
    inferred = matching.inferred(order.threshold) if order.inferred else Matching.empty()
    stated = Labels(state.decisions.rows[state.decisions.stated])
    return write_links(list_links(state.graphs, state.labels, inferred, stated), order.format, name)


def _latest(service: Service, name: str) -> tuple[State, Matching]:
    with service.database.read() as connection:
        state = State.read(connection, name)
        return state, state.matching(connection)
