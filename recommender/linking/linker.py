"""The one linker behind the HTTP service, the commands and the Python API."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pkgutil import resolve_name
from typing import TypeVar
from weakref import WeakKeyDictionary

from kb.search import KnowledgeBase
from recommender.documents import Annotation, Candidate, Document, Layer, Mention, PartialResult
from recommender.linking.annotation_stats import AnnotationStats, DocumentCounts, counts_of
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History
from recommender.linking.context import Context
from recommender.linking.corrections import doubted_links, is_correction
from recommender.linking.embeddings import Embeddings
from recommender.linking.examples import training_examples
from recommender.linking.interfaces import MentionDetector, Ranker
from recommender.linking.method import DETECTORS, RANKERS, Method, Offer
from recommender.linking.model import Model
from recommender.linking.pipeline import Pipeline
from recommender.linking.priors import Priors, load_priors
from recommender.linking.text.anchoring import Anchor, Offsets
from recommender.linking.text.passages import cut_passages

_Stage = TypeVar("_Stage")


class Linker:
    """Holds nothing of any one user's but caches, so threads and users can share it."""

    def __init__(
        self,
        kb: KnowledgeBase | None,
        method: Method = Method(),
        embeddings: Embeddings | None = None,
        priors: Priors | None = None,
    ) -> None:
        self.kb = kb
        self.method = method
        self.embeddings = embeddings
        self.priors = priors or load_priors()
        self.finder = CandidateFinder(kb, embeddings)
        # Without a knowledge base, only what was annotated can be found.
        detector = "automaton" if kb is None and method.detector == "auto" else method.detector
        self._detector: type[MentionDetector] = resolve_name(DETECTORS[detector])
        self._ranker: type[Ranker] = resolve_name(RANKERS[method.ranker])
        self._histories: WeakKeyDictionary[AnnotationStats, History] = WeakKeyDictionary()

    def fit(self, documents: Sequence[Document]) -> Model:
        if self.kb is None:
            return Model()
        if self.embeddings and self.embeddings.covers(self.kb):
            self.embeddings.load()
        current = list(map(self._with_current_ids, documents))
        examples, similar = training_examples(current, self.finder, self.priors)
        return Model(self._detector.fit(examples), self._ranker.fit(examples), similar)

    def suggest(
        self,
        document: Document,
        stats: AnnotationStats,
        model: Model,
        layer: Layer = Layer(),
        offer: Offer = Offer(),
        detect: bool = True,
    ) -> list[Mention]:
        """Candidates for each drawn but unlinked span and, with `detect`, for new mentions."""
        return self.suggest_until(None, document, stats, model, layer, offer, 0, detect).mentions

    def suggest_until(
        self,
        deadline: float | None,
        document: Document,
        stats: AnnotationStats,
        model: Model,
        layer: Layer = Layer(),
        offer: Offer = Offer(),
        start: int = 0,
        detect: bool = True,
    ) -> PartialResult:
        """Like `suggest`, from the offset `start` until the `time.monotonic` deadline passes."""
        document = self._with_current_ids(document)
        own = counts_of(document)
        history = self._history(stats).including(own)
        detector = _fitted(model.detector, self._detector) if detect else None
        ranker = _fitted(model.ranker, self._ranker)
        pipeline = Pipeline(detector, ranker, Anchor(document, layer), offer)
        mentions: list[Mention] = []
        reached = start
        for passage in cut_passages(document, start=start):
            if _passed(deadline) and reached > start:
                return PartialResult(sorted(mentions), reached)
            votes = model.similar_passages.votes(passage, history.entities)
            mentions += pipeline(Context(passage, history, self.priors, votes, own, deadline))
            if self.kb and self.kb.live and _passed(deadline):
                # The endpoint's answers may be missing, so this passage is still to do.
                return PartialResult(sorted(mentions), reached)
            reached = int(passage.ends[-1])
        return PartialResult(sorted(mentions), len(document.text))

    def rank(
        self,
        document: Document,
        spans: Sequence[Offsets],
        stats: AnnotationStats,
        model: Model,
        queries: Sequence[str | None] | None = None,
        limit: int = 5,
    ) -> list[tuple[Candidate, ...]]:
        """The candidates of each span, for what was typed into the search box if anything was."""
        typed = {span: query for span, query in zip(spans, queries or (), strict=False) if query}
        asked = set(spans)
        others = [a for a in document.annotations if (a.begin, a.end) not in asked]
        drawn = [Annotation(begin, end) for begin, end in spans]
        asking = replace(document, annotations=(*others, *drawn), queries=typed)
        mentions = self.suggest(asking, stats, model, offer=Offer(limit), detect=False)
        ranked = {(mention.begin, mention.end): mention.candidates for mention in mentions}
        return [ranked.get((begin, end), ()) for begin, end in spans]

    def corrections(
        self, document: Document, stats: AnnotationStats, model: Model
    ) -> list[Mention]:
        """The document's links for which another entity is right nine times in ten."""
        document = self._with_current_ids(document)
        history = self._history(stats).including(counts_of(document))
        if not (doubted := doubted_links(document, history)):
            return []
        rest = history.stats.without(DocumentCounts.of(document, doubted, ()))
        ranked = self.rank(document, [mark[:2] for mark in doubted], rest, model, limit=50)
        return [
            Mention(mark.begin, mark.end, 1.0, candidates[:1])
            for mark, candidates in zip(doubted, ranked, strict=True)
            if is_correction(mark, candidates)
        ]

    def _history(self, stats: AnnotationStats) -> History:
        """An edit is followed by many predictions on the same statistics."""
        if (history := self._histories.get(stats)) is None:
            new_ids = self.kb.replacements(stats.labels()) if self.kb else {}
            # On a copy, or the entry would keep its own key alive.
            history = self._histories[stats] = History(copy(stats).relabelled(new_ids), self.finder)
        return history

    def _with_current_ids(self, document: Document) -> Document:
        """A link to an obsolete term counts for its replacement."""
        labels = list({label for mark in document.annotations for label in mark.labels})
        if not (new := self.kb.replacements(labels) if self.kb and labels else {}):
            return document
        marks = (
            mark._replace(labels=tuple(new.get(label, label) for label in mark.labels))
            for mark in document.annotations
        )
        return replace(document, annotations=tuple(marks))


def _fitted(stage: _Stage | None, kind: type[_Stage]) -> _Stage:
    return stage if isinstance(stage, kind) else kind()


def _passed(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() > deadline
