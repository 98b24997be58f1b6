"""Finds each mention's candidates in the knowledge base, with what is the same for every user."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from rapidfuzz import fuzz, process

from kb.entity import Entity, Match
from kb.names import name_key
from kb.search import KnowledgeBase
from recommender.linking import similarity
from recommender.linking.embeddings import Embeddings
from recommender.linking.encoder import Encoder, Vectors
from recommender.linking.landmarks import Landmarks
from recommender.linking.profile import Profile, unqualified
from recommender.linking.scorer import Floats
from recommender.linking.vectors import NameVectors

COLUMNS = (
    *similarity.COLUMNS,
    "exact",
    "exact_label",
    "exact_unqualified",
    "qualified",
    "shortens",
    "landmark",
    "label_spelling",
    "meaning",
    "size",
    "names",
    "references",
)
COLUMN = {name: index for index, name in enumerate(COLUMNS)}

_SEARCHED_NAMES = 50
_GLANCED_NAMES = 8
_GLANCED_NAMESAKES = 40
_TELLING_NAMES = 6
_TELLING_LETTERS = 4
_NEAREST_NAMES = 15
_INEXACT_NAMESAKES = 8
_CACHED_CANDIDATES = 120_000
_LONGEST_QUERY = 200


class _Breadth(NamedTuple):
    names: int
    namesakes: int


_GLANCE, _THOROUGH = _Breadth(3, 1), _Breadth(14, _INEXACT_NAMESAKES)


@dataclass(frozen=True)
class Pool:
    matches: list[Match]
    """One for each entity: that of its names which is most like the mention."""
    features: Floats
    """A row of COLUMNS for each entity, each value the best among its names."""

    @property
    def exact(self) -> bool:
        return bool(self.features[:, COLUMN["exact"]].any())


_EMPTY = Pool([], np.empty((0, len(COLUMNS)), np.float32))


def closest_name(entity: Entity, mention: str) -> Match:
    names = entity.labels + entity.aliases
    name, _, number = process.extractOne(mention, names, scorer=fuzz.ratio, processor=str.lower)
    return Match(entity, name, name_key(name) or "?", number < len(entity.labels))


def _one_per_entity(matches: list[Match], features: Floats) -> Pool:
    likeness = features[:, COLUMN["both_covered"]] + features[:, COLUMN["spelling"]]
    rows: dict[str, list[int]] = {}
    for row in np.argsort(-likeness, kind="stable").tolist():
        rows.setdefault(matches[row].entity.iri, []).append(row)
    if not rows:
        return _EMPTY
    order = [row for group in rows.values() for row in group]
    firsts = np.cumsum([0, *map(len, rows.values())])[:-1]
    best = [matches[group[0]] for group in rows.values()]
    return Pool(best, np.maximum.reduceat(features[order], firsts))


_label_key = lru_cache(maxsize=1 << 15)(name_key)


@lru_cache(maxsize=1 << 15)
def _unqualified_key(name: str) -> str:
    return name_key(unqualified(name))


def _shortlist(key: str, matches: list[Match], profile: Profile, breadth: _Breadth) -> list[Match]:
    """The search's first names and those nearest in spelling, each with its prominent namesakes.

    Among proper names, "Birr, County Offaly" is also judged as "Birr".
    """
    namesakes: dict[str, list[Match]] = {}
    for match in matches:
        namesakes.setdefault(match.key, []).append(match)
    first = list(namesakes)[: breadth.names]
    if profile.terms < 0.5:
        for match in matches:
            if ("," in match.name or "(" in match.name) and (head := _unqualified_key(match.name)):
                namesakes.setdefault(head, []).append(
                    Match(match.entity, match.name, head, match.preferred)
                )
    nearest = process.extract(key, list(namesakes), scorer=fuzz.ratio, limit=breadth.names // 2)
    whole = [name for name in namesakes if f"{name} ".startswith(f"{key} ")][: breadth.names]
    return [
        match
        for name in dict.fromkeys([*first, *(name for name, _, _ in nearest), *whole])
        for match in namesakes[name][: None if name in whole else breadth.namesakes]
    ]


class CandidateFinder:
    def __init__(self, kb: KnowledgeBase, embeddings: Embeddings | None) -> None:
        self.kb = kb
        self.embeddings = embeddings
        self._vectors: NameVectors | None = None
        self._lock = threading.Lock()
        self._pools: LRUCache[tuple[str, str], Pool] = LRUCache(
            _CACHED_CANDIDATES, getsizeof=lambda pool: min(len(pool.matches) + 5, 10_000)
        )

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.kb)

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self.kb)

    @property
    def vectors(self) -> NameVectors | None:
        if self._vectors is None and self.embeddings:
            self._vectors = self.embeddings.names(self.kb)
        return self._vectors

    @property
    def encoder(self) -> Encoder | None:
        return self.embeddings.encoder if self.embeddings else None

    def rarity(self, words: Sequence[str]) -> Floats:
        return np.log((self.kb.key_count() + 50) / (self.kb.word_counts(words)[:, 0] + 5))

    def at_a_glance(self, mentions: dict[str, str], deadline: float | None) -> dict[str, Pool]:
        """The exact matches or else the very nearest names. `mentions` maps keys to spellings."""
        pools = self._cached(list(mentions), "glance")
        missing = [key for key in mentions if key not in pools]
        found = dict(zip(missing, self.kb.named(missing, _GLANCED_NAMESAKES), strict=True))
        unnamed = [key for key, named in found.items() if not named]
        similar = self._similar([mentions[key] for key in unnamed], _GLANCED_NAMES, deadline)
        for key, matches in zip(unnamed, similar, strict=True):
            found[key] = _shortlist(key, matches, self.profile, _GLANCE)
        return pools | self._keep(self._pools_of(found), "glance")

    def by_spelling(self, mentions: dict[str, str], deadline: float | None) -> dict[str, Pool]:
        pools = self._cached(list(mentions), "spelling")
        missing = [key for key in mentions if key not in pools]
        similar = self._similar([mentions[key] for key in missing], _SEARCHED_NAMES, deadline)
        found = {
            key: _shortlist(key, matches, self.profile, _THOROUGH) + self.landmarks.spelt_like(key)
            for key, matches in zip(missing, similar, strict=True)
        }
        # Titles and other common words can crowd out the names that share the rarest word.
        telling = {key: word for key in missing if (word := self._telling_word(key, found[key]))}
        similar = self._similar(list(telling.values()), _TELLING_NAMES, deadline)
        for key, matches in zip(telling, similar, strict=True):
            found[key] += matches[: 2 * _TELLING_NAMES]
        return pools | self._keep(self._pools_of(found), "spelling")

    def by_meaning_too(self, mentions: dict[str, str], deadline: float | None) -> dict[str, Pool]:
        """Only mentions that are no entity's name are embedded: the others gain nothing by it."""
        spelt = self.by_spelling(mentions, deadline)
        vectors, encoder = self.vectors, self.encoder
        if not vectors or not encoder:
            return spelt
        unsettled = [key for key, pool in spelt.items() if key and not pool.exact]
        pools = self._cached(unsettled, "meaning")
        missing = [key for key in unsettled if key not in pools]
        encoded = encoder.encode_cached(missing)
        found = [self._nearest(vector, vectors) for vector in encoded]
        fresh = {}
        described = self.describe(missing, found)
        for key, vector, near, features in zip(missing, encoded, found, described, strict=True):
            matches = spelt[key].matches + near
            features = np.concatenate([spelt[key].features, features])
            features[:, COLUMN["meaning"]] = np.maximum(
                vectors.of([match.key for match in matches]) @ vector,
                vectors.of([_label_key(match.entity.label) for match in matches]) @ vector,
            )
            fresh[key] = _one_per_entity(matches, features)
        return spelt | pools | self._keep(fresh, "meaning")

    def _similar(self, names: list[str], limit: int, deadline: float | None) -> list[list[Match]]:
        deadline = deadline if self.kb.live else None  # a local answer is cached, so must be whole
        return self.kb.similar([name[:_LONGEST_QUERY] for name in names], limit, deadline)

    def _telling_word(self, key: str, matches: list[Match]) -> str | None:
        if self.kb.live or " " not in key or any(match.key == key for match in matches[:1]):
            return None
        words = [word for word in key.split(" ") if len(word) >= _TELLING_LETTERS]
        return words[self.rarity(words).argmax()] if words else None

    def _pools_of(self, found: dict[str, list[Match]]) -> dict[str, Pool]:
        shortened = list(map(self.landmarks.shortened_to, found))
        matches = [short + some for short, some in zip(shortened, found.values(), strict=True)]
        described = self.describe(list(found), matches)
        for short, features in zip(shortened, described, strict=True):
            features[: len(short), COLUMN["shortens"]] = 1
        return dict(zip(found, map(_one_per_entity, matches, described), strict=True))

    def _nearest(self, vector: Vectors, names: NameVectors) -> list[Match]:
        near = self.kb.named(names.nearest(vector, _NEAREST_NAMES), _INEXACT_NAMESAKES)
        matches = [match for namesakes in near for match in namesakes]
        return matches + self.landmarks.meaning_like(vector, names)

    def describe(self, keys: Sequence[str], found: Sequence[list[Match]]) -> list[Floats]:
        """For each key, a row of COLUMNS for each of its matches. `meaning` is left at 0."""
        pairs = [(key, match) for key, some in zip(keys, found, strict=True) for match in some]
        spelling = similarity.compare(
            [key for key, _ in pairs], [match.key for _, match in pairs], self.rarity
        )
        equal = np.array([key == match.key for key, match in pairs], bool)
        preferred = np.array([match.preferred for _, match in pairs], bool)
        cut = np.array(
            [
                ("," in m.name or "(" in m.name) and m.key == _unqualified_key(m.name)
                for _, m in pairs
            ],
            bool,
        )
        features = np.column_stack(
            [
                spelling,
                equal & ~cut,
                equal & ~cut & preferred,
                equal & cut,
                cut,
                np.zeros(len(pairs)),
                [match.entity.iri in self.landmarks.iris for _, match in pairs],
                spelling[:, COLUMN["spelling"]] * preferred,
                np.zeros(len(pairs)),
                self.profile.prominence([match.entity for _, match in pairs]),
            ]
        ).astype(np.float32)
        bounds = np.cumsum([0, *map(len, found)]).tolist()
        return [features[first:last] for first, last in pairwise(bounds)]

    def _cached(self, keys: Sequence[str], depth: str) -> dict[str, Pool]:
        with self._lock:
            pools = {key: self._pools.get((key, depth)) if key else _EMPTY for key in keys}
        return {key: pool for key, pool in pools.items() if pool}

    def _keep(self, pools: dict[str, Pool], depth: str) -> dict[str, Pool]:
        if not self.kb.live:  # a live answer may have been cut short, and has its own cache
            with self._lock:
                self._pools.update({(key, depth): pool for key, pool in pools.items()})
        return pools
