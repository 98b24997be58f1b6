"""Finds each mention's candidates in the knowledge base, with what is the same for every user."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from cachetools import LRUCache
from rapidfuzz import fuzz, process

from kb.entity import Entity, Match
from kb.names import name_key
from kb.search import KnowledgeBase
from recommender.linking import similarity
from recommender.linking.embeddings import Embeddings
from recommender.linking.encoder import Encoder
from recommender.linking.profile import Profile, unqualified
from recommender.linking.scorer import Floats
from recommender.linking.vectors import NameVectors

COLUMNS = (
    *similarity.COLUMNS,
    "exact",
    "exact_label",
    "exact_unqualified",
    "label_spelling",
    "meaning",
    "size",
    "names",
    "references",
)
COLUMN = {name: index for index, name in enumerate(COLUMNS)}

_SIMILAR_NAMES = 20
_NEAREST_NAMES = 15
_INEXACT_NAMESAKES = 8
_CACHED_CANDIDATES = 120_000
_LONGEST_QUERY = 200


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


def _few_namesakes(key: str, matches: list[Match]) -> list[Match]:
    """Hundreds may share a name. Unless it is the mention, the most prominent few will do."""
    return [
        match
        for index, match in enumerate(matches)
        if match.key == key
        or index < _INEXACT_NAMESAKES
        or matches[index - _INEXACT_NAMESAKES].key != match.key
    ]


class CandidateFinder:
    def __init__(self, kb: KnowledgeBase, embeddings: Embeddings | None) -> None:
        self.kb = kb
        self.embeddings = embeddings
        self._vectors: NameVectors | None = None
        self._lock = threading.Lock()
        self._pools: LRUCache[tuple[str, bool], Pool] = LRUCache(
            _CACHED_CANDIDATES, getsizeof=lambda pool: min(len(pool.matches) + 5, 10_000)
        )

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.kb)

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

    def by_spelling(self, mentions: dict[str, str], deadline: float | None) -> dict[str, Pool]:
        """`mentions` maps each key to how it is written."""
        pools = self._cached(list(mentions), embedded=False)
        missing = [key for key in mentions if key not in pools]
        written = [mentions[key][:_LONGEST_QUERY] for key in missing]
        found = self.kb.similar(written, _SIMILAR_NAMES, deadline if self.kb.live else None)
        found = list(map(_few_namesakes, missing, found))
        fresh = map(_one_per_entity, found, self.describe(missing, found))
        return pools | self._keep(dict(zip(missing, fresh, strict=True)), embedded=False)

    def by_meaning_too(self, mentions: dict[str, str], deadline: float | None) -> dict[str, Pool]:
        """Only mentions that are no entity's name are embedded: the others gain nothing by it."""
        spelt = self.by_spelling(mentions, deadline)
        vectors, encoder = self.vectors, self.encoder
        if not vectors or not encoder:
            return spelt
        unsettled = [key for key, pool in spelt.items() if key and not pool.exact]
        pools = self._cached(unsettled, embedded=True)
        missing = [key for key in unsettled if key not in pools]
        encoded = encoder.encode_cached(missing)
        found = [
            [m for named in self.kb.named(near) for m in named[:_INEXACT_NAMESAKES]]
            for near in (vectors.nearest(vector, _NEAREST_NAMES) for vector in encoded)
        ]
        fresh = {}
        described = self.describe(missing, found)
        for key, vector, near, features in zip(missing, encoded, found, described, strict=True):
            matches = spelt[key].matches + near
            features = np.concatenate([spelt[key].features, features])
            features[:, COLUMN["meaning"]] = vectors.cosines(vector, [m.key for m in matches])
            fresh[key] = _one_per_entity(matches, features)
        return spelt | pools | self._keep(fresh, embedded=True)

    def describe(self, keys: Sequence[str], found: Sequence[list[Match]]) -> list[Floats]:
        """For each key, a row of COLUMNS for each of its matches. `meaning` is left at 0."""
        pairs = [(key, match) for key, some in zip(keys, found, strict=True) for match in some]
        spelling = similarity.compare(
            [key for key, _ in pairs], [match.key for _, match in pairs], self.rarity
        )
        exact = np.array([key == match.key for key, match in pairs], bool)
        preferred = np.array([match.preferred for _, match in pairs], bool)
        bare = [m.key.startswith(key) and name_key(unqualified(m.name)) == key for key, m in pairs]
        features = np.column_stack(
            [
                spelling,
                exact,
                exact & preferred,
                np.array(bare, bool) & preferred,
                spelling[:, COLUMN["spelling"]] * preferred,
                np.zeros(len(pairs)),
                self.profile.prominence([match.entity for _, match in pairs]),
            ]
        ).astype(np.float32)
        bounds = np.cumsum([0, *map(len, found)]).tolist()
        return [features[first:last] for first, last in pairwise(bounds)]

    def _cached(self, keys: Sequence[str], embedded: bool) -> dict[str, Pool]:
        with self._lock:
            pools = {key: self._pools.get((key, embedded)) if key else _EMPTY for key in keys}
        return {key: pool for key, pool in pools.items() if pool}

    def _keep(self, pools: dict[str, Pool], embedded: bool) -> dict[str, Pool]:
        if not self.kb.live:  # a live answer may have been cut short, and has its own cache
            with self._lock:
                self._pools.update({(key, embedded): pool for key, pool in pools.items()})
        return pools
