"""The knowledge base's most prominent entities, which texts shorten and derive words from.

A search by spelling cannot get from "N.Y." to New York or from "Irish" to Ireland, and a search by
meaning drowns them in obscure names.
"""

import re
from bisect import bisect_right
from itertools import accumulate

import numpy as np
from rapidfuzz.distance import JaroWinkler
from rapidfuzz.process import extract

from kb.entity import Match
from kb.names import name_key
from kb.search import KnowledgeBase
from recommender.linking.encoder import Vectors
from recommender.linking.vectors import NameVectors

_COUNT = 1_000
_TAKEN = 3
_LONGEST_SHORT_FORM = 6
_PARTICLES = r"(?: [^ \n]{1,3})* "


def shortened_from(key: str) -> re.Pattern[str] | None:
    """Matches the keys that this one could shorten: "w va", "calif" or "usa"."""
    letters = key.replace(" ", "")
    if not 1 < len(letters) <= _LONGEST_SHORT_FORM or not letters.isalpha():
        return None
    rest = r"[^ \n]*"
    by_word = _PARTICLES.join(rest.join(word) + rest for word in key.split(" "))
    by_initial = _PARTICLES.join(letter + rest for letter in letters)
    return re.compile(f"^(?:{by_word}|{by_initial})$", re.MULTILINE)


class Landmarks:
    def __init__(self, kb: KnowledgeBase) -> None:
        matches = (Match(e, e.label, name_key(e.label), True) for e in kb.prominent(_COUNT))
        self._matches = [match for match in matches if match.key]
        self._keys = [match.key for match in self._matches]
        self.iris = {match.entity.iri for match in self._matches}
        self._lines = "\n".join(self._keys)
        self._line_starts = list(accumulate(len(key) + 1 for key in self._keys))
        self._vectors: Vectors | None = None

    def shortened_to(self, key: str) -> list[Match]:
        pattern = shortened_from(key) if self._keys else None
        found = pattern.finditer(self._lines) if pattern else ()
        return [self._matches[bisect_right(self._line_starts, m.start())] for m in found][
            : 3 * _TAKEN
        ]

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
