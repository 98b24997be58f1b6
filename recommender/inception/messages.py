"""The train and predict requests of INCEpTION's external recommender, and the reply."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Annotated, TypeVar

import msgspec
from cachetools import LRUCache, cached
from xxhash import xxh3_128, xxh3_128_digest

from recommender.documents import Anchoring, Document, Layer, Mention
from recommender.errors import InvalidInput
from recommender.inception import cas, markup
from recommender.inception.schema import PREDICTED, Schema, read_schema, tag_of
from recommender.inception.writer import Place, Writer

_T = TypeVar("_T")
_Id = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class _Metadata(msgspec.Struct, rename="camel"):
    layer: str
    feature: str
    project_id: _Id
    anchoring_mode: Anchoring = "tokens"
    cross_sentence: bool = False


# The XML stays undecoded, as a view of the request's body, until somebody needs it.
class _SentDocument(msgspec.Struct, rename="camel"):
    xmi: msgspec.Raw
    document_id: _Id
    user_id: str


class _Train(msgspec.Struct, rename="camel"):
    type_system: msgspec.Raw
    metadata: _Metadata
    documents: list[_SentDocument]


class _Predict(msgspec.Struct, rename="camel"):
    type_system: msgspec.Raw
    metadata: _Metadata
    document: _SentDocument


@dataclass(frozen=True)
class TrainDocument:
    id: int
    digest: str
    """Equal digests mean that `read` gives equal documents."""
    _sent: _SentDocument = field(repr=False)
    _schema: Schema = field(repr=False)

    def read(self) -> Document:
        """Raises InvalidInput, so read all new documents before storing any."""
        return _read(self._sent, self._schema)


@dataclass(frozen=True)
class Request:
    project: int
    layer: str
    feature: str
    user: str
    rules: Layer


@dataclass(frozen=True)
class TrainRequest(Request):
    """With no documents the request names no user, and `user` is empty."""

    documents: tuple[TrainDocument, ...]


@dataclass(frozen=True)
class PredictRequest(Request):
    document_id: int
    document: Document
    schema: Schema


def parse_train(body: bytes) -> TrainRequest:
    sent = _decode(body, _Train, "The train request")
    schema = _schema(sent.type_system, sent.metadata.layer, sent.metadata.feature)
    users = sorted({document.user_id for document in sent.documents}) or [""]
    if len(users) > 1:
        raise InvalidInput(
            f"A train request holds one user's documents, not those of {users[0]!r} "
            f"and {users[1]!r}."
        )
    for number, count in Counter(d.document_id for d in sent.documents).items():
        if count > 1:
            raise InvalidInput(f"The train request holds documentId {number} more than once.")

    reading = xxh3_128(repr((schema.layer, schema.feature, sorted(schema.subtypes))).encode())
    documents = []
    for document in sent.documents:
        digest = reading.copy()
        digest.update(memoryview(document.xmi))
        documents.append(TrainDocument(document.document_id, digest.hexdigest(), document, schema))
    return TrainRequest(*_header(sent.metadata, users[0], schema), tuple(documents))


def parse_predict(body: bytes) -> PredictRequest:
    sent = _decode(body, _Predict, "The predict request")
    schema = _schema(sent.type_system, sent.metadata.layer, sent.metadata.feature)
    if PREDICTED not in schema.features:
        raise InvalidInput(
            f"The layer {schema.layer!r} lacks the feature {PREDICTED}, which marks suggestions. "
            "INCEpTION adds it to the type system of every predict request."
        )
    header = _header(sent.metadata, sent.document.user_id, schema)
    return PredictRequest(*header, sent.document.document_id, _read(sent.document, schema), schema)


def write_reply(request: PredictRequest, mentions: Sequence[Mention]) -> bytes:
    """The JSON reply: the text and one annotation per candidate. INCEpTION reads nothing else."""
    schema = request.schema
    writer = Writer.blank(request.document.text, schema.layer)
    tag = tag_of(schema.layer)
    score_feature = f"{schema.feature}_score"
    explanation_feature = f"{schema.feature}_score_explanation"

    def suggest(place: Place, score: float, explanation: str, *labels: str) -> None:
        details = {PREDICTED: "true"}
        if score_feature in schema.features:
            details[score_feature] = repr(float(score))
        if explanation_feature in schema.features and explanation:
            details[explanation_feature] = markup.legal(explanation)
        writer.label(writer.add(tag, place, details), schema, labels)

    for mention, place in zip(mentions, writer.places(mentions), strict=True):
        for candidate in mention.candidates:
            suggest(place, candidate.score, candidate.explanation, candidate.id)
        # INCEpTION makes no suggestion of an empty array.
        if not mention.candidates and not schema.multi_valued:
            suggest(place, mention.score, "looks like a mention, but no entry fits it")
    return msgspec.json.encode({"document": writer.finish().decode()})


def _header(metadata: _Metadata, user: str, schema: Schema) -> tuple[int, str, str, str, Layer]:
    rules = Layer(metadata.anchoring_mode, metadata.cross_sentence, schema.multi_valued)
    return metadata.project_id, schema.layer, schema.feature, user, rules


def _read(sent: _SentDocument, schema: Schema) -> Document:
    what = f"The XMI of document {sent.document_id}"
    return cas.read_document(_decode(sent.xmi, str, what).encode(), schema, what)


@cached(
    LRUCache(256),
    key=lambda xml, layer, feature: (xxh3_128_digest(memoryview(xml)), layer, feature),
    lock=Lock(),
)
def _schema(xml: msgspec.Raw, layer: str, feature: str) -> Schema:
    return read_schema(_decode(xml, str, "The typeSystem").encode(), layer, feature)


def _decode(data: bytes | msgspec.Raw, shape: type[_T], what: str) -> _T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{what} is not as INCEpTION sends it: {error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(f"{what} is not valid JSON in UTF-8: {error}") from error
