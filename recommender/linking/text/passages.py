"""Cuts a document into passages of words: the unit that is tagged, linked and held out."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat

import numpy as np
import regex
from numpy.typing import NDArray

from kb.names import AT_WORDS
from recommender.documents import Annotation, Document, Rejection
from recommender.linking.arrays import Floats, Ints
from recommender.linking.hyperparameters import FUNCTION_WORD_ZIPF
from recommender.linking.text.abbreviations import find_abbreviations
from recommender.linking.text.language import Language
from recommender.linking.text.vocabulary import LOWER, TITLE, UPPER, Vocabulary

PASSAGE_WORDS = 2_500

Span = tuple[int, int]
"""Start and stop, counted in a passage's words."""

QUOTES = '"“”„»«‹›‘‚'

_RARE_ZIPF = 2.6
_SHORT_LINE = 8
_LINE_BREAK = re.compile("\n")
_YEAR = regex.compile(r"-?\d{3,4}")
# A full stop after a short capitalised word or a single letter is taken for an abbreviation's.
_SENTENCE_END = regex.compile(
    r"(?:[!?]|\.(?<!\b\p{Lu}\p{L}{0,2}\.|\b\p{L}\.))[\p{Pe}\p{Pf}\"']*\s+(?!\p{Ll})"
    r"|[。！？।؟]|\n[^\S\n]*\n"
)


