"""Trains and scores several linkers on the same rounds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from time import perf_counter

from tqdm import tqdm

from recommender.corpora.corpus import Round, blank, gold_links, unlinked
from recommender.documents import Document, Layer
from recommender.evaluation.scores import Bin, Error, Figures, Scorecard
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.linker import Linker
from recommender.linking.method import Method, Offer
from recommender.linking.model import Model

_EVERY_CANDIDATE = 1_000


@dataclass(frozen=True)
class Result:
    method: Method
    figures: Figures
    fit_seconds: float
    """The median over the rounds."""
    predict_seconds: float
    """The median over the blank documents."""
    calibration: list[Bin]
    importance: dict[str, float]
    """The mean over the rounds in which the ranker was fitted, largest first."""
    error_counts: dict[str, int]
    commonest_errors: list[Error]
    names: dict[str, str]
    """Of the entities in those errors, by IRI."""
    false_alarms: dict[str, int]


@dataclass(frozen=True)
class Report:
    protocol: str
    documents: int
    mentions: int
    links: int
    notes: list[str]
    """What a reader must know so as not to misread the figures."""
    results: dict[str, Result]


def compare(
    linkers: Mapping[str, Linker],
    rounds: Sequence[Round],
    rules: Layer,
    offer: Offer,
    errors: int = 10,
    progress: bool = False,
) -> dict[str, Result]:
    """The linkers share one knowledge base. Counts are pooled over the rounds."""
    trials = {name: _Trial(linker, rules, offer) for name, linker in linkers.items()}
    total = len(trials) * sum(len(one.test) for one in rounds)
    with tqdm(total=total, unit=" documents", leave=False, disable=not progress) as bar:
        for number, (train, test) in enumerate(rounds, 1):
            memory = AnnotationStats(train)
            # The matchers learn nothing beyond the memory, so they can share a ranker's fit.
            fits: dict[tuple[bool, str], tuple[Model, float]] = {}
            for name, trial in trials.items():
                step = f"{name}, round {number} of {len(rounds)}"
                bar.set_description(f"{step}, fitting")
                learnt = trial.linker.method.detector == "auto", trial.linker.method.ranker
                if learnt not in fits:
                    fits[learnt] = _fit(trial.linker, train)
                trial.use(*fits[learnt], trained=bool(train))
                bar.set_description(f"{step}, linking")
                for document in test:
                    trial.score(document, memory)
                    bar.update()
    return {name: trial.result(errors) for name, trial in trials.items()}


def _fit(linker: Linker, documents: Sequence[Document]) -> tuple[Model, float]:
    if not documents:
        return Model(), 0.0
    started = perf_counter()
    return linker.fit(documents), perf_counter() - started


class _Trial:
    def __init__(self, linker: Linker, rules: Layer, offer: Offer) -> None:
        self.linker = linker
        self._rules = rules
        self._offer = offer
        self._model = Model()
        self._card = Scorecard()
        self._fit_seconds: list[float] = []
        self._predict_seconds: list[float] = []
        self._importances: list[dict[str, float]] = []

    def use(self, model: Model, seconds: float, trained: bool) -> None:
        self._model = model
        self._fit_seconds.append(seconds)
        if trained and (shares := model.importance()):
            self._importances.append(shares)

    def score(self, document: Document, memory: AnnotationStats) -> None:
        unseen, spans = blank(document), list(gold_links(document))
        started = perf_counter()
        found = self.linker.suggest(unseen, memory, self._model, self._rules, self._offer)
        self._predict_seconds.append(perf_counter() - started)
        ranked = self.linker.rank(
            unlinked(document), spans, memory, self._model, limit=_EVERY_CANDIDATE
        )
        self._card.add(document, found, dict(zip(spans, ranked, strict=True)))

    def result(self, errors: int) -> Result:
        importance: dict[str, float] = defaultdict(float)
        for shares in self._importances:
            for feature, value in shares.items():
                importance[feature] += value / len(self._importances)
        commonest = self._card.commonest_errors(errors)
        iris = [iri for error in commonest for iri in (error.suggested, error.expected) if iri]
        entities = self.linker.kb.entities(iris) if self.linker.kb else {}
        return Result(
            self.linker.method,
            self._card.figures(),
            median(self._fit_seconds),
            median(self._predict_seconds),
            self._card.calibration(),
            dict(sorted(importance.items(), key=lambda pair: -pair[1])),
            self._card.error_counts(),
            commonest,
            {iri: entity.label for iri, entity in entities.items()},
            self._card.false_alarms(),
        )
