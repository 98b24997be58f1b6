"""Fits the ranker: each chosen link is preferred to the other candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from recommender.linking.arrays import Floats, Ints
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.generators import depth_for, search
from recommender.linking.ranking.table import FIXED, CandidateFeatures, tabulate
from recommender.linking.scorer import Scorer, fit_scorer, softmax_loss
from recommender.linking.text.mention_groups import group_mentions
from recommender.linking.text.passages import Passage, Span
from recommender.linking.training.examples import TrainingExample
from recommender.linking.weights import LINK_WEIGHTS

_PULL = 3.0
_QUESTIONS_FOR_TREES = 300
_QUESTIONS_FOR_INFLUENCE = 100
_ROUNDS = 50
_HOPELESS = 1e-6


@dataclass(frozen=True)
class Choices:
    features: Floats
    counts: Floats
    """How often each row was chosen."""
    starts: Ints


def _decided(passage: Passage) -> dict[Span, tuple[str, ...]]:
    """An unlinked span means "not in the knowledge base" only where linking has been done."""
    linked = [a.begin for a in passage.annotations if a.labels]
    finished = 2 * len(linked) >= len(passage.annotations)
    return {
        passage.span_at(a.begin, a.end): a.labels
        for a in passage.annotations
        if a.labels or finished or a.begin < max(linked, default=0)
    }


def answered_tables(
    examples: Sequence[TrainingExample], finder: CandidateFinder, typed: bool = False
) -> Iterator[tuple[TrainingExample, CandidateFeatures, Floats]]:
    """Each passage's table, and how often each of its rows was chosen."""
    asked = [
        group_mentions(one.passage, sorted(one.passage.annotated_spans), typed) for one in examples
    ]
    depths = [
        [depth_for(group, example.learnt) for group in groups]
        for example, groups in zip(examples, asked, strict=True)
    ]
    search(list(chain(*asked)), list(chain(*depths)), finder, None)  # keeps every core embedding
    for example, groups, deep in zip(examples, asked, depths, strict=True):
        table = tabulate(example.passage, groups, deep, finder, example.learnt, example.votes)
        decided = _decided(example.passage)
        counts = np.zeros(len(table.features))
        for group, matches, start in zip(groups, table.matches, table.starts, strict=True):
            rows = {match.entity.iri: row for row, match in enumerate(matches, start + 1)}
            answers = [decided[span] for span in group.spans if span in decided]
            for labels in answers:
                chosen = [rows[label] for label in labels if label in rows] or [start]
                counts[chosen] += len(answers) ** -0.7 / len(chosen)  # repeats teach little
        yield example, table, counts


def gather_choices(examples: Sequence[TrainingExample], finder: CandidateFinder) -> Choices | None:
    features, counts, firsts = [], [], []
    for _, table, chosen in answered_tables(examples, finder):
        if chosen.any():
            answered = (np.add.reduceat(chosen, table.starts) > 0).repeat(table.sizes)
            kept = answered & (
                ~table.is_candidate | (chosen > 0) | (table.probabilities(FIXED) > _HOPELESS)
            )
            features.append(table.features[kept])
            counts.append(chosen[kept])
            firsts.append(~table.is_candidate[kept])
    if not features:
        return None
    starts = np.flatnonzero(np.concatenate(firsts))
    return Choices(np.concatenate(features), np.concatenate(counts), starts)


def fit_ranker(
    examples: Sequence[TrainingExample], finder: CandidateFinder
) -> tuple[Scorer, dict[str, float]]:
    """The ranker, and each feature's influence on it."""
    choices = gather_choices(examples, finder)
    if choices is None:
        return FIXED, {}
    rounds = _ROUNDS if len(choices.starts) >= _QUESTIONS_FOR_TREES else 0
    loss = softmax_loss(choices.counts, choices.starts)
    ranker = fit_scorer(choices.features, loss, LINK_WEIGHTS, _PULL, rounds)
    return ranker, dict(zip(LINK_WEIGHTS, _influence(ranker, choices).tolist(), strict=True))


def _influence(ranker: Scorer, choices: Choices) -> Floats:
    """The spread of each feature's contribution among a group's candidates, on a sample."""
    bounds = list(pairwise([*choices.starts.tolist(), len(choices.features)]))
    sample = bounds[:: 1 + len(bounds) // _QUESTIONS_FOR_INFLUENCE]
    rivals = (choices.features[first + 1 : last] for first, last in sample if last - first > 2)
    spreads = (ranker.contributions(rows).std(axis=0).round(5) for rows in rivals)
    return sum(spreads, np.zeros(len(LINK_WEIGHTS)))
