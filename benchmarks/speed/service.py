"""Each feature over HTTP."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import islice
from urllib.parse import urlencode

from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from benchmarks.alignment_speed import save
from benchmarks.speed.inputs import ARTICLE_TOKENS, Annotator, graphs
from benchmarks.speed.rig import READER, Case, Figure, Rig

TOKENS = 100, 1_000, 10_000
DOCUMENTS = 5, 50, 500
ENTITIES = 500, 5_000, 50_000
NODES = 150, 1_500, 15_000
RECORDS = 500, 5_000, 50_000
REPEATS = 5


def predict(recommender: str, rig: Rig, tokens: int) -> Figure:
    rig.trained(recommender)
    bodies = [READER.predict_body(rig.author.unread(tokens)) for _ in range(REPEATS)]
    return rig.timed(partial(rig.call, "POST", f"/{recommender}/predict"), bodies)


def link(rig: Rig, tokens: int) -> Figure:
    rig.trained()
    asked = [{"text": rig.author.unread(tokens).text, "user": READER.user} for _ in range(REPEATS)]
    return rig.timed(partial(rig.call, "POST", "/linker/link"), asked)


def edits(rig: Rig, user: str, documents: int) -> Iterator[tuple[bytes, bytes]]:
    """The train and the predict after each new link in the last document."""
    annotator = Annotator(user)
    done = [rig.author.annotated(ARTICLE_TOKENS) for _ in range(documents - 1)]
    last = rig.author.annotated(ARTICLE_TOKENS)
    for links in range(1, len(last.annotations)):
        edited = replace(last, annotations=last.annotations[:links])
        yield annotator.train_body([*done, edited]), annotator.predict_body(edited, len(done))


def send(rig: Rig, edit: tuple[bytes, bytes]) -> None:
    rig.call("POST", "/linker/train", edit[0])
    rig.call("POST", "/linker/predict", edit[1])


def first_edit(rig: Rig, documents: int) -> Figure:
    rig.trained()
    figure = rig.timed(partial(send, rig), [next(edits(rig, "newcomer", documents))])
    rig.forget("newcomer")
    return figure


def later_edits(rig: Rig, documents: int) -> tuple[Figure, tuple[bytes, bytes]]:
    rig.trained()
    first, *later = islice(edits(rig, "editor", documents), REPEATS + 1)
    send(rig, first)
    figure = rig.timed(partial(send, rig), later)
    rig.forget("editor")
    return figure, later[-1]


def refit(rig: Rig, documents: int) -> Figure:
    rig.trained()
    body = Annotator("refitted").train_body(rig.author.abstracts(documents))
    figure = rig.timed(partial(rig.call, "POST", "/linker/train?wait=true"), [body])
    rig.forget("refitted")
    return figure


def upload(rig: Rig, documents: int) -> Figure:
    rig.server()
    export = rig.author.export(documents)
    figure = rig.timed(partial(rig.call, "POST", "/linker/train?project=0"), [export])
    rig.forget("exported")
    return figure


def status(rig: Rig, models: int) -> Figure:
    rig.server(ENTITIES[0], "off")
    for user in range(models):
        body = Annotator(f"user{user}", project=1).train_body([rig.author.annotated(10)])
        rig.call("POST", "/matcher/train", body)
    figure = rig.timed(partial(rig.call, "GET"), ["/status"] * REPEATS)
    rig.call("DELETE", "/data?project=1")
    return figure


def lookup(rig: Rig, entities: int) -> Figure:
    rig.server(entities, "off")
    typed = [rig.author.mention()[0][: 2 + number % 10] for number in range(50)]
    paths = [f"/linker/lookup?{urlencode({'q': text})}" for text in typed]
    return rig.timed(partial(rig.call, "GET"), paths)


def reconcile(rig: Rig, entities: int) -> Figure:
    def batch() -> str:
        queries = {f"q{number}": {"query": rig.author.mention()[0]} for number in range(10)}
        return f"/linker/reconcile?{urlencode({'queries': json.dumps(queries)})}"

    rig.server(entities, "off")
    return rig.timed(partial(rig.call, "GET"), [batch() for _ in range(REPEATS)])


def _task(rig: Rig, nodes: int) -> tuple[str, bytes, list[list[str]]]:
    rig.server(ENTITIES[0], "off")
    (left, right), matches = graphs(nodes)
    body = json.dumps({"left": {"triples": left}, "right": {"triples": right}}).encode()
    return f"/alignments/task{nodes}", body, matches


def _label_and_rank(rig: Rig, path: str, matches: list[list[str]]) -> None:
    rig.call("POST", f"{path}/labels", {"matches": matches})
    rig.call("GET", f"{path}/rank?wait=true")


def create_alignment(rig: Rig, nodes: int) -> Figure:
    path, body, _ = _task(rig, nodes)
    figure = rig.timed(partial(rig.call, "PUT", f"{path}?wait=true"), [body])
    rig.call("DELETE", path)
    return figure


def _labelled(rig: Rig, nodes: int) -> tuple[str, list[list[str]]]:
    """A fitted task, kept for the rows that follow, and matches that it does not know yet."""
    path, body, matches = _task(rig, nodes)
    if f'"task{nodes}"'.encode() not in rig.call("GET", "/alignments"):
        rig.call("PUT", f"{path}?wait=true", body)
        _label_and_rank(rig, path, matches[1:])
    return path, matches[:1]


def rank(rig: Rig, nodes: int) -> Figure:
    path, matches = _labelled(rig, nodes)
    return rig.timed(partial(_label_and_rank, rig, path), [matches])


def next_node(rig: Rig, nodes: int) -> Figure:
    path, _ = _labelled(rig, nodes)
    people = [{"annotator": f"person{number}"} for number in range(REPEATS)]
    return rig.timed(partial(rig.call, "POST", f"{path}/next"), people)


def export_links(rig: Rig, nodes: int) -> Figure:
    path, _ = _labelled(rig, nodes)
    return rig.timed(partial(rig.call, "GET"), [f"{path}/export?format=sssom&wait=true"])


def _upload_records(rig: Rig, records: int) -> tuple[Figure, list[tuple[str, str]]]:
    rig.server(ENTITIES[0], "off")
    paths, matches = save(records, rig.folder)
    files = {
        side: FileStorage(BytesIO(path.read_bytes()), path.name)
        for side, path in zip(("left", "right"), paths, strict=True)
    }
    boundary, body = encode_multipart(files)
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    put = partial(rig.call, "PUT", "/alignments/records?wait=true", **headers)
    return rig.timed(put, [body]), matches


def records(step: str, rig: Rig, count: int) -> Figure:
    """The steps of one task, which the first row to come makes and times."""
    if count not in _record_figures:
        path, (created, matches) = "/alignments/records", _upload_records(rig, count)
        lists = [f"{path}/decisions?status=inferred&offset={25 * page}" for page in range(REPEATS)]
        _record_figures[count] = {
            "create": created,
            "label and rank": rig.timed(
                partial(_label_and_rank, rig, path), [[m] for m in matches[:REPEATS]]
            ),
            "review list": rig.timed(partial(rig.call, "GET"), lists),
        }
        rig.call("DELETE", path)
    return _record_figures[count][step]


_record_figures: dict[int, dict[str, Figure]] = {}

CASES = [
    *(
        Case(f"HTTP predict, {name}", "tokens", TOKENS, partial(predict, name))
        for name in ("linker", "linker-best", "matcher")
    ),
    Case("HTTP link", "tokens", TOKENS, link),
    Case("HTTP first train and predict", "articles", DOCUMENTS, first_edit),
    Case("HTTP edit (train and predict)", "articles", DOCUMENTS, lambda *a: later_edits(*a)[0]),
    Case("HTTP train with refit", "abstracts", DOCUMENTS, refit),
    Case("HTTP export upload", "abstracts", DOCUMENTS, upload),
    Case("HTTP lookup*", "entities", ENTITIES, lookup),
    Case("HTTP reconcile, 10 names*", "entities", ENTITIES, reconcile),
    Case("HTTP status*", "models", (2, 20, 200), status),
    Case("HTTP alignment, label and rank*", "nodes", NODES, rank),
    Case("HTTP alignment, next*", "nodes", NODES, next_node),
    Case("HTTP alignment, export*", "nodes", NODES, export_links),
    Case("HTTP alignment, create*", "nodes", NODES, create_alignment),
    *(
        Case(f"HTTP records, {step}*", "records", RECORDS, partial(records, step))
        for step in ("create", "label and rank", "review list")
    ),
]
