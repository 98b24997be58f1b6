"""Helpers for ragged data held in flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The runs start, start + 1, ... of those sizes, joined."""
    return np.arange(sizes.sum()) + (starts - (sizes.cumsum() - sizes)).repeat(sizes)
