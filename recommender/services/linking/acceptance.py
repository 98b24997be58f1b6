"""Keeps the history of suggestions and choices, off the path that annotators wait on."""

import logging
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from recommender.documents import Document, Mention
from recommender.storage.history import History, Offered
from recommender.storage.owners import ModelKey, text_digest

_BACKLOG = 100

log = logging.getLogger(__name__)


class AcceptanceLog:
    def __init__(self, history: History) -> None:
        self._history = history
        # One thread, so that an offer is stored before the choice that follows it.
        self._thread = ThreadPoolExecutor(1, "acceptance")
        self._room = threading.Semaphore(_BACKLOG)

    def offered(
        self, key: ModelKey, recommender: str, document: Document, mentions: list[Mention]
    ) -> None:
        text, offered = text_digest(document.text), Offered.of(document, mentions)
        self._later(lambda: self._history.offer(key, recommender, text, offered))

    def chosen(self, key: ModelKey, recommender: str, documents: Collection[Document]) -> None:
        self._later(lambda: self._history.settle(key, recommender, documents))

    def flush(self) -> None:
        self._thread.submit(lambda: None).result()

    def _later(self, write: Callable[[], None]) -> None:
        """These are statistics: when the database lags or fails, they are left out."""

        def run() -> None:
            try:
                write()
            except Exception as error:
                log.warning("The history of suggestions was not updated: %s", error)
            finally:
                self._room.release()

        if self._room.acquire(blocking=False):
            self._thread.submit(run)
