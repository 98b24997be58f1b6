"""Classes of words that the embedding model holds alike, so that the tagger knows unseen words.

They are clusters of the model's input vectors. Once written, they need neither it nor torch.
"""

from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from recommender.linking.arrays import Floats, Ints

_COUNTS = (100, 1_000)
_ROUNDS = 5
_SAMPLE = 30_000
_LONGEST_WORD = 24


def _nearest(vectors: Floats, centres: Floats) -> Ints:
    blocks = np.array_split(vectors, 1 + len(vectors) // 4_096)
    return np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _cluster(vectors: Floats, count: int) -> Ints:
    """k-means from a fixed start, so that every machine arrives at the same classes."""
    sample = vectors[:: 1 + len(vectors) // _SAMPLE]
    centres = sample[:: 1 + len(sample) // count]
    for _ in range(_ROUNDS):
        sums = np.zeros_like(centres)
        np.add.at(sums, _nearest(sample, centres), sample)
        centres = _unit(sums)
    return _nearest(vectors, centres)


def write_word_classes(rows: Mapping[str, int], table: Floats, path: Path) -> None:
    """`rows` maps each folded word to its row of the model's table."""
    vectors = table[list(rows.values())]
    vectors = _unit(vectors - vectors.mean(axis=0))
    classes = zip(*(_cluster(vectors, count).tolist() for count in _COUNTS), strict=True)
    path.write_bytes(msgspec.msgpack.encode(dict(zip(rows, classes, strict=True))))


class WordClasses:
    def __init__(self, path: Path) -> None:
        self._known = msgspec.msgpack.decode(path.read_bytes(), type=dict[str, tuple[int, int]])

    def of(self, word: str) -> tuple[int, int, int]:
        """The coarse and fine class of its longest known start, and how much is left over."""
        for length in range(min(len(word), _LONGEST_WORD), 0, -1):
            if classes := self._known.get(word[:length]):
                rest = min((len(word) - length + 3) // 4, 3)
                return 2 * classes[0] + (rest > 0), 2 * classes[1] + (rest > 0), rest
        return -1, -1, -1
