"""All that a stage may know about a passage: the same record in training and in prediction."""

from dataclasses import dataclass, field

from recommender.linking.annotation_stats import AnnotationStats, DocumentCounts
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History
from recommender.linking.candidates.similar_passages import Votes
from recommender.linking.priors import Priors
from recommender.linking.text.passages import Passage


@dataclass(frozen=True, eq=False)
class Context:
    passage: Passage
    history: History
    """In training, without the passage's own labels."""
    priors: Priors
    votes: Votes = field(default_factory=Votes)
    own: DocumentCounts = field(default_factory=DocumentCounts)
    """The annotations of the document at hand. Empty in training."""
    deadline: float | None = None

    @property
    def stats(self) -> AnnotationStats:
        return self.history.stats

    @property
    def finder(self) -> CandidateFinder:
        return self.history.finder
