"""The routes for those who run the service."""

from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import yaml
from flask import Blueprint, Response, current_app
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from recommender.services.operations import status as reports
from recommender.services.operations.deletion import forget
from recommender.services.worker import kb_sync
from recommender.web.context import (
    allow_only,
    any_token,
    base_url,
    grant,
    json_response,
    query,
    refuse_body,
    service,
    wants_wait,
)

blueprint = Blueprint("operations", __name__)


@blueprint.get("/health")
def health() -> Response:
    """Open to all, so it names no cause."""
    state = reports.health(service()).status
    return json_response({"status": state}, 503 if state == "unavailable" else 200)


@blueprint.get("/status")
@any_token
def status() -> Response:
    return json_response(reports.status(service(), grant(), base_url()))


@blueprint.get("/<recommender>", strict_slashes=False)
def describe(recommender: str) -> Response:
    """People check the URL that they are to paste into INCEpTION by opening it."""
    chosen = service().recommender(recommender)
    return json_response(reports.recommender_status(service(), chosen, base_url()))


@blueprint.get("/metrics")
def metrics() -> Response:
    report = current_app.extensions["observer"].report()
    return Response(report, content_type=CONTENT_TYPE_PLAIN_0_0_4)


@blueprint.get("/openapi.json")
@any_token
def openapi() -> Response:
    return json_response(_description() | {"servers": [{"url": base_url()}]})


@blueprint.post("/knowledge-bases/<name>/refresh")
def refresh(name: str) -> Response:
    wait = wants_wait()
    kb_sync.refresh(service(), name, wait)
    state = reports.knowledge_base_status(service(), name)
    return json_response(state, 200 if wait else 202)


@blueprint.delete("/data")
def delete_data() -> Response:
    return _delete(None)


@blueprint.delete("/<recommender>/data")
def delete_recommender_data(recommender: str) -> Response:
    return _delete(service().recommender(recommender).home)


def _delete(home: str | None) -> Response:
    allow_only("project", "project_name", "user")
    refuse_body()
    project, name = query("project", int), query("project_name", str)
    deleted = forget(service(), project, query("user", str), home, name)
    return json_response({"deleted": deleted})


@cache
def _description() -> dict[str, Any]:
    """Each module of routes describes its own in the `.openapi.yaml` file beside it."""
    whole: dict[str, Any] = {"paths": {}, "components": {}}
    for file in sorted(files("recommender.web").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".openapi.yaml"):
            part = yaml.safe_load(file.read_text(encoding="utf-8"))
            whole["paths"] |= part.pop("paths", {})
            for kind, components in part.pop("components", {}).items():
                whole["components"].setdefault(kind, {}).update(components)
            whole |= part
    whole["info"]["version"] = version("linkwright")
    return whole
