"""What a detector and a ranker must do. method.py names the implementations.

Each is a msgspec Struct, which is how a model stores it, and works unfitted with no arguments.
"""

from collections.abc import Sequence
from typing import Protocol, Self

from recommender.linking.arrays import Floats
from recommender.linking.context import Context
from recommender.linking.ranking.table import CandidateFeatures
from recommender.linking.text.passages import Span


class MentionDetector(Protocol):
    @classmethod
    def fit(cls, examples: Sequence[Context]) -> Self: ...

    def detect(self, context: Context) -> list[tuple[Span, float]]:
        """The likely mentions with their probabilities. Of two that overlap, the first wins."""


class Ranker(Protocol):
    @classmethod
    def fit(cls, examples: Sequence[Context]) -> Self: ...

    def probabilities(self, table: CandidateFeatures) -> Floats:
        """For each row of the table. A candidate with none at all is not offered."""

    def importance(self) -> dict[str, float]:
        """Of each feature, on any scale. Empty if nothing was learnt."""
