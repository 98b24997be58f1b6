"""INCEpTION's side of the protocol, to try a recommender without INCEpTION."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from recommender.documents import Anchoring, Document
from recommender.inception import cas, markup
from recommender.inception.offsets import Offsets
from recommender.inception.schema import NAMED_ENTITY, PREDICTED, Schema, tag_of
from recommender.inception.xmi import write_type_system, write_xmi


class Suggestion(NamedTuple):
    begin: int
    end: int
    text: str
    label: str | None
    score: float
    explanation: str
    correction: bool = False


@dataclass(frozen=True)
class Annotator:
    """Builds the requests that INCEpTION sends for one user, layer and feature."""

    user: str = "admin"
    project: int = 0
    layer: str = NAMED_ENTITY
    feature: str = "identifier"
    anchoring: Anchoring = "tokens"
    cross_sentence: bool = False
    multi_valued: bool = False
    type_feature: str | None = None

    def train_body(self, documents: Sequence[Document] | Mapping[int, Document]) -> bytes:
        """A mapping gives the documents' ids; otherwise they count from 0."""
        numbered = documents.items() if isinstance(documents, Mapping) else enumerate(documents)
        sent = [self._document(number, document) for number, document in numbered]
        return self._body(predicting=False, documents=sent)

    def predict_body(self, document: Document, document_id: int = 0) -> bytes:
        return self._body(predicting=True, document=self._document(document_id, document))

    def suggestions(self, reply: bytes) -> list[Suggestion]:
        """What INCEpTION takes from the reply to a predict, in the reply's order."""
        xmi = msgspec.json.decode(reply)["document"].encode()
        root = markup.parse(xmi, "The reply", "XMI")
        text = root.find(cas.SOFA).get("sofaString")
        members = set(root.find(cas.VIEW).get("members").split())
        elements = [
            element
            for element in root.iterchildren(tag_of(self.layer))
            if element.get(PREDICTED) == "true" and element.get(cas.ID) in members
        ]
        units = np.array([(e.get("begin"), e.get("end")) for e in elements], np.int32)
        spans = Offsets(text).to_points(units.reshape(-1, 2)).tolist()
        return [
            Suggestion(
                begin,
                end,
                text[begin:end],
                element.findtext(self.feature) or element.get(self.feature),
                float(element.get(f"{self.feature}_score", 0)),
                element.get(f"{self.feature}_score_explanation", ""),
                element.get(f"{self.feature}_correction") == "true",
            )
            for element, (begin, end) in zip(elements, spans, strict=True)
        ]

    @property
    def _schema(self) -> Schema:
        return Schema(self.layer, self.feature, self.multi_valued, type_feature=self.type_feature)

    def _document(self, number: int, document: Document) -> dict[str, Any]:
        xmi = write_xmi(document, self._schema).decode()
        return {"xmi": xmi, "documentId": number, "userId": self.user}

    def _body(self, predicting: bool, **content: Any) -> bytes:
        metadata = {
            "layer": self.layer,
            "feature": self.feature,
            "projectId": self.project,
            "anchoringMode": self.anchoring,
            "crossSentence": self.cross_sentence,
        }
        type_system = write_type_system(self._schema, predicting)
        return msgspec.json.encode({"typeSystem": type_system, **content, "metadata": metadata})
