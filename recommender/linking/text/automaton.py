"""Finds known names in a run of words, within a Levenshtein distance, in any script.

The automaton is the universal one of Schulz and Mihov (2002). It reads, for each character of
the text, only which of the five nearest characters of the name equal it, so one table serves
every name, of any length and alphabet, and thousands of runs advance together as arrays.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from recommender.linking.arrays import Ints, ranges

_MOST_EDITS = 2
_BAND = 2 * _MOST_EDITS + 1
_TOO_MANY = _MOST_EDITS + 1
_STRIDE = 6
_ACRONYM = 5
SHORT_NAME = 3


def distance_for_length(length: int) -> int:
    """Short names must match exactly, or they would match everything."""
    return 0 if length < 5 else 1 if length < 9 else 2


def could_be(surface: str, known: str, distance: int) -> bool:
    """Case tells "US" from "us", "AIDS" from "aids", and "Clare" from a misspelt "care"."""
    if len(surface) <= SHORT_NAME or (len(known) <= _ACRONYM and known.isupper()):
        return surface == known or surface == known[0].upper() + known[1:]
    return not distance or not (surface.islower() and known[0].isupper() and len(known) < 9)


class Found(NamedTuple):
    start: int
    stop: int
    key: str
    distance: int


@cache
def _automaton() -> tuple[Ints, Ints]:
    """The transitions, and each state's edit counts for the five nearest prefixes of the name."""
    states = [(*[_TOO_MANY] * _MOST_EDITS, *range(_TOO_MANY))]
    numbers = {states[0]: 0}
    transitions = []
    for state in states:
        for equal in product((0, 1), repeat=_BAND):
            edits = [_TOO_MANY]
            for same, here, ahead in zip(equal, state, (*state[1:], _TOO_MANY), strict=True):
                edits.append(min(here + 1 - same, ahead + 1, edits[-1] + 1, _TOO_MANY))
            if (following := tuple(edits[1:])) not in numbers:
                numbers[following] = len(states)
                states.append(following)
            transitions.append(numbers[following])
    return np.reshape(transitions, (len(states), -1)), np.array(states)


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


class NameFinder:
    """Starts the automaton only where a name could be accepted.

    A name cut into d + 1 pieces keeps one of them whole under d edits, and one Aho-Corasick pass
    finds all pieces. Spaces are ignored, since noisy texts split and join words at will.
    """

    def __init__(self, keys: Iterable[str], distance: int | None = None) -> None:
        """Without a distance, each name's length decides."""
        self._keys = list(filter(None, keys))
        names = [key.replace(" ", "") for key in self._keys]
        self._lengths = lengths = np.fromiter(map(len, names), np.intp)
        allowed = [
            distance_for_length(n) if distance is None else distance for n in lengths.tolist()
        ]
        self._edits = np.minimum(np.array(allowed, np.intp), lengths - 1)
        gap = " " * (_BAND + _STRIDE)  # equals nothing in a text without spaces
        self._letters = sliding_window_view(_code_points(gap.join(["", *names, gap])), _BAND)
        self._firsts = (lengths + len(gap)).cumsum() - lengths - _MOST_EDITS

        counts = self._edits + 1
        self._owners = owners = np.arange(len(names)).repeat(counts)
        parts = ranges(np.zeros_like(counts), counts)
        self._offsets, ends = ((parts + k) * lengths[owners] // counts[owners] for k in (0, 1))
        cuts = zip(owners.tolist(), self._offsets.tolist(), ends.tolist(), strict=True)
        numbers: dict[str, int] = {}
        pieces = np.array(
            [numbers.setdefault(names[n][a:b], len(numbers)) for n, a, b in cuts], int
        )
        self._by_piece, self._piece_sizes = pieces.argsort(), np.bincount(pieces)
        self._pieces = AhoCorasick(list(numbers), implementation=Implementation.NoncontiguousNFA)

    def find(self, words: Sequence[str]) -> list[Found]:
        """For each run of folded words that is near some name, the nearest name."""
        text = "".join(words)
        word_at = np.full(len(text) + _BAND + _STRIDE, -1)
        word_at[np.cumsum([0, *map(len, words)])] = np.arange(len(words) + 1)
        names, begins, ends, edits = self._accepted(text, word_at, *self._openings(text, word_at))
        nearest: dict[tuple[int, int], tuple[int, bool, str]] = {}
        columns = (names, word_at[begins], word_at[ends], edits, self._edits[names])
        for name, start, stop, count, allowed in np.column_stack(columns).tolist():
            key = self._keys[name]
            respaced = not count and " ".join(words[start:stop]) != key
            if allowed or not respaced:
                found = count, respaced, key
                nearest[start, stop] = min(found, nearest.get((start, stop), found))
        return [
            Found(start, stop, key, count + respaced)
            for (start, stop), (count, respaced, key) in sorted(nearest.items())
        ]

    def _openings(self, text: str, word_at: Ints) -> tuple[Ints, Ints]:
        """Each name and word start from which one of the name's pieces lies about in place."""
        hits = self._pieces.find_matches_as_indexes(text, overlapping=True)
        piece, at, _ = np.fromiter(chain.from_iterable(hits), np.intp).reshape(-1, 3).T
        sizes = self._piece_sizes[piece]
        rows = self._by_piece[ranges(self._piece_sizes.cumsum()[piece] - sizes, sizes)]
        names, offsets = self._owners[rows], self._offsets[rows]
        slack = self._edits[names] * (offsets > 0)
        begins = ranges(at.repeat(sizes) - offsets - slack, 2 * slack + 1)
        fits = (begins >= 0) & (word_at[begins.clip(0)] >= 0)
        openings = names.repeat(2 * slack + 1)[fits] * len(word_at) + begins[fits]
        return np.divmod(np.unique(openings), len(word_at))

    def _accepted(self, text: str, word_at: Ints, names: Ints, begins: Ints) -> Ints:
        """Rows: name, begin, end and edits, wherever a run accepts at the end of a word."""
        transitions, edits_of = _automaton()
        fewest, bits = edits_of.min(axis=1), 1 << np.arange(_BAND, dtype=np.uint8)[::-1]
        letters = _code_points(text + "\0" * (_BAND + _STRIDE))
        accepted, states = [np.empty((4, 0), np.intp)], np.zeros(len(names), np.intp)
        steps = np.arange(_STRIDE)[:, None]
        while len(names):
            equal = self._letters[self._firsts[names] + steps] == letters[begins + steps, None]
            visited = np.empty(equal.shape[:2], np.intp)
            for number, symbols in enumerate(equal.view(np.uint8) @ bits):
                visited[number] = states = transitions[states, symbols]
            unread = self._lengths[names] - steps - 1
            step, run = np.nonzero(
                (abs(unread) <= _MOST_EDITS) & (word_at[begins + steps + 1] >= 0)
            )
            edits = edits_of[visited[step, run], unread[step, run] + _MOST_EDITS]
            found = np.stack([names[run], begins[run], begins[run] + steps[step, 0] + 1, edits])
            accepted.append(found[:, edits <= self._edits[names[run]]])
            alive = (fewest[states] <= self._edits[names]) & (unread[-1] > -_MOST_EDITS)
            names, begins, states, steps = (
                names[alive],
                begins[alive],
                states[alive],
                steps + _STRIDE,
            )
        return np.concatenate(accepted, axis=1)
