"""Wake-up calls for workers, on huey. The jobs table says what to do, so none is essential."""

import logging
import threading
from pathlib import Path

from huey.storage import BaseStorage, RedisStorage, SqliteStorage

from recommender.errors import InvalidInput

_POLL_SECONDS = 0.025

log = logging.getLogger(__name__)


class Queue:
    def __init__(self, location: Path | str) -> None:
        """A SQLite file, or the URL of Valkey or Redis."""
        self._location = location
        self._lanes: dict[str, BaseStorage] = {}
        self._error: str | None = None
        if isinstance(location, str):
            try:
                self._lane("check")
            except ImportError:
                raise InvalidInput(
                    "Valkey needs Linkwright's 'cluster' extra: install it."
                ) from None
            except ValueError:
                raise InvalidInput("queue_url must look like redis://host:6379/0.") from None

    def wake(self, lane: str) -> None:
        try:
            storage = self._lane(lane)
            if not storage.queue_size():
                storage.enqueue(b"wake")
            self._error = None
        except Exception as error:
            self._failed(error)

    def sleep(self, lane: str, seconds: float, stop: threading.Event) -> None:
        """Returns early when woken."""
        try:
            storage = self._lane(lane)
            for _ in range(round(seconds / _POLL_SECONDS)):
                woken = storage.dequeue()
                self._error = None
                if woken or stop.wait(_POLL_SECONDS):
                    return
        except Exception as error:
            self._failed(error)
            stop.wait(seconds)

    def trouble(self) -> str | None:
        """Why the queue cannot be reached, if it cannot."""
        try:
            self._lane("check").queue_size()
            self._error = None
        except Exception as error:
            self._failed(error)
        return self._error

    def close(self) -> None:
        for storage in list(self._lanes.values()):
            storage.close()

    def _failed(self, error: Exception) -> None:
        if not self._error:
            log.warning("The queue is unavailable, so jobs start a little later: %s", error)
        self._error = str(error)

    def _lane(self, lane: str) -> BaseStorage:
        if lane not in self._lanes:
            name = f"linkwright_{lane}"
            if isinstance(self._location, Path):
                self._lanes[lane] = SqliteStorage(name, str(self._location), fsync=False)
            else:
                from redis import ConnectionPool

                pool = ConnectionPool.from_url(
                    self._location.replace("valkey", "redis", self._location.startswith("valkey")),
                    socket_timeout=1,
                    socket_connect_timeout=1,
                )
                self._lanes[lane] = RedisStorage(name, blocking=False, connection_pool=pool)
        return self._lanes[lane]
