"""Creating tasks and importing labels, which the worker does because the input may be large."""

import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kb.graph import Graph as Stated
from recommender.alignment.formats.graphs import (
    build_graphs,
    from_triples,
    read_graph,
    stated_matches,
)
from recommender.alignment.formats.labels import read_labels
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import NOBODY, Labels
from recommender.errors import Conflict, InvalidInput
from recommender.services.alignment import tasks as alignments
from recommender.services.alignment.schemas import (
    Create,
    CreateWithFiles,
    GraphSource,
    Import,
    Upload,
)
from recommender.services.alignment.tasks import State
from recommender.services.service import Service
from recommender.storage import alignments as store
from recommender.storage.alignments import Batch, TaskRecord
from recommender.storage.jobs import Job

SEEDER = "(stated in the graphs)"


def create(service: Service, job: Job, name: str, order: CreateWithFiles) -> dict[str, Any]:
    settings = _decode(order.json, Create, "The request")
    sources = [_read_side(service, side, getattr(settings, side), order.files) for side in SIDES]
    stated = [graph for _, graph in sources]
    limits = service.settings.limits
    graphs = build_graphs(stated, limits.graph_triples, limits.graph_nodes)
    seeds = stated_matches(stated, graphs) if settings.seed_labels else Labels()
    summary = {
        side: {
            "source": source,
            "nodes": len(graph),
            "triples": len(graph.triples),
            "named": sum(map(bool, graph.names)),
        }
        for side, (source, _), graph in zip(SIDES, sources, graphs, strict=True)
    }
    contents = [graph.to_bytes() for graph in graphs]
    with service.database.write() as connection:
        if not service.jobs.holds(connection, job):
            raise Conflict(f"The task '{name}' was deleted meanwhile.")
        batches: list[Batch] = []
        generation, dropped = 1, 0
        if replaced := store.find_task(connection, name):
            old = State.read(connection, name)
            batches = _carry_over(old, store.read_batches(connection, replaced), graphs, settings)
            generation = replaced.generation + 1
            dropped = len(old.labels) - sum(len(batch.labels) for batch in batches)
        # What people have decided about a node goes before what the graphs state.
        seeds = seeds.among(Labels(*(batch.labels.rows for batch in batches)).unlabelled(graphs))
        if len(seeds):
            batches.append(Batch(generation, SEEDER, time.time(), seeds))
        task = TaskRecord(
            name=name,
            revision=store.new_version(),
            aligner=settings.aligner,
            remove_exclusives=settings.remove_exclusives,
            summary=json.dumps(summary),
            created=replaced.created if replaced else time.time(),
            version=store.new_version(),
            generation=generation,
        )
        store.put_task(connection, task, contents, batches)
        for lane in alignments.LANES:
            service.jobs.drop(connection, lane, alignments.REFIT + name)
        alignments.want_refit(service, connection, task)
    alignments.recent_graphs.get(task.revision, lambda: graphs)
    seeded = {"batch": generation if len(seeds) else None, "matches": len(seeds)}
    return alignments.describe(service, name) | {"seeded": seeded, "dropped": dropped}


def import_labels(service: Service, state: State, order: Import) -> dict[str, Any]:
    with _saved(order.file) as path:
        labels, skipped = read_labels(path, state.graphs, order.accept_inferred)
    return alignments.store_labels(service, state, labels, order.annotator) | {"skipped": skipped}


def _read_side(
    service: Service, side: str, given: msgspec.Raw, files: dict[str, Upload]
) -> tuple[str, Stated]:
    """Where the graph comes from, and the graph."""
    source = _decode(given or b"{}", GraphSource, f"The {side} graph")
    if [source.kb is not None, source.triples is not None, side in files].count(True) != 1:
        raise InvalidInput(f"Give the {side} graph in one way: as 'kb', as 'triples' or as a file.")
    if side in files:
        with _saved(files[side]) as path:
            if not (names := files.get(f"{side}_names")):
                return path.name, read_graph(path)
            with _saved(names) as names_path:
                return path.name, read_graph(path, names_path)
    if f"{side}_names" in files:
        raise InvalidInput(f"The file '{side}_names' needs the file '{side}'.")
    if source.kb is None:
        return "triples", from_triples(source.triples or (), source.names)
    if source.kb not in (known := service.settings.knowledge_bases):
        raise InvalidInput(
            f"There is no knowledge base {source.kb!r}. Configured: {', '.join(known) or 'none'}."
        )
    graph = service.catalog.graph(source.kb)
    graph.names.update(source.names)
    return source.kb, graph


def _carry_over(old: State, batches: list[Batch], graphs: Graphs, settings: Create) -> list[Batch]:
    gone = NOBODY - 1
    # The last place is for NOBODY, which stays itself.
    moves = [
        np.array([*(new.positions.get(node, gone) for node in before.nodes), NOBODY])
        for before, new in zip(old.graphs, graphs, strict=True)
    ]
    for side, nodes in enumerate(old.labels.rows.T):
        stale = np.unique(nodes[moves[side][nodes] == gone])
        if len(stale) and not settings.drop_stale_labels:
            raise Conflict(
                f"The new {SIDES[side]} graph lacks {len(stale):,} of the nodes that have labels, "
                f"such as {old.graphs[side].nodes[stale[0]]!r}. Nothing was changed. Use another "
                "task name, or set drop_stale_labels to give up those labels and keep the rest."
            )
    carried = []
    for batch in batches:
        rows = np.column_stack([moves[side][batch.labels.rows[:, side]] for side in (0, 1)])
        if len(labels := Labels(rows[(rows != gone).all(axis=1)])):
            carried.append(batch._replace(labels=labels))
    return carried


def _decode(data: bytes | msgspec.Raw, shape: type[Any], what: str) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(f"{what} is not valid: {error}") from None


@contextmanager
def _saved(upload: Upload) -> Iterator[Path]:
    """The name only chooses the reader and appears in messages."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, re.sub(r"[^\w. -]", "_", upload.name)[-60:].strip(". ") or "upload")
        path.write_bytes(upload.content)
        yield path
