"""Every failure as `application/problem+json`. INCEpTION shows the body to the annotator."""

import errno
import logging
from http import HTTPStatus

from flask import Response, g, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from kb.errors import KnowledgeBaseError
from recommender.errors import Conflict, InvalidInput, NotFound, TooLarge, Unavailable
from recommender.storage.database import DiskFull
from recommender.web.context import json_response, service

_STATUSES = {
    InvalidInput: 400,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    DiskFull: 507,
    Unavailable: 503,
    KnowledgeBaseError: 503,
}

log = logging.getLogger(__name__)


def problem(status: int, detail: str) -> Response:
    detail = detail.encode("utf-8", "replace").decode()
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    response = json_response(body, status)
    response.mimetype = "application/problem+json"
    if status == 503:
        response.retry_after = 5
    return response


def explain(error: Exception) -> Response:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            if status >= 500:
                log.warning("%s", error)
            return problem(status, str(error))
    if isinstance(error, RequestEntityTooLarge):
        limit = service().settings.limits.request_bytes.human_readable(separator=" ")
        return problem(413, f"The request is over the limit of {limit} (limits.request_bytes).")
    if isinstance(error, HTTPException):
        detail = error.description or error.name
        if error is request.routing_exception:
            detail = (
                f"There is no {request.method} at this address. /openapi.json lists the routes."
            )
        response = problem(error.code or 500, detail)
        response.headers.extend(h for h in error.get_headers() if h[0] != "Content-Type")
        return response
    log.error("A request failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}:
        return problem(507, "The service's disk is full. Ask its administrator to free some space.")
    return problem(500, f"The service failed. Its log has the details under {g.request_id}.")
