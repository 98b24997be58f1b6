"""Bounds the requests in progress and their bodies, so that memory and threads never run out."""

import threading

from flask import g, request
from werkzeug.exceptions import RequestEntityTooLarge

from recommender.errors import Unavailable
from recommender.settings import WEB_THREADS
from recommender.web.access import HEALTH

_KEPT_FOR_HEALTH = 8
_BYTES_IN_PROGRESS = 256 << 20
"""A larger request is let in too, but only one at a time."""
_SMALL_BYTES = 4 << 20
_QUEUE_SECONDS = 15.0
_STALL_SECONDS = 20.0


class Admission:
    def __init__(self) -> None:
        self._threads = threading.Semaphore(WEB_THREADS - _KEPT_FOR_HEALTH)
        self._room = threading.Condition()
        self._bytes = 0

    def enter(self) -> None:
        if request.endpoint == HEALTH:
            return
        if (request.content_length or 0) > (request.max_content_length or 0):
            raise RequestEntityTooLarge
        # Otherwise a client that goes silent in mid-request would hold its thread for ever.
        if connection := request.environ.get("gunicorn.socket"):
            connection.settimeout(_STALL_SECONDS)
        if not self._threads.acquire(blocking=False):
            raise _busy()
        g.admitted = 0

        size = request.content_length or 0
        if "Transfer-Encoding" in request.headers:
            size = _BYTES_IN_PROGRESS // 4
        if size > _SMALL_BYTES:
            # Capped, so that one huge request does not shut out all ordinary ones.
            size = min(size, _BYTES_IN_PROGRESS * 2 // 3)
            with self._room:
                if not self._room.wait_for(
                    lambda: self._bytes + size <= _BYTES_IN_PROGRESS, _QUEUE_SECONDS
                ):
                    raise _busy()
                self._bytes += size
                g.admitted = size

    def body_done(self) -> None:
        """For a request that has let go of its body, and may go on for long."""
        if g.get("admitted"):
            with self._room:
                self._bytes -= g.admitted
                g.admitted = 0
                self._room.notify_all()

    def leave(self, _: BaseException | None) -> None:
        if "admitted" in g:
            self.body_done()
            del g.admitted
            self._threads.release()


def _busy() -> Unavailable:
    return Unavailable("The service is overloaded. Try again in a moment.")
