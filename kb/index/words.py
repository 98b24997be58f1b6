"""Finds the keys that hold a text's words, in any order, inflection or spelling.

    words.trie, counts.npy     word -> names that hold it, start and end with it, write it small
    bounds.npy, postings.npy   word -> the ranks of the keys that hold it
    keys.npy, firsts.npy       rank -> key; number of words -> first rank
    spellings.trie             each word under the length and letters of its spelling

Keys are ranked by their number of words, then by prominence, so the first of a set is the best.
"""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import compress, count, islice
from operator import add, and_, itemgetter, not_
from pathlib import Path

import numpy as np
from marisa_trie import Trie
from numpy.typing import NDArray
from pyroaring import FrozenBitMap
from rapidfuzz import fuzz, process

from kb.index.files import map_array, save_trie
from kb.names.inflection import (
    LONGEST_ADDED,
    LONGEST_DROPPED,
    spelling,
    stem_length,
    without_prefix,
)

LONGEST_RUN = 40
_MOST_FORMS = 12
"""Of one length. A stem with more is no stem, but the start of many words."""
_KEYS_COMPARED = 4
"""For each that is wanted."""
_NO_RANKS = FrozenBitMap()


def build_word_index(
    keys: Trie,
    weights: NDArray[np.float32],
    whole: NDArray[np.bool_],
    lower_case: Counter[str],
    folder: Path,
) -> None:
    folder.mkdir()
    seen: dict[str, int] = {}
    held, sizes = array("i"), array("i")
    for key in map(keys.restore_key, range(len(keys))):
        split = key.split(" ")
        held.extend([seen.setdefault(word, len(seen)) for word in split])
        sizes.append(len(split))
    _, numbers = save_trie(list(seen), folder / "words.trie")
    filed = (f"{_under(len(spelt := spelling(word)))}{spelt} {word}" for word in seen)
    Trie(filed, num_tries=1).save(str(folder / "spellings.trie"))

    words, lengths = numbers[np.asarray(held)], np.asarray(sizes)
    by_rank = np.lexsort((-weights, lengths)).astype(np.int32)
    np.save(folder / "keys.npy", by_rank)
    np.save(folder / "firsts.npy", lengths[by_rank].searchsorted(np.arange(LONGEST_RUN + 2)))
    pairs = np.unique(words.astype(np.int64) << 32 | by_rank.argsort().repeat(lengths))
    holders, ranks = (pairs >> 32).astype(np.int32), pairs.astype(np.uint32)
    np.save(folder / "postings.npy", ranks)
    np.save(folder / "bounds.npy", holders.searchsorted(np.arange(len(seen) + 1)))
    ends = lengths.cumsum()[whole]
    counted = holders[whole[by_rank[ranks]]], words[ends - lengths[whole]], words[ends - 1]
    # The last row stays zero, for unknown words.
    counts = [np.bincount(some, minlength=len(seen) + 1) for some in counted]
    counts.append(np.zeros(len(seen) + 1, int))
    counts[-1][numbers] = [lower_case[word] for word in seen]
    np.save(folder / "counts.npy", np.column_stack(counts).astype(np.int32))


def _under(length: int) -> str:
    return chr(ord("0") + length)


@lru_cache(maxsize=1 << 8)
def _stems(written: int) -> list[tuple[str, int]]:
    """Where the words are filed of which one of this length may be a form; the letters shared."""
    lengths = range(written - LONGEST_ADDED, written + LONGEST_DROPPED + 1)
    stems = ((listed, stem_length(written, listed)) for listed in lengths)
    return [(_under(listed), stem) for listed, stem in stems if stem <= min(written, listed)]


def _forms(word: str, spellings: Trie) -> list[str]:
    """The indexed words of which this one may be a form."""
    spelt = spelling(word)
    starts = [f"{_under(len(one))}{one} " for one in (spelt, *map(spelling, without_prefix(word)))]
    if spelt.isalpha():
        starts += [under + spelt[:stem] for under, stem in _stems(len(spelt))]
    found = filter(None, map(spellings.keys, starts))
    return [filed.partition(" ")[2] for some in found for filed in some[:_MOST_FORMS]]


