"""A mention's candidates, with the features that are the same for every user and document."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from kb.entity import Entity, Match
from kb.names import name_key
from recommender.linking.arrays import Floats
from recommender.linking.candidates.kb_statistics import KbStatistics, unqualified
from recommender.linking.text import similarity

COLUMNS = (
    *similarity.COLUMNS,
    "exact",
    "exact_label",
    "exact_unqualified",
    "qualified",
    "shortens",
    "landmark",
    "label_spelling",
    "meaning",
    "size",
    "names",
    "references",
)
COLUMN = {name: index for index, name in enumerate(COLUMNS)}

INEXACT_NAMESAKES = 8
_SETTLED = 0.97


class _Breadth(NamedTuple):
    names: int
    namesakes: int


GLANCE, THOROUGH = _Breadth(3, 1), _Breadth(14, INEXACT_NAMESAKES)


@dataclass(frozen=True)
class CandidateSet:
    matches: list[Match]
    """One for each entity: that of its names which is most like the mention."""
    features: Floats
    """A row of COLUMNS for each entity, each value the best among its names."""

    @cached_property
    def rows(self) -> dict[str, int]:
        return {match.entity.iri: row for row, match in enumerate(self.matches)}

    @property
    def settled(self) -> bool:
        """Whether some name is the mention, or is so but for a letter."""
        spelling, qualified = self.features[:, [COLUMN["spelling"], COLUMN["qualified"]]].T
        return bool((spelling * (1 - qualified) >= _SETTLED).any())


EMPTY = CandidateSet([], np.empty((0, len(COLUMNS)), np.float32))


def closest_name(entity: Entity, mention: str) -> Match:
    names = entity.labels + entity.aliases
    name, _, number = process.extractOne(mention, names, scorer=fuzz.ratio, processor=str.lower)
    return Match(entity, name, cached_key(name) or "?", number < len(entity.labels))


def one_per_entity(matches: list[Match], features: Floats) -> CandidateSet:
    likeness = features[:, COLUMN["both_covered"]] + features[:, COLUMN["spelling"]]
    rows: dict[str, list[int]] = {}
    for row in np.argsort(-likeness, kind="stable").tolist():
        rows.setdefault(matches[row].entity.iri, []).append(row)
    if not rows:
        return EMPTY
    order = [row for group in rows.values() for row in group]
    firsts = np.cumsum([0, *map(len, rows.values())])[:-1]
    best = [matches[group[0]] for group in rows.values()]
    return CandidateSet(best, np.maximum.reduceat(features[order], firsts))


cached_key = lru_cache(maxsize=1 << 15)(name_key)


@lru_cache(maxsize=1 << 15)
def _unqualified_key(name: str) -> str:
    """Empty for a name that has no qualifier."""
    head = unqualified(name)
    return name_key(head) if head != name else ""


def shortlist(
    key: str, matches: list[Match], profile: KbStatistics, breadth: _Breadth
) -> list[Match]:
    """The search's first names and those nearest in spelling, each with its prominent namesakes.

    Among proper names, "Birr, County Offaly" is also judged as "Birr".
    """
    namesakes: dict[str, list[Match]] = {}
    for match in matches:
        namesakes.setdefault(match.key, []).append(match)
    first = list(namesakes)[: breadth.names]
    if profile.terms < 0.5:
        for match in matches:
            if head := _unqualified_key(match.name):
                namesakes.setdefault(head, []).append(
                    Match(match.entity, match.name, head, match.preferred)
                )
    nearest = process.extract(key, list(namesakes), scorer=fuzz.ratio, limit=breadth.names // 2)
    whole = [name for name in namesakes if f"{name} ".startswith(f"{key} ")][: breadth.names]
    return [
        match
        for name in dict.fromkeys([*first, *(name for name, _, _ in nearest), *whole])
        for match in namesakes[name][: None if name in whole else breadth.namesakes]
    ]


def describe(
    keys: Sequence[str],
    found: Sequence[list[Match]],
    idf: similarity.Idf,
    profile: KbStatistics,
    landmarks: set[str],
) -> list[Floats]:
    """For each key, a row of COLUMNS for each of its matches. `meaning` is left at 0."""
    pairs = [(key, match) for key, some in zip(keys, found, strict=True) for match in some]
    if not pairs:
        return [EMPTY.features] * len(keys)
    spelling = similarity.compare([key for key, _ in pairs], [match.key for _, match in pairs], idf)
    equal = np.array([key == match.key for key, match in pairs], bool)
    preferred = np.array([match.preferred for _, match in pairs], bool)
    cut = np.array(
        [m.key == _unqualified_key(m.name) for _, m in pairs],
        bool,
    )
    features = np.column_stack(
        [
            spelling,
            equal & ~cut,
            equal & ~cut & preferred,
            equal & cut,
            cut,
            np.zeros(len(pairs)),
            [match.entity.iri in landmarks for _, match in pairs],
            spelling[:, COLUMN["spelling"]] * preferred,
            np.zeros(len(pairs)),
            profile.prominence([match.entity for _, match in pairs]),
        ]
    ).astype(np.float32)
    bounds = np.cumsum([0, *map(len, found)]).tolist()
    return [features[first:last] for first, last in pairwise(bounds)]
