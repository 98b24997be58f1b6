"""INCEpTION's train and predict, and the same linking for plain text."""

import re
from io import BytesIO
from typing import IO

import msgspec
from flask import Blueprint, Response, current_app, g, request

from kb.wording import counted
from recommender.corpora.outputs import plain_mention
from recommender.documents import Annotation, Document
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

_DATE = r"-?[0-9]{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12][0-9]|3[01]))?)?"

blueprint = Blueprint("recommending", __name__)


class _Span(msgspec.Struct, forbid_unknown_fields=True):
    begin: int
    end: int
    type: str = ""


class _Link(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    spans: list[_Span] = []
    date: str = ""
    correspondents: tuple[str, ...] = ()
    project: int | None = None
    project_name: str | None = None
    user: str | None = None
    layer: str | None = None
    feature: str | None = None

    def document(self) -> Document:
        if self.date and not re.fullmatch(_DATE, self.date):
            raise InvalidInput("The 'date' is a year, a month or a day, as in 1843-07-10.")
        for span in self.spans:
            if not 0 <= span.begin < span.end <= len(self.text):
                raise InvalidInput(
                    f"There is no span from {span.begin} to {span.end} in a text of"
                    f" {counted(len(self.text), 'character')}."
                )
        return Document(
            self.text,
            tuple(sorted({Annotation(span.begin, span.end) for span in self.spans})),
            span_types={(span.begin, span.end): span.type for span in self.spans if span.type},
            date=self.date,
            correspondents=self.correspondents,
        )


@blueprint.post("/<recommender>/train")
@blueprint.post("/<recommender>/as/<user>/train")
def train(recommender: str, user: str | None = None) -> Response:
    """The URL's user is ignored, since anyone's edit may have caused the train."""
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
        keys = training.train(service(), recommender, parse_train(body), g.started)
        return Response(status=204), keys
    allow_only("project", "layer", "feature", "wait")
    which = query("project", int), query("layer", str), query("feature", str)
    imported, keys = train_from_export(service(), recommender, export, *which)
    return json_response({"learnt": [one._asdict() for one in imported]}), keys


@blueprint.post("/<recommender>/predict")
@blueprint.post("/<recommender>/as/<user>/predict")
def predict(recommender: str, user: str | None = None) -> Response:
    chosen = service().recommender(recommender)
    body, g.partial = predicting.predict(
        service(), chosen, parse_predict(read_body()), deadline(), user
    )
    return Response(body, mimetype="application/json")


@blueprint.post("/<recommender>/link")
def link(recommender: str) -> Response:
    chosen = service().recommender(recommender)
    asked = read_json(_Link)
    whose = asked.project, asked.user, asked.layer, asked.feature, asked.project_name
    key = predicting.find_model(service(), chosen, *whose)
    mentions = predicting.link(service(), chosen, asked.document(), key)
    return json_response({"mentions": [plain_mention(mention, asked.text) for mention in mentions]})
