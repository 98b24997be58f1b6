"""The train and predict requests of INCEpTION's external recommender, and the reply."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Annotated

import msgspec
from cachetools import LRUCache, cached
from xxhash import xxh3_128, xxh3_128_digest

from kb.plumbing import decode_json
from recommender.documents import Anchoring, Candidate, Document, Layer, Mention
from recommender.errors import InvalidInput
from recommender.inception import cas, markup
from recommender.inception.schema import INITIAL_USER, PREDICTED, Schema, read_schema, tag_of
from recommender.inception.tokens import Xmi, split_tokens
from recommender.inception.writer import Place, Writer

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
    unopened: bool
    """Whether it is still as it was imported. Only releases 32 to 40 tell."""
    _sent: _SentDocument = field(repr=False)
    _schema: Schema = field(repr=False)

    def read(self) -> Document:
        """Raises InvalidInput, so read all new documents before storing any."""
        return cas.read_document(_xmi(self._sent, self._schema), self._schema, _name(self._sent))


@dataclass(frozen=True)
class Request:
    project: int
    layer: str
    feature: str
    user: str
    """INITIAL_USER if no document names one: releases 32 to 40 do not, until it is opened."""
    rules: Layer
    project_name: str


@dataclass(frozen=True)
class TrainRequest(Request):
    documents: tuple[TrainDocument, ...]


@dataclass(frozen=True)
class PredictRequest(Request):
    document_id: int
    document: Document
    schema: Schema

    @property
    def takes_corrections(self) -> bool:
        """From release 36. On a multi-valued feature, accepting one would keep the wrong link."""
        schema = self.schema
        return f"{schema.feature}_correction" in schema.features and not schema.multi_valued


def parse_train(body: bytes) -> TrainRequest:
    sent = decode_json(body, _Train, "The train request", InvalidInput)
    schema = _schema(sent.type_system, sent.metadata.layer, sent.metadata.feature)
    users = sorted({d.user_id for d in sent.documents} - {INITIAL_USER}) or [INITIAL_USER]
    if len(users) > 1:
        raise InvalidInput(
            f"A train request holds one user's documents, not those of {users[0]!r} "
            f"and {users[1]!r}."
        )
    for number, count in Counter(d.document_id for d in sent.documents).items():
        if count > 1:
            raise InvalidInput(f"The train request holds documentId {number} more than once.")

    read = schema.layer, schema.feature, schema.type_feature, sorted(schema.subtypes)
    reading = xxh3_128(repr(read).encode())
    documents = []
    for one in sent.documents:
        digest = reading.copy()
        digest.update(memoryview(one.xmi))
        unopened = one.user_id == INITIAL_USER
        documents.append(TrainDocument(one.document_id, digest.hexdigest(), unopened, one, schema))
    shortest = min(sent.documents, key=lambda one: len(one.xmi), default=None)
    project_name = cas.project_name(_xmi(shortest, schema)) if shortest else ""
    return TrainRequest(*_header(sent.metadata, users[0], schema), project_name, tuple(documents))


def parse_predict(body: bytes) -> PredictRequest:
    sent = decode_json(body, _Predict, "The predict request", InvalidInput)
    schema = _schema(sent.type_system, sent.metadata.layer, sent.metadata.feature)
    if PREDICTED not in schema.features:
        raise InvalidInput(
            f"The layer {schema.layer!r} lacks the feature {PREDICTED}, which marks suggestions. "
            "INCEpTION adds it to the type system of every predict request."
        )
    header = _header(sent.metadata, sent.document.user_id, schema)
    xmi = _xmi(sent.document, schema)
    document = cas.read_document(xmi, schema, _name(sent.document))
    return PredictRequest(
        *header, cas.project_name(xmi), sent.document.document_id, document, schema
    )


def write_reply(
    request: PredictRequest,
    mentions: Sequence[Mention],
    corrections: Sequence[Mention] = (),
    remarks: Sequence[str] = (),
) -> bytes:
    """The JSON reply: the text and one annotation per candidate. INCEpTION reads nothing else.

    `corrections` are shown over existing links. `remarks` are added to every explanation.
    """
    schema = request.schema
    writer = Writer.blank(request.document.text, schema.layer)
    tag = tag_of(schema.layer)

    def suggest(place: Place, score: float, why: str, *labels: str, **more: str) -> None:
        explanation = ". ".join(filter(None, [why, *remarks]))
        details = {"score": repr(float(score)), "score_explanation": explanation, **more}
        attributes = {PREDICTED: "true"}
        for suffix, value in details.items():
            if value and (name := f"{schema.feature}_{suffix}") in schema.features:
                attributes[name] = markup.legal(value)
        writer.label(writer.add(tag, place, attributes), schema, labels)

    for mention, place in zip(mentions, writer.places(mentions), strict=True):
        for candidate in mention.candidates:
            suggest(place, candidate.score, _explanation(candidate), candidate.id)
        # INCEpTION makes no suggestion of an empty array.
        if not mention.candidates and not schema.multi_valued:
            suggest(place, mention.score, "looks like a mention, but no entry fits it")
    for mention, place in zip(corrections, writer.places(corrections), strict=True):
        best = mention.candidates[0]
        marks = {"correction": "true", "correction_explanation": "Likelier than the present link"}
        suggest(place, best.score, _explanation(best), best.id, **marks)
    return msgspec.json.encode({"document": writer.finish().decode()})


def _explanation(candidate: Candidate) -> str:
    facts = ", ".join(filter(None, (candidate.type, candidate.dates)))
    return ": ".join(filter(None, (facts, candidate.explanation)))


def _header(metadata: _Metadata, user: str, schema: Schema) -> tuple[int, str, str, str, Layer]:
    rules = Layer(metadata.anchoring_mode, metadata.cross_sentence, schema.multi_valued)
    return metadata.project_id, schema.layer, schema.feature, user, rules


def _name(sent: _SentDocument) -> str:
    return f"The XMI of document {sent.document_id}"


def _xmi(sent: _SentDocument, schema: Schema) -> Xmi:
    quoted, tokens = split_tokens(memoryview(sent.xmi), schema)
    return Xmi(decode_json(quoted, str, _name(sent), InvalidInput).encode(), tokens)


@cached(
    LRUCache(256),
    key=lambda xml, layer, feature: (xxh3_128_digest(memoryview(xml)), layer, feature),
    lock=Lock(),
)
def _schema(xml: msgspec.Raw, layer: str, feature: str) -> Schema:
    type_system = decode_json(xml, str, "The typeSystem", InvalidInput)
    return read_schema(type_system.encode(), layer, feature)
