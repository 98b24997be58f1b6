"""How a feature is declared: its name, which way it may count, and how it is computed."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from recommender.linking.arrays import Floats

Source = TypeVar("Source")
Columns = Mapping[str, Any]
"""For each feature, a value for each row or one for all."""


class Bounds(NamedTuple):
    """On a feature's prior weight. The prior trees rise or fall with the feature accordingly."""

    low: float
    high: float

    @property
    def sign(self) -> int:
        return (self.low >= 0) - (self.high <= 0)


FOR, AGAINST, EITHER = Bounds(0, inf), Bounds(-inf, 0), Bounds(-inf, inf)


def by_hand(weight: float) -> Bounds:
    """At least this strong, for evidence that the corpora hold too little of."""
    return Bounds(weight, inf) if weight > 0 else Bounds(-inf, weight)


class FeatureGroup(Generic[Source]):
    def __init__(self, compute: Callable[[Source], Columns], bounds: dict[str, Bounds]) -> None:
        self._compute = compute
        self.bounds = bounds

    def __call__(self, source: Source, rows: int) -> Floats:
        """Shape (rows, features). A group with nothing to say returns no columns: zeros."""
        matrix = np.zeros((len(self.bounds), rows), np.float32)
        if rows and (columns := self._compute(source)):
            if odd := columns.keys() ^ self.bounds.keys():
                raise KeyError(f"{self._compute.__name__} must declare and compute {sorted(odd)}")
            for row, name in zip(matrix, self.bounds, strict=True):
                row[:] = columns[name]
        return matrix.T


def features(**bounds: Bounds) -> Callable[[Callable[[Source], Columns]], FeatureGroup[Source]]:
    return lambda compute: FeatureGroup(compute, bounds)


class FeatureSet:
    """The columns of one model."""

    def __init__(self, *groups: FeatureGroup[Any]) -> None:
        self.groups = groups
        self.bounds: dict[str, Bounds] = {}
        self.columns: dict[FeatureGroup[Any], slice] = {}
        for group in groups:
            if twice := self.bounds.keys() & group.bounds.keys():
                raise KeyError(f"Declared twice: {sorted(twice)}")
            self.columns[group] = slice(len(self.bounds), len(self.bounds) + len(group.bounds))
            self.bounds |= group.bounds
        self.names = list(self.bounds)
        self.index = {name: column for column, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def __call__(self, source: Any, rows: int) -> Floats:
        return np.hstack([group(source, rows) for group in self.groups])
