"""Taking in annotations: durable and remembered at once, fitted a little later."""

import time
from collections.abc import Callable
from functools import cache, partial

from recommender.documents import Document
from recommender.errors import TooLarge, Unavailable
from recommender.inception.messages import TrainRequest
from recommender.inception.schema import INITIAL_USER
from recommender.services.linking.projects import identify
from recommender.services.linking.recommenders import Recommender
from recommender.services.service import REFITS, Service
from recommender.settings import Limits
from recommender.storage.owners import CURATOR, ModelKey
from recommender.storage.projects import record_name
from recommender.storage.snapshots import Replaced, Update

DEBOUNCE_SECONDS = 3.0
"""A refit waits for a pause of this length, so that it leaves the cores to a busy annotator."""
_RESOLVE_SECONDS = 2.0
_ENCODING_SECONDS = 300.0
_REFIT_SECONDS = 1500.0


def check_length(document: Document, limits: Limits) -> Document:
    if len(document.text) > limits.document_characters:
        raise TooLarge(
            f"A document has {len(document.text):,} characters, and the limit is"
            f" {limits.document_characters:,}. Split it, or raise limits.document_characters."
        )
    return document


def train(
    service: Service, recommender: Recommender, request: TrainRequest, began: float
) -> set[ModelKey]:
    """Replaces the user's snapshot, and returns the keys of the models that learn from it.

    `began` is the `time.monotonic` at which the request arrived. The train that began last wins.
    """
    if request.user == INITIAL_USER:  # Nothing tells whose train this is.
        return set()
    limits = service.settings.limits

    def checked(read: Callable[[], Document]) -> Document:
        return check_length(read(), limits)

    # What a curator has not opened is not curated.
    sent = [one for one in request.documents if not (one.unopened and request.user == CURATOR)]
    documents = {one.digest: cache(partial(checked, one.read)) for one in sent}
    key = recommender.annotator(request.project, request.layer, request.feature, request.user)
    key = identify(service, key, request.project_name, lambda: (r() for r in documents.values()))
    with service.database.read() as connection:
        as_of = service.snapshots.clock_offset(connection) + time.time() - time.monotonic() + began
    unopened = {one.digest for one in sent if one.unopened}
    store(service, recommender, key, request.project_name, Update(documents, as_of, unopened))
    return service.model_keys(key)


def store(
    service: Service, recommender: Recommender, key: ModelKey, project_name: str, update: Update
) -> Replaced:
    """The snapshot and the job that refits it are one write, so neither is found alone."""
    with service.database.read() as connection:
        before = service.snapshots.manifest(connection, key).documents
    stored = {entry.digest for entry in before}
    # Parsed before the write begins, so that other annotators' trains need not wait for it.
    edited = [read() for name, read in update.documents.items() if name not in stored]
    with service.database.write() as connection:
        replaced = service.snapshots.replace(connection, key, update)
        if not replaced.overtaken:
            record_name(service.database, connection, key, project_name)
        for model in service.model_keys(key) if replaced.changed else ():
            service.enqueue_refit(connection, model, DEBOUNCE_SECONDS)
    if replaced.changed and not replaced.overtaken:
        dropped = [entry.text for entry in before if entry.digest not in update.documents]
        service.acceptance.chosen(key, edited, dropped)
        recommender.engine.resolve(edited, _RESOLVE_SECONDS)
    return replaced


def wait_for_refits(service: Service, recommender: Recommender, keys: set[ModelKey]) -> None:
    """Returns once the models are those that the same annotations will always give."""
    if not keys:
        return
    _wait_for_vectors(recommender)
    with service.database.write() as connection:
        generations = {key: service.enqueue_refit(connection, key) for key in keys}
    deadline = time.monotonic() + _REFIT_SECONDS
    for key, generation in generations.items():
        try:
            done = service.jobs.wait(REFITS, key.digest, generation, deadline - time.monotonic())
        except Unavailable as error:
            raise Unavailable(
                f"The annotations are stored, but the refit failed: {error}"
            ) from None
        if not done:
            raise Unavailable(
                "The annotations are stored, but the refit has not finished. See /status."
            )
    service.acceptance.flush()


def _wait_for_vectors(recommender: Recommender) -> None:
    deadline = time.monotonic() + _ENCODING_SECONDS
    engine = recommender.engine
    kb = engine.knowledge_base(timeout=_ENCODING_SECONDS)
    if kb is None or engine.embeddings is None or not engine.embeddings.load():
        return
    while not engine.encoded() and time.monotonic() < deadline:
        if engine.embeddings.status(kb).get("error"):
            return
        time.sleep(0.2)
