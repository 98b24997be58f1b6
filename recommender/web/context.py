"""What route functions share: the service, the caller's rights, and JSON in and out."""

import shutil
from collections.abc import Callable
from io import BytesIO
from typing import Any, TypeVar

import msgspec
from flask import Response, current_app, g, request
from werkzeug.datastructures import MultiDict

from kb.plumbing import decode_json
from recommender.errors import InvalidInput
from recommender.services.linking.instructions import with_token
from recommender.services.operations.access import Grant
from recommender.services.service import Service

_T = TypeVar("_T")
_View = TypeVar("_View", bound=Callable[..., Any])


def service() -> Service:
    return current_app.extensions["linkwright"]


def grant() -> Grant:
    return g.grant


def deadline() -> float:
    """The `time.monotonic` by which a prediction must be on its way."""
    return g.started + service().settings.limits.predict_seconds


def base_url() -> str:
    """The service's address with the caller's own token, and no slash at the end."""
    return with_token(service().settings.public_url or request.host_url, g.token)


def read_body() -> bytes:
    """Flask's `get_data` takes small steps and copies the whole once more at the end."""
    body = BytesIO()
    shutil.copyfileobj(request.stream, body, 1 << 18)
    current_app.extensions["admission"].body_read(body.tell())
    return body.getvalue()


def read_json(shape: type[_T]) -> _T:
    """An empty body counts as an empty object."""
    return decode_json(read_body() or b"{}", shape, "The request", InvalidInput)


def json_response(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")


def _parameters() -> MultiDict[str, str]:
    """From the query string or, for an upload, from the form."""
    return request.values if request.mimetype == "multipart/form-data" else request.args


def allow_only(*names: str) -> None:
    """For routes that delete or replace data, where an ignored parameter would hit other data."""
    for name, values in _parameters().lists():
        if name not in names:
            known = ", ".join(names) or "none"
            raise InvalidInput(f"There is no parameter '{name}' here. This route takes {known}.")
        if len(set(values)) > 1:
            raise InvalidInput(f"The parameter '{name}' has several values. Give one.")


def refuse_body() -> None:
    """For deletions, which the sender may believe that the body narrows."""
    if request.stream.read(1):
        raise InvalidInput("This route takes no body, so nothing was deleted. Use the URL alone.")


def query(name: str, shape: type[_T]) -> _T | None:
    given = _parameters()
    if name not in given:
        return None
    try:
        return msgspec.convert(given[name], shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"The parameter '{name}' is not valid: {error}") from error


def wants_wait() -> bool:
    return request.args.get("wait") == "" or bool(query("wait", bool))


def any_token(view: _View) -> _View:
    """Opens a route to tokens that are limited to some recommenders."""
    vars(view)["any_token"] = True
    return view


def cross_site(view: _View) -> _View:
    """Lets pages of other origins call a route. It must show nobody's annotations."""
    vars(view)["cross_site"] = True
    return view


def own_key(view: _View) -> _View:
    """Opens a route whose address is published, and which checks a key of its own."""
    vars(view)["own_key"] = True
    return view
