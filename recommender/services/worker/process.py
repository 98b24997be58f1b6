"""The worker as a process: run by `linkwright worker`, or started and watched by the server."""

import logging
import os
import signal
import time
from contextlib import suppress
from typing import NoReturn

from kb.errors import LinkwrightError
from recommender.services.operations.logs import configure_logging
from recommender.services.runtime import keep_small
from recommender.settings import Settings

log = logging.getLogger("recommender.worker")


def run_worker(settings: Settings, refits: bool = True, parent: int | None = None) -> NoReturn:
    """Until SIGTERM or SIGINT, or until the parent process is gone."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    keep_small()
    from recommender.services.service import Service
    from recommender.services.worker.loop import Worker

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
