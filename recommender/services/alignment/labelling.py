"""Labelling one node after another. Answers come from the latest fit, and never wait for one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection

from recommender.alignment.graphs import SIDES
from recommender.alignment.search import search_of
from recommender.alignment.views import Viewer
from recommender.services.alignment.schemas import Inspect, Next, Search, Skip
from recommender.services.alignment.state import State, read_state
from recommender.services.service import Service
from recommender.storage import alignment_leases as leases
from recommender.storage.alignment_leases import Lease

_CANDIDATES_SHOWN = 5
# A node's partner is kept from others while it is leased, if it is at least this likely.
_RESERVED_FROM = 0.2


def next_node(service: Service, name: str, order: Next) -> dict[str, Any]:
    """The same node until it is labelled or skipped, so that reloading a page loses nothing."""
    # Loaded beforehand, so that no other writer waits for the graphs or the fit.
    with service.database.read() as connection:
        State.read(connection, name).inferred(connection)
    with service.database.write() as connection:
        state = State.read(connection, name)
        viewer, free = state.viewer(connection), state.labels.unlabelled(state.graphs)
        if order.reset_skips:
            leases.forget_skips(connection, name, order.annotator)
        live = [each for each in leases.read_leases(connection, name) if free[each.side][each.node]]
        own = [each for each in live if each.annotator == order.annotator]
        held = [each for each in live if each not in own and not each.skipped]
        asked = None if order.node is None else state.locate(order.side, order.node)
        holder = next((each.annotator for each in held if (each.side, each.node) == asked), None)
        choices = _choices(connection, state, asked if holder is None else None, own, held)
        if (chosen := next(choices, None)) and free[chosen[0]][chosen[1]]:
            leases.put_lease(connection, name, Lease(order.annotator, *chosen[:2]))
    view = None
    if chosen:
        side, node, reason = chosen
        view = viewer.compare(side, node, _CANDIDATES_SHOWN) | {"reason": reason}
    return {
        "next": view,
        "generation": state.task.generation,
        "held_by": holder,
        "with_others": sorted(each.annotator for each in held),
        "skipped": sum(each.skipped for each in own),
        "lease_seconds": leases.LEASE_SECONDS,
    }


def skip(service: Service, name: str, order: Skip) -> None:
    read_state(service, name)
    with service.database.write() as connection:
        located = State.read(connection, name).locate(order.side, order.node)
        leases.put_lease(connection, name, Lease(order.annotator, *located, skipped=True))


def inspect(service: Service, name: str, order: Inspect) -> dict[str, Any]:
    with service.database.read() as connection:
        state = State.read(connection, name)
        viewer = state.viewer(connection)
    side, node = state.locate(order.side, order.node)
    partner = None if order.partner is None else state.locate(SIDES[1 - side], order.partner)[1]
    return viewer.compare(side, node, order.limit, partner) | {"generation": state.task.generation}


def search(service: Service, name: str, order: Search) -> dict[str, Any]:
    state, side = read_state(service, name), SIDES.index(order.side)
    viewer = Viewer(state.graphs, state.decisions)
    found = search_of(state.graphs[side]).ranked(order.q)
    page = found[order.offset :][: order.limit]
    return {"nodes": [viewer.node(side, node) for node in page], "total": len(found)}


def _choices(
    connection: Connection,
    state: State,
    asked: tuple[int, int] | None,
    own: list[Lease],
    held: list[Lease],
) -> Iterator[tuple[int, int, str]]:
    """Side, node and reason, the best first."""
    queue = leases.read_queue(connection, state.task.name)
    reasons = {state.locate(each.side, each.node): each.reason for each in queue}
    if asked:
        yield *asked, reasons.get(asked, "You came back to it.")
    for lease in own:
        if not lease.skipped:
            yield lease.side, lease.node, reasons.get((lease.side, lease.node), "It is still open.")
    free = state.labels.unlabelled(state.graphs)
    likely = state.likely_pairs(connection, _RESERVED_FROM)
    for lease in own + held:
        free[lease.side][lease.node] = False
        free[1 - lease.side][likely[likely[:, lease.side] == lease.node, 1 - lease.side]] = False
    yield from ((side, node, why) for (side, node), why in reasons.items() if free[side][node])
    # Before the first ranking, or past its end.
    for side in sorted((0, 1), key=lambda side: -free[side].mean()):
        if len(nodes := np.flatnonzero(free[side])):
            node = int(nodes[state.graphs[side].degrees[nodes].argmax()])
            yield side, node, "The best connected node that is still open."
