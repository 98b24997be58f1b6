"""One document's suggestions, passage by passage: find spans, link them, decide what to show."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recommender.documents import Candidate, Layer, Mention
from recommender.linking.annotation_stats import AnnotationStats, DocumentCounts
from recommender.linking.arrays import Floats
from recommender.linking.baselines.matcher import matched_spans, tags_for
from recommender.linking.baselines.ranking import most_frequent_chances, paper_chances
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.generators import depth_for, shallow_depth_for
from recommender.linking.candidates.history import History
from recommender.linking.detection.detector import detect
from recommender.linking.explanations import explain
from recommender.linking.method import Method, Offer
from recommender.linking.model import Model
from recommender.linking.ranking.table import INDEX, CandidateFeatures, tabulate
from recommender.linking.text.anchoring import Anchor, Offsets
from recommender.linking.text.mention_groups import MentionGroup, group_mentions
from recommender.linking.text.passages import Passage, Span
from recommender.linking.text.selection import Selection

_WORTH_A_LINK = 0.35
_WORTH_SHOWING = 0.02
_SURE_SPAN = 0.5
_SURELY_KNOWN = 0.7
_SAME_SENSE = 0.85
"""How likely a string is to mean what it was linked to elsewhere in the same document."""


class Answer(NamedTuple):
    candidates: list[Candidate]
    """Scored as if the span were surely a mention."""
    none_of_these: float


@dataclass(frozen=True)
class Prediction:
    method: Method
    model: Model
    stats: AnnotationStats
    finder: CandidateFinder | None
    learnt: History | None
    own: DocumentCounts
    """The annotations of the document at hand."""
    layer: Layer
    anchor: Anchor
    offer: Offer
    deadline: float | None

    def mentions(self, passage: Passage, find_new: bool) -> Iterator[Mention]:
        linked = {(a.begin, a.end) for a in passage.annotations if a.labels}
        drawn = {(a.begin, a.end) for a in passage.annotations} - linked
        found = list(self._admitted(passage)) if find_new else []
        if not drawn and not found:
            return
        spans = [*passage.annotated_spans, *(span for span, _, _ in found)]
        answers = self._answers(passage, spans, {passage.span_at(*offsets) for offsets in drawn})
        for begin, end in drawn:
            answer = answers.get(passage.span_at(begin, end))
            if answer and (candidates := self._offered(answer, 1.0)):
                yield Mention(begin, end, 1.0, candidates)
        for span, (begin, end), probability in found:
            candidates = self._offered(answers[span], probability)
            if candidates and self._worth_linking(answers[span], probability):
                # The editor stacks every candidate over the text, so hopeless ones are noise.
                rivals = (c for c in candidates[1:] if c.score >= _WORTH_SHOWING)
                yield Mention(begin, end, probability, (candidates[0], *rivals))
            elif probability >= _SURE_SPAN and not self.offer.min_score:
                yield Mention(begin, end, probability, ())

    def _offered(self, answer: Answer, probability: float) -> tuple[Candidate, ...]:
        scored = (c._replace(score=c.score * probability) for c in answer.candidates)
        return tuple(candidate for candidate in scored if candidate.score >= self.offer.min_score)

    def _worth_linking(self, answer: Answer, probability: float) -> bool:
        """Namesakes split the probability, yet the annotator wants to choose among them."""
        return (
            self.method.detector != "auto"
            or answer.candidates[0].score * probability >= _WORTH_A_LINK
            or (1 - answer.none_of_these) * probability >= _SURELY_KNOWN
        )

    def _admitted(self, passage: Passage) -> Iterator[tuple[Span, Offsets, float]]:
        if self.finder and self.learnt and self.method.detector == "auto":
            detector = self.model.detector
            found = detect(passage, detector, self.own, self.finder, self.learnt, self.deadline)
        else:
            found = matched_spans(passage, self.stats, self.method.detector)
        selection = Selection(passage, self.stats.nests)
        for span, probability in found:
            offsets = self.anchor(passage, span)
            if offsets is None:
                continue
            widened = passage.span_at(*offsets)
            # A tag belongs to exactly the text that it was given to; a link, to all that names it.
            whole_unit = self.finder or self.layer.anchoring != "sentences"
            if (whole_unit or passage.key(*widened) == passage.key(*span)) and selection.admit(
                widened
            ):
                yield span, offsets, probability

    def _answers(
        self, passage: Passage, spans: list[Span], waiting: set[Span]
    ) -> dict[Span, Answer]:
        groups = group_mentions(passage, sorted(spans), typed=True)
        drawn = [not waiting.isdisjoint(group.spans) for group in groups]
        if self.finder and self.learnt:
            practised = not self.model.detector.guess
            compared = self.method.ranker != "auto"
            depths = [
                depth_for(group, self.learnt)
                if is_drawn or compared
                else shallow_depth_for(group, self.finder, self.learnt, practised)
                for group, is_drawn in zip(groups, drawn, strict=True)
            ]
            votes = self.model.precedents.votes(passage, self.learnt.entities)
            table = tabulate(
                passage, groups, depths, self.finder, self.learnt, votes, self.deadline
            )
            answers = self._ranked(table, self._chances(passage, table, self.finder), drawn)
        else:
            answers = map(self._tags, groups, drawn)
        return {s: a for group, a in zip(groups, answers, strict=True) for s in group.spans}

    def _tags(self, group: MentionGroup, drawn: bool) -> Answer:
        return Answer(tags_for(group.written_key, self.stats, self.offer.candidates, drawn), 0)

    def _chances(
        self, passage: Passage, table: CandidateFeatures, finder: CandidateFinder
    ) -> Floats:
        if self.method.ranker == "most-frequent":
            return most_frequent_chances(table)
        if self.model.paper_ranker:
            return paper_chances(self.model.paper_ranker, passage, table, finder)
        # A span that is waiting for its link here was not judged to have none.
        waiting = [None in self.own.labels(group.written_key) for group in table.groups]
        table.features[table.starts[waiting], INDEX["none_before"]] = 0
        probabilities = table.probabilities(self.model.ranker)
        for group, matches, start in zip(table.groups, table.matches, table.starts, strict=True):
            if any(labels := self.own.labels(group.written_key)):
                votes = np.array([0, *(labels.get(match.entity.iri, 0) for match in matches)])
                rows = probabilities[start : start + len(votes)]
                rows += _SAME_SENSE * (votes / votes.sum() - rows) if votes.any() else 0
        return probabilities

    def _ranked(
        self, table: CandidateFeatures, probabilities: Floats, drawn: list[bool]
    ) -> Iterator[Answer]:
        for number, shares in enumerate(table.per_group(probabilities)):
            group, start = table.groups[number], table.starts[number]
            candidates: list[Candidate] = []
            shares = (shares * self.stats.labels_per_span(group.written_key)).clip(max=1)
            for row in np.argsort(-shares, kind="stable")[: self.offer.candidates].tolist():
                if candidates and shares[row] < _WORTH_SHOWING and not drawn[number]:
                    break
                if shares[row] or self.method.ranker != "most-frequent":
                    match, evidence = table.matches[number][row], table.features[start + 1 + row]
                    why = explain(
                        group, match, evidence.tolist(), table.neighbours[number], self.stats
                    )
                    entity = match.entity
                    candidates.append(
                        Candidate(
                            entity.iri, entity.label, entity.description, float(shares[row]), why
                        )
                    )
            yield Answer(candidates, float(probabilities[start]))
