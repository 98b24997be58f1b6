"""The spans that might be mentions, proposed generously for the screen to judge."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from recommender.linking import hyperparameters as limits
from recommender.linking.arrays import Floats
from recommender.linking.context import Context
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.sightings import Elsewhere
from recommender.linking.detection.spans import Proposals
from recommender.linking.detection.tagger import BEGIN, END, INSIDE
from recommender.linking.scorer import sigmoid
from recommender.linking.text.passages import LOWER, QUOTES, TITLE, Passage, Span

_LONGEST_TAGGED = 24
_TAGGED_CHANCE = 0.02
_LONGEST_GUESS = 6
_PARTICLE = 3
_SHORTENED = 5


def propose(
    context: Context, lookups: Lookups, sightings: Elsewhere, tags: Floats | None
) -> Proposals:
    passage = context.passage
    found = {
        *lookups.hits,
        *lookups.learnt,
        *abbreviation_spans(passage),
        *capitalised_runs(passage),
        *quoted_spans(passage),
        *term_runs(passage, lookups),
        *(() if tags is None else tagged_spans(tags)),
    }
    if tags is not None and context.stats.maturity >= limits.MATURITY_TO_SKIP_SEARCH:
        ruled_out = [
            0,
            *(passage.is_word & (tags[:, INSIDE] < limits.TAGGED_LOG_ODDS)).cumsum().tolist(),
        ]
        found = {span for span in found if ruled_out[span[0]] == ruled_out[span[1]]}
        found.update(lookups.variants, abbreviation_spans(passage))
        found.update(
            span
            for span in lookups.named
            if passage.case[span[0]] != LOWER or span[1] - span[0] > 1
        )
    before, brackets = passage.words_before, _bracket_depths(passage)
    spans = sorted(
        (start, stop)
        for start, stop in found
        if before[start] < before[stop]
        and (brackets[start] == brackets[stop] or (start, stop) in lookups.variants)
    )
    return Proposals(context, lookups, sightings, tags, spans)


def quoted_spans(passage: Passage) -> Iterator[Span]:
    """Titles, which are often shortened past what any name holds."""
    for before, after in pairwise(np.flatnonzero(passage.has_form(QUOTES)).tolist()):
        inside = passage.is_word[before + 1 : after]
        if 0 < len(inside) <= 2 * _LONGEST_GUESS and inside[0] and inside[-1]:
            yield before + 1, after


def _bracket_depths(passage: Passage) -> list[int]:
    """Before each word."""
    steps = passage.has_form("([").astype(int) - passage.has_form(")]")
    return [0, *steps.cumsum().tolist()]


def tagged_spans(tags: Floats) -> Iterator[Span]:
    probabilities = sigmoid(tags)
    begin, inside, end = (probabilities[:, column].tolist() for column in (BEGIN, INSIDE, END))
    for start in np.flatnonzero(probabilities[:, BEGIN] > _TAGGED_CHANCE).tolist():
        weakest = 1.0
        for last in range(start, min(start + _LONGEST_TAGGED, len(tags))):
            weakest = min(weakest, inside[last])
            if weakest < _TAGGED_CHANCE:
                break
            if min(begin[start] * end[last], weakest) * weakest**0.25 > _TAGGED_CHANCE**2 * 4:
                yield start, last + 1


def abbreviation_spans(passage: Passage) -> Iterator[Span]:
    return ((at, at + 1) for at, form in enumerate(passage.forms) if form in passage.abbreviations)


def capitalised_runs(passage: Passage) -> Iterator[Span]:
    """Whole runs, with and without the first word, and joined over a particle such as "of"."""
    edges = np.diff(passage.case >= TITLE, prepend=False, append=False)
    runs = np.flatnonzero(edges).reshape(-1, 2).tolist()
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


def term_runs(passage: Passage, lookups: Lookups) -> Iterator[Span]:
    """Runs of words from the knowledge base's names that end as its names tend to."""
    held, opens, closes, _ = lookups.word_counts.T
    long = np.fromiter(map(len, passage.forms), int) > _PARTICLE
    content = ~passage.is_function_word
    may_open = (content & (opens > 0) & (long | (passage.case != LOWER))).tolist()
    fits = ((held > 0) | ~passage.is_word | (passage.case != LOWER)).tolist()
    for last in np.flatnonzero(long & (closes > 0.15 * held) & (held > 2) & content).tolist():
        for start in range(last, max(last - _LONGEST_GUESS, -1), -1):
            if not fits[start] or (not passage.folded[start] and passage.forms[start] != "-"):
                break
            if may_open[start]:
                yield start, last + 1