@dataclass(frozen=True, eq=False)
class Passage:
    document: Document
    """`begins` and `ends` point into its text."""
    forms: list[str]
    begins: Ints
    ends: Ints
    sentence: Ints
    abbreviations: dict[str, str]
    annotations: list[Annotation]
    rejections: list[Rejection]

    def __len__(self) -> int:
        return len(self.forms)

    @property
    def text(self) -> str:
        return self.document.text

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.forms)

    @cached_property
    def digest(self) -> int:
        """Equal for passages of the same words, sentences and language."""
        return hash((*self.forms, self.sentence.tobytes(), self.language.code))

    @property
    def year(self) -> int | None:
        return int(found[0]) if (found := _YEAR.match(self.document.date)) else None

    @cached_property
    def language(self) -> Language:
        return self.vocabulary.language

    @cached_property
    def frequency(self) -> Floats:
        """In the text's language: 0 for a rare word, 1 for one in ten thousand, 2 for "the"."""
        zipf = map(self.language.zipf.get, self.vocabulary.casefolded, repeat(_RARE_ZIPF))
        frequency = (self.vocabulary.by_form(zipf, np.float32) - _RARE_ZIPF) / 2.4
        # "ALL" is not "all", unless its neighbours are in capitals too.
        upper = np.concatenate([[False], self.case == UPPER, [False]])
        return np.where(upper[1:-1] & ~upper[:-2] & ~upper[2:], frequency.clip(max=0.5), frequency)

    @cached_property
    def is_function_word(self) -> NDArray[np.bool_]:
        """A capital within a sentence makes even a very frequent word a noun or a name."""
        frequent = self.frequency > (FUNCTION_WORD_ZIPF - _RARE_ZIPF) / 2.4
        return frequent & ((self.case < TITLE) | self.opens_sentence)

    @cached_property
    def line(self) -> Ints:
        first, last = int(self.begins[0]), int(self.ends[-1])
        breaks = [found.start() for found in _LINE_BREAK.finditer(self.text, first, last)]
        return np.searchsorted(breaks, self.begins)

    @cached_property
    def closes_initial(self) -> NDArray[np.bool_]:
        """True for the full stop after a single capital."""
        single = (self.ends - self.begins == 1) & (self.case == TITLE)
        return self.has_form(".") & np.append(False, single[:-1])

    def has_form(self, forms: Iterable[str]) -> NDArray[np.bool_]:
        return self.vocabulary.is_among(forms)

    @cached_property
    def folded(self) -> list[str]:
        return self.vocabulary.by_word(self.vocabulary.words, object).tolist()

    @cached_property
    def words(self) -> list[str]:
        """The folded words that are not punctuation."""
        return list(filter(None, self.folded))

    @cached_property
    def is_word(self) -> NDArray[np.bool_]:
        return self.vocabulary.by_word(map(bool, self.vocabulary.words), bool)

    @cached_property
    def positions(self) -> Ints:
        """Where each of `words` stands among `forms`."""
        return np.flatnonzero(self.is_word)

    @cached_property
    def words_before(self) -> list[int]:
        return [0, *np.cumsum(self.is_word).tolist()]

    @cached_property
    def case(self) -> NDArray[np.int8]:
        """In a text without capitals, their absence says nothing."""
        case = self.vocabulary.cases[self.vocabulary.form_at]
        return case if case.max(initial=0) >= TITLE else np.zeros_like(case)

    @cached_property
    def opens_sentence(self) -> NDArray[np.bool_]:
        """True for each sentence's first word, whose capital means nothing."""
        opens = np.zeros(len(self), bool)
        opens[self.is_word] = np.diff(self.sentence[self.is_word], prepend=-1) != 0
        return opens

    @cached_property
    def capitalised(self) -> NDArray[np.bool_]:
        """Within a sentence, where that says something."""
        return (self.case >= TITLE) & ~self.opens_sentence

    @cached_property
    def somewhere_capitalised(self) -> NDArray[np.bool_]:
        return self._at_any_use(self.capitalised)

    @cached_property
    def somewhere_lower_case(self) -> NDArray[np.bool_]:
        return self._at_any_use(self.case == LOWER)

    def _at_any_use(self, holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        words = self.vocabulary.word_at
        return (np.bincount(words, holds) > 0)[words]

    @cached_property
    def in_short_line(self) -> NDArray[np.bool_]:
        return (np.bincount(self.line) <= _SHORT_LINE)[self.line]

    def key(self, start: int, stop: int) -> str:
        before = self.words_before
        return " ".join(self.words[before[start] : before[stop]])

    def keys(self, starts: Ints, stops: Ints) -> list[str]:
        words, before = self.words, self.words_before
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        return [" ".join(words[before[start] : before[stop]]) for start, stop in bounds]

    def offsets(self, start: int, stop: int) -> tuple[int, int]:
        return self.begins.item(start), self.ends.item(stop - 1)

    def surface(self, start: int, stop: int) -> str:
        return self.document.text[self.begins.item(start) : self.ends.item(stop - 1)]

    def sentence_around(self, span: Span) -> str:
        number = self.sentence[span[0]]
        return self.surface(*self.sentence.searchsorted((number, number + 1)))

    def span_at(self, begin: int, end: int) -> Span:
        """The words that the characters touch. Empty if they touch none."""
        start = bisect_right(self.ends.data, begin)
        return start, bisect_left(self.begins.data, end, start) if begin < end else start

    def span_of_words(self, start: int, stop: int) -> Span:
        return self.positions.item(start), self.positions.item(stop - 1) + 1

    @cached_property
    def span_types(self) -> dict[Span, str]:
        types = self.document.span_types
        return {self.span_at(*a[:2]): types[a[:2]] for a in self.annotations if a[:2] in types}

    @cached_property
    def annotated_spans(self) -> set[Span]:
        spans = (self.span_at(a.begin, a.end) for a in self.annotations)
        return {(start, stop) for start, stop in spans if start < stop}


def bounds_of(spans: Iterable[Span]) -> Ints:
    """A row for each: start and stop."""
    return np.fromiter(chain.from_iterable(spans), np.intp).reshape(-1, 2)


def sentence_begins(document: Document) -> Ints:
    if len(document.sentences):
        return document.sentences[:, 0].astype(np.intp)
    return np.array([0, *(end.end() for end in _SENTENCE_END.finditer(document.text))])


def cut_passages(
    document: Document, size: int = PASSAGE_WORDS, start: int = 0
) -> Iterator[Passage]:
    """Passages of about `size` words, that end after the offset `start`.

    Every annotation belongs to the one where it begins.
    """
    text, marks = document.text, sorted(document.annotations)
    forms, begins, ends = _words(document)
    sentence = sentence_begins(document).searchsorted(begins, "right")
    mark_begins = np.array([mark.begin for mark in marks])
    abbreviations: dict[str, str] = {}
    for first, stop in pairwise(_cuts(sentence, size)):
        begin = ends[first - 1] if first else 0
        end = ends[stop - 1] if stop < len(ends) else len(text) + 1
        abbreviations = abbreviations | find_abbreviations(text[begin:end])
        if ends[stop - 1] > start:
            yield Passage(
                document,
                forms[first:stop],
                begins[first:stop],
                ends[first:stop],
                sentence[first:stop],
                abbreviations,
                marks[mark_begins.searchsorted(begin) : mark_begins.searchsorted(end)],
                [r for r in document.rejections if begin <= r.begin < end],
            )


def _words(document: Document) -> tuple[list[str], Ints, Ints]:
    """With where each begins and ends. An annotation of part of a word cuts that word."""
    text = document.text
    parts = AT_WORDS.split(text, concurrent=False)  # or it would let go of the GIL at every word
    bounds = np.fromiter(map(len, parts), np.intp, len(parts)).cumsum()
    begins, ends = bounds[:-1].reshape(-1, 2).T.copy()
    marked = np.array([offset for a in document.annotations for offset in a[:2]], np.intp)
    cuts = marked[begins.searchsorted(marked) > ends.searchsorted(marked, "right")]
    if not len(cuts):
        return parts[1::2], begins, ends
    begins, ends = np.union1d(begins, cuts), np.union1d(ends, cuts)
    return [text[b:e] for b, e in zip(begins.tolist(), ends.tolist(), strict=True)], begins, ends


def _cuts(sentence: Ints, size: int) -> list[int]:
    """Even cuts, each moved back to the start of its sentence unless that is far away."""
    count = len(sentence)
    even = np.linspace(0, count, -(-count // size) + 1).astype(int)[:-1]
    starts = sentence.searchsorted(sentence[even])
    return sorted({*np.where(even - starts < PASSAGE_WORDS // 4, starts, even).tolist(), count})
