"""Keeps the history of suggestions and choices, off the path that annotators wait on."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from recommender.documents import Document, Mention
from recommender.storage.history import History
from recommender.storage.owners import ModelKey, text_digest

_BACKLOG = 100
_HEAD_START_SECONDS = 0.002
"""For the reply, whose thread would otherwise wait for the GIL at every write."""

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
        self.later(lambda: self._history.offer(key, recommender, document, mentions))

    def chosen(self, key: ModelKey, edited: Iterable[Document], dropped: Iterable[str]) -> None:
        """`dropped` are the digests of texts that have no annotations any more."""
        changed = dict.fromkeys(dropped) | {text_digest(d.text): d for d in edited}
        self.later(lambda: self._history.settle(key, changed))

    def flush(self, timeout: float | None = None) -> None:
        wait([self._thread.submit(lambda: None)], timeout)

    def later(self, write: Callable[[], None]) -> None:
        """For statistics: when the database lags or fails, they are left out."""

        def run() -> None:
            time.sleep(_HEAD_START_SECONDS)
            try:
                write()
            except Exception as error:
                log.warning("The history of suggestions was not updated: %s", error)
            finally:
                self._room.release()

        if self._room.acquire(blocking=False):
            self._thread.submit(run)
