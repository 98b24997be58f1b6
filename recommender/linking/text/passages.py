"""Cuts a document into passages of words: the unit that is tagged, linked and held out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from kb.names import WORD, fold
from recommender.documents import Annotation, Document, Rejection
from recommender.linking.arrays import Ints
from recommender.linking.text.abbreviations import find_abbreviations

PASSAGE_WORDS = 2_500

Span = tuple[int, int]
"""Start and stop, counted in a passage's words."""

CASELESS, LOWER, TITLE, UPPER = range(4)

_AROUND_WORDS = regex.compile(f"({WORD.pattern})", WORD.flags)
# A full stop after a short capitalised word or a single letter is taken for an abbreviation's.
_SENTENCE_END = regex.compile(
    r"(?:[!?]|\.(?<!\b\p{Lu}\p{L}{0,2}\.|\b\p{L}\.))[\p{Pe}\p{Pf}\"']*\s+(?!\p{Ll})"
    r"|[。！？।؟]|\n[^\S\n]*\n"
)


@dataclass(frozen=True, eq=False)
class Passage:
    text: str
    """The whole document's, which `begins` and `ends` point into."""
    forms: list[str]
    begins: Ints
    ends: Ints
    sentence: Ints
    abbreviations: dict[str, str]
    annotations: list[Annotation]
    rejections: list[Rejection]
    queries: Mapping[tuple[int, int], str]

    def __len__(self) -> int:
        return len(self.forms)

    @cached_property
    def folded(self) -> list[str]:
        return list(map(fold, self.forms))

    @cached_property
    def words(self) -> list[str]:
        """The folded words that are not punctuation."""
        return list(filter(None, self.folded))

    @cached_property
    def is_word(self) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, self.folded), bool, len(self))

    @cached_property
    def positions(self) -> list[int]:
        """Where each of `words` stands among `forms`."""
        return np.flatnonzero(self.is_word).tolist()

    @cached_property
    def words_before(self) -> list[int]:
        return [0, *np.cumsum(self.is_word).tolist()]

    @cached_property
    def case(self) -> NDArray[np.int8]:
        return np.fromiter(map(case_of, self.forms), np.int8, len(self))

    @cached_property
    def opens_sentence(self) -> NDArray[np.bool_]:
        """True for each sentence's first word, whose capital means nothing."""
        opens = np.zeros(len(self), bool)
        opens[self.is_word] = np.diff(self.sentence[self.is_word], prepend=-1) != 0
        return opens

    def key(self, start: int, stop: int) -> str:
        return " ".join(self.words[self.words_before[start] : self.words_before[stop]])

    def offsets(self, start: int, stop: int) -> tuple[int, int]:
        return int(self.begins[start]), int(self.ends[stop - 1])

    def surface(self, start: int, stop: int) -> str:
        return self.text[self.begins[start] : self.ends[stop - 1]]

    def sentence_around(self, span: Span) -> str:
        number = self.sentence[span[0]]
        return self.surface(*self.sentence.searchsorted((number, number + 1)))

    def span_at(self, begin: int, end: int) -> Span:
        """The words that the characters touch. Empty if they touch none."""
        start = int(self.ends.searchsorted(begin, "right"))
        return start, max(start, int(self.begins.searchsorted(end))) if begin < end else start

    def span_of_words(self, start: int, stop: int) -> Span:
        return self.positions[start], self.positions[stop - 1] + 1

    @cached_property
    def annotated_spans(self) -> set[Span]:
        spans = (self.span_at(a.begin, a.end) for a in self.annotations)
        return {(start, stop) for start, stop in spans if start < stop}


@lru_cache(maxsize=1 << 16)
def case_of(form: str) -> int:
    if form.isupper() and len(form) > 1:
        return UPPER
    if form[0].isupper():
        return TITLE
    if form[0].islower():
        return LOWER if form.islower() else TITLE
    return CASELESS


def sentence_begins(document: Document) -> Ints:
    if len(document.sentences):
        return document.sentences[:, 0].astype(np.intp)
    return np.array([0, *(end.end() for end in _SENTENCE_END.finditer(document.text))])


def cut_passages(document: Document, size: int = PASSAGE_WORDS) -> Iterator[Passage]:
    """Passages of about `size` words. Every annotation belongs to the one where it begins."""
    forms, begins, ends = _words(document)
    sentence = sentence_begins(document).searchsorted(begins, "right")
    marks = sorted(document.annotations)
    mark_begins = np.array([mark.begin for mark in marks])
    abbreviations: dict[str, str] = {}
    for start, stop in pairwise(_cuts(sentence, size)):
        begin = ends[start - 1] if start else 0
        end = ends[stop - 1] if stop < len(forms) else len(document.text) + 1
        abbreviations = abbreviations | find_abbreviations(document.text[begin:end])
        yield Passage(
            document.text,
            forms[start:stop],
            begins[start:stop],
            ends[start:stop],
            sentence[start:stop],
            abbreviations,
            marks[mark_begins.searchsorted(begin) : mark_begins.searchsorted(end)],
            [r for r in document.rejections if begin <= r.begin < end],
            document.queries,
        )


def _words(document: Document) -> tuple[list[str], Ints, Ints]:
    """An annotation of part of a word cuts that word."""
    pieces = _AROUND_WORDS.split(document.text)
    edges = np.fromiter(map(len, pieces), np.intp, len(pieces)).cumsum()
    forms, begins, ends = pieces[1::2], edges[:-1:2], edges[1::2]
    marked = np.unique(np.array([a[:2] for a in document.annotations], np.intp))
    cuts = marked[begins.searchsorted(marked) > ends.searchsorted(marked, "right")]
    if len(cuts):
        begins, ends = np.union1d(begins, cuts), np.union1d(ends, cuts)
        forms = [document.text[b:e] for b, e in zip(begins.tolist(), ends.tolist(), strict=True)]
    return forms, begins, ends


def _cuts(sentence: Ints, size: int) -> list[int]:
    """Even cuts, each moved back to the start of its sentence unless that is far away."""
    count = len(sentence)
    even = np.linspace(0, count, -(-count // size) + 1).astype(int)[:-1]
    starts = sentence.searchsorted(sentence[even])
    return sorted({*np.where(even - starts < PASSAGE_WORDS // 4, starts, even).tolist(), count})
