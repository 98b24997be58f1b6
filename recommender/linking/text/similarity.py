"""How alike a mention and a name are in spelling, for many pairs at once."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, JaroWinkler, Prefix
from rapidfuzz.process import cpdist

from kb.names import GREEK_LETTERS
from kb.names.inflection import ROMAN_NUMERALS, inflects, spelling
from recommender.linking.arrays import Floats, Ints, ranges
from recommender.linking.features import EITHER, FOR, Columns, by_hand, features

Idf = Callable[[Sequence[str]], Floats]

_NUMERALS = ROMAN_NUMERALS | {letter: letter for letter in GREEK_LETTERS.values()}
_DIGITS = re.compile(r"\d+")
_UNSTEADY = re.compile(r"(?<=.)[aeiouyαεηιουωаеиоуыэюя]|(\D)(?=\1)")
_SAME_WORD = 0.9
_RESPACED = 0.85
_WORDS_COMPARED = 24


@lru_cache(maxsize=1 << 16)
def _numbers(key: str) -> int:
    """Greek letters number things too."""
    numerals = [_NUMERALS[word] for word in key.split(" ") if word in _NUMERALS]
    return hash(frozenset(_DIGITS.findall(key) + numerals))


@lru_cache(maxsize=1 << 16)
def _skeleton(word: str) -> int:
    """Vowels and doubled letters are what old, regional and careless spellings vary most."""
    return hash(_UNSTEADY.sub("", word))


@lru_cache(maxsize=1 << 16)
def _same_word(written: str, listed: str) -> float:
    if spelling(written) == spelling(listed):
        return _SAME_WORD + 0.06
    return (_SAME_WORD + 0.01) * inflects(written, listed)


@lru_cache(maxsize=1 << 16)
def _with_digits(key: str) -> str:
    """In place of Roman numerals."""
    return " ".join([ROMAN_NUMERALS.get(word, word) for word in key.split(" ")])


def _objects(texts: Sequence[str]) -> NDArray[np.object_]:
    return np.array(texts, object)


class _Keys:
    """Distinct keys and their words, as arrays that pairs of key numbers can index."""

    def __init__(self, keys: Sequence[str], idf: Idf) -> None:
        split = [key.split(" ")[:_WORDS_COMPARED] for key in keys]
        numbered: dict[str, int] = {}
        self.words = np.array([numbered.setdefault(w, len(numbered)) for w in chain(*split)])
        self.vocabulary = _objects([ROMAN_NUMERALS.get(word, word) for word in numbered])
        self.word_lengths = np.fromiter(map(len, self.vocabulary), np.intp)
        self.letters = np.fromiter(map(str.isalpha, self.vocabulary), bool)
        self.skeletons = np.fromiter(map(_skeleton, self.vocabulary), np.int64)
        self.weights = idf(list(numbered))
        self.sizes = np.fromiter(map(len, split), np.intp)
        self.starts = self.sizes.cumsum() - self.sizes
        self.joined = _objects([_with_digits(key).replace(" ", "") for key in keys])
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
        initial = 0.7 * ((self.word_lengths[left] == 1) & (shared == 1) & self.letters[left])
        alike = np.where(shorter < 3, np.maximum(ratio == 1, initial), alike)
        rows = np.flatnonzero((ratio >= 0.5) & (alike < _SAME_WORD + 0.05) & (shorter >= 3))
        pairs = zip(a[rows].tolist(), b[rows].tolist(), strict=True)
        alike[rows] = np.maximum(
            alike[rows].clip(max=_SAME_WORD - 0.02), [_same_word(*pair) for pair in pairs]
        )
        return alike

    def covered(self, owners: Ints, likeness: Floats) -> Floats:
        """The idf-weighted mean of `likeness`, which has a value for each word of each owner."""
        sizes = self.sizes[owners]
        weights = self.weights[self.words[ranges(self.starts[owners], sizes)]]
        firsts = sizes.cumsum() - sizes
        return np.add.reduceat(likeness * weights, firsts) / np.add.reduceat(weights, firsts)


class KeyPairs(NamedTuple):
    """Of keys that are not empty."""

    mentions: Sequence[str]
    names: Sequence[str]
    idf: Idf


@features(
    spelling=FOR,
    sorted_spelling=FOR,
    jaro_winkler=FOR,
    prefix=EITHER,
    mention_covered=FOR,
    name_covered=FOR,
    both_covered=FOR,
    same_words=FOR,
    first_word=EITHER,
    last_word=FOR,
    numbers_agree=by_hand(1.5),
    nearly_equal=FOR,
)
def spelling_features(pairs: KeyPairs) -> Columns:
    """All are 1 for equal keys."""
    columns = {name: np.ones(len(pairs.names), np.float32) for name in spelling_features.bounds}
    left, right = _objects(pairs.mentions), _objects(pairs.names)
    if len(rows := np.flatnonzero(left != right)):
        for name, values in _compare(left[rows].tolist(), right[rows].tolist(), pairs.idf).items():
            columns[name][rows] = values
    return columns


def _compare(mentions: list[str], names: list[str], idf: Idf) -> Columns:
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
    alike = cpdist(mention, name, scorer=Indel.normalized_similarity)
    numbers_agree = keys.numbers[left] == keys.numbers[right]
    # "Castle Kevyn" shares no word with "Castlekevin", yet all of it is there.
    respaced = (left_sizes != right_sizes) & (abs(keys.lengths[left] - keys.lengths[right]) < 2)
    as_one_word = (2 * alike - 1) * (respaced & numbers_agree & (alike >= _RESPACED))
    mention_covered = np.maximum(keys.covered(left, by_left_word), as_one_word)
    name_covered = np.maximum(keys.covered(right, by_right_word), as_one_word)
    grid_sizes = left_sizes * right_sizes
    grid_ends = grid_sizes.cumsum()
    firsts, places = grid_ends - grid_sizes, ranges(np.zeros_like(left_sizes), left_sizes)
    diagonal = firsts.repeat(left_sizes) + places * row_sizes + np.minimum(places, row_sizes - 1)
    in_order = np.minimum.reduceat(cells[diagonal], left_sizes.cumsum() - left_sizes)
    return {
        "spelling": alike,
        "sorted_spelling": cpdist(
            keys.sorted[left], keys.sorted[right], scorer=Indel.normalized_similarity
        ),
        "jaro_winkler": cpdist(mention, name, scorer=JaroWinkler.similarity),
        "prefix": cpdist(mention, name, scorer=Prefix.similarity) == keys.lengths[left],
        "mention_covered": mention_covered,
        "name_covered": name_covered,
        "both_covered": mention_covered * name_covered,
        "same_words": np.maximum(
            in_order * (in_order >= _SAME_WORD) * (left_sizes == right_sizes), alike == 1
        ),
        "first_word": np.maximum(cells[firsts], as_one_word),
        "last_word": np.maximum(cells[grid_ends - 1], as_one_word),
        "numbers_agree": numbers_agree,
        "nearly_equal": (alike - 0.8).clip(0) * 5,
    }
