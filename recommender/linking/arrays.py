"""Helpers for ragged data held in flat arrays."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recommender.compiled import compiled_for, reads

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
_Item = TypeVar("_Item", bound=Hashable)


@compiled_for(reads(np.intp), reads(np.intp))
def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The runs start, start + 1, ... of those sizes, joined."""
    joined, at = np.empty(sizes.sum(), np.intp), 0
    for run in range(len(starts)):
        for step in range(sizes[run]):
            joined[at + step] = starts[run] + step
        at += sizes[run]
    return joined


def columns_of(rows: Sequence[Sequence[Any]], dtype: Any = float) -> NDArray[Any]:
    """The same as `np.array(rows).T`, but faster. There must be a row."""
    return np.fromiter(chain.from_iterable(rows), dtype).reshape(len(rows), -1).T


def numbered(items: Sequence[_Item]) -> tuple[dict[_Item, int], Ints]:
    """A number for each distinct item, in the order of first appearance; and each item's."""
    numbers: dict[_Item, int] = defaultdict(count().__next__)
    each = np.fromiter(map(numbers.__getitem__, items), np.intp, len(items))
    return dict(numbers), each
