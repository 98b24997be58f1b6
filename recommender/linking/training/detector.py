"""Fits the tagger, then the span filter on the tagger's out-of-fold scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.arrays import Floats
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.detection.detector import propose
from recommender.linking.detection.features import Sightings
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.tagger import (
    INSIDE,
    Tagger,
    fit_tagger,
    word_features,
    word_labels,
)
from recommender.linking.embeddings.word_classes import WordClasses
from recommender.linking.model import Detector
from recommender.linking.scorer import Scorer, fit_scorer, logistic_loss, sigmoid
from recommender.linking.text.passages import TITLE, Passage, Span
from recommender.linking.training.coverage import Mask, read_words
from recommender.linking.training.examples import TrainingExample
from recommender.linking.weights import SPAN_WEIGHTS, TAGGED_SPAN_WEIGHTS

_FOLDS = 4
_MENTIONS_FOR_TAGGER = 20
_MENTIONS_FOR_TREES = 300
_MENTIONS_TO_STOP_GUESSING = 1_500
_PULL = 4.0
_REPEATS = 0.5
_MENTIONS_TO_TRUST = 30
_ROUNDS = 120
_PLAIN_WORDS_KEPT = 15_000


@dataclass(frozen=True)
class _Sighted:
    annotated: set[str]
    passed: set[str]


def _sighted(passage: Passage, lookups: Lookups, read: Mask) -> _Sighted:
    annotated = {passage.key(*span) for span in passage.annotated_spans}
    free = read & ~word_labels(passage)[:, INSIDE]
    seen = {passage.key(*s) for s in (*lookups.named, *lookups.learnt) if free[slice(*s)].all()}
    return _Sighted(annotated, seen - annotated)


def _others(
    sightings: dict[str, tuple[int, int]], own: _Sighted, stats: AnnotationStats
) -> Sightings:
    def count(key: str) -> tuple[int, int]:
        annotated, passed = sightings.get(key, (0, 0))
        if annotated > (key in own.annotated) and not stats.links(key):
            return 0, 0  # its subject is held out
        return annotated - (key in own.annotated), passed - (key in own.passed)

    return count


def _cross_tag(
    passages: Sequence[Passage],
    lookups: Sequence[Lookups],
    read: Sequence[Mask],
    classes: WordClasses | None,
) -> tuple[Tagger | None, Sequence[Floats | None]]:
    """The folds' mean tagger, and each passage's tags from the fold that did not see it."""
    features = [
        word_features(p, found, classes) for p, found in zip(passages, lookups, strict=True)
    ]
    labels = np.concatenate([word_labels(passage) for passage in passages])
    weights = np.concatenate(read) * _sample_weights(passages, lookups, labels[:, INSIDE])
    folds = min(_FOLDS, len(passages))
    fold = (np.arange(len(passages)) % folds).repeat([len(passage) for passage in passages])
    words, taggers = np.concatenate(features), []
    for held_out in range(folds):
        rows = np.flatnonzero((fold != held_out) & (weights > 0))
        if not labels[rows].any() or labels[rows].all(axis=0).any():
            return None, [None] * len(passages)
        taggers.append(fit_tagger(words[rows], labels[rows], weights[rows]))
    return Tagger.mean(taggers), [taggers[n % folds](some) for n, some in enumerate(features)]


def _sample_weights(
    passages: Sequence[Passage], lookups: Sequence[Lookups], inside: Mask
) -> Floats:
    """Most words are plainly no mention. A weighted sample of those teaches as much."""
    notable = np.concatenate([passage.case >= TITLE for passage in passages])
    notable |= np.convolve(inside, np.ones(5))[2:-2] > 0
    first = 0
    for passage, some in zip(passages, lookups, strict=True):
        for start, stop in (*some.named, *some.learnt):
            notable[first + start : first + stop] = True
        first += len(passage)
    share = min(1.0, _PLAIN_WORDS_KEPT / max((~notable).sum(), 1))
    return np.where(notable, 1.0, (np.random.default_rng(0).random(len(inside)) < share) / share)


def _verdicts(passage: Passage, spans: Sequence[Span], read: Mask) -> NDArray[np.int8]:
    """1 for a mention, 0 for none, -1 where the annotator has not said."""
    rejected = {passage.span_at(r.begin, r.end) for r in passage.rejections}
    verdicts = [
        1 if span in passage.annotated_spans else 0 if read[span[0]] or span in rejected else -1
        for span in spans
    ]
    return np.array(verdicts, np.int8)


def gather_spans(
    examples: Sequence[TrainingExample], finder: CandidateFinder
) -> tuple[Detector, Floats, Floats, Floats]:
    """A detector that lacks only its filter, and that filter's features, truth and weights."""
    passages = [example.passage for example in examples]
    lookups = [Lookups(one.passage, finder.kb, one.learnt.stats) for one in examples]
    read = read_words(passages, lookups, crowded=finder.profile.crowding > 0.5)
    sighted = list(map(_sighted, passages, lookups, read))
    annotated = Counter(key for one in sighted for key in one.annotated)
    passed = Counter(key for one in sighted for key in one.passed)
    mentions = sum(len(passage.annotated_spans) for passage in passages)
    detector = Detector(
        guess=mentions < _MENTIONS_TO_STOP_GUESSING,
        sightings={key: (annotated[key], passed[key]) for key in annotated | passed},
    )
    tags: Sequence[Floats | None] = [None] * len(passages)
    if mentions >= _MENTIONS_FOR_TAGGER:
        classes = finder.word_classes
        detector.word_classes = classes is not None
        detector.tagger, tags = _cross_tag(passages, lookups, read, classes)

    features, verdicts, repeats = [], [], []
    for example, found, tagged, own, mask in zip(
        examples, lookups, tags, sighted, read, strict=True
    ):
        sightings = _others(detector.sightings, own, example.learnt.stats)
        proposed = propose(
            example.passage, found, tagged, detector.guess, sightings, finder, example.learnt
        )
        features.append(proposed.features)
        verdicts.append(_verdicts(example.passage, proposed.spans, mask))
        repeats.append(np.exp(proposed.features[:, list(SPAN_WEIGHTS).index("repeats")]))
    truth = np.concatenate(verdicts)
    said = truth >= 0
    weights = np.concatenate(repeats)[said] ** -_REPEATS  # a string's repeats teach little
    return detector, np.concatenate(features)[said], truth[said].astype(float), weights


def fit_detector(examples: Sequence[TrainingExample], finder: CandidateFinder) -> Detector:
    if not examples:
        return Detector()
    detector, features, truth, weights = gather_spans(examples, finder)
    if len(truth):
        rounds = _ROUNDS if truth.sum() >= _MENTIONS_FOR_TREES else 0
        fixed = TAGGED_SPAN_WEIGHTS if detector.tagger else SPAN_WEIGHTS
        # At first, a likely span without an annotation has more probably been overlooked.
        doubt = 1 / (1 + (truth.sum() / _MENTIONS_TO_TRUST) ** 2)
        likely = (2 * sigmoid(Scorer(list(fixed.values()))(features))).clip(max=1)
        loss = logistic_loss(truth, weights * (1 - doubt * likely * (1 - truth)))
        detector.filter = fit_scorer(features, loss, fixed, _PULL, rounds)
    return detector
