"""Finds each mention's candidates in the knowledge base, by spelling and by meaning."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from cachetools import LRUCache

from kb.entity import Match
from kb.search import KnowledgeBase
from recommender.linking.arrays import Floats
from recommender.linking.candidates.candidate_sets import (
    COLUMN,
    EMPTY,
    GLANCE,
    INEXACT_NAMESAKES,
    THOROUGH,
    CandidateSet,
    cached_key,
    describe,
    one_per_entity,
    shortlist,
)
from recommender.linking.candidates.kb_statistics import KbStatistics
from recommender.linking.candidates.popular import PopularEntities
from recommender.linking.embeddings import Embeddings
from recommender.linking.embeddings.encoder import Encoder, Vectors
from recommender.linking.embeddings.vectors import NameVectors
from recommender.linking.embeddings.word_classes import WordClasses

_SEARCHED_NAMES = 50
_GLANCED_NAMES = 8
_GLANCED_NAMESAKES = 40
_TELLING_NAMES = 6
_TELLING_LETTERS = 4
_NEAREST_NAMES = 15
_CACHED_CANDIDATES = 120_000
_LONGEST_QUERY = 200

Found = dict[str, list[Match]]


class CandidateFinder:
    def __init__(self, kb: KnowledgeBase, embeddings: Embeddings | None) -> None:
        self.kb = kb
        self.embeddings = embeddings
        self._vectors: NameVectors | None = None
        self._lock = threading.Lock()
        self._pools: LRUCache[tuple[str, str], CandidateSet] = LRUCache(
            _CACHED_CANDIDATES, getsizeof=lambda pool: min(len(pool.matches) + 5, 10_000)
        )

    @cached_property
    def profile(self) -> KbStatistics:
        return KbStatistics.of(self.kb)

    @cached_property
    def landmarks(self) -> PopularEntities:
        return PopularEntities(self.kb)

    @property
    def vectors(self) -> NameVectors | None:
        if self._vectors is None and self.embeddings:
            self._vectors = self.embeddings.names(self.kb)
        return self._vectors

    @property
    def encoder(self) -> Encoder | None:
        return self.embeddings.encoder if self.embeddings else None

    @property
    def word_classes(self) -> WordClasses | None:
        return self.embeddings.word_classes() if self.embeddings else None

    def idf(self, words: Sequence[str]) -> Floats:
        return np.log((self.kb.key_count() + 50) / (self.kb.word_counts(words)[:, 0] + 5))

    def by_name(
        self, mentions: dict[str, str], _deadline: float | None = None
    ) -> dict[str, CandidateSet]:
        """Exact matches and short forms only. `mentions` maps keys to spellings."""
        return self._searched(mentions, "name", self._named)

    def at_a_glance(
        self, mentions: dict[str, str], deadline: float | None
    ) -> dict[str, CandidateSet]:
        """The exact matches, or else the very nearest names."""
        return self._searched(mentions, "glance", partial(self._glanced, deadline=deadline))

    def by_spelling(
        self, mentions: dict[str, str], deadline: float | None
    ) -> dict[str, CandidateSet]:
        return self._searched(mentions, "spelling", partial(self._spelt, deadline=deadline))

    def by_meaning_too(
        self, mentions: dict[str, str], deadline: float | None, thorough: bool = True
    ) -> dict[str, CandidateSet]:
        """Only what spelling leaves open is embedded, while the search by spelling goes on."""
        vectors, encoder = self.vectors, self.encoder
        if not vectors or not encoder:
            return self.by_spelling(mentions, deadline)
        by_spelling = self.by_spelling if thorough else self.at_a_glance
        depth = "meaning" if thorough else "gist"
        named = self.kb.named(list(mentions), 1)
        unsettled = [key for key, exact in zip(mentions, named, strict=True) if key and not exact]
        pools = self._cached(unsettled, depth)
        missing = [key for key in unsettled if key not in pools]
        encoding = dict(zip(missing, encoder.start(missing), strict=True))
        spelt = by_spelling(mentions, deadline)
        found = {
            key: self._nearest(encoded.result(), vectors)
            for key, encoded in encoding.items()
            if not spelt[key].settled and encoded.result().any()
        }
        fresh = {}
        described = self.describe(list(found), list(found.values()))
        for (key, near), features in zip(found.items(), described, strict=True):
            vector = encoding[key].result()
            matches = spelt[key].matches + near
            features = np.concatenate([spelt[key].features, features])
            features[:, COLUMN["meaning"]] = np.maximum(
                vectors.of([match.key for match in matches]) @ vector,
                vectors.of([cached_key(match.entity.label) for match in matches]) @ vector,
            )
            fresh[key] = one_per_entity(matches, features)
        return spelt | pools | self._keep(fresh, depth)

    def _searched(
        self, mentions: dict[str, str], depth: str, search: Callable[[dict[str, str]], Found]
    ) -> dict[str, CandidateSet]:
        """Searches only for the mentions whose pools are not cached."""
        pools = self._cached(list(mentions), depth)
        found = search({key: text for key, text in mentions.items() if key not in pools})
        return pools | self._keep(self._pools_of(found), depth)

    def _named(self, mentions: dict[str, str]) -> Found:
        return dict(zip(mentions, self.kb.named(list(mentions), _GLANCED_NAMESAKES), strict=True))

    def _glanced(self, mentions: dict[str, str], deadline: float | None) -> Found:
        found = self._named(mentions)
        unnamed = [key for key, named in found.items() if not named]
        similar = self._similar([mentions[key] for key in unnamed], _GLANCED_NAMES, deadline)
        for key, matches in zip(unnamed, similar, strict=True):
            found[key] = shortlist(key, matches, self.profile, GLANCE)
        return found

    def _spelt(self, mentions: dict[str, str], deadline: float | None) -> Found:
        searched = _SEARCHED_NAMES if self.profile.qualified else THOROUGH.names
        similar = self._similar(list(mentions.values()), searched, deadline)
        found = {
            key: shortlist(key, matches, self.profile, THOROUGH) + self.landmarks.spelt_like(key)
            for key, matches in zip(mentions, similar, strict=True)
        }
        # Titles and other common words can crowd out the names that share the rarest word.
        telling = {key: word for key in mentions if (word := self._telling_word(key, found[key]))}
        similar = self._similar(list(telling.values()), _TELLING_NAMES, deadline)
        for key, matches in zip(telling, similar, strict=True):
            found[key] += matches[: 2 * _TELLING_NAMES]
        return found

    def _similar(self, names: list[str], limit: int, deadline: float | None) -> list[list[Match]]:
        deadline = deadline if self.kb.live else None  # a local answer is cached, so must be whole
        return self.kb.similar([name[:_LONGEST_QUERY] for name in names], limit, deadline)

    def _telling_word(self, key: str, matches: list[Match]) -> str | None:
        if self.kb.live or " " not in key or any(match.key == key for match in matches[:1]):
            return None
        words = [word for word in key.split(" ") if len(word) >= _TELLING_LETTERS]
        return words[self.idf(words).argmax()] if words else None

    def _pools_of(self, found: Found) -> dict[str, CandidateSet]:
        shortened = list(map(self.landmarks.shortened_to, found))
        matches = [short + some for short, some in zip(shortened, found.values(), strict=True)]
        described = self.describe(list(found), matches)
        for short, features in zip(shortened, described, strict=True):
            features[: len(short), COLUMN["shortens"]] = 1
        return dict(zip(found, map(one_per_entity, matches, described), strict=True))

    def _nearest(self, vector: Vectors, names: NameVectors) -> list[Match]:
        near = self.kb.named(names.nearest(vector, _NEAREST_NAMES), INEXACT_NAMESAKES)
        matches = [match for namesakes in near for match in namesakes]
        return matches + self.landmarks.meaning_like(vector, names)

    def describe(self, keys: Sequence[str], found: Sequence[list[Match]]) -> list[Floats]:
        return describe(keys, found, self.idf, self.profile, self.landmarks.iris)

    def _cached(self, keys: Sequence[str], depth: str) -> dict[str, CandidateSet]:
        with self._lock:
            pools = {key: self._pools.get((key, depth)) if key else EMPTY for key in keys}
        return {key: pool for key, pool in pools.items() if pool}

    def _keep(self, pools: dict[str, CandidateSet], depth: str) -> dict[str, CandidateSet]:
        if not self.kb.live:  # a live answer may have been cut short, and has its own cache
            with self._lock:
                self._pools.update({(key, depth): pool for key, pool in pools.items()})
        return pools
