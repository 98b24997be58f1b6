"""The one pipeline behind the HTTP service, the commands and the Python API."""

import time
from collections.abc import Sequence
from dataclasses import replace

from kb.search import KnowledgeBase
from recommender.documents import Annotation, Candidate, Document, Layer, Mention, PartialResult
from recommender.linking.annotation_stats import AnnotationStats, counts_of
from recommender.linking.baselines.rankers import FITS
from recommender.linking.baselines.ranking import fit_paper_ranker
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History
from recommender.linking.embeddings import Embeddings
from recommender.linking.method import Method, Offer
from recommender.linking.model import Model
from recommender.linking.pipeline import Prediction
from recommender.linking.text.anchoring import Anchor, Offsets
from recommender.linking.text.passages import cut_passages
from recommender.linking.training.detector import fit_detector
from recommender.linking.training.examples import training_examples
from recommender.linking.training.ranker import fit_ranker


class Linker:
    """Holds nothing of any one user's but caches, so threads and users can share it."""

    def __init__(
        self,
        kb: KnowledgeBase | None,
        method: Method = Method(),
        embeddings: Embeddings | None = None,
    ) -> None:
        self.kb = kb
        self.method = method
        self.embeddings = embeddings
        self._finder = CandidateFinder(kb, embeddings) if kb is not None else None
        self._latest: History | None = None

    def fit(self, documents: Sequence[Document]) -> Model:
        model, finder = Model(), self._finder
        if finder is None or (
            self.method.detector != "auto" and self.method.ranker == "most-frequent"
        ):
            return model
        if finder.embeddings and finder.embeddings.covers(finder.kb):
            finder.embeddings.load()
        examples, model.precedents = training_examples(documents, finder)
        if self.method.ranker == "auto":
            model.ranker, model.influence = fit_ranker(examples, finder)
        elif self.method.ranker in FITS:
            model.paper_ranker = fit_paper_ranker(self.method.ranker, examples, finder)
        if self.method.detector == "auto":
            model.detector = fit_detector(examples, finder)
        return model

    def suggest(
        self,
        document: Document,
        stats: AnnotationStats,
        model: Model,
        layer: Layer = Layer(),
        offer: Offer = Offer(),
        deadline: float | None = None,
        detect: bool = True,
    ) -> list[Mention]:
        """Candidates for each drawn but unlinked span and, with `detect`, for new mentions."""
        found = self.suggest_until(deadline, document, stats, model, layer, offer, detect=detect)
        return found.mentions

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
        own = counts_of(document)
        stats = stats.including(own)
        prediction = Prediction(
            self.method,
            model,
            stats,
            self._finder,
            self._experience(stats),
            own,
            layer,
            Anchor(document, layer),
            offer,
            deadline,
        )
        mentions: list[Mention] = []
        reached = start
        for passage in cut_passages(document):
            if passage.ends[-1] <= start:
                continue
            if deadline is not None and time.monotonic() > deadline and reached > start:
                return PartialResult(sorted(mentions), reached)
            mentions += prediction.mentions(passage, detect)
            if self.kb and self.kb.live and deadline is not None and time.monotonic() > deadline:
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
        others = [a for a in document.annotations if (a.begin, a.end) not in spans]
        drawn = [Annotation(begin, end) for begin, end in spans]
        asking = replace(document, annotations=(*others, *drawn), queries=typed)
        mentions = self.suggest(asking, stats, model, offer=Offer(limit), detect=False)
        ranked = {(mention.begin, mention.end): mention.candidates for mention in mentions}
        return [ranked.get((begin, end), ()) for begin, end in spans]

    def _experience(self, stats: AnnotationStats) -> History | None:
        if self._finder is None:
            return None
        latest = self._latest  # an edit is followed by many predictions on the same stats
        if latest is None or latest.stats is not stats:
            latest = self._latest = History(stats, self._finder.kb, self._finder.idf)
        return latest
