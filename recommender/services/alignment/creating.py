"""Creating tasks and importing labels, which the worker does because the input may be large."""

import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from kb.plumbing import decode_json
from recommender.alignment import sources
from recommender.alignment.decisions import Decisions
from recommender.alignment.formats.labels import read_labels
from recommender.alignment.graphs import SIDES, Graph, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.rereading import carry_over, with_stated
from recommender.alignment.selection import Selection, choices, report, select
from recommender.alignment.task import check_triples
from recommender.errors import Conflict, InvalidInput
from recommender.services.alignment import tasks
from recommender.services.alignment.deciding import store_labels
from recommender.services.alignment.schemas import (
    Create,
    CreateWithFiles,
    GraphSource,
    Import,
    Upload,
)
from recommender.services.alignment.state import State, cached_graphs
from recommender.services.service import Service
from recommender.storage import alignments as store
from recommender.storage.alignment_decisions import put_batches
from recommender.storage.alignments import TaskRecord
from recommender.storage.jobs import Job


def create(service: Service, job: Job, name: str, order: CreateWithFiles) -> dict[str, Any]:
    settings = decode_json(order.json, Create, "The request", InvalidInput)
    revision = store.new_version()
    unused = [revision]
    try:
        graphs, summary = _store_sides(service, name, revision, settings, order.files)
        stated = sources.stated_matches(graphs) if settings.seed_labels else Labels()
        with service.database.read() as connection:
            # Loaded beforehand, so that no other writer waits for the old graphs.
            if store.find_task(connection, name):
                State.read(connection, name)
        with service.database.write() as connection:
            if not service.jobs.holds(connection, job):
                raise Conflict(f"The task '{name}' was deleted meanwhile.")
            created = time.time()
            generation, earlier, dropped = store.first_generation(created), Decisions([]), 0
            if store.find_task(connection, name):
                old = State.read(connection, name)
                created, generation = old.task.created, old.task.generation + 1
                earlier, dropped = carry_over(
                    old.decisions, old.graphs, graphs, settings.drop_stale_labels
                )
            batches = with_stated(earlier, stated, generation, time.time())
            task = TaskRecord(
                name=name,
                revision=revision,
                aligner=settings.aligner,
                remove_exclusives=settings.remove_exclusives,
                summary=json.dumps(summary),
                created=created,
                version=store.new_version(),
                generation=generation,
            )
            unused += tasks.remove(service, connection, name)
            store.add_task(connection, task)
            put_batches(connection, name, batches)
            tasks.enqueue_refit(service, connection, task)
    finally:
        store.delete_blobs(service.database, unused)
    cached_graphs.get(revision, lambda: graphs)
    decisions = Decisions(batches)
    standing = int((decisions.numbers == generation).sum())
    overruled = len(stated - decisions.labels)
    seeded = {"batch": generation if standing else None, "matches": standing}
    changes = {"seeded": seeded | {"overruled": overruled}, "dropped": dropped}
    return tasks.describe(service, name) | changes


def import_labels(service: Service, state: State, order: Import) -> dict[str, Any]:
    with _saved(order.file, order.metadata) as (path, metadata):
        assert path
        found = read_labels(path, state.graphs, order.accept_inferred, metadata)
    answer = store_labels(service, state, found.labels, order.annotator, found.stated)
    return answer | {"skipped": found.skipped | answer.get("skipped", {}), "notes": found.notes}


def _store_sides(
    service: Service, name: str, revision: str, settings: Create, files: dict[str, Upload]
) -> tuple[Graphs, dict[str, Any]]:
    """The graphs, and the task's summary of them."""
    summary: dict[str, Any] = {"seed_labels": settings.seed_labels}
    read, chosen = [], []
    for side in SIDES:
        given = getattr(settings, side) or b"{}"
        source = decode_json(given, GraphSource, f"The {side} graph", InvalidInput)
        origin, whole = _read_side(service, name, side, source, files)
        selection = Selection(source.scope, source.name_fields)
        with _blamed_on(side):
            graph = select(whole, selection)
        read.append(whole)
        chosen.append(graph)
        shown, available = report(graph), choices(whole)
        summary[side] = {"source": origin, **shown, **selection._asdict(), "available": available}
    graphs, limits = (chosen[0], chosen[1]), service.settings.limits
    sources.check_limits(graphs, limits.graph_triples, limits.graph_nodes)
    if settings.aligner == "gcn":
        check_triples(graphs)
    for slot, (graph, whole) in enumerate(zip(graphs, read, strict=True)):
        store.write_blob(service.database, revision, slot, graph.to_bytes())
        if whole is not graph:
            store.write_blob(service.database, revision, slot + store.AS_READ, whole.to_bytes())
    return graphs, summary


def _read_side(
    service: Service, name: str, side: str, source: GraphSource, files: dict[str, Upload]
) -> tuple[str, Graph]:
    """Where the graph comes from, and the graph."""
    ways = source.kb is not None, source.triples is not None, side in files, source.stored
    if sum(ways) != 1:
        raise InvalidInput(
            f"Give the {side} graph in one way: as 'kb', as 'triples', as a file or as 'stored'."
        )
    if side in files:
        with _saved(files[side], files.get(f"{side}_names")) as (path, names):
            assert path
            return path.name, sources.read_file(path, names)
    if f"{side}_names" in files:
        raise InvalidInput(f"The file '{side}_names' needs the file '{side}'.")
    if source.stored:
        if source.names:
            raise InvalidInput(f"The stored {side} graph takes no 'names'.")
        with service.database.read() as connection:
            task = store.get_task(connection, name)
            graph = store.read_unselected(connection, task, SIDES.index(side))
        return json.loads(task.summary)[side]["source"], graph
    if source.kb is None:
        with _blamed_on(side):
            return "triples", sources.from_triples(source.triples or (), source.names)
    if source.kb not in (known := service.settings.knowledge_bases):
        raise InvalidInput(
            f"There is no knowledge base {source.kb!r}. Configured: {', '.join(known) or 'none'}."
        )
    return source.kb, sources.from_knowledge_base(service.catalog.graph(source.kb), source.names)


@contextmanager
def _blamed_on(side: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"The {side} graph cannot be used. {error}") from None


@contextmanager
def _saved(*uploads: Upload | None) -> Iterator[list[Path | None]]:
    """A name only chooses the reader and appears in messages."""

    def save(upload: Upload) -> Path:
        name = re.sub(r"[^\w. -]", "_", upload.name)[-60:].strip(". ") or "upload"
        path = Path(folders.enter_context(tempfile.TemporaryDirectory()), name)
        path.write_bytes(upload.content)
        return path

    with ExitStack() as folders:
        yield [save(upload) if upload else None for upload in uploads]
