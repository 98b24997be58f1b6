"""The W3C Reconciliation Service API 0.2, as OpenRefine speaks it."""

import hmac
import re
from typing import Annotated, Any, Literal
from urllib.parse import unquote

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import Unauthorized
from werkzeug.urls import iri_to_uri

from kb.entity import Entity
from kb.plumbing import decode_json
from kb.search import Browsable
from kb.vocabulary import PREFIXES
from recommender.errors import InvalidInput, NotFound
from recommender.services.linking import search
from recommender.services.operations.access import Tokens
from recommender.web.console import single_file_page
from recommender.web.context import (
    base_url,
    cross_site,
    deadline,
    json_response,
    own_key,
    query,
    service,
)

MOST_QUERIES = 500
DEFAULT_LIMIT = 10

blueprint = Blueprint("reconcile", __name__)


class _Query(msgspec.Struct):
    query: str = ""
    type: str | list[str] = []
    type_strict: Literal["any", "all", "should"] = "any"
    limit: Annotated[float, msgspec.Meta(ge=0)] = DEFAULT_LIMIT

    def admits(self, kb: Browsable, entity: Entity) -> bool:
        if not (wanted := {self.type} - {""} if isinstance(self.type, str) else set(self.type)):
            return True
        types = search.types_of(kb, entity)
        return wanted <= types if self.type_strict == "all" else bool(wanted & types)


@blueprint.route("/<recommender>/reconcile", methods=["GET", "POST"])
@cross_site
def reconcile(recommender: str) -> Response:
    kb = _knowledge_base(recommender)
    if "queries" not in request.values:
        if request.method == "POST":
            raise InvalidInput("Send the queries as JSON in the form field 'queries'.")
        return json_response(_manifest(recommender))
    what = "The field 'queries'"
    queries = decode_json(request.values["queries"], dict[str, _Query], what, InvalidInput)
    if len(queries) > MOST_QUERIES:
        raise InvalidInput(f"A batch may have at most {MOST_QUERIES} queries.")
    answers: dict[str, dict[str, Any]] = {name: {"result": []} for name in queries}
    texts = {}
    for name, asked in queries.items():
        try:
            texts[name] = search.check_query(asked.query)
        except InvalidInput as error:
            answers[name]["error"] = str(error)
    found = search.find_names(kb, list(texts.values()), any(q.type for q in queries.values()))
    for name, hits in zip(texts, found, strict=True):
        answers[name]["result"] = _candidates(kb, queries[name], hits)
    return json_response(answers)


@blueprint.get("/<recommender>/reconcile/view/<key>")
@own_key
def view(recommender: str, key: str) -> Response:
    """Opens the entity whose id is the query string. Some clients percent-encode it, some don't."""
    if not hmac.compare_digest(key.encode(), _view_key(recommender).encode()):
        raise Unauthorized("This link is not valid, or the service's token has changed since.")
    sent = request.query_string.decode(errors="replace")
    found = _knowledge_base(recommender).entities([sent, unquote(sent)])
    if not (entity := found.get(sent) or found.get(unquote(sent))):
        return single_file_page(Response(status=404), "unknown-entity.html")
    if re.match(r"(?i)https?://", entity.iri):
        return Response(status=302, headers={"Location": iri_to_uri(entity.iri)})
    return Response(
        f"{entity.label}\n{search.summary(entity)}\n{entity.iri}\n", mimetype="text/plain"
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
    # People publish columns of these links, so they hold no token.
    root = (service().settings.public_url or request.host_url).rstrip("/")
    view_url = f"{root}/{recommender}/reconcile/view/{_view_key(recommender)}"
    return {
        "versions": ["0.2"],
        "name": f"Linkwright ({recommender})",
        # Entities and types are identified by their full IRIs.
        "identifierSpace": PREFIXES["rdfs"] + "Resource",
        "schemaSpace": PREFIXES["rdfs"] + "Class",
        "defaultTypes": [],
        "view": {"url": view_url + "?{{id}}"},
        "suggest": {"entity": {"service_url": url, "service_path": "/suggest/entity"}},
    }


def _view_key(recommender: str) -> str:
    token = Tokens(service().settings, service().database).main or ""
    return hmac.new(token.encode(), f"view {recommender}".encode(), "sha256").hexdigest()[:20]


def _candidates(kb: Browsable, asked: _Query, hits: list[search.Hit]) -> list[dict[str, Any]]:
    """OpenRefine accepts a match unseen, so it is the one entity of that very name and type."""
    admitted = [hit for hit in hits if asked.admits(kb, hit.entity)]
    equals = [hit for hit in admitted if hit.equal]
    if asked.type_strict == "should":
        preferred = {hit.entity.iri for hit in admitted}
        admitted = sorted(hits, key=lambda hit: (not hit.equal, hit.entity.iri not in preferred))
    hits = admitted[: int(asked.limit)]
    classes = kb.entities(list({iri for hit in hits for iri in hit.entity.types}))
    candidates, score = [], 1.0
    for hit in hits:
        score = min(score, hit.score)  # Clients sort by it, and the order must survive that.
        types = [
            {"id": iri, "name": classes[iri].label if iri in classes else _last_part(iri)}
            for iri in hit.entity.types
        ]
        judged = {"score": round(100 * score, 1), "match": equals == [hit], "type": types}
        candidates.append(_described(hit.entity) | judged)
    return candidates


def _described(entity: Entity) -> dict[str, Any]:
    return {"id": entity.iri, "name": entity.label, "description": search.summary(entity)}


def _last_part(iri: str) -> str:
    return re.split("[#/]", iri.rstrip("#/"))[-1]
