"""Says of each word whether it begins a mention, lies inside one, or ends one.

The three groups are independent, so mentions may nest. Features are hashed, and none of them
knows a language.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from unicodedata import category
from zlib import crc32

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from kb.names import fold
from recommender.linking.arrays import Floats
from recommender.linking.detection.lookups import Lookups
from recommender.linking.embeddings.word_classes import WordClasses
from recommender.linking.text.passages import LOWER, TITLE, Passage, Span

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
_FORM_ATTRIBUTES = [
    "form",
    "word",
    "shape",
    "stem",
    "prefix3",
    "suffix2",
    "suffix3",
    "suffix4",
    "suffix5",
]
_REACH = 3


def _code(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


@lru_cache(maxsize=1 << 14)
def _shape_of(character: str) -> str:
    return _SHAPES.get(category(character), character)


@lru_cache(maxsize=1 << 16)
def _form_codes(form: str) -> tuple[int, ...]:
    word = fold(form) or form
    shape = _RUNS.sub("", "".join(map(_shape_of, form)))
    parts = (form, word, shape, word[:5], word[:3], word[-2:], word[-3:], word[-4:], word[-5:])
    return tuple(map(_code, parts))


def _places(length: int, spans: Iterable[tuple[Span, int]]) -> NDArray[np.int64]:
    """Each word's place in the longest span over it, together with that span's kind."""
    codes = np.zeros(length, np.int64)
    for (start, stop), kind in sorted(spans, key=lambda pair: pair[0][1] - pair[0][0]):
        codes[start:stop] = 4 * kind + 4
        codes[start] += 1
        codes[stop - 1] += 2
    return codes


def _per_word(describe: Callable[[str], tuple[int, ...]], words: list[str]) -> NDArray[np.int64]:
    """A row for each of the values that `describe` gives, which sees each distinct word once."""
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(word, len(numbers)) for word in words]
    values = np.fromiter(chain.from_iterable(map(describe, numbers)), np.int64)
    return values.reshape(len(numbers), -1).T.take(columns, axis=1)


def _attributes(passage: Passage, lookups: Lookups) -> dict[str, NDArray[np.int64]]:
    attributes = dict(zip(_FORM_ATTRIBUTES, _per_word(_form_codes, passage.forms), strict=True))

    held, opens, closes, _ = lookups.word_counts.T
    attributes["held"] = np.log1p(held).round().astype(int)
    attributes["opens"] = np.ceil(3 * opens / np.maximum(held, 1)).astype(int)
    attributes["closes"] = np.ceil(3 * closes / np.maximum(held, 1)).astype(int)
    named = (
        (span, 2 * any(m.preferred for m in found) + (found[0].name == passage.surface(*span)))
        for span, found in lookups.named.items()
    )
    near = (
        (span, 4 + (hit.facts[2] > 0) + 2 * bool(hit.matches[0].form))
        for span, hit in lookups.hits.items()
        if span not in lookups.named and (hit.facts[2] <= 0 or span[1] - span[0] == 1)
    )
    attributes["named"] = _places(len(passage), (*near, *named))
    short_line = np.bincount(passage.line)[passage.line] <= 8
    attributes["line"] = np.diff(passage.line, prepend=-1).clip(max=1) + 2 * short_line
    attributes["frequency"] = (3 * passage.frequency).round().astype(int)
    learnt = ((span, found.distance > 0) for span, found in lookups.learnt.items())
    attributes["learnt"] = _places(len(passage), learnt)

    words = lookups.word_numbers
    lower = np.bincount(words, passage.case == LOWER) > 0
    capital = np.bincount(words, (passage.case >= TITLE) & ~passage.opens_sentence) > 0
    attributes["usage"] = lower[words] + 2 * capital[words] + 4 * passage.opens_sentence

    # An abbreviation is whatever its long form is.
    long_last, long_known = np.zeros((2, len(passage)), np.int64)
    for position, form in enumerate(passage.forms):
        if long := passage.abbreviations.get(form):
            long_last[position] = _code(long.split()[-1].lower()[-5:])
            long_known[position] = 1 + lookups.long_forms[long]
    return attributes | {"long_last": long_last, "long_known": long_known}


def word_features(
    passage: Passage, lookups: Lookups, classes: WordClasses | None
) -> NDArray[np.int32]:
    """Shape (words, templates): the slot that each template falls into."""
    attributes = _attributes(passage, lookups)
    templates = _TEMPLATES + _CLASS_TEMPLATES if classes else _TEMPLATES
    if classes:
        codes = _per_word(classes.of, passage.folded) + 1
        attributes |= dict(zip(("coarse", "fine", "rest"), codes, strict=True))
    padded = np.zeros((len(attributes), len(passage) + 2 * _REACH), np.int64)
    padded[:, _REACH:-_REACH] = np.add(list(attributes.values()), 1)
    rows = dict(zip(attributes, padded.view(np.uint64), strict=True))
    mixed = np.arange(1, len(templates) + 1, dtype=np.uint64)[:, None] << np.uint64(40)
    mixed = mixed.repeat(len(passage), axis=1)
    for row, template in zip(mixed, templates, strict=True):
        for name, at in template:
            row ^= rows[name][_REACH + at : _REACH + at + len(row)]
            row *= _ROUND
    mixed >>= np.uint64(64 - _BITS)
    return mixed.astype(np.int32).T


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
        return self._weights.take(features.T, axis=0).sum(axis=0) + np.array(self.bias, np.float32)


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
