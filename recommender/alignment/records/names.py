"""What the names of two nodes say about them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, count
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.pairs import distinct_pairs, listed_pairs, pair_keys
from recommender.alignment.propagation.kernels import Rows
from recommender.alignment.records import spelling
from recommender.alignment.records.spelling import CODE, MOST_WORDS, NUMBER, SUMS, WORD, Lexicon
from recommender.alignment.records.terms import Vectors, count_grams
from recommender.alignment.records.texts import Texts

_SHORTLIST = 8
# Beside the names that found each other, a pair's first few are compared each with each.
_CROSSED = 3
_PAIRS_AT_ONCE = 1 << 16
_NUMERALS = (
    "i first|ii second|iii third|iv fourth|v fifth|vi sixth|vii seventh|viii eighth|ix ninth"
)


class NamePairs(NamedTuple):
    """For each pair of nodes, the two of their names that are most alike."""

    nodes: np.ndarray
    names: np.ndarray
    cosines: np.ndarray
    alike: np.ndarray
    """How many of their pairs of names are nearly equal."""

    def where(self, kept: np.ndarray | slice) -> "NamePairs":
        return NamePairs(*(part[kept] for part in self))


class Names:
    def __init__(self, sides: Sequence[Texts]) -> None:
        self._starts = [np.cumsum([0, *map(len, side.names)]) for side in sides]
        self._owners = [np.repeat(np.arange(len(s) - 1), np.diff(s)) for s in self._starts]
        self._preferred = [
            np.arange(len(owners)) - starts[owners] < side.label_counts[owners]
            for side, owners, starts in zip(sides, self._owners, self._starts, strict=True)
        ]
        keys = [list(chain.from_iterable(side.names)) for side in sides]
        self._vectors = Vectors([count_grams(side) for side in keys])
        numbers: dict[str, int] = {}
        for key in chain(*keys):
            for word in key.split():
                numbers.setdefault(word, len(numbers))
        self._words = tuple(_rows(side, numbers, MOST_WORDS) for side in keys)
        self._contexts = tuple(_word_sets(side.contexts(), numbers) for side in sides)
        own = [_word_sets(map(" ".join, side.names), numbers).columns for side in sides]
        holders = np.bincount(np.concatenate(own), minlength=len(numbers))
        size = sum(len(side.names) for side in sides)
        self._lexicon = _lexicon(numbers, holders, size, _synonyms(sides, numbers))
        self._namesakes = [np.fromiter(map(Counter(side).get, side), np.int32) for side in keys]
        found = listed_pairs([self._vectors.shortlist(side, _SHORTLIST) for side in (0, 1)])
        self._found = distinct_pairs(found)

    def shortlisted(self) -> np.ndarray:
        return self._nodes_of(self._found)

    def pair_up(self, nodes: np.ndarray) -> NamePairs:
        """`nodes` are sorted and distinct pairs. Every node has a name, if only an empty one."""
        keys, counts = pair_keys(nodes), [np.diff(starts) for starts in self._starts]
        parts = [self._found[np.isin(pair_keys(self._nodes_of(self._found)), keys)]]
        for place in np.ndindex(_CROSSED, _CROSSED):
            have = nodes[(counts[0][nodes[:, 0]] > place[0]) & (counts[1][nodes[:, 1]] > place[1])]
            parts.append(np.column_stack([self._starts[s][have[:, s]] + place[s] for s in (0, 1)]))
        names = distinct_pairs(np.concatenate(parts))
        owner = np.searchsorted(keys, pair_keys(self._nodes_of(names)))
        cosines = self._vectors.cosines(names)
        quality = cosines + 0.01 * sum(self._preferred[s][names[:, s]] for s in (0, 1))
        rivalled = np.flatnonzero((np.bincount(owner)[owner] > 1) & (cosines > 0.25))
        nothing = np.zeros((2, 2, len(self._lexicon.kinds)), np.float32)
        for part in np.array_split(rivalled, len(rivalled) // _PAIRS_AT_ONCE + 1):
            sums = self._sums(names[part], nothing, np.zeros(len(part), np.float32))
            quality[part] += 2 - 2 * sums["missed"].sum(1) / (sums["weight"].sum(1) + 1e-6)
        order = np.lexsort((-quality, owner))
        best = order[np.searchsorted(owner[order], np.arange(len(nodes)))]
        alike = np.bincount(owner, cosines > 0.85, len(nodes)).astype(np.float32)
        return NamePairs(nodes, names[best], cosines[best], alike)

    def features(self, pairs: NamePairs, beliefs: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        """For one stretch of pairs after another. `beliefs` show which words may be left out."""
        believed = beliefs > 0.05
        beliefs = np.where(believed, beliefs, 0).astype(np.float32)
        shares = spelling.line_up(self._lexicon, *self._words, pairs.names[believed])
        counts = spelling.count_missed(
            self._words, pairs.names[believed], shares, beliefs[believed], len(self._lexicon.kinds)
        )
        for start in range(0, max(1, len(beliefs)), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            sums = self._sums(pairs.names[part], counts, beliefs[part])
            yield self._features(pairs.where(part), sums)

    def _features(self, pairs: NamePairs, sums: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each treats the two sides alike."""
        weight, ends = sums["weight"] + 1e-6, pairs.names.T
        found = weight - sums["missed"]
        per_side = {
            "cover": found / weight,
            "essential": 1 - sums["essential_missed"] / (sums["essential"] + 1e-6),
            "explained": 1 - sums["unexplained"] / weight,
            "missed": np.log1p(2 * sums["missed"]),
            "missed_words": np.log1p(sums["missed_words"]),
            "surprise": np.log1p(sums["surprise"]),
            "preferred": np.column_stack([self._preferred[s][ends[s]] for s in (0, 1)]),
            "namesakes": np.log(np.column_stack([self._namesakes[s][ends[s]] for s in (0, 1)])),
        } | {
            name: sums[name]
            for name in (
                "rarest_missed",
                "worst_missed",
                "code_found",
                "code_missed",
                "number_missed",
                "first_found",
                "last_found",
            )
        }
        features = {
            "cosine": pairs.cosines,
            "label_cosine": self._vectors.cosines(
                np.column_stack([self._starts[s][pairs.nodes[:, s]] for s in (0, 1)])
            ),
            "same_words": (sums["missed_words"].sum(axis=1) < 0.1) & (pairs.cosines > 0),
            "shared": np.log(0.2 + found.min(axis=1)),
            "misspelt": sums["misspelt"].sum(axis=1) / weight.sum(axis=1),
            "alike_names": np.log(np.maximum(1, pairs.alike)),
        }
        for name, values in per_side.items():
            features[f"least_{name}"] = np.minimum(*values.T)
            features[f"most_{name}"] = np.maximum(*values.T)
        return {name: values.astype(np.float32) for name, values in features.items()}

    def _sums(
        self, names: np.ndarray, counts: np.ndarray, beliefs: np.ndarray
    ) -> dict[str, np.ndarray]:
        shares = spelling.line_up(self._lexicon, *self._words, names)
        texts = self._lexicon, self._words, self._contexts
        sums = spelling.sum_up(*texts, names, self._nodes_of(names), shares, counts, beliefs)
        return dict(zip(SUMS, sums.transpose(2, 0, 1), strict=True))

    def _nodes_of(self, names: np.ndarray) -> np.ndarray:
        return np.stack([self._owners[s][names[:, s]] for s in (0, 1)], axis=1, dtype=np.int32)


