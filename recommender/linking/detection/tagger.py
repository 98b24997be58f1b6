"""Says of each word whether it begins a mention, lies inside one, or ends one.

The three groups are independent, so mentions may nest. Features are hashed, and none of them
knows a language.
"""

import re
from array import array
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import repeat
from typing import Any
from unicodedata import category
from zlib import crc32

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from kb.names import fold
from recommender.compiled import INTEGER, compiled_for, reads
from recommender.linking.arrays import Floats, Ints
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.name_hits import NameHits
from recommender.linking.embeddings.word_classes import WordClasses
from recommender.linking.text.passages import Passage
from recommender.linking.text.vocabulary import LOWER, TITLE

BEGIN, INSIDE, END = range(3)

_BITS = 19
_RUNS = re.compile(r"(.)(?=\1\1)")
_SHAPES = {"Lu": "X", "Ll": "x", "Nd": "9", "Lo": "o", "Mn": "o", "Mc": "o"}
_ROUND = np.uint64(0x9E3779B97F4A7C15)

# Each template joins some attributes, each taken at a distance from the word.
_TEMPLATES: list[list[tuple[str, int]]] = [
    *([("word", at)] for at in (-3, -2, -1, 0, 1, 2, 3)),
    *([(name, at)] for name in ("shape", "held", "named", "learnt") for at in (-2, -1, 0, 1, 2)),
    *([(name, at)] for name in ("suffix3", "stem", "opens", "closes") for at in (-1, 0, 1)),
    *([(name, 0)] for name in ("form", "prefix3", "suffix2", "suffix4", "suffix5", "usage")),
    *([(name, 0)] for name in ("long_last", "long_known")),
    *([("word", at), ("word", at + 1)] for at in (-2, -1, 0, 1)),
    [("shape", -1), ("shape", 0), ("shape", 1)],
    [("word", -1), ("shape", 0)],
    [("shape", 0), ("word", 1)],
    [("named", 0), ("shape", 0), ("usage", 0)],
    [("named", 0), ("learnt", 0)],
    [("named", 0), ("word", -1)],
    [("named", 0), ("word", 1)],
    [("named", 0), ("shape", -1), ("shape", 1)],
    [("held", 0), ("named", 1)],
    [("held", 0), ("learnt", 1)],
    [("held", 0), ("shape", 0)],
    [("frequency", 0), ("shape", 0)],
    [("line", 0), ("shape", 0)],
    [("frequency", 0), ("named", 0)],
]
_CLASS_TEMPLATES: list[list[tuple[str, int]]] = [
    *([(name, at)] for name in ("coarse", "fine") for at in (-2, -1, 0, 1, 2)),
    *([("coarse", at), ("coarse", at + 1)] for at in (-1, 0)),
    [("rest", 0), ("shape", 0)],
    [("coarse", 0), ("learnt", 1)],
]
_FORM_ATTRIBUTES = (
    "form", "word", "shape", "stem", "prefix3", "suffix2", "suffix3", "suffix4", "suffix5",
    "coarse", "fine", "rest",
)  # fmt: skip
_REACH = 3


class _Shapes(dict[int, str]):
    def __missing__(self, point: int) -> str:
        return self.setdefault(point, _SHAPES.get(category(chr(point)), chr(point)))


_SHAPE_OF = _Shapes()


@lru_cache(maxsize=1 << 12)
def _shortened(shape: str) -> str:
    return _RUNS.sub("", shape)


@lru_cache(maxsize=1 << 16)
def _form_codes(form: str, classes: WordClasses | None) -> bytes:
    """One for each of _FORM_ATTRIBUTES."""
    word = (folded := fold(form)) or form
    shape = _shortened(form.translate(_SHAPE_OF))
    parts = (form, word, shape, word[:5], word[:3], word[-2:], word[-3:], word[-4:], word[-5:])
    codes = [crc32(part.encode("utf-8", "replace")) for part in parts]
    return array(
        "q", [*codes, *(n + 1 for n in (classes.of(folded) if classes else (0, 0, 0)))]
    ).tobytes()


