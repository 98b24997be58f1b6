"""Storing, removing and undoing labels. Each change is whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sqlalchemy import Connection

from recommender.alignment.decisions import (
    VERDICTS,
    WITHDRAWN,
    Batch,
    Decisions,
    Origin,
    among,
    keys_of,
    withdrawn,
)
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import NOBODY, Label, Labels, Verdict
from recommender.alignment.views import Viewer
from recommender.errors import Conflict, InvalidInput, NotFound
from recommender.services.alignment.schemas import Decide, Decision, LabelSet, Undo
from recommender.services.alignment.state import State, read_state
from recommender.services.alignment.tasks import count_labels, enqueue_refit
from recommender.services.service import Service
from recommender.storage.alignment_decisions import add_batch, delete_batch
from recommender.storage.alignments import first_generation

_CONFLICTS_SHOWN = 50
_PAIR_LISTS = {
    "matches": Verdict.MATCH,
    "different": Verdict.DIFFERENT,
    "broader": Verdict.BROADER,
    "narrower": Verdict.NARROWER,
}


class Disputed(Conflict):
    """Decisions clash with stored ones, which `details` shows so that the sender can choose."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


def list_labels(service: Service, name: str) -> dict[str, Any]:
    state = read_state(service, name)
    return _as_sent(state.labels, state.graphs)


def add_labels(service: Service, name: str, given: LabelSet) -> dict[str, Any]:
    read = read_state(service, name)
    return store_labels(service, read, _locate(given, read.graphs), given.annotator)


def store_labels(
    service: Service, read: State, labels: Labels, annotator: str, stated: Labels | None = None
) -> dict[str, Any]:
    """Adds to what stands, and refuses to contradict it. `stated` are those that nobody decided."""
    stated = stated or Labels()
    with _changing(service, read) as (connection, state):
        # A label that a person has given already stays theirs, to be shown as such and undone.
        decided = Labels(state.decisions.rows[~state.decisions.stated])
        parts: dict[Origin, Labels] = {"person": labels - stated - decided, "file": stated}
        (state.labels | parts["person"]).check(state.graphs)
        batches: list[Batch] = []
        for origin, part in parts.items():
            stored = Decisions([*state.decisions.batches, *batches])
            if len(rows := stored.news(part.table, annotator, origin)):
                batches.append(add_batch(connection, state.task.name, annotator, origin, rows))
        answer = _added(state, batches)
    overruled = len(stated - Decisions([*state.decisions.batches, *batches]).labels)
    return answer | ({"skipped": {"overruled by a decision": overruled}} if overruled else {})


def remove_labels(service: Service, name: str, given: LabelSet) -> dict[str, Any]:
    read = read_state(service, name)
    labels = _locate(given, read.graphs)
    with _changing(service, read) as (connection, state):
        for row in (labels - state.labels).table.tolist():
            pair = Viewer(state.graphs, state.decisions).pair(row)
            nodes = " and ".join(repr(pair[side]["node"]) for side in SIDES if pair[side])
            raise NotFound(
                f"No label '{pair['relation']}' is stored for {nodes}, so nothing was removed."
            )
        rows = withdrawn(labels.table)
        batch = add_batch(connection, name, given.annotator, "person", rows) if len(rows) else None
        after = state.labels - labels
    return {"batch": batch and batch.number} | _removed(state, after)


def decide(service: Service, name: str, order: Decide) -> dict[str, Any]:
    """Unlike `add_labels`, it can replace labels, and stores nothing that its sender overlooked."""
    read = read_state(service, name)
    _check_same_task(read, order.seen)
    given = _rows(order.decisions, read.graphs)
    with _changing(service, read) as (connection, state):
        stored = state.decisions
        rows = stored.news(given, order.annotator, "person")
        if not len(rows):
            return _added(state, [])
        contradicted, rivals = stored.contradicted(rows), stored.rivals(rows)
        agreeing = among(stored.rows, rows, verdicts=True)
        unseen = (stored.numbers > order.seen) & stored.near(rows) & ~agreeing
        # To give one's own pair another relation is a plain correction.
        revised = among(stored.rows, rows) & stored.by(order.annotator)
        clashing = unseen | ((contradicted & ~revised) | rivals) & (order.rivals == "ask")
        if clashing.any():
            raise _disputed(state, clashing, contradicted, rivals)
        replaced = contradicted | rivals & (order.rivals == "replace")
        gone = stored.rows[replaced & ~among(stored.rows, rows)]
        rows = np.concatenate([rows, withdrawn(gone)])
        return _added(state, [add_batch(connection, name, order.annotator, "person", rows)])


def undo(service: Service, name: str, order: Undo) -> dict[str, Any]:
    """Takes back a batch, and so brings back what it replaced. Later decisions stay."""
    with _changing(service, read_state(service, name)) as (connection, state):
        _check_same_task(state, order.seen)
        before, batch = state.decisions, _batch_to_undo(state.decisions, order)
        if batch.origin == "graphs":
            # It would return with the next PUT, were it only deleted.
            rows = withdrawn(before.rows[before.numbers == batch.number])
            if not len(rows):
                raise Conflict("There is nothing to undo.")
            overruling = add_batch(connection, name, order.annotator, "person", rows)
            after = Decisions([*before.batches, overruling])
        else:
            after = Decisions(each for each in before.batches if each is not batch)
            restored = after.rows[~among(after.rows, before.rows, verdicts=True)]
            since = Decisions(each for each in after.batches if each.number > batch.number)
            if (since.contradicted(restored) | since.rivals(restored)).any():
                raise Conflict(
                    "This step replaced a label that cannot come back, because its node has been"
                    " decided again since. Nothing was undone. Change the decision itself instead."
                )
            after.labels.check(state.graphs)
            delete_batch(connection, name, batch.number)
    back = _as_sent(after.labels - state.labels, state.graphs)
    return {"batch": batch.number, "restored": back} | _removed(state, after.labels)


