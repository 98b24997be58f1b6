"""Who may call what. A route is closed to limited tokens unless it says otherwise."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import current_app, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from recommender.services.operations.access import Grant, Tokens
from recommender.settings import is_loopback
from recommender.web.context import service

HEALTH = "operations.health"
_PATH_TOKEN = "linkwright.token"
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-original-", "cf-")


def with_token_prefix(app: WSGIApplication) -> WSGIApplication:
    """Takes `/t/<token>` off the path: the only place where INCEpTION can send a secret."""

    def call(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if path.startswith("/t/"):
            token, slash, rest = path.removeprefix("/t/").partition("/")
            environ[_PATH_TOKEN] = token
            environ["SCRIPT_NAME"] = f"{environ.get('SCRIPT_NAME', '')}/t/{token}"
            environ["PATH_INFO"] = slash + rest
        return app(environ, start_response)

    return call


def check_access(tokens: Tokens) -> None:
    marks = vars(current_app.view_functions.get(request.endpoint or "", check_access))
    g.token, g.grant = None, Grant(frozenset())
    if request.endpoint == HEALTH:
        return
    if tokens.main is None:
        _check_local(cross_site="cross_site" in marks)
        g.grant = Grant()
        return
    if "own_key" in marks:
        return

    bearer = request.authorization
    offered = request.environ.get(_PATH_TOKEN) or (bearer and bearer.token) or ""
    if not (grant := tokens.grant(offered)):
        raise Unauthorized(
            f"{'The token is wrong' if offered else 'This service needs a token'}. Put it in the"
            " URL, as /t/TOKEN/linker, or send it as 'Authorization: Bearer TOKEN'."
            " `linkwright doctor` prints the full URLs.",
            www_authenticate=WWWAuthenticate("Bearer"),
        )
    g.token, g.grant = offered, grant
    if grant.full or request.routing_exception:
        return
    recommender = (request.view_args or {}).get("recommender")
    if not ("any_token" in marks if recommender is None else grant.opens(recommender)):
        names = ", ".join(sorted(grant.recommenders or ()))
        raise Forbidden(f"This token opens only these recommenders: {names}.")


def _check_local(cross_site: bool) -> None:
    """With no token, only the browser's own rules keep web pages out of the service."""
    allowed = {host.lower() for host in service().settings.allowed_hosts}
    host = request.headers.get("Host", "localhost").lower()
    name = _host_name(f"//{host}")
    if not is_loopback(name) and not allowed & {name, host}:
        raise Forbidden(
            f"The service has no token, so it answers only as localhost, not as '{name}'. Add"
            " that name to allowed_hosts (LINKWRIGHT_ALLOWED_HOSTS), or set LINKWRIGHT_TOKEN."
        )
    if _is_forwarded() and not allowed & {name, host}:
        raise Forbidden(
            "This request came through a proxy (or by HTTP/1.0, as nginx forwards), so it needs"
            " a token, and the service has none. Set public_url (LINKWRIGHT_PUBLIC_URL) or"
            " LINKWRIGHT_TOKEN, then restart it."
        )
    origin = request.headers.get("Origin", "").lower()
    if cross_site or (origin and _host_name(origin) in allowed):
        return
    foreign = request.headers.get("Sec-Fetch-Site") in {"cross-site", "same-site"}
    # Following a link to the console shows the linking page nothing.
    visit = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if (origin and origin.partition("://")[2] != host) or (foreign and not visit):
        raise Forbidden(
            "The service has no token, so it refuses requests from other web sites. Add the"
            " site's name to allowed_hosts (LINKWRIGHT_ALLOWED_HOSTS), or set LINKWRIGHT_TOKEN."
        )


def _is_forwarded() -> bool:
    """nginx by default adds no header, and shows only by the version of HTTP that it speaks."""
    marked = any(name.lower().startswith(_PROXY_HEADERS) for name, _ in request.headers)
    return marked or request.environ.get("SERVER_PROTOCOL") == "HTTP/1.0"


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
