"""Finds annotated strings in another inflection, which may lie many edits away."""

from collections.abc import Iterable, Sequence
from itertools import compress, count

from rapidfuzz.distance import Indel

from kb.names.inflection import SHORTEST_STEM, inflects
from recommender.linking.text.automaton import Found
from recommender.linking.text.bounded_cache import BoundedCache

_RELATED, _ALIKE = 0.6, 0.8


def _same_word(written: str, known: str) -> bool:
    """Some languages also shift a letter of the stem: Vídeň, Vídni."""
    alike = Indel.normalized_similarity(written, known)
    if alike < _RELATED:
        return False
    return (alike >= _ALIKE and written[:3] == known[:3]) or inflects(written, known)


class InflectedNameFinder:
    def __init__(self, keys: Iterable[str]) -> None:
        self._by_first: dict[str, list[tuple[str, list[str]]]] = {}
        for key in sorted(keys):
            first, *rest = key.split(" ")
            self._by_first.setdefault(first, []).append((key, rest))
        self._by_stem: dict[str, list[str]] = {}
        for first in self._by_first:
            self._by_stem.setdefault(first[:SHORTEST_STEM], []).append(first)
        self._starting: BoundedCache[str, list[tuple[str, list[str]]]] = BoundedCache(50_000)

    def find(self, words: Sequence[str]) -> list[Found]:
        """For a run that fits several keys, the nearest comes last."""
        starting = {w: self._keys_from(w) for w in set(words) if w[:SHORTEST_STEM] in self._by_stem}
        found = []
        for start in compress(count(), map(starting.get, words)):
            for key, rest in starting[words[start]]:
                run = words[start : start + 1 + len(rest)]
                if not rest or (
                    len(run) > len(rest)
                    and run[1][:1] == rest[0][:1]
                    and all(map(_same_word, run[1:], rest))
                ):
                    edits = Indel.distance(" ".join(run), key)
                    found.append(Found(start, start + len(run), key, edits))
        return sorted(found, key=lambda one: -one.distance)

    def may_start(self, key: str) -> bool:
        return key[:SHORTEST_STEM] in self._by_stem

    def _keys_from(self, word: str) -> list[tuple[str, list[str]]]:
        if (keys := self._starting.get(word)) is None:
            firsts = (one for one in self._by_stem[word[:SHORTEST_STEM]] if _same_word(word, one))
            keys = self._starting[word] = [key for one in firsts for key in self._by_first[one]]
        return keys
