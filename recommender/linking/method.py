"""The choices that make one linker differ from another."""

from dataclasses import dataclass
from typing import Literal

DetectorName = Literal["auto", "automaton", "string", "levenshtein-1", "levenshtein-2"]
RankerName = Literal["auto", "most-frequent", "ranksvm", "ranknet", "lightgbm"]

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
