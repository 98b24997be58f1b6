"""Describes each capitalised word, to judge if it is a name, and if the knowledge base lacks it.

The linker finds mentions by the names that it knows. Unknown ones show by being rare in the
language, and by standing where known names stand in the same texts, as after "Mr" or "near".
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import log, log1p
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.entity import NameForm
from kb.names import fold, name_key
from kb.names.forms import Category, category_of, forms_of, shortened_names
from kb.names.inflection import spelling
from kb.search import KnowledgeBase
from recommender.documents import Document, Mention
from recommender.linking.text.language import Language, language_of
from recommender.linking.text.passages import Passage, cut_passages
from recommender.linking.text.vocabulary import LOWER, TITLE, UPPER

_NOT_IN_A_NAME = 9
_SHORTEST_PART = 4
_LONGEST_ENDING = 4
_COMMON = 3.5
"""On the Zipf scale: three times in a million words."""
_MANY_GIVEN_NAMES = 500
_TRIGRAMS = 5_000
_STRANGERS_OF_A_TITLE = 3


class Occurrence(NamedTuple):
    """What can be seen at one place. "Before" and "after" mean the neighbouring words."""

    frequency: float
    stem_frequency: float
    tail_frequency: float
    """Of the commonest word that it ends in, which gives away compounds."""
    noun_capitals: float
    """The share of common words that the passage capitalises: high in German."""
    length: float
    all_capitals: float
    opens_sentence: float
    given_name: float
    family_names: float
    """How many people bear it, as a log."""
    from_family_name: float
    """By how many letters it is longer than a family name. So too for the next two."""
    from_given_name: float
    from_other_name: float
    words_lacking: float
    """To the shortest name that holds the word in any inflection."""
    named_with_before: float
    named_with_after: float
    capital_before: float
    capital_after: float
    given_name_before: float
    known_person: float
    """Whether some person has it together with the word before or after."""
    other_given_name: float
    """Whether a given name stands before it that no person has together with it."""
    initial_before: float
    frequency_before: float
    frequency_after: float
    link: float
    link_before: float
    link_after: float
    span: float


_CONTEXTS = ("before", "after", "ending")
_AVERAGED = ("opens_sentence", "given_name_before", "known_person", "other_given_name")
FEATURES = (
    *Occurrence._fields,
    *(f"names_{context}" for context in _CONTEXTS),
    *("all_names_before", "all_names_after", "least_names_before", "spelt_like_names", "mean_link"),
    *(f"mean_{name}" for name in _AVERAGED),
    *("count", "lower_case"),
)
"""After those of one occurrence, those of all occurrences of the word."""

Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Word:
    document: Document
    begin: int
    end: int
    folded: str
    seen: Occurrence
    contexts: tuple[str, str, str]


class _KnownWords:
    """The words that name something by themselves, each in its one spelling."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.given: Counter[str] = Counter()
        self.family: Counter[str] = Counter()
        self.other: set[str] = set()
        self._bearers: dict[str, set[str]] = defaultdict(set)
        for entity in kb:
            forms: set[tuple[str, NameForm | None]] = {
                (text, form) for _, text, form in shortened_names(entity)
            }
            person = category_of(entity) is Category.PERSON
            if (
                not entity.types and entity.label.istitle()
            ):  # a list without types, perhaps of people
                person = True
                forms.update(forms_of(entity.label, person))
            forms |= {(name, None) for name in (*entity.labels, *entity.aliases)}
            for text, form in forms:
                words = list(map(spelling, name_key(text).split()))
                for word in words if person else ():
                    self._bearers[word].add(entity.iri)
                if form is NameForm.GIVEN:
                    self.given.update(words if f"({text}" not in entity.label else ())
                elif form is NameForm.FAMILY:
                    self.family.update(words[-1:])
                elif len(words) == 1:
                    self.other.update(words)

    def is_given(self, word: str) -> bool:
        """A large register has stray words, such as "aunt", among its given names."""
        return self.given[word] > self.family[word] + (len(self.given) > _MANY_GIVEN_NAMES)

    def together(self, first: str, second: str) -> bool:
        return not self._people_called(first).isdisjoint(self._people_called(second))

    def _people_called(self, word: str) -> set[str]:
        ending = _letters_beyond(word, self._bearers)
        return set() if ending == _NOT_IN_A_NAME else self._bearers[word[: len(word) - ending]]


