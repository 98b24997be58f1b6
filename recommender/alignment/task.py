"""One alignment task: its graphs, its aligner and every strategy. Labels come with each call."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.strategies import StrategyName, needs_gcn
from recommender.alignment.strategies.choices import Choice, Question
from recommender.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from recommender.alignment.gcn.aligner import Gcn
    from recommender.alignment.model import Model
    from recommender.alignment.propagation.scorer import Scorer

AlignerName = Literal["auto", "gcn"]
Progress = Callable[[str], None]


class Ranked(NamedTuple):
    side: str
    node: str
    score: float
    reason: str


def _quiet(_: str) -> None:
    pass


class Task:
    """Work that uses the GCN must stay on one thread. The rest may run on any."""

    def __init__(
        self,
        graphs: Graphs,
        aligner: AlignerName = "auto",
        remove_exclusives: bool = False,
        prior: "Scorer | None" = None,
    ) -> None:
        """A `prior` stands in for the one that ships, to judge it."""
        if aligner == "gcn":
            check_triples(graphs)
        self.graphs, self._prior = graphs, prior
        self.aligner = aligner
        self._remove_exclusives = remove_exclusives
        self._centralities: dict[str, np.ndarray] = {}
        self._fitted: tuple[Labels, Matching] | None = None
        self._trained: Labels | None = None

    def afresh(self) -> "Task":
        """The same task with nothing to warm-start from."""
        return Task(self.graphs, self.aligner, self._remove_exclusives, self._prior)

    def prepare(self) -> None:
        """Does the work that needs no labels, and loads the compiled code."""
        if self.aligner == "gcn":
            import_module("recommender.alignment.gcn.aligner")
        else:
            from recommender.alignment.model import load_kernels

            load_kernels()
            _ = self._model

    def fit(self, labels: Labels, progress: Progress = _quiet) -> Matching:
        """The likely pairs that the labels leave open."""
        if (fitted := self._fitted) and fitted[0] == labels:
            return fitted[1]
        if self.aligner == "gcn":
            matching = self._trained_gcn(labels, progress).matching()
        elif self._remove_exclusives:
            matching = self._model.on(self._remaining(labels)).fit(labels, progress)
        else:
            matching = self._model.fit(labels, progress)
        matching = matching.given(labels)
        self._fitted = labels, matching
        return matching

    def rank(
        self,
        labels: Labels,
        strategy: StrategyName = "auto",
        limit: int = 50,
        seed: int = 0,
        pool: Mapping[str, Sequence[str]] | None = None,
        progress: Progress = _quiet,
    ) -> list[Ranked]:
        """The unlabelled nodes to ask about, best first. A side that `pool` lacks has none."""
        askable = labels.unlabelled(self.graphs)
        if pool is not None:
            for side, graph, mask in zip(SIDES, self.graphs, askable, strict=True):
                mask &= (
                    np.bincount(graph.locate(pool.get(side, ()), side), minlength=len(graph)) > 0
                )
        offset = len(self.graphs[0])
        question = Question(
            size=sum(map(len, self.graphs)),
            left_size=offset,
            matched=np.unique(labels.matches + np.array([0, offset])),
            exclusive=np.concatenate([labels.exclusive[0], labels.exclusive[1] + offset]),
            askable=np.flatnonzero(np.concatenate(askable)),
            limit=limit,
            random=np.random.default_rng([seed, len(labels)]),
        )
        if not len(question.askable):
            return []
        ranked = []
        for node, score, reason in self._choose(strategy, question, labels, progress):
            right = node >= offset
            name = self.graphs[right].nodes[node - right * offset]
            ranked.append(Ranked(SIDES[right], name, score, reason))
        return ranked

    def _choose(
        self, strategy: str, question: Question, labels: Labels, progress: Progress
    ) -> list[Choice]:
        from recommender.alignment.strategies import doubtful, structural, teaching

        if needs_gcn(strategy):
            check_trainable(strategy, self.graphs, labels)
            from recommender.alignment.strategies import embedded

            gcn = self._trained_gcn(labels, progress)
            if strategy == "coreset":
                return embedded.coreset(question, gcn)
            return embedded.by_dropout(question, gcn, strategy)
        match strategy:
            case "auto" if self.aligner == "gcn":
                # Its scores are no probabilities, so every unlabelled node counts as in doubt.
                return teaching.most_instructive(
                    question, self._links, Matching.empty(), Matching.empty
                )
            case "auto" if not self._model.propagates(labels):
                return doubtful.most_doubtful(question, self.fit(labels, progress))
            case "auto":
                matching = self.fit(labels, progress)
                opinion = partial(
                    self._model.propagation.second_opinion,
                    labels,
                    matching,
                    self._model.hints(labels),
                )
                return teaching.most_instructive(question, self._links, matching, opinion)
            case "random":
                return structural.at_random(question)
            case "vertex-cover":
                return structural.vertex_cover(question, self._links)
            case "learning":
                from recommender.alignment.strategies.centrality import CENTRALITIES

                columns = [self._centrality(name) for name in CENTRALITIES]
                return structural.learning(question, np.column_stack(columns))
        return structural.most_central(question, strategy, self._centrality(strategy))

    def _centrality(self, name: str) -> np.ndarray:
        from recommender.alignment.strategies.centrality import centrality

        if name not in self._centralities:
            parts = slice(len(self.graphs[0])), slice(len(self.graphs[0]), None)
            values = [centrality(self._links[part, part], name) for part in parts]
            self._centralities[name] = np.concatenate(values)
        return self._centralities[name]

    def _trained_gcn(self, labels: Labels, progress: Progress) -> "Gcn":
        if self._trained != labels:
            self._trained = None
            removed = labels if self._remove_exclusives else Labels()
            self._gcn.train(self._remaining(removed), labels, removed.exclusive, progress)
            self._trained = labels
        return self._gcn

    def _remaining(self, labels: Labels) -> Graphs:
        left, right = self.graphs
        return left.without(labels.exclusive[0]), right.without(labels.exclusive[1])

    @cached_property
    def _links(self) -> "csr_array":
        from recommender.alignment.adjacency import adjacency

        return adjacency(self.graphs)

    @cached_property
    def _model(self) -> "Model":
        from recommender.alignment.model import Model

        return Model(self.graphs, self._prior)

    @cached_property
    def _gcn(self) -> "Gcn":
        from recommender.alignment.gcn.aligner import Gcn

        return Gcn(self.graphs)


def check_triples(graphs: Graphs) -> None:
    for side, graph in zip(SIDES, graphs, strict=True):
        if not len(graph.triples):
            raise InvalidInput(
                f"The GCN reads only triples, and the {side} side has none. Use 'auto', which "
                "compares names and fields too."
            )


def check_trainable(strategy: str, graphs: Graphs, labels: Labels) -> None:
    if not needs_gcn(strategy):
        return
    check_triples(graphs)
    if not len(labels.matches):
        raise Conflict(
            f"The strategy '{strategy}' needs the GCN, and there are no matches to train it on "
            "yet. Label some nodes first, chosen by 'auto' or 'degree'."
        )
