"""INCEpTION's lookup feature, which shows the entries in the order given."""

import time
from typing import Annotated

from flask import Blueprint, Response, request
from msgspec import Meta

from kb.entity import Entity
from recommender.errors import NotFound
from recommender.services.linking.search import look_up, searchable, summary
from recommender.web.context import json_response, query, service

DEFAULT_LIMIT = 20
LIVE_SECONDS = 4.0
"""INCEpTION waits 10 s for a lookup."""

blueprint = Blueprint("lookup", __name__)


@blueprint.get("/<recommender>/lookup")
def lookup(recommender: str) -> Response:
    kb = searchable(service().recommender(recommender))
    if (iri := request.args.get("id")) is not None:
        if not (entity := kb.entities([iri]).get(iri)):
            raise NotFound(f"The knowledge base has no entity '{iri}'.")
        return json_response(_entry(entity))
    typed, mention = request.args.get("q", ""), request.args.get("qc", "")
    limit = query("l", Annotated[int, Meta(ge=1)]) or DEFAULT_LIMIT  # type: ignore[arg-type]
    hits = look_up(kb, typed, mention, limit, time.monotonic() + LIVE_SECONDS)
    return json_response([_entry(hit.entity) for hit in hits])


def _entry(entity: Entity) -> dict[str, str]:
    return {"id": entity.iri, "l": entity.label, "d": summary(entity)}
