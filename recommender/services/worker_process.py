"""The worker as a process: run by `linkwright worker`, or started and watched by the server."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import NoReturn

from kb.errors import LinkwrightError
from recommender.services.logs import configure_logging
from recommender.services.runtime import keep_small
from recommender.settings import Settings

_RESTART_SECONDS = 2.0

log = logging.getLogger("recommender.worker")


def run_worker(settings: Settings, refits: bool = True, parent: int | None = None) -> NoReturn:
    """Until SIGTERM or SIGINT, or until the parent process is gone."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    keep_small()
    from recommender.services.service import Service
    from recommender.services.worker import Worker

    configure_logging(settings)
    worker = Worker(Service(settings), refits)
    # Only now, so that a busy machine does not hold up the start. Threads inherit it.
    os.nice(10)
    worker.start()
    log.info("The background worker is running (pid %d)", os.getpid())
    while not signals and parent in {None, os.getppid()}:
        time.sleep(0.2)
    with suppress(LinkwrightError):
        worker.stop()
    # A fit may still be running in native code, which would crash an orderly exit.
    os._exit(0)


class Supervisor:
    """Starts the worker afresh, not by a fork, after which torch and LightGBM would hang."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._started = -_RESTART_SECONDS

    def keep_alive(self) -> None:
        if self._process and self._process.poll() is None:
            return
        if time.monotonic() - self._started < _RESTART_SECONDS:
            return
        if self._process:
            log.warning("The background worker has died, and is being restarted")
        self._started = time.monotonic()
        # The settings go by pipe, as they hold secrets that a command line would show.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pickle.dump((self._settings, self._settings.worker, os.getpid()), pipe)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(5)
            except subprocess.TimeoutExpired:
                self._process.kill()


if __name__ == "__main__":
    run_worker(*pickle.load(sys.stdin.buffer))
