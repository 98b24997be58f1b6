"""Which entities were linked in the earlier passages that are most like this one.

Texts from one source or on one subject share their names, so a "Paris" is likely to be the same
Paris as in the letters that mention the same people.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress
from math import log, sqrt

import numpy as np
from msgspec import Struct

from kb.entity import Entity
from recommender.linking.arrays import Floats
from recommender.linking.text.passages import LOWER, Passage

_NEAREST = 15


def _names(passage: Passage) -> set[str]:
    return set(compress(passage.folded, passage.case != LOWER)) - {""}


class Votes:
    def __init__(self) -> None:
        self.entities: dict[str, float] = defaultdict(float)
        self.kin: dict[str, float] = defaultdict(float)
        self.nearest: dict[str, float] = {}


class SimilarPassageIndex(Struct, dict=True):
    passages_with: dict[str, list[int]] = {}
    entities: list[list[str]] = []
    kin: list[list[str]] = []
    """For each passage: its entities and their parents."""

    @classmethod
    def of(cls, passages: Sequence[Passage], known: Mapping[str, Entity]) -> "SimilarPassageIndex":
        found = cls()
        for number, passage in enumerate(passages):
            for word in sorted(_names(passage)):
                found.passages_with.setdefault(word, []).append(number)
            iris = {iri for a in passage.annotations for iri in a.labels if iri in known}
            found.entities.append(sorted(iris))
            found.kin.append(sorted(iris.union(*(known[iri].parents for iri in iris))))
        return found

    def _weight(self, word: str) -> float:
        return (
            1 + log((1 + len(self.entities)) / (1 + len(self.passages_with.get(word, ()))))
        ) ** 2

    @cached_property
    def _lengths(self) -> Floats:
        sizes = np.fromiter(map(len, self.passages_with.values()), np.intp)
        numbers = np.fromiter(chain.from_iterable(self.passages_with.values()), np.intp)
        weights = np.fromiter(map(self._weight, self.passages_with), float).repeat(sizes)
        return np.sqrt(np.bincount(numbers, weights, len(self.entities)))

    def votes(self, passage: Passage, linked: Container[str], itself: int | None = None) -> Votes:
        """Weighted by the cosine of TF-IDF vectors. Only entities that are still linked count."""
        if not self.entities:
            return Votes()
        votes, names = Votes(), _names(passage)
        shared = np.zeros(len(self.entities))
        for word in sorted(names & self.passages_with.keys()):
            shared[self.passages_with[word]] += self._weight(word)
        if itself is not None:
            shared[itself] = 0
        length = sqrt(sum(map(self._weight, sorted(names))))
        cosines = shared / (self._lengths * length + 1e-9)
        nearest = np.argsort(cosines)[-_NEAREST:]
        total = float((cosines[nearest] ** 3).sum()) + 0.002
        for number in nearest[cosines[nearest] > 0].tolist():
            entities = [iri for iri in self.entities[number] if iri in linked]
            cosine = float(cosines[number])
            votes.nearest |= dict.fromkeys(entities, cosine)
            vote = cosine**3 / total
            for tally, iris in ((votes.entities, entities), (votes.kin, self.kin[number])):
                for iri in iris:
                    tally[iri] += vote
        return votes
