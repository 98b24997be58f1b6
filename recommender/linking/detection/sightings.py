"""Which strings, and which branches of the knowledge base, annotators take or pass over."""

from collections import Counter
from collections.abc import Sequence
from math import log

import numpy as np
from msgspec import Struct

from recommender.linking.arrays import Ints, columns_of
from recommender.linking.context import Context
from recommender.linking.detection.coverage import Mask
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.tagger import INSIDE, word_labels

_PRIOR_CASES = 3
_ANY_BRANCH = ""

Counts = dict[str, tuple[int, int]]
"""How often each was annotated, and how often passed over. A passage counts a string once."""


def _paired(taken: Counter[str], passed: Counter[str]) -> Counts:
    return {key: (taken[key], passed[key]) for key in taken | passed}


def _counts_of(keys: Sequence[str], counts: Counts) -> Ints:
    return columns_of([counts.get(key, (0, 0)) for key in keys], np.intp)


class Sightings(Struct):
    strings: Counts = {}
    branches: Counts = {}

    @classmethod
    def of(cls, context: Context, lookups: Lookups, read: Mask) -> "Sightings":
        passage = context.passage
        free = read & ~word_labels(passage)[:, INSIDE]
        annotated = {passage.key(*span) for span in passage.annotated_spans}
        spans = (*lookups.hits.by_span, *lookups.learnt)
        passed = {passage.key(*span) for span in spans if free[slice(*span)].all()} - annotated
        # Who marks "Wien" in "Wiener" has passed over the whole word.
        for start, stop in passage.annotated_spans:
            if (
                passage.is_word[stop : stop + 1].any()
                and passage.ends[stop - 1] == passage.begins[stop]
            ):
                passed.add(passage.key(start, stop) + passage.folded[stop])
        named = {passage.key(*span): found[0].entity for span, found in lookups.named.items()}
        by_branch = (
            Counter(
                branch
                for key in named.keys() & keys
                for branch in (_ANY_BRANCH, *context.finder.branches(named[key]))
            )
            for keys in (annotated, passed)
        )
        return cls(_paired(Counter(annotated), Counter(passed)), _paired(*by_branch))

    @classmethod
    def total(cls, parts: Sequence["Sightings"]) -> "Sightings":
        total = cls({}, {})
        for part in parts:
            for sums, counts in ((total.strings, part.strings), (total.branches, part.branches)):
                for key, (taken, passed) in counts.items():
                    before = sums.get(key, (0, 0))
                    sums[key] = before[0] + taken, before[1] + passed
        return total


class Elsewhere:
    """The sightings in all passages but one."""

    def __init__(self, total: Sightings, own: Sightings | None = None) -> None:
        self._total, self._own = total, own or Sightings()
        self._odds: dict[str, float] = {}
        taken, passed = self._branch(_ANY_BRANCH)
        self._usual = (taken + 0.5) / (taken + passed + 1)

    def __bool__(self) -> bool:
        return bool(self._total.strings)

    def _branch(self, branch: str) -> tuple[int, int]:
        total, own = (
            self._total.branches.get(branch, (0, 0)),
            self._own.branches.get(branch, (0, 0)),
        )
        return total[0] - own[0], total[1] - own[1]

    def strings(self, keys: Sequence[str]) -> Ints:
        """Two rows: how often each was taken, and how often passed over."""
        counts = _counts_of(keys, self._total.strings)
        return counts - _counts_of(keys, self._own.strings) if self._own.strings else counts

    def branch_odds(self, branch: str) -> float:
        """Log odds that a name from this branch is annotated, against those of any name."""
        if branch not in self._odds:
            taken, passed = self._branch(branch)
            taken_odds = 1 + taken / (_PRIOR_CASES * self._usual)
            self._odds[branch] = log(taken_odds / (1 + passed / (_PRIOR_CASES * (1 - self._usual))))
        return self._odds[branch]
