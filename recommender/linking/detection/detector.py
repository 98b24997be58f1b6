"""The default detector: propose generously, screen cheaply, link roughly, then judge each span."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from recommender.linking import hyperparameters as limits
from recommender.linking.arrays import Floats
from recommender.linking.context import Context
from recommender.linking.detection.coverage import Mask, read_words, verdicts
from recommender.linking.detection.link_features import SHORTLIST_FEATURES, Shortlist
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.proposals import propose
from recommender.linking.detection.sightings import Elsewhere, Sightings
from recommender.linking.detection.spans import Proposals, within
from recommender.linking.detection.tagger import INSIDE, Tagger
from recommender.linking.detection.tagger_training import cross_tag
from recommender.linking.detection.text_features import TEXT_FEATURES
from recommender.linking.detection.word_features import WordFeatures
from recommender.linking.features import FeatureSet
from recommender.linking.priors import Prior, corrected, fit_correction
from recommender.linking.scorer import Scorer, logistic_loss, sigmoid
from recommender.linking.text.automaton import Found, could_be
from recommender.linking.text.passages import Span, bounds_of

_PLAINLY_WRONG = -5.0
_EASY_SPANS_KEPT = 0.1
_TRUST = np.transpose(limits.TRUST_BY_MATURITY)

SPAN_FEATURES = FeatureSet(*TEXT_FEATURES.groups, *SHORTLIST_FEATURES.groups)


def screened(
    proposals: Proposals, text_features: Floats, correction: Scorer | None = None
) -> tuple[Proposals, Floats]:
    """The proposals that are worth a search, and their rows of SPAN_FEATURES."""
    scores = proposals.context.priors.screen(text_features, TEXT_FEATURES)
    named = text_features[:, TEXT_FEATURES.index["hit_named"]] > 0
    lowest = np.where(named, *limits.CORRECTED_SCREEN) if correction else limits.SCREEN_PROBABILITY
    passing = sigmoid(corrected(text_features, scores, correction)) >= lowest
    kept = np.flatnonzero(passing)
    shortlisted = proposals.only(kept)
    if not len(kept):
        return shortlisted, np.empty((0, len(SPAN_FEATURES)), np.float32)
    more = SHORTLIST_FEATURES(Shortlist(shortlisted, scores[kept]), len(kept))
    return shortlisted, np.hstack([text_features[kept], more])


class Judged(NamedTuple):
    """The spans on which the annotator has spoken."""

    features: Floats
    truth: Floats
    weights: Floats

    @classmethod
    def of(cls, proposals: Proposals, features: Floats, read: Mask) -> "Judged":
        truth = verdicts(proposals.passage, proposals.spans, read)
        said = truth >= 0
        repeats = np.exp(features[said, TEXT_FEATURES.index["repeats"]])
        return cls(features[said], truth[said].astype(float), repeats**-0.5)  # they teach little

    @classmethod
    def joined(cls, parts: Sequence["Judged"]) -> "Judged":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _correct(judged: Judged, prior: Prior, features: FeatureSet, trees: int) -> Scorer | None:
    rows, truth, _ = judged
    if not len(truth):
        return None
    scores = prior(rows, features)
    overlooked = (2 * sigmoid(scores)).clip(max=1) * (1 - truth)
    overlooked /= 1 + (truth.sum() / limits.MENTIONS_TO_TRUST) ** 2
    kept, thinned = thinned_out(judged, scores)
    loss = logistic_loss(truth[kept], thinned * (1 - overlooked[kept]))
    return fit_correction(rows[kept], scores[kept], loss, trees) if kept.any() else None


def thinned_out(judged: Judged, scores: Floats) -> tuple[Mask, Floats]:
    """The rows to keep, and their weights. A sample of the plainly wrong teaches as much as all."""
    easy = (judged.truth == 0) & (scores < _PLAINLY_WRONG)
    kept = ~easy | (np.random.default_rng(0).random(len(easy)) < _EASY_SPANS_KEPT)
    return kept, np.where(easy, judged.weights / _EASY_SPANS_KEPT, judged.weights)[kept]


class LearntDetector(msgspec.Struct):
    screen_correction: Scorer | None = None
    correction: Scorer | None = None
    tagger: Tagger | None = None
    word_classes: bool = False
    """Whether the tagger was trained with them."""
    sightings: Sightings = msgspec.field(default_factory=Sightings)

    @classmethod
    def prepare(cls, examples: Sequence[Context]) -> tuple[Self, list[tuple[Proposals, Mask]]]:
        """A detector that lacks only its correction; each example's proposals and read words."""
        passages, lookups = [one.passage for one in examples], list(map(Lookups, examples))
        read = read_words(passages, lookups, examples[0].finder.branches)
        seen = list(map(Sightings.of, examples, lookups, read))
        detector = cls(sightings=Sightings.total(seen))
        tags: Sequence[Floats | None] = [None] * len(passages)
        if sum(len(passage.annotated_spans) for passage in passages) >= limits.MENTIONS_FOR_TAGGER:
            classes = examples[0].finder.word_classes
            detector.word_classes = classes is not None
            detector.tagger, tags = cross_tag(passages, lookups, read, classes)
        others = (Elsewhere(detector.sightings, own) for own in seen)
        return detector, list(zip(map(propose, examples, lookups, others, tags), read, strict=True))

    @classmethod
    def fit(cls, examples: Sequence[Context]) -> Self:
        if not examples:
            return cls()
        detector, proposed = cls.prepare(examples)
        described = [(one, TEXT_FEATURES(one, len(one)), read) for one, read in proposed]
        priors = examples[0].priors
        if examples[0].stats.maturity >= limits.MATURITY_TO_CORRECT_SCREEN:
            every = Judged.joined([Judged.of(*parts) for parts in described])
            detector.screen_correction = _correct(every, priors.screen, TEXT_FEATURES, 0)
        judged = Judged.joined(
            [
                Judged.of(*screened(one, rows, detector.screen_correction), read)
                for one, rows, read in described
            ]
        )
        trees = limits.DETECTOR_TREES if judged.truth.sum() >= limits.MENTIONS_FOR_TREES else 0
        detector.correction = _correct(judged, priors.span, SPAN_FEATURES, trees)
        return detector

    def proposals(self, context: Context) -> Proposals:
        lookups, tags = Lookups(context), None
        if self.tagger:
            classes = context.finder.word_classes if self.word_classes else None
            words = WordFeatures(context.passage, lookups, classes)
            tags = self.tagger(words.plain_slots())
            if context.stats.maturity >= limits.MATURITY_TO_SKIP_SEARCH:
                unnamed = self.tagger(words.name_slots(searched=False), tags)[:, INSIDE]
                lookups.pass_over(unnamed < limits.UNSEARCHED_LOG_ODDS)
            tags = self.tagger(words.name_slots(), tags)
        return propose(context, lookups, Elsewhere(self.sightings), tags)

    def detect(self, context: Context) -> list[tuple[Span, float]]:
        proposals = self.proposals(context)
        lookups = proposals.lookups
        shortlist, rows = screened(
            proposals, TEXT_FEATURES(proposals, len(proposals)), self.screen_correction
        )
        scores = corrected(rows, context.priors.span(rows, SPAN_FEATURES), self.correction)
        trust = np.interp(context.stats.maturity, *_TRUST)
        p = sigmoid(np.minimum(scores, 1 + trust * (scores - 1)))
        lowest = limits.at_maturity(limits.LINK_PROBABILITY, context.stats.maturity)
        order = np.argsort(-p, kind="stable")[: np.count_nonzero(p >= lowest)]
        likely = {shortlist.spans[row]: float(p[row]) for row in order.tolist()}
        repeats = self._repeats(context, lookups)
        sure = [span for span, probability in likely.items() if probability >= 0.5]
        nested = within(*bounds_of(repeats).T.copy(), bounds_of(sure), len(context.passage))
        for span, inside in zip(repeats, nested, strict=True):
            known = lookups.variants[span]
            if not inside or context.stats.was_nested(known.key):
                likely[span] = max(likely.get(span, 0), self._floor(known))
        return list(likely.items())

    def _repeats(self, context: Context, lookups: Lookups) -> list[Span]:
        """What the annotator has just marked counts at once, whatever the last refit made of it."""
        passage, stats = context.passage, context.stats
        repeats = [
            span
            for span, found in lookups.variants.items()
            if (found.key in context.own.surfaces or self._undecided(found.key, passage.key(*span)))
            and could_be(passage.surface(*span), stats.surface(found.key), found.distance)
            and not stats.rejections(passage.key(*span))
            and (not found.distance or span not in lookups.named)
        ]
        return sorted(repeats, key=lambda s: (lookups.variants[s].distance, s[0] - s[1]))

    def _floor(self, repeat: Found) -> float:
        """The doubt shrinks with each further passage in which the string was always annotated."""
        taken, passed = self.sightings.strings.get(repeat.key, (0, 0))
        if repeat.distance or passed:
            return limits.REPEAT_PROBABILITY - 0.1 * repeat.distance
        return 1 - (1 - limits.REPEAT_PROBABILITY) * 5 / (4 + max(taken, 1))

    def _undecided(self, known: str, written: str) -> bool:
        """Whether the last refit had nothing to go on for this repeat of an annotation."""
        sighted = self.sightings.strings.get
        if not sighted(known, (0, 0))[0]:
            return True
        young = not (self.correction and self.correction.trees)
        return ((written == known and young) or not self.tagger) and not sighted(written, (0, 0))[1]
