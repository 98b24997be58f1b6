"""Bounds the requests in progress and their bodies, so that memory and threads never run out."""

import threading
from contextlib import ExitStack

from flask import g, request
from werkzeug.exceptions import RequestEntityTooLarge

from recommender.errors import Unavailable
from recommender.services.runtime import KEPT_BYTES, return_freed_memory
from recommender.web.access import HEALTH

MOST_REQUESTS = 40
_PREDICT = "recommending.predict"
_LINKING = {_PREDICT, "recommending.link"}
_PREDICT_QUEUE_SECONDS = 15.0
"""An annotator is waiting, and INCEpTION gives up at 30."""
_QUEUE_SECONDS = 3600.0
_STALL_SECONDS = 20.0


class _Budget:
    """Bytes in progress, for which requests queue. Small ones are not counted."""

    def __init__(self, total: int, small: int) -> None:
        self._total, self._small = total, small
        self._used = 0
        self._room = threading.Condition()

    def take(self, size: int, until: ExitStack) -> None:
        if size <= self._small:
            return
        # Capped, so that huge requests go one at a time and leave room for ordinary ones.
        share = min(size, self._total * 2 // 3)
        timeout = _PREDICT_QUEUE_SECONDS if request.endpoint == _PREDICT else _QUEUE_SECONDS
        with self._room:
            if not self._room.wait_for(lambda: self._used + share <= self._total, timeout):
                raise _busy()
            self._used += share
        until.callback(self._give_back, share)
        if size > max(KEPT_BYTES, self._total // 4):
            until.callback(return_freed_memory)

    def _give_back(self, size: int) -> None:
        with self._room:
            self._used -= size
            self._room.notify_all()


class Admission:
    def __init__(self) -> None:
        self._requests = threading.Semaphore(MOST_REQUESTS)
        self._bodies = _Budget(total=256 << 20, small=4 << 20)
        # Linking a text takes many times its size.
        self._texts = _Budget(total=16 << 20, small=256 << 10)

    def enter(self) -> None:
        if request.endpoint == HEALTH:
            return
        if (request.content_length or 0) > (request.max_content_length or 0):
            raise RequestEntityTooLarge
        # Otherwise a client that goes silent in mid-request would hold its thread for ever.
        if connection := request.environ.get("gunicorn.socket"):
            connection.settimeout(_STALL_SECONDS)
        if not self._requests.acquire(blocking=False):
            raise _busy()
        g.admitted = ExitStack()
        if "Transfer-Encoding" in request.headers:
            self._bodies.take(64 << 20, g.admitted)
        else:
            # A text that waits for its turn must not take up the room of trains meanwhile.
            linking = request.endpoint in _LINKING
            (self._texts if linking else self._bodies).take(request.content_length or 0, g.admitted)

    def body_read(self, size: int) -> None:
        """Only now is the size of a chunked body known."""
        if "Transfer-Encoding" in request.headers and request.endpoint in _LINKING:
            self._texts.take(size, g.admitted)

    def body_done(self) -> None:
        """For a request that has let go of its body, and may go on for long."""
        g.admitted.close()

    def leave(self, _: BaseException | None) -> None:
        if "admitted" in g:
            g.pop("admitted").close()
            self._requests.release()


def _busy() -> Unavailable:
    return Unavailable("The service is overloaded. Try again in a moment.")
