"""Finds annotated strings in another inflection, which may lie many edits away."""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Indel

from kb.names.inflection import SHORTEST_STEM, inflects
from recommender.linking.text.automaton import Found

_ALIKE = 0.8
_CACHED_WORDS = 50_000


def _same_word(written: str, known: str) -> bool:
    """Some languages also shift a letter of the stem: Vídeň, Vídni."""
    return (
        written == known
        or inflects(written, known)
        or (written[:3] == known[:3] and Indel.normalized_similarity(written, known) >= _ALIKE)
    )


class InflectedNameFinder:
    def __init__(self, keys: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = {}
        for key in sorted(keys):
            self._by_stem.setdefault(key[:SHORTEST_STEM], []).append(key)
        self._starting: dict[str, list[tuple[str, list[str]]]] = {}

    def find(self, words: Sequence[str]) -> list[Found]:
        """For a run that fits several keys, the nearest comes last."""
        if len(self._starting) > _CACHED_WORDS:
            self._starting = {}
        found = []
        for start, word in enumerate(words):
            if word[:SHORTEST_STEM] not in self._by_stem:
                continue
            for key, rest in self._keys_from(word):
                stop = start + 1 + len(rest)
                if stop <= len(words) and all(map(_same_word, words[start + 1 : stop], rest)):
                    edits = Indel.distance(" ".join(words[start:stop]), key)
                    found.append(Found(start, stop, key, edits))
        return sorted(found, key=lambda one: -one.distance)

    def _keys_from(self, word: str) -> list[tuple[str, list[str]]]:
        if (keys := self._starting.get(word)) is None:
            split = ((key, *key.split(" ")) for key in self._by_stem[word[:SHORTEST_STEM]])
            keys = [(key, rest) for key, first, *rest in split if _same_word(word, first)]
            self._starting[word] = keys
        return keys
