"""Several knowledge bases that answer as one."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from kb.entity import Entity, Match
from kb.index.local import most_prominent
from kb.names import name_key
from kb.relevance import name_scores
from kb.search import Browsable


def nearest(key: str, rankings: Iterable[Sequence[Match]], limit: int) -> list[Match]:
    """The exact matches and those of the `limit` nearest other keys, best first.

    Each ranking keeps its own order; the one whose next name is nearest in spelling goes next.
    """
    rankings = list(rankings)
    orders = [list(dict.fromkeys(match.key for match in ranking)) for ranking in rankings]
    names = list(chain.from_iterable(orders))
    scores = dict(zip(names, name_scores(key, names).tolist(), strict=True))
    merged = heapq.merge(*orders, key=lambda other: -scores[other])
    groups: dict[str, list[Match]] = {
        each: [] for each in list(dict.fromkeys([key, *merged]))[: limit + 1]
    }
    for match in _union(rankings):
        if match.key in groups:
            groups[match.key].append(match)
    return list(chain.from_iterable(groups.values()))


class Merged:
    """Where several parts describe one IRI, each contributes its names and the first its record."""

    def __init__(self, parts: Sequence[Browsable]) -> None:
        self._parts = parts
        self.live = any(part.live for part in parts)
        versions = " ".join(part.version for part in parts)
        self.version = hashlib.sha256(versions.encode()).hexdigest()[:20]

    def scan(self, words: Sequence[str]) -> NDArray[np.intp]:
        runs = np.unique(np.concatenate([part.scan(words) for part in self._parts]), axis=0)
        return runs[np.diff(runs[:, :2], axis=0, prepend=-1).any(axis=1)]  # the fewest missing

    def containing(self, keys: Sequence[str], most: int) -> list[list[Match]]:
        answers = zip(*(part.containing(keys, most) for part in self._parts), strict=True)
        return [
            sorted(_union(answer), key=lambda match: -fuzz.ratio(key, match.key))
            for key, answer in zip(keys, answers, strict=True)
        ]

    def named(self, keys: Sequence[str], most: int | None = None) -> list[list[Match]]:
        answers = zip(*(part.named(keys, most) for part in self._parts), strict=True)
        return [_union(answer)[:most] for answer in answers]

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        # Local parts go first, so that a slow endpoint cannot use up their time.
        parts = sorted(self._parts, key=lambda part: part.live)
        answers = zip(*(part.similar(names, limit, deadline) for part in parts), strict=True)
        return [
            nearest(name_key(name), answer, limit)
            for name, answer in zip(names, answers, strict=True)
        ]

    def completions(self, prefix: str, limit: int) -> list[Match]:
        return _union([part.completions(prefix, limit) for part in self._parts])

    def entities(self, iris: Sequence[str]) -> dict[str, Entity]:
        found: dict[str, Entity] = {}
        for part in self._parts:
            found |= part.entities([iri for iri in iris if iri not in found])
        return found

    def deprecated(self, iris: Sequence[str]) -> set[str]:
        return set().union(*(part.deprecated(iris) for part in self._parts))

    def replacements(self, iris: Sequence[str]) -> dict[str, str]:
        return {
            old: new for part in self._parts[::-1] for old, new in part.replacements(iris).items()
        }

    def by_notation(self, notation: str) -> list[Entity]:
        return list({e.iri: e for part in self._parts for e in part.by_notation(notation)}.values())

    def prominent(self, count: int) -> list[Entity]:
        found = list(
            {e.iri: e for part in self._parts[::-1] for e in part.prominent(count)}.values()
        )
        order = most_prominent([e.size for e in found], [e.references for e in found])
        return [found[at] for at in order[:count]]

    def word_counts(self, words: Sequence[str]) -> NDArray[np.int32]:
        return np.sum([part.word_counts(words) for part in self._parts], axis=0, dtype=np.int32)

    def __iter__(self) -> Iterator[Entity]:
        return chain.from_iterable(self._parts)

    def key_count(self) -> int:
        return self._key_count

    def keys(self) -> Iterator[str]:
        largest, others = self._split()
        return chain(largest.keys(), others)

    @cached_property
    def _key_count(self) -> int:
        largest, others = self._split()
        return largest.key_count() + len(others)

    def _split(self) -> tuple[Browsable, list[str]]:
        """The largest part, and the keys that it lacks."""
        *smaller, largest = sorted(self._parts, key=lambda part: part.key_count())
        keys = dict.fromkeys(chain.from_iterable(part.keys() for part in smaller))
        return largest, [key for key in keys if not largest.named([key], 1)[0]]


def _union(answers: Iterable[Sequence[Match]]) -> list[Match]:
    distinct: dict[tuple[str, str], Match] = {}
    for match in chain.from_iterable(answers):
        distinct.setdefault((match.entity.iri, match.key), match)
    return list(distinct.values())
