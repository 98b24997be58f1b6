"""gunicorn's threaded worker, changed so that a stalled client holds up nobody else."""

import threading
import time
from concurrent.futures import Future
from typing import Any

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker

_LINGER_SECONDS = 5.0
_LINGER_BYTES = 1 << 30


class PatientWorker(ThreadWorker):
    def handle_request(self, req: Any, conn: Any) -> bool:
        """gunicorn would spend a request thread on waiting for the rest of a refused body."""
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
        threading.Thread(target=close_graceful, args=lingering, daemon=True).start()
