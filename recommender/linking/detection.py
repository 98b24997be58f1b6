"""Proposes a passage's spans and gathers the evidence by which the span filter judges them."""

from dataclasses import dataclass

import numpy as np

from recommender.linking import proposals
from recommender.linking.candidates import CandidateFinder
from recommender.linking.experience import Experience
from recommender.linking.lookups import Lookups
from recommender.linking.matcher import could_be
from recommender.linking.memory import Tally
from recommender.linking.model import Detector
from recommender.linking.passages import Passage, Span
from recommender.linking.questions import questions_for
from recommender.linking.ranking import tabulate
from recommender.linking.scorer import Floats, sigmoid, stack
from recommender.linking.span_features import (
    Sightings,
    Spans,
    form_columns,
    link_columns,
    lookup_columns,
    tagger_columns,
)
from recommender.linking.tagger import word_features
from recommender.linking.weights import SHORTLIST_WEIGHTS, SPAN_WEIGHTS

_LIKELY = 0.35
_REPEAT = 0.75
_SHORTLISTED = -2.0
_TAGGED_ENOUGH = -2.2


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
    learnt: Experience,
    deadline: float | None = None,
) -> Proposals:
    """`guess` adds what merely looks like a name, for as long as the tagger knows too little."""
    found = {*lookups.named, *lookups.learnt, *proposals.abbreviation_spans(passage)}
    if tags is not None:
        found.update(proposals.tagged_spans(tags))
    if guess:
        found.update(proposals.capitalised_runs(passage))
    if guess and finder.profile.terms:
        found.update(proposals.term_runs(passage, lookups))
    spans = Spans(passage, sorted(span for span in found if passage.key(*span)))
    if not spans.pairs:
        return Proposals([], np.empty((0, len(SPAN_WEIGHTS)), np.float32))

    columns = form_columns(spans, lookups, finder.profile)
    columns |= lookup_columns(spans, lookups, learnt.memory, sightings)
    if tags is not None:
        columns |= tagger_columns(spans, tags)
    features = stack(columns, SPAN_WEIGHTS, len(spans.pairs))

    # Searching the knowledge base is the dear part, so hopeless spans go first.
    promise = features @ np.array([SHORTLIST_WEIGHTS.get(name, 0) for name in SPAN_WEIGHTS])
    kept = promise > (_SHORTLISTED if guess else 0)
    if tags is not None:
        kept |= columns["tag_joint"] > _TAGGED_ENOUGH
        promise = promise if guess else 3 * columns["tag_joint"] + 1
    shortlist = [spans.pairs[row] for row in np.flatnonzero(kept)]
    features = features[kept]
    if shortlist:
        questions = questions_for(passage, shortlist)
        numbers = {span: n for n, question in enumerate(questions) for span in question.spans}
        question_of = np.array([numbers[span] for span in shortlist])
        certainty = np.zeros(len(questions))
        np.maximum.at(certainty, question_of, sigmoid(promise[kept]))
        table = tabulate(passage, questions, finder, learnt, deadline, False, certainty.tolist())
        features += stack(link_columns(table, question_of), SPAN_WEIGHTS, len(shortlist))
    return Proposals(shortlist, features)


def detect(
    passage: Passage,
    detector: Detector,
    own: Tally,
    finder: CandidateFinder,
    learnt: Experience,
    deadline: float | None,
) -> list[tuple[Span, float]]:
    """The likely mentions with their probabilities, in the order in which they deserve a place."""
    memory = learnt.memory
    lookups = Lookups(passage, finder.kb, memory)
    tags = detector.tagger(word_features(passage, lookups)) if detector.tagger else None
    guess = detector.guess or finder.kb.live
    proposed = propose(passage, lookups, tags, guess, detector.sighted, finder, learnt, deadline)
    chances = sigmoid(detector.filter(proposed.features))
    order = np.argsort(-chances)[: np.count_nonzero(chances >= _LIKELY)]
    likely = {proposed.spans[row]: float(chances[row]) for row in order}
    # What the annotator has just marked counts at once, whatever the last refit made of it.
    repeats = [
        span
        for span, found in lookups.learnt.items()
        if (found.key in own.surfaces or not detector.sighted(found.key)[0])
        and could_be(passage.surface(*span), memory.surface(found.key), found.distance)
        and not memory.rejections(passage.key(*span))
        and (not found.distance or span not in lookups.named)
    ]
    repeats.sort(key=lambda span: (lookups.learnt[span].distance, span[0] - span[1]))
    for span in repeats:
        likely[span] = max(likely.get(span, 0), _REPEAT - 0.1 * lookups.learnt[span].distance)
    return list(likely.items())
