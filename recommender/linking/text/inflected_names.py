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


_Keys = dict[str, list[tuple[str, list[str]]]]
"""Keys with their further words, by the second word's initial. A key of one word has none."""


class InflectedNameFinder:
    def __init__(self, keys: Iterable[str]) -> None:
        self._by_stem: dict[str, dict[str, list[str]]] = {}
        for key in sorted(keys):
            first = key.partition(" ")[0]
            self._by_stem.setdefault(first[:SHORTEST_STEM], {}).setdefault(first, []).append(key)
        self._starting: BoundedCache[str, _Keys] = BoundedCache(50_000)

    def find(self, words: Sequence[str]) -> list[Found]:
        """For a run that fits several keys, the nearest comes last."""
        if not (stems := self._by_stem):
            return []
        starting = {w: self._keys_from(w) for w in set(words) if w[:SHORTEST_STEM] in stems}
        found = []
        for start in compress(count(), map(starting.get, words)):
            keys, initial = (
                starting[words[start]],
                words[start + 1][0] if start + 1 < len(words) else " ",
            )
            for key, rest in keys.get("", []) + keys.get(initial, []):
                run = words[start : start + 1 + len(rest)]
                if run[1:] == rest or (
                    len(run) > len(rest) and all(map(_same_word, run[1:], rest))
                ):
                    edits = Indel.distance(" ".join(run), key)
                    found.append(Found(start, start + len(run), key, edits))
        return sorted(found, key=lambda one: -one.distance)

    def may_start(self, key: str) -> bool:
        return key[:SHORTEST_STEM] in self._by_stem

    def _keys_from(self, word: str) -> _Keys:
        if (found := self._starting.get(word)) is None:
            found = {}
            for first, keys in self._by_stem[word[:SHORTEST_STEM]].items():
                for key in keys if _same_word(word, first) else ():
                    rest = key.split(" ")[1:]
                    found.setdefault(rest[0][0] if rest else "", []).append((key, rest))
            self._starting[word] = found
        return found
