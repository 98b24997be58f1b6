"""How alike a mention and a name are in spelling, for many pairs at once."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, JaroWinkler, Prefix
from rapidfuzz.process import cpdist

from recommender.linking.arrays import Floats, Ints, ranges

COLUMNS = (
    "spelling",
    "sorted_spelling",
    "jaro_winkler",
    "prefix",
    "mention_covered",
    "name_covered",
    "both_covered",
    "last_word",
    "numbers_agree",
    "nearly_equal",
)

Idf = Callable[[Sequence[str]], Floats]

_NUMBER = re.compile(r"(?=[\divx])(?:\d+|\b(?:i{1,3}|iv|vi{0,3}|ix|x)\b)")
_ROMAN = {
    numeral: str(n)
    for n, numeral in enumerate(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"], 1)
}
_UNSTEADY = re.compile(r"(?<=.)[aeiouyαεηιουωаеиоуыэюя]|(\D)(?=\1)")
_RESPACED = 0.85
_WORDS_COMPARED = 24


@lru_cache(maxsize=1 << 16)
def _numbers(key: str) -> int:
    return hash(frozenset(_ROMAN.get(number, number) for number in _NUMBER.findall(key)))


@lru_cache(maxsize=1 << 16)
def _skeleton(word: str) -> int:
    """Vowels and doubled letters are what old, regional and careless spellings vary most."""
    return hash(_UNSTEADY.sub("", word))


def _objects(texts: Sequence[str]) -> NDArray[np.object_]:
    return np.array(texts, object)


class _Keys:
    """Distinct keys and their words, as arrays that pairs of key numbers can index."""

    def __init__(self, keys: Sequence[str], idf: Idf) -> None:
        split = [key.split(" ")[:_WORDS_COMPARED] for key in keys]
        numbered: dict[str, int] = {}
        self.words = np.array([numbered.setdefault(w, len(numbered)) for w in chain(*split)])
        self.vocabulary = _objects([_ROMAN.get(word, word) for word in numbered])
        self.word_lengths = np.fromiter(map(len, self.vocabulary), np.intp)
        self.skeletons = np.fromiter(map(_skeleton, self.vocabulary), np.int64)
        self.weights = idf(list(numbered))
        self.sizes = np.fromiter(map(len, split), np.intp)
        self.starts = self.sizes.cumsum() - self.sizes
        self.joined = _objects([key.replace(" ", "") for key in keys])
        self.lengths = np.fromiter(map(len, self.joined), np.intp)
        self.sorted = _objects([" ".join(sorted(words)) for words in split])
        self.numbers = np.fromiter(map(_numbers, keys), np.int64)

    def word_likeness(self, left: Ints, right: Ints) -> Floats:
        """1 for equal words, less for variant spellings and endings, 0 for unrelated ones."""
        a, b = self.vocabulary[left], self.vocabulary[right]
        shorter = np.minimum(self.word_lengths[left], self.word_lengths[right])
        ratio = cpdist(a, b, scorer=Indel.normalized_similarity)
        shared = cpdist(a, b, scorer=Prefix.similarity)
        stem = 0.75 * (shared >= np.maximum(3, np.minimum(shorter, 6)))
        respelt = 0.85 * ((self.skeletons[left] == self.skeletons[right]) & (shorter > 3))
        alike = np.maximum.reduce([(ratio - 0.5) * 2, stem, respelt])
        return np.where(shorter < 3, ratio == 1, alike)

    def covered(self, owners: Ints, likeness: Floats) -> Floats:
        """The idf-weighted mean of `likeness`, which has a value for each word of each owner."""
        sizes = self.sizes[owners]
        weights = self.weights[self.words[ranges(self.starts[owners], sizes)]]
        firsts = sizes.cumsum() - sizes
        return np.add.reduceat(likeness * weights, firsts) / np.add.reduceat(weights, firsts)


def compare(mentions: Sequence[str], names: Sequence[str], idf: Idf) -> Floats:
    """One row of COLUMNS for each pair of non-empty keys."""
    rows = np.ones((len(mentions), len(COLUMNS)), np.float32)
    left, right = _objects(mentions), _objects(names)
    if (unequal := left != right).any():
        rows[unequal] = _compare_unequal(left[unequal].tolist(), right[unequal].tolist(), idf)
    return rows


def _compare_unequal(mentions: list[str], names: list[str], idf: Idf) -> Floats:
    numbered: dict[str, int] = {}
    left = np.array([numbered.setdefault(key, len(numbered)) for key in mentions])
    right = np.array([numbered.setdefault(key, len(numbered)) for key in names])
    keys = _Keys(list(numbered), idf)

    # Every word of the mention against every word of the name, pair after pair.
    left_sizes, right_sizes = keys.sizes[left], keys.sizes[right]
    row_sizes = right_sizes.repeat(left_sizes)
    left_words = keys.words[ranges(keys.starts[left], left_sizes)].repeat(row_sizes)
    right_words = keys.words[ranges(keys.starts[right].repeat(left_sizes), row_sizes)]
    distinct, back = np.unique(left_words * len(keys.vocabulary) + right_words, return_inverse=True)
    cells = keys.word_likeness(*np.divmod(distinct, len(keys.vocabulary)))[back]
    by_left_word = np.maximum.reduceat(cells, row_sizes.cumsum() - row_sizes)
    by_right_word = np.zeros(right_sizes.sum(), cells.dtype)
    right_firsts = right_sizes.cumsum() - right_sizes
    np.maximum.at(by_right_word, ranges(right_firsts.repeat(left_sizes), row_sizes), cells)

    mention, name = keys.joined[left], keys.joined[right]
    spelling = cpdist(mention, name, scorer=Indel.normalized_similarity)
    numbers_agree = keys.numbers[left] == keys.numbers[right]
    # "Castle Kevyn" shares no word with "Castlekevin", yet all of it is there.
    respaced = (left_sizes != right_sizes) & (abs(keys.lengths[left] - keys.lengths[right]) < 2)
    as_one_word = (2 * spelling - 1) * (respaced & numbers_agree & (spelling >= _RESPACED))
    mention_covered = np.maximum(keys.covered(left, by_left_word), as_one_word)
    name_covered = np.maximum(keys.covered(right, by_right_word), as_one_word)
    columns = (
        spelling,
        cpdist(keys.sorted[left], keys.sorted[right], scorer=Indel.normalized_similarity),
        cpdist(mention, name, scorer=JaroWinkler.similarity),
        cpdist(mention, name, scorer=Prefix.similarity) == keys.lengths[left],
        mention_covered,
        name_covered,
        mention_covered * name_covered,
        np.maximum(cells[(left_sizes * right_sizes).cumsum() - 1], as_one_word),
        numbers_agree,
        (spelling - 0.8).clip(0) * 5,
    )
    return np.column_stack(columns)
