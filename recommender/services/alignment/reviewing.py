"""Lists of what has been decided and inferred, a page at a time."""

from typing import Any

import numpy as np

from recommender.alignment.decisions import WITHDRAWN, has_relation
from recommender.alignment.graphs import Graphs
from recommender.alignment.search import search_of
from recommender.alignment.views import Viewer, signature
from recommender.services.alignment.schemas import History, Review
from recommender.services.alignment.state import State, read_state
from recommender.services.service import Service
from recommender.storage import alignments as store

_CHANGES_SHOWN = 3
_CURVE_POINTS = 200


def review(service: Service, name: str, order: Review) -> dict[str, Any]:
    with service.database.read() as connection:
        state = State.read(connection, name)
        viewer, inferred = state.viewer(connection), state.inferred(connection)
    decisions = state.decisions
    if order.status == "inferred":
        rows, ranks = np.pad(inferred.pairs, ((0, 0), (0, 1))), inferred.scores
        kept = np.full(len(rows), order.annotator is None)
    else:
        rows, ranks = decisions.rows, decisions.numbers
        kept = (order.status == "labelled") | (decisions.stated == (order.status == "stated"))
        if order.annotator is not None:
            kept &= decisions.by(order.annotator)
    if order.relation:
        kept &= has_relation(rows, order.relation)
    if order.q.strip():
        kept &= _mentions(state.graphs, rows, order.q)
    found = np.flatnonzero(kept)
    sign = 1 if order.order == "ascending" else -1
    page = found[np.argsort(sign * ranks[found], kind="stable")][order.offset :][: order.limit]
    if order.status == "inferred":
        shown = [viewer.inferred_link(rows[at, :2], float(ranks[at])) for at in page]
    else:
        shown = [viewer.decision(at) for at in page]
    return {"decisions": shown, "total": len(found), "generation": state.task.generation}


def history(service: Service, name: str, order: History) -> dict[str, Any]:
    """The batches that can be undone, the latest first."""
    state = read_state(service, name)
    viewer = Viewer(state.graphs, state.decisions)
    batches = [
        batch
        for batch in state.decisions.batches
        if batch.origin != "graphs" and order.annotator in (None, batch.annotator)
    ]
    listed = []
    for batch in sorted(batches, key=lambda each: -each.number)[: order.limit]:
        rows = batch.rows[np.argsort(batch.rows[:, 2] == WITHDRAWN, kind="stable")]
        removed = int((rows[:, 2] == WITHDRAWN).sum())
        changes = [viewer.pair(row) for row in rows[:_CHANGES_SHOWN].tolist()]
        counts = {"added": len(rows) - removed, "removed": removed}
        listed.append(signature(batch) | counts | {"changes": changes})
    return {"batches": listed}


def curve(service: Service, name: str) -> dict[str, Any]:
    with service.database.read() as connection:
        estimates = store.read_estimates(connection, store.get_task(connection, name))
    points = [{"answers": n} | estimate._asdict() for n, estimate in sorted(estimates.items())]
    places = np.linspace(0, len(points) - 1, min(len(points), _CURVE_POINTS)).round()
    return {"points": [points[int(at)] for at in places]}


def _mentions(graphs: Graphs, rows: np.ndarray, text: str) -> np.ndarray:
    left, right = (
        np.isin(rows[:, side], search_of(graph).containing(text))
        for side, graph in enumerate(graphs)
    )
    return left | right
