"""Says of each word whether it begins a mention, lies inside one, or ends one.

The three groups are independent, so mentions may nest.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from recommender.compiled import compiled_for, reads
from recommender.linking.arrays import Floats, Ints
from recommender.linking.detection.word_features import BITS, Slots
from recommender.linking.text.passages import Passage

BEGIN, INSIDE, END = range(3)

_STEP, _MOST_STEPS = 2.0**-11, 32_767
"""Weights are whole numbers of steps, which halves the memory that each model takes."""


def word_labels(passage: Passage) -> NDArray[np.bool_]:
    labels = np.zeros((len(passage), 3), bool)
    for start, stop in passage.annotated_spans:
        labels[start, BEGIN] = labels[start:stop, INSIDE] = labels[stop - 1, END] = True
    return labels


class Tagger(Struct, dict=True):
    slots: bytes
    values: bytes
    """Three for each slot, in steps."""
    bias: list[float]

    @classmethod
    def of(cls, slots: Ints, weights: Floats, bias: Floats) -> "Tagger":
        steps = (weights / _STEP).round().clip(-_MOST_STEPS, _MOST_STEPS).astype("<i2")
        kept = abs(steps).max(axis=1) > 1
        return cls(slots[kept].astype("<i4").tobytes(), steps[kept].tobytes(), bias.tolist())

    @classmethod
    def mean(cls, taggers: Sequence["Tagger"]) -> "Tagger":
        slots, steps = map(np.concatenate, zip(*(one._sparse() for one in taggers), strict=True))
        used, places = np.unique(slots, return_inverse=True)
        sums = np.column_stack([np.bincount(places, column) for column in steps.T])
        return cls.of(used, sums * _STEP / len(taggers), np.mean([t.bias for t in taggers], axis=0))

    def _sparse(self) -> tuple[NDArray[np.int32], NDArray[np.int16]]:
        return np.frombuffer(self.slots, "<i4"), np.frombuffer(self.values, "<i2").reshape(-1, 3)

    @cached_property
    def _weights(self) -> NDArray[np.int16]:
        weights, (slots, steps) = np.zeros((1 << BITS, 3), np.int16), self._sparse()
        weights[slots] = steps
        return weights

    def __call__(self, slots: Slots, so_far: Floats | None = None) -> Floats:
        """Shape (words, 3): log odds of BEGIN, INSIDE and END, `so_far` by other templates."""
        return _summed(self._weights, slots) * _STEP + (self.bias if so_far is None else so_far)


@compiled_for(reads(np.int16, 2), reads(np.int32, 2))
def _summed(weights: NDArray[np.int16], slots: Slots) -> NDArray[np.int32]:
    sums = np.zeros((slots.shape[1], 3), np.int32)
    for template in range(len(slots)):
        for word in range(slots.shape[1]):
            slot = np.uint32(slots[template, word])
            for group in (BEGIN, INSIDE, END):
                sums[word, group] += weights[slot, group]
    return sums


def fit_tagger(features: Slots, labels: NDArray[np.bool_], weights: Floats) -> Tagger:
    """`features` has a row for each word. Each column of `labels` must hold both values."""
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    columns = np.zeros(1 << BITS, np.int32)
    columns[features] = 1
    used = np.flatnonzero(columns)
    columns[used] = np.arange(len(used))
    rows = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    matrix = csr_matrix((np.ones(features.size, np.float32), columns[features].ravel(), rows))
    table, bias = np.zeros((len(used), 3)), np.zeros(3)
    for group in (BEGIN, INSIDE, END):
        model = LogisticRegression(C=0.5, solver="liblinear", dual=True, tol=0.5, random_state=0)
        model.fit(matrix, labels[:, group], sample_weight=weights)
        table[:, group], bias[group] = model.coef_[0], model.intercept_[0]
    return Tagger.of(used, table, bias)
