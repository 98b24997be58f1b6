"""The simulation of Berrendorf et al. (2020): an oracle answers the nodes that a strategy picks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kb.wording import counted
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import NOBODY, Labels
from recommender.alignment.matching import Matching
from recommender.alignment.pairs import pair_keys
from recommender.alignment.strategies import StrategyName, needs_gcn
from recommender.alignment.task import Progress, Ranked, Task
from recommender.errors import InvalidInput

_CANDIDATES = 30


class Hits(NamedTuple):
    among_test: float
    """As papers report it: the partner competes with the other test nodes only."""
    among_all: float
    """As a user meets it: the partner competes with every unlabelled node."""


class Export(NamedTuple):
    """Counts of the default export's links, the answered ones among them."""

    links: int
    right: int
    gold: int
    sure: int
    """Inferred with a confidence of 0.9 or more."""
    sure_right: int

    @property
    def precision(self) -> float:
        return self.right / max(1, self.links)

    @property
    def recall(self) -> float:
        return self.right / max(1, self.gold)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(1, self.links + self.gold)


class Curve(Struct):
    queries: list[int] = []
    matches: list[int] = []
    hits_at_1: list[float] = []
    hits_at_1_all: list[float] = []
    precision: list[float] = []
    recall: list[float] = []
    f1: list[float] = []
    estimated_precision: list[float | None] = []
    estimated_recall: list[float | None] = []
    area: float = 0.0
    """Under Hits@1, divided by the number of queries."""


class Oracle:
    """Knows the training links. The pool is every node but those of the held-out links."""

    def __init__(
        self,
        graphs: Graphs,
        gold: Labels,
        held_out: Labels | float,
        given: Labels,
        seed: int,
        scope: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`held_out` are links, or a share of the gold ones. If it is 0, all are scored on.

        A `scope` lists the only nodes that are asked about, and whose links are judged.
        """
        self._graphs, self.given = graphs, given
        unlabelled = given.unlabelled(graphs)
        score_all = held_out == 0
        if not isinstance(held_out, Labels):
            held_out = _hold_out(gold.among(unlabelled), graphs, held_out, seed)
        self.test = (gold if score_all else held_out).among(unlabelled)
        if not len(self.test):
            raise InvalidInput(
                "No link is left to score on: give more gold links, or fewer labels."
            )
        self._gold = Labels(gold.matches, held_out.matches, given.matches)
        self._judged = [
            np.isin(graph.nodes, scope[side]) if scope else np.ones(len(graph), bool)
            for side, graph in zip(SIDES, graphs, strict=True)
        ]
        askable = held_out.among(unlabelled).unlabelled(graphs)
        self._training = gold.among(askable).matches
        self.pool = {
            side: [graph.nodes[node] for node in np.flatnonzero(mask & judged)]
            for side, graph, mask, judged in zip(SIDES, graphs, askable, self._judged, strict=True)
        }

    def judge(self, matching: Matching, labels: Labels) -> Export:
        inferred = matching.inferred()
        left, right = inferred.pairs.T
        inferred = inferred.where(self._judged[0][left] | self._judged[1][right])
        true = np.isin(pair_keys(inferred.pairs), pair_keys(self._gold.matches))
        sure, known = inferred.scores >= 0.9, len(labels.matches)
        counts = (
            known + len(true),
            known + true.sum(),
            len(self._gold),
            sure.sum(),
            true[sure].sum(),
        )
        return Export(*map(int, counts))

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
    labels, spent, curve = oracle.given, 0, Curve()

    def report(step: str) -> None:
        progress(f"{strategy}, {counted(spent, 'query', 'queries')}: {step}")

    while True:
        matching = task.fit(labels, report)
        answered = np.concatenate([labels.matches, matching.pairs])
        scores = np.concatenate([np.full(len(labels.matches), 2, np.float32), matching.scores])
        hits = hits_at_1(Matching(answered, scores), oracle.test)
        export, estimate = oracle.judge(matching, labels), matching.estimate(labels)
        curve.precision.append(export.precision)
        curve.recall.append(export.recall)
        curve.f1.append(export.f1)
        curve.estimated_precision.append(estimate.precision)
        curve.estimated_recall.append(estimate.recall)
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


def _hold_out(gold: Labels, graphs: Graphs, share: float, seed: int) -> Labels:
    """Links that share a node stay together."""
    left, right = gold.matches.T
    size = sum(map(len, graphs))
    joined = coo_array((np.ones(len(left)), (left, right + len(graphs[0]))), shape=(size, size))
    _, groups = connected_components(joined, directed=False)
    lots = np.random.default_rng(seed).random(size)
    return Labels(gold.matches[lots[groups[left]] < share])
