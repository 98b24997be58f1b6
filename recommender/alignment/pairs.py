"""Pairs of nodes, as rows of (left, right) positions."""

from collections.abc import Sequence

import numpy as np


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each pair, which sorts as the pairs do."""
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Sorted."""
    keys = np.sort(pair_keys(pairs))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1, dtype=np.int32)


def listed_pairs(shortlists: Sequence[np.ndarray]) -> np.ndarray:
    """With repeats. A side's shortlist has a row for each node, padded with -1."""
    parts = []
    for side, shortlist in enumerate(shortlists):
        ends = np.nonzero(shortlist >= 0)[0], shortlist[shortlist >= 0]
        parts.append(np.stack([ends[side], ends[1 - side]], axis=1, dtype=np.int32))
    return np.concatenate(parts)
