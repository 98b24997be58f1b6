"""Taking in annotations: durable and remembered at once, fitted a little later."""

import time
from collections.abc import Callable
from functools import cache, partial

from recommender.documents import Document
from recommender.errors import TooLarge, Unavailable
from recommender.inception.messages import TrainRequest
from recommender.services.linking.recommenders import Recommender
from recommender.services.service import REFITS, Service
from recommender.settings import Limits
from recommender.storage.owners import ModelKey
from recommender.storage.snapshots import Unread

DEBOUNCE_SECONDS = 3.0
"""A refit waits for a pause of this length, so that it leaves the cores to a busy annotator."""
_ENCODING_SECONDS = 300.0
_REFIT_SECONDS = 1500.0


def check_length(document: Document, limits: Limits) -> Document:
    if len(document.text) > limits.document_characters:
        raise TooLarge(
            f"A document has {len(document.text):,} characters, and the limit is"
            f" {limits.document_characters:,}. Split it, or raise limits.document_characters."
        )
    return document


def train(service: Service, recommender: Recommender, request: TrainRequest) -> set[ModelKey]:
    """Replaces the user's snapshot, and returns the keys of the models that learn from it."""
    if not request.documents:  # Only documents name the user.
        return set()
    key = recommender.annotator(request.project, request.layer, request.feature, request.user)
    limits = service.settings.limits

    def checked(read: Callable[[], Document]) -> Document:
        return check_length(read(), limits)

    documents = {sent.digest: cache(partial(checked, sent.read)) for sent in request.documents}
    with service.database.read() as connection:
        stored = {entry.digest for entry in service.snapshots.manifest(connection, key).documents}
    # Parsed before the write begins, so that other annotators' trains need not wait for it.
    edited = [read() for name, read in documents.items() if name not in stored]

    keys = store(service, key, documents)
    if edited:
        service.acceptance.chosen(key, recommender.name, edited)
        recommender.engine.resolve(edited)
    return keys


def store(
    service: Service, key: ModelKey, documents: Unread, rejected: Unread | None = None
) -> set[ModelKey]:
    """The snapshot and the wish for a refit are one write, so neither is found alone."""
    keys = service.model_keys(key)
    with service.database.write() as connection:
        if service.snapshots.replace(connection, key, documents, rejected):
            for model in keys:
                service.enqueue_refit(connection, model, DEBOUNCE_SECONDS)
    return keys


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
