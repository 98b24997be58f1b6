"""Runs gunicorn with the background worker beside it."""

import gc
import importlib
import logging
import os
import resource
import shutil
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from multiprocessing import get_context
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from kb.errors import LinkwrightError
from recommender.errors import Unavailable
from recommender.services.operations.logs import configure_logging
from recommender.services.runtime import keep_freed_memory, keep_small
from recommender.services.worker.process import run_worker
from recommender.services.worker.supervisor import Supervisor
from recommender.settings import Settings

THREADS = 400
"""Started on demand. Far more than admission lets work, since a stalled client holds one."""


def serve(settings: Settings, on_ready: Callable[[], None] | None = None) -> None:
    """Until SIGTERM or SIGINT. `on_ready` is called once the port takes connections."""
    keep_small()
    configure_logging(settings)
    _allow_open_files()
    listener = _listen(settings)
    settings = settings.model_copy(update={"port": listener.getsockname()[1]})
    if settings.web_processes > 1:
        _share_metrics(settings)
    # Imported once for every fork, so that a web process that dies is replaced at once.
    importlib.import_module("recommender.web.app")
    from recommender.compiled import prepare_loops
    from recommender.services import folders
    from recommender.services.linking.instructions import instructions
    from recommender.services.operations.access import Tokens
    from recommender.services.operations.agreement import join_database

    presence = join_database(settings)
    with closing(folders.open_database(settings)) as database:
        tokens = Tokens(settings, database)
    configure_logging(settings, tokens.grants)
    _index_files(settings)
    prepare_loops()
    # The collector writes to every object it visits, which would unshare the forks' memory.
    gc.freeze()

    def ready(_: Arbiter) -> None:
        print(instructions(settings, tokens, reveal=sys.stdout.isatty()), flush=True)
        if on_ready:
            on_ready()

    work = partial(run_worker, settings, settings.worker, os.getpid())
    application = _Application(settings, listener.detach(), ready)
    with presence:
        _Arbiter(application, Supervisor("background worker", work)).run()


def _allow_open_files() -> None:
    """Each connection takes one or two, and the usual limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(4096, hard)), hard))


def _listen(settings: Settings) -> socket.socket:
    """Bound first, so that a port in use is reported before any slow work."""
    try:
        family, *_, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
            " Choose another with --host or --port."
        ) from None
    return listener


def _share_metrics(settings: Settings) -> None:
    """prometheus_client reads the variable when it is imported."""
    from recommender.services.folders import data_folder

    counters = data_folder(settings) / f"metrics-{socket.gethostname()}-{settings.port}"
    shutil.rmtree(counters, ignore_errors=True)
    counters.mkdir(mode=0o700)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(counters)


def _index_files(settings: Settings) -> None:
    """In a process of its own, so that the master never computes and stays small."""
    from recommender.services.worker.kb_sync import has_every_index, index_files

    forking = get_context("fork")
    receiver, sender = forking.Pipe(duplex=False)

    def build() -> None:
        with suppress(KeyboardInterrupt):
            try:
                index_files(settings)
                sender.send(None)
            except (LinkwrightError, OSError) as error:
                sender.send(error)

    child = forking.Process(target=build, daemon=True)
    child.start()
    sender.close()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        error = receiver.recv()
    except EOFError:
        error = Unavailable(
            "Indexing the knowledge bases was cut short, perhaps for lack of memory."
        )
        # The worker then tries again, and reports what goes wrong.
        if has_every_index(settings):
            logging.getLogger(__name__).warning("%s The last indexes serve.", error)
            error = None
    child.join()
    if error:
        raise error


class _Application(BaseApplication):
    def __init__(self, settings: Settings, listener: int, ready: Callable[[Arbiter], None]) -> None:
        self._settings = settings
        self._options = {
            "bind": f"fd://{listener}",
            "workers": settings.web_processes,
            "worker_class": "recommender.web.connections.PatientWorker",
            "threads": THREADS,
            # Long, so that a train seldom meets a closing socket: INCEpTION never retries.
            "keepalive": 75,
            "timeout": 120,
            "limit_request_line": 8190,
            "graceful_timeout": 8,
            "control_socket_disable": True,
            "logger_class": _Logger,
            "when_ready": ready,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from recommender.services.service import Service
        from recommender.services.worker.kb_sync import warm_up
        from recommender.web.app import create_app

        keep_freed_memory()
        service = Service(self._settings)
        app = create_app(service)
        warm_up(service)
        return app


class _Logger(Logger):
    """Sends gunicorn's messages through the service's log, which masks tokens."""

    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.WARNING
        self.error_log.propagate = True


class _Arbiter(Arbiter):
    def __init__(self, app: BaseApplication, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        super().__init__(app)

    def manage_workers(self) -> None:
        super().manage_workers()
        self._supervisor.keep_alive()

    def stop(self, graceful: bool = True) -> None:
        self._supervisor.stop()
        super().stop(graceful)
