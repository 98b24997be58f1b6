"""The stages in order, for one passage: detect, select, find candidates, rank, and show."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from recommender.documents import Candidate, Mention
from recommender.linking import hyperparameters as limits
from recommender.linking.baselines.matcher import tags_for
from recommender.linking.context import Context
from recommender.linking.explanations import Explainer
from recommender.linking.interfaces import MentionDetector, Ranker
from recommender.linking.method import Offer
from recommender.linking.ranking.features import LINK_FEATURES, final_table
from recommender.linking.ranking.table import CandidateFeatures
from recommender.linking.text.anchoring import Anchor, Offsets
from recommender.linking.text.mention_groups import MentionGroup, group_mentions
from recommender.linking.text.passages import Span
from recommender.linking.text.selection import Selection

_WHOLE_NAME, _SAME_WORDS = LINK_FEATURES.index["whole_name"], LINK_FEATURES.index["same_words"]


class _Found(NamedTuple):
    span: Span
    offsets: Offsets
    probability: float


class _Ranking(NamedTuple):
    candidates: list[Candidate]
    """Scored as if the span were surely a mention."""
    namesakes: dict[str, float]
    """The probability of each entity that has the mention as a name."""
    knows_nil: bool


class _Rows(NamedTuple):
    order: list[int]
    """Group by group: NIL, then the likeliest first."""
    shares: list[float]
    named: list[bool]


@dataclass(frozen=True)
class Pipeline:
    detector: MentionDetector | None
    ranker: Ranker
    anchor: Anchor
    offer: Offer

    def __call__(self, context: Context) -> Iterator[Mention]:
        passage = context.passage
        linked = {(a.begin, a.end) for a in passage.annotations if a.labels}
        drawn = {(a.begin, a.end) for a in passage.annotations} - linked

        detected = self.detector.detect(context) if self.detector else []
        found = list(self._select(context, detected))
        if not drawn and not found:
            return
        spans = sorted([*passage.annotated_spans, *(one.span for one in found)])
        groups = group_mentions(passage, spans, {passage.span_at(*one) for one in drawn})
        rankings = self._rank(context, groups)
        ranking_of = {s: r for group, r in zip(groups, rankings, strict=True) for s in group.spans}

        for begin, end in drawn:
            ranking = ranking_of.get(passage.span_at(begin, end))
            if ranking and (candidates := self._offered(ranking, 1.0)):
                yield Mention(begin, end, 1.0, candidates)
        for one in found:
            yield from self._shown(one, ranking_of[one.span], context.stats.maturity)

    def _select(self, context: Context, detected: list[tuple[Span, float]]) -> Iterator[_Found]:
        """The spans that the layer accepts, and that no annotation or better span overlaps."""
        passage, selection = context.passage, Selection(context.passage, context.stats.nests)
        # A tag belongs to exactly the text that it was given to; a link, to all that names it.
        exact = context.finder.kb is None and self.anchor.layer.anchoring == "sentences"
        for span, probability in detected:
            if (offsets := self.anchor(passage, span)) is None:
                continue
            wide = passage.span_at(*offsets)
            fits = not exact or passage.key(*wide) == passage.key(*span)
            if fits and selection.admit(wide, probability >= limits.NESTED_PROBABILITY):
                yield _Found(span, offsets, probability)

    def _rank(self, context: Context, groups: list[MentionGroup]) -> list[_Ranking]:
        if context.finder.kb is None:
            return [
                _Ranking(tags_for(g, context.stats, self.offer.candidates), {}, False)
                for g in groups
            ]
        table = final_table(context, groups)
        probabilities = self.ranker.probabilities(table)
        explainer, stats = Explainer(table, probabilities), context.stats
        per_span = np.array([stats.labels_per_span(group.key) for group in groups])
        shares = probabilities * per_span[table.owners]
        shares[table.starts] = np.inf
        # A surname's bearers are namesakes too, unless someone is called just that.
        whole = (table.best("whole_name") > 0)[table.owners]
        named = np.where(whole, table.features[:, _WHOLE_NAME], table.features[:, _SAME_WORDS]) > 0
        rows = _Rows(table.order(shares).tolist(), shares.tolist(), named.tolist())
        knows_nil = (probabilities[table.starts] > 0).tolist()
        return [
            _Ranking(*self._candidates(table, rows, explainer, n), nil)
            for n, nil in enumerate(knows_nil)
        ]

    def _candidates(
        self, table: CandidateFeatures, rows: _Rows, explainer: Explainer, number: int
    ) -> tuple[list[Candidate], dict[str, float]]:
        drawn, unknown_ids = table.groups[number].drawn, table.context.history.unknown_ids
        own, matches, candidates = table.rows_of(number), table.matches[number], list[Candidate]()
        for row in rows.order[own][: self.offer.candidates]:
            share, place = rows.shares[row], row - own.start
            wanted = not candidates or drawn or rows.named[row] or share >= limits.RIVAL_PROBABILITY
            if share and wanted:
                unknown = matches[place].entity.iri in unknown_ids
                score = min(share, limits.UNKNOWN_ID_PROBABILITY if unknown else 1)
                candidates.append(explainer.candidate(number, place, score))
        candidates.sort(key=lambda candidate: -candidate.score)
        namesakes = compress(zip(matches, rows.shares[own], strict=True), rows.named[own])
        return candidates, {match.entity.iri: share for match, share in namesakes}

    def _offered(self, ranking: _Ranking, probability: float) -> tuple[Candidate, ...]:
        scored = (c._replace(score=c.score * probability) for c in ranking.candidates)
        return tuple(candidate for candidate in scored if candidate.score >= self.offer.min_score)

    def _shown(self, found: _Found, ranking: _Ranking, maturity: float) -> Iterator[Mention]:
        for_link = limits.at_maturity(limits.LINK_PROBABILITY, maturity)
        for_namesakes = limits.at_maturity(limits.NAMESAKES_PROBABILITY, maturity)
        candidates = self._offered(ranking, found.probability)
        if candidates and (
            candidates[0].score >= for_link
            or sum(ranking.namesakes.values()) * found.probability >= for_namesakes
            or not ranking.knows_nil
        ):
            rivals = (
                c
                for c in candidates[1:]
                if c.score >= limits.RIVAL_PROBABILITY or c.id in ranking.namesakes
            )
            yield Mention(*found.offsets, found.probability, (candidates[0], *rivals))
        elif found.probability >= limits.BARE_SPAN_PROBABILITY and not self.offer.min_score:
            yield Mention(*found.offsets, found.probability, ())