def _rows(texts: Sequence[str], numbers: dict[str, int], limit: int) -> Rows:
    words = [text.split()[:limit] for text in texts]
    columns = np.fromiter(map(numbers.__getitem__, chain.from_iterable(words)), np.int32)
    starts = np.cumsum([0, *map(len, words)], dtype=np.int32)
    return Rows(starts, columns, np.empty(0, np.float32))


def _word_sets(texts: Iterator[str], numbers: dict[str, int]) -> Rows:
    """The words of each text that occur in some name, sorted."""
    starts, columns = [0], []
    for text in texts:
        columns += sorted({numbers[word] for word in text.split() if word in numbers})
        starts.append(len(columns))
    return Rows(np.array(starts, np.int32), np.array(columns, np.int32), np.empty(0, np.float32))


def _synonyms(sides: Sequence[Texts], numbers: dict[str, int]) -> Rows:
    """Two words mean the same if they are all that tells two names of one node apart."""
    seen: Counter[tuple[str, str]] = Counter()
    for names in chain.from_iterable(side.names for side in sides):
        swaps = set()
        for one, other in combinations([set(name.split()) for name in names[:12]], 2):
            if len(one) > 1 and len(one - other) == len(other - one) == 1:
                swaps.add((min(one ^ other), max(one ^ other)))
        seen.update(swaps)
    shares = {pair: 1 - 0.8 / (1 + times) for pair, times in seen.items()}
    for digit, words in zip(count(1), _NUMERALS.split("|")):
        shares |= dict.fromkeys(combinations([str(digit), *words.split()], 2), 0.9)
    known = {
        (numbers[a], numbers[b]): share
        for pair, share in shares.items()
        for a, b in (pair, pair[::-1])
        if a in numbers and b in numbers
    }
    ends = np.array(list(known), np.int32).reshape(-1, 2).T
    shape = len(numbers) + 1, len(numbers) + 1
    return Rows.of(csr_array((np.array(list(known.values()), np.float32), tuple(ends)), shape))


def _lexicon(numbers: dict[str, int], holders: np.ndarray, size: int, synonyms: Rows) -> Lexicon:
    letters = np.frombuffer("".join(numbers).encode("utf-32-le"), np.int32)
    starts = np.cumsum([0, *map(len, numbers)], dtype=np.int32)
    digits = ["" if word.isalpha() else re.sub(r"\D", "", word) for word in numbers]
    kinds = [
        WORD if not own else NUMBER if own == word and len(word) < 5 else CODE
        for word, own in zip(numbers, digits, strict=True)
    ]
    return Lexicon(
        starts,
        letters.copy(),
        np.bitwise_or.reduceat(np.append(1 << letters.astype(np.int64) % 63, 0), starts[:-1]),
        np.array(kinds, np.int8),
        np.array([crc32(each.encode()) for each in digits], np.uint32),
        (np.log((size + 30) / (holders + 1)) / np.log((size + 30) / 2)).astype(np.float32),
        synonyms,
    )
