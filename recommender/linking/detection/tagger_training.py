"""Fits the tagger in folds, so that the detector learns from tags of unseen passages."""

from collections.abc import Sequence

import numpy as np

from recommender.linking.arrays import Floats
from recommender.linking.detection.coverage import Mask
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.tagger import (
    INSIDE,
    Tagger,
    fit_tagger,
    word_labels,
)
from recommender.linking.detection.word_features import WordFeatures
from recommender.linking.embeddings.word_classes import WordClasses
from recommender.linking.text.passages import Passage
from recommender.linking.text.vocabulary import TITLE

_FOLDS = 4
_PLAIN_WORDS_KEPT = 15_000


def cross_tag(
    passages: Sequence[Passage],
    lookups: Sequence[Lookups],
    read: Sequence[Mask],
    classes: WordClasses | None,
) -> tuple[Tagger | None, Sequence[Floats | None]]:
    """The folds' mean tagger, and each passage's tags from the fold that did not see it."""
    labels = np.concatenate([word_labels(passage) for passage in passages])
    weights = np.concatenate(read) * _sample_weights(passages, lookups, labels[:, INSIDE])
    folds, sizes = min(_FOLDS, len(passages)), list(map(len, passages))
    fold = (np.arange(len(passages)) % folds).repeat(sizes)
    features = [
        WordFeatures(p, found, classes).slots() for p, found in zip(passages, lookups, strict=True)
    ]
    taggers, tags = [], list[Floats | None]([None] * len(passages))
    for held_out in range(folds):
        taught = (fold != held_out) & (weights > 0)
        if not labels[taught].any() or labels[taught].all(axis=0).any():
            return None, [None] * len(passages)
        parts = zip(features, np.split(taught, np.cumsum(sizes)[:-1]), strict=True)
        words = np.concatenate([slots.T[kept] for slots, kept in parts])
        taggers.append(fit_tagger(words, labels[taught], weights[taught]))
        tags[held_out::folds] = map(taggers[-1], features[held_out::folds])
    return Tagger.mean(taggers), tags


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
