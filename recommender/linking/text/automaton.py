"""Finds known names in a run of words, within a Levenshtein distance, in any script.

The automaton is the universal one of Schulz and Mihov (2002). It reads, for each character of
the text, only which of the five nearest characters of the name equal it, so one table serves
every name, of any length and alphabet.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.compiled import compiled_for, inlined, reads
from recommender.linking.arrays import Ints, ranges

_MOST_EDITS = 2
_BAND = 2 * _MOST_EDITS + 1
_TOO_MANY = _MOST_EDITS + 1
_GAP = " " * _BAND
"""Equals nothing in a text without spaces."""
_HASHED = 5
_BUCKETS, _MULTIPLIER = 1 << 15, 1_021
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
    """The transitions, and each state's edits for the five nearest prefixes, then their least."""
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
    return np.reshape(transitions, (len(states), -1)), np.array(
        [(*one, min(one)) for one in states]
    )


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


class NameFinder:
    """Starts the automaton only where a name could be accepted.

    A name cut into d + 1 pieces keeps one of them whole under d edits, and the pieces are found by
    a hash of their first letters. Spaces are ignored, since noisy texts split and join words at
    will.
    """

    def __init__(self, keys: Iterable[str], distance: int | None = None) -> None:
        """Without a distance, each name's length decides."""
        self._keys = list(filter(None, keys))
        names = [key.replace(" ", "") for key in self._keys]
        lengths = np.fromiter(map(len, names), np.intp)
        allowed = [
            distance_for_length(n) if distance is None else distance for n in lengths.tolist()
        ]
        edits = np.minimum(np.array(allowed, np.intp), lengths - 1)
        self._letters = _code_points(_GAP.join(["", *names, ""]))
        firsts = (lengths + len(_GAP)).cumsum() - lengths
        self._names = np.column_stack([firsts, lengths, edits])

        owners = np.arange(len(names)).repeat(edits + 1)
        parts = ranges(np.zeros_like(edits), edits + 1)
        offsets, ends = ((parts + k) * lengths[owners] // (edits[owners] + 1) for k in (0, 1))
        buckets = np.zeros_like(owners)
        for at in range(_HASHED):
            longer = _with_letter(buckets, self._letters[firsts[owners] + offsets + at])
            buckets = np.where(offsets + at < ends, longer, buckets)
        self._pieces = np.column_stack([owners, offsets, ends - offsets])[buckets.argsort()]
        self._bounds = np.append(0, np.bincount(buckets, minlength=_BUCKETS).cumsum()).astype("i4")

    def find(self, words: Sequence[str]) -> list[Found]:
        """For each run of folded words that is near some name, the nearest name."""
        text = _code_points("".join(words) + "\0" * _HASHED)
        word_at = np.full(len(text), -1)
        word_at[0] = 0
        word_at[np.fromiter(map(len, words), np.intp).cumsum()] = np.arange(1, len(words) + 1)
        index = self._letters, self._names, self._pieces, self._bounds
        nearest: dict[tuple[int, int], tuple[int, bool, str]] = {}
        accepted = set(_accepted(text, word_at, *index, *_automaton()))
        for name, start, stop, count, allowed in accepted:
            key = self._keys[name]
            respaced = not count and " ".join(words[start:stop]) != key
            if allowed or not respaced:
                found = count, respaced, key
                nearest[start, stop] = min(found, nearest.get((start, stop), found))
        return [
            Found(start, stop, key, count + respaced)
            for (start, stop), (count, respaced, key) in sorted(nearest.items())
        ]


@inlined
def _with_letter(bucket: Any, letter: Any) -> Any:
    return (bucket * _MULTIPLIER + letter) & (_BUCKETS - 1)


@inlined
def _equal(letters: NDArray[np.uint32], at: int, letter: int) -> int:
    """A bit for each of the five letters around that place."""
    bits = 0
    for near in range(at - _MOST_EDITS, at + _MOST_EDITS + 1):
        bits = 2 * bits + (letters[near] == letter)
    return bits


@compiled_for(
    reads(np.uint32),
    reads(np.intp),
    reads(np.uint32),
    reads(np.intp, 2),
    reads(np.intp, 2),
    reads(np.int32),
    reads(np.intp, 2),
    reads(np.intp, 2),
)
def _accepted(
    text: NDArray[np.uint32],
    word_at: Ints,
    letters: NDArray[np.uint32],
    names: Ints,
    pieces: Ints,
    bounds: NDArray[np.int32],
    transitions: Ints,
    edits_of: Ints,
) -> list[tuple[int, int, int, int, int]]:
    """The name, start, stop, edits and allowed edits of each accepted run, once per piece."""
    accepted = []
    for at in range(len(text) - _HASHED):
        bucket = 0
        for hashed in range(1, _HASHED + 1):
            bucket = _with_letter(bucket, text[at + hashed - 1])
            for piece in range(bounds[bucket], bounds[bucket + 1]):
                name, offset, size = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
                first, length, allowed = names[name, 0], names[name, 1], names[name, 2]
                if min(size, _HASHED) != hashed or letters[first + offset] != text[at]:
                    continue
                slack = allowed if offset else 0
                for begin in range(max(at - offset - slack, 0), min(at - offset + slack, at) + 1):
                    start, state = word_at[begin], 0
                    if start < 0:
                        continue
                    for step in range(min(length + allowed, len(text) - _HASHED - begin)):
                        equal = _equal(letters, first + step, text[begin + step])
                        state = transitions[state, equal]
                        if edits_of[state, _BAND] > allowed:
                            break
                        stop, unread = word_at[begin + step + 1], length - step - 1
                        if stop >= 0 and unread <= _MOST_EDITS:
                            edits = edits_of[state, unread + _MOST_EDITS]
                            if edits <= allowed:
                                accepted.append((name, start, stop, edits, allowed))
    return accepted
