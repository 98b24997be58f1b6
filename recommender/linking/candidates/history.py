"""What earlier annotations say about a knowledge base's entities."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, islice, repeat
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from kb.entity import Entity
from kb.names.forms import category_named, category_of
from recommender.linking.annotation_stats import AnnotationStats, DocumentCounts, sorted_words
from recommender.linking.arrays import Floats
from recommender.linking.candidates.candidate_sets import COLUMN, cached_key
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.text.bounded_cache import BoundedCache
from recommender.linking.text.mention_groups import MentionGroup
from recommender.linking.text.similarity import KeyPairs, spelling_features

_NEIGHBOURS = 5
_NEAR = 0.55
_BEARERS = 8
_ALIKE = [COLUMN[name] for name in ("spelling", "both_covered", "nearly_equal")]


class Neighbour(NamedTuple):
    """The most similar other string that was linked to an entity."""

    key: str
    likeness: Floats
    """A row of the spelling features."""
    share: float


Neighbours = dict[str, Neighbour]


def _spelling(keys: list[str], known: list[str]) -> Floats:
    return cdist(keys, known, scorer=Indel.normalized_similarity, score_cutoff=_NEAR)


class History:
    def __init__(self, stats: AnnotationStats, finder: CandidateFinder) -> None:
        self.stats = stats
        self.finder = finder
        self._neighbours: BoundedCache[tuple[str, str, bool], Neighbours] = BoundedCache(2_000)
        self._branch_counts: dict[tuple[str, ...], int] = {}
        self._type_counts: dict[str, Counter[tuple[str, ...]]] = {}

    def including(self, counts: DocumentCounts) -> "History":
        stats = self.stats.including(counts)
        return self if stats is self.stats else History(stats, self.finder)

    def without(self, counts: DocumentCounts) -> "History":
        rest = History(self.stats.without(counts), self.finder)
        rest.entities, rest._branches = self.entities.copy(), self._branches.copy()
        rest.unknown_ids, rest._by_word = self.unknown_ids, self._by_word
        for _, iri in counts.links:
            if iri and not rest.stats.uses(iri) and (entity := rest.entities.pop(iri, None)):
                rest._branches.subtract((*entity.parents, *entity.types))
        return rest

    @cached_property
    def _listed(self) -> dict[str, Entity]:
        return self.finder.kb.entities(self.stats.labels()) if self.finder.kb else {}

    @cached_property
    def unknown_ids(self) -> set[str]:
        """Linked to, but not in the knowledge base: dead, or too new for its copy here."""
        if self.finder.kb is None:
            return set()
        lacking = set(self.stats.labels()) - self._listed.keys()
        return lacking - self.finder.kb.deprecated(list(lacking))

    @cached_property
    def entities(self) -> dict[str, Entity]:
        """Those linked so far. An unknown id is named as its mention was."""
        entities = dict(self._listed)
        for key in self.stats.keys if self.unknown_ids else ():
            for iri in self.unknown_ids.intersection(self.stats.links(key)):
                entities[iri] = Entity(iri, (self.stats.surface(key),))
        return entities

    @cached_property
    def _branches(self) -> Counter[str]:
        return Counter(iri for e in self.entities.values() for iri in (*e.parents, *e.types))

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        by_word: dict[str, list[str]] = {}
        for iri, entity in self._listed.items():
            for word in cached_key(entity.label).split(" "):
                by_word.setdefault(word, []).append(iri)
        return by_word

    def has_linked(self, key: str) -> bool:
        return not self.entities.keys().isdisjoint(self.stats.links(key))

    def bearers(self, word: str) -> list[Entity]:
        """The most used entities with that word in their label."""
        iris = [iri for iri in self._by_word.get(word, ()) if iri in self.entities]
        iris.sort(key=lambda iri: (-self.stats.uses(iri), iri))
        return [self.entities[iri] for iri in iris[:_BEARERS]]

    def commonest(self, branches: tuple[str, ...]) -> int:
        """The most linked entities that any of these parents or types has."""
        if branches not in self._branch_counts:
            self._branch_counts[branches] = max(
                map(self._branches.__getitem__, branches), default=0
            )
        return self._branch_counts[branches]

    def type_share(self, span_type: str, entity: Entity) -> float:
        """How likely a span of that type is to mean an entity of this one's types."""
        if span_type not in self._type_counts:
            counts: Counter[tuple[str, ...]] = Counter()
            for label in self.entities.keys() & self.stats.typed(span_type).keys():
                counts[self.entities[label].types] += 1
            self._type_counts[span_type] = counts
        counts = self._type_counts[span_type]
        wanted, actual = category_named(span_type), category_of(entity)
        expected = 0.5 if not (wanted and actual) else 0.95 if wanted is actual else 0.02
        alike = sum(n for types, n in counts.items() if not set(types).isdisjoint(entity.types))
        return (alike + 2 * expected) / (counts.total() + 2) if entity.types else expected

    def _idf(self, words: Sequence[str]) -> Floats:
        """A title such as "Captain" may be rare in the knowledge base, yet common in mentions."""
        uses = np.fromiter(map(self.stats.word_uses.get, words, repeat(0)), float)
        return self.finder.idf(words) / np.sqrt(np.maximum(uses / 2, 1))

    def neighbours(
        self, groups: Sequence[MentionGroup], wanted: Sequence[bool]
    ) -> list[Neighbours]:
        """Where they are not `wanted`, only the variant that the detector found is one."""
        asked = [(g.key, g.resembles, more) for g, more in zip(groups, wanted, strict=True)]
        found = {one: self._neighbours.get(one) if one[1] or one[2] else {} for one in asked}
        if new := [one for one, near in found.items() if near is None]:
            answers = self._find_neighbours(*zip(*new, strict=True))
            found |= zip(new, answers, strict=True)
            self._neighbours.add(new, answers)
        return [found[one] or {} for one in asked]

    def _find_neighbours(
        self, keys: Sequence[str], variants: Sequence[str], wanted: Sequence[bool]
    ) -> list[Neighbours]:
        found: list[Neighbours] = [{} for _ in keys]
        known, asking = self.stats.keys, list(compress(range(len(keys)), wanted))
        pairs = [(n, variant) for n, variant in enumerate(variants) if variant and keys[n]]
        if asking and known:
            asked = [keys[number] for number in asking]
            near = _spelling(list(map(sorted_words, asked)), self.stats.sorted_keys)
            for number, row in zip(asking, np.maximum(near, _spelling(asked, known)), strict=True):
                columns = np.flatnonzero(row)
                order = columns[np.argsort(-row[columns], kind="stable")].tolist()
                nearest = map(known.__getitem__, order)
                others = (k for k in nearest if k != keys[number] and self.stats.links(k))
                pairs += [(number, other) for other in islice(others, _NEIGHBOURS)]
        if not pairs:
            return found
        compared = KeyPairs([keys[n] for n, _ in pairs], [k for _, k in pairs], self._idf)
        alike = spelling_features(compared, len(pairs))
        closeness = alike[:, _ALIKE].sum(axis=1) * (1 + alike[:, COLUMN["numbers_agree"]])
        for row in np.argsort(closeness, kind="stable").tolist():
            number, other = pairs[row]
            links = self.stats.links(other)
            total = sum(links.values())
            for iri in filter(None, links):
                found[number][iri] = Neighbour(other, alike[row], links[iri] / total)
        return found
