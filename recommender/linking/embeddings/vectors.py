"""Name vectors on disk: one growing store per model, and a searchable view per knowledge base."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
from marisa_trie import Trie
from numpy.typing import NDArray

from kb.plumbing import replacing
from recommender.compiled import bit_count, compiled_for, reads
from recommender.linking.arrays import Ints
from recommender.linking.embeddings.encoder import Vectors

_SCALE = 400  # no component of a sentence vector comes near 127 / 400
_SHORTLIST = 150
_SAMPLED = 5
_SEARCHED_TOGETHER, _CACHED_NAMES = 8, 1_024
_BLOCK = 1 << 15


def _digests(keys: Iterable[str]) -> NDArray[np.uint64]:
    joined = b"".join(blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(joined, np.uint64)


class VectorStore:
    """Records are only appended, so an interrupted run resumes and a changed KB costs little."""

    def __init__(self, path: Path, dimensions: int) -> None:
        self._path = path
        self._record = np.dtype([("digest", np.uint64), ("vector", np.int8, dimensions)])

    def records(self) -> NDArray[np.void]:
        count = self._path.stat().st_size // self._record.itemsize if self._path.exists() else 0
        if not count:
            return np.empty(0, self._record)
        return np.asarray(np.memmap(self._path, self._record, "r", shape=count))

    def rows(self, keys: Iterable[str]) -> Ints:
        """Each key's record, or -1."""
        stored, wanted = np.array(self.records()["digest"]), _digests(keys)
        if not len(stored):
            return np.full(len(wanted), -1)
        order = stored.argsort()
        rows = order[stored.searchsorted(wanted, sorter=order).clip(max=len(stored) - 1)]
        return np.where(stored[rows] == wanted, rows, -1)

    def append(self, keys: Sequence[str], vectors: Vectors) -> None:
        records = np.empty(len(keys), self._record)
        records["digest"] = _digests(keys)
        records["vector"] = (vectors * _SCALE).round().clip(-127, 127)
        whole = self.records().nbytes
        with self._path.open("ab") as file:
            file.truncate(whole)  # drops half a record left by a crash
            file.write(records.tobytes())
            file.flush()
            os.fsync(file.fileno())


def _signs(vectors: NDArray[np.int8] | Vectors, centre: Vectors) -> NDArray[np.uint64]:
    bits = np.zeros((len(vectors), len(centre) + -len(centre) % 64), bool)
    bits[:, : len(centre)] = vectors > centre
    return np.packbits(bits, axis=1).view(np.uint64)


class NameVectors:
    """Finds the nearest names by their sign bits, then orders those few by cosine."""

    def __init__(self, folder: Path, store: VectorStore) -> None:
        self._keys = Trie()
        self._keys.mmap(str(folder / "keys.trie"))
        self._rows = np.asarray(np.load(folder / "rows.npy", mmap_mode="r"))
        self._signs = np.asarray(np.load(folder / "signs.npy", mmap_mode="r"))
        self._centre = np.load(folder / "centre.npy")
        self._vectors = store.records()["vector"]
        if len(self._rows) != len(self._keys) or self._rows.max(initial=-1) >= len(self._vectors):
            raise ValueError(f"the name vectors in {folder} are damaged")

    @staticmethod
    def write(folder: Path, keys: Iterable[str], store: VectorStore) -> None:
        trie = Trie(keys)
        rows = store.rows(map(trie.restore_key, range(len(trie))))
        vectors = store.records()["vector"]
        sample = vectors[rows[:: 1 + len(rows) // _BLOCK]]
        centre = (sample.sum(axis=0) / max(len(sample), 1)).astype(np.float32)
        blocks = np.array_split(rows, 1 + len(rows) // _BLOCK)
        signs = np.concatenate([_signs(vectors[block], centre) for block in blocks])
        shutil.rmtree(folder, ignore_errors=True)
        with replacing(folder) as draft:
            draft.mkdir()
            trie.save(str(draft / "keys.trie"))
            for name, array in (("rows", rows), ("signs", signs.T.copy()), ("centre", centre)):
                np.save(draft / f"{name}.npy", array)

    def of(self, keys: Sequence[str]) -> Vectors:
        return self._stored(keys) * np.float32(1 / _SCALE)

    def cosines(self, keys: Sequence[str], vector: Vectors) -> Vectors:
        return _products(self._stored(keys), vector) / _SCALE

    def _stored(self, keys: Sequence[str]) -> NDArray[np.int8]:
        """Zeros for a key that has no vector."""
        ids = np.array([self._keys.get(key, -1) for key in keys], np.intp)
        return self._vectors[self._rows[ids]] * (ids >= 0)[:, None]

    def nearest(self, vectors: Vectors, count: int) -> Iterator[list[str]]:
        signs = _signs(vectors * _SCALE, self._centre)
        for first in range(0, len(vectors), _SEARCHED_TOGETHER):
            some = slice(first, first + _SEARCHED_TOGETHER)
            for vector, differing in zip(
                vectors[some], _differing(self._signs, signs[some]), strict=True
            ):
                ids = _fewest(differing)
                best = ids[np.argsort(-_products(self._vectors[self._rows[ids]], vector))[:count]]
                yield list(map(self._keys.restore_key, best.tolist()))


@compiled_for(reads(np.int8, 2), reads(np.float32))
def _products(stored: NDArray[np.int8], vector: Vectors) -> Vectors:
    products = np.empty(len(stored), np.float32)
    for row in range(len(stored)):
        total = np.float32(0)
        for at in range(len(vector)):
            total += np.float32(stored[row, at]) * vector[at]
        products[row] = total
    return products


@compiled_for(reads(np.uint64, 2), reads(np.uint64, 2))
def _differing(signs: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Bits, for each query and name. In blocks, so that the names are read from memory once."""
    differing = np.zeros((len(wanted), signs.shape[1]), np.uint16)
    for first in range(0, signs.shape[1], _CACHED_NAMES):
        for part in range(len(signs)):
            of_names = signs[part, first : first + _CACHED_NAMES]
            for query in range(len(wanted)):
                own, bits = wanted[query, part], differing[query, first : first + _CACHED_NAMES]
                for name in range(len(bits)):
                    bits[name] += bit_count(of_names[name] ^ own)
    return differing


def _fewest(differing: NDArray[np.uint16]) -> Ints:
    if len(differing) <= 10 * _SHORTLIST:
        return np.arange(len(differing))
    most = np.bincount(differing[::_SAMPLED]).cumsum().searchsorted(_SHORTLIST / _SAMPLED)
    return np.flatnonzero(differing <= int(most))
