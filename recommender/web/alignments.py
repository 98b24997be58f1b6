"""The /alignments routes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec
from flask import Blueprint, Response, current_app, request, url_for

from recommender.alignment.formats import FORMATS
from recommender.alignment.graphs import SIDES, check_size
from recommender.errors import InvalidInput, TooLarge
from recommender.services.alignment import (
    deciding,
    labelling,
    requests,
    results,
    reviewing,
    schemas,
    tasks,
)
from recommender.storage.jobs import Request
from recommender.web.context import (
    allow_only,
    json_response,
    read_body,
    read_json,
    refuse_body,
    service,
    wants_wait,
)
from recommender.web.problems import problem

TIMEOUT_SECONDS = 20.0
_LONGEST_WAIT = 6 * 3600.0
# A request is stored whole, and neither database takes a value of a gigabyte.
_MOST_BYTES = 900 << 20
_NAME = re.compile(r"\w[\w .-]{0,99}")
_FILES = [f"{side}{part}" for side in SIDES for part in ("", "_names")]

_T = TypeVar("_T")
blueprint = Blueprint("alignments", __name__, url_prefix="/alignments")


@blueprint.before_request
def _check_request() -> None:
    for value in (request.view_args or {}).values():
        if not _NAME.fullmatch(value):
            raise InvalidInput(
                f"{value[:120]!r} cannot name a task: use up to 100 letters, digits, spaces, "
                "'_', '.' and '-', starting with a letter or digit."
            )
    if (request.content_length or 0) > _MOST_BYTES:
        raise TooLarge(f"An alignment request may have {_MOST_BYTES >> 20} MB. Send gzipped files.")


@blueprint.get("")
def list_tasks() -> Response:
    return json_response({"alignments": tasks.list_tasks(service())})


@blueprint.put("/<name>")
def create(name: str) -> Response:
    if request.mimetype != "multipart/form-data":
        return _order(name, schemas.CreateWithFiles(json=_within_limit(read_body()), files={}))
    files = _uploads(_FILES)
    form: dict[str, Any] = request.form.to_dict()
    graphs: dict[str, Any] = {side: {} for side in SIDES}
    for side, key in product(SIDES, ("kb", "scope", "name_fields")):
        if (value := form.pop(f"{side}_{key}", None)) is not None:
            graphs[side][key] = value if key == "kb" else request.form.getlist(f"{side}_{key}")
    if misplaced := form.keys() & _FILES:
        raise InvalidInput(f"'{min(misplaced)}' must be a file; with curl, put @ before its path.")
    settings = msgspec.structs.asdict(_convert(form, schemas.Create))
    body = {key: value for key, value in settings.items() if key not in SIDES} | graphs
    return _order(name, schemas.CreateWithFiles(json=msgspec.json.encode(body), files=files))


@blueprint.get("/<name>")
def describe(name: str) -> Response:
    if wants_wait():
        requests.wait_for_fit(service(), name, _LONGEST_WAIT)
    return json_response(tasks.describe(service(), name))


@blueprint.delete("/<name>")
def delete(name: str) -> Response:
    allow_only()  # whoever sends more has forgotten "/labels", and would lose the whole task
    refuse_body()
    tasks.delete(service(), name)
    return Response(status=204)


@blueprint.get("/<name>/labels")
def list_labels(name: str) -> Response:
    return json_response(deciding.list_labels(service(), name))


@blueprint.post("/<name>/labels")
def add_labels(name: str) -> Response:
    return json_response(deciding.add_labels(service(), name, read_json(schemas.LabelSet)))


@blueprint.delete("/<name>/labels")
def remove_labels(name: str) -> Response:
    return json_response(deciding.remove_labels(service(), name, read_json(schemas.LabelSet)))


@blueprint.post("/<name>/decisions")
def decide(name: str) -> Response:
    try:
        return json_response(deciding.decide(service(), name, read_json(schemas.Decide)))
    except deciding.Disputed as dispute:
        response = problem(409, str(dispute))
        response.set_data(msgspec.json.encode(response.get_json() | dispute.details))
        return response


@blueprint.get("/<name>/decisions")
def review(name: str) -> Response:
    return json_response(reviewing.review(service(), name, _query(schemas.Review)))


@blueprint.get("/<name>/history")
def history(name: str) -> Response:
    return json_response(reviewing.history(service(), name, _query(schemas.History)))


@blueprint.get("/<name>/curve")
def curve(name: str) -> Response:
    return json_response(reviewing.curve(service(), name))


@blueprint.post("/<name>/undo")
def undo(name: str) -> Response:
    return json_response(deciding.undo(service(), name, read_json(schemas.Undo)))


@blueprint.post("/<name>/import")
def import_labels(name: str) -> Response:
    if request.mimetype == "multipart/form-data":
        given = request.values.to_dict() | _uploads(["file", "metadata"])
    else:
        given = request.args.to_dict() | {
            "file": schemas.Upload(name="upload", content=read_body())
        }
    return _order(name, _convert(given, schemas.Import))


@blueprint.route("/<name>/rank", methods=["GET", "POST"])
def rank(name: str) -> Response:
    return _order(
        name, read_json(schemas.Rank) if request.method == "POST" else _query(schemas.Rank)
    )


@blueprint.post("/<name>/candidates")
def candidates(name: str) -> Response:
    return _order(name, read_json(schemas.Candidates))


@blueprint.get("/<name>/export")
def export(name: str) -> Response:
    return _order(name, _query(schemas.Export))


@blueprint.get("/<name>/requests/<request_id>")
def outcome(name: str, request_id: str) -> Response:
    wait = wants_wait()
    return _reply(requests.outcome(service(), name, request_id, _LONGEST_WAIT * wait, wait))


@blueprint.post("/<name>/next")
def next_node(name: str) -> Response:
    return json_response(labelling.next_node(service(), name, read_json(schemas.Next)))


@blueprint.post("/<name>/skip")
def skip(name: str) -> Response:
    labelling.skip(service(), name, read_json(schemas.Skip))
    return Response(status=204)


@blueprint.get("/<name>/node")
def inspect(name: str) -> Response:
    return json_response(labelling.inspect(service(), name, _query(schemas.Inspect)))


@blueprint.get("/<name>/search")
def search(name: str) -> Response:
    return json_response(labelling.search(service(), name, _query(schemas.Search)))


def _order(name: str, order: requests.Order) -> Response:
    wait = wants_wait()
    if not (sent := requests.submit(service(), name, order)):
        return _from_fit(name, order)
    current_app.extensions["admission"].body_done()
    pending = False
    try:
        timeout = _LONGEST_WAIT if wait else TIMEOUT_SECONDS
        handled = requests.outcome(service(), name, sent.key, timeout, wait)
        pending = handled.result is None
    finally:
        if not pending:
            requests.discard(service(), sent)
    return _reply(handled)


def _reply(handled: Request) -> Response:
    if handled.result is None:
        prefix = urlsplit(service().settings.public_url or "").path.rstrip("/")
        address = prefix + url_for(".outcome", name=handled.subject, request_id=handled.key)
        progress = requests.progress(service(), handled)
        response = json_response({"id": handled.key, "status": address, "progress": progress}, 202)
        response.location, response.retry_after = address, 1
        return response
    if (kind := requests.ORDERS[handled.kind]) in (schemas.Candidates, schemas.Export):
        return _from_fit(handled.subject, msgspec.json.decode(handled.result, type=kind))
    return Response(handled.result, mimetype="application/json")


def _from_fit(name: str, order: requests.Order) -> Response:
    if isinstance(order, schemas.Candidates):
        return Response(results.candidates(service(), name, order), mimetype="application/json")
    assert isinstance(order, schemas.Export)
    suffix, media_type = FORMATS[order.format]
    response = Response(_in_blocks(results.export(service(), name, order)), mimetype=media_type)
    names = {"filename": re.sub(r"[^\w.-]", "_", name, flags=re.ASCII) + suffix}
    if not name.isascii():
        names["filename*"] = f"UTF-8''{quote(name + suffix)}"
    response.headers.set("Content-Disposition", "attachment", **names)
    return response


def _in_blocks(pieces: Iterator[str]) -> Iterator[str]:
    return iter(lambda: "".join(islice(pieces, 1000)), "")


def _query(shape: type[_T]) -> _T:
    return _convert(request.args.to_dict(), shape)


def _convert(given: dict[str, Any], shape: type[_T]) -> _T:
    try:
        return msgspec.convert({k: v for k, v in given.items() if k != "wait"}, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"The request is not valid: {error}") from None


def _uploads(fields: list[str]) -> dict[str, Any]:
    """A browser sends a file input that was left empty as a file without a name."""
    files = {field: file for field, file in request.files.items() if file.filename}
    for unknown in files.keys() - set(fields):
        raise InvalidInput(f"The file field {unknown!r} is unknown. Use {', '.join(fields)}.")
    return {
        field: schemas.Upload(name=file.filename or "", content=file.read())
        for field, file in files.items()
    }


class _Unread(msgspec.Struct, array_like=True, gc=False):
    """A triple that is only counted."""


class _Counted(msgspec.Struct):
    triples: list[_Unread] = []


class _CountedGraphs(msgspec.Struct):
    left: _Counted = msgspec.field(default_factory=_Counted)
    right: _Counted = msgspec.field(default_factory=_Counted)


def _within_limit(body: bytes) -> bytes:
    """Refuses too many triples before they are stored or parsed. The worker checks all else."""
    limit = service().settings.limits.graph_triples
    if body.count(b"]") > limit:
        with suppress(msgspec.DecodeError, RecursionError):
            counted = msgspec.json.decode(body, type=_CountedGraphs)
            for side in SIDES:
                check_size(side, "triples", len(getattr(counted, side).triples), limit)
    return body
