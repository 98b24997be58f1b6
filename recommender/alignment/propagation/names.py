"""What the names of two nodes say about them."""

from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from kb.names import name_key
from recommender.alignment.graphs import Graphs
from recommender.alignment.matching import Matching
from recommender.alignment.propagation import kernels
from recommender.alignment.propagation.kernels import Rows

_TERM_BITS = 20
_CANDIDATES = 10
_ENTRIES_READ_PER_NAME = 5_000
# Below this cosine two names have only chance in common.
_SIMILAR = 0.3
# Log odds for each unit of cosine, and the cosine at which a name says nothing either way.
_GAIN, _NEUTRAL = 24.0, 0.1


class Names:
    """Cosines of TF-IDF vectors over character 2-grams, 3-grams and the whole name."""

    def __init__(self, graphs: Graphs) -> None:
        counts = [_count_terms(graph.names) for graph in graphs]
        holders = sum(np.bincount(matrix.indices, minlength=1 << _TERM_BITS) for matrix in counts)
        rarity = np.log1p(sum(map(len, graphs)) / (1 + holders), dtype=np.float32)
        for matrix in counts:
            matrix.data = (1 + np.log(matrix.data)) * rarity[matrix.indices]
            matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        self._vectors = [Rows.of(matrix) for matrix in counts]
        self._named = [np.diff(matrix.indptr) > 0 for matrix in counts]
        self.shortlists = [
            kernels.shortlist_by_terms(
                self._vectors[side],
                Rows.of(counts[1 - side].T.tocsr()),
                len(graphs[1 - side]),
                _CANDIDATES,
                _ENTRIES_READ_PER_NAME,
            )
            for side in (0, 1)
        ]

    def similarity(self, pairs: np.ndarray) -> np.ndarray:
        return kernels.dot_sparse_rows(*self._vectors, 1 << _TERM_BITS, pairs)

    def reliability(self, matching: Matching) -> float:
        """The share of matches whose names are similar; 1 until they show otherwise."""
        named = matching.among(self._named)
        similar = named.scores @ (self.similarity(named.pairs) > _SIMILAR)
        return float((similar + 1) / (named.scores.sum() + 1))

    def log_odds(self, pairs: np.ndarray, confirmed: float, believed: float) -> np.ndarray:
        """Takes the reliability on the labels, and on all the matches believed.

        Unlike names count against a pair only as far as matches have like ones, so graphs in two
        scripts lose nothing. Like names stop counting if the labels show that they mislead.
        """
        gain = _GAIN * min(1.0, 5 * confirmed) ** 2
        share = min(believed, 0.95)
        odds = 1 - share + share * np.exp(gain * (self.similarity(pairs) - _NEUTRAL))
        return np.log(odds) * (self._named[0][pairs[:, 0]] & self._named[1][pairs[:, 1]])


def _count_terms(names: list[str]) -> csr_array:
    keys = [f" {key} " if (key := name_key(name)) else "" for name in names]
    lengths = np.fromiter(map(len, keys), np.intp)
    codes = np.frombuffer("".join(keys).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(keys), dtype=np.int32), lengths)
    rows, terms = [], []
    grams: np.ndarray = codes
    for extra in (1, 2):
        grams = grams[:-1] << 21 | codes[extra:]
        inside = owners[:-extra] == owners[extra:]
        rows.append(owners[:-extra][inside])
        terms.append(grams[inside])
    # The whole name is a term, so that an equal name is found however common its parts are.
    rows.append(np.flatnonzero(lengths).astype(np.int32))
    terms.append(np.array([crc32(key.encode()) for key in keys if key], np.uint64))
    # Fibonacci hashing.
    columns = np.concatenate(terms) * np.uint64(0x9E3779B97F4A7C15) >> (64 - _TERM_BITS)
    entries = np.ones(len(columns), np.float32), (np.concatenate(rows), columns.astype(np.int32))
    return csr_array(entries, shape=(len(names), 1 << _TERM_BITS))
