"""gunicorn's threaded worker, changed so that a stalled client holds up nobody else.

gunicorn has no settings for this, so setup.cfg keeps it to the major version that is tested.
"""

import socket
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from gunicorn import util
from gunicorn.workers.gthread import ThreadWorker

from recommender.web.problems import problem

_HEADER_SECONDS = 10.0
_CROWDED_HEADER_SECONDS = 1.0
"""Applies while half of the threads are waiting for headers."""
_LINGER_SECONDS = 5.0
_LINGER_BYTES = 1 << 30


class PatientWorker(ThreadWorker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._reading_since: dict[Any, float] = {}

    def init_process(self) -> None:
        # gunicorn's own refusals are HTML.
        util.write_error = _write_problem
        super().init_process()

    def handle(self, conn: Any) -> Any:
        self._reading_since[conn] = time.monotonic()
        try:
            return super().handle(conn)
        finally:
            self._reading_since.pop(conn, None)

    def notify(self) -> None:
        """Called every second. gunicorn would wait for the rest of the headers for ever."""
        super().notify()
        reading = self._reading_since.copy()
        crowded = len(reading) > self.cfg.threads / 2
        overdue = time.monotonic() - (_CROWDED_HEADER_SECONDS if crowded else _HEADER_SECONDS)
        for conn, since in reading.items():
            if since < overdue:
                with suppress(OSError):
                    conn.sock.shutdown(socket.SHUT_RDWR)

    def handle_request(self, req: Any, conn: Any) -> bool:
        """gunicorn would spend a request thread on waiting for the rest of a refused body."""
        self._reading_since.pop(conn, None)
        keep = super().handle_request(req, conn)
        return keep and conn.parser.finish_body(deadline=time.monotonic() + 0.5)

    def finish_request(self, conn: Any, fs: Future[Any]) -> None:
        """gunicorn would wait for the client to hang up on the one thread that accepts requests.

        The waiting matters: a client reads a refusal only after it has sent its whole body.
        """
        if fs.cancelled() or fs.exception() or fs.result():
            super().finish_request(conn, fs)
            return
        self.nr_conns -= 1
        lingering = conn.sock, _LINGER_SECONDS, _LINGER_BYTES
        threading.Thread(target=util.close_graceful, args=lingering, daemon=True).start()


def _write_problem(sock: socket.socket, status: int, reason: str, message: str) -> None:
    response = problem(status, message or reason)
    head = f"HTTP/1.1 {status} {reason}\r\nConnection: close\r\n{response.headers}"
    util.write_nonblock(sock, head.encode() + response.get_data())
