"""Labelling one node after another. Answers come from the latest fit, and never wait for one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection

from recommender.alignment.graphs import SIDES
from recommender.alignment.matching import Matching
from recommender.alignment.views import Viewer
from recommender.services.alignment.schemas import INFERRED_FROM, Inspect, Next, Search, Skip
from recommender.services.alignment.tasks import State, read_state
from recommender.services.service import Service
from recommender.storage import alignment_turns as turns
from recommender.storage.alignment_turns import Turn

_CANDIDATES_SHOWN = 5
# A node's partner is kept from others while it is leased, if it is at least this likely.
_RESERVED_FROM = 0.2


def next_node(service: Service, name: str, order: Next) -> dict[str, Any]:
    """The same node until it is labelled or skipped, so that reloading a page loses nothing."""
    # Loaded beforehand, so that no other writer waits for the graphs or the fit.
    _viewer(service, name)
    with service.database.write() as connection:
        state = State.read(connection, name)
        matching = state.matching(connection)
        if order.reset_skips:
            turns.forget_skips(connection, name, order.annotator)
        taken = turns.read_turns(connection, name)
        chosen = next(_choices(connection, state, matching, taken, order), None)
        if chosen:
            turns.put_turn(connection, name, Turn(order.annotator, *chosen[:2]))
    free = state.labels.unlabelled(state.graphs)
    skipped = [
        t for t in taken if t.skipped and t.annotator == order.annotator and free[t.side][t.node]
    ]
    view = None
    if chosen:
        side, node, reason = chosen
        viewer = Viewer(state.graphs, state.labels, matching, INFERRED_FROM)
        view = viewer.compare(side, node, _CANDIDATES_SHOWN) | {"reason": reason}
    return {"next": view, "skipped": len(skipped), "lease_seconds": turns.LEASE_SECONDS}


def skip(service: Service, name: str, order: Skip) -> None:
    read_state(service, name)
    with service.database.write() as connection:
        located = _locate(State.read(connection, name), order.side, order.node)
        turns.put_turn(connection, name, Turn(order.annotator, *located, skipped=True))


def inspect(service: Service, name: str, order: Inspect) -> dict[str, Any]:
    state, viewer = _viewer(service, name)
    side, node = _locate(state, order.side, order.node)
    partner = None if order.partner is None else _locate(state, SIDES[1 - side], order.partner)[1]
    return viewer.compare(side, node, order.limit, partner)


def search(service: Service, name: str, order: Search) -> list[dict[str, Any]]:
    state = read_state(service, name)
    viewer = Viewer(state.graphs, state.labels, Matching.empty(), INFERRED_FROM)
    return viewer.search(SIDES.index(order.side), order.q, order.limit)


def _viewer(service: Service, name: str) -> tuple[State, Viewer]:
    with service.database.read() as connection:
        state = State.read(connection, name)
        return state, Viewer(state.graphs, state.labels, state.matching(connection), INFERRED_FROM)


def _locate(state: State, side: str, node: str) -> tuple[int, int]:
    return SIDES.index(side), int(state.graphs[SIDES.index(side)].locate([node], side)[0])


def _choices(
    connection: Connection, state: State, matching: Matching, taken: list[Turn], order: Next
) -> Iterator[tuple[int, int, str]]:
    """Side, node and reason, the best first."""
    queue = turns.read_queue(connection, state.task.name)
    reasons = {_locate(state, each.side, each.node): each.reason for each in queue}
    if order.node is not None:
        asked = _locate(state, order.side, order.node)
        yield *asked, reasons.get(asked, "You came back to it.")
    free = state.labels.unlabelled(state.graphs)
    leases = [turn for turn in taken if not turn.skipped and free[turn.side][turn.node]]
    for turn in leases:
        if turn.annotator == order.annotator:
            yield turn.side, turn.node, reasons.get((turn.side, turn.node), "It is still open.")
    likely = matching.pairs[matching.scores >= _RESERVED_FROM]
    for turn in taken:
        if turn in leases or (turn.skipped and turn.annotator == order.annotator):
            free[turn.side][turn.node] = False
            free[1 - turn.side][likely[likely[:, turn.side] == turn.node, 1 - turn.side]] = False
    yield from ((side, node, why) for (side, node), why in reasons.items() if free[side][node])
    # Before the first ranking, or past its end.
    for side in sorted((0, 1), key=lambda side: -free[side].mean()):
        if len(nodes := np.flatnonzero(free[side])):
            node = int(nodes[state.graphs[side].degrees[nodes].argmax()])
            yield side, node, "The best connected node that is still open."