@compiled_for(reads(np.intp, 2), reads(np.intp), reads(np.intp), INTEGER)
def _painted(bounds: Ints, kinds: Ints, order: Ints, length: int) -> Ints:
    codes = np.zeros(length, np.intp)
    for row in order:
        start, stop = bounds[row, 0], bounds[row, 1]
        for word in range(start, stop):
            codes[word] = 4 * kinds[row] + 4 + (word == start) + 2 * (word == stop - 1)
    return codes


def _places(length: int, bounds: Ints, kinds: NDArray[Any], last: NDArray[Any] | int = 0) -> Ints:
    """Each word's place in the longest span over it, together with that span's kind."""
    order = np.argsort(2 * (bounds[:, 1] - bounds[:, 0]) + last, kind="stable")
    return _painted(bounds, kinds.astype(np.intp), order, length)


def _name_places(passage: Passage, hits: NameHits) -> Ints:
    """Of whole names, and else of hits that lack no word or are one."""
    fact, whole, (start, stop) = hits.fact, hits.whole, hits.bounds.T
    kinds = np.where(whole, 2 * fact["label"], 4 + (fact["missing"] > 0) + 2 * (fact["form"] > 0))
    kinds[whole] += [found[0].name == passage.surface(*span) for span, found in hits.named.items()]
    shown = whole | (fact["missing"] <= 0) | (stop - start == 1)
    return _places(len(passage), hits.bounds[shown], kinds[shown], whole[shown])


def _passage_attributes(passage: Passage, lookups: Lookups) -> dict[str, NDArray[Any]]:
    vocabulary, (held, opens, closes, _) = passage.vocabulary, lookups.hits.word_counts
    words, line = vocabulary.word_at, passage.line
    lower = np.bincount(words, passage.case == LOWER) > 0
    capital = np.bincount(words, (passage.case >= TITLE) & ~passage.opens_sentence) > 0
    # An abbreviation is whatever its long form is.
    long_last, long_known = np.zeros((2, len(passage)), np.int64)
    for position in np.flatnonzero(passage.has_form(passage.abbreviations)).tolist():
        long = passage.abbreviations[passage.forms[position]]
        long_last[position] = crc32(long.split()[-1].lower()[-5:].encode("utf-8", "replace"))
        long_known[position] = 1 + lookups.long_forms[long]
    return {
        "held": np.rint(np.log1p(held)),
        "opens": np.ceil(3 * opens / np.maximum(held, 1)),
        "closes": np.ceil(3 * closes / np.maximum(held, 1)),
        "named": _name_places(passage, lookups.hits),
        "line": np.concatenate([[1], line[1:] != line[:-1]]) + 2 * (np.bincount(line) <= 8)[line],
        "frequency": np.rint(3 * passage.frequency),
        "learnt": _places(len(passage), lookups.learnt_bounds, lookups.learnt_edits > 0),
        "usage": (lower + 2 * capital)[words] + 4 * passage.opens_sentence,
        "long_last": long_last,
        "long_known": long_known,
    }


def word_features(
    passage: Passage, lookups: Lookups, classes: WordClasses | None
) -> NDArray[np.int32]:
    """Shape (words, templates): the slot that each template falls into."""
    vocabulary, of_passage = passage.vocabulary, _passage_attributes(passage, lookups)
    codes = b"".join(map(_form_codes, vocabulary.forms, repeat(classes)))
    of_forms = np.frombuffer(codes, np.int64).reshape(-1, len(_FORM_ATTRIBUTES))
    padded = np.full((len(of_forms.T) + len(of_passage), len(passage) + 2 * _REACH), -1, np.int64)
    inner = padded[:, _REACH:-_REACH]
    inner[: len(_FORM_ATTRIBUTES)] = of_forms.T.take(vocabulary.form_at, axis=1)
    for row, values in enumerate(of_passage.values(), len(_FORM_ATTRIBUTES)):
        inner[row] = values
    return _slots(padded, _parts((*_FORM_ATTRIBUTES, *of_passage), classes is not None)).T


