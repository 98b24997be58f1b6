"""A passage's proposed spans as arrays, with all that their features are computed from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recommender.linking.arrays import Floats, Ints
from recommender.linking.context import Context
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.sightings import Elsewhere
from recommender.linking.text.passages import Span


class Proposals:
    def __init__(
        self,
        context: Context,
        lookups: Lookups,
        sightings: Elsewhere,
        tags: Floats | None,
        spans: Sequence[Span],
    ) -> None:
        self.context, self.lookups, self.sightings, self.tags = context, lookups, sightings, tags
        self.passage = passage = context.passage
        self.spans = spans
        self.start, self.stop = np.array(spans, np.intp).reshape(-1, 2).T
        self.keys = [passage.key(*span) for span in spans]
        offsets = zip(
            passage.begins[self.start].tolist(), passage.ends[self.stop - 1].tolist(), strict=True
        )
        self.surfaces = [passage.text[begin:end] for begin, end in offsets]

    def __len__(self) -> int:
        return len(self.spans)

    def only(self, rows: Ints) -> "Proposals":
        spans = [self.spans[row] for row in rows.tolist()]
        return Proposals(self.context, self.lookups, self.sightings, self.tags, spans)

    @cached_property
    def twin(self) -> Ints:
        """The same number for spans of the same text."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(s, len(numbers)) for s in self.surfaces], np.intp)

    def total(self, values: NDArray[Any]) -> Floats:
        """Of a value for each word, as are those below."""
        sums = np.concatenate([[0.0], np.cumsum(values)])
        return sums[self.stop] - sums[self.start]

    def least(self, values: Floats, skip_first: int = 0, skip_last: int = 0) -> Floats:
        bounds = np.column_stack([self.start + skip_first, self.stop - skip_last])
        least = np.minimum.reduceat(np.append(values, 0), bounds.ravel())[::2]
        return np.where(bounds[:, 0] < bounds[:, 1], least, 8)

    def before(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.append(values, values.dtype.type(0))[self.start - 1]

    def after(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.append(values, values.dtype.type(0))[self.stop]

    def twin_mean(self, values: NDArray[Any]) -> Floats:
        """Of a value for each span, over the spans of the same text."""
        return (np.bincount(self.twin, values) / np.bincount(self.twin))[self.twin]

    def within(self, others: Sequence[Span]) -> NDArray[np.bool_]:
        return within(np.column_stack([self.start, self.stop]), others, len(self.passage))


def within(spans: ArrayLike, others: Sequence[Span], words: int) -> NDArray[np.bool_]:
    """Whether each of the spans lies inside a longer one of the others."""
    start, stop = np.asarray(spans, np.intp).reshape(-1, 2).T
    reach = np.zeros(words + 1, np.intp)
    np.maximum.at(reach, *np.array(others, np.intp).reshape(-1, 2).T)
    earlier = np.maximum.accumulate(np.append(0, reach))[start]
    return (reach[start] > stop) | (earlier >= stop)
