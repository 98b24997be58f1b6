"""What earlier annotations say about a question's candidates."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import log1p
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from kb.entity import Entity
from kb.search import KnowledgeBase
from recommender.linking import similarity
from recommender.linking.memory import Memory, Tally, sorted_words
from recommender.linking.questions import Question
from recommender.linking.scorer import Floats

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

_NEIGHBOURS = 6
_NEAR = 0.55
_ALIKE = [similarity.COLUMNS.index(c) for c in ("spelling", "both_covered", "nearly_equal")]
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


class Experience:
    def __init__(self, memory: Memory, kb: KnowledgeBase, rarity: similarity.Rarity) -> None:
        self.memory = memory
        self._kb = kb
        self._rarity = rarity

    @cached_property
    def entities(self) -> dict[str, Entity]:
        """Those linked so far, even if the knowledge base's copy here is too old to hold them."""
        iris = self.memory.labels()
        entities = self._kb.entities(iris)
        lacking = set(iris) - entities.keys()
        lacking -= self._kb.deprecated(list(lacking))
        for key in self.memory.keys if lacking else ():
            for iri in lacking.intersection(self.memory.links(key)):
                entities[iri] = Entity(iri, (self.memory.surface(key),))
        return entities

    @cached_property
    def _kinds(self) -> Counter[str]:
        return Counter(iri for e in self.entities.values() for iri in (*e.parents, *e.types))

    def _rarity_here(self, words: Sequence[str]) -> Floats:
        """A title such as "Captain" may be rare in the knowledge base, yet common in mentions."""
        uses = np.array([self.memory.word_uses[word] for word in words])
        return self._rarity(words) / np.sqrt(np.maximum(uses / 2, 1))

    def without(self, tally: Tally) -> "Experience":
        rest = Experience(self.memory.without(tally), self._kb, self._rarity)
        rest.entities, rest._kinds = self.entities.copy(), self._kinds.copy()
        for _, iri in tally.links:
            if iri and not rest.memory.uses(iri) and (entity := rest.entities.pop(iri, None)):
                rest._kinds.subtract((*entity.parents, *entity.types))
        return rest

    def neighbours(self, questions: Sequence[Question]) -> list[Neighbours]:
        known = self.memory.keys
        found: list[Neighbours] = [{} for _ in questions]
        if not known or not questions:
            return found
        keys = [question.key for question in questions]
        near = np.maximum(
            _spelling(keys, known),
            _spelling(list(map(sorted_words, keys)), self.memory.sorted_keys),
        )
        pairs = []
        for number, (key, row) in enumerate(zip(keys, near, strict=True)):
            columns = np.flatnonzero(row)
            nearest = (known[c] for c in columns[np.argsort(-row[columns])[: 3 * _NEIGHBOURS]])
            others = [other for other in nearest if other != key and self.memory.links(other)]
            pairs += [(number, other) for other in others[:_NEIGHBOURS]]
        alike = similarity.compare(
            [keys[n] for n, _ in pairs], [k for _, k in pairs], self._rarity_here
        )
        closeness = alike[:, _ALIKE].sum(axis=1) * (1 + alike[:, _NUMBERS_AGREE])
        for row in np.argsort(closeness).tolist():
            number, other = pairs[row]
            links = self.memory.links(other)
            total = sum(links.values())
            for iri in filter(None, links):
                found[number][iri] = Neighbour(other, alike[row], links[iri] / total)
        return found

    def describe(
        self, question: Question, entities: Sequence[Entity], neighbours: Neighbours
    ) -> Floats:
        """A row of COLUMNS for each entity."""
        if not self.memory.keys and not self.memory.rejections(question.written_key):
            return np.zeros((len(entities), len(COLUMNS)), np.float32)
        links = self.memory.links(question.key)
        short = self.memory.links(question.written_key) if question.abbreviated else {}
        rejections = self.memory.rejections(question.written_key)
        total, short_total = sum(links.values()) + 0.5, sum(short.values()) + 0.5
        kinds, distinct = self._kinds.get, len(self.entities) + 5
        rows = []
        for entity in entities:
            iri = entity.iri
            uses = self.memory.uses(iri) if iri in self.entities else 0
            own, near = uses > 0, neighbours.get(iri)
            parents = max([kinds(parent, 0) - own for parent in entity.parents], default=0)
            types = max([kinds(kind, 0) - own for kind in entity.types], default=0)
            rows.append(
                (
                    log1p(links.get(iri, 0)),
                    links.get(iri, 0) / total,
                    short.get(iri, 0) / short_total,
                    own,
                    log1p(uses),
                    *(near.likeness[_ALIKE] * near.share if near else (0, 0, 0)),
                    log1p(parents),
                    (types / distinct) ** 0.5,
                    log1p(rejections.get(iri, 0)),
                )
            )
        return np.array(rows, np.float32).reshape(-1, len(COLUMNS))
