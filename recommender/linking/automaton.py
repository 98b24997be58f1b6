"""Finds known names in a run of words, within a Levenshtein distance, in any script."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation


def distance_for_length(length: int) -> int:
    """Short names must match exactly, or they would match everything."""
    return 0 if length < 5 else 1 if length < 9 else 2


class Found(NamedTuple):
    start: int
    stop: int
    key: str
    distance: int


class LevenshteinAutomaton:
    """Accepts the strings within `distance` edits of a pattern.

    The states are held as bits: bit i of row e says that the first i characters of the pattern
    can be read with e edits. Python's integers put no bound on the pattern's length.
    """

    def __init__(self, pattern: str, distance: int) -> None:
        self.pattern = pattern
        self.distance = distance

    @cached_property
    def _places(self) -> dict[str, int]:
        places: dict[str, int] = defaultdict(int)
        for index, character in enumerate(self.pattern):
            places[character] |= 2 << index
        return places

    def prefixes(self, text: str, begin: int = 0) -> Iterator[tuple[int, int]]:
        """Each end at which text[begin:end] is accepted, with the number of edits."""
        places, accepting = self._places, 1 << len(self.pattern)
        rows = [(2 << edits) - 1 for edits in range(self.distance + 1)]
        window = text[begin : begin + len(self.pattern) + self.distance]
        for end, character in enumerate(window, begin + 1):
            matching = places.get(character, 0)
            edited = 0
            for edits, before in enumerate(rows):
                rows[edits] = after = (before << 1) & matching | edited
                edited = before | (before | after) << 1  # insert, substitute, delete
            if not after:
                return
            if after & accepting:
                yield end, next(e for e, row in enumerate(rows) if row & accepting)


class NameFinder:
    """Runs each name's automaton only where it could accept.

    A name cut into d + 1 pieces keeps one of them whole under d edits, and one Aho-Corasick pass
    finds all pieces. Spaces are ignored, since noisy texts split and join words at will.
    """

    def __init__(self, keys: Iterable[str], distance: int | None = None) -> None:
        """Without a distance, each name's length decides."""
        self._automata: dict[str, LevenshteinAutomaton] = {}
        owners: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for key in keys:
            pattern = key.replace(" ", "")
            if not pattern:
                continue
            edits = distance_for_length(len(pattern)) if distance is None else distance
            edits = min(edits, len(pattern) - 1)
            self._automata[key] = LevenshteinAutomaton(pattern, edits)
            cuts = [len(pattern) * part // (edits + 1) for part in range(edits + 2)]
            for begin, end in pairwise(cuts):
                owners[pattern[begin:end]].append((key, begin))
        self._owners = list(owners.values())
        self._pieces = AhoCorasick(list(owners), implementation=Implementation.ContiguousNFA)

    def find(self, words: Sequence[str]) -> list[Found]:
        """For each run of folded words that is near some name, the nearest name."""
        text = "".join(words)
        edges = {edge: index for index, edge in enumerate(accumulate(map(len, words), initial=0))}
        nearest: dict[tuple[int, int], tuple[int, bool, str]] = {}
        for key, begin in self._openings(text, edges):
            automaton = self._automata[key]
            for end, edits in automaton.prefixes(text, begin):
                if end in edges:
                    span = edges[begin], edges[end]
                    respaced = " ".join(words[span[0] : span[1]]) != key
                    if automaton.distance or not respaced:
                        found = edits, respaced, key
                        nearest[span] = min(found, nearest.get(span, found))
        return [
            Found(start, stop, key, max(edits, int(respaced)))
            for (start, stop), (edits, respaced, key) in sorted(nearest.items())
        ]

    def _openings(self, text: str, edges: dict[int, int]) -> set[tuple[str, int]]:
        """Each name and word start from which one of the name's pieces lies about in place."""
        openings = set()
        for piece, at, _ in self._pieces.find_matches_as_indexes(text, overlapping=True):
            for key, offset in self._owners[piece]:
                slack = self._automata[key].distance if offset else 0
                for begin in range(at - offset - slack, at - offset + slack + 1):
                    if begin in edges:
                        openings.add((key, begin))
        return openings
