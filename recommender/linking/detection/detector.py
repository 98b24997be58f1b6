"""Proposes a passage's spans and gathers the evidence by which the span filter judges them."""

from dataclasses import dataclass

import numpy as np

from recommender.linking.annotation_stats import DocumentCounts
from recommender.linking.arrays import Floats
from recommender.linking.baselines.matcher import could_be
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.generators import Depth
from recommender.linking.candidates.history import History
from recommender.linking.detection import proposals
from recommender.linking.detection.features import (
    Sightings,
    Spans,
    form_columns,
    link_columns,
    lookup_columns,
    tagger_columns,
)
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.tagger import word_features
from recommender.linking.model import Detector
from recommender.linking.ranking.similar_passages import Votes
from recommender.linking.ranking.table import tabulate
from recommender.linking.scorer import sigmoid, stack
from recommender.linking.text.mention_groups import group_mentions
from recommender.linking.text.passages import Passage, Span
from recommender.linking.weights import SPAN_WEIGHTS, TAGGED_SPAN_WEIGHTS

_LIKELY = 0.35
_REPEAT = 0.75
_KNOWN_ENOUGH = -3.5
_GUESSED_ENOUGH = -0.5
_TAGGED_ENOUGH = -1.9
_TAGGED_AT_ALL = -4.5


@dataclass(frozen=True)
class Proposals:
    spans: list[Span]
    features: Floats


def propose(
    passage: Passage,
    lookups: Lookups,
    tags: Floats | None,
    guess: bool,
    sightings: Sightings,
    finder: CandidateFinder,
    learnt: History,
    deadline: float | None = None,
) -> Proposals:
    """With `guess`, what merely looks like a name is kept even if the tagger disbelieves it."""
    found = {*lookups.named, *lookups.learnt, *proposals.abbreviation_spans(passage)}
    if tags is not None:
        found.update(proposals.tagged_spans(tags))
    found.update(proposals.capitalised_runs(passage))
    terms = max(finder.profile.terms, lookups.lower_case_names)
    if guess and terms:
        found.update(proposals.term_runs(passage, lookups))
    spans = Spans(
        passage,
        sorted(
            span
            for span in found
            if passage.key(*span) and (span in lookups.learnt or proposals.balanced(passage, span))
        ),
    )
    if not spans.pairs:
        return Proposals([], np.empty((0, len(SPAN_WEIGHTS)), np.float32))

    columns = form_columns(spans, lookups, terms)
    columns |= lookup_columns(spans, lookups, learnt.stats, sightings)
    crowding = finder.profile.crowding
    columns["named_in_small_kb"] = columns["named"] * max(-crowding, 0)
    columns["word_in_large_kb"] = ~columns["several_words"] * max(crowding, 0) * (1 - terms)
    if tags is not None:
        columns |= tagger_columns(spans, tags)
    features = stack(columns, SPAN_WEIGHTS, len(spans.pairs))

    # Searching the knowledge base is the dear part, so spans go that no find could save.
    fixed = SPAN_WEIGHTS if tags is None else TAGGED_SPAN_WEIGHTS
    promise = features @ np.array(list(fixed.values())) - fixed["bias"]
    known = columns["named"] | columns["annotated"] | columns["abbreviation"] | columns["dotted"]
    kept = promise > np.where(known, _KNOWN_ENOUGH, _GUESSED_ENOUGH)
    if tags is not None:
        kept &= known | guess | (columns["tag_joint"] > _TAGGED_AT_ALL)
        kept |= columns["tag_joint"] > _TAGGED_ENOUGH
    shortlist = [spans.pairs[row] for row in np.flatnonzero(kept).tolist()]
    features = features[kept]
    if shortlist:
        groups = group_mentions(passage, shortlist)
        numbers = {span: n for n, group in enumerate(groups) for span in group.spans}
        group_of = np.array([numbers[span] for span in shortlist])
        certainty = np.zeros(len(groups))
        np.maximum.at(certainty, group_of, sigmoid(promise[kept] - 1))
        for group in groups:
            if (near := lookups.learnt.get(group.spans[0])) and near.distance:
                group.resembles = near.key
        depths = [Depth.GLANCE if guess else Depth.EXACT] * len(groups)
        table = tabulate(
            passage, groups, depths, finder, learnt, Votes(), deadline, certainty.tolist()
        )
        features += stack(
            link_columns(table, group_of, terms, crowding), SPAN_WEIGHTS, len(shortlist)
        )
    return Proposals(shortlist, features)


def _undecided(detector: Detector, known: str, written: str) -> bool:
    """Whether the last refit had nothing to go on for this repeat of an annotation."""
    if not detector.sighted(known)[0]:
        return True
    return not detector.tagger and not detector.sighted(written)[1]


def detect(
    passage: Passage,
    detector: Detector,
    own: DocumentCounts,
    finder: CandidateFinder,
    learnt: History,
    deadline: float | None,
) -> list[tuple[Span, float]]:
    """The likely mentions with their probabilities, in the order in which they deserve a place."""
    stats = learnt.stats
    lookups = Lookups(passage, finder.kb, stats)
    classes = finder.word_classes if detector.word_classes else None
    tags = detector.tagger(word_features(passage, lookups, classes)) if detector.tagger else None
    guess = detector.guess or finder.kb.live
    proposed = propose(passage, lookups, tags, guess, detector.sighted, finder, learnt, deadline)
    probabilities = sigmoid(detector.filter(proposed.features))
    order = np.argsort(-probabilities)[: np.count_nonzero(probabilities >= _LIKELY)]
    likely = {proposed.spans[row]: float(probabilities[row]) for row in order}
    # What the annotator has just marked counts at once, whatever the last refit made of it.
    repeats = [
        span
        for span, found in lookups.learnt.items()
        if (found.key in own.surfaces or _undecided(detector, found.key, passage.key(*span)))
        and could_be(passage.surface(*span), stats.surface(found.key), found.distance)
        and not stats.rejections(passage.key(*span))
        and (not found.distance or span not in lookups.named)
    ]
    repeats.sort(key=lambda span: (lookups.learnt[span].distance, span[0] - span[1]))
    for span in repeats:
        likely[span] = max(likely.get(span, 0), _REPEAT - 0.1 * lookups.learnt[span].distance)
    return list(likely.items())
