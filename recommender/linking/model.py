"""What a refit learns, and its stored form."""

import zlib

import msgspec

from recommender.linking.baselines import features
from recommender.linking.baselines.rankers import RankNet
from recommender.linking.detection.tagger import Tagger
from recommender.linking.ranking.similar_passages import SimilarPassageIndex
from recommender.linking.scorer import Scorer
from recommender.linking.weights import LINK_WEIGHTS, SPAN_WEIGHTS

# Raise the number when a feature changes its meaning; stored models are then refitted.
_FORMAT = zlib.crc32(" ".join(["2", *LINK_WEIGHTS, *SPAN_WEIGHTS]).encode())


class Detector(msgspec.Struct):
    filter: Scorer = msgspec.field(default_factory=lambda: Scorer(list(SPAN_WEIGHTS.values())))
    tagger: Tagger | None = None
    word_classes: bool = False
    """Whether the tagger was trained with them."""
    guess: bool = True
    sightings: dict[str, tuple[int, int]] = {}

    def sighted(self, key: str) -> tuple[int, int]:
        """In how many passages the key was annotated, and in how many it was passed over."""
        return self.sightings.get(key, (0, 0))


class Model(msgspec.Struct):
    detector: Detector = msgspec.field(default_factory=Detector)
    ranker: Scorer = msgspec.field(default_factory=lambda: Scorer(list(LINK_WEIGHTS.values())))
    precedents: SimilarPassageIndex = msgspec.field(default_factory=SimilarPassageIndex)
    influence: dict[str, float] = {}
    """How far each of the ranker's features set the candidates of a mention apart in training."""
    paper_ranker: Scorer | RankNet | None = None
    format: int = _FORMAT

    def importance(self) -> dict[str, float]:
        """The ranker's features, most important first, summing to 1. Empty before any training."""
        values = self.influence
        if self.paper_ranker:
            values = dict(zip(features.NAMES, self.paper_ranker.importance().tolist(), strict=True))
        total = sum(values.values())
        ordered = sorted(values.items(), key=lambda pair: -pair[1])
        return {name: value / total for name, value in ordered if value}

    def to_bytes(self) -> bytes:
        return zlib.compress(msgspec.msgpack.encode(self), 1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Model":
        try:
            model = msgspec.msgpack.decode(zlib.decompress(stored), type=cls)
        except (zlib.error, msgspec.DecodeError) as error:
            raise ValueError(f"The stored model is damaged: {error}") from error
        if model.format != _FORMAT:
            raise ValueError("The stored model is of another format")
        return model
