"""Every group's candidates and their features, as one table."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from kb.entity import Entity
from recommender.linking.arrays import Floats, Ints
from recommender.linking.candidates.candidate_sets import STATIC_FEATURES
from recommender.linking.candidates.generators import gather
from recommender.linking.context import Context
from recommender.linking.features import FeatureGroup, FeatureSet
from recommender.linking.scorer import softmax_within
from recommender.linking.text.mention_groups import MentionGroup


class CandidateFeatures:
    """Each group has a row for NIL, which is none of its candidates, then one for each of them."""

    def __init__(
        self, context: Context, groups: Sequence[MentionGroup], columns: FeatureSet, final: bool
    ) -> None:
        """Finds the candidates, and fills in the static features."""
        self.context, self.groups, self.columns = context, groups, columns
        self.sets, self.neighbours = gather(
            groups, context.history, context.passage, final, context.deadline
        )
        self.matches = [one.matches for one in self.sets]
        self.entities = [match.entity for some in self.matches for match in some]
        """One for each candidate row."""
        self.counts = np.fromiter(map(len, self.matches), np.intp, len(groups))
        self.starts = (self.counts + 1).cumsum() - self.counts - 1
        """Each group's NIL row."""
        self.group_of = np.arange(len(groups)).repeat(self.counts)
        """For each candidate row."""
        self.candidate_rows = np.arange(len(self.entities)) + self.group_of + 1
        self.features = np.zeros((len(groups) + len(self.entities), len(columns)), np.float32)
        if self.entities:
            static = np.concatenate([one.features for one in self.sets])
            self.features[self.candidate_rows, : len(STATIC_FEATURES)] = static

    def add(self, group: FeatureGroup["CandidateFeatures"], to_nil: bool = False) -> None:
        rows = self.starts if to_nil else self.candidate_rows
        self.features[rows, self.columns.columns[group]] = group(self, len(rows))

    def __getitem__(self, name: str) -> Floats:
        """A feature that has been added, for each candidate row."""
        return self.features[self.candidate_rows, self.columns.index[name]]

    def best(self, name: str) -> Floats:
        """For each group, the highest value among its candidates, and at least 0."""
        return np.maximum.reduceat(self.features[:, self.columns.index[name]], self.starts)

    @cached_property
    def owners(self) -> Ints:
        """The group of each row, NIL included."""
        return np.arange(len(self.groups)).repeat(self.counts + 1)

    def order(self, values: Floats) -> Ints:
        """The rows, group by group, from the highest value down."""
        return np.lexsort((-values, self.owners))

    def rows_of(self, group: int) -> slice:
        first, count = self._bounds[group]
        return slice(first, first + count)

    @cached_property
    def _bounds(self) -> list[list[int]]:
        return np.column_stack([self.starts + 1, self.counts]).tolist()

    def rough_probabilities(self) -> Floats:
        """By the prior's weights and the features so far, which no project's learning shifts."""
        scores = self.context.priors.link.linear(self.features, self.columns)
        return softmax_within(scores, self.starts)

    def likely(self, probabilities: Floats, lowest: float) -> Iterator[tuple[int, float, Entity]]:
        """The group, probability and entity of each candidate from that probability up."""
        shares = probabilities[self.candidate_rows]
        rows = np.flatnonzero(shares >= lowest)
        entities = map(self.entities.__getitem__, rows.tolist())
        return zip(self.group_of[rows].tolist(), shares[rows].tolist(), entities, strict=True)
