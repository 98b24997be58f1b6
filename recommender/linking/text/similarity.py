"""How alike a mention and a name are in spelling, for many pairs at once."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress
from operator import itemgetter, ne
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, JaroWinkler, Prefix
from rapidfuzz.process import cpdist

from kb.names import GREEK_LETTERS
from kb.names.inflection import ROMAN_NUMERALS, inflects, spelling
from recommender.compiled import INTEGER, compiled_for, reads
from recommender.linking.arrays import Floats, Ints, numbered
from recommender.linking.features import EITHER, FOR, Columns, by_hand, features

Idf = Callable[[Sequence[str]], Floats]

_NUMERALS = ROMAN_NUMERALS | {letter: letter for letter in GREEK_LETTERS.values()}
_DIGITS = re.compile(r"\d+")
_UNSTEADY = re.compile(r"(?<=.)[aeiouyαεηιουωаеиоуыэюя]|(\D)(?=\1)")
_SAME_WORD = 0.9
_RESPACED = 0.85
_WORDS_COMPARED = 24
_FACTS = Struct("4q")
_LENGTH, _LETTERS, _NUMBERS, _SKELETON = range(4)


@lru_cache(maxsize=1 << 16)
def _word_facts(word: str) -> bytes:
    """Its length, whether it is all letters, whether it numbers something, and its skeleton.

    Vowels and doubled letters are what old, regional and careless spellings vary most.
    """
    plain = ROMAN_NUMERALS.get(word, word)
    numbers = word in _NUMERALS or _DIGITS.search(word) is not None
    return _FACTS.pack(len(plain), plain.isalpha(), numbers, hash(_UNSTEADY.sub("", plain)))


def _numbers(key: str) -> int:
    """Greek letters number things too."""
    numerals = [_NUMERALS[word] for word in key.split(" ") if word in _NUMERALS]
    return hash(frozenset(_DIGITS.findall(key) + numerals))


@lru_cache(maxsize=1 << 16)
def _same_word(written: str, listed: str) -> float:
    if spelling(written) == spelling(listed):
        return _SAME_WORD + 0.06
    return (_SAME_WORD + 0.01) * inflects(written, listed)


def _with_digits(words: Iterable[str]) -> list[str]:
    """In place of Roman numerals."""
    return [ROMAN_NUMERALS.get(word, word) for word in words]


def _objects(texts: Iterable[str]) -> NDArray[np.object_]:
    return np.fromiter(texts, object)


class _Keys:
    """Distinct keys and their words, as arrays that pairs of key numbers can index."""

    def __init__(self, keys: list[str], idf: Idf) -> None:
        split = [key.split(" ")[:_WORDS_COMPARED] for key in keys]
        vocabulary, self.words = numbered(list(chain.from_iterable(split)))
        self.vocabulary = _objects(_with_digits(vocabulary))
        self.facts = np.frombuffer(b"".join(map(_word_facts, vocabulary)), np.int64).reshape(-1, 4)
        self.weights = idf(list(vocabulary))[self.words]
        self.bounds = np.fromiter(accumulate(map(len, split), initial=0), np.intp)
        self.sorted = _objects([" ".join(sorted(words)) for words in split])
        self.joined = _objects([key.replace(" ", "") for key in keys])
        self.numbers = np.zeros(len(keys), np.int64)
        numbering = np.maximum.reduceat(self.facts[self.words, _NUMBERS], self.bounds[:-1])
        for row in numbering.nonzero()[0].tolist():
            self.numbers[row] = _numbers(keys[row])
            self.joined[row] = "".join(_with_digits(keys[row].split(" ")))
        self.lengths = np.fromiter(map(len, self.joined), np.intp)

    def word_likeness(self, left: Ints, right: Ints) -> Floats:
        """1 for equal words, less for variant spellings and endings, 0 for unrelated ones."""
        a, b = self.vocabulary[left], self.vocabulary[right]
        ratio = cpdist(a, b, scorer=Indel.normalized_similarity)
        shared = cpdist(a, b, scorer=Prefix.similarity, dtype=np.int64)
        alike, near = _by_letters(self.facts, left, right, ratio, shared)
        same = np.fromiter(map(_same_word, a[near], b[near]), float)
        alike[near] = np.maximum(np.minimum(alike[near], _SAME_WORD - 0.02), same)
        return alike


@compiled_for(
    reads(np.int64, 2), reads(np.intp), reads(np.intp), reads(np.float32), reads(np.int64)
)
def _by_letters(
    facts: Ints, left: Ints, right: Ints, ratio: Floats, shared: Ints
) -> tuple[Floats, NDArray[np.bool_]]:
    """The likeness of each pair of words, and whether they are near enough to be forms of one."""
    alike, near = np.zeros(len(left)), np.zeros(len(left), np.bool_)
    for pair in range(len(left)):
        a, b = facts[left[pair]], facts[right[pair]]
        shorter = min(a[_LENGTH], b[_LENGTH])
        if shorter < 3:
            initial = a[_LENGTH] == 1 and shared[pair] == 1 and a[_LETTERS] == 1
            alike[pair] = 1 if ratio[pair] == 1 else 0.7 * initial
        else:
            stem = shared[pair] >= min(shorter, 6)
            respelt = a[_SKELETON] == b[_SKELETON] and shorter > 3
            alike[pair] = max((ratio[pair] - 0.5) * 2, 0.75 * stem, 0.85 * respelt)
            near[pair] = ratio[pair] >= 0.5 and alike[pair] < _SAME_WORD + 0.05
    return alike, near


@compiled_for(reads(np.intp), reads(np.intp), reads(np.intp), reads(np.intp), INTEGER)
def _cells(left: Ints, right: Ints, bounds: Ints, words: Ints, vocabulary: int) -> Ints:
    """Every word of the mention against every word of the name, pair after pair."""
    sizes = bounds[1:] - bounds[:-1]
    cells, cell = np.empty((sizes[left] * sizes[right]).sum(), np.intp), 0
    for pair in range(len(left)):
        for mine in range(bounds[left[pair]], bounds[left[pair] + 1]):
            for theirs in range(bounds[right[pair]], bounds[right[pair] + 1]):
                cells[cell] = words[mine] * vocabulary + words[theirs]
                cell += 1
    return cells


@compiled_for(reads(np.intp), reads(np.intp), reads(np.intp), reads(float), reads(float))
def _coverage(left: Ints, right: Ints, bounds: Ints, weights: Floats, cells: Floats) -> Floats:
    """Rows: mention and name covered, by IDF; the first and last cell; the least in word order."""
    found, best = np.zeros((5, len(left))), np.empty((2, _WORDS_COMPARED))
    cell = 0
    for pair in range(len(left)):
        firsts = bounds[left[pair]], bounds[right[pair]]
        sizes = bounds[left[pair] + 1] - firsts[0], bounds[right[pair] + 1] - firsts[1]
        found[2, pair], found[4, pair], best[:] = cells[cell], sizes[0] == sizes[1], 0
        for mine in range(sizes[0]):
            for theirs in range(sizes[1]):
                best[0, mine] = max(best[0, mine], cells[cell])
                best[1, theirs] = max(best[1, theirs], cells[cell])
                if mine == theirs:
                    found[4, pair] = min(found[4, pair], cells[cell])
                cell += 1
        found[3, pair] = cells[cell - 1]
        for side in range(2):
            covered = total = 0.0
            for word in range(sizes[side]):
                covered += best[side, word] * weights[firsts[side] + word]
                total += weights[firsts[side] + word]
            found[side, pair] = covered / total
    return found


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
    values = np.ones((len(spelling_features.bounds), len(pairs.names)), np.float32)
    if any(unequal := list(map(ne, pairs.mentions, pairs.names))):
        keys = [*compress(pairs.mentions, unequal), *compress(pairs.names, unequal)]
        values[:, unequal] = itemgetter(*spelling_features.bounds)(_compare(keys, pairs.idf))
    return dict(zip(spelling_features.bounds, values, strict=True))


def _compare(both: list[str], idf: Idf) -> Columns:
    """The first half of the keys with the second."""
    distinct, numbers = numbered(both)
    keys, (left, right) = _Keys(list(distinct), idf), numbers.reshape(2, -1)
    cells = _cells(left, right, keys.bounds, keys.words, len(keys.vocabulary))
    word_pairs, back = np.unique(cells, return_inverse=True)
    likeness = keys.word_likeness(*np.divmod(word_pairs, len(keys.vocabulary)))[back]
    by_words = _coverage(left, right, keys.bounds, keys.weights, likeness)

    mention, name = keys.joined[left], keys.joined[right]
    alike = cpdist(mention, name, scorer=Indel.normalized_similarity)
    numbers_agree, sizes = (
        keys.numbers[left] == keys.numbers[right],
        keys.bounds[1:] - keys.bounds[:-1],
    )
    # "Castle Kevyn" shares no word with "Castlekevin", yet all of it is there.
    respaced = (sizes[left] != sizes[right]) & (abs(keys.lengths[left] - keys.lengths[right]) < 2)
    as_one_word = (2 * alike - 1) * (respaced & numbers_agree & (alike >= _RESPACED))
    mention_covered, name_covered, first_word, last_word = np.maximum(by_words[:4], as_one_word)
    in_order = by_words[4]
    return {
        "spelling": alike,
        "sorted_spelling": cpdist(
            keys.sorted[left], keys.sorted[right], scorer=Indel.normalized_similarity
        ),
        "jaro_winkler": cpdist(mention, name, scorer=JaroWinkler.similarity),
        "prefix": np.fromiter(map(str.startswith, name, mention), bool),
        "mention_covered": mention_covered,
        "name_covered": name_covered,
        "both_covered": mention_covered * name_covered,
        "same_words": np.maximum(in_order * (in_order >= _SAME_WORD), alike == 1),
        "first_word": first_word,
        "last_word": last_word,
        "numbers_agree": numbers_agree,
        "nearly_equal": np.maximum(alike - 0.8, 0) * 5,
    }
