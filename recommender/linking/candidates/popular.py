"""The knowledge base's most prominent entities, which texts shorten and derive words from.

A search by spelling cannot get from "N.Y." to New York or from "Irish" to Ireland, and a search by
meaning drowns them in obscure names.
"""

import numpy as np
from rapidfuzz.distance import JaroWinkler, LCSseq
from rapidfuzz.process import extract

from kb.entity import Match
from kb.index.local import match_of
from kb.names import name_key
from kb.search import KnowledgeBase
from recommender.linking.arrays import Floats
from recommender.linking.embeddings.encoder import Vectors
from recommender.linking.embeddings.vectors import NameVectors

_COUNT = 1_000
_TAKEN = 3
_LONGEST_SHORT_FORM = 6
_PARTICLE = 3


def _spelt_within(part: str, word: str) -> bool:
    return part[0] == word[0] and LCSseq.similarity(part, word) == len(part)


def _shortens(key: str, name: str) -> bool:
    """Word by word, as in "w va" and "calif", or by initials, as in "usa". Particles may drop."""
    words = name.split(" ")
    long_words = [word for word in words if len(word) > _PARTICLE]
    return any(
        len(parts) == len(kept) and all(map(_spelt_within, parts, kept))
        for parts in (key.split(" "), key.replace(" ", ""))
        for kept in (words, long_words)
    )


class PopularEntities:
    def __init__(self, kb: KnowledgeBase) -> None:
        matches = (match_of(e, name_key(e.label), 0) for e in kb.prominent(_COUNT))
        self._matches = [match for match in matches if match.key]
        self._keys = [match.key for match in self._matches]
        self.iris = {match.entity.iri for match in self._matches}
        self._by_initial: dict[str, dict[int, str]] = {}
        for number, key in enumerate(self._keys):
            self._by_initial.setdefault(key[0], {})[number] = key
        self._vectors: Vectors | None = None
        sizes = [match.entity.size for match in self._matches if match.entity.size]
        self._large = float(np.log1p(np.median(sizes))) if sizes else 0.0

    def relative_size(self, sizes: Floats) -> Floats:
        """On one scale for populations and sitelinks. 0 where none is stated."""
        return np.where(sizes > 0, (np.log1p(sizes) - self._large).clip(-10, 6) / 3 + 1.5, 0)

    def shortened_to(self, text: str, key: str) -> list[Match]:
        letters = key.replace(" ", "")
        if not (text.isupper() or "." in text):
            return []
        if not 1 < len(letters) <= _LONGEST_SHORT_FORM or not letters.isalpha():
            return []
        same_start = self._by_initial.get(letters[0], {})
        holding = extract(
            letters, same_start, scorer=LCSseq.similarity, score_cutoff=len(letters), limit=None
        )
        fitting = sorted(number for name, _, number in holding if _shortens(key, name))
        return [self._matches[number] for number in fitting[: 3 * _TAKEN]]

    def spelt_like(self, key: str) -> list[Match]:
        near = extract(
            key, self._keys, scorer=JaroWinkler.similarity, limit=_TAKEN, score_cutoff=0.85
        )
        return [self._matches[number] for _, _, number in near]

    def meaning_like(self, vector: Vectors, names: NameVectors) -> list[Match]:
        if self._vectors is None:
            self._vectors = names.of(self._keys)
        cosines = self._vectors @ vector
        return [self._matches[n] for n in np.argsort(-cosines)[:_TAKEN] if cosines[n] > 0]
