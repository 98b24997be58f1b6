"""The choices that make one linker differ from another, and the registry of its stages."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

# Each is imported on first use. See interfaces.py for what it must do.
DETECTORS = {
    "auto": "recommender.linking.detection.detector:LearntDetector",
    "automaton": "recommender.linking.baselines.matcher:Matcher",
    "string": "recommender.linking.baselines.matcher:StringMatcher",
    "levenshtein-1": "recommender.linking.baselines.matcher:OneEditMatcher",
    "levenshtein-2": "recommender.linking.baselines.matcher:TwoEditMatcher",
}
RANKERS = {
    "auto": "recommender.linking.ranking.ranker:LearntRanker",
    "most-frequent": "recommender.linking.baselines.rankers:MostFrequent",
    "ranksvm": "recommender.linking.baselines.rankers:RankSvm",
    "ranknet": "recommender.linking.baselines.rankers:RankNet",
    "lightgbm": "recommender.linking.baselines.rankers:LambdaRank",
}

if TYPE_CHECKING:
    DetectorName = str
    RankerName = str
else:
    DetectorName, RankerName = Literal[*DETECTORS], Literal[*RANKERS]

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Method:
    """What is learnt. Recommenders with equal methods and knowledge bases share their models."""

    detector: DetectorName = "auto"
    ranker: RankerName = "auto"


@dataclass(frozen=True)
class Offer:
    """How much of what the model finds is shown."""

    candidates: int = 5
    min_score: float = 0.0
    """Candidates below this probability are left out; above 0, bare spans are too."""


MATCHER = Method("automaton", "most-frequent")
BEST_ONLY = Offer(candidates=1, min_score=0.8)
