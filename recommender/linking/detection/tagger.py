"""Says of each word whether it begins a mention, lies inside one, or ends one.

The three groups are independent, so mentions may nest.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from recommender.compiled import compiled_for, reads
from recommender.linking.arrays import Floats
from recommender.linking.detection.word_features import BITS, Slots
from recommender.linking.text.passages import Passage

BEGIN, INSIDE, END = range(3)


def word_labels(passage: Passage) -> NDArray[np.bool_]:
    labels = np.zeros((len(passage), 3), bool)
    for start, stop in passage.annotated_spans:
        labels[start, BEGIN] = labels[start:stop, INSIDE] = labels[stop - 1, END] = True
    return labels


class Tagger(Struct, dict=True):
    slots: bytes
    values: bytes
    bias: list[float]

    @classmethod
    def of(cls, weights: Floats, bias: Floats) -> "Tagger":
        slots = np.flatnonzero(np.abs(weights).max(axis=1) > 1e-3)
        return cls(
            slots.astype("<i4").tobytes(), weights[slots].astype("<f2").tobytes(), bias.tolist()
        )

    @classmethod
    def mean(cls, taggers: Sequence["Tagger"]) -> "Tagger":
        weights = sum(tagger._weights for tagger in taggers) / len(taggers)
        return cls.of(np.asarray(weights), np.mean([tagger.bias for tagger in taggers], axis=0))

    @cached_property
    def _weights(self) -> Floats:
        weights = np.zeros((1 << BITS, 3), np.float32)
        weights[np.frombuffer(self.slots, "<i4")] = np.frombuffer(self.values, "<f2").reshape(-1, 3)
        return weights

    def __call__(self, slots: Slots, so_far: Floats | None = None) -> Floats:
        """Shape (words, 3): log odds of BEGIN, INSIDE and END, `so_far` by other templates."""
        start = np.array(self.bias, np.float32) if so_far is None else so_far
        return _summed(self._weights, slots) + start


@compiled_for(reads(np.float32, 2), reads(np.int32, 2))
def _summed(weights: Floats, slots: Slots) -> Floats:
    sums = np.zeros((slots.shape[1], 3), np.float32)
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

    used = np.flatnonzero(np.bincount(features.ravel()))
    columns = np.zeros(1 << BITS, np.int32)
    columns[used] = np.arange(len(used))
    rows = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    matrix = csr_matrix((np.ones(features.size), columns[features].ravel(), rows))
    table, bias = np.zeros((1 << BITS, 3), np.float32), np.zeros(3)
    for group in (BEGIN, INSIDE, END):
        model = LogisticRegression(C=0.5, solver="liblinear", dual=True, tol=0.5, random_state=0)
        model.fit(matrix, labels[:, group], sample_weight=weights)
        table[used, group], bias[group] = model.coef_[0], model.intercept_[0]
    return Tagger.of(table, bias)
