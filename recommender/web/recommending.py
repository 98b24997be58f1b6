"""INCEpTION's train and predict, and the same linking for plain text."""

from io import BytesIO
from typing import IO

import msgspec
from flask import Blueprint, Response, current_app, request

from recommender.corpora.outputs import plain_mention
from recommender.documents import Document, Layer
from recommender.errors import InvalidInput
from recommender.inception.messages import parse_predict, parse_train
from recommender.services.linking import predicting, training
from recommender.services.linking.exports import train_from_export
from recommender.services.linking.recommenders import Recommender
from recommender.storage.owners import ModelKey
from recommender.web.context import (
    allow_only,
    deadline,
    json_response,
    query,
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
    response, keys = _learn(chosen)
    if wait:
        current_app.extensions["admission"].body_done()
        training.wait_for_refits(service(), chosen, keys)
    return response


def _learn(recommender: Recommender) -> tuple[Response, set[ModelKey]]:
    """From INCEpTION's JSON, or from a project export sent as the body or as a form's file."""
    if request.mimetype == "multipart/form-data":
        if len(request.files) != 1:
            raise InvalidInput("Send one project export, as in: curl -F file=@export.zip")
        export: IO[bytes] = next(iter(request.files.values())).stream
    elif (body := read_body()).startswith(b"PK"):
        export = BytesIO(body)
    else:
        return Response(status=204), training.train(service(), recommender, parse_train(body))
    allow_only("project", "layer", "feature", "wait")
    which = query("project", int), query("layer", str), query("feature", str)
    imported, keys = train_from_export(service(), recommender, export, *which)
    return json_response({"learnt": [one._asdict() for one in imported]}), keys


@blueprint.post("/<recommender>/predict")
def predict(recommender: str) -> Response:
    chosen = service().recommender(recommender)
    asked = parse_predict(read_body())
    reply = predicting.predict(service(), chosen, asked, deadline())
    return Response(reply, mimetype="application/json")


@blueprint.post("/<recommender>/link")
def link(recommender: str) -> Response:
    chosen = service().recommender(recommender)
    asked = read_json(_Link)
    key = predicting.find_model(
        service(), chosen, asked.project, asked.user, asked.layer, asked.feature
    )
    document = Document(asked.text)
    mentions = predicting.suggest(service(), chosen, document, key, Layer(), deadline())
    return json_response({"mentions": [plain_mention(mention, asked.text) for mention in mentions]})
