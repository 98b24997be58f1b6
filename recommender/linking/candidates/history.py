"""What earlier annotations say about a group's candidates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from math import log1p
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from kb.entity import Entity
from kb.search import KnowledgeBase
from recommender.linking.annotation_stats import (
    AnnotationStats,
    DocumentCounts,
    Label,
    sorted_words,
)
from recommender.linking.arrays import Floats
from recommender.linking.candidates.candidate_sets import CandidateSet
from recommender.linking.text import similarity
from recommender.linking.text.mention_groups import MentionGroup

COLUMNS = (
    "linked_before",
    "link_share",
    "short_form_share",
    "entity_used",
    "entity_uses",
    "learnt_spelling",
    "learnt_covered",
    "learnt_nearly_equal",
    "parent_used",
    "type_used",
    "rejected",
)

_NEIGHBOURS = 5
_NEAR = 0.55
_ALIKE = [similarity.COLUMNS.index(c) for c in ("spelling", "both_covered", "nearly_equal")]
_LEARNT = ("learnt_spelling", "learnt_covered", "learnt_nearly_equal")
_NUMBERS_AGREE = similarity.COLUMNS.index("numbers_agree")


class Neighbour(NamedTuple):
    """The most similar other string that was linked to an entity."""

    key: str
    likeness: Floats
    """A row of `similarity.COLUMNS`."""
    share: float


Neighbours = dict[str, Neighbour]


def _spelling(keys: list[str], known: list[str]) -> Floats:
    return cdist(keys, known, scorer=Indel.normalized_similarity, score_cutoff=_NEAR)


class History:
    def __init__(self, stats: AnnotationStats, kb: KnowledgeBase, idf: similarity.Idf) -> None:
        self.stats = stats
        self._kb = kb
        self._rarity = idf
        self._kind_counts: dict[tuple[str, ...], int] = {}

    @cached_property
    def entities(self) -> dict[str, Entity]:
        """Those linked so far, even if the knowledge base's copy here is too old to hold them."""
        iris = self.stats.labels()
        entities = self._kb.entities(iris)
        lacking = set(iris) - entities.keys()
        lacking -= self._kb.deprecated(list(lacking))
        for key in self.stats.keys if lacking else ():
            for iri in lacking.intersection(self.stats.links(key)):
                entities[iri] = Entity(iri, (self.stats.surface(key),))
        return entities

    @cached_property
    def _kinds(self) -> Counter[str]:
        return Counter(iri for e in self.entities.values() for iri in (*e.parents, *e.types))

    def _rarity_here(self, words: Sequence[str]) -> Floats:
        """A title such as "Captain" may be rare in the knowledge base, yet common in mentions."""
        uses = np.array([self.stats.word_uses[word] for word in words])
        return self._rarity(words) / np.sqrt(np.maximum(uses / 2, 1))

    def without(self, tally: DocumentCounts) -> "History":
        rest = History(self.stats.without(tally), self._kb, self._rarity)
        rest.entities, rest._kinds = self.entities.copy(), self._kinds.copy()
        for _, iri in tally.links:
            if iri and not rest.stats.uses(iri) and (entity := rest.entities.pop(iri, None)):
                rest._kinds.subtract((*entity.parents, *entity.types))
        return rest

    def neighbours(
        self, groups: Sequence[MentionGroup], wanted: Sequence[bool]
    ) -> list[Neighbours]:
        """Where they are not `wanted`, only a variant that the automaton found is one."""
        found: list[Neighbours] = [{} for _ in groups]
        keys, known = [group.key for group in groups], self.stats.keys
        pairs = [(n, q.resembles) for n, q in enumerate(groups) if q.resembles and q.key]
        asking = list(compress(range(len(keys)), wanted))
        if asking and known:
            asked = [keys[number] for number in asking]
            near = _spelling(list(map(sorted_words, asked)), self.stats.sorted_keys)
            for number, row in zip(asking, np.maximum(near, _spelling(asked, known)), strict=True):
                columns = np.flatnonzero(row)
                nearest = map(known.__getitem__, columns[np.argsort(-row[columns])].tolist())
                others = (k for k in nearest if k != keys[number] and self.stats.links(k))
                pairs += [(number, other) for other in islice(others, _NEIGHBOURS)]
        if not pairs:
            return found
        alike = similarity.compare(
            [keys[n] for n, _ in pairs], [k for _, k in pairs], self._rarity_here
        )
        closeness = alike[:, _ALIKE].sum(axis=1) * (1 + alike[:, _NUMBERS_AGREE])
        for row in np.argsort(closeness).tolist():
            number, other = pairs[row]
            links = self.stats.links(other)
            total = sum(links.values())
            for iri in filter(None, links):
                found[number][iri] = Neighbour(other, alike[row], links[iri] / total)
        return found

    def describe(
        self,
        groups: Sequence[MentionGroup],
        pools: Sequence[CandidateSet],
        neighbours: Sequence[Neighbours],
    ) -> Floats:
        """A row of COLUMNS for each candidate of each group."""
        entities = [match.entity for pool in pools for match in pool.matches]
        features = np.zeros((len(entities), len(COLUMNS)), np.float32)
        column = dict(zip(COLUMNS, features.T, strict=True))
        if known := self.entities:
            uses = np.array([self.stats.uses(e.iri) if e.iri in known else 0 for e in entities])
            column["entity_used"][:], column["entity_uses"][:] = uses > 0, np.log1p(uses)
            parents = np.array([self._commonest(entity.parents) for entity in entities])
            types = np.array([self._commonest(entity.types) for entity in entities])
            column["parent_used"][:] = np.log1p((parents - (uses > 0)).clip(0))
            column["type_used"][:] = np.sqrt((types - (uses > 0)).clip(0) / (len(known) + 5))
        first = 0
        for group, pool, near in zip(groups, pools, neighbours, strict=True):
            for name, iri, value in self._evidence(group, near):
                if iri in pool.rows:
                    column[name][first + pool.rows[iri]] = value
            first += len(pool.matches)
        return features

    def _commonest(self, kinds: tuple[str, ...]) -> int:
        if kinds not in self._kind_counts:
            self._kind_counts[kinds] = max((self._kinds[kind] for kind in kinds), default=0)
        return self._kind_counts[kinds]

    def _evidence(
        self, group: MentionGroup, near: Neighbours
    ) -> Iterator[tuple[str, Label, float]]:
        links = self.stats.links(group.key)
        for iri, count in links.items():
            yield "linked_before", iri, log1p(count)
            yield "link_share", iri, count / (sum(links.values()) + 0.5)
        short = self.stats.links(group.written_key) if group.abbreviated else {}
        for iri, count in short.items():
            yield "short_form_share", iri, count / (sum(short.values()) + 0.5)
        for iri, count in self.stats.rejections(group.written_key).items():
            yield "rejected", iri, log1p(count)
        for iri, (_, likeness, share) in near.items():
            for name, index in zip(_LEARNT, _ALIKE, strict=True):
                yield name, iri, likeness[index] * share