def _batch_to_undo(decisions: Decisions, order: Undo) -> Batch:
    """Without a number, the annotator's latest that gave a label which still stands."""
    number = order.batch
    if number is None:
        imported = [each.number for each in decisions.batches if each.origin == "file"]
        standing = set(decisions.numbers[~decisions.stated].tolist()) | set(imported)
        own = (each.number for each in decisions.batches if each.annotator == order.annotator)
        number = max(standing.intersection(own), default=None)
    for batch in decisions.batches:
        if batch.number != number:
            continue
        if order.annotator not in ("", batch.annotator) and batch.origin != "graphs":
            raise Conflict(f"That step was taken by someone other than '{order.annotator}'.")
        return batch
    raise Conflict("There is nothing to undo." if order.batch is None else "It is undone already.")


def _check_same_task(state: State, seen: int | None) -> None:
    if seen is not None and seen < first_generation(state.task.created):
        raise Conflict(
            f"The task '{state.task.name}' was deleted and made anew since you saw it, so nothing"
            " was changed. Load it again."
        )


def _disputed(
    state: State, clashing: np.ndarray, contradicted: np.ndarray, rivals: np.ndarray
) -> Disputed:
    viewer = Viewer(state.graphs, state.decisions)
    # All that a second try could replace is shown, whatever set this off.
    rows = np.flatnonzero(clashing | contradicted | rivals).tolist()
    conflicts = [
        viewer.decision(row)
        | {"clash": "contradiction" if contradicted[row] else "rival" if rivals[row] else "unseen"}
        for row in rows[:_CONFLICTS_SHOWN]
    ]
    return Disputed(
        "Other decisions about these nodes are stored, so this one was not. To store it, send it"
        " again with this answer's generation as 'seen', and 'rivals' as 'replace' or 'keep'.",
        conflicts=conflicts,
        total=len(rows),
        generation=state.task.generation,
    )


@contextmanager
def _changing(service: Service, read: State) -> Iterator[tuple[Connection, State]]:
    """`read` comes from before, so that no other writer waits while graphs load."""
    with service.database.write() as connection:
        state = State.read(connection, read.task.name)
        if state.task.revision != read.task.revision:
            raise Conflict(f"The task '{read.task.name}' was just replaced. Send this again.")
        yield connection, state
        enqueue_refit(service, connection, state.task)


def _added(before: State, batches: list[Batch]) -> dict[str, Any]:
    after = Decisions([*before.decisions.batches, *batches]).labels
    after.check(before.graphs)
    return {
        "batch": batches[-1].number if batches else None,
        "added": len(after - before.labels),
        "labels": count_labels(after),
    }


def _removed(before: State, after: Labels) -> dict[str, Any]:
    removed = _as_sent(before.labels - after, before.graphs)
    return {"removed": removed, "labels": count_labels(after)}


def _locate(given: LabelSet, graphs: Graphs) -> Labels:
    alone = [(side, node) for side, nodes in given.exclusive.items() for node in nodes]
    labels = Labels.locate([Label.exclusive(SIDES.index(s), node) for s, node in alone], graphs)
    for field, verdict in _PAIR_LISTS.items():
        labels |= Labels.locate([Label(*pair) for pair in getattr(given, field)], graphs, verdict)
    return labels


def _rows(decisions: list[Decision], graphs: Graphs) -> np.ndarray:
    """A pair that is both removed and decided is decided."""
    rows = np.full((len(decisions), 3), NOBODY, np.int32)
    for row, decision in zip(rows, decisions, strict=True):
        ends = [(side, node) for side in (0, 1) if (node := getattr(decision, SIDES[side]))]
        if len(ends) not in {"exclusive": (1,), "none": (1, 2)}.get(decision.relation, (2,)):
            needed = "one node" if decision.relation == "exclusive" else "a left and a right node"
            raise InvalidInput(f"The relation '{decision.relation}' takes {needed}.")
        for side, node in ends:
            row[side] = graphs[side].locate([node], SIDES[side])[0]
        row[2] = VERDICTS[decision.relation]
    labels = Labels(rows[rows[:, 2] != WITHDRAWN])
    labels.check(graphs)
    rows = np.concatenate([labels.table, rows[rows[:, 2] == WITHDRAWN]])
    return rows[np.unique(keys_of(rows), return_index=True)[1]]


def _as_sent(labels: Labels, graphs: Graphs) -> dict[str, Any]:
    """The lists beyond `matches` and `exclusive` are there only if they hold something."""
    exclusive = {
        side: [graph.nodes[node] for node in nodes.tolist()]
        for side, graph, nodes in zip(SIDES, graphs, labels.exclusive, strict=True)
    }
    lists = {field: Labels(labels.pairs(v)).named(graphs) for field, v in _PAIR_LISTS.items()}
    return {"matches": [], "exclusive": exclusive} | {k: v for k, v in lists.items() if v}
