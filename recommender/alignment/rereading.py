"""Carrying labels over to sources that were read again."""

from collections import defaultdict

import numpy as np

from recommender.alignment.decisions import Batch, Decisions, among
from recommender.alignment.graphs import SIDES, Graph, Graphs, Record
from recommender.alignment.labels import NOBODY, Labels
from recommender.errors import Conflict

_GONE = NOBODY - 1


def carry_over(
    decisions: Decisions, before: Graphs, graphs: Graphs, drop_stale: bool
) -> tuple[Decisions, int]:
    """The batches with their nodes' new positions, and how many labels that has cost."""
    # The last place is for NOBODY, which stays itself.
    moves = [
        np.array([*_moves(*pair), NOBODY], np.int32) for pair in zip(before, graphs, strict=True)
    ]

    def moved(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([moves[0][rows[:, 0]], moves[1][rows[:, 1]], rows[:, 2]])

    seeds = [batch.number for batch in decisions.batches if batch.origin == "graphs"]
    given = decisions.rows[~np.isin(decisions.numbers, seeds)]
    lost = moved(given)[:, :2] == _GONE
    for side in (0, 1):
        if len(stale := np.unique(given[lost[:, side], side])) and not drop_stale:
            raise Conflict(
                f"The new {SIDES[side]} graph lacks {len(stale):,} of the nodes that have labels, "
                f"such as {before[side].nodes[stale[0]]!r}. Nothing was changed. Use another "
                "task name, or set drop_stale_labels to give up those labels and keep the rest."
            )
    carried = []
    for batch in decisions.batches:
        rows = moved(batch.rows)
        if len(rows := rows[(rows != _GONE).all(axis=1)]):
            carried.append(batch._replace(rows=rows))
    return Decisions(carried), int(lost.any(axis=1).sum())


def with_stated(earlier: Decisions, stated: Labels, number: int, now: float) -> list[Batch]:
    """What the graphs state now takes the place of what they stated before."""
    kept = [batch for batch in earlier.batches if batch.origin != "graphs"]
    before = Labels(*(batch.rows for batch in earlier.batches if batch.origin == "graphs"))
    again = among(stated.table, before.table)
    new = Decisions(kept).news(stated.table[~again], "", "graphs")
    rows = np.concatenate([stated.table[again], new])
    return [*kept, Batch(number, "", now, "graphs", rows)] if len(rows) else kept


def _moves(before: Graph, graph: Graph) -> list[int]:
    """Each node's new position.

    A table without ids has its row numbers for them. Once rows have shifted, a node is the one
    with its record or, if that was edited, the only one left with its name.
    """
    by_id = [graph.positions.get(node, _GONE) for node in before.nodes]
    if not all(map(str.isdigit, before.nodes)):
        return by_id
    stayed = {
        old: new
        for old, new in enumerate(by_id)
        if new != _GONE and graph.records[new] == before.records[old]
    }
    taken = set(stayed.values())
    free: defaultdict[Record, list[int]] = defaultdict(list)
    for new, record in enumerate(graph.records):
        if new not in taken and record != Record():
            free[record].append(new)
    shifted = {
        old: free[record].pop(0)
        for old, record in enumerate(before.records)
        if old not in stayed and free.get(record)
    }
    if not shifted:
        return by_id
    found = stayed | shifted
    named: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for old in set(range(len(before))) - found.keys():
        named[before.names[old]][0].append(old)
    for new in set(range(len(graph))) - set(found.values()):
        named[graph.names[new]][1].append(new)
    found |= {a[0]: b[0] for name, (a, b) in named.items() if name and len(a) == len(b) == 1}
    return [found.get(old, _GONE) for old in range(len(before))]