class WordIndex:
    def __init__(self, folder: Path, keys: Trie) -> None:
        self._keys = keys
        self._words = words = Trie().mmap(str(folder / "words.trie"))
        self._counts = map_array(folder / "counts.npy")
        self._by_rank = map_array(folder / "keys.npy").data
        self._firsts: list[int] = np.load(folder / "firsts.npy").tolist()
        spellings = Trie().mmap(str(folder / "spellings.trie"))
        bounds = map_array(folder / "bounds.npy").data
        postings = map_array(folder / "postings.npy").data

        firsts = self._firsts

        # A closure: a cache that refers back to the index would keep its files mapped.
        @lru_cache(maxsize=1 << 15)
        def holders(word: str) -> tuple[FrozenBitMap, int]:
            """The ranks of the keys that hold a form of it, and the first one's other words."""
            found = array("I")
            for number in {words.get(form) for form in (word, *_forms(word, spellings))} - {None}:
                found.frombytes(postings[bounds[number] : bounds[number + 1]].cast("B"))
            if not found:
                return _NO_RANKS, -1
            ranks = FrozenBitMap(found, optimize=False)
            return ranks, bisect_right(firsts, ranks.min()) - 2

        self._holders = holders

    def counts(self, words: Sequence[str]) -> NDArray[np.int32]:
        number = self._words.get
        return self._counts[[number(word, -1) for word in words]]

    def scan(self, words: Sequence[str]) -> NDArray[np.intp]:
        holders = list(map(self._holders, words))
        ranks, missing = [*map(itemgetter(0), holders), _NO_RANKS], map(itemgetter(1), holders)
        touching = list(map(FrozenBitMap.intersect, ranks, ranks[1:]))
        firsts, keys, runs = self._firsts, self._keys, array("q")
        for start in compress(count(), touching):
            shared, stop, repeated = ranks[start], start + 1, False
            while (size := stop + 1 - start) <= LONGEST_RUN:
                repeated = repeated or words[stop] in words[start:stop]
                shared, stop = shared & ranks[stop], stop + 1
                if shared.max() < firsts[size]:
                    break
                if not repeated:
                    length = bisect_right(firsts, shared.next_set_bit(firsts[size])) - 1
                    runs.extend((start, stop, length - size))
                elif " ".join(words[start:stop]) in keys:
                    runs.extend((start, stop, 0))
                if not (touching[stop - 1] and shared.intersect(ranks[stop])):
                    break
        # Noisy texts split words at will.
        apart = list(map(not_, touching))
        joined = map(
            keys.__contains__, map(add, compress(words, apart), compress(words[1:], apart))
        )
        for start in compress(compress(count(), apart), joined):
            runs.extend((start, start + 2, 0))
        alone = np.arange(len(words))[:, None] + (0, 1, 0)
        alone[:, 2] = np.fromiter(missing, np.intp)
        return np.concatenate([alone[alone[:, 2] >= 0], np.reshape(runs, (-1, 3))])

    def holding(self, key: str, limit: int, but: int | None) -> list[int]:
        """The numbers of the nearest keys that hold this one's words. Initials may be missing."""
        words = key.split(" ")[:LONGEST_RUN]
        shared = self._shared(words) or self._shared([word for word in words if len(word) > 1])
        numbers = [self._by_rank[rank] for rank in islice(shared, _KEYS_COMPARED * limit + 4)]
        if len(words) > 1 and (joined := self._keys.get("".join(words))) is not None:
            numbers.insert(0, joined)
        found = {number: self._keys.restore_key(number) for number in numbers if number != but}
        if len(found) < 2:
            return list(found)
        nearest = process.extract(key, found, scorer=fuzz.token_sort_ratio, limit=limit)
        return [number for _, _, number in nearest]

    def _shared(self, words: list[str]) -> FrozenBitMap:
        return reduce(and_, [self._holders(word)[0] for word in words] or [_NO_RANKS])
