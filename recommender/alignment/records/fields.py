"""Finding the fields that hold the same fact on both sides, and how far a pair agrees on each.

A comparison puts each pair on a level, as Fellegi and Sunter (1969) do. Level 0 means that a value
is missing, and a higher level means closer agreement.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, product
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kb.guessing import compact, guess_role
from kb.names import name_key
from kb.vocabulary import Role
from recommender.alignment.graphs import NAME, TYPE, short_name
from recommender.alignment.matching import Correspondence
from recommender.alignment.records.terms import Vectors, count_grams, count_terms
from recommender.alignment.records.texts import Texts
from recommender.alignment.values import dates_in, number_in, without_dates

_MOST_COMPARISONS = 12
_MOST_CATEGORIES = 30
_SAMPLE = 1000
# The log likelihood ratio, against shuffled pairs, from which two fields are taken to correspond.
_SIGNIFICANT = 6.0
_FEW_ANCHORS = 30
_DECISIVE = -1.5
_NOTE_WORDS = 6
_COSINE_LEVELS = np.array([0.02, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.99])
_RATIO_LEVELS = -np.log([3, 1.6, 1.25, 1.08, 1.000001])


class _Column(NamedTuple):
    """One way to read a field: as `kind`, with a value for each node."""

    field: str
    kind: str
    values: np.ndarray
    place: int = 0
    """Which of the field's dates it is."""
    note: bool = False
    """Whether the field is running text, which may hold several facts."""
    categories: tuple[str, ...] = ()

    @property
    def fact(self) -> tuple[str, int]:
        """Equal for two readings of the same thing."""
        return self.field, self.place + (self.note and self.kind == "date")


class Comparison:
    def __init__(self, left: _Column, right: _Column, counts: Sequence[csr_array] = ()) -> None:
        """`counts` are the terms of two columns of text, if they are at hand."""
        self._columns, values = (left, right), (left.values, right.values)
        names = {(_meaning(each.field), each.place) for each in self._columns}
        self.expected = len(names) == 1 and not left.note and left.kind != "category"
        """Whether the fields are called the same, so that true pairs are expected to agree."""
        self.levels: Callable[[np.ndarray], np.ndarray]
        match left.kind:
            case "category":
                width = len(right.categories) + 1
                self.count = (len(left.categories) + 1) * width
                self.levels = partial(_categories, *values, width)
            case "date":
                self.levels, self.count = partial(_dates, *values), 9
            case "number":
                self.levels, self.count = partial(_numbers, *values), len(_RATIO_LEVELS) + 2
            case _:
                held = Counter(chain(*values))
                shares = np.array([held[key] for key in left.values]) / held.total()
                rarity = np.digitize(-shares, [-0.02, -0.001]).astype(np.int8)
                vectors = Vectors([each.copy() for each in counts] or [_terms(left), _terms(right)])
                self.levels, self.count = partial(_texts, vectors, rarity), len(_COSINE_LEVELS) + 4

    def describe(self, weights: np.ndarray) -> Correspondence:
        """Takes the log odds that the task has shown each level to be worth."""
        left, right = self._columns
        lowest, equivalents = weights[1], []
        if left.kind == "category":
            table = weights.reshape(len(left.categories) + 1, -1)[1:, 1:]
            best = (table == table.max(axis=0)) | (table == table.max(axis=1, keepdims=True))
            found = np.argwhere(best & (table > 0))
            equivalents = [(left.categories[i], right.categories[j]) for i, j in found]
            lowest = table.min()
        places, decisive = (left.place, right.place), bool(lowest < _DECISIVE)
        # Two texts may say the same in other words.
        decisive &= left.kind == "date" or not (left.note or right.note)
        return Correspondence(
            left.field, right.field, decisive, left.kind, places, tuple(equivalents)
        )


def find_comparisons(sides: Sequence[Texts], anchors: np.ndarray) -> list[Comparison]:
    """The pairs of fields on which the `anchors`, likely matches, agree more than by chance."""
    anchors = np.random.default_rng(0).permutation(anchors)[:_SAMPLE]
    columns = [list(_columns(side)) for side in sides]
    samples = [
        [column._replace(values=column.values[anchors[:, side]]) for column in columns[side]]
        for side in (0, 1)
    ]
    terms = [[_terms(c) if c.values.dtype == object else None for c in side] for side in samples]
    rows = np.arange(len(anchors), dtype=np.int32)
    true = np.column_stack([rows, rows])
    mixed = np.concatenate([np.column_stack([rows, np.roll(rows, by)]) for by in range(1, 6)])
    found = []
    for (i, left), (j, right) in product(*map(enumerate, samples)):
        if left.kind == right.kind and (left.field == TYPE) == (right.field == TYPE):
            counts = [each for each in (terms[0][i], terms[1][j]) if each is not None]
            trial = Comparison(left, right, counts)
            gain = _gain(trial.levels(true), trial.levels(mixed), left.kind != "category")
            if gain > _SIGNIFICANT or (trial.expected and len(anchors) < _FEW_ANCHORS):
                found.append((gain + trial.expected, i, j))
    used: list[set[tuple[str, int]]] = [set(), set()]
    chosen = []
    for _, i, j in sorted(found, reverse=True):
        pair = columns[0][i], columns[1][j]
        # The words of a note may hold what several short fields of the other side do.
        if not any(
            pair[s].fact in used[s]
            and not (pair[s].note > pair[1 - s].note and pair[s].kind != "date")
            for s in (0, 1)
        ):
            chosen.append(pair)
            for each, own in zip(pair, used, strict=True):
                own.add(each.fact)
    return [Comparison(*pair) for pair in chosen[:_MOST_COMPARISONS]]


