"""The one pipeline behind the HTTP service, the commands and the Python API."""

import time
from collections.abc import Sequence
from dataclasses import replace

from kb.search import KnowledgeBase
from recommender.documents import Annotation, Candidate, Document, Layer, Mention, PartialResult
from recommender.linking.anchoring import Anchor, Offsets
from recommender.linking.annotation_stats import AnnotationStats, tally_of
from recommender.linking.candidates import CandidateFinder
from recommender.linking.detector_training import fit_detector
from recommender.linking.embeddings import Embeddings
from recommender.linking.experience import Experience
from recommender.linking.lessons import lessons_from
from recommender.linking.method import Method, Offer
from recommender.linking.model import Model
from recommender.linking.paper.rankers import FITS
from recommender.linking.paper.ranking import fit_paper_ranker
from recommender.linking.prediction import Prediction
from recommender.linking.ranker_training import fit_ranker
from recommender.linking.text.passages import cut_passages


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
        self._finder = CandidateFinder(kb, embeddings) if kb is not None else None
        self._latest: Experience | None = None

    def fit(self, documents: Sequence[Document]) -> Model:
        model, finder = Model(), self._finder
        if finder is None or (
            self.method.detector != "auto" and self.method.ranker == "most-frequent"
        ):
            return model
        if finder.embeddings and finder.embeddings.covers(finder.kb):
            finder.embeddings.load()
        lessons, model.precedents = lessons_from(documents, finder)
        if self.method.ranker == "auto":
            model.ranker, model.influence = fit_ranker(lessons, finder)
        elif self.method.ranker in FITS:
            model.paper_ranker = fit_paper_ranker(self.method.ranker, lessons, finder)
        if self.method.detector == "auto":
            model.detector = fit_detector(lessons, finder)
        return model

    def suggest(
        self,
        document: Document,
        memory: AnnotationStats,
        model: Model,
        layer: Layer = Layer(),
        offer: Offer = Offer(),
        deadline: float | None = None,
        detect: bool = True,
    ) -> list[Mention]:
        """Candidates for each drawn but unlinked span and, with `detect`, for new mentions."""
        found = self.suggest_until(deadline, document, memory, model, layer, offer, detect=detect)
        return found.mentions

    def suggest_until(
        self,
        deadline: float | None,
        document: Document,
        memory: AnnotationStats,
        model: Model,
        layer: Layer = Layer(),
        offer: Offer = Offer(),
        start: int = 0,
        detect: bool = True,
    ) -> PartialResult:
        """Like `suggest`, from the offset `start` until the `time.monotonic` deadline passes."""
        own = tally_of(document)
        memory = memory.including(own)
        prediction = Prediction(
            self.method,
            model,
            memory,
            self._finder,
            self._experience(memory),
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
        memory: AnnotationStats,
        model: Model,
        queries: Sequence[str | None] | None = None,
        limit: int = 5,
    ) -> list[tuple[Candidate, ...]]:
        """The candidates of each span, for what was typed into the search box if anything was."""
        typed = {span: query for span, query in zip(spans, queries or (), strict=False) if query}
        others = [a for a in document.annotations if (a.begin, a.end) not in spans]
        drawn = [Annotation(begin, end) for begin, end in spans]
        asking = replace(document, annotations=(*others, *drawn), queries=typed)
        mentions = self.suggest(asking, memory, model, offer=Offer(limit), detect=False)
        ranked = {(mention.begin, mention.end): mention.candidates for mention in mentions}
        return [ranked.get((begin, end), ()) for begin, end in spans]

    def _experience(self, memory: AnnotationStats) -> Experience | None:
        if self._finder is None:
            return None
        latest = self._latest  # an edit is followed by many predictions on the same memory
        if latest is None or latest.memory is not memory:
            latest = self._latest = Experience(memory, self._finder.kb, self._finder.rarity)
        return latest
