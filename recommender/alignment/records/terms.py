"""Texts as TF-IDF vectors, and the most similar texts of the other side."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.propagation import kernels
from recommender.alignment.propagation.kernels import Rows

_TERM_BITS = 20
_ENTRIES_READ_PER_TEXT = 5_000


class Vectors:
    """Takes a matrix of term counts for each side, and weighs them in place."""

    def __init__(self, counts: Sequence[csr_array]) -> None:
        self._width = counts[0].shape[1]
        holders = np.bincount(np.concatenate([matrix.indices for matrix in counts]))
        size = sum(matrix.shape[0] for matrix in counts)
        for matrix in counts:
            matrix.data = (1 + np.log(matrix.data)) * np.log1p(
                size / (1 + holders[matrix.indices]), dtype=np.float32
            )
            matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        self._matrices = counts
        self._rows = [Rows.of(matrix) for matrix in counts]
        self.filled = [np.diff(matrix.indptr) > 0 for matrix in counts]

    def shortlist(self, side: int, limit: int) -> np.ndarray:
        """For each text of a side, those of the other that share its rarest terms; -1 pads."""
        other = self._matrices[1 - side]
        holders = Rows.of(other.T.tocsr())
        return kernels.shortlist_by_terms(
            self._rows[side], holders, other.shape[0], limit, _ENTRIES_READ_PER_TEXT
        )

    def cosines(self, pairs: np.ndarray) -> np.ndarray:
        return kernels.dot_sparse_rows(*self._rows, self._width, pairs)


def count_grams(keys: Sequence[str]) -> csr_array:
    """Of folded texts: character 2-grams, 3-grams, and the set of words as one term."""
    padded = [f" {key} " if key else "" for key in keys]
    lengths = np.fromiter(map(len, padded), np.intp)
    codes = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(keys), dtype=np.int32), lengths)
    rows, terms = [], []
    grams: np.ndarray = codes
    for extra in (1, 2):
        grams = grams[:-1] << 21 | codes[extra:]
        inside = owners[:-extra] == owners[extra:]
        rows.append(owners[:-extra][inside])
        terms.append(_hashed(grams[inside]))
    # The whole name is a term, so that an equal name is found however common its parts are.
    rows.append(np.flatnonzero(lengths).astype(np.int32))
    wholes = [crc32(" ".join(sorted(key.split())).encode()) for key in keys if key]
    terms.append(_hashed(np.array(wholes, np.uint64)))
    columns = np.concatenate(terms)
    entries = np.ones(len(columns), np.float32), (np.concatenate(rows), columns)
    return csr_array(entries, shape=(len(keys), 1 << _TERM_BITS))


def count_terms(texts: Sequence[Sequence[str]]) -> csr_array:
    """Of texts that are already cut into terms."""
    terms = np.fromiter((crc32(term.encode()) for text in texts for term in text), np.uint64)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), np.fromiter(map(len, texts), np.intp))
    entries = np.ones(len(terms), np.float32), (rows, _hashed(terms))
    return csr_array(entries, shape=(len(texts), 1 << _TERM_BITS))


def _hashed(terms: np.ndarray) -> np.ndarray:
    """Fibonacci hashing."""
    return (terms * np.uint64(0x9E3779B97F4A7C15) >> (64 - _TERM_BITS)).astype(np.int32)
