"""One process holds the embedding model for the server's others, as torch is large.

They share a "door", a socket that the server opened and handed down, so nothing else can reach it.
A caller passes one end of a new connection through the door, then talks on the other end.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import msgspec
import numpy as np
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from recommender.linking.encoder import Encode, Vectors, load_model

_LOADING_SECONDS = 900.0
_ANNOTATOR_SECONDS = 3.0
_REST_SECONDS = 10.0

_BACKGROUND, _FOREGROUND = b"b", b"f"

Reply = bytes | str
"""The vectors, or why there are none."""

_until_restarted = Retrying(
    retry=retry_if_exception_type(ConnectionError), stop=stop_after_attempt(5), reraise=True
)


class SharedModel:
    """An `Encode` that asks the encoder process. Its first call waits for the model to load."""

    def __init__(self, door: int, background: bool) -> None:
        self._door = socket.socket(fileno=os.dup(door))
        self._door.setblocking(False)
        self._background = background
        self._loaded = False
        self._resting_until = 0.0

    def __call__(self, texts: Sequence[str]) -> Vectors:
        if self._background or not self._loaded:
            reply = _until_restarted(self._ask, texts, _LOADING_SECONDS)
        elif time.monotonic() < self._resting_until:
            raise TimeoutError("The encoder process is not answering.")
        else:
            reply = self._ask(texts, _ANNOTATOR_SECONDS)
        if isinstance(reply, str):
            raise OSError(reply)
        self._loaded = True
        return np.frombuffer(reply, np.float32).reshape(len(texts), -1)

    def _ask(self, texts: Sequence[str], seconds: float) -> Reply:
        ours, theirs = socket.socketpair()
        with Connection(ours.detach()) as connection:
            with theirs:
                socket.send_fds(
                    self._door,
                    [_BACKGROUND if self._background else _FOREGROUND],
                    [theirs.fileno()],
                )
            connection.send_bytes(msgspec.msgpack.encode(texts))
            if not connection.poll(seconds):
                self._resting_until = time.monotonic() + _REST_SECONDS
                raise TimeoutError("The encoder process did not answer.")
            try:
                return msgspec.msgpack.decode(connection.recv_bytes())
            except EOFError:
                raise ConnectionResetError("The encoder process has ended.") from None


def _answer(descriptor: int, model: Encode | str) -> None:
    with suppress(OSError, EOFError), Connection(descriptor) as connection:
        texts = msgspec.msgpack.decode(connection.recv_bytes(), type=list[str])
        try:
            reply: Reply = model if isinstance(model, str) else model(texts).tobytes()
        except RuntimeError as error:  # torch's, for instance when the GPU is full
            reply = str(error)
        connection.send_bytes(msgspec.msgpack.encode(reply))


def _end_with(parent: int) -> NoReturn:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def run_encoder(name: str, word_classes: Path, door: int, parent: int) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops it
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    model: Encode | str
    try:
        model = load_model(name, word_classes)
    except Exception as error:  # whatever the hub or the files do, the callers are told
        model = str(error)
    listener = socket.socket(fileno=door)
    niceness = 10 if sys.platform == "linux" else 0  # elsewhere it would slow both threads
    pools = {
        _FOREGROUND: ThreadPoolExecutor(1),
        _BACKGROUND: ThreadPoolExecutor(1, initializer=os.nice, initargs=(niceness,)),
    }
    while True:
        kind, descriptors, *_ = socket.recv_fds(listener, 1, 1)
        pools[kind].submit(_answer, descriptors[0], model)
