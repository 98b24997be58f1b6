"""Scores rows by LightGBM's trees, as QuickScorer does (Lucchese et al. 2015).

Each split that sends a row right rules out the leaves to its left, and the first leaf that remains
is the row's. So there is no branch to mispredict, and the processor takes many rows at a time.
"""

import re

import numpy as np

from recommender.compiled import bit_count, compiled_for, reads
from recommender.linking.arrays import Floats

_MOST_LEAVES = 32
_EVERY_LEAF = np.uint32((1 << _MOST_LEAVES) - 1)
_FIELD = re.compile(r"^(split_feature|threshold|left_child|right_child|leaf_value)=(.*)", re.M)


class Forest:
    def __init__(self, text: str) -> None:
        """From LightGBM's text format, for numeric features that are never missing."""
        trees = [dict(_FIELD.findall(tree)) for tree in text.split("\nTree=")[1:]]
        shape = len(trees), _MOST_LEAVES
        self._features, self._remaining = np.zeros(shape, np.intp), np.zeros(shape, np.uint32)
        self._sizes = np.zeros(len(trees), np.intp)
        thresholds, self._values = np.zeros(shape), np.zeros(shape)
        for number, tree in enumerate(trees):
            features, left, right = (
                list(map(int, tree[name].split()))
                for name in ("split_feature", "left_child", "right_child")
            )
            self._sizes[number] = size = len(features)
            self._features[number, :size] = features
            thresholds[number, :size] = tree["threshold"].split()
            leaves, self._remaining[number, :size] = _in_order(left, right)
            self._values[number, : size + 1] = np.array(tree["leaf_value"].split(), float)[leaves]
        # Rounded down, so that a float32 compares with each as it would with the float64.
        nearest = thresholds.astype(np.float32)
        self._thresholds = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)

    def __call__(self, rows: Floats) -> Floats:
        columns = np.ascontiguousarray(rows.T, np.float32)
        splits = self._sizes, self._features, self._thresholds, self._remaining
        return _sum_of_leaves(columns, *splits, self._values)


def _in_order(left: list[int], right: list[int]) -> tuple[list[int], list[int]]:
    """The leaves from left to right; for each split, the bits of those not on its left side."""
    leaves: list[int] = []
    remaining = [0] * len(left)

    def visit(node: int) -> None:
        if node < 0:
            leaves.append(~node)
            return
        first = len(leaves)
        visit(left[node])
        remaining[node] = int(_EVERY_LEAF) - (1 << len(leaves)) + (1 << first)
        visit(right[node])

    visit(0 if left else ~0)
    return leaves, remaining


@compiled_for(
    reads(np.float32, 2),
    reads(np.intp),
    reads(np.intp, 2),
    reads(np.float32, 2),
    reads(np.uint32, 2),
    reads(np.float64, 2),
)
def _sum_of_leaves(
    columns: np.ndarray,
    sizes: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    remaining: np.ndarray,
    values: np.ndarray,
) -> Floats:
    scores, leaves = np.zeros(columns.shape[1]), np.empty(columns.shape[1], np.uint32)
    for tree in range(len(sizes)):
        leaves[:] = _EVERY_LEAF
        for split in range(sizes[tree]):
            column, threshold = columns[features[tree, split]], thresholds[tree, split]
            others = remaining[tree, split]
            for row in range(len(leaves)):
                leaves[row] &= others if column[row] > threshold else _EVERY_LEAF
        for row in range(len(leaves)):
            scores[row] += values[tree, bit_count((leaves[row] - 1) & ~np.int64(leaves[row]))]
    return scores
