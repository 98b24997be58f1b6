"""Where a passage has the words of a knowledge base's name. No annotation changes these."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz.distance import Indel, Prefix

from kb.entity import LOOSE_KINDS, Match, NameForm
from kb.names.forms import category_of
from kb.names.inflection import spelling
from kb.search import KnowledgeBase
from recommender.linking.arrays import Floats, Ints
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.text.language import Language
from recommender.linking.text.passages import Passage, Span, bounds_of
from recommender.linking.text.vocabulary import CASELESS, LOWER, TITLE

UNMISTAKABLE = 11
"""Names of this many letters do not match by chance."""
FACTS = (
    "exact", "edits", "missing", "namesakes", "label", "loose", "form", "category",
    "lower_case", "size", "references", "ending", "added_ending", "acronym",
)  # fmt: skip

_PACKED = Struct(f"{len(FACTS)}f")
_LEADING = regex.compile(r"\p{P}+")
_TRAILING = regex.compile(r"(?r)['’]s|\p{P}+")
_IN_NO_NAME = "\n"
_NAMESAKES = 5
_RARE = 0.5
"""On the scale of `Passage.frequency`."""


class NameHit(NamedTuple):
    """The names that hold a run of words."""

    matches: list[Match]
    """The nearest first."""
    facts: bytes
    """A row of FACTS, for the nearest name."""
    exact: bool
    whole: bool
    """Whether the run spells a whole name."""
    punctuated: str
    """The nearest name, if it has punctuation at an edge."""


def _name_hit(key: str, matches: list[Match], language: Language) -> NameHit:
    best, namesakes = matches[0], matches
    if len(matches) > 1:
        namesakes = [match for match in matches if match.key == best.key]
        namesakes = [match for match in namesakes if match.form <= NameForm.INVERTED] or namesakes
        best = min(namesakes, key=lambda match: (match.kind in LOOSE_KINDS, match.form))
    exact, entity = key == best.key, best.entity
    edits, ending, added = 0, 0.0, False
    if not exact:
        edits = Indel.distance(_respelt(key), _respelt(best.key))
        stem, usual = Prefix.similarity(key, best.key), language.endings.get
        ending, added = min(usual(key[stem:], 0), usual(best.key[stem:], 0)), stem == len(best.key)
    facts = _PACKED.pack(
        exact,
        edits,
        best.key.count(" ") - key.count(" "),
        len(namesakes),
        any(match.preferred for match in namesakes),
        best.kind in LOOSE_KINDS,
        best.form,
        category_of(entity),
        any(match.name[0].islower() for match in namesakes),
        entity.size,
        entity.references,
        ending,
        added,
        best.name.isupper(),
    )
    others = [match for match in namesakes if match is not best]
    punctuated = "" if best.form or _plain_edges(best.name) else best.name
    whole = exact and best.form <= NameForm.INVERTED
    return NameHit([best, *others], facts, exact, whole, punctuated)


def _respelt(key: str) -> str:
    return " ".join(map(spelling, key.split(" ")))


def _plain_edges(name: str) -> bool:
    return name[0].isalnum() and name[-2:].isalnum()


def with_punctuation(passage: Passage, span: Span, name: str) -> Span:
    """Keys drop punctuation, so take in what the name has at its edges: "U.S.", "Birr (town)"."""
    if _plain_edges(name):
        return span
    begin, end = passage.offsets(*span)
    if (leading := _LEADING.match(name)) and passage.text.endswith(leading[0], 0, begin):
        begin -= len(leading[0])
    if (trailing := _TRAILING.match(name)) and passage.text.startswith(trailing[0], end):
        end += len(trailing[0])
    return passage.span_at(begin, end)


def hits_for(keys: list[str], language: Language, finder: CandidateFinder) -> list[NameHit | None]:
    cache = finder.name_hits(language.code)
    known = {key: cache.get(key, False) for key in keys}
    new = [key for key, hit in known.items() if hit is False]
    for key, matches in zip(new, finder.index.containing(new, _NAMESAKES), strict=True):
        known[key] = cache[key] = _name_hit(key, matches, language) if matches else None
    return list(map(known.__getitem__, keys))


class NameHits:
    def __init__(self, passage: Passage, finder: CandidateFinder, searched: Ints) -> None:
        """`searched` holds the positions of the words that a hit may have."""
        self.by_span = hits = _find(passage, finder, searched)
        self.named = {span: hit.matches for span, hit in hits.items() if hit.whole}
        """The hits that spell a whole name."""
        self.bounds = bounds_of(hits)
        facts = b"".join([*(hit.facts for hit in hits.values()), bytes(_PACKED.size)])
        self._facts = np.frombuffer(facts, np.float32).reshape(-1, len(FACTS)).T
        self.fact = self.facts_at(slice(-1))
        """For each row of `bounds`."""
        self.whole = np.array([hit.whole for hit in hits.values()], bool)

    def facts_at(self, rows: Ints | slice) -> dict[str, Floats]:
        """All are 0 for the row -1."""
        return dict(zip(FACTS, self._facts[:, rows], strict=True))


def _runs(passage: Passage, kb: KnowledgeBase, searched: Ints) -> tuple[Ints, Ints, Ints]:
    """The first and last position of each, and how many words it lacks."""
    places = passage.positions.searchsorted(searched)
    positions = np.insert(searched, np.flatnonzero(places[1:] - places[:-1] > 1) + 1, -1)
    words = [*passage.folded, _IN_NO_NAME]
    start, stop, missing = kb.scan(list(map(words.__getitem__, positions.tolist()))).T
    return positions[start], positions[stop - 1], missing


def _find(passage: Passage, finder: CandidateFinder, searched: Ints) -> dict[Span, NameHit]:
    words, language, content = passage.words, passage.language, ~passage.is_function_word
    (first, last, missing), case = _runs(passage, finder.index, searched), passage.case
    notable = content & ((case >= TITLE) | ((case == CASELESS) & (passage.frequency < _RARE)))
    # Part of a name is proposed only if it looks like one.
    like_name = notable[first] | notable[last] | ((first != last) & (missing == 1))
    partial = content[first] & content[last] & like_name
    whole = (missing == 0) & (content[first] | content[last] | (case[last] != LOWER))
    kept = np.flatnonzero(partial | whole)
    kept = kept[np.lexsort((last[kept], first[kept]))]
    spans = zip(first[kept].tolist(), (last[kept] + 1).tolist(), strict=True)
    keys = passage.keys(first[kept], last[kept] + 1)

    hits = {
        with_punctuation(passage, span, hit.punctuated) if hit.punctuated else span: hit
        for span, hit in zip(spans, hits_for(keys, language, finder), strict=True)
        if hit
    }
    for found, matches in finder.exonyms(language.code).find(words):
        span = passage.span_of_words(found.start, found.stop)
        if content[span[0]] and not (span in hits and hits[span].exact):
            hits[span] = _name_hit(passage.key(*span), matches, language)
    return dict(_with_initials(passage, hits)) | hits


def _with_initials(passage: Passage, hits: dict[Span, NameHit]) -> Iterator[tuple[Span, NameHit]]:
    """Each hit again, with the initials before or after it that one of its names bears out."""
    stops = set(np.flatnonzero(passage.closes_initial).tolist())
    for (start, stop), hit in hits.items() if stops else ():
        if stop + 1 in stops and _has_initial(hit, passage.forms[stop]):
            yield (start, stop + 2), hit
        first = start
        while first - 1 in stops:
            first -= 2
            if _has_initial(hit, passage.forms[first]):
                yield (first, stop), hit


def _has_initial(hit: NameHit, initial: str) -> bool:
    return any(f" {initial}" in f" {match.name}" for match in hit.matches)


def lower_case_share(passage: Passage, named: dict[Span, list[Match]]) -> float:
    """Near 1 if this text writes the knowledge base's names in lower case."""
    lower = {
        found[0].key: passage.case.item(stop - 1) == LOWER
        for (_, stop), found in named.items()
        if len(found[0].key) >= UNMISTAKABLE and passage.is_word[stop - 1]
    }
    return sum(lower.values()) / (len(lower) + 1)