def _letters_beyond(word: str, names: Container[str]) -> int:
    endings = range(min(_LONGEST_ENDING, max(len(word) - _SHORTEST_PART, 0) + 1) + 1)
    return next((n for n in endings if word[: len(word) - n] in names), _NOT_IN_A_NAME)


def capitalised_words(
    mentions: Mapping[Document, Sequence[Mention]], kb: KnowledgeBase
) -> tuple[list[Word], np.ndarray]:
    """Each with its row of `FEATURES`. `mentions` are the linker's for each document."""
    known = _KnownWords(kb)
    words: list[Word] = []
    lower: Counter[str] = Counter()
    for document, found in mentions.items():
        for passage in cut_passages(document):
            words += _words(document, passage, found, kb, known)
            lower.update(
                w for w, case in zip(passage.folded, passage.case, strict=True) if case == LOWER
            )
    if not words:
        return [], np.empty((0, len(FEATURES)))
    words = _without_titles(words)
    seen = np.array([word.seen for word in words], float)
    types, number, counts = np.unique(
        [w.folded for w in words], return_inverse=True, return_counts=True
    )

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(number, values) / counts)[number]

    column = dict(zip(Occurrence._fields, seen.T, strict=True))
    link = mean(column["link"])
    lowered = np.array([lower[word] for word in types])
    lower_case = (lowered / (lowered + counts))[number]
    entry = np.minimum.reduce(
        [column[f"from_{part}_name"] for part in ("family", "given", "other")]
    )
    common = (column["frequency"] >= _COMMON) | (lower_case > 0.5)
    is_name, is_word = (link > 0.5) | ((entry == 0) & ~common), (link < 0.5) & (entry > 0) & common
    before, after, ending = (_name_odds(words, is_name, is_word, n) for n in range(len(_CONTEXTS)))
    least_before = np.full(len(types), np.inf)
    np.minimum.at(least_before, number, before)
    others = {*lower, *(word.folded for word, plain in zip(words, is_word, strict=True) if plain)}
    spelt_like = _letter_odds(list(types), {*known.family, *known.given}, others)
    by_type = [
        *(mean(odds) * np.sqrt(counts[number]) for odds in (before, after)),
        least_before[number],
        spelt_like[number],
        link,
        *(mean(column[name]) for name in _AVERAGED),
        np.log(counts)[number],
        lower_case,
    ]
    return words, np.column_stack([seen, before, after, ending, *by_type])


def _without_titles(words: list[Word]) -> list[Word]:
    """Registers list "Mrs" or "King" as given names, but texts put them before anyone's name."""
    pairs = {
        (w.contexts[0], w.folded, w.seen.other_given_name)
        for w in words
        if w.seen.given_name_before
    }
    strangers: Counter[str] = Counter()
    for before, _, is_stranger in pairs:
        strangers[fold(before)] += 1 if is_stranger else -_STRANGERS_OF_A_TITLE
    titles = {word for word, count in strangers.items() if count >= _STRANGERS_OF_A_TITLE}

    def corrected(word: Word) -> Occurrence:
        seen = word.seen._replace(given_name=False) if word.folded in titles else word.seen
        after_title = fold(word.contexts[0]) in titles
        return (
            seen._replace(given_name_before=False, other_given_name=False) if after_title else seen
        )

    return [replace(word, seen=corrected(word)) for word in words]


def _name_odds(words: Sequence[Word], is_name: Bools, is_word: Bools, context: int) -> np.ndarray:
    """The log of how much oftener other names than common words are met in the same context."""
    keys = [(word.contexts[context], word.folded) for word in words]
    counts = []
    for members in (is_name, is_word):
        pairs = set(compress(keys, members))
        around = Counter(neighbour for neighbour, _ in pairs)
        counts.append((np.array([around[key[0]] - (key in pairs) for key in keys]), len(pairs) + 1))
    (names, all_names), (others, all_others) = counts
    share = all_names / (all_names + all_others)
    return np.log((names + share) / (others + 1 - share) * all_others / all_names)


