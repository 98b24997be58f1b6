"""A passage's proposed spans as arrays, with all that their features are computed from."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recommender.compiled import INTEGER, compiled_for, reads, writes
from recommender.linking.arrays import Floats, Ints, numbered
from recommender.linking.context import Context
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.sightings import Elsewhere
from recommender.linking.text.passages import Span

_NONE_LEAST = 8.0
"""The least of no words."""


class Proposals:
    def __init__(
        self,
        context: Context,
        lookups: Lookups,
        sightings: Elsewhere,
        tags: Floats | None,
        bounds: Ints,
    ) -> None:
        """`bounds` are distinct and sorted."""
        self.context, self.lookups, self.sightings, self.tags = context, lookups, sightings, tags
        self.passage = passage = context.passage
        self.start, self.stop = bounds.T.copy()
        text, begins, ends = passage.text, passage.begins[self.start], passage.ends[self.stop - 1]
        places = zip(begins.tolist(), ends.tolist(), strict=True)
        self._numbers, self.twin = numbered([text[begin:end] for begin, end in places])
        """The same number for spans of the same text."""
        self.texts = list(self._numbers)
        """By that number."""

    def __len__(self) -> int:
        return len(self.start)

    def only(self, rows: Ints) -> "Proposals":
        bounds = np.column_stack([self.start[rows], self.stop[rows]])
        return Proposals(self.context, self.lookups, self.sightings, self.tags, bounds)

    def span(self, row: int) -> Span:
        return self.start.item(row), self.stop.item(row)

    @cached_property
    def spans(self) -> list[Span]:
        return list(zip(self.start.tolist(), self.stop.tolist(), strict=True))

    @cached_property
    def keys(self) -> list[str]:
        """One for each of `texts`."""
        rows = np.empty(len(self.texts), np.intp)
        rows[self.twin] = np.arange(len(self))
        return self.passage.keys(self.start[rows], self.stop[rows])

    @cached_property
    def words(self) -> Floats:
        """How many each has, punctuation aside."""
        return self.total(self.passage.is_word)

    @cached_property
    def is_abbreviation(self) -> NDArray[np.bool_]:
        return self.by_text(dict.fromkeys(self.passage.abbreviations, 1)) > 0

    def rows_in(self, bounds: Ints) -> Ints:
        """For each span, its row among those, or -1."""
        width, rows = len(self.passage) + 1, np.full(len(self), -1)
        own, others = self.start * width + self.stop, bounds[:, 0] * width + bounds[:, 1]
        places = own.searchsorted(others)
        found = np.flatnonzero(own.take(places, mode="clip") == others)
        rows[places[found]] = found
        return rows

    def by_text(self, values: dict[str, Any]) -> Floats:
        """For each span the value of its text, or 0."""
        found = np.zeros(len(self.texts))
        for text in values.keys() & self._numbers.keys():
            found[self._numbers[text]] = values[text]
        return found[self.twin]

    def of_long_form(self, values: Floats, absent: float) -> Floats:
        """From a value for each of `texts`, that of each abbreviation's long form. Else 0."""
        numbers = {
            short: self._numbers.get(long) for short, long in self.passage.abbreviations.items()
        }
        return self.by_text(
            {short: absent if n is None else values[n] for short, n in numbers.items()}
        )

    def total(self, values: NDArray[Any]) -> Floats:
        """Of a value for each word, as are those below."""
        return totals(values.astype(float), self.start, self.stop)

    def least(self, values: Floats, skip_first: int = 0, skip_last: int = 0) -> Floats:
        return _least(values.astype(float), self.start, self.stop, skip_first, skip_last)

    def before(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[self.start - 1] * (self.start > 0)

    def after(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.take(self.stop, mode="clip") * (self.stop < len(values))

    def twin_mean(self, values: NDArray[Any]) -> Floats:
        """Of a value for each span, over the spans of the same text."""
        return (np.bincount(self.twin, values) / np.bincount(self.twin))[self.twin]

    def highest(self, values: Floats, floor: float) -> Floats:
        """Of a value for each span: for each word, the highest among the spans over it."""
        highest = np.full(len(self.passage), floor)
        _raise(highest, values.astype(float), self.start, self.stop)
        return highest

    def within(self, others: Ints) -> NDArray[np.bool_]:
        return within(self.start, self.stop, np.ascontiguousarray(others), len(self.passage))


@compiled_for(reads(float), reads(np.intp), reads(np.intp))
def totals(values: Floats, starts: Ints, stops: Ints) -> Floats:
    totals = np.zeros(len(starts))
    for row in range(len(starts)):
        for word in range(starts[row], stops[row]):
            totals[row] += values[word]
    return totals


@compiled_for(reads(float), reads(np.intp), reads(np.intp), INTEGER, INTEGER)
def _least(values: Floats, starts: Ints, stops: Ints, skip_first: int, skip_last: int) -> Floats:
    least = np.empty(len(starts))
    for row in range(len(starts)):
        start, stop = starts[row] + skip_first, stops[row] - skip_last
        least[row] = values[start] if start < stop else _NONE_LEAST
        for word in range(start + 1, stop):
            least[row] = min(least[row], values[word])
    return least


@compiled_for(writes(float), reads(float), reads(np.intp), reads(np.intp))
def _raise(highest: Floats, values: Floats, starts: Ints, stops: Ints) -> None:
    for row in range(len(starts)):
        for word in range(starts[row], stops[row]):
            highest[word] = max(highest[word], values[row])


@compiled_for(reads(np.intp), reads(np.intp), reads(np.intp, 2), INTEGER)
def within(starts: Ints, stops: Ints, others: Ints, words: int) -> NDArray[np.bool_]:
    """Whether each of the spans lies inside a longer one of the others."""
    reach, earlier = np.zeros(words + 1, np.intp), np.zeros(words + 1, np.intp)
    for other in range(len(others)):
        reach[others[other, 0]] = max(reach[others[other, 0]], others[other, 1])
    for word in range(words):
        earlier[word + 1] = max(earlier[word], reach[word])
    inside = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        inside[row] = reach[starts[row]] > stops[row] or earlier[starts[row]] >= stops[row]
    return inside
