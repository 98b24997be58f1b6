"""Sets the demo up and serves it."""

import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

from recommender.demo.tour import tour
from recommender.errors import InvalidInput, Unavailable
from recommender.services.folders import data_folder
from recommender.services.runtime import keep_small
from recommender.settings import Settings, load_settings
from recommender.web.server import serve

USUAL_PORT = 5000
_MARK = "demo"
"""An empty file, by which the demo knows a data folder as its own."""


def run_demo(port: int | None, data_dir: Path | None, embeddings: str) -> None:
    # They may name a real service's database, which the demo must not train.
    for name in [name for name in os.environ if name.upper().startswith("LINKWRIGHT_")]:
        del os.environ[name]
    port = _choose_port(port)
    with _folder(data_dir) as folder:
        config = Path(__file__).with_name("linkwright.toml")
        settings = load_settings(config, port=port, data_dir=folder, embeddings=embeddings)
        _set_up_and_serve(settings)


def _set_up_and_serve(settings: Settings) -> None:
    keep_small()
    # Until the server takes the signal over, so that the folder is removed then too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    (data_folder(settings) / _MARK).touch()
    # Seeding writes this file last.
    if not (settings.data_dir / "train.json").exists():
        print("Setting up the demo...", flush=True)
        # In a process of its own, since the server forks from this one.
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            pool.submit(_seed, settings).result()
    serve(settings, on_ready=lambda: print(tour(settings), flush=True))


def _seed(settings: Settings) -> None:
    from recommender.demo.seeding import seed

    seed(settings.model_copy(update={"embeddings": None}))


def _choose_port(wanted: int | None) -> int:
    try:
        return _try_port(USUAL_PORT if wanted is None else wanted)
    except OSError as error:
        if wanted is not None:
            raise Unavailable(
                f"Cannot listen on port {wanted}: {os.strerror(error.errno or 0)}."
                " Name another with --port, or leave --port out to get a free one."
            ) from None
    free = _try_port(0)
    print(f"Port {USUAL_PORT} is taken, so the demo uses {free}. Name another with --port.")
    return free


def _try_port(port: int) -> int:
    with socket.create_server(("127.0.0.1", port)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _folder(kept: Path | None) -> Iterator[Path]:
    if kept:
        if kept.is_dir() and any(kept.iterdir()) and not (kept / _MARK).is_file():
            raise InvalidInput(f"{kept} holds other data. Give the demo a new or empty folder.")
        yield kept
        return
    folder, owner = Path(tempfile.mkdtemp(prefix="linkwright-demo-")), os.getpid()
    try:
        yield folder
    finally:
        # The server's forked processes also leave through here.
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)