def parts_of_names(sides: Sequence[Texts], anchors: np.ndarray) -> Iterator[tuple[int, str]]:
    """Side and field, where the other side has that field's words inside its names."""
    anchors = np.random.default_rng(0).permutation(anchors)[:_SAMPLE].tolist()
    for side, texts in enumerate(sides):
        for field, keys in texts.keys.items():
            inside = []
            for pair in anchors:
                own = set(texts.names[pair[side]][0].split())
                if words := set(keys.get(pair[side], "").split()):
                    other = sides[1 - side].names[pair[1 - side]][0].split()
                    inside.append(len((words - own).intersection(other)) / len(words))
            if sum(inside) > 1 + 0.4 * len(inside):
                yield side, field


def _columns(texts: Texts) -> Iterator[_Column]:
    size = len(texts.names)
    for field, column in texts.fields.items():
        keys = texts.keys.get(field, column)
        counts = Counter(keys.values())
        few = 1 < len(counts) <= min(_MOST_CATEGORIES, len(column) / 10)
        if field == TYPE or (few and not all(map(dates_in, counts))):
            numbers = {key: n for n, (key, _) in enumerate(counts.most_common(_MOST_CATEGORIES), 1)}
            codes = np.zeros(size, np.int32)
            codes[list(keys)] = [numbers.get(key, 0) for key in keys.values()]
            yield _Column(field, "category", codes, categories=tuple(numbers))
        if field == TYPE:
            continue
        dated = {node: dates for node, text in column.items() if (dates := dates_in(text))}
        sample = list(column.values())[:: len(column) // 200 + 1]
        words = fmean(len(name_key(without_dates(text)).split()) for text in sample)
        only_dates = words < 1.5 and 2 * len(dated) > len(column)
        for place in (0, 1):
            having = {node: dates[place] for node, dates in dated.items() if len(dates) > place}
            if 10 * len(having) > len(column):
                values = np.zeros((size, 2), np.int32)
                values[list(having)] = list(having.values())
                yield _Column(field, "date", values, place, note=not only_dates)
        if only_dates or field == NAME:
            continue
        if 4 * sum(number_in(text) is not None for text in sample) > 3 * len(sample):
            amounts = np.zeros(size)
            amounts[list(column)] = [number_in(text) or 0 for text in column.values()]
            yield _Column(field, "number", amounts)
        folded = np.full(size, "", object)
        folded[list(keys)] = list(keys.values())
        yield _Column(field, "words", folded, note=words > _NOTE_WORDS)
        if words <= 2 * _NOTE_WORDS:
            yield _Column(field, "letters", folded, note=words > _NOTE_WORDS)


def _meaning(field: str) -> Role | str:
    """Equal for "born" and "birthDate", and for other names only if they are spelt alike."""
    role, _ = guess_role(name := short_name(field)) or (None, 0)
    return role if role is Role.START or role is Role.END else compact(name)


def _terms(column: _Column) -> csr_array:
    keys = column.values.tolist()
    return (
        count_terms([key.split() for key in keys]) if column.kind == "words" else count_grams(keys)
    )


def _gain(true: np.ndarray, chance: np.ndarray, ordered: bool) -> float:
    """The log likelihood ratio that the levels of the two kinds of pair differ, less its bias."""
    true, chance = true[true > 0], chance[chance > 0]
    if not len(true) or not len(chance) or (ordered and true.mean() <= chance.mean()):
        return 0.0
    counts, usual = (
        np.bincount(each, minlength=max(true.max(), chance.max()) + 1) for each in (true, chance)
    )
    pooled = (counts + usual + 1e-9) / (len(true) + len(chance))
    ratio = sum(each @ np.log((each + 1e-9) / each.sum() / pooled) for each in (counts, usual))
    return float(ratio) - np.count_nonzero(counts) + 1


def _categories(left: np.ndarray, right: np.ndarray, width: int, pairs: np.ndarray) -> np.ndarray:
    own, other = left[pairs[:, 0]], right[pairs[:, 1]]
    return (own * width + other) * (own > 0) * (other > 0)


def _dates(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    (year, day), (other_year, other_day) = left[pairs[:, 0]].T, right[pairs[:, 1]].T
    gap, both = np.abs(year - other_year), (day > 0) & (other_day > 0)
    same_day = both & (day == other_day)
    cases = {
        0: (year == 0) | (other_year == 0),
        8: (gap == 0) & same_day,
        7: (gap == 0) & ~both,
        6: same_day,
        5: gap == 0,
        4: gap <= 1,
        3: gap <= 4,
        2: gap <= 12,
    }
    return np.select(list(cases.values()), list(cases), 1)


def _numbers(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    own, other = left[pairs[:, 0]], right[pairs[:, 1]]
    gap = np.abs(np.log((own + 1e-9) / (other + 1e-9)))
    return (1 + np.digitize(-gap, _RATIO_LEVELS)) * (own > 0) * (other > 0)


def _texts(vectors: Vectors, rarity: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Equal values take one of three levels, since a rare one says more."""
    levels = 1 + np.digitize(vectors.cosines(pairs), _COSINE_LEVELS)
    levels += (levels > len(_COSINE_LEVELS)) * rarity[pairs[:, 0]]
    return levels * vectors.filled[0][pairs[:, 0]] * vectors.filled[1][pairs[:, 1]]
