"""Which entities were linked in the earlier passages that are most like this one.

Texts from one source or on one subject share their names, so a "Paris" is likely to be the same
Paris as in the letters that mention the same people.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from itertools import chain
from math import log, sqrt

import numpy as np
from msgspec import Struct

from kb.entity import Entity
from recommender.linking.arrays import Floats
from recommender.linking.text.passages import Passage
from recommender.linking.text.vocabulary import LOWER

_NEAREST = 15


def _names(passage: Passage) -> set[str]:
    words, word_at = passage.vocabulary.words, passage.vocabulary.word_at
    return set(map(words.__getitem__, word_at[passage.case != LOWER].tolist())) - {""}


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

    @cached_property
    def _weights(self) -> dict[str, float]:
        """Squared IDF. The empty word stands for any that no passage has."""
        counts = {word: len(some) for word, some in self.passages_with.items()} | {"": 0}
        total = 1 + len(self.entities)
        return {word: (1 + log(total / (1 + count))) ** 2 for word, count in counts.items()}

    def _summed(self, words: Sequence[str]) -> Floats:
        """For each passage, the weights of those of the words that it has."""
        lists = [self.passages_with[word] for word in words]
        weights = np.repeat([self._weights[word] for word in words], list(map(len, lists)) or 0)
        numbers = np.fromiter(chain.from_iterable(lists), np.intp)
        return np.bincount(numbers, weights, len(self.entities)).astype(float)

    @cached_property
    def _lengths(self) -> Floats:
        return np.sqrt(self._summed(list(self.passages_with)))

    def votes(self, passage: Passage, linked: Container[str], itself: int | None = None) -> Votes:
        """Weighted by the cosine of TF-IDF vectors. Only entities that are still linked count."""
        if not self.entities:
            return Votes()
        votes, names = Votes(), _names(passage)
        known = sorted(names & self.passages_with.keys())
        shared = self._summed(known)
        if itself is not None:
            shared[itself] = 0
        length = sqrt(sum(map(self._weights.__getitem__, known + [""] * (len(names) - len(known)))))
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
