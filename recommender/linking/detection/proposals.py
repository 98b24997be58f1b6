"""The spans that might be mentions, proposed generously for the screen to judge."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recommender.compiled import compiled_for, reads
from recommender.linking import hyperparameters as limits
from recommender.linking.arrays import Floats, Ints
from recommender.linking.context import Context
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.sightings import Elsewhere
from recommender.linking.detection.spans import Proposals, totals
from recommender.linking.detection.tagger import BEGIN, END, INSIDE
from recommender.linking.scorer import sigmoid
from recommender.linking.text.passages import QUOTES, Passage, Span, bounds_of
from recommender.linking.text.vocabulary import LOWER, TITLE

_LONGEST_TAGGED = 24
_TAGGED_CHANCE = 0.02
_LONGEST_GUESS = 6
_PARTICLE = 3
_SHORTENED = 5


def propose(
    context: Context, lookups: Lookups, sightings: Elsewhere, tags: Floats | None
) -> Proposals:
    passage, hits = context.passage, lookups.hits
    abbreviations = np.flatnonzero(passage.has_form(passage.abbreviations))[:, None] + (0, 1)
    found = np.concatenate(
        [
            hits.bounds,
            lookups.learnt_bounds,
            abbreviations,
            bounds_of(chain(capitalised_runs(passage), quoted_spans(passage))),
            term_runs(passage, lookups),
            bounds_of(() if tags is None else _tagged_spans(sigmoid(tags))),
        ]
    )
    variants = bounds_of(lookups.variants)
    if tags is not None and context.stats.maturity >= limits.MATURITY_TO_SKIP_SEARCH:
        ruled_out = _totals(passage.is_word & (tags[:, INSIDE] < limits.TAGGED_LOG_ODDS), found)
        start, stop = hits.bounds.T
        names = hits.bounds[hits.whole & ((passage.case[start] != LOWER) | (stop - start > 1))]
        found = np.concatenate([found[ruled_out == 0], abbreviations, names])
    unbalanced = _totals(passage.has_form("([").astype(int) - passage.has_form(")]"), found)
    found = np.concatenate([found[unbalanced == 0], variants])
    found = found[_totals(passage.is_word, found) > 0]
    width = len(passage) + 1
    codes = np.sort(found[:, 0] * width + found[:, 1])
    distinct = codes[np.diff(codes, prepend=-1) > 0]
    return Proposals(context, lookups, sightings, tags, np.column_stack(np.divmod(distinct, width)))


def _totals(values: NDArray[Any], bounds: Ints) -> Floats:
    return totals(values.astype(float), *bounds.T.copy())


def quoted_spans(passage: Passage) -> Iterator[Span]:
    """Titles, which are often shortened past what any name holds."""
    for before, after in pairwise(np.flatnonzero(passage.has_form(QUOTES)).tolist()):
        inside = passage.is_word[before + 1 : after]
        if 0 < len(inside) <= 2 * _LONGEST_GUESS and inside[0] and inside[-1]:
            yield before + 1, after


@compiled_for(reads(float, 2))
def _tagged_spans(probabilities: Floats) -> list[Span]:
    spans = []
    for start in range(len(probabilities)):
        weakest, begin = 1.0, probabilities[start, BEGIN]
        for last in range(start, min(start + _LONGEST_TAGGED, len(probabilities))):
            weakest = min(weakest, probabilities[last, INSIDE])
            if begin <= _TAGGED_CHANCE or weakest < _TAGGED_CHANCE:
                break
            edges = begin * probabilities[last, END]
            if min(edges, weakest) * weakest**0.25 > _TAGGED_CHANCE**2 * 4:
                spans.append((start, last + 1))
    return spans


def capitalised_runs(passage: Passage) -> Iterator[Span]:
    """Whole runs, with and without the first word, and joined over a particle such as "of"."""
    capital = np.concatenate([[False], passage.case >= TITLE, [False]])
    runs = np.flatnonzero(capital[1:] != capital[:-1]).reshape(-1, 2).tolist()
    for index, (start, stop) in enumerate(runs):
        if stop - start > 1 or not passage.opens_sentence[start]:
            yield start, stop
        if passage.forms[stop : stop + 1] == ["."] and len(passage.forms[stop - 1]) <= _SHORTENED:
            yield from _dotted(passage, start, stop)
        if stop - start > 1:
            yield start + 1, stop
        if index + 1 < len(runs) and runs[index + 1][0] == stop + 1:
            between = passage.forms[stop]
            if len(between) <= _PARTICLE and between not in ",;:()":
                yield start, runs[index + 1][1]


def _dotted(passage: Passage, start: int, stop: int) -> Iterator[Span]:
    """A shortened word with its full stop, and what it leads on to: "Calif.", "St. Gilgen"."""
    for end in range(stop, min(start + _LONGEST_GUESS, len(passage))):
        shortened = passage.forms[end] == "." and len(passage.forms[end - 1]) <= _SHORTENED
        if not shortened and passage.case[end] < TITLE:
            return
        if (
            end + 1 == len(passage)
            or passage.sentence[end + 1] == passage.sentence[start]
            or not shortened
        ):
            yield start, end + 1


def term_runs(passage: Passage, lookups: Lookups) -> Ints:
    """Runs of words from the knowledge base's names that end as its names tend to."""
    held, opens, closes, _ = lookups.word_counts
    long, content = passage.ends - passage.begins > _PARTICLE, ~passage.is_function_word
    capital = passage.case != LOWER
    may_open = content & (opens > 0) & (long | capital)
    fits = np.where(passage.is_word, (held > 0) | capital, passage.has_form("-"))
    lasts = np.flatnonzero(long & (closes > 0.15 * held) & (held > 2) & content)
    starts = lasts - np.arange(_LONGEST_GUESS)[:, None]
    unbroken = np.logical_and.accumulate(fits.take(starts, mode="clip") & (starts >= 0))
    back, run = np.nonzero(unbroken & may_open.take(starts, mode="clip"))
    return np.column_stack([starts[back, run], lasts[run] + 1])
