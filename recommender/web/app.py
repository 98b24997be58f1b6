"""The Flask application."""

from functools import partial

from flask import Flask, Response

from recommender.services.operations.access import Tokens
from recommender.services.service import Service
from recommender.web import alignments, console, lookup, operations, recommending, reconcile
from recommender.web.access import check_access, with_token_prefix
from recommender.web.admission import Admission
from recommender.web.observing import Observer
from recommender.web.problems import explain

_ROUTES = [operations, recommending, lookup, reconcile, alignments, console]


def create_app(service: Service) -> Flask:
    app = Flask(__name__, static_folder=None)
    limit = int(service.settings.limits.request_bytes)
    app.config.update(MAX_CONTENT_LENGTH=limit, MAX_FORM_MEMORY_SIZE=limit)
    # INCEpTION follows no redirect, and would take one for a successful train.
    app.url_map.merge_slashes = False
    tokens, observer, admission = (
        Tokens(service.settings, service.database),
        Observer(service),
        Admission(),
    )
    app.extensions.update(linkwright=service, observer=observer, admission=admission)

    app.before_request(observer.begin)
    app.before_request(partial(check_access, tokens))
    app.before_request(admission.enter)
    app.after_request(observer.end)
    app.after_request(_protect)
    app.teardown_request(admission.leave)
    app.register_error_handler(Exception, explain)
    for module in _ROUTES:
        app.register_blueprint(module.blueprint)
    app.wsgi_app = with_token_prefix(app.wsgi_app)  # type: ignore[method-assign,assignment]
    return app


def _protect(response: Response) -> Response:
    """The address may hold a token, and the answer an annotator's work."""
    response.headers.setdefault("Referrer-Policy", "no-referrer")
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    response.headers.setdefault("Cache-Control", "no-store")
    return response