@cache
def _parts(attributes: tuple[str, ...], with_classes: bool) -> Ints:
    """A row for each part of each template: its template, its attribute and its distance."""
    templates = enumerate(_TEMPLATES + _CLASS_TEMPLATES * with_classes)
    return np.array([(n, attributes.index(name), at) for n, some in templates for name, at in some])


@compiled_for(reads(np.int64, 2), reads(np.intp, 2))
def _slots(attributes: NDArray[np.int64], parts: Ints) -> NDArray[np.int32]:
    words = attributes.shape[1] - 2 * _REACH
    slots, mixed = np.empty((parts[-1, 0] + 1, words), np.int32), np.empty(words, np.uint64)
    for part in range(len(parts)):
        template, values = parts[part, 0], attributes[parts[part, 1], _REACH + parts[part, 2] :]
        if part == 0 or parts[part - 1, 0] != template:
            mixed[:] = (template + 1) << 40
        for word in range(words):
            mixed[word] = (mixed[word] ^ np.uint64(values[word] + 1)) * _ROUND
            slots[template, word] = mixed[word] >> np.uint64(64 - _BITS)
    return slots


def word_labels(passage: Passage) -> NDArray[np.bool_]:
    labels = np.zeros((len(passage), 3), bool)
    for start, stop in passage.annotated_spans:
        labels[start, BEGIN] = labels[start:stop, INSIDE] = labels[stop - 1, END] = True
    return labels


class Tagger(Struct, dict=True):
    slots: bytes
    values: bytes
    bias: list[float]

    @classmethod
    def of(cls, weights: Floats, bias: Floats) -> "Tagger":
        slots = np.flatnonzero(np.abs(weights).max(axis=1) > 1e-3)
        return cls(
            slots.astype("<i4").tobytes(), weights[slots].astype("<f2").tobytes(), bias.tolist()
        )

    @classmethod
    def mean(cls, taggers: Sequence["Tagger"]) -> "Tagger":
        weights = sum(tagger._weights for tagger in taggers) / len(taggers)
        return cls.of(np.asarray(weights), np.mean([tagger.bias for tagger in taggers], axis=0))

    @cached_property
    def _weights(self) -> Floats:
        weights = np.zeros((1 << _BITS, 3), np.float32)
        weights[np.frombuffer(self.slots, "<i4")] = np.frombuffer(self.values, "<f2").reshape(-1, 3)
        return weights

    def __call__(self, features: NDArray[np.int32]) -> Floats:
        """Shape (words, 3): log odds of BEGIN, INSIDE and END."""
        return _summed(self._weights, np.ascontiguousarray(features.T)) + np.float32(self.bias)


@compiled_for(reads(np.float32, 2), reads(np.int32, 2))
def _summed(weights: Floats, slots: NDArray[np.int32]) -> Floats:
    sums = np.zeros((slots.shape[1], 3), np.float32)
    for template in range(len(slots)):
        for word in range(slots.shape[1]):
            slot = np.uint32(slots[template, word])
            for group in (BEGIN, INSIDE, END):
                sums[word, group] += weights[slot, group]
    return sums


def fit_tagger(features: NDArray[np.int32], labels: NDArray[np.bool_], weights: Floats) -> Tagger:
    """Each column of `labels` must hold both values."""
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    used = np.flatnonzero(np.bincount(features.ravel()))
    columns = np.zeros(1 << _BITS, np.int32)
    columns[used] = np.arange(len(used))
    rows = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    matrix = csr_matrix((np.ones(features.size), columns[features].ravel(), rows))
    table, bias = np.zeros((1 << _BITS, 3), np.float32), np.zeros(3)
    for group in (BEGIN, INSIDE, END):
        model = LogisticRegression(C=0.5, solver="liblinear", dual=True, tol=0.5, random_state=0)
        model.fit(matrix, labels[:, group], sample_weight=weights)
        table[used, group], bias[group] = model.coef_[0], model.intercept_[0]
    return Tagger.of(table, bias)
