"""exportedproject.json: a project's layers, document states and learning records."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec
from cassis.typesystem import TYPE_NAME_STRING, TYPE_NAME_STRING_ARRAY

from kb.plumbing import decode_json
from recommender.documents import Anchoring, Layer
from recommender.errors import InvalidInput
from recommender.inception.schema import Schema, check_names, is_called, type_feature_among

_CONCEPT_TYPES = ("kb:", "kb-multi:", "lookup:")
_ANCHORING: dict[str, Anchoring] = {
    "CHARACTERS": "characters",
    "SINGLE_TOKEN": "singleToken",
    "TOKENS": "tokens",
    "SENTENCES": "sentences",
}


class _Feature(msgspec.Struct):
    name: str
    type: str
    ui_name: str | None = msgspec.field(name="uiName", default=None)
    enabled: bool = True
    multi_value_mode: str | None = None


class _Layer(msgspec.Struct):
    name: str
    type: str
    features: list[_Feature] = []
    ui_name: str | None = msgspec.field(name="uiName", default=None)
    enabled: bool = True
    cross_sentence: bool = False
    anchoring_mode: Literal["CHARACTERS", "SINGLE_TOKEN", "TOKENS", "SENTENCES"] | None = None


class _Progress(msgspec.Struct):
    name: str
    state: str | None = None
    user: str = ""
    updated: Any = None
    timestamp: Any = None


class LearningRecord(msgspec.Struct):
    document_name: str
    layer_name: str
    feature: str
    user: str
    action: str
    begin: int
    end: int
    label: str | None = None
    timestamp: Any = None


class Target(NamedTuple):
    """A feature that can be learnt."""

    schema: Schema
    rules: Layer
    concept: bool
    enabled: bool


class Manifest(msgspec.Struct):
    name: str
    layers: list[_Layer]
    source_documents: list[_Progress] = []
    annotation_documents: list[_Progress] = []
    learning_records: list[LearningRecord] = []

    def last_change(self) -> float:
        """In seconds since the epoch, or 0 if nothing is dated. The export is no older."""
        documents = self.source_documents + self.annotation_documents
        times = [time for d in documents for time in (d.updated, d.timestamp)]
        times += [record.timestamp for record in self.learning_records]
        return max(map(_seconds, times), default=0.0)

    def states(self, curator: str) -> dict[tuple[str, str], str]:
        states = {(d.user, d.name): d.state or "NEW" for d in self.annotation_documents}
        for document in self.source_documents:
            finished = document.state == "CURATION_FINISHED"
            states[curator, document.name] = "FINISHED" if finished else "IN_PROGRESS"
        return states

    def rejections(self, schema: Schema) -> dict[tuple[str, str], list[LearningRecord]]:
        """By user and document name. Correcting a suggestion is recorded as rejecting it, too."""
        found = defaultdict(list)
        wanted = ("REJECTED", schema.layer, schema.feature)
        for record in self.learning_records:
            if (record.action, record.layer_name, record.feature) == wanted:
                found[record.user, record.document_name].append(record)
        return found

    def choose(
        self,
        layer: str | None,
        feature: str | None,
        concepts: bool,
        is_used: Callable[[Target], bool],
    ) -> Target:
        targets = self._targets(layer, feature)
        if not targets:
            asked = {"layer": layer, "feature": feature}
            named = " and ".join(f"{kind} {name!r}" for kind, name in asked.items() if name)
            raise InvalidInput(
                f"The project has no span layer with a concept or string feature that fits "
                f"{named or 'linking'}. It has: {_listed(self._targets(None, None))}."
            )
        preferences: list[Callable[[Target], bool]] = [
            lambda target: target.schema.layer == layer,
            lambda target: target.schema.feature == feature,
            lambda target: target.enabled,
            lambda target: target.concept == concepts,
            is_used,
        ]
        for preferred in preferences:
            if len(targets) > 1:
                targets = list(filter(preferred, targets)) or targets
        if len(targets) > 1:
            raise InvalidInput(
                f"The project has several features to learn from: {_listed(targets)}. "
                "Name the layer and the feature."
            )
        chosen = targets[0].schema
        check_names(chosen.layer, chosen.feature, chosen.type_feature or chosen.feature)
        return targets[0]

    def _targets(self, layer_name: str | None, feature_name: str | None) -> list[Target]:
        return [
            _target(layer, feature)
            for layer in self.layers
            if layer.type == "span" and is_called(layer.name, layer_name, layer.ui_name or "")
            for feature in layer.features
            if is_called(feature.name, feature_name, feature.ui_name or "")
            and (
                feature.type in (TYPE_NAME_STRING, TYPE_NAME_STRING_ARRAY)
                or feature.type.startswith(_CONCEPT_TYPES)
            )
        ]


def read_manifest(data: bytes) -> Manifest:
    return decode_json(data, Manifest, "exportedproject.json", InvalidInput)


def _seconds(time: Any) -> float:
    """Releases write milliseconds or ISO 8601."""
    try:
        return datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time / 1000
    except (TypeError, ValueError, OverflowError):
        return 0.0


def _target(layer: _Layer, feature: _Feature) -> Target:
    multi_valued = feature.multi_value_mode == "ARRAY"
    rules = Layer(_ANCHORING[layer.anchoring_mode or "TOKENS"], layer.cross_sentence, multi_valued)
    strings = [f.name for f in layer.features if f.enabled and f.type == TYPE_NAME_STRING]
    sibling = type_feature_among(strings, feature.name)
    schema = Schema(layer.name, feature.name, multi_valued, type_feature=sibling)
    concept = feature.type.startswith(_CONCEPT_TYPES)
    return Target(schema, rules, concept, layer.enabled and feature.enabled)


def _listed(targets: list[Target]) -> str:
    named = (f"layer {t.schema.layer} with feature {t.schema.feature}" for t in targets)
    return "; ".join(named) or "none"
