"""The two kinds of file that an index is made of."""

from pathlib import Path

import numpy as np
from marisa_trie import Trie
from numpy.typing import NDArray


def save_trie(strings: list[str], path: Path) -> tuple[Trie, NDArray[np.int32]]:
    """Also returns the number that the trie gave to each string."""
    trie = Trie(strings, num_tries=1)
    trie.save(str(path))
    return trie, np.fromiter(map(trie.key_id, strings), np.int32, len(strings))


def map_array(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))
