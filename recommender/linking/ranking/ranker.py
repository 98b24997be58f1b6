"""The default ranker: the prior, corrected by a project's own links."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from recommender.linking import hyperparameters as limits
from recommender.linking.arrays import Floats, Ints
from recommender.linking.context import Context
from recommender.linking.priors import Prior, corrected, fit_correction, with_prior
from recommender.linking.ranking.features import LINK_FEATURES, final_table
from recommender.linking.ranking.table import CandidateFeatures
from recommender.linking.scorer import Scorer, softmax_loss, softmax_within
from recommender.linking.text.mention_groups import group_mentions
from recommender.linking.text.passages import Passage, Span

_HOPELESS = 1e-6
_MOST_RIVALS = 40
_GROUPS_FOR_IMPORTANCE = 100
_REPEATS = 0.7
"""A string's n uses in a passage teach as much as n to the power of one less this."""


class Choices(NamedTuple):
    features: Floats
    counts: Floats
    """How often each row was chosen."""
    starts: Ints


def _decided(passage: Passage) -> dict[Span, tuple[str, ...]]:
    """An unlinked span means NIL only where linking has been done."""
    linked = [a.begin for a in passage.annotations if a.labels]
    finished, last = 2 * len(linked) >= len(passage.annotations), max(linked, default=0)
    return {
        passage.span_at(a.begin, a.end): a.labels
        for a in passage.annotations
        if a.labels or finished or a.begin < last
    }


def answered_tables(
    examples: Sequence[Context], typed: bool = False
) -> Iterator[tuple[CandidateFeatures, Floats]]:
    """Each passage's table, and how often each of its rows was chosen.

    Found and drawn spans are served different candidates, so passages take turns at being either.
    With `typed`, all are drawn, and searched for by their typed queries.
    """
    for number, example in enumerate(examples):
        passage, spans = example.passage, example.passage.annotated_spans
        drawn = spans if typed or number % 2 else ()
        groups = group_mentions(passage, sorted(spans), drawn, typed)
        table, decided = final_table(example, groups), _decided(passage)
        counts = np.zeros(len(table.features))
        for group, found, nil in zip(groups, table.sets, table.starts.tolist(), strict=True):
            answers = [decided[span] for span in group.spans if span in decided]
            for labels in answers:
                chosen = [nil + 1 + found.rows[iri] for iri in labels if iri in found.rows] or [nil]
                counts[chosen] += len(answers) ** -_REPEATS / len(chosen)
        yield table, counts


def gather_choices(examples: Sequence[Context]) -> Choices | None:
    features, counts, sizes = [], [], []
    for table, chosen in answered_tables(examples):
        if not chosen.any():
            continue
        rough = table.rough_probabilities()
        rough[table.starts], rough[chosen > 0] = 3, 2
        group_of, order = table.owners, table.order(rough)
        place = np.arange(len(order)) - table.starts[group_of]
        answered = np.add.reduceat(chosen, table.starts) > 0
        kept = order[answered[group_of] & (place <= _MOST_RIVALS) & (rough[order] > _HOPELESS)]
        features.append(table.features[kept])
        counts.append(chosen[kept])
        sizes.append(np.bincount(group_of[kept], minlength=len(answered))[answered])
    if not features:
        return None
    size = np.concatenate(sizes)
    return Choices(np.concatenate(features), np.concatenate(counts), size.cumsum() - size)


class LearntRanker(Struct):
    correction: Scorer | None = None
    spread: dict[str, float] = {}
    """How far each feature set the candidates of a mention apart in training."""

    @classmethod
    def fit(cls, examples: Sequence[Context]) -> Self:
        if (choices := gather_choices(examples)) is None:
            return cls()
        prior, loss = examples[0].priors.link, softmax_loss(choices.counts, choices.starts)
        trees = limits.RANKER_TREES if len(choices.starts) >= limits.MENTIONS_FOR_TREES else 0
        scores = prior(choices.features, LINK_FEATURES)
        correction = fit_correction(choices.features, scores, loss, trees)
        return cls(correction, _spread(choices, scores, prior, correction))

    def probabilities(self, table: CandidateFeatures) -> Floats:
        context = table.context
        scores = context.priors.link(table.features, LINK_FEATURES)
        found = softmax_within(corrected(table.features, scores, self.correction), table.starts)
        for number, group in enumerate(table.groups):
            if any(labels := context.own.labels(group.written_key)):
                votes = np.array([0, *(labels.get(m.entity.iri, 0) for m in table.matches[number])])
                if votes.any():
                    rows = found[table.starts[number] :][: len(votes)]
                    rows += limits.SAME_SENSE_PROBABILITY * (votes / votes.sum() - rows)
        return found.clip(1e-12)

    def importance(self) -> dict[str, float]:
        return self.spread


def _spread(choices: Choices, scores: Floats, prior: Prior, correction: Scorer) -> dict[str, float]:
    bounds = list(pairwise([*choices.starts.tolist(), len(choices.features)]))
    total = np.zeros(len(LINK_FEATURES))
    for nil, stop in bounds[:: 1 + len(bounds) // _GROUPS_FOR_IMPORTANCE]:
        rivals = slice(nil + 1, min(stop, nil + 6))
        if len(rows := choices.features[rivals]) > 1:
            parts = correction.contributions(with_prior(rows, scores[rivals]))[:, :-1]
            parts += prior.contributions(rows, LINK_FEATURES)
            total += parts.std(axis=0) * (np.ptp(rows, axis=0) > 0)
    return dict(zip(LINK_FEATURES.names, total.round(5).tolist(), strict=True))
