"""The simulation of Berrendorf et al. (2020): an oracle answers the nodes that a strategy picks."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import NOBODY, Labels
from recommender.alignment.matching import Matching
from recommender.alignment.strategies import StrategyName, needs_gcn
from recommender.alignment.task import Progress, Ranked, Task
from recommender.errors import InvalidInput

TEST_SHARE = 0.7
_CANDIDATES = 30


class Hits(NamedTuple):
    among_test: float
    """As papers report it: the partner competes with the other test nodes only."""
    among_all: float
    """As a user meets it: the partner competes with every unlabelled node."""


class Curve(Struct):
    queries: list[int]
    matches: list[int]
    hits_at_1: list[float]
    hits_at_1_all: list[float]
    area: float
    """Under Hits@1, divided by the number of queries."""


class Oracle:
    """Knows the training links. The pool is every node but those of the test links."""

    def __init__(
        self, graphs: Graphs, gold: Labels, test: Labels | None, given: Labels, seed: int
    ) -> None:
        self._graphs, self.given = graphs, given
        if test is None:
            test = _hold_out(gold.among(given.unlabelled(graphs)), graphs, seed)
        self.test = test.among(given.unlabelled(graphs))
        if not len(self.test):
            raise InvalidInput(
                "No link is left to score on: give more gold links, or fewer labels."
            )
        askable = self.test.unlabelled(graphs)
        self._training = gold.among(askable).matches
        self.pool = {
            side: [graph.nodes[node] for node in np.flatnonzero(mask)]
            for side, graph, mask in zip(SIDES, graphs, askable, strict=True)
        }

    def answer(self, asked: list[Ranked]) -> Labels:
        parts = []
        for side, (name, graph) in enumerate(zip(SIDES, self._graphs, strict=True)):
            nodes = graph.locate((each.node for each in asked if each.side == name), name)
            alone = np.setdiff1d(nodes, self._training[:, side])
            exclusive = np.full((len(alone), 2), NOBODY)
            exclusive[:, side] = alone
            parts += [self._training[np.isin(self._training[:, side], nodes)], exclusive]
        return Labels(*parts)


def hits_at_1(matching: Matching, test: Labels) -> Hits:
    """The mean of both directions. A tie is a miss, and so is a partner that is not offered."""
    shares = np.zeros((2, 2))
    for side in (0, 1):
        offered = matching.best(side, _CANDIDATES)
        in_test = np.isin(offered.pairs[:, 1 - side], test.matches[:, 1 - side])
        for column, rivals in enumerate([offered.where(in_test), offered]):
            nodes = rivals.pairs[:, side]
            tops = rivals.top_scores(side, nodes.max(initial=0) + 1)
            first = Labels(rivals.pairs[rivals.scores == tops[nodes]])
            hit = np.setdiff1d(first.rows[:, side], (first - test).rows[:, side])
            shares[side, column] = len(hit) / len(np.unique(test.matches[:, side]))
    return Hits(*shares.mean(axis=0).tolist())


def simulate_labelling(
    task: Task,
    oracle: Oracle,
    strategy: StrategyName,
    queries: int,
    batch: int | None = None,
    seed: int = 0,
    progress: Progress = lambda _: None,
) -> Curve:
    """A strategy that needs the GCN picks at random until there is a match to train on."""
    queries = min(queries, sum(map(len, oracle.pool.values())))
    batch = batch or max(1, queries // 10)
    labels, spent, curve = oracle.given, 0, Curve([], [], [], [], 0.0)

    def report(step: str) -> None:
        progress(f"{strategy}, {spent:,} queries: {step}")

    while True:
        hits = hits_at_1(task.fit(labels, report), oracle.test)
        curve.queries.append(spent)
        curve.matches.append(len(labels.matches))
        curve.hits_at_1.append(hits.among_test)
        curve.hits_at_1_all.append(hits.among_all)
        usable = "random" if needs_gcn(strategy) and not len(labels.matches) else strategy
        limit = min(batch, queries - spent)
        if not limit or not (asked := task.rank(labels, usable, limit, seed, oracle.pool, report)):
            break
        labels |= oracle.answer(asked)
        spent += len(asked)
    # A strategy that empties the pool early keeps its last result for the remaining queries.
    area = np.trapezoid(curve.hits_at_1, curve.queries) + (queries - spent) * hits.among_test
    curve.area = float(area / queries) if queries else hits.among_test
    return curve


def _hold_out(gold: Labels, graphs: Graphs, seed: int) -> Labels:
    """Links that share a node stay together."""
    left, right = gold.matches.T
    size = sum(map(len, graphs))
    joined = coo_array((np.ones(len(left)), (left, right + len(graphs[0]))), shape=(size, size))
    _, groups = connected_components(joined, directed=False)
    lots = np.random.default_rng(seed).random(size)
    return Labels(gold.matches[lots[groups[left]] < TEST_SHARE])
