"""How well names fit what a person has typed. Every search box ranks by this."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process


def name_scores(
    key: str,
    keys: Sequence[str],
    unfinished: bool = False,
    retrieval: NDArray[np.floating] | None = None,
) -> NDArray[np.float64]:
    """From 0 to 1 for each of `keys`, where only an equal key gets more than 0.95.

    With `unfinished`, the words of `key` may be the beginnings of words. `retrieval` is a search
    index's own score from 0 to 1, which knows which parts of a name are rare.
    """
    ratio, sorted_ratio, words = (
        process.cdist([key], keys, scorer=scorer, dtype=np.float64)[0] / 100
        for scorer in (fuzz.ratio, fuzz.token_sort_ratio, fuzz.token_set_ratio)
    )
    spelling = np.maximum(ratio, sorted_ratio)
    scores = 0.25 * spelling + 0.38 * words + 0.27 * (spelling if retrieval is None else retrieval)
    if unfinished:
        for at, name in enumerate(keys):
            if begins_words(key, name):
                covered = len(key) / max(len(name), len(key), 1)
                scores[at] = max(scores[at], 0.75 + 0.05 * name.startswith(key) + 0.15 * covered)
    return np.where(ratio == 1, 1.0, scores)


def begins_words(key: str, text: str) -> bool:
    padded = f" {text}"
    return all(f" {word}" in padded for word in key.split())
