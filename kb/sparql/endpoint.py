"""Sends queries to one endpoint: within a deadline, or again and again while that is worth it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.request import Request

from SPARQLWrapper import JSON, POST, SPARQLWrapper

from kb.settings import KnowledgeBaseSettings
from kb.sparql.results import Row, read_rows
from kb.sparql.throttle import Throttle
from kb.sparql.transport import TransientError, Transport

ATTEMPTS = 4
FIRST_PAUSE = 0.5
MOST_ASKED_PAUSES = 20
"""How often in a row one query may be answered with `Retry-After`."""

T = TypeVar("T")


@dataclass(frozen=True)
class Retries:
    on_error: Callable[[str], None] = lambda reason: None
    """Hears of each failure that is about to be retried."""
    longest_pause: float = 30.0


class Endpoint:
    """Thread-safe. With a `time.monotonic` deadline, somebody is waiting: there is one attempt."""

    def __init__(
        self,
        settings: KnowledgeBaseSettings,
        url: str,
        retries: Retries,
        throttle: Throttle | None = None,
    ) -> None:
        self._transport = Transport(settings, url)
        self.location = self._transport.location
        self._settings = settings
        self._retries = retries
        self._throttle = throttle

    def select(self, query: str, deadline: float | None = None) -> list[Row]:
        url = self._transport.url
        if self._settings.inception_project:
            # It takes the bare query as the body, and answers in XML alone.
            kinds = {
                "Content-Type": "text/plain; charset=utf-8",
                "Accept": "application/sparql-results+xml",
            }
            return self._send(lambda: Request(url, query.encode(), kinds), read_rows, deadline)
        wrapper = SPARQLWrapper(url, returnFormat=JSON)
        wrapper.setMethod(POST)
        wrapper.setOnlyConneg(True)
        wrapper.setQuery(query)
        return self._send(lambda: wrapper, read_rows, deadline)

    def get(self, read: Callable[[bytes], T], query: str = "", deadline: float | None = None) -> T:
        url = f"{self.location}?{query}" if query else self._transport.url
        return self._send(
            lambda: Request(url, None, {"Accept": "application/json"}), read, deadline
        )

    def _send(
        self,
        request: Callable[[], Request | SPARQLWrapper],
        read: Callable[[bytes], T],
        deadline: float | None,
    ) -> T:
        def attempt(deadline: float) -> T:
            try:
                if not self._throttle:
                    return read(self._transport.send(request(), deadline))
                with self._throttle.turn(self.location, deadline):
                    return read(self._transport.send(request(), deadline))
            except ValueError as error:
                reason = self._transport.hide(error)
                raise TransientError(
                    f"The reply of {self.location} is cut off or no query result: {reason}"
                ) from None

        if deadline is not None:
            return attempt(deadline)
        failures = asked = 0
        while True:
            try:
                return attempt(time.monotonic() + self._settings.timeout_seconds)
            except TransientError as error:
                pause = max(error.retry_after, FIRST_PAUSE * 2**failures)
                asked += bool(error.retry_after)
                failures += not error.retry_after
                spent = failures >= ATTEMPTS or asked > MOST_ASKED_PAUSES
                if spent or pause > self._retries.longest_pause:
                    raise
                self._retries.on_error(str(error))
            _sleep(pause)


_sleep = time.sleep
