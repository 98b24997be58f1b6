"""Which nodes are neighbours, whatever the relation and its direction."""

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.graphs import Graphs


def adjacency(graphs: Graphs) -> csr_array:
    """Both graphs, the left nodes first: symmetric, of ones, with an empty diagonal."""
    left, right = graphs
    ends = np.concatenate([left.triples[:, ::2], right.triples[:, ::2] + len(left)])
    ends = ends[ends[:, 0] != ends[:, 1]]
    entries = np.ones(ends.size, np.float32), (ends.ravel(), ends[:, ::-1].ravel())
    return csr_array(entries, shape=(len(left) + len(right),) * 2).sign()
