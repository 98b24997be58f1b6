"""Searches the knowledge base for a mention's candidates: by name, by spelling and by meaning."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, compress, repeat
from typing import Any

import numpy as np
from cachetools import LRUCache
from rapidfuzz import fuzz, process

from kb.entity import Entity, Match
from kb.search import KnowledgeBase
from recommender.linking.arrays import Floats
from recommender.linking.candidates.candidate_sets import (
    COLUMN,
    EMPTY,
    CandidateSet,
    Pairs,
    Query,
    cached_key,
    closest_name,
    describe,
    in_closest_form,
    one_per_entity,
    settles,
)
from recommender.linking.candidates.exonyms import Exonyms
from recommender.linking.candidates.popular import PopularEntities
from recommender.linking.embeddings import Embeddings
from recommender.linking.embeddings.encoder import Encoder, Vectors
from recommender.linking.embeddings.vectors import NameVectors
from recommender.linking.embeddings.word_classes import WordClasses
from recommender.linking.hyperparameters import DRAWN_NAMESAKES, LARGE_KB, NAMESAKES, SMALL_KB
from recommender.linking.text.bounded_cache import BoundedCache

_INEXACT_NAMESAKES = 8
_RAREST_WORD_NAMES = 6
_NEAREST_NAMES = {False: 6, True: 15}
_CACHED_CANDIDATES = 60_000
_LANGUAGES = 4
_LONGEST_QUERY = 200
_MOST_BRANCHES, _BRANCH_DEPTH = 24, 6
_USUAL_NAMES = 50_000
"""IDF takes every knowledge base to be of this size, so that unrelated entities do not move it."""


class Depth(IntEnum):
    NAMED = auto()
    """The names that hold the mention's words, and the popular ones that it may shorten."""
    NEAR = auto()
    """Those, or else the very nearest by trigrams."""
    SEMANTIC = auto()
    """Also a few by trigrams if a word is unknown, and by embedding if none is its own name."""
    HYBRID = auto()
    """The same, with many of each."""


