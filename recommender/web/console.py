"""The console: static files, which use nothing but the public API."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from flask import Blueprint, Response, request, send_from_directory
from werkzeug.exceptions import Unauthorized

from recommender.web.context import any_token
from recommender.web.problems import explain

_FOLDER = Path(__file__).with_name("static")

blueprint = Blueprint("console", __name__)


@blueprint.get("/")
@any_token
def page() -> Response:
    return file("index.html")


@blueprint.get("/static/<path:name>")
@any_token
def file(name: str) -> Response:
    response = send_from_directory(_FOLDER, name)
    response.headers["Content-Security-Policy"] = _policy("'self'")
    return response


@blueprint.errorhandler(Unauthorized)
def ask_for_token(error: Unauthorized) -> Response:
    response = explain(error)
    wants_page = "text/html" in request.accept_mimetypes.values()
    return single_file_page(response, "locked.html") if wants_page else response


def single_file_page(response: Response, name: str) -> Response:
    """For callers without a token, to whom no other file opens."""
    html = (_FOLDER / name).read_text("utf-8")
    inline = re.findall(r"(?s)<(?:script|style)>(.*?)</", html)
    hashes = (f"'sha256-{b64encode(sha256(i.encode()).digest()).decode()}'" for i in inline)
    response.set_data(html)
    response.mimetype = "text/html"
    response.headers["Content-Security-Policy"] = _policy(" ".join(hashes))
    return response


def _policy(code: str) -> str:
    """With no trusted types, the browser refuses to parse any string as markup."""
    return (
        f"default-src 'none'; script-src {code}; style-src {code}; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    )
