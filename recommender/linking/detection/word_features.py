"""What the tagger knows of each word. Features are hashed, and none of them knows a language."""

import re
from array import array
from functools import cache, lru_cache
from itertools import chain, repeat
from typing import Any
from unicodedata import category
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from kb.names import fold
from recommender.compiled import INTEGER, compiled_for, reads
from recommender.linking.arrays import Ints
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.name_hits import NameHits
from recommender.linking.embeddings.word_classes import WordClasses
from recommender.linking.text.passages import Passage

Slots = NDArray[np.int32]
BITS = 19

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
    coarse, fine, rest = classes.of(folded) if classes else (0, 0, 0)
    return array("q", [*codes, coarse + 1, fine + 1, rest + 1]).tobytes()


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
    (held, opens, closes, _), line = lookups.word_counts, passage.line
    usage = passage.somewhere_lower_case + 2 * passage.somewhere_capitalised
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
        "line": np.concatenate([[1], line[1:] != line[:-1]]) + 2 * passage.in_short_line,
        "frequency": np.rint(3 * passage.frequency),
        "learnt": _places(len(passage), lookups.learnt_bounds, lookups.learnt_edits > 0),
        "usage": usage + 4 * passage.opens_sentence,
        "long_last": long_last,
        "long_known": long_known,
    }


class WordFeatures:
    """Slots have the shape (templates, words): where in the weights each template falls."""

    def __init__(self, passage: Passage, lookups: Lookups, classes: WordClasses | None) -> None:
        self._passage, self._lookups = passage, lookups
        vocabulary, of_passage = passage.vocabulary, _passage_attributes(passage, lookups)
        names = (*_FORM_ATTRIBUTES, *of_passage, "named")
        self._parts = _parts(names, classes is not None)
        self._padded = np.full((len(names), len(passage) + 2 * _REACH), -1, np.int64)
        self._attributes = self._padded[:, _REACH:-_REACH]
        codes = b"".join(map(_form_codes, vocabulary.forms, repeat(classes)))
        of_forms = np.frombuffer(codes, np.int64).reshape(-1, len(_FORM_ATTRIBUTES))
        self._attributes[: len(_FORM_ATTRIBUTES)] = of_forms.T.take(vocabulary.form_at, axis=1)
        for row, values in enumerate(of_passage.values(), len(_FORM_ATTRIBUTES)):
            self._attributes[row] = values

    def plain_slots(self) -> Slots:
        """Of the templates that need no search for names."""
        return _slots(self._padded, *self._parts[False])

    def name_slots(self, searched: bool = True) -> Slots:
        """Of the others. Unless `searched`, as if there were no hit."""
        self._attributes[-1] = _name_places(self._passage, self._lookups.hits) if searched else 0
        return _slots(self._padded, *self._parts[True])

    def slots(self) -> Slots:
        return np.concatenate([self.plain_slots(), self.name_slots()])


@cache
def _parts(attributes: tuple[str, ...], with_classes: bool) -> dict[bool, tuple[Ints, Ints]]:
    """By whether they use names: each template's number and size; each part's row and distance."""
    found = {}
    for named in (False, True):
        templates = enumerate(_TEMPLATES + _CLASS_TEMPLATES * with_classes)
        chosen = {n: parts for n, parts in templates if ("named" in dict(parts)) == named}
        found[named] = (
            np.array([(number, len(parts)) for number, parts in chosen.items()]),
            np.array([(attributes.index(name), at) for name, at in chain(*chosen.values())]),
        )
    return found


@compiled_for(reads(np.int64, 2), reads(np.intp, 2), reads(np.intp, 2))
def _slots(attributes: NDArray[np.int64], templates: Ints, parts: Ints) -> Slots:
    words, part = attributes.shape[1] - 2 * _REACH, 0
    slots, mixed = np.empty((len(templates), words), np.int32), np.empty(words, np.uint64)
    for row in range(len(templates)):
        mixed[:] = (templates[row, 0] + 1) << 40
        for _ in range(templates[row, 1]):
            values = attributes[parts[part, 0], _REACH + parts[part, 1] :]
            for word in range(words):
                mixed[word] = (mixed[word] ^ np.uint64(values[word] + 1)) * _ROUND
            part += 1
        for word in range(words):
            slots[row, word] = mixed[word] >> np.uint64(64 - BITS)
    return slots