class CandidateFinder:
    def __init__(self, kb: KnowledgeBase | None, embeddings: Embeddings | None) -> None:
        self.kb = kb
        self.embeddings = embeddings
        self.name_hits = lru_cache(_LANGUAGES)(lambda _language: BoundedCache[str, Any](30_000))
        self.passages: BoundedCache[tuple, Any] = BoundedCache(24)
        """For the detector, which keeps here what it knows of runs of words and of passages."""
        self._branches: BoundedCache[str, tuple[str, ...]] = BoundedCache(20_000)
        self._idf: BoundedCache[str, float] = BoundedCache(50_000)
        self._pairs: BoundedCache[tuple, Any] = BoundedCache(20_000)
        self._exonyms: dict[str | None, Exonyms] = {}
        self._vectors: NameVectors | None = None
        self._lock = threading.Lock()
        self._cache: LRUCache[tuple[str, Depth], CandidateSet] = LRUCache(
            _CACHED_CANDIDATES, getsizeof=lambda found: len(found.matches) + 5
        )

    @property
    def index(self) -> KnowledgeBase:
        assert self.kb is not None, "only tags are suggested without a knowledge base"
        return self.kb

    @cached_property
    def popular(self) -> PopularEntities:
        return PopularEntities(self.index)

    @property
    def vectors(self) -> NameVectors | None:
        if self._vectors is None and self.embeddings:
            self._vectors = self.embeddings.names(self.index)
        return self._vectors

    @property
    def encoder(self) -> Encoder | None:
        return self.embeddings.encoder if self.embeddings else None

    @property
    def word_classes(self) -> WordClasses | None:
        return self.embeddings.word_classes() if self.embeddings else None

    @cached_property
    def smallness(self) -> float:
        names = LARGE_KB if self.index.live else self.index.key_count()
        return float(np.interp(np.log1p(names), np.log([SMALL_KB, LARGE_KB]), [1, 0]))

    def exonyms(self, language: str | None) -> Exonyms:
        if language not in self._exonyms:
            self._exonyms[language] = Exonyms(self.index, language)
        return self._exonyms[language]

    def idf(self, words: Sequence[str]) -> Floats:
        """A short word is a particle or an initial, however few names hold it."""
        weights = np.fromiter(map(self._idf.get, words, repeat(0)), float, len(words))
        if new := list(compress(words, (weights == 0).tolist())):
            lengths = np.array([len(word.encode()) + 3 * word.isdigit() for word in new])
            holders = self.index.word_counts(new)[:, 0]
            found = np.log1p(_USUAL_NAMES / (holders + 5)) * np.minimum(lengths + 1, 5) / 5
            weights[weights == 0] = found
            self._idf.add(new, found.tolist())
        return weights

    def branches(self, entity: Entity) -> tuple[str, ...]:
        """Its types, and its nearest ancestors."""
        if (found := self._branches.get(entity.iri)) is None:
            above, level = dict.fromkeys(entity.types), entity.parents
            for _ in range(_BRANCH_DEPTH):
                above |= dict.fromkeys(level)
                parents = {} if self.index.live else self.index.entities(level[:_MOST_BRANCHES])
                level = tuple(p for e in parents.values() for p in e.parents if p not in above)
            found = self._branches[entity.iri] = tuple(above)[:_MOST_BRANCHES]
        return found

    def search(
        self, queries: Sequence[Query], depth: Depth, deadline: float | None = None
    ) -> list[CandidateSet]:
        searches: dict[Depth, Callable[[list[Query], float | None], list[CandidateSet]]] = {
            Depth.NAMED: self._named,
            Depth.NEAR: self._near,
            Depth.SEMANTIC: partial(self._hybrid, broad=False),
            Depth.HYBRID: partial(self._hybrid, broad=True),
        }
        with self._lock:
            found = {q: self._cache.get((q.text, depth)) if q.key else EMPTY for q in queries}
        if missing := [query for query, known in found.items() if known is None]:
            # A live answer may be cut short, and has its own cache. Half-ready ones are not kept.
            final = not self.index.live and (depth < Depth.SEMANTIC or self._embeddings_settled)
            found |= zip(missing, searches[depth](missing, deadline), strict=True)
            with self._lock:
                for query in missing if final else ():
                    self._cache[query.text, depth] = found[query] or EMPTY
        return [found[query] or EMPTY for query in queries]

    def as_candidates(self, pairs: list[tuple[Query, Entity | Match]]) -> CandidateSet:
        """A row for each pair that no search has brought. An entity goes by its nearest name."""
        # An id that the knowledge base lacks has whatever label each annotator's text gave it.
        keys = [(q.text, e) if isinstance(e, Match) else (q.text, e.iri, e.label) for q, e in pairs]
        found: dict[tuple, Any] = {key: self._pairs.get(key) for key in keys}
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if found[key] is None}
        queries = [query for query, _ in new.values()]
        matches = [e if isinstance(e, Match) else closest_name(e, q) for q, e in new.values()]
        rows = map(np.ndarray.tobytes, self._describe(queries, matches))
        found |= zip(new, zip(matches, rows, strict=True), strict=True)
        if not self.index.live:
            self._pairs.add(new, map(found.__getitem__, new))
        features = np.frombuffer(bytearray().join([found[key][1] for key in keys]), np.float32)
        return CandidateSet([found[key][0] for key in keys], features.reshape(-1, len(COLUMN)))

    def expect(self, keys: Iterable[str]) -> None:
        """Has other threads encode what a search by meaning will probably need."""
        if self.vectors and self.encoder:
            self.encoder.start(keys, spare_a_core=True)

    def _describe(self, queries: list[Query], matches: list[Match]) -> Floats:
        return describe(Pairs(queries, matches, self.popular), self.idf)

    @property
    def _embeddings_settled(self) -> bool:
        return self.embeddings is None or self.vectors is not None

    def _named(self, queries: list[Query], _deadline: float | None) -> list[CandidateSet]:
        return self._sets(queries, self.index.containing([q.key for q in queries], NAMESAKES))

    def _near(self, queries: list[Query], deadline: float | None) -> list[CandidateSet]:
        found = self.index.containing([query.key for query in queries], NAMESAKES)
        unnamed = [number for number, matches in enumerate(found) if not matches]
        similar = self._similar([queries[number] for number in unnamed], 8, 3, 2, deadline)
        for number, matches in zip(unnamed, similar, strict=True):
            found[number] = matches + self._by_word(queries[number].key, _INEXACT_NAMESAKES)
        return self._sets(queries, found)

    def _hybrid(
        self, queries: list[Query], deadline: float | None, broad: bool
    ) -> list[CandidateSet]:
        vectors, encoder = self.vectors, self.encoder
        keys = [query.key for query in queries]
        found = self.index.containing(keys, DRAWN_NAMESAKES if broad else NAMESAKES)
        unsettled = [n for n, some in enumerate(found) if not settles(keys[n], some)]
        # Other threads encode while this one searches by spelling.
        encoding = encoder.start(keys[n] for n in unsettled) if vectors and encoder else []
        if broad or not vectors or not encoder:
            found = self._lexical(queries, found, deadline)
        else:
            odd = [n for n, key in enumerate(keys) if not self._known_words(key)]
            similar = self._similar([queries[number] for number in odd], 6, 4, 2, deadline)
            for number, matches in zip(odd, similar, strict=True):
                found[number] += matches
        answers = zip(unsettled, (future.result() for future in encoding), strict=False)
        encoded = {number: vector for number, vector in answers if vector.any()}
        if vectors and encoded:
            nearest = vectors.nearest(np.array(list(encoded.values())), _NEAREST_NAMES[broad])
            for (number, vector), names in zip(encoded.items(), nearest, strict=True):
                found[number] += chain(*self.index.named(names, _INEXACT_NAMESAKES))
                found[number] += self.popular.meaning_like(vector, vectors)
        return self._sets(queries, found, encoded)

    def _known_words(self, key: str) -> bool:
        """Then nothing is misspelt, and the embedding finds whatever trigrams would."""
        return not self.index.live and bool(self.index.word_counts(key.split(" "))[:, 0].all())

    def _lexical(
        self, queries: list[Query], named: list[list[Match]], deadline: float | None
    ) -> list[list[Match]]:
        similar = self._similar(queries, 20, 12, _INEXACT_NAMESAKES, deadline)
        found = [
            some + more + self.popular.spelt_like(query.key)
            for query, some, more in zip(queries, named, similar, strict=True)
        ]
        for query, some, matches in zip(queries, named, found, strict=True):
            if not some and " " in query.key and not self.index.live:
                words = query.key.split(" ")
                matches += self._by_word(query.key, 2 * _INEXACT_NAMESAKES)
                if not self.index.word_counts([word := words[self.idf(words).argmax()]])[0, 0]:
                    matches += self.index.similar([word], _RAREST_WORD_NAMES)[0][:12]
        return found

    def _by_word(self, key: str, most: int) -> list[Match]:
        """Titles and common words crowd out the names that share the last or the rarest word."""
        if len(words := key.split(" ")) == 1:
            return []
        known = self.idf(words) * (self.index.word_counts(words)[:, 0] > 0)
        telling = [word for word in {words[-1], words[known.argmax()]} if len(word) > 3]
        return [m for some in self.index.containing(sorted(telling), most) for m in some[:most]]

    def _similar(
        self, queries: list[Query], searched: int, kept: int, namesakes: int, deadline: float | None
    ) -> list[list[Match]]:
        """The search's first names and those nearest in spelling, with their foremost entities."""
        deadline = deadline if self.index.live else None  # a local answer is cached, so is whole
        texts = [query.text[:_LONGEST_QUERY] for query in queries]
        found = []
        for query, matches in zip(
            queries, self.index.similar(texts, searched, deadline), strict=True
        ):
            by_key: dict[str, list[Match]] = {}
            for match in matches:
                by_key.setdefault(match.key, []).append(match)
            nearest = process.extract(query.key, list(by_key), scorer=fuzz.ratio, limit=kept // 2)
            chosen = dict.fromkeys([*list(by_key)[:kept], *(key for key, _, _ in nearest)])
            found.append(
                [
                    in_closest_form(match, query.key)
                    for key in chosen
                    for match in by_key[key][: None if key == query.key else namesakes]
                ]
            )
        return found

    def _sets(
        self, queries: list[Query], found: list[list[Match]], encoded: Mapping[int, Vectors] = {}
    ) -> list[CandidateSet]:
        shortened = [self.popular.shortened_to(*query) for query in queries]
        matches = [
            short + list({(m.entity.iri, m.key): m for m in reversed(some)}.values())[::-1]
            for short, some in zip(shortened, found, strict=True)
        ]
        sizes = list(map(len, matches))
        asked = [query for query, size in zip(queries, sizes, strict=True) for _ in range(size)]
        if not (every := list(chain.from_iterable(matches))):
            return [EMPTY] * len(queries)
        rows, firsts = self._describe(asked, every), list(accumulate(sizes, initial=0))
        for first, short in zip(firsts, shortened, strict=False):
            if short:
                rows[first : first + len(short), COLUMN["shortens"]] = 1
        for number, vector in encoded.items():
            assert self.vectors
            names = [cached_key(m.name) if m.form else m.key for m in matches[number]]
            labels = [cached_key(match.entity.label) for match in matches[number]]
            cosines = self.vectors.cosines(names + labels, vector).reshape(2, -1).max(axis=0)
            rows[firsts[number] : firsts[number + 1], COLUMN["embedding_cosine"]] = cosines
        return one_per_entity(sizes, every, rows)
