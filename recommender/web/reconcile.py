"""The W3C Reconciliation Service API 0.2, as OpenRefine speaks it."""

import re
from typing import Annotated, Any

import msgspec
from flask import Blueprint, Response, request

from kb.entity import Entity
from kb.search import Browsable
from kb.vocabulary import PREFIXES
from recommender.errors import InvalidInput, NotFound
from recommender.services.linking import search
from recommender.web.context import base_url, cross_site, deadline, json_response, query, service

MOST_QUERIES = 500
DEFAULT_LIMIT = 10

blueprint = Blueprint("reconcile", __name__)


class _Query(msgspec.Struct):
    query: str = ""
    type: str | list[str] = []
    limit: Annotated[float, msgspec.Meta(ge=0)] = DEFAULT_LIMIT

    def types(self) -> list[str]:
        return list(filter(None, [self.type] if isinstance(self.type, str) else self.type))


@blueprint.route("/<recommender>/reconcile", methods=["GET", "POST"])
@cross_site
def reconcile(recommender: str) -> Response:
    kb = _knowledge_base(recommender)
    if "queries" not in request.values:
        if request.method == "POST":
            raise InvalidInput("Send the queries as JSON in the form field 'queries'.")
        return json_response(_manifest(recommender))
    try:
        queries = msgspec.json.decode(request.values["queries"], type=dict[str, _Query])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput(f"The field 'queries' is not valid: {error}") from error
    if len(queries) > MOST_QUERIES:
        raise InvalidInput(f"A batch may have at most {MOST_QUERIES} queries.")
    answers = search.reconcile(kb, [(q.query, q.types()) for q in queries.values()], deadline())
    return json_response(
        {
            name: {"result": _candidates(kb, hits, int(asked.limit))}
            for (name, asked), hits in zip(queries.items(), answers, strict=True)
        }
    )


@blueprint.get("/<recommender>/reconcile/suggest/entity")
@cross_site
def suggest(recommender: str) -> Response:
    kb = _knowledge_base(recommender)
    skipped = max(query("cursor", int) or 0, 0)
    typed = request.args.get("prefix", "")
    hits = search.look_up(kb, typed, "", skipped + DEFAULT_LIMIT, deadline())[skipped:]
    return json_response({"result": [_described(hit.entity) for hit in hits]})


@blueprint.after_request
def _allow_any_origin(response: Response) -> Response:
    """The standard demands it, but only where the service is turned on."""
    stated = service().settings.recommenders.get((request.view_args or {})["recommender"])
    if stated and stated.reconcile:
        response.headers["Access-Control-Allow-Origin"] = "*"
        response.headers["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
    return response


def _knowledge_base(name: str) -> Browsable:
    recommender = service().recommender(name)
    if not recommender.settings.reconcile:
        raise NotFound(f"Reconciliation is off for '{name}'. Set reconcile = true to turn it on.")
    return search.searchable(recommender)


def _manifest(recommender: str) -> dict[str, Any]:
    url = f"{base_url()}/{recommender}/reconcile"
    return {
        "versions": ["0.2"],
        "name": f"Linkwright ({recommender})",
        # Entities and types are identified by their full IRIs.
        "identifierSpace": PREFIXES["rdfs"] + "Resource",
        "schemaSpace": PREFIXES["rdfs"] + "Class",
        "defaultTypes": [],
        "view": {"url": "{{id}}"},
        "suggest": {"entity": {"service_url": url, "service_path": "/suggest/entity"}},
    }


def _candidates(kb: Browsable, hits: list[search.Hit], limit: int) -> list[dict[str, Any]]:
    """OpenRefine accepts a match unseen, so only an exact name that nothing else has is one."""
    unique = sum(hit.exact for hit in hits) == 1
    hits = hits[:limit]
    classes = kb.entities(list({iri for hit in hits for iri in hit.entity.types}))
    candidates, score = [], 1.0
    for hit in hits:
        score = min(score, hit.score)  # Clients sort by it, and the order must survive that.
        types = [
            {"id": iri, "name": classes[iri].label if iri in classes else _last_part(iri)}
            for iri in hit.entity.types
        ]
        judged = {"score": round(100 * score, 1), "match": hit.exact and unique, "type": types}
        candidates.append(_described(hit.entity) | judged)
    return candidates


def _described(entity: Entity) -> dict[str, Any]:
    return {"id": entity.iri, "name": entity.label, "description": entity.description}


def _last_part(iri: str) -> str:
    return re.split("[#/]", iri.rstrip("#/"))[-1]
