"""How far the neighbours of two nodes are matched with each other, as levels."""

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.graphs import Graph, Graphs
from recommender.alignment.propagation.kernels import Rows, dot_sparse_rows
from recommender.alignment.records.evidence import Levels

# Paths of several steps follow only this many of a node's triples, which bounds their number.
_FOLLOWED = 3


class Neighbours:
    """A triple's tail lies above its head, as a broader term or a place of birth does."""

    def __init__(self, graphs: Graphs) -> None:
        self._above, self._below, self._near, self._far = zip(*map(_reach, graphs), strict=True)

    def levels(self, pairs: np.ndarray, beliefs: np.ndarray) -> list[Levels]:
        """For the nodes above, and for those below. Level 0 means that none of them is matched."""
        likely = beliefs > 0.05
        shape = self._above[0].shape[0], self._above[1].shape[0]
        matrix = csr_array((beliefs[likely].astype(np.float32), tuple(pairs[likely].T)), shape)
        matched = matrix.sum(axis=1), matrix.sum(axis=0)

        def shared(left: csr_array, right: csr_array) -> np.ndarray:
            return dot_sparse_rows(Rows.of(left @ matrix), Rows.of(right), shape[1], pairs)

        def comparable(links: tuple[csr_array, ...]) -> np.ndarray:
            return np.sort([(links[side] @ matched[side])[pairs[:, side]] for side in (0, 1)], 0)

        above, near = self._above, self._near
        telling = [links * (links.sum(axis=0) <= 4) for links in above]
        aside = shared(above[0], near[1]) + shared(near[0], above[1])
        upwards = {
            6: shared(*(links.tocsr() for links in telling)) > 0.5,
            5: shared(*above) > 0.5,
            4: aside > 0.5,
            3: shared(*near) > 0.5,
            2: shared(*self._far) > 0.5,
            1: comparable(self._far)[0] > 0.5,
        }
        children, (fewer, more) = shared(*self._below), comparable(self._below)
        downwards = {4: children > 1.5, 3: children > 0.5, 2: fewer > 0.5, 1: more > 0.5}
        levels = (np.select(list(cases.values()), list(cases)) for cases in (upwards, downwards))
        return [Levels(each, np.bincount(each, minlength=2)) for each in levels]


def _reach(graph: Graph) -> tuple[csr_array, ...]:
    """The nodes one step above, one step below, up to two steps above, and up to four."""
    heads, _, tails = graph.triples[graph.triples[:, 0] != graph.triples[:, 2]].T
    ones, shape = np.ones(len(heads), np.float32), (len(graph), len(graph))
    above = csr_array((ones, (heads, tails)), shape).sign()
    first = np.arange(len(heads)) - np.searchsorted(heads, heads) < _FOLLOWED
    step = csr_array((ones[first], (heads[first], tails[first])), shape).sign()
    near = step + step @ step
    far = near + step @ (step @ near)
    for reach in (near, far):
        reach.data[reach.indices == np.repeat(np.arange(len(graph)), np.diff(reach.indptr))] = 0
    return above, above.T.tocsr(), near.sign(), far.sign()
