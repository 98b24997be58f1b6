"""INCEpTION's train and predict, and the same linking for plain text."""

from typing import Any

import msgspec
from flask import Blueprint, Response, current_app

from recommender.documents import Document, Layer, Mention
from recommender.inception.messages import parse_predict, parse_train, write_reply
from recommender.services import predicting, training
from recommender.web.context import (
    deadline,
    json_response,
    read_body,
    read_json,
    service,
    wants_wait,
)

blueprint = Blueprint("recommending", __name__)


class _Link(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    project: int | None = None
    user: str | None = None
    layer: str | None = None
    feature: str | None = None


@blueprint.post("/<recommender>/train")
def train(recommender: str) -> Response:
    chosen, wait = service().recommender(recommender), wants_wait()
    teachers = training.train(service(), chosen, parse_train(read_body()))
    if wait:
        current_app.extensions["admission"].body_done()
        training.wait_for_refits(service(), chosen, teachers)
    return Response(status=204)


@blueprint.post("/<recommender>/predict")
def predict(recommender: str) -> Response:
    chosen = service().recommender(recommender)
    asked = parse_predict(read_body())
    mentions = predicting.predict(service(), chosen, asked, deadline())
    return Response(write_reply(asked, mentions), mimetype="application/json")


@blueprint.post("/<recommender>/link")
def link(recommender: str) -> Response:
    chosen = service().recommender(recommender)
    asked = read_json(_Link)
    teacher = predicting.find_teacher(
        service(), chosen, asked.project, asked.user, asked.layer, asked.feature
    )
    document = Document(asked.text)
    mentions = predicting.suggest(service(), chosen, document, teacher, Layer(), deadline())
    return json_response({"mentions": [_plain(mention, asked.text) for mention in mentions]})


def _plain(mention: Mention, text: str) -> dict[str, Any]:
    return {
        "begin": int(mention.begin),
        "end": int(mention.end),
        "text": text[mention.begin : mention.end],
        "score": float(mention.score),
        "candidates": [c._asdict() | {"score": float(c.score)} for c in mention.candidates],
    }
