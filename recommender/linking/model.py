"""What a refit learns, and its stored form."""

import zlib
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name
from typing import Any

import msgspec

from recommender.linking import priors
from recommender.linking.candidates.similar_passages import SimilarPassageIndex
from recommender.linking.detection.detector import SPAN_FEATURES
from recommender.linking.interfaces import MentionDetector, Ranker
from recommender.linking.method import DETECTORS, RANKERS
from recommender.linking.ranking.features import LINK_FEATURES


class _Stored(msgspec.Struct):
    format: int
    stages: list[tuple[str, msgspec.Raw] | None]
    """The detector and the ranker, each with its name in the registry."""
    similar_passages: SimilarPassageIndex


@cache
def _format() -> int:
    """A model corrects one set of priors, over one set of features, and is refitted for others."""
    names = " ".join([*SPAN_FEATURES.names, *LINK_FEATURES.names])
    return zlib.crc32(names.encode() + priors.FILE.read_bytes())


@dataclass(frozen=True)
class Model:
    detector: MentionDetector | None = None
    ranker: Ranker | None = None
    similar_passages: SimilarPassageIndex = field(default_factory=SimilarPassageIndex)

    def importance(self) -> dict[str, float]:
        """The ranker's features, most important first, summing to 1. Empty before any training."""
        values = self.ranker.importance() if self.ranker else {}
        total = sum(values.values())
        ordered = sorted(values.items(), key=lambda pair: -pair[1])
        return {name: value / total for name, value in ordered if value}

    def to_bytes(self) -> bytes:
        stages = [_encode(self.detector, DETECTORS), _encode(self.ranker, RANKERS)]
        stored = _Stored(_format(), stages, self.similar_passages)
        return zlib.compress(msgspec.msgpack.encode(stored), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        try:
            stored = msgspec.msgpack.decode(zlib.decompress(data), type=_Stored)
            if stored.format != _format():
                raise ValueError("it was fitted by another release")
            detector, ranker = map(_decode, stored.stages, (DETECTORS, RANKERS))
        except (zlib.error, msgspec.DecodeError, KeyError, ValueError) as error:
            raise ValueError(f"The stored model cannot be used: {error}") from error
        return cls(detector, ranker, stored.similar_passages)


def _encode(stage: object, registry: dict[str, str]) -> tuple[str, msgspec.Raw] | None:
    path = f"{type(stage).__module__}:{type(stage).__name__}"
    name = next((name for name in registry if registry[name] == path), None)
    return (name, msgspec.Raw(msgspec.msgpack.encode(stage))) if name else None


def _decode(stage: tuple[str, msgspec.Raw] | None, registry: dict[str, str]) -> Any:
    return stage and msgspec.msgpack.decode(stage[1], type=resolve_name(registry[stage[0]]))