def _letter_odds(words: Sequence[str], names: set[str], others: set[str]) -> np.ndarray:
    """Likewise for each word's runs of three letters, on average."""

    def trigrams(word: str) -> set[str]:
        return {f" {word} "[n : n + 3] for n in range(len(word))}

    odds = np.zeros(len(words))
    for sign, members in ((1, names), (-1, set(map(spelling, others)))):
        counts = Counter(trigram for member in members for trigram in trigrams(member))
        total = counts.total() + _TRIGRAMS
        odds += [
            sign * fmean(log((counts[t] - (word in members) + 1) / total) for t in trigrams(word))
            for word in map(spelling, words)
        ]
    return odds


def _words(
    document: Document,
    passage: Passage,
    mentions: Sequence[Mention],
    kb: KnowledgeBase,
    known: _KnownWords,
) -> Iterator[Word]:
    size, folded = len(passage), [*passage.folded, ""]
    forms = [*(form.casefold() for form in passage.forms), ""]
    language = language_of(forms, [1] * len(forms))
    frequency = [language.zipf.get(form, 0) for form in forms]
    capital = np.append(passage.case >= TITLE, False)
    common = (np.array(frequency[:-1]) > 0) & ~passage.opens_sentence
    noun_capitals = (capital[:-1] & common).sum() / (common.sum() + 1)
    link, span = np.zeros((2, size + 1))
    for begin, end, score, candidates in mentions:
        start, stop = passage.span_at(begin, end)
        span[start:stop] = span[start:stop].clip(score)
        link[start:stop] = link[start:stop].clip(sum(candidate.score for candidate in candidates))
    for begin, end, labels in passage.annotations:
        link[slice(*passage.span_at(begin, end))] = bool(labels)
    lacking, joined = np.full(size, _NOT_IN_A_NAME), np.zeros(size + 1)
    for first, last, missing in kb.scan(passage.words).tolist():
        start, stop = passage.span_of_words(first, last)
        lacking[start:stop] = lacking[start:stop].clip(max=missing)
        joined[start + 1 : stop] = 1
    places = [
        n for n in np.flatnonzero(capital).tolist() if len(folded[n]) > 1 and folded[n].isalpha()
    ]
    spelt = list(map(spelling, folded))
    for n in places:
        # A full stop before the word is an initial's or a title's, unless it ends a sentence.
        before = n - 2 if forms[n - 1] == "." and n > 1 and not passage.opens_sentence[n] else n - 1
        with_before = capital[before] and known.together(spelt[before], spelt[n])
        after_given_name = capital[before] and known.is_given(spelt[before])
        stem_frequency, tail_frequency = _frequencies_of_parts(language, forms[n])
        opens_line = document.text[passage.begins[n] - 1] == "\n"
        seen = Occurrence(
            frequency=frequency[n],
            stem_frequency=stem_frequency,
            tail_frequency=tail_frequency,
            noun_capitals=noun_capitals,
            length=len(folded[n]),
            all_capitals=passage.case[n] == UPPER,
            opens_sentence=passage.opens_sentence[n] or opens_line,
            given_name=known.is_given(spelt[n]),
            family_names=log1p(known.family[spelt[n]]),
            from_family_name=_letters_beyond(spelt[n], known.family),
            from_given_name=_letters_beyond(spelt[n], known.given),
            from_other_name=_letters_beyond(spelt[n], known.other),
            words_lacking=lacking[n],
            named_with_before=joined[n],
            named_with_after=joined[n + 1],
            capital_before=capital[before],
            capital_after=capital[n + 1],
            given_name_before=after_given_name,
            known_person=with_before or (capital[n + 1] and known.together(spelt[n], spelt[n + 1])),
            other_given_name=after_given_name and not with_before,
            initial_before=capital[before] and len(folded[before]) == 1,
            frequency_before=frequency[before],
            frequency_after=frequency[n + 1],
            link=link[n],
            link_before=link[before],
            link_after=link[n + 1],
            span=span[n],
        )
        contexts = forms[before], forms[n + 1], folded[n][-3:]
        yield Word(document, *passage.offsets(n, n + 1), folded[n], seen, contexts)


def _frequencies_of_parts(language: Language, word: str) -> tuple[float, float]:
    cuts = range(_SHORTEST_PART, len(word))
    stems = (word[:cut] for cut in cuts[-3:])
    tails = (word[-cut:] for cut in cuts[:-2])
    stem, tail = (
        max((language.zipf.get(part, 0) for part in parts), default=0) for parts in (stems, tails)
    )
    return stem, tail
